"""What a shell can be given, and the flags of the command line that stand for it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict, TypeVar, cast

if TYPE_CHECKING:
    from .command import Handler

PROGRAMS = Path(__file__).parent / "bin"

StrPath = str | os.PathLike[str]
Host = Literal["sandbox", "confine", "native"]
Stream = Literal["stdout", "stderr"]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Mount:
    """A real folder that the shell can see."""

    directory: StrPath
    at: StrPath | None = None
    """Where it appears. By default that is its real path, and in the sandbox `/workspace` too."""
    mode: Literal["cow", "ro", "rw"] = "cow"
    """With `cow`, changes go to the shell's draft. With `rw` they reach the disk at once."""


class ShellOptions(TypedDict, total=False):
    """The arguments of `Shell` and `AsyncShell`. Most are flags of the `tellin` command too."""

    host: Host
    """`sandbox` by default. `confine` runs real programs behind the wall of Linux, and `native` behind none."""
    files: Mapping[StrPath, str | bytes] | Mapping[str, str | bytes]
    """Files to write first."""
    mounts: Iterable[Mount | StrPath]
    """A string is read as by `--mount`: `DIR[:PATH][:ro|cow|rw]`."""
    cwd: StrPath
    env: Mapping[str, str]
    hide: Iterable[str]
    """Globs of mounted files that scripts may not read, beside the usual credentials."""
    show: Iterable[str]
    """Globs of files that are not to be hidden."""
    draft: str
    """A name for the draft. If there is one of that name, it is continued."""
    allow_net: Iterable[str]
    """Each is `HOST[:PORT]`."""
    net_headers: Iterable[str]
    """Each is `HOST:NAME: VALUE`, and is added outside the sandbox."""
    programs: Mapping[str, StrPath]
    """WASI commands for the sandbox, by name."""
    commands: Mapping[str, Handler]
    """Commands in Python, as for `Shell.register`."""
    timeout: float
    """Seconds for each request, or 0 for no limit. The sandbox's default is 120."""
    max_memory: int
    max_file_bytes: int
    max_files: int
    max_processes: int
    snapshot: bytes
    """From `Shell.snapshot`, or `tellin --save`."""


class WaitOptions(TypedDict, total=False):
    """The arguments that `Shell.run` and `Shell.follow` share."""

    input: str | bytes
    close_stdin: bool
    """No input follows `input`. Without this, a job's input stays open."""
    wait: float | None
    """The most seconds to wait. A script that still runs then goes on as a job."""
    until: str
    """A regular expression, in ripgrep's syntax, that ends the wait as soon as the output matches."""
    on_output: Callable[[str, Stream], object]
    """Called with each piece of output as it comes, in the caller's thread."""
    check: bool
    """Raise as `Result.check_returncode` does."""


class RunOptions(WaitOptions, total=False):
    """The arguments of `Shell.run`."""

    timeout: float | None
    """Seconds until it is killed, even as a job, or 0 for no limit."""
    cwd: StrPath | None
    """Where it runs. The shell's own directory stays as it is."""
    tty: bool
    """Give it a terminal. It becomes a job as soon as it waits for input."""
    for_model: bool
    """`stdout` has both streams as plain text. Long output keeps its two ends, and names a log of the whole."""


class FollowOptions(WaitOptions, total=False):
    """The arguments of `Shell.follow`."""

    signal: int | str
    """For all of the job's processes, such as `signal.SIGTERM` or `"TERM"`."""


def refuse_unknown(given: Mapping[str, object], known: frozenset[str]) -> None:
    if not known.issuperset(given):
        unknown = min(given.keys() - known)
        raise TypeError(f"unexpected keyword argument {unknown!r}; there are {', '.join(sorted(known))}")


def _each(given: Iterable[Item]) -> list[Item]:
    """A lone string would otherwise be taken letter by letter."""
    is_lone = isinstance(given, str) or not isinstance(given, Iterable)
    return [cast(Item, given)] if is_lone else list(given)


def _mount_flag(mount: Mount | StrPath) -> str:
    if isinstance(mount, str) and mount:
        return os.path.join(os.getcwd(), mount)
    if not isinstance(mount, Mount):
        mount = Mount(mount)
    if not os.fspath(mount.directory):
        raise ValueError("a mount needs a directory")
    if mount.mode not in ("cow", "ro", "rw"):
        raise ValueError(f"a mount's mode is 'cow', 'ro' or 'rw', not {mount.mode!r}")
    if mount.at is not None and not os.path.isabs(mount.at):
        raise ValueError(f"a mount needs an absolute path to appear at, not {mount.at!r}")
    place = "" if mount.at is None else f":{os.fspath(mount.at)}"
    return f"{os.path.abspath(mount.directory)}{place}:{mount.mode}"


def lasting_flags(options: ShellOptions) -> Iterator[str]:
    """Those that a copy of the shell needs too. Their paths are absolute, since it may be made elsewhere."""
    for mount in _each(options.get("mounts", ())):
        yield f"--mount={_mount_flag(mount)}"
    lists = {
        "--hide": options.get("hide", ()),
        "--show": options.get("show", ()),
        "--allow-net": options.get("allow_net", ()),
        "--net-header": options.get("net_headers", ()),
    }
    for flag, values in lists.items():
        yield from (f"{flag}={value}" for value in _each(values))
    for name, file in options.get("programs", {}).items():
        yield f"--program={name}={os.path.abspath(file)}"
    for name in ("timeout", "max_memory", "max_file_bytes", "max_files", "max_processes"):
        if (amount := options.get(name)) is not None:
            yield f"--{name.replace('_', '-')}={amount}"


def variables(options: ShellOptions) -> list[str]:
    pairs = options.get("env", {}).items()
    for name, value in pairs:
        if not name or "=" in name or "\0" in name + value:
            raise ValueError(f"the variable {name!r} needs a name without '=', and can hold no NUL")
    return [f"{name}={value}" for name, value in pairs]
