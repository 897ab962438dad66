"""What comes of a script."""

import subprocess
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Result:
    """Like `subprocess.CompletedProcess`. For a job, it has the output since the last result."""

    args: str
    """The script, or for `Shell.follow` the job."""
    returncode: int | None
    """124 if it timed out, and None while it goes on as a job."""
    stdout: str
    """Bytes that are not UTF-8 become U+FFFD."""
    stderr: str
    stdout_bytes: bytes = field(repr=False)
    stderr_bytes: bytes = field(repr=False)
    cwd: str
    """The shell's directory afterwards."""
    timed_out: bool
    truncated: bool
    """Output was left out: past 64 MiB, or to fit a model."""
    job: str | None
    """Set while it still runs. `Shell.follow` takes it."""
    waiting_for_input: bool

    def check_returncode(self) -> None:
        """Raises `subprocess.CalledProcessError` if it has ended with a status other than 0."""
        if self.returncode:
            raise subprocess.CalledProcessError(self.returncode, self.args, self.stdout, self.stderr)
