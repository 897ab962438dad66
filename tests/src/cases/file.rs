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
//! All but the name and the script is optional. Without its section, standard output must be empty, standard error
//! is not checked, and the status must be 0. Blank lines at the end of a section do not count.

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
    pub stdout: String,
    pub stderr: Option<String>,
    pub status: i32,
    /// The bytes of the file that hold the sections after the script.
    pub results: Range<usize>,
}

fn trimmed(text: &str) -> &str {
    text.trim_end_matches('\n')
}

fn without_reason(setting: &str) -> Result<&str, String> {
    setting.split_once(" (").map(|(value, _)| value).ok_or_else(|| "give the reason, in parentheses".into())
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Script,
    Stdout,
    Stderr,
    Status,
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
            section = case.add(section, line).map_err(|error| format!("{}: {error}", index + 1))?;
            if line != "\n" {
                case.results = if section == Section::Script { end..end } else { case.results.start..end };
            }
        } else if line != "\n" && !line.starts_with('#') {
            return Err(format!("{}: only comments may come before the first case", index + 1));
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
            stdout: String::new(),
            stderr: None,
            status: 0,
            results: offset..offset,
        }
    }

    fn add(&mut self, section: Section, line: &str) -> Result<Section, String> {
        let setting = |prefix| line.strip_prefix(prefix).filter(|_| section == Section::Script);
        if line == "--- stdout\n" {
            return Ok(Section::Stdout);
        } else if line == "--- stderr\n" {
            self.stderr = Some(String::new());
            return Ok(Section::Stderr);
        } else if let Some(status) = line.strip_prefix("--- status ") {
            self.status = status.trim().parse().map_err(|_| "the status is not a number")?;
            return Ok(Section::Status);
        } else if let Some(hosts) = setting("# hosts: ") {
            self.hosts = Host::parse_list(without_reason(hosts)?)?;
        } else if let Some(answer) = setting("# bash: ") {
            self.like_bash = without_reason(answer)? != "no";
        } else {
            match section {
                Section::Script => self.script += line,
                Section::Stdout => self.stdout += line,
                Section::Stderr => *self.stderr.get_or_insert_default() += line,
                Section::Status if line == "\n" => {}
                Section::Status => return Err("nothing may follow the status".into()),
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
            Some(status) if status != self.status => report += &format!("  status {status}, not {}\n", self.status),
            Some(_) => {}
        }
        report += &first_difference("stdout", &self.stdout, &output.stdout);
        match &self.stderr {
            Some(expected) => report += &first_difference("stderr", expected, &output.stderr),
            None if report.is_empty() => {}
            None => report.extend(output.stderr.lines().take(3).map(|line| format!("  stderr: {line:.200}\n"))),
        }
        (!report.is_empty()).then_some(report)
    }

    /// The sections that would make this case expect `output`. Standard error is there only if it is checked.
    pub fn sections(&self, output: &Output) -> String {
        let section = |name, text| format!("{}\n", trimmed(&format!("--- {name}\n{text}")));
        let mut sections = String::new();
        if !trimmed(&output.stdout).is_empty() {
            sections += &section("stdout", &output.stdout);
        }
        if self.stderr.is_some() {
            sections += &section("stderr", &output.stderr);
        }
        if let Some(status @ 1..) = output.status {
            sections += &format!("--- status {status}\n");
        }
        sections
    }
}

fn first_difference(stream: &str, expected: &str, actual: &str) -> String {
    let (mut expected, mut actual) = (trimmed(expected).split('\n'), trimmed(actual).split('\n'));
    let pairs = std::iter::repeat_with(|| (expected.next(), actual.next())).take_while(|pair| *pair != (None, None));
    let show = |line: Option<&str>| line.map_or("nothing".into(), |line| format!("{:.200}", format!("{line:?}")));
    let differing = pairs.enumerate().filter(|(_, (expected, actual))| expected != actual);
    let describe = |(index, (expected, actual))| {
        format!("  {stream} line {}: expected {}\n{:>17} got {}\n", index + 1, show(expected), "", show(actual))
    };
    differing.take(3).map(describe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "=== one\n# hosts: virtual (why)\necho a\n--- stdout\na\n--- status 3\n\n=== two\ntrue\n";

    fn output(status: Option<i32>, stdout: &str) -> Output {
        Output { status, stdout: stdout.into(), stderr: "unchecked\n".into() }
    }

    #[test]
    fn reads_settings_and_sections() {
        let cases = parse(TEXT).unwrap();
        assert_eq!((cases[0].command(), cases[0].status, cases[1].line), ("echo a", 3, 8));
        assert!(!cases[0].hosts.contains(&Host::Native));
        assert_eq!(&TEXT[cases[0].results.clone()], cases[0].sections(&output(Some(3), "a\n")));
        assert_eq!(parse("=== x\n# hosts: native\n").unwrap_err(), "2: give the reason, in parentheses");
    }

    #[test]
    fn notices_every_kind_of_difference() {
        let case = &parse(TEXT).unwrap()[0];
        assert_eq!(case.difference(&output(Some(3), "a\n\n")), None);
        for wrong in [output(Some(0), "a\n"), output(None, "a\n"), output(Some(3), "a\r\n"), output(Some(3), "a\nb")] {
            assert!(case.difference(&wrong).is_some(), "{wrong:?}");
        }
    }
}
