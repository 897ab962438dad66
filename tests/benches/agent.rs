//! What the agent features cost, each beside its yardstick: `cargo xtask build && cargo bench -p tellin-tests`.
//!
//! `TELLIN_TREE` names a source tree for `search`; without it, that row is left out.

use nix::sys::resource::{UsageWho, getrusage};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use tellin_tests::{Host, Process, Server, Workspace};

/// The median time of each job. They take turns, so that a busy machine slows both alike.
fn medians(rounds: usize, mut jobs: [&mut dyn FnMut(); 2]) -> [Duration; 2] {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..rounds {
        for (job, times) in jobs.iter_mut().zip(&mut times) {
            let start = Instant::now();
            job();
            times.push(start.elapsed());
        }
    }
    times.map(|mut times| *times.select_nth_unstable(rounds / 2).1)
}

fn compare(what: &str, yardstick: &str, rounds: usize, jobs: [&mut dyn FnMut(); 2]) {
    let [ours, theirs] = medians(rounds, jobs);
    println!("{what:<44}{ours:>10.2?}  {:.2} of {yardstick} ({theirs:.2?})", ours.as_secs_f64() / theirs.as_secs_f64());
}

/// As this user, since changing users would slow every start.
fn command(workspace: &Workspace, args: &[&str]) -> Command {
    let program = if args[0] == "tellin" { workspace.path("bin/tellin") } else { args[0].into() };
    let mut command = Command::new(program);
    command.args(&args[1..]).current_dir(workspace.path("work")).stdin(Stdio::null()).stdout(Stdio::null());
    command.env("TMPDIR", workspace.path("tmp")).env("HOME", workspace.path("home")).env_remove("LD_LIBRARY_PATH");
    command
}

fn job(workspace: &Workspace, args: &[&str]) -> impl FnMut() + use<> {
    let mut command = command(workspace, args);
    move || assert!(command.status().unwrap().success(), "{command:?}")
}

/// Run by a copy of this program, since the system keeps one peak for all of a process's descendants.
fn print_peak_memory(what: &str, args: &[String]) {
    Command::new(&args[0]).args(&args[1..]).stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
    let bytes =
        getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss() * if cfg!(target_os = "linux") { 1024 } else { 1 };
    println!("{what:<44}{:>7.1} MB", bytes as f64 / 1e6);
}

fn main() {
    if let [_, flag, what, args @ ..] = &Vec::from_iter(std::env::args())[..]
        && flag == "--peak"
    {
        return print_peak_memory(what, args);
    }
    let workspace = &Workspace::default();
    let bash = || job(workspace, &["/bin/bash", "-c", "true"]);
    for host in Host::selected() {
        let server = Server::start(workspace, host);
        let mut client = server.connect();
        let mut hundred = || {
            for _ in 0..100 {
                client.write("true\n");
                assert!(client.receive_line().starts_with("{\"status\":0"));
            }
        };
        let mut bash = bash();
        let what = format!("100 round trips for true, {}", host.name());
        compare(&what, "100 of bash -c true", 15, [&mut hundred, &mut || (0..100).for_each(|_| bash())]);
    }
    compare("-c true", "bash", 500, [&mut job(workspace, &["tellin", "-c", "true"]), &mut bash()]);
    compare("--json -c true", "bash", 500, [&mut job(workspace, &["tellin", "--json", "-c", "true"]), &mut bash()]);

    let make = "seq -f 'test module::case_%g ... ok' 7000000 | head -c 200000000 > log; echo 'error: the last' >> log";
    assert_eq!(Process::run(workspace.command("sh").args(["-c", make])).status, Some(0));
    let mut through_json = job(workspace, &["tellin", "--json", "-c", "rm -f copy $TMPDIR/*/*.log; dd if=log bs=64k"]);
    let mut to_file =
        job(workspace, &["/bin/bash", "-c", "rm -f copy $TMPDIR/*/*.log; dd if=log bs=64k > copy 2> /dev/null"]);
    compare("200 MB through --json", "writing a file", 7, [&mut through_json, &mut to_file]);
    if let Ok(tree) = std::env::var("TELLIN_TREE") {
        let mut search = job(workspace, &["tellin", "-c", "search -l 'unsafe (fn|impl)' \"$0\"", &tree]);
        compare(
            "search -l",
            "rg -j1",
            9,
            [&mut search, &mut job(workspace, &["rg", "-j1", "-l", "unsafe (fn|impl)", &tree])],
        );
    }

    let (own, tellin) = (std::env::current_exe().unwrap(), workspace.path("bin/tellin"));
    let (own, tellin) = (own.to_str().unwrap(), tellin.to_str().unwrap());
    let peaks: [&[&str]; 4] = [
        &["peak memory of bash -c true", "/bin/bash", "-c", "true"],
        &["peak memory of -c true", tellin, "-c", "true"],
        &["peak memory of ten seconds of yes", tellin, "--json", "-t", "10", "-c", "yes"],
        &["peak memory of bash-smart on 200 MB", tellin, "bash-smart", "--", "cat", "log"],
    ];
    for args in peaks {
        command(workspace, &[own, "--peak"]).args(args).stdout(Stdio::inherit()).status().unwrap();
    }
}
