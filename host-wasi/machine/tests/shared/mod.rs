//! What holds on every runner. The including file supplies `open`.

use super::open;
use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;
use tellin_machine::vfs::{self as files, Adapter, MountMode};
use tellin_machine::{Error, Limits, Progress, Request, Result, Shell, State, deferred};
use vfs::{MemoryFS, PhysicalFS, VfsPath};

const FRAME: Duration = Duration::from_millis(1);

#[test]
fn state_and_files_persist() -> Result<()> {
    let mut shell = open(Shell::builder().file("a/b", "1").env("X", "2"))?;
    assert_eq!(
        shell
            .run("cd a; y=3; f() { echo $(<b) $X $y; }; exit 4")?
            .status,
        4
    );
    shell.write_file("c/d", "5")?;
    let output = shell.run(Request {
        stdin: b"6".to_vec(),
        ..Request::from("f; cat c/d - >&2")
    })?;
    assert_eq!(
        (&output.stdout[..], &output.stderr[..], &*output.cwd),
        (&b"1 2 3\n"[..], &b"56"[..], "/workspace/a")
    );
    assert_eq!(shell.read_dir(".")?.len(), 2);
    shell.remove("b")?;
    assert_eq!(
        shell.read_file("b"),
        Err(Error::File {
            path: "b".into(),
            cause: files::Error::NotFound
        })
    );
    let mut restored = open(Shell::builder().restore(shell.snapshot()?))?;
    assert_eq!(restored.read_file("c/d")?, b"5");
    assert_eq!(restored.run("echo $X $y")?.stdout, b"2 3\n");
    Ok(())
}

#[test]
fn a_step_returns_from_an_endless_line_which_can_then_be_stopped() -> Result<()> {
    let mut shell = open(Shell::builder())?;
    shell.start("echo started; while :; do n=1; done")?;
    while shell.take_output().0.is_empty() {
        assert_eq!(shell.step(FRAME)?, Progress::Runnable);
    }
    assert_eq!(shell.start(":"), Err(Error::Busy));
    shell.stop()?;
    while shell.is_running() {
        shell.step(FRAME)?;
    }
    assert_eq!(shell.run("echo next")?.stdout, b"next\n");
    Ok(())
}

#[test]
fn limits_end_a_request() -> Result<()> {
    let mut shell = open(Shell::builder().limits(Limits {
        output: 1000,
        ..Limits::default()
    }))?;
    let output = shell.run(Request {
        timeout: Some(FRAME),
        ..Request::from("sleep 100")
    })?;
    assert_eq!((output.status, output.timed_out), (124, true));
    let output = shell.run("yes")?;
    assert!(output.status == 137 && output.stderr.ends_with(b"(Limits::output)\n"));
    Ok(())
}

#[test]
fn commands_work_in_pipelines_redirections_and_help() -> Result<()> {
    let mut shell = open(Shell::builder())?;
    shell.register("twice", "Say it again.", async |command| {
        let input = command.read_to_end().await?;
        command
            .write(
                [
                    &input[..],
                    &input,
                    &command.args.concat(),
                    command.var("X").unwrap_or_default(),
                ]
                .concat(),
            )
            .await?;
        Ok(3)
    })?;
    shell.register("endless", "", async |command| {
        loop {
            command.write("y\n").await?;
        }
    })?;
    shell.register("broken", "", async |_| {
        Err(std::io::Error::other("no luck"))
    })?;
    let output =
        shell.run("X=x twice a b <<< 1 > f; echo $?; cat f; seq 99999 | twice | wc -l; endless | head -n 1; broken")?;
    assert_eq!(
        (&output.stdout[..], &output.stderr[..]),
        (&b"3\n1\n1\nabx199998\ny\n"[..], &b"broken: no luck\n"[..])
    );
    assert_eq!(
        shell
            .run("help | grep -cw twice; help twice | grep -c 'Say it again'")?
            .stdout,
        b"1\n1\n"
    );
    assert!(
        ["a/b", "cd", "search", "if"]
            .iter()
            .all(|name| shell.register(name, "", async |_| Ok(0)).is_err())
    );
    Ok(())
}

#[test]
fn a_deferred_command_suspends_its_line() -> Result<()> {
    let (mut shell, asked) = (open(Shell::builder())?, Rc::new(RefCell::new(Vec::new())));
    let questions = asked.clone();
    shell.register("ask", "", move |_| {
        let (answerer, answer) = deferred();
        questions.borrow_mut().push(answerer);
        async move { Ok(answer.await.unwrap_or(1)) }
    })?;
    shell.start("echo before >> log; ask; echo $? >> log; timeout 0.05 ask")?;
    while shell.step(FRAME)? != Progress::Waiting {}
    assert_eq!(shell.read_file("log")?, b"before\n");
    asked.take().remove(0).answer(9);
    while shell.is_running() {
        shell.step(FRAME)?;
    }
    assert_eq!(shell.read_file("log")?, b"before\n9\n");
    assert!(!asked.borrow().iter().any(|answerer| answerer.is_awaited()));
    Ok(())
}

#[test]
fn filesystems_of_the_vfs_crate_can_be_mounted() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    for root in [
        VfsPath::new(MemoryFS::new()),
        VfsPath::new(PhysicalFS::new(folder.path())),
    ] {
        let mount = |mode| {
            open(Shell::builder().mount(
                "/data",
                Adapter::new(vfs::AltrootFS::new(root.clone())),
                mode,
            ))
        };
        let script = "cd /data; mkdir -p a/b; seq 3 > a/x; echo 4 >> a/x; sed -i 2d a/x; cp a/x y; mv y a/b; find . -type f | sort";
        let output = mount(MountMode::ReadWrite)?.run(script)?;
        assert_eq!(
            (&output.stdout[..], &output.stderr[..]),
            (&b"./a/b/y\n./a/x\n"[..], &b""[..])
        );
        let changes = mount(MountMode::CopyOnWrite)?
            .run("rm /data/a/b/y")?
            .changes;
        assert_eq!(
            Vec::from_iter(changes.iter().map(|change| (&*change.path, change.state))),
            [("/data/a/b/y", State::Deleted)]
        );
        assert_eq!(
            root.join("a/b/y").unwrap().read_to_string().unwrap(),
            "1\n3\n4\n"
        );
    }
    Ok(())
}
