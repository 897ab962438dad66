//! Explains one simple command: its words, its redirections and what it runs.

use super::explainer::{Explainer, MOST_DEPTH};
use super::wrappers::Inner;
use super::{Explained, effects, wrappers};
use crate::inspect::walk;
use bstr::ByteSlice;
use tellin_os::finish_now;
use tellin_shell::{MAX_SCRIPT, Meaning, Preview, Str};
use tellin_syntax::tree::*;
use tellin_syntax::{Assignment, is_name};

impl Explainer {
    pub(super) fn simple(&mut self, command: &Command, assignments: &[Word], words: &[Word]) {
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
                    .extend(assigned.map(|assignment| assignment.name.to_vec()));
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
            Some(assignment) if self.is_conditional => {
                self.uncertain.insert(assignment.name.to_vec())
            }
            assignment => {
                assignment.is_some_and(|assignment| self.uncertain.remove(&assignment.name[..]))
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

    pub(super) fn expand(&mut self, word: &Word, entry: &mut Explained) -> Vec<Str> {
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
            let Some(name) = part.parameter_name().map(|name| name.as_bstr()) else {
                continue;
            };
            let alone = Word::new(vec![part.clone()], b"");
            if is_path
                && self
                    .preview
                    .clone()
                    .text(&alone)
                    .is_ok_and(|text| text.is_empty())
            {
                entry.warn(format!("${name} is empty or unset here"));
            } else if self.uncertain.contains(name.as_bytes()) {
                entry.note(format!(
                    "${name} was set in a branch, so it may have another value"
                ));
            }
        }
    }

    /// Adds them to the entry's text, and gives the text that one of them feeds to standard input.
    pub(super) fn redirects(&mut self, command: &Command, entry: &mut Explained) -> Option<Str> {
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
        _ if let Some(name) = part.parameter_name() => format!("${{{name}}}"),
        _ => "$(...)".into(),
    };
    parts.iter().map(text).collect()
}
