//! Times the sandbox on a large mounted tree, beside GNU's tools.

use super::tellin;
use super::timing::{Shell, medians, temporary_folder};
use crate::shell::Result;
use std::fs;
use std::path::Path;

const FILES: usize = 100_000;
const FILES_PER_FOLDER: usize = 20;
const ROUNDS: usize = 5;
const COMMANDS: [&str; 3] = [
    "grep -r 'step_77(5)' . | wc -l",
    "find . -name '*7.rs' | wc -l",
    "find . -type f -size +4k | wc -l",
];

/// The files have 5 to 124 lines.
fn make_tree(top: &Path) -> Result {
    for file in 0..FILES {
        let number = file / FILES_PER_FOLDER;
        let folder = top.join(format!(
            "crate{}/part{}/module{number}",
            number / 250,
            number / 10
        ));
        let line = |line| {
            format!(
                "    let value_{line} = step_{}({line})?.finish();\n",
                file % 997
            )
        };
        let text = String::from_iter((0..5 + file * 31 % 120).map(line));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("file{file}.rs")), text)?;
    }
    Ok(())
}

pub fn bench() -> Result {
    let (top, tellin) = (temporary_folder("mount"), tellin());
    make_tree(&top)?;
    let path = top.display().to_string();
    let in_tree = ["sh", "-c", r#"cd "$0" && exec "$@""#, &path];
    let gnu = Shell::new("bash", ["bash"]).under(&in_tree);
    let sandbox = Shell::new("sandbox", [&tellin[..], "--sandbox", "--mount", "."]).under(&in_tree);
    println!("\n{FILES} files{:29}GNU   sandbox   times as fast", "");
    for command in COMMANDS {
        let expected = gnu.run(&["-c", command])?.output;
        let times = medians(&[&gnu, &sandbox], command, &expected, ROUNDS)?;
        let (theirs, ours) = (times[0] * 1e3, times[1] * 1e3);
        println!(
            "{command:34}{theirs:7.0} ms{ours:7.0} ms{:16.2}",
            theirs / ours
        );
    }
    Ok(fs::remove_dir_all(&top)?)
}
