"""For mini-swe-agent: `DefaultAgent(model, Environment(shell), **config)`."""

import shlex
from typing import Any

from minisweagent.exceptions import Submitted
from pydantic import BaseModel

from .. import Shell
from ._tool import DEFAULT_TIMEOUT

_SUBMIT = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
_UNAME = {"system": "-s", "node": "-n", "release": "-r", "version": "-v", "machine": "-m"}


class EnvironmentConfig(BaseModel):
    cwd: str = ""
    env: dict[str, str] = {}
    timeout: float = DEFAULT_TIMEOUT


class Environment:
    """Runs each action in a subshell of `shell`, as that agent's prompts say. `config` is an `EnvironmentConfig`."""

    def __init__(self, shell: Shell, **config: Any) -> None:
        self.shell = shell
        self.config = EnvironmentConfig(**config)
        facts = shell.run("; ".join(f"uname {flag}" for flag in _UNAME.values())).stdout.splitlines()
        self._uname = dict(zip(_UNAME, facts, strict=False))

    def execute(self, action: dict[str, Any], cwd: str = "", *, timeout: float | None = None) -> dict[str, Any]:
        exports = "".join(f"export {shlex.quote(f'{name}={value}')}; " for name, value in self.config.env.items())
        script = f"({exports}eval -- {shlex.quote(action.get('command', ''))}) 2>&1"
        timeout = timeout or self.config.timeout
        # The agent cuts long output itself, and a submitted patch has to be whole.
        result = self.shell.run(script, cwd=cwd or self.config.cwd or None, timeout=timeout)
        output = result.stdout + result.stderr
        first_line, _, submission = output.lstrip().partition("\n")
        if first_line.strip() == _SUBMIT and result.returncode == 0:
            extra = {"exit_status": "Submitted", "submission": submission}
            raise Submitted({"role": "exit", "content": submission, "extra": extra})
        remark = f"The command timed out after {timeout:g} seconds." if result.timed_out else ""
        return {"output": output, "returncode": result.returncode, "exception_info": remark}

    def get_template_vars(self, **given: Any) -> dict[str, Any]:
        return {**self.config.model_dump(), **self._uname, **given}

    def serialize(self) -> dict[str, Any]:
        kind = f"{type(self).__module__}.{type(self).__name__}"
        return {"info": {"config": {"environment": self.config.model_dump(mode="json"), "environment_type": kind}}}
