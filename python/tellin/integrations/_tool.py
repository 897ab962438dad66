"""The one tool that every framework gets."""

from ..async_shell import AsyncShell
from ..options import RunOptions
from ..result import Result
from ..shell import Shell

NAME = "bash"
DEFAULT_TIMEOUT = 120.0

_DESCRIPTION = (
    "Runs a bash script in a persistent shell: the directory, variables and functions carry over between calls. The "
    "result has stdout and stderr in the order written. Long output keeps its two ends, and names a log of the whole. "
    "Added commands: `search PATTERN [PATH]`, `replace FILE OLD NEW`, `write-file -p FILE`, "
    "`read-file FILE --lines A:B`."
)


def _for_model(result: Result) -> str:
    text = result.stdout + result.stderr
    if text and not text.endswith("\n"):
        text += "\n"
    if result.timed_out:
        return f"{text}[timed out: exit status {result.returncode}]\n"
    return f"{text}[exit status {result.returncode}]\n" if result.returncode or not text else text


class BashTool:
    def __init__(self, shell: Shell | AsyncShell, timeout: float) -> None:
        self._shell = shell.blocking if isinstance(shell, AsyncShell) else shell
        self._options: RunOptions = {"for_model": True, "timeout": timeout}
        self.description = f"{_DESCRIPTION} A script is stopped after {timeout:g} seconds. {self._shell.describe()}"

    def run(self, command: str) -> str:
        """Runs a script.

        Args:
            command: The script to run.
        """
        return _for_model(self._shell.run(command, **self._options))

    async def run_async(self, command: str) -> str:
        """Runs a script.

        Args:
            command: The script to run.
        """
        return _for_model(await self._shell._run(command, self._options).finish_async())
