"""For the OpenAI Agents SDK: `Agent(name="coder", tools=[bash_tool(shell)])`."""

from agents import FunctionTool, function_tool

from .. import AsyncShell, Shell
from ._tool import DEFAULT_TIMEOUT, NAME, BashTool


def bash_tool(shell: Shell | AsyncShell, *, name: str = NAME, timeout: float = DEFAULT_TIMEOUT) -> FunctionTool:
    """A tool that runs the model's scripts in `shell`, each for `timeout` seconds at most."""
    tool = BashTool(shell, timeout)
    return function_tool(tool.run_async, name_override=name, description_override=tool.description)
