//! Runs a workload on a shell, and times it.

use crate::shell::Result;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;
use tellin_guest_builder::workspace;

#[derive(Clone)]
pub struct Shell {
    pub name: String,
    /// The command that a script's arguments follow.
    words: Vec<String>,
}

pub struct Run {
    pub seconds: f64,
    pub output: Vec<u8>,
    pub errors: String,
}

impl Shell {
    pub fn new<'a>(name: &str, words: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            name: name.into(),
            words: words.into_iter().map(String::from).collect(),
        }
    }

    /// The same shell, started by a program such as `timeout`.
    pub fn under(&self, starter: &[&str]) -> Self {
        let own = self.words.iter().map(String::as_str);
        Self::new(&self.name, starter.iter().copied().chain(own))
    }

    /// In an empty folder. It is an error if the status is not 0.
    pub fn run(&self, args: &[&str]) -> Result<Run> {
        let folder = temporary_folder("run");
        fs::create_dir_all(&folder)?;
        let mut command = Command::new(&self.words[0]);
        command
            .args(&self.words[1..])
            .args(args)
            .current_dir(&folder)
            .stdin(Stdio::null())
            .env("LC_ALL", "C.UTF-8")
            .env_remove("LD_LIBRARY_PATH");
        let start = Instant::now();
        let ended = command.output()?;
        let seconds = start.elapsed().as_secs_f64();
        fs::remove_dir_all(&folder)?;
        let errors = String::from_utf8_lossy(&ended.stderr).into_owned();
        if !ended.status.success() {
            return Err(format!("{} failed: {errors}", self.name).into());
        }
        Ok(Run {
            seconds,
            output: ended.stdout,
            errors,
        })
    }

    /// The seconds that `script` takes. It is an error if it prints anything but `expected`.
    pub fn time(&self, script: &str, expected: &[u8]) -> Result<f64> {
        let run = self.run(&["-c", script])?;
        if run.output != expected {
            return Err(format!("{} gives a wrong result for: {script}", self.name).into());
        }
        Ok(run.seconds)
    }
}

/// The median seconds of each shell, as they take turns.
pub fn medians(
    shells: &[&Shell],
    script: &str,
    expected: &[u8],
    rounds: usize,
) -> Result<Vec<f64>> {
    let mut times = vec![Vec::new(); shells.len()];
    for _ in 0..rounds {
        for (shell, times) in shells.iter().zip(&mut times) {
            times.push(shell.time(script, expected)?);
        }
    }
    Ok(times.iter_mut().map(|times| median(times)).collect())
}

/// Leaves them sorted.
pub fn median(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

pub fn temporary_folder(purpose: &str) -> PathBuf {
    std::env::temp_dir().join(format!("tellin-bench-{purpose}-{}", std::process::id()))
}

/// The name and the text of each.
pub fn workloads(group: &str) -> Result<Vec<(String, String)>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(workspace().join("xtask/workloads").join(group))? {
        let entry = entry?;
        let name = entry.file_name().display().to_string();
        found.push((name, fs::read_to_string(entry.path())?));
    }
    found.sort();
    Ok(found)
}
