//! Goes through a script as if every branch were taken.

use super::Explained;
use crate::inspect::{Anticipating, walk};
use bstr::ByteSlice;
use std::collections::BTreeSet;
use tellin_shell::{Preview, Shell, Str, without_windows_marks};
use tellin_syntax::tree::*;
use tellin_syntax::{Parser, Text, printer};

const MOST_STEPS: usize = 10_000;
pub(super) const MOST_DEPTH: usize = 200;

pub struct Explainer {
    pub(super) preview: Preview,
    pub(super) explained: Vec<Explained>,
    /// The functions that are being explained.
    pub(super) calls: Vec<Str>,
    /// Within something that may not run.
    pub(super) is_conditional: bool,
    /// Variables that were assigned there.
    pub(super) uncertain: BTreeSet<Vec<u8>>,
    /// Within text from elsewhere, the line of the command that runs it.
    pub(super) line: Option<u32>,
    pub(super) steps: usize,
    pub(super) depth: usize,
    pub(super) is_cut: bool,
}

impl Explainer {
    pub fn explain(shell: &Shell, script: &[u8]) -> Result<Vec<Explained>, String> {
        let (explained, calls, uncertain) = Default::default();
        let mut explainer = Self {
            preview: Preview::of(shell),
            explained,
            calls,
            is_conditional: false,
            uncertain,
            line: None,
            steps: 0,
            depth: 0,
            is_cut: false,
        };
        let list = explainer.parse(script)?;
        explainer.list(&list);
        if explainer.is_cut {
            let mut rest = Explained {
                line: explainer.explained.last().map_or(1, |last| last.line),
                text: "...".into(),
                ..Explained::default()
            };
            rest.warn(format!(
                "not all is explained: the limits are {MOST_STEPS} commands and {MOST_DEPTH} levels"
            ));
            explainer.explained.push(rest);
        }
        Ok(explainer.explained)
    }

    fn parse(&self, script: &[u8]) -> Result<List, String> {
        let script = without_windows_marks(script)?;
        let dialect = Anticipating::new(self.preview.shell(), &script);
        Parser::new(&mut Text(&script), &dialect, 1)
            .whole_script()
            .map_err(|error| format!("line {}: {}", error.line, error.message))
    }

    pub(super) fn entry(&self, command: &Command) -> Explained {
        Explained {
            line: self.line.unwrap_or(command.line),
            ..Explained::default()
        }
    }

    /// Remarks on the command that was explained last.
    pub(super) fn warn(&mut self, warning: String) {
        self.explained
            .last_mut()
            .into_iter()
            .for_each(|last| last.warn(&warning));
    }

    pub(super) fn conditionally(&mut self, body: impl FnOnce(&mut Self)) {
        let was_conditional = std::mem::replace(&mut self.is_conditional, true);
        body(self);
        self.is_conditional = was_conditional;
    }

    pub(super) fn in_subshell(&mut self, body: impl FnOnce(&mut Self)) {
        let earlier = self.preview.clone();
        body(self);
        self.preview.restore(earlier);
    }

    pub(super) fn list(&mut self, list: &List) {
        for chain in &list.0 {
            let body = |explainer: &mut Self| {
                explainer.pipeline(&chain.first);
                chain.rest.iter().for_each(|rest| {
                    explainer.conditionally(|explainer| explainer.pipeline(&rest.1))
                });
            };
            if chain.background {
                self.in_subshell(body)
            } else {
                body(self)
            }
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline) {
        match &pipeline.stages[..] {
            [only] => self.command(only),
            stages => stages
                .iter()
                .for_each(|stage| self.in_subshell(|explainer| explainer.command(stage))),
        }
    }

    /// Explains text that `eval`, `sh -c` or the like runs.
    pub(super) fn nested(&mut self, script: &[u8], line: u32) {
        if !Preview::is_known(script) {
            self.warn("runs text that is only known when the script runs".into());
        }
        match self.parse(script) {
            Ok(list) => {
                let outer = self.line.replace(line);
                self.list(&list);
                self.line = outer;
            }
            Err(message) => self.warn(format!("runs text that cannot be read: {message}")),
        }
    }

    pub(super) fn command(&mut self, command: &Command) {
        self.steps += 1;
        if self.steps > MOST_STEPS || self.depth > MOST_DEPTH {
            self.is_cut = true;
            return;
        }
        self.depth += 1;
        for part in walk::parts(command) {
            let line = self.entry(command).line;
            match part {
                Part::Substitution(body) | Part::Process { body, .. } => {
                    self.in_subshell(|explainer| explainer.list(body))
                }
                Part::Backquoted(text, _) => {
                    self.in_subshell(|explainer| explainer.nested(text, line))
                }
                _ => {}
            }
        }
        match &command.kind {
            CommandKind::Simple { words, assignments } => {
                self.simple(command, &words[..*assignments], &words[*assignments..])
            }
            _ => self.compound(command),
        }
        self.depth -= 1;
    }

    fn compound(&mut self, command: &Command) {
        let mut entry = self.entry(command);
        self.redirects(command, &mut entry);
        if !entry.text.is_empty() {
            self.explained.push(Explained {
                text: format!("{{ ... }}{}", entry.text),
                ..entry
            });
        }
        match &command.kind {
            CommandKind::Group(body) => self.list(body),
            CommandKind::Subshell(body) => self.in_subshell(|explainer| explainer.list(body)),
            CommandKind::Coprocess { body, .. } => {
                self.in_subshell(|explainer| explainer.command(body))
            }
            CommandKind::Function { name, body } => {
                self.explained.push(Explained {
                    text: format!("defines {}()", name.source().as_bstr()),
                    ..self.entry(command)
                });
                self.preview.define(name.source(), body.clone());
            }
            CommandKind::Arithmetic(expression) => {
                let text = printer::command(command).to_str_lossy().replace('\n', " ");
                self.explained.push(Explained {
                    text,
                    ..self.entry(command)
                });
                let _ = self.preview.text(&Word::new(
                    vec![Part::Arithmetic(expression.parts().to_vec())],
                    b"",
                ));
            }
            CommandKind::For {
                name, words, body, ..
            } => {
                let items: Vec<_> = match words {
                    Some(words) => words
                        .iter()
                        .flat_map(|word| self.preview.expand(word).unwrap_or_default().0)
                        .collect(),
                    None => self.preview.arguments().into(),
                };
                // With nothing to run over now, there may be something when the script gets there.
                for item in items
                    .iter()
                    .map(Some)
                    .chain(items.is_empty().then_some(None))
                    .take(MOST_STEPS + 1)
                {
                    self.preview.set(name, item.map(|item| &item[..]));
                    self.list(body);
                }
            }
            kind => {
                if let CommandKind::ArithmeticFor { clauses, .. } = kind {
                    self.preview.set(
                        &clauses[0].source()[..tellin_syntax::name_length(clauses[0].source())],
                        None,
                    );
                }
                self.conditionally(|explainer| {
                    walk::bodies(kind)
                        .into_iter()
                        .for_each(|body| explainer.list(body))
                });
            }
        }
    }
}
