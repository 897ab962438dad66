import os
import sys

import pytest
import tellin

HOSTS = ["sandbox", "native", *(["confine"] if sys.platform == "linux" else [])]

# The frameworks would otherwise report to their makers, or fetch a table of prices.
os.environ.update(
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    MSWEA_SILENT_STARTUP="1",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    RAY_USAGE_STATS_ENABLED="0",
)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The current folder, beside a home of its own."""
    for name in ("project", "home", "tmp"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    return tmp_path / "project"


@pytest.fixture(params=HOSTS)
def host(request):
    return request.param


@pytest.fixture(params=[host for host in HOSTS if host != "native"])
def walled_host(request):
    return request.param


@pytest.fixture
def shell(host):
    with tellin.Shell(host=host) as shell:
        yield shell


@pytest.fixture
def sandbox():
    with tellin.Shell() as shell:
        yield shell
