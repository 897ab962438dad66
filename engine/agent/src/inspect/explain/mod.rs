//! `explain`: what a script would run, after expansion, and what that would do.

mod effects;
mod explainer;
mod simple;
mod wrappers;

use crate::call::{Call, Outcome, misuse, usage};
use explainer::Explainer;
use serde::Serialize;
use std::fmt::Write;
use tellin_os::STDOUT;
use tellin_shell::{Preview, Shell, Str};

pub const HELP: &str = "usage: explain [--json] SCRIPT
Shows each command of SCRIPT after expansion, with notes on what it would do. Nothing runs.
  --json  print the commands, notes and warnings as JSON";

const MOST_LISTED: usize = 10;

#[derive(Default, Serialize)]
struct Explained {
    line: u32,
    text: String,
    /// The words after expansion. What is only known when the script runs is as it was written.
    words: Vec<String>,
    notes: Vec<String>,
    warnings: Vec<String>,
    /// Both, in the order that they are shown.
    #[serde(skip)]
    remarks: Vec<String>,
}

impl Explained {
    fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        self.remarks.push(note.clone());
        self.notes.push(note);
    }

    fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.warnings.contains(&warning) {
            self.remarks.push(format!("warning: {warning}"));
            self.warnings.push(warning);
        }
    }
}

/// The first few, and how many more there are.
fn listed(words: &[&Str]) -> String {
    let shown = words
        .iter()
        .take(MOST_LISTED)
        .map(|word| Preview::show(word))
        .collect::<Vec<_>>()
        .join(" ");
    if words.len() > MOST_LISTED {
        format!("{shown} and {} more", words.len() - MOST_LISTED)
    } else {
        shown
    }
}

pub async fn run(shell: &mut Shell, call: &Call) -> Outcome<i32> {
    let arguments = &call.arguments;
    if arguments.operands.is_empty() {
        return Err(usage(HELP));
    }
    let commands = Explainer::explain(shell, &arguments.operands.join(&b' ')).map_err(misuse)?;
    let mut text = String::new();
    if arguments.has("--json") {
        let all = |part: fn(&Explained) -> &Vec<String>| {
            commands.iter().flat_map(part).collect::<Vec<_>>()
        };
        let (notes, warnings) = (
            all(|command| &command.notes),
            all(|command| &command.warnings),
        );
        text = serde_json::json!({ "commands": commands, "notes": notes, "warnings": warnings })
            .to_string()
            + "\n";
    }
    for command in commands.iter().filter(|_| !arguments.has("--json")) {
        let _ = writeln!(text, "{:4}  {}", command.line, command.text);
        command
            .remarks
            .iter()
            .for_each(|remark| _ = writeln!(text, "        {remark}"));
    }
    call.os.write_all(STDOUT, text.as_bytes()).await?;
    Ok(0)
}
