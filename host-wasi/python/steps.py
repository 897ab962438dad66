"""What every part of the recipe uses: running tools, unpacking sources, and skipping what is up to date."""

import filecmp
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

RECIPE = Path(__file__).resolve().parent
JOBS = os.environ.get("CARGO_BUILD_JOBS") or str(os.process_cpu_count())


def tool(name: str) -> str:
    """One of LLVM's. Debian puts the version in their names."""
    found = shutil.which(f"{name}-19") or shutil.which(name)
    return found or sys.exit(f"{name} is missing: install LLVM 19 with its runtime library for wasm32")


def run(*command: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None) -> None:
    """Shows the output only if the command fails."""
    environment = {**os.environ, **(env or {})}
    result = subprocess.run(command, cwd=cwd, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if result.returncode != 0:
        sys.stderr.buffer.write(result.stdout[-6000:])
        sys.exit(f"{' '.join(map(str, command))[:300]} failed in {cwd or '.'}")


def digest(parts: Iterable[object]) -> str:
    """Of the contents of those parts that are files or folders, and of the text of the others."""
    hashed = hashlib.sha256()
    for part in parts:
        if not isinstance(part, Path):
            hashed.update(repr(part).encode())
            continue
        for file in sorted(part.rglob("*")) if part.is_dir() else [part]:
            if file.is_file():
                hashed.update(repr((file.name, file.read_bytes())).encode())
    return hashed.hexdigest()[:16]


def step(folder: Path, depends_on: Iterable[object], make: Callable[[], None], *, afresh: bool = True) -> None:
    """Has `make` fill the folder, unless it has done so from the same things."""
    stamp, key = folder.with_name(f"{folder.name}.stamp"), digest(depends_on)
    if folder.is_dir() and stamp.exists() and stamp.read_text() == key:
        return
    print(f"programs: making {folder.name}", file=sys.stderr)
    stamp.unlink(missing_ok=True)
    if afresh:
        shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    make()
    stamp.write_text(key)


def unpack(archive: Path, folder: Path) -> None:
    """Leaves out the one folder at the archive's top."""

    def strip(member: tarfile.TarInfo, path: str) -> tarfile.TarInfo | None:
        name = member.name.partition("/")[2]
        return tarfile.data_filter(member.replace(name=name), path) if name else None

    with tarfile.open(archive) as opened:
        opened.extractall(folder, filter=strip)


def apply_patch(patch: Path, folder: Path) -> None:
    run("patch", "-p1", "--batch", "--no-backup-if-mismatch", "--input", patch, cwd=folder)


def apply_debian_fixes(archive: Path, names: str, folder: Path) -> None:
    """Applies those of Debian's patches whose names match. The others only fit a program to Debian."""
    with tempfile.TemporaryDirectory() as debian:
        unpack(archive, Path(debian))
        patches = Path(debian, "patches")
        for name in (patches / "series").read_text().splitlines():
            if name and not name.startswith("#") and re.search(names, name):
                apply_patch(patches / name, folder)


def copy_changes(source: Path, target: Path) -> None:
    """Leaves equal files alone, so that make does not build on them again."""
    for file in source.rglob("*"):
        copy = target / file.relative_to(source)
        if file.is_dir():
            copy.mkdir(exist_ok=True)
        elif not (copy.exists() and filecmp.cmp(file, copy, shallow=False)):
            shutil.copy(file, copy)
