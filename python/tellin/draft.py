"""A shell's changes to real folders, which reach the disk only when they are applied."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from . import _native
from .options import StrPath


class Change(NamedTuple):
    path: Path
    """On the real disk."""
    state: Literal["added", "modified", "deleted"]


@dataclass(frozen=True)
class Applied:
    changes: int
    """How many paths were written."""
    held_back: dict[Path, str]
    """What has to be named to be applied, such as a hook of Git's, each with the reason."""


@dataclass(frozen=True)
class Draft:
    """It outlives its shell, and is what `tellin draft` works on under the same name."""

    name: str

    @classmethod
    def all(cls) -> list["Draft"]:
        """The user's drafts, the newest first."""
        return [cls(name) for name in _native.list_drafts()]

    def changes(self) -> list[Change]:
        """The paths that differ from the disk."""
        return [Change(*change) for change in _native.draft_changes(self.name)]

    def diff(self, *paths: StrPath) -> str:
        """A patch for `git apply`, of everything or of `paths`."""
        return _native.draft_diff(self.name, [Path(path) for path in paths]).decode(errors="surrogateescape")

    def apply(self, *paths: StrPath) -> Applied:
        """Writes all of the changes, or all of those in `paths`, or none.

        Raises `ConflictError` if a file has changed on the disk, or in the draft since `diff` last showed it.
        """
        changes, held_back = _native.apply_draft(self.name, [Path(path) for path in paths])
        return Applied(changes, dict(held_back))

    def undo(self) -> int:
        """Takes back the last apply, and returns how many changes the draft has regained."""
        return _native.undo_draft(self.name)

    def discard(self) -> None:
        """Removes the draft of a closed shell, and with it the means to undo."""
        _native.discard_draft(self.name)
