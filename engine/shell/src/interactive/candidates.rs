//! The candidates that a specification gives for a word.

use crate::flow::Result;
use crate::options::Opt;
use crate::state::Specification;
use crate::values::Str;
use crate::{Shell, quote};
use bstr::ByteSlice;
use tellin_syntax::tree::Part;
use tellin_syntax::{Parser, Text, tree};
use tellin_text::pattern::{Pattern, escape_into};

impl Shell {
    /// `words` are the command, the word to complete, and the one before it.
    pub(crate) async fn candidates(
        &mut self,
        specification: &Specification,
        words: [Str; 3],
    ) -> Result<Vec<Str>> {
        let word = &words[1];
        let fitting = |names: Vec<Str>| names.into_iter().filter(|name| name.starts_with(word));
        let mut found = Vec::new();
        for &kind in &specification.kinds {
            found.extend(fitting(self.names_of(kind, word).await));
        }
        if let Some(pattern) = &specification.glob {
            found.extend(self.glob(pattern)?.into_iter().flatten().map(Str::from));
        }
        if let Some(list) = &specification.word_list {
            found.extend(fitting(self.expand_word_list(list).await?));
        }
        if let Some(function) = &specification.function {
            found.extend(self.reply_of_function(function, &words).await?);
        }
        if let Some(command) = &specification.command {
            found.extend(self.lines_of_command(command, &words).await?);
        }
        if let Some(filter) = &specification.filter {
            self.apply_filter(filter, word, &mut found);
        }
        let prefix = specification.prefix.as_deref().unwrap_or_default();
        let suffix = specification.suffix.as_deref().unwrap_or_default();
        for name in &mut found {
            *name = [prefix, name, suffix].concat().into();
        }
        let has = |option| specification.options.contains(option);
        if has("plusdirs") || (found.is_empty() && has("dirnames")) {
            found.extend(self.file_names(word, true));
        }
        Ok(found)
    }

    async fn reply_of_function(&mut self, function: &Str, words: &[Str]) -> Result<Vec<Str>> {
        self.run_command(&[std::slice::from_ref(function), words].concat())
            .await?;
        let reply = self.symbols.intern(b"COMPREPLY");
        let items = self.value(reply).items();
        self.unset(reply);
        Ok(items)
    }

    async fn lines_of_command(&mut self, command: &[u8], words: &[Str]) -> Result<Vec<Str>> {
        let arguments = bstr::join(" ", words.iter().map(|word| quote::single(word)));
        let substitution =
            self.compile_document(&[b"$(", command, b" ", &arguments, b")"].concat());
        self.prepare(&substitution).await?;
        Ok(self
            .word_text(&substitution)?
            .lines()
            .map(Str::from)
            .collect())
    }

    /// In `filter`, `&` stands for the word that is being completed.
    fn apply_filter(&self, filter: &[u8], word: &[u8], found: &mut Vec<Str>) {
        let starts_group = filter.starts_with(b"!(") && self.options.has(Opt::EXTGLOB);
        let (keeps_matches, filter) = match filter {
            [b'!', rest @ ..] if !starts_group => (true, rest),
            _ => (false, filter),
        };
        let mut escaped_word = Vec::new();
        escape_into(&mut escaped_word, word);
        let options = self.pattern_options(self.options.has(Opt::NOCASEMATCH));
        let pattern = Pattern::new(&filter.replace("&", escaped_word), options);
        found.retain(|name| pattern.matches(name) == keeps_matches);
    }

    /// Splits the argument of `-W` where it is not quoted.
    fn split_word_list(&self, list: &[u8]) -> Vec<tree::Word> {
        let separators = self.variables.separators();
        let (mut words, mut parts) = (Vec::new(), Vec::new());
        for part in Parser::new(&mut Text(list), self, self.position.line).word_parts() {
            let Part::Literal(text) = &part else {
                parts.push(part);
                continue;
            };
            for (index, piece) in text.split(|&byte| separators.may_start(byte)).enumerate() {
                if index > 0 {
                    words.push(word_of(std::mem::take(&mut parts)));
                }
                if !piece.is_empty() {
                    parts.push(Part::Literal(piece.into()));
                }
            }
        }
        words.push(word_of(parts));
        words
    }

    async fn expand_word_list(&mut self, list: &[u8]) -> Result<Vec<Str>> {
        let words = self.split_word_list(list);
        let arguments: Vec<_> = words
            .iter()
            .map(|word| self.compiler().argument(word))
            .collect();
        let (mut fields, options) = (Vec::new(), self.options);
        self.prepare_arguments(&arguments).await?;
        self.options.set(Opt::NOGLOB, true);
        let expanded = self.expand_arguments(&arguments, &mut fields);
        self.options = options;
        expanded.map(|()| fields)
    }
}

/// Brace expansion works on the source, which is only whole for plain text.
fn word_of(parts: Vec<Part>) -> tree::Word {
    let source = match &parts[..] {
        [Part::Literal(text)] => text.clone(),
        _ => Str::EMPTY,
    };
    tree::Word::new(parts, &source)
}
