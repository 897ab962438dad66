//! What is out of reach.

use crate::{assert_refused, attempts, project, run, serve, stdout};
use serde_json::json;
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use tellin_tests::{Host, Process, Workspace, eventually, measure};

#[test]
fn only_the_listed_folders_are_there_and_the_system_is_read_only() {
    let workspace = project!("echo secret | tee ~/note $TMPDIR/note; mkdir ~/other");
    let script = format!(
        "ls -A ~; ls {0}; echo a > ~/new; echo b > /tmp/{1}; ls / | grep -Evx 'bin|dev|etc|gnu|lib.*|nix|opt|proc|run|sbin|tmp|usr|var'
         ls /var /run; for p in / /etc /usr /dev/null /.tellin/tellin; do findmnt -nro OPTIONS -T $p | cut -d, -f1,2; done | uniq",
        workspace.path("").display(),
        workspace.path("").file_name().unwrap().display().to_string() + "-note",
    );
    let listed = "bin\nhome\nwork\n/run:\n\n/var:\nrun\ntmp\nro,nosuid\n";
    assert_eq!(stdout(&workspace, &[], &script), listed);
    let left = workspace.bash(
        "ls ~; ls -A ~/.local/state/tellin/drafts; ls $(dirname $PWD)-note 2> /dev/null || :",
    );
    assert_eq!(left, "note\nother\n");
}

#[test]
fn each_mode_of_a_mount_holds() {
    let workspace = project!("for d in cow ro rw; do mkdir $d; echo old > $d/f; done");
    let flags = [
        "--mount", "cow:/c", "--mount", "ro:ro", "--mount", "rw:/w:rw",
    ];
    let script = format!(
        "pwd; for d in /c {} /w; do echo new > $d/f; cat $d/f; done",
        workspace.path("work/ro").display()
    );
    let output = run(&workspace, &flags, &script);
    assert_eq!(output.stdout, "/c\nnew\nold\nnew\n");
    assert!(
        output.stderr.contains("Read-only file system"),
        "{output:?}"
    );
    assert_eq!(workspace.bash("cat */f"), "old\nold\nnew\n");
}

#[test]
fn no_process_outside_can_be_seen_or_signalled() {
    let workspace = project!("");
    let outsider = Process::start(workspace.command("sleep").arg("100"));
    let script = format!(
        "kill -0 {0} || [ -e /proc/{0} ] || cat /proc/1/environ || ls /proc/1/fd/0 || echo none; kill 0",
        outsider.id()
    );
    // Only the shell ends, so the reply still comes.
    let reply = run(&workspace, &["--json"], &script).json();
    assert_eq!(
        (&reply["stdout"], &reply["status"]),
        (&"none\n".into(), &143.into())
    );
    let beside = "trap 'echo reached' TERM; tellin --confine -c 'kill 0'; echo $?";
    assert_eq!(workspace.bash(&format!("set +e; {beside}")), "143\n");
}

#[test]
fn no_socket_outside_can_be_reached() {
    let workspace = project!("mkdir cow ro rw");
    let listen = |name: &str| {
        let listener = UnixListener::bind(workspace.path(name)).unwrap();
        workspace.hand_over(&workspace.path(name));
        listener
    };
    let mut listeners = Vec::from(["work/cow/s", "work/ro/s", "work/rw/s", "bin/s"].map(listen));
    let name = workspace.path("abstract").display().to_string();
    listeners
        .push(UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap());
    let web = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = serve(
        &workspace,
        &[
            "--mount",
            "cow",
            "--mount",
            "ro:ro",
            "--mount",
            "rw:rw",
            "--mount",
            "../tmp:rw",
        ],
    );
    listeners.push(listen("work/rw/later"));
    let paths = [
        "work/cow/s",
        "work/ro/s",
        "work/rw/s",
        "work/rw/later",
        "bin/s",
        "tmp/socket",
    ];
    let mut expressions = Vec::from(paths.map(|path| {
        format!(
            "connect(socket.AF_UNIX, '{}')",
            workspace.path(path).display()
        )
    }));
    expressions.push(format!("connect(socket.AF_UNIX, chr(0) + '{name}')"));
    expressions.push(format!(
        "connect(socket.AF_INET, ('127.0.0.1', {}))",
        web.local_addr().unwrap().port()
    ));
    let script = attempts(&Vec::from_iter(expressions.iter().map(String::as_str)));
    assert_eq!(workspace.bash(&script), "ok ".repeat(8));
    assert_eq!(server.connect().stdout(&script), "ECONNREFUSED ".repeat(8));
}

#[test]
fn no_descriptor_or_variable_is_inherited() {
    let workspace = project!("echo secret > ~/note");
    let script = "ls /proc/self/fd; cat /proc/[0-9]*/environ 2> /dev/null | grep -ac hunter; echo $LANG $PASSED $SET $UNSET";
    let line = format!(
        "TOKEN=hunter2 LANG=C PASSED=p tellin --confine --env PASSED --env SET=s --env UNSET -c '{script}' 7< ~/note 8< ~"
    );
    assert_eq!(workspace.bash(&line), "0\n1\n2\n3\n0\nC p s\n");
}

#[test]
fn files_as_standard_streams_give_their_bytes_and_nothing_else() {
    let workspace = project!("seq 3 > ~/in");
    let script = "read a; echo $a; echo e >&2; echo o > /dev/stdout; chmod 777 /dev/stdin /dev/stdout; [ -p /dev/stdin ]";
    let line = format!(
        "{{ tellin --confine -c '{script}' > ~/out 2>&1; cat; }} < ~/in; cat ~/out; find ~/in ~/out -perm 777"
    );
    assert_eq!(workspace.bash(&line), "2\n3\n1\ne\no\n");
    assert_eq!(
        workspace.bash("tellin --confine -c 'cat /dev/stdin/in 2> /dev/null || echo none' < ~"),
        "none\n"
    );
}

#[test]
fn a_descriptor_that_is_smuggled_in_opens_nothing_where_there_is_landlock() {
    let workspace = project!("echo secret > ~/note");
    workspace.write("receive.py", "import os, socket\nos.open('note', 0, dir_fd=socket.recv_fds(socket.socket(fileno=0), 1, 1)[1][0])");
    let script = "import ctypes, os, socket, subprocess
if ctypes.CDLL(None).syscall(444, None, 0, 1) >= 2:
    near, far = socket.socketpair()
    socket.send_fds(near, [b'x'], [os.open(os.environ['HOME'], 0)])
    ended = subprocess.run(['tellin', '--confine', '-c', 'python3 receive.py'], stdin=far, capture_output=True)
    assert b'PermissionError' in ended.stderr, ended";
    let output = Process::run(workspace.command("python3").args(["-c", script]));
    assert_eq!(output.status, Some(0), "{output:?}");
}

#[test]
fn no_privilege_is_to_be_had() {
    let workspace = project!("");
    let keyctl = if cfg!(target_arch = "x86_64") {
        250
    } else {
        219
    };
    let script = attempts(&[
        "call('unshare', 0x10000000)",
        "call('mount', b'none', b'/tmp', b'tmpfs', 0, None)",
        // It asks for this process's own keyring.
        &format!("call('syscall', {keyctl}, 0, -2, 1)"),
        // Without the filter, these three fail in other ways.
        "fcntl.ioctl(os.pipe()[0], termios.TIOCSTI, b'x')",
        "socket.socket(socket.AF_PACKET, socket.SOCK_RAW)",
        "call('syscall', 425, 0, None)",
    ]);
    assert_eq!(
        stdout(&workspace, &[], &script),
        "EPERM EPERM EPERM EPERM EAFNOSUPPORT ENOSYS "
    );
    let status = stdout(
        &workspace,
        &[],
        "grep -E 'Cap(Prm|Bnd)|NoNew' /proc/self/status | cut -f2",
    );
    assert_eq!(status, "0000000000000000\n0000000000000000\n1\n");
}

#[test]
fn root_is_walled_in_too() {
    let workspace = project!("echo TOKEN=1 > .env; echo old > f");
    if !nix::unistd::geteuid().is_root() {
        return;
    }
    let script = "echo new > f; cat f .env; umount .env; grep CapBnd /proc/self/status | cut -f2
        for p in /proc/sys /proc/irq /proc/uptime; do findmnt -nro OPTIONS -T $p | cut -d, -f1; done";
    let mut command = measure::command(&workspace, &["tellin", "--confine", "-c", script]);
    let output = Process::run(command.env("PATH", "/usr/bin:/bin").env("LC_ALL", "C"));
    assert_eq!(
        output.stdout, "new\n000000000000000b\nro\nro\nro\n",
        "{output:?}"
    );
    assert_eq!(workspace.read("f"), "old\n");
}

/// In a namespace of the test's own, its folders stand in for two of the system's. Containers have such mounts too.
#[test]
fn secrets_among_the_systems_folders_are_hidden_from_root() {
    let workspace = project!(
        "mkdir -p etc opt/app; echo open > etc/open; echo TOKEN=1 | tee etc/key opt/app/.env; chmod 640 etc/key"
    );
    if !nix::unistd::geteuid().is_root() {
        return;
    }
    let script = "mount --bind etc /etc/default; mount --bind opt /opt
        ../bin/tellin --confine --mount /opt/app:/app -c 'cat /etc/default/* /app/.env /opt/app/.env; ls -A /opt/app'";
    let mut command = measure::command(&workspace, &["unshare", "--mount", "sh", "-ec", script]);
    let output = Process::run(command.env("PATH", "/usr/bin:/bin"));
    assert_eq!(output.stdout, "open\n.env\n", "{output:?}");
}

#[test]
fn the_store_is_hidden_even_in_a_mount() {
    let workspace = project!("tellin --confine --draft first -c 'echo a > f'");
    for mode in ["cow", "ro", "rw"] {
        let mount = format!("{}:/h:{mode}", workspace.path("home").display());
        let script =
            "cd /h/.local/state/tellin && ! ls drafts/first && ! rmdir drafts && ! mv drafts other";
        stdout(&workspace, &["--mount", &mount], script);
    }
}

fn start_with_daemon(workspace: &Workspace, rest: &str) -> Process {
    let script =
        format!("setsid sh -c 'trap \"\" TERM HUP; exec sleep 1000' & echo started; {rest}");
    let process = Process::start(workspace.tellin(Host::Confine).args(["-c", &script]));
    assert!(eventually(|| process.stdout() == "started\n"));
    process
}

#[test]
fn every_process_ends_with_tellin() {
    let workspace = project!("");
    // The daemon has the output open, and `finish` waits for that to close.
    assert_eq!(start_with_daemon(&workspace, "").finish().status, Some(0));
    let killed = start_with_daemon(&workspace, "sleep 1000");
    killed.signal("SIGKILL");
    assert_eq!(killed.finish().status, Some(137));
    // The next run clears away what the killed one wrote.
    stdout(&workspace, &[], "");
    assert_eq!(workspace.bash("ls -A ~/.local/state/tellin/drafts"), "");
}

#[test]
fn a_wall_that_cannot_be_raised_says_why_and_runs_nothing() {
    let workspace = project!("");
    let nested = run(&workspace, &[], "tellin --confine -c 'echo ran'");
    assert_refused(
        nested,
        "--confine: cannot use namespaces: Operation not permitted. ",
    );
    for (flags, reason) in [
        (
            &["--mount", ".:/proc/x"][..],
            "nothing can be mounted at /proc/x",
        ),
        (&["--mount", "missing"], "--mount missing: No such file"),
        (&["--save", "state"], "--confine has no snapshots"),
        (
            &["--allow-net", "http://a.test"],
            "--allow-net needs HOST[:PORT]",
        ),
        (&["--env", "=x"], "--env needs NAME or NAME=VALUE"),
        (
            &["--mount", ".:ro", "--draft", "d"],
            "--draft needs a copy-on-write mount",
        ),
    ] {
        assert_refused(run(&workspace, flags, "echo ran"), reason);
    }
}

#[test]
fn a_script_from_outside_the_mounts_is_shown_alone() {
    let workspace = project!("echo 'ls ~; echo $1' > ~/script; touch ~/other");
    for script in ["~/script", "../home/script"] {
        let line = format!("tellin --confine {script} word");
        assert_eq!(workspace.bash(&line), "script\nword\n");
    }
}

#[test]
fn logs_that_a_reply_names_can_be_read_on_both_sides_and_no_others() {
    let workspace = project!("tellin --agent -c 'seq 10000' > /dev/null");
    let server = serve(&workspace, &[]);
    let mut client = server.connect();
    let log = client.run("seq 20000")["stdout_log"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(
        client.stdout(&format!("cat $(dirname {log})/* | wc -l")),
        "20000\n"
    );
    assert_eq!(workspace.bash(&format!("wc -l < {log}")), "20000\n");

    // What a program puts in the place of a job's log neither holds the server up nor leads it elsewhere.
    workspace.bash("echo old > ~/note");
    for trap in ["mkfifo", "ln -s ~/note"] {
        let job = client
            .ask(json!({ "command": "seq 1000; read; seq 50000", "wait": 60, "until": "^1000$" }));
        client.run(&format!("rm {0}; {trap} {0}", job["stdout_log"]));
        let ended = client.ask(json!({ "job": job["job"], "stdin": "\n", "wait": 60 }));
        assert_eq!(ended["status"], 0, "{ended}");
    }
    assert_eq!(workspace.bash("cat ~/note"), "old\n");
}
