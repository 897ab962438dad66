//! The format of a `.cases` file.
//!
//! ```text
//! === a short name that states the rule
//! # hosts: native (the reason)
//! # bash: no (the reason)
//! echo hi; echo oops >&2; exit 3
//! --- stdout
//! hi
//! --- stderr
//! oops
//! --- status 3
//! ```
//!
//! All but the name and the script is optional. Without its section, a stream must be empty and the status must be 0.
//! `--- message` in place of `--- stderr` asks for a message, whatever its words.
//!
//! Streams are compared exactly. Blank lines after a section only separate it from the next, so the heading says when
//! a stream does not end in one newline: `--- stdout (final newlines: 0)`.

use crate::{Host, Output};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    pub name: String,
    /// Where it starts in its file, from 1.
    pub line: usize,
    pub hosts: Vec<Host>,
    /// Whether real bash gives the same result.
    pub like_bash: bool,
    pub script: String,
    pub stdout: Text,
    pub stderr: Errors,
    pub status: i32,
    /// The bytes of the file that hold the sections after the script.
    pub results: Range<usize>,
}

/// The section that gives a stream.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    lines: String,
    final_newlines: usize,
}

/// What is expected on standard error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Errors {
    Nothing,
    AnyMessage,
    Exactly(Text),
}

const FINAL_NEWLINES: &str = " (final newlines: ";

impl Text {
    /// `note` is what follows the stream's name in the heading.
    fn under_heading(note: &str) -> Result<Self, String> {
        let stated = note
            .strip_prefix(FINAL_NEWLINES)
            .and_then(|rest| rest.strip_suffix(')')?.parse().ok());
        let final_newlines = stated
            .or(note.is_empty().then_some(1))
            .ok_or("the heading is not understood")?;
        Ok(Self {
            lines: String::new(),
            final_newlines,
        })
    }

    fn expected(&self) -> String {
        trimmed(&self.lines).to_owned() + &"\n".repeat(self.final_newlines)
    }
}

fn section(name: &str, stream: &str) -> String {
    let lines = trimmed(stream);
    let note = match stream.len() - lines.len() {
        1 if !lines.is_empty() => String::new(),
        count => format!("{FINAL_NEWLINES}{count})"),
    };
    format!("{}\n", trimmed(&format!("--- {name}{note}\n{lines}")))
}

fn trimmed(text: &str) -> &str {
    text.trim_end_matches('\n')
}

fn without_reason(setting: &str) -> Result<&str, String> {
    setting
        .split_once(" (")
        .map(|(value, _)| value)
        .ok_or_else(|| "give the reason, in parentheses".into())
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Script,
    Stdout,
    Stderr,
    /// After a heading that takes no text.
    Closed,
}

/// The error starts with the number of the line.
pub fn parse(text: &str) -> Result<Vec<Case>, String> {
    let mut cases = Vec::<Case>::new();
    let (mut section, mut end) = (Section::Script, 0);
    for (index, line) in text.split_inclusive('\n').enumerate() {
        end += line.len();
        if let Some(name) = line.strip_prefix("=== ") {
            section = Section::Script;
            cases.push(Case::new(name.trim(), index + 1, end));
        } else if let Some(case) = cases.last_mut() {
            section = case
                .add(section, line)
                .map_err(|error| format!("{}: {error}", index + 1))?;
            if line != "\n" {
                case.results = if section == Section::Script {
                    end..end
                } else {
                    case.results.start..end
                };
            }
        } else if line != "\n" && !line.starts_with('#') {
            return Err(format!(
                "{}: only comments may come before the first case",
                index + 1
            ));
        }
    }
    Ok(cases)
}

impl Case {
    fn new(name: &str, line: usize, offset: usize) -> Self {
        Self {
            name: name.into(),
            line,
            hosts: Host::ALL.to_vec(),
            like_bash: true,
            script: String::new(),
            stdout: Text::default(),
            stderr: Errors::Nothing,
            status: 0,
            results: offset..offset,
        }
    }

    fn add(&mut self, section: Section, line: &str) -> Result<Section, String> {
        let setting = |prefix| {
            line.strip_prefix(prefix)
                .filter(|_| section == Section::Script)
        };
        if let Some(note) = line.strip_prefix("--- stdout") {
            self.stdout = Text::under_heading(trimmed(note))?;
            return Ok(Section::Stdout);
        } else if let Some(note) = line.strip_prefix("--- stderr") {
            self.stderr = Errors::Exactly(Text::under_heading(trimmed(note))?);
            return Ok(Section::Stderr);
        } else if line == "--- message\n" {
            self.stderr = Errors::AnyMessage;
            return Ok(Section::Closed);
        } else if let Some(status) = line.strip_prefix("--- status ") {
            self.status = status
                .trim()
                .parse()
                .map_err(|_| "the status is not a number")?;
            return Ok(Section::Closed);
        } else if let Some(hosts) = setting("# hosts: ") {
            self.hosts = Host::parse_list(without_reason(hosts)?)?;
            // It runs the same shell and the same programs.
            let is_native = self.hosts.contains(&Host::Native);
            self.hosts.extend(is_native.then_some(Host::Confine));
        } else if let Some(answer) = setting("# bash: ") {
            self.like_bash = without_reason(answer)? != "no";
        } else {
            match (section, &mut self.stderr) {
                (Section::Script, _) => self.script += line,
                (Section::Stdout, _) => self.stdout.lines += line,
                (Section::Stderr, Errors::Exactly(text)) => text.lines += line,
                _ if line == "\n" => {}
                _ => return Err("no text may follow the status or `--- message`".into()),
            }
        }
        Ok(section)
    }

    pub fn command(&self) -> &str {
        trimmed(&self.script)
    }

    /// How `output` differs from what is expected, if it does.
    pub fn difference(&self, output: &Output) -> Option<String> {
        let mut report = String::new();
        match output.status {
            None => report += "  it did not end in time\n",
            Some(status) if status != self.status => {
                report += &format!("  status {status}, not {}\n", self.status)
            }
            Some(_) => {}
        }
        report += &first_difference("stdout", &self.stdout.expected(), &output.stdout);
        match &self.stderr {
            Errors::Exactly(text) => {
                report += &first_difference("stderr", &text.expected(), &output.stderr)
            }
            Errors::AnyMessage if output.stderr.is_empty() => report += "  there was no message\n",
            Errors::AnyMessage if report.is_empty() => {}
            Errors::AnyMessage | Errors::Nothing => {
                report.extend(
                    output
                        .stderr
                        .lines()
                        .take(3)
                        .map(|line| format!("  stderr: {line:.200}\n")),
                );
            }
        }
        (!report.is_empty()).then_some(report)
    }

    /// The sections that would make this case expect `output`. A message's words are there only if they are checked.
    pub fn sections(&self, output: &Output) -> String {
        let mut sections = String::new();
        if !output.stdout.is_empty() {
            sections += &section("stdout", &output.stdout);
        }
        match self.stderr {
            _ if output.stderr.is_empty() => {}
            Errors::Exactly(_) => sections += &section("stderr", &output.stderr),
            Errors::AnyMessage | Errors::Nothing => sections += "--- message\n",
        }
        if let Some(status @ 1..) = output.status {
            sections += &format!("--- status {status}\n");
        }
        sections
    }
}

fn first_difference(stream: &str, expected: &str, actual: &str) -> String {
    let (mut expected, mut actual) = (expected.split_inclusive('\n'), actual.split_inclusive('\n'));
    let pairs = std::iter::repeat_with(|| (expected.next(), actual.next()))
        .take_while(|pair| *pair != (None, None));
    let show = |line: Option<&str>| {
        line.map_or("nothing".into(), |line| {
            format!("{:.200}", format!("{line:?}"))
        })
    };
    let differing = pairs
        .enumerate()
        .filter(|(_, (expected, actual))| expected != actual);
    let describe = |(index, (expected, actual))| {
        format!(
            "  {stream} line {}: expected {}\n{:>17} got {}\n",
            index + 1,
            show(expected),
            "",
            show(actual)
        )
    };
    differing.take(3).map(describe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str =
        "=== one\n# hosts: virtual (why)\necho a\n--- stdout\na\n--- status 3\n\n=== two\ntrue\n";

    fn output(status: Option<i32>, stdout: &str) -> Output {
        Output {
            status,
            stdout: stdout.into(),
            stderr: String::new(),
        }
    }

    #[test]
    fn reads_settings_and_sections() {
        let cases = parse(TEXT).unwrap();
        assert_eq!(
            (cases[0].command(), cases[0].status, cases[1].line),
            ("echo a", 3, 8)
        );
        assert!(!cases[0].hosts.contains(&Host::Native));
        assert_eq!(
            &TEXT[cases[0].results.clone()],
            cases[0].sections(&output(Some(3), "a\n"))
        );
        assert_eq!(
            parse("=== x\n# hosts: native\n").unwrap_err(),
            "2: give the reason, in parentheses"
        );
    }

    #[test]
    fn notices_every_kind_of_difference() {
        let case = &parse(TEXT).unwrap()[0];
        assert_eq!(case.difference(&output(Some(3), "a\n")), None);
        let with_message = Output {
            stderr: "oops\n".into(),
            ..output(Some(3), "a\n")
        };
        let other_text = ["a", "a\n\n", "a\r\n", "a\nb"].map(|stdout| output(Some(3), stdout));
        for wrong in [output(Some(0), "a\n"), output(None, "a\n"), with_message]
            .iter()
            .chain(&other_text)
        {
            assert!(case.difference(wrong).is_some(), "{wrong:?}");
        }
    }

    #[test]
    fn a_recorded_result_matches_itself_and_no_other() {
        let streams = ["", "\n", "\n\n", "a", "a\n", "\na\n\n"];
        let outputs = streams.iter().flat_map(|stdout| {
            ["", "oops\n"].map(|stderr| Output {
                stderr: stderr.into(),
                ..output(Some(0), stdout)
            })
        });
        let outputs = Vec::from_iter(outputs);
        for recorded in &outputs {
            let sections = Case::new("new", 1, 0).sections(recorded);
            let case = &parse(&format!("=== new\ntrue\n{sections}\n\n")).unwrap()[0];
            for other in &outputs {
                assert_eq!(
                    case.difference(other).is_none(),
                    other == recorded,
                    "{sections:?} and {other:?}"
                );
            }
        }
    }
}
