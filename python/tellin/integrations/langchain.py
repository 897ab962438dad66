"""For LangChain: `create_agent(model, tools=[bash_tool(shell)])`."""

from langchain_core.tools import StructuredTool

from .. import AsyncShell, Shell
from ._tool import DEFAULT_TIMEOUT, NAME, BashTool


def bash_tool(shell: Shell | AsyncShell, *, name: str = NAME, timeout: float = DEFAULT_TIMEOUT) -> StructuredTool:
    """A tool that runs the model's scripts in `shell`, each for `timeout` seconds at most."""
    tool = BashTool(shell, timeout)
    return StructuredTool.from_function(tool.run, tool.run_async, name, tool.description, parse_docstring=True)
