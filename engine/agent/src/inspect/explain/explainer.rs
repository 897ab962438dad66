//! Goes through a script as if every branch were taken.

use super::wrappers::{self, Inner};
use super::{Explained, effects};
use crate::inspect::{Anticipating, walk};
use bstr::ByteSlice;
use std::collections::BTreeSet;
use tellin_os::finish_now;
use tellin_shell::{MAX_SCRIPT, Meaning, Preview, Shell, Str, without_windows_marks};
use tellin_syntax::tree::*;
use tellin_syntax::{Assignment, Parser, Text, is_name, printer};

const MOST_STEPS: usize = 10_000;
const MOST_DEPTH: usize = 200;

pub struct Explainer {
    preview: Preview,
    explained: Vec<Explained>,
    /// The functions that are being explained.
    calls: Vec<Str>,
    /// Within something that may not run.
    is_conditional: bool,
    /// Variables that were assigned there.
    uncertain: BTreeSet<Vec<u8>>,
    /// Within text from elsewhere, the line of the command that runs it.
    line: Option<u32>,
    steps: usize,
    depth: usize,
    is_cut: bool,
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

    fn entry(&self, command: &Command) -> Explained {
        Explained {
            line: self.line.unwrap_or(command.line),
            ..Explained::default()
        }
    }

    /// Remarks on the command that was explained last.
    fn warn(&mut self, warning: String) {
        self.explained
            .last_mut()
            .into_iter()
            .for_each(|last| last.warn(&warning));
    }

    fn conditionally(&mut self, body: impl FnOnce(&mut Self)) {
        let was_conditional = std::mem::replace(&mut self.is_conditional, true);
        body(self);
        self.is_conditional = was_conditional;
    }

    fn in_subshell(&mut self, body: impl FnOnce(&mut Self)) {
        let earlier = self.preview.clone();
        body(self);
        self.preview.restore(earlier);
    }

    fn list(&mut self, list: &List) {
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
    fn nested(&mut self, script: &[u8], line: u32) {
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

    fn command(&mut self, command: &Command) {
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

    fn simple(&mut self, command: &Command, assignments: &[Word], words: &[Word]) {
        let (mut entry, mut fields) = (self.entry(command), Vec::new());
        let earlier = self.preview.clone();
        let declares = words.first().is_some_and(|name| {
            matches!(
                name.source(),
                b"declare" | b"typeset" | b"local" | b"export" | b"readonly"
            )
        });
        for word in words {
            match (declares && Assignment::is_one(word)).then(|| self.preview.text(word)) {
                Some(Ok(assignment)) => fields.push(assignment),
                _ => fields.extend(self.expand(word, &mut entry)),
            }
        }
        let unassigned = self.preview.clone();
        let mut shown: Vec<_> = assignments
            .iter()
            .map(|word| self.assign(word, &mut entry))
            .collect();
        entry.words = fields
            .iter()
            .map(|field| {
                if Preview::is_known(field) {
                    field.to_string()
                } else {
                    Preview::show(field)
                }
            })
            .collect();
        shown.extend(fields.iter().map(|field| Preview::show(field)));
        entry.text = if fields.is_empty() && !shown.is_empty() {
            format!("sets {}", shown.join(" "))
        } else {
            shown.join(" ")
        };
        let input = self.redirects(command, &mut entry);
        if fields.is_empty() {
            return self.explained.push(entry);
        }
        self.run(&fields, entry, input.as_ref());
        if !assignments.is_empty() {
            self.preview.restore(unassigned);
        }
        if self
            .preview
            .shell()
            .meanings(&fields[0])
            .first()
            .is_some_and(|meaning| matches!(meaning, Meaning::Builtin))
        {
            self.apply(earlier, words, &fields);
        }
    }

    /// Lets later commands see what a builtin changes.
    fn apply(&mut self, earlier: Preview, words: &[Word], fields: &[Str]) {
        match &fields[0][..] {
            b"read" | b"mapfile" | b"readarray" | b"getopts" => fields[1..]
                .iter()
                .filter(|name| is_name(name))
                .for_each(|name| self.preview.set(name, None)),
            b"printf"
                if let [_, option, name, ..] = fields
                    && option == "-v" =>
            {
                self.preview.set(name, None)
            }
            b"eval" | b"source" | b"." => {}
            name => {
                let moves = matches!(name, b"cd" | b"pushd");
                // The words are expanded again, so their first expansion must leave no trace.
                self.preview.restore(earlier);
                let assigned = words
                    .iter()
                    .filter_map(Assignment::of)
                    .filter(|_| self.is_conditional);
                self.uncertain
                    .extend(assigned.map(|assignment| assignment.name));
                match self.preview.apply(words) {
                    Err(_) if moves && !fields.iter().all(|field| Preview::is_known(field)) => {
                        self.preview.lose_directory()
                    }
                    Err(message) if moves => self.warn(format!(
                        "{message}; unless it exists by then, what follows runs in {}",
                        self.preview.shell().cwd().as_bstr()
                    )),
                    Err(message) => self.warn(message),
                    Ok(()) => {}
                }
            }
        }
    }

    fn assign(&mut self, word: &Word, entry: &mut Explained) -> String {
        self.remark_on_variables(word, entry);
        match Assignment::of(word) {
            Some(assignment) if self.is_conditional => self.uncertain.insert(assignment.name),
            assignment => {
                assignment.is_some_and(|assignment| self.uncertain.remove(&assignment.name))
            }
        };
        self.preview.assign(word).unwrap_or_else(|message| {
            entry.note(format!("cannot be worked out beforehand: {message}"));
            self.preview.set(
                &word.source()[..tellin_syntax::name_length(word.source())],
                None,
            );
            word.source().to_str_lossy().replace('\n', " ")
        })
    }

    fn expand(&mut self, word: &Word, entry: &mut Explained) -> Vec<Str> {
        let (fields, matched) = self.preview.expand(word).unwrap_or_else(|message| {
            entry.note(format!("cannot be expanded: {message}"));
            (vec![word.source().into()], None)
        });
        if let Some(count) = matched {
            entry.note(format!(
                "pattern {} matches {count} path{}",
                pattern_text(word.parts()),
                if count == 1 { "" } else { "s" }
            ));
        }
        self.remark_on_variables(word, entry);
        fields
    }

    fn remark_on_variables(&mut self, word: &Word, entry: &mut Explained) {
        let mut parts = Vec::new();
        walk::parts_into(&mut parts, word.parts());
        let is_path = parts
            .iter()
            .any(|part| matches!(part, Part::Literal(text) | Part::Quoted(text) if text.find_byteset(b"/*").is_some()));
        for part in parts {
            let Part::Parameter(parameter) = part else {
                continue;
            };
            let name = parameter.name.as_bstr();
            let alone = Word::new(vec![part.clone()], b"");
            if is_path
                && self
                    .preview
                    .clone()
                    .text(&alone)
                    .is_ok_and(|text| text.is_empty())
            {
                entry.warn(format!("${name} is empty or unset here"));
            } else if self.uncertain.contains(&parameter.name) {
                entry.note(format!(
                    "${name} was set in a branch, so it may have another value"
                ));
            }
        }
    }

    /// Adds them to the entry's text, and gives the text that one of them feeds to standard input.
    fn redirects(&mut self, command: &Command, entry: &mut Explained) -> Option<Str> {
        use RedirectOperator::*;
        let mut input = None;
        for redirect in &command.redirects {
            let fd = if let Descriptor::Number(number) = redirect.descriptor {
                number.to_string()
            } else {
                String::new()
            };
            if matches!(
                redirect.operator,
                HereDocument | HereDocumentTabs | HereString
            ) {
                input = self.preview.text(walk::target(redirect)).ok();
                entry.text += &format!(" {fd}{} ...", redirect.operator.spelling());
                continue;
            }
            let target: Str = self.expand(&redirect.target, entry).join(&b' ').into();
            let names_descriptor = matches!(redirect.operator, DupInput | DupOutput)
                && target
                    .iter()
                    .all(|byte| byte.is_ascii_digit() || *byte == b'-');
            entry.text += &format!(
                " {fd}{}{}{}",
                redirect.operator.spelling(),
                if names_descriptor { "" } else { " " },
                Preview::show(&target)
            );
            if matches!(redirect.operator, Write | Clobber | WriteBoth | DupOutput)
                && !names_descriptor
            {
                effects::overwrite(self.preview.shell(), &target, entry);
            }
        }
        input
    }

    fn run(&mut self, words: &[Str], mut entry: Explained, input: Option<&Str>) {
        let (line, mut inner) = (entry.line, Vec::new());
        let meaning = self
            .preview
            .shell()
            .meanings(&words[0])
            .into_iter()
            .find(|meaning| !matches!(meaning, Meaning::Alias(_) | Meaning::Keyword));
        if let Some(Meaning::Function(body)) = &meaning {
            let recurs = self.calls.contains(&words[0]);
            entry.note(format!(
                "calls the function {}{}",
                words[0],
                if recurs {
                    ", which is already running"
                } else {
                    ""
                }
            ));
            self.explained.push(entry);
            if !recurs {
                self.calls.push(words[0].clone());
                self.with_arguments(&words[1..], |explainer| explainer.command(body));
                self.calls.pop();
            }
            return;
        }
        self.describe(words, &mut entry, &mut inner, 0);
        self.explained.push(entry);
        for script in inner {
            match script {
                Inner::Command(words) => self.run(
                    &words,
                    Explained {
                        line,
                        text: super::listed(&Vec::from_iter(&words)),
                        ..Explained::default()
                    },
                    input,
                ),
                Inner::Eval(text) => self.nested(&text, line),
                Inner::Shell(text, arguments) => self.in_subshell(|explainer| {
                    explainer.with_arguments(&arguments, |explainer| explainer.nested(&text, line))
                }),
                Inner::Input => match input {
                    Some(text) => self.in_subshell(|explainer| explainer.nested(text, line)),
                    None => self.warn(
                        "runs a script from its input, which cannot be seen beforehand".into(),
                    ),
                },
                Inner::Sourced(path) => self.file(&path, line),
                Inner::File(path, arguments) => self.in_subshell(|explainer| {
                    explainer.with_arguments(&arguments, |explainer| explainer.file(&path, line))
                }),
            }
        }
    }

    fn with_arguments(&mut self, arguments: &[Str], body: impl FnOnce(&mut Self)) {
        let outer = self.preview.enter(arguments);
        body(self);
        self.preview.leave(outer);
    }

    fn file(&mut self, path: &Str, line: u32) {
        let os = self.preview.shell().os().clone();
        let is_plain = os
            .stat(path)
            .is_ok_and(|file| file.is_file() && file.size <= MAX_SCRIPT as u64);
        match is_plain.then(|| finish_now(os.read_file(path))).flatten() {
            Some(Ok(text)) => self.nested(&text, line),
            _ => self.warn(format!(
                "runs {}, which cannot be read beforehand",
                Preview::show(path)
            )),
        }
    }

    /// Notes what a command does, and what it runs in turn.
    fn describe(
        &mut self,
        words: &[Str],
        entry: &mut Explained,
        scripts: &mut Vec<Inner>,
        depth: usize,
    ) {
        let shell = self.preview.shell();
        let meaning = shell
            .meanings(&words[0])
            .into_iter()
            .find(|meaning| !matches!(meaning, Meaning::Alias(_) | Meaning::Keyword));
        if matches!(meaning, Some(Meaning::Function(_))) || depth > MOST_DEPTH {
            self.is_cut |= depth > MOST_DEPTH;
            scripts.extend(
                (depth <= MOST_DEPTH && depth > 0 && !self.calls.contains(&words[0]))
                    .then(|| Inner::Command(words.into())),
            );
        }
        effects::describe(shell, words, entry);
        let inner = wrappers::inner(words, entry);
        match meaning {
            _ if !Preview::is_known(&words[0]) => {
                entry.warn("the command is only known when the script runs")
            }
            Some(Meaning::Program(path)) => entry.note(format!("runs {}", Preview::show(&path))),
            None => entry.warn(format!("{} is not a command", Preview::show(&words[0]))),
            Some(_) => {}
        }
        for one in inner.into_iter().filter(|_| depth <= MOST_DEPTH) {
            match one {
                Inner::Command(words) if words.is_empty() => {}
                Inner::Command(words) => self.describe(&words, entry, scripts, depth + 1),
                script => scripts.push(script),
            }
        }
    }
}

/// A word without its quotes, and with its variables in braces.
fn pattern_text(parts: &[Part]) -> String {
    let text = |part: &Part| match part {
        Part::Literal(text) | Part::Quoted(text) => {
            text.to_str_lossy().replace(char::is_control, " ")
        }
        Part::DoubleQuoted(inner) => pattern_text(inner),
        Part::Parameter(parameter) => format!("${{{}}}", parameter.name.as_bstr()),
        _ => "$(...)".into(),
    };
    parts.iter().map(text).collect()
}
