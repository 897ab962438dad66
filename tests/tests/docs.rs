//! The `console` examples in the README and in `docs/`.
//!
//! Each block runs as one script, in an empty folder. Its commands start with `$ `, and go on through lines that start
//! with `> `. The other lines are the output of both streams, where `[..]` stands for any text within a line, and a
//! line of `...` for any lines.

use std::fs;
use std::path::Path;
use tellin_tests::{Host, Workspace};

fn line_matches(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once("[..]") else {
        return pattern == line;
    };
    line.strip_prefix(start).is_some_and(|line| {
        (0..=line.len()).any(|at| line.get(at..).is_some_and(|end| line_matches(rest, end)))
    })
}

fn matches(patterns: &[&str], lines: &[&str]) -> bool {
    match (patterns, lines) {
        (["...", rest @ ..], _) => {
            (0..=lines.len()).any(|skipped| matches(rest, &lines[skipped..]))
        }
        ([pattern, patterns @ ..], [line, lines @ ..]) => {
            line_matches(pattern, line) && matches(patterns, lines)
        }
        _ => patterns.is_empty() && lines.is_empty(),
    }
}

/// The script, and the lines that it should print.
fn read_block(block: &str) -> (String, Vec<&str>) {
    let (mut script, mut expected, mut in_command) =
        (String::from("exec 2>&1\n"), Vec::new(), false);
    for line in block.lines() {
        let command = line
            .strip_prefix("$ ")
            .or(line.strip_prefix("> ").filter(|_| in_command));
        in_command = command.is_some();
        match command {
            Some(command) => script.extend([command, "\n"]),
            None => expected.push(line),
        }
    }
    (script, expected)
}

#[test]
fn the_examples_print_what_they_show() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let pages = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")]);
    let (mut count, mut faults) = (0, String::new());
    for page in pages.filter(|page| {
        page.is_file() && page.extension().is_some_and(|extension| extension == "md")
    }) {
        for rest in fs::read_to_string(&page)
            .unwrap()
            .split("\n```console\n")
            .skip(1)
        {
            let (script, expected) =
                read_block(rest.split_once("\n```").expect("the block ends").0);
            let needs = [
                ("--confine", Host::Confine),
                ("--vfs", Host::Vfs),
                ("--sandbox", Host::Sandbox),
                ("--rehearse", Host::Sandbox),
            ];
            if needs
                .iter()
                .any(|(flag, host)| script.contains(flag) && !Host::selected().contains(host))
            {
                continue;
            }
            let needs_programs = ["python", "sqlite3"].iter().any(|it| script.contains(it));
            let workspace = if needs_programs && script.contains("--sandbox") {
                Workspace::with_programs()
            } else {
                Workspace::default()
            };
            let output = workspace.run(Host::Native, &["-c", &script]);
            if output.status.is_none()
                || !matches(&expected, &Vec::from_iter(output.stdout.lines()))
            {
                faults += &format!("{}:\n{script}printed\n{}\n", page.display(), output.stdout);
            }
            count += 1;
        }
    }
    assert!(count > 0 && faults.is_empty(), "{faults}");
}
