import errno
import http.server
import os
import stat
import threading
from pathlib import Path

import pytest
import tellin


def test_files_are_those_that_scripts_see(shell):
    odd = os.fsdecode(b"-odd '\n\xff")
    shell.write_bytes(Path("deep/er") / odd, b"\0\xff\r\n")
    shell.write_text("deep/empty", "")
    shell.run("cd deep; cat er/* er/* > twice; cat() { echo wrong; }")
    assert shell.read_bytes("twice") == b"\0\xff\r\n" * 2
    assert (shell.listdir(), shell.listdir("er")) == (["empty", "er", "twice"], [odd])
    assert shell.stat("twice").st_size == 8 and stat.S_ISDIR(shell.stat("er").st_mode)
    shell.mkdir("a/b")
    shell.remove("a/b")
    shell.remove("twice")
    assert [shell.exists(path) for path in ("a", "a/b", "twice", "empty/x")] == [True, False, False, False]


@pytest.mark.parametrize(
    ("method", "path", "number"),
    [
        ("read_bytes", "missing", errno.ENOENT),
        ("read_bytes", "folder", errno.EISDIR),
        ("listdir", "folder/file", errno.ENOTDIR),
        ("remove", "folder", errno.ENOTEMPTY),
        ("mkdir", "folder/file", errno.EEXIST),
    ],
)
def test_failures_are_the_systems(shell, method, path, number):
    shell.write_text("folder/file", "x")
    with pytest.raises(OSError) as failure:
        getattr(shell, method)(Path(path))
    assert (failure.value.errno, failure.value.filename) == (number, path)


def test_a_draft_is_listed_shown_applied_and_undone(walled_host, project):
    (project / "greet").write_text("helo\n")
    (project / "old").write_text("old\n")
    with tellin.Shell(host=walled_host, mounts=[project]) as shell:
        assert (shell.draft.changes(), shell.draft.diff()) == ([], "")
        shell.run("sed -i s/helo/hello/ greet; rm old", check=True)
        shell.write_text("new", "new\n")
        states = {change.path.name: change.state for change in shell.draft.changes()}
        assert states == {"greet": "modified", "new": "added", "old": "deleted"}
        assert "-helo\n+hello\n" in shell.draft.diff() and (project / "greet").read_text() == "helo\n"
    assert tellin.Draft.all() == [shell.draft]
    assert shell.draft.apply() == tellin.Applied(changes=3, held_back={})
    assert {path.name: path.read_text() for path in project.iterdir()} == {"greet": "hello\n", "new": "new\n"}
    assert shell.draft.undo() == 3
    (project / "greet").write_text("edited\n")
    with pytest.raises(tellin.ConflictError, match="greet"):
        shell.draft.apply()
    assert sorted(os.listdir(project)) == ["greet", "old"]


def test_credentials_are_hidden_and_a_read_only_mount_is_that(walled_host, project):
    for name in (".env", "private"):
        (project / name).write_text("secret")
    with tellin.Shell(host=walled_host, mounts=[tellin.Mount(project, mode="ro")], hide="private") as shell:
        assert shell.run("cat .env private").stdout == ""
        with pytest.raises(OSError) as failure:
            shell.write_text("new", "x")
        assert failure.value.errno == errno.EROFS
    with tellin.Shell(host=walled_host, mounts=".", show=[".env"]) as shell:
        assert shell.read_text(".env") == "secret"


def test_limits_hold():
    with tellin.Shell(max_file_bytes=1 << 20, timeout=0.2) as shell:
        with pytest.raises(OSError) as failure:
            shell.write_bytes("large", bytes(2 << 20))
        assert failure.value.errno == errno.ENOSPC
        assert shell.run("sleep 100").timed_out


def test_the_network_has_only_what_is_allowed(project, monkeypatch):
    (project / "page").write_text("served")
    monkeypatch.setenv("no_proxy", "*")
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        place = f"127.0.0.1:{server.server_port}"
        with tellin.Shell(allow_net=place) as allowed, tellin.Shell() as closed:
            assert allowed.run(f"curl -sS {place}/page").stdout == "served"
            assert "--allow-net" in closed.run(f"curl -sS {place}/page").stderr
        server.shutdown()
