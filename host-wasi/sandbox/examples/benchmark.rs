//! What embedded shells cost: `cargo run --release -p tellin-sandbox --example benchmark`.

use std::process::Command;
use std::time::{Duration, Instant};
use tellin_machine::Runner;
use tellin_sandbox::{Result, Sandbox, Shell};

const SESSIONS: usize = 1000;

/// The median of `rounds` runs.
fn time(rounds: usize, mut job: impl FnMut()) -> Duration {
    let once = |_| {
        let start = Instant::now();
        job();
        start.elapsed()
    };
    *Vec::from_iter((0..rounds).map(once))
        .select_nth_unstable(rounds / 2)
        .1
}

fn report(what: &str, job: impl FnMut()) {
    let mut bash = Command::new("bash");
    bash.args(["-c", "true"]).env_remove("LD_LIBRARY_PATH");
    let (ours, theirs) = (
        time(2000, job),
        time(200, || assert!(bash.status().unwrap().success())),
    );
    println!(
        "{what:<48}{ours:>10.1?}  {:.4} of bash -c true ({theirs:.1?})",
        ours.as_secs_f64() / theirs.as_secs_f64()
    );
}

fn run<R: Runner>(shell: &mut Shell<R>, script: &str) {
    assert_eq!(shell.run(script).unwrap().status, 0, "{script}");
}

fn resident_bytes() -> f64 {
    let ps = Command::new("ps")
        .args(["-o", "rss=", "-p", &std::process::id().to_string()])
        .output()
        .unwrap();
    1024.0
        * String::from_utf8_lossy(&ps.stdout)
            .trim()
            .parse::<f64>()
            .unwrap()
}

fn main() -> Result<()> {
    let sandbox = Sandbox::load()?;
    let builder = || Shell::builder().file("notes", "a small file\n");
    let (mut own, mut boxed) = (builder().build()?, sandbox.open(builder())?);
    for script in ["ls", "cat notes"] {
        report(&format!("in process: {script}"), || run(&mut own, script));
        report(&format!("sandbox: {script}"), || run(&mut boxed, script));
    }
    report("in process: a new session and echo hi", || {
        run(&mut Shell::builder().build().unwrap(), "echo hi")
    });
    report("sandbox: a new session and echo hi", || {
        run(&mut sandbox.open(Shell::builder()).unwrap(), "echo hi")
    });

    let before = resident_bytes();
    let mut sessions = (0..SESSIONS)
        .map(|_| sandbox.open(builder()))
        .collect::<Result<Vec<_>>>()?;
    sessions
        .iter_mut()
        .for_each(|shell| run(shell, "x=1; seq 100 | grep 7 | sort -r > out; ls -l"));
    println!(
        "{:<48}{:>7.2} MB",
        format!("sandbox: each of {SESSIONS} live sessions"),
        (resident_bytes() - before) / 1e6 / SESSIONS as f64
    );
    sessions
        .iter_mut()
        .for_each(|shell| run(shell, "test $x = 1 -a -s out"));
    drop(sessions);

    report("sandbox: a write, among 1 file", || {
        run(&mut boxed, "echo $RANDOM > notes")
    });
    let fill = "mkdir many; touch many/{1..100000}; head -c 100000000 /dev/zero > large";
    run(&mut boxed, fill);
    report("sandbox: a write, among 100,000 files and 100 MB", || {
        run(&mut boxed, "echo $RANDOM > notes")
    });
    run(&mut own, fill);
    report("in process: a clone of as much", || drop(own.clone()));
    Ok(())
}
