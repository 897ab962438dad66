"""For Pydantic AI: `Agent(model, tools=[bash_tool(shell)])`."""

from typing import Any

from pydantic_ai import Tool

from .. import AsyncShell, Shell
from ._tool import DEFAULT_TIMEOUT, NAME, BashTool


def bash_tool(shell: Shell | AsyncShell, *, name: str = NAME, timeout: float = DEFAULT_TIMEOUT) -> Tool[Any]:
    """A tool that runs the model's scripts in `shell`, in their order, each for `timeout` seconds at most."""
    tool = BashTool(shell, timeout)
    return Tool(tool.run_async, takes_ctx=False, name=name, description=tool.description, sequential=True)
