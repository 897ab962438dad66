//! `--check`: what would go wrong in a script, found by reading it.

use super::{Anticipating, walk};
use crate::call::{Call, Outcome, at, failure, usage};
use bstr::ByteSlice;
use serde::Serialize;
use std::collections::BTreeSet;
use tellin_os::STDOUT;
use tellin_shell::{MAX_SCRIPT, Preview, Shell, without_windows_marks};
use tellin_syntax::tree::{Command, CommandKind, List, Part, Word};
use tellin_syntax::{Parser, Text};
use tellin_text::encoding::{BYTE_ORDER_MARK, without_byte_order_mark};

pub const HELP: &str = "usage: tellin [--json] --check FILE...
Lists syntax errors, unsupported features, Windows line ends and unknown commands. The status is 1 if any is an error.
  --json  print the findings as JSON";

const MOST_SYNTAX_ERRORS: usize = 20;
/// Words that open a block, and the tokens that are stray without them.
const BLOCKS: [(&[&str], &[&str]); 4] = [
    (&["if", "then"], &["then", "else", "elif", "fi"]),
    (&["while", "until", "for", "select", "do"], &["do", "done"]),
    (&["case"], &["esac", ")", ";;"]),
    (&["{"], &["}"]),
];

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Finding {
    file: String,
    line: u32,
    severity: &'static str,
    message: String,
}

struct Checker<'a> {
    dialect: Anticipating<'a>,
    file: String,
    findings: Vec<Finding>,
    /// Names that the script defines, anywhere.
    defined: BTreeSet<Vec<u8>>,
    /// Names that it asks about, as with `command -v`.
    probed: BTreeSet<Vec<u8>>,
    called: Vec<(u32, Vec<u8>)>,
    /// It sources files, evaluates text or changes `PATH`, so more commands may exist than can be seen.
    is_open: bool,
    depth: u32,
}

pub async fn run(shell: &mut Shell, call: &Call) -> Outcome<i32> {
    let arguments = &call.arguments;
    if arguments.operands.is_empty() {
        return Err(usage(HELP));
    }
    let mut findings = Vec::new();
    for path in &arguments.operands {
        if call.os.stat(path).map_err(at(path))?.size > MAX_SCRIPT as u64 {
            return Err(failure(format!(
                "{}: the script is longer than the limit of 64 MiB",
                path.as_bstr()
            )));
        }
        let script = call.os.read_file(path).await.map_err(at(path))?;
        let (defined, probed, called) = Default::default();
        let (dialect, file) = (
            Anticipating::new(shell, &script),
            path.to_str_lossy().into(),
        );
        findings.extend(
            Checker {
                dialect,
                file,
                findings: Vec::new(),
                defined,
                probed,
                called,
                is_open: false,
                depth: 0,
            }
            .check(&script),
        );
    }
    let text = if arguments.has("--json") {
        serde_json::json!({ "findings": findings }).to_string() + "\n"
    } else {
        findings
            .iter()
            .map(
                |Finding {
                     file,
                     line,
                     severity,
                     message,
                 }| format!("{file}:{line}: {severity}: {message}\n"),
            )
            .collect()
    };
    call.os.write_all(STDOUT, text.as_bytes()).await?;
    Ok(findings
        .iter()
        .any(|finding| finding.severity == "error")
        .into())
}

impl Checker<'_> {
    fn note(&mut self, line: u32, is_error: bool, message: impl Into<String>) {
        let severity = if is_error { "error" } else { "warning" };
        self.findings.push(Finding {
            file: self.file.clone(),
            line,
            severity,
            message: message.into(),
        });
    }

    fn check(mut self, script: &[u8]) -> Vec<Finding> {
        if let Err(cause) = without_windows_marks(script) {
            self.note(1, true, cause);
            return self.findings;
        }
        if script.starts_with(BYTE_ORDER_MARK) {
            self.note(
                1,
                false,
                "the file starts with a byte-order mark, which hides a #! line from the system",
            );
        }
        let mut carriage_returns = (1..)
            .zip(script.lines_with_terminator())
            .filter(|line| line.1.ends_with(b"\r\n"));
        if let Some((first, _)) = carriage_returns.next() {
            let count = 1 + carriage_returns.count();
            self.note(
                first,
                first == 1,
                format!("{count} of the lines end in CRLF, as on Windows; bash takes the CR as part of a word"),
            );
        }
        self.parse(without_byte_order_mark(script).replace("\r\n", "\n"));
        for (line, name) in std::mem::take(&mut self.called) {
            if !self.defined.contains(&name) && self.dialect.shell.meanings(&name).is_empty() {
                let is_certain = !self.is_open && !self.probed.contains(&name);
                self.note(
                    line,
                    is_certain,
                    format!("unknown command: {}", Preview::show(&name)),
                );
            }
        }
        self.findings.sort();
        self.findings.dedup();
        self.findings
    }

    /// After an error it empties the line at fault, and reads the command again.
    fn parse(&mut self, mut script: Vec<u8>) {
        let (mut start, mut first_line, mut errors, mut strays) = (0, 1, 0, Vec::<&str>::new());
        loop {
            let mut lines = Text(&script[start..]);
            let mut parser = Parser::new(&mut lines, &self.dialect, first_line);
            let (parsed, next_line, warnings) =
                (parser.next_command(), parser.next_line(), parser.warnings);
            let error = match parsed {
                Ok(None) => return,
                Ok(Some(list)) => {
                    (start, first_line) = (script.len() - lines.0.len(), next_line);
                    warnings
                        .into_iter()
                        .for_each(|(line, warning)| self.note(line, false, warning));
                    self.list(&list);
                    continue;
                }
                Err(error) => error,
            };
            let is_echo = strays
                .iter()
                .any(|closer| error.message.ends_with(&format!("`{closer}'")));
            if !(is_echo || (error.incomplete && errors > 0)) {
                self.note(error.line, true, &error.message);
                errors += 1;
            }
            let mut lines = script[start..].lines_with_terminator();
            let at = start
                + lines
                    .by_ref()
                    .take(error.line.saturating_sub(first_line) as usize)
                    .map(<[u8]>::len)
                    .sum::<usize>();
            let line = lines
                .next()
                .unwrap_or_default()
                .trim_end_with(|last| last == '\n');
            if error.incomplete || errors == MOST_SYNTAX_ERRORS || matches!(line, b"" | b":") {
                // What was not read may define anything.
                self.is_open = true;
                return;
            }
            let has = |opener: &&str| {
                line.split(u8::is_ascii_whitespace)
                    .any(|word| word == opener.as_bytes())
            };
            strays.extend(
                BLOCKS
                    .iter()
                    .filter(|block| block.0.iter().any(has))
                    .flat_map(|block| block.1),
            );
            script.splice(at..at + line.len(), [b':']);
        }
    }

    fn list(&mut self, list: &List) {
        walk::commands(list).for_each(|command| self.command(command));
    }

    fn command(&mut self, command: &Command) {
        for part in walk::parts(command) {
            match part {
                Part::Substitution(body) | Part::Process { body, .. } => self.list(body),
                Part::Backquoted(text, line) if self.depth < 8 => {
                    match Parser::new(&mut Text(text), &self.dialect, *line).whole_script() {
                        Ok(list) => {
                            self.depth += 1;
                            self.list(&list);
                            self.depth -= 1;
                        }
                        Err(error) => self.note(
                            *line,
                            false,
                            format!("between backquotes: {}", error.message),
                        ),
                    }
                }
                // Scripts for several shells keep these in branches that bash never takes.
                Part::Invalid(message) => self.note(command.line, false, message.to_str_lossy()),
                _ => {}
            }
        }
        match &command.kind {
            CommandKind::Simple { words, assignments } => {
                self.simple(command.line, words, *assignments)
            }
            CommandKind::Function { name, body } => {
                self.defined.insert(name.source().to_vec());
                self.command(body);
            }
            CommandKind::Coprocess { body, .. } => self.command(body),
            kind => walk::bodies(kind)
                .into_iter()
                .for_each(|body| self.list(body)),
        }
    }

    fn simple(&mut self, line: u32, words: &[Word], assignments: usize) {
        self.is_open |= words.iter().any(|word| {
            word.source().starts_with(b"PATH=") || word.source().starts_with(b"PATH+=")
        });
        let Some(name) = words.get(assignments).and_then(Word::literal) else {
            return;
        };
        let arguments: Vec<_> = words[assignments + 1..]
            .iter()
            .map(|word| word.source())
            .collect();
        let unsupported = match (name, &arguments[..]) {
            (b"enable", [b"-f", ..]) => Some("enable -f"),
            (b"set", [b"-r", ..]) => Some("set -r"),
            _ => None,
        };
        if let Some(feature) = unsupported {
            self.note(line, true, format!("unsupported: {feature}"));
        }
        match name {
            b"." | b"source" | b"eval" => self.is_open = true,
            b"alias" => self.defined.extend(
                arguments
                    .iter()
                    .filter_map(|word| Some(word.split_once_str("=")?.0.into())),
            ),
            b"command" | b"type" | b"which" | b"hash" => self
                .probed
                .extend(arguments.iter().map(|&word| word.into())),
            _ => {}
        }
        // A path may lead to a file that the script makes, or start from a directory that it enters.
        if name.find_byteset(b"/*?{~").is_none() {
            self.called.push((line, name.into()));
        }
    }
}
