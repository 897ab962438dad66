//! What the benchmarks share.

use crate::Workspace;
use nix::sys::resource::{UsageWho, getrusage};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// The median time of each job. They take turns, so that a busy machine slows both alike.
pub fn medians(rounds: usize, mut jobs: [&mut dyn FnMut(); 2]) -> [Duration; 2] {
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

pub fn compare(what: &str, yardstick: &str, rounds: usize, jobs: [&mut dyn FnMut(); 2]) {
    let [ours, theirs] = medians(rounds, jobs);
    println!(
        "{what:<44}{ours:>10.2?}  {:.2} of {yardstick} ({theirs:.2?})",
        ours.as_secs_f64() / theirs.as_secs_f64()
    );
}

/// As this user, since changing users would slow every start.
pub fn command(workspace: &Workspace, args: &[&str]) -> Command {
    let program = if args[0] == "tellin" {
        workspace.path("bin/tellin")
    } else {
        args[0].into()
    };
    let mut command = Command::new(program);
    command
        .args(&args[1..])
        .current_dir(workspace.path("work"))
        .stdin(Stdio::null())
        .stdout(Stdio::null());
    command
        .env("TMPDIR", workspace.path("tmp"))
        .env("HOME", workspace.path("home"))
        .env_remove("LD_LIBRARY_PATH");
    command
}

pub fn job(workspace: &Workspace, args: &[&str]) -> impl FnMut() + use<> {
    let mut command = command(workspace, args);
    move || assert!(command.status().unwrap().success(), "{command:?}")
}

/// The most memory that a command has, in bytes. It runs under a copy of this program, whose `main` has to begin with
/// [`serve_peak_memory`], since the system keeps one peak for all of a process's descendants.
pub fn peak_memory(workspace: &Workspace, args: &[&str]) -> f64 {
    let (own, measured) = (std::env::current_exe().unwrap(), command(workspace, args));
    let mut copy = command(workspace, &[own.to_str().unwrap(), "--peak"]);
    let output = copy
        .arg(measured.get_program())
        .args(measured.get_args())
        .stdout(Stdio::piped())
        .output()
        .unwrap();
    String::from_utf8_lossy(&output.stdout).parse().unwrap()
}

pub fn serve_peak_memory() {
    if let [_, flag, program, args @ ..] = &Vec::from_iter(std::env::args())[..]
        && flag == "--peak"
    {
        Command::new(program)
            .args(args)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .unwrap();
        let peak = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss();
        print!(
            "{}",
            peak * if cfg!(target_os = "linux") { 1024 } else { 1 }
        );
        std::process::exit(0);
    }
}
