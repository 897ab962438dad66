"""A bash-compatible shell for agents: in a sandbox, behind the kernel's wall, or on the real machine.

>>> import tellin
>>> with tellin.Shell(files={"fruit": "pear\\napple\\n"}) as shell:
...     shell.run("sort fruit | head -n 1").stdout
'apple\\n'
"""

from ._native import VERSION, ConflictError, Error
from .async_shell import AsyncShell
from .command import Command
from .draft import Applied, Change, Draft
from .options import Mount
from .result import Result
from .shell import Shell

__version__ = VERSION

__all__ = [
    "Applied",
    "AsyncShell",
    "Change",
    "Command",
    "ConflictError",
    "Draft",
    "Error",
    "Mount",
    "Result",
    "Shell",
]
