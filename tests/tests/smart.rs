//! `bash-smart` on recorded runs of real tools, and on generated logs.
//!
//! A file in `tests/logs` has the command, the verdict and the strings that a reader needs (both model-labelled),
//! and then the two streams.

use std::fs;
use tellin_tests::{Host, Process, Workspace, eventually};

#[test]
fn recorded_runs_get_their_verdicts_and_show_their_failures() {
    let workspace = Workspace::default();
    let (mut faults, mut raw_size, mut size) = (Vec::new(), 0, 0);
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/logs")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        let (labels, streams) = text.split_once("--- stdout\n").unwrap();
        let (stdout, stderr) = streams.split_once("--- stderr\n").unwrap();
        let labelled = |name: &'static str| {
            labels
                .lines()
                .filter_map(move |line| line.strip_prefix(name))
        };
        let verdict = labelled("verdict: ").next().unwrap();
        let status = verdict.split([' ', ':']).nth(3).unwrap();
        workspace.write("stdout", stdout);
        workspace.write("stderr", stderr);
        let output = workspace.run(
            Host::Native,
            &[
                "bash-smart",
                "--",
                &format!("cat stdout; cat stderr >&2; exit {status}"),
            ],
        );
        let shown = output.stdout + &output.stderr;
        let missed: Vec<_> = labelled("shows: ")
            .filter(|needed| !shown.contains(needed))
            .collect();
        if shown.lines().next() != Some(verdict) || !missed.is_empty() {
            faults.push(format!(
                "{}: {:?}, without {missed:?}",
                path.display(),
                shown.lines().next()
            ));
        }
        (raw_size, size) = (raw_size + streams.len(), size + shown.len());
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(
        size > 0 && size * 4 <= raw_size,
        "{size} of {raw_size} bytes"
    );
}

fn generated_log(random: &mut fastrand::Rng) -> String {
    let pieces = [
        "",
        "test a ... ok",
        "error: no",
        "  --> a.rs:1:2",
        "a.c:3:4: warning: x",
        "    at f (a.js:5)",
        "FAIL: é",
        "not ok 1",
    ];
    let count = [0, 3, 81, 200, 1500][random.usize(..5)];
    let line = |number| match random.usize(..4 * pieces.len()) {
        index if index < pieces.len() => format!("{}\n", pieces[index]),
        _ => format!("step {number} of a build that prints a good deal\n"),
    };
    (0..count).map(line).collect()
}

#[test]
fn displayed_lines_and_expanded_folds_give_back_the_raw_log() {
    let workspace = Workspace::default();
    let mut folds = 0;
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let logs = ["stdout", "stderr"].map(|name| (name, generated_log(&mut random)));
        logs.iter()
            .for_each(|(name, log)| _ = workspace.write(name, log));
        let script = format!("cat stdout; cat stderr >&2; exit {}", seed % 2);
        let output = workspace.run(Host::Native, &["bash-smart", "--", &script]);
        let body = output.stdout.split_once('\n').unwrap().1;
        assert!(
            body.len() + output.stderr.len() <= logs[0].1.len() + logs[1].1.len(),
            "seed {seed}"
        );
        let (mut rebuilt, mut stream) = ([String::new(), output.stderr.clone()], 0);
        let mut log = body;
        if body.contains("… lines ") {
            // The lifted lines come first, and a blank line ends them.
            let is_lifted = |line: &str| line.starts_with(|first: char| first.is_ascii_digit());
            log = if body.lines().take(2).any(is_lifted) {
                body.split_once("\n\n").unwrap().1
            } else {
                body
            };
            stream = usize::from(logs[0].1.is_empty());
        }
        for line in log.split_inclusive('\n') {
            match (line, line.split_once(") — tellin ")) {
                ("[stdout]\n" | "[stderr]\n", _) => stream = usize::from(line == "[stderr]\n"),
                (_, Some((_, command))) => {
                    rebuilt[stream] += &workspace
                        .run(Host::Native, &Vec::from_iter(command.split_whitespace()))
                        .stdout;
                    folds += 1;
                }
                _ => rebuilt[stream] += line,
            }
        }
        assert!(rebuilt == logs.map(|(_, log)| log), "seed {seed}");
    }
    assert!(folds > 10);
}

#[test]
fn a_flood_of_one_error_does_not_hide_another() {
    let script = "seq -f 'a.py:%g: error: Function is missing a type annotation' 5000; echo 'b.py:1: error: rare'; seq 99; false";
    let shown = Workspace::default()
        .run(Host::Native, &["bash-smart", "--", script])
        .stdout;
    assert!(
        shown.starts_with("FAILED — exit 1: 5001 errors")
            && shown.contains("\n5001 b.py:1: error: rare\n"),
        "{shown}"
    );
}

#[test]
fn a_silent_command_gets_a_sign_of_life() {
    let workspace = Workspace::default();
    let process = Process::start(workspace.tellin(Host::Native).args([
        "bash-smart",
        "--",
        "echo $BASHPID > pid; sleep 100",
    ]));
    assert!(eventually(|| process.stderr().ends_with('\n')));
    let start = format!(
        "bash-smart: command still running — pid={}, elapsed=1",
        workspace.read("pid").trim()
    );
    assert!(process.stderr().starts_with(&start), "{}", process.stderr());
    process.signal("SIGINT");
    assert!(process.finish().stdout.starts_with("FAILED — exit 130"));
}

#[test]
fn a_failure_of_pytest_is_shown_without_the_source_that_leads_up_to_it() {
    let workspace = Workspace::default();
    let recorded = include_str!("../logs/pytest-long-frames.log");
    let log = recorded
        .split_once("--- stdout\n")
        .unwrap()
        .1
        .strip_suffix("--- stderr\n")
        .unwrap();
    workspace.write("log", log);
    let shown = workspace
        .run(Host::Native, &["bash-smart", "--", "cat log; false"])
        .stdout;
    for folded in [
        "def test_",
        "cart = Cart(",
        "subtotal",
        "^^^",
        "decoder.py",
        "scan_once",
    ] {
        assert!(!shown.contains(folded), "{folded} in {shown}");
    }
    assert!(shown.len() * 2 < log.len(), "{shown}");
}

#[test]
fn a_fold_can_be_opened_when_tellin_is_not_in_the_path() {
    let workspace = Workspace::default();
    let in_bash = r#"PATH=/usr/bin:/bin; ln -s ../bin "own bin"
        hint=$("own bin/tellin" bash-smart -- seq 1000 | sed -n 's/^… lines .* — //p')
        cd /; eval "$hint" | grep -x 500"#;
    assert_eq!(workspace.bash(in_bash), "500\n");
    let in_tellin = r#"PATH=/usr/bin:/bin
        hint=$(bash-smart -- seq 1000 | sed -n 's/^… lines .* — //p')
        eval "$hint" | grep -x 500; tellin --version; echo $?"#;
    assert_eq!(
        workspace.run(Host::Native, &["-c", in_tellin]).stdout,
        "500\n127\n"
    );
}
