//! What Tab offers.

use crate::line_words::split_words;
use crate::state::{NameKind, Specification};
use crate::values::Str;
use crate::{Shell, quote};
use bstr::ByteSlice;
use std::ops::Range;
use std::rc::Rc;

/// Asks for another try, from a function that has just loaded the completion for a command.
const RETRY: i32 = 124;
const LEADING_WORDS: [&str; 12] = [
    "!", "{", "if", "then", "else", "elif", "do", "while", "until", "time", "command", "exec",
];

/// One way to go on from the cursor.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Completion {
    /// Where the text that it replaces starts. That ends at the cursor.
    pub start: usize,
    /// Quoted as need be.
    pub text: Vec<u8>,
    /// The word is whole, so a space follows.
    pub is_whole: bool,
}

fn unquoted(word: &[u8]) -> Vec<u8> {
    let (mut out, mut quote, mut bytes) = (Vec::new(), None, word.iter().copied());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' if quote != Some(b'\'') => out.extend(bytes.next()),
            b'\'' | b'"' if quote.is_none_or(|open| open == byte) => quote = quote.xor(Some(byte)),
            _ => out.push(byte),
        }
    }
    out
}

/// What a specification has given.
struct Offer {
    names: Vec<Str>,
    /// They are quoted, and those of directories get a slash.
    are_files: bool,
    adds_space: bool,
}

/// The words of the command that `line` ends in, from its name on. The last is the one at the cursor, and may be empty.
fn words_of_last_command(line: &[u8], breaks: &[u8]) -> Vec<Range<usize>> {
    let is_redirection = |word: &Range<usize>| b"<>".contains(&line[word.start]);
    let is_separator = |word: &Range<usize>| {
        let has_any = |bytes: &[u8]| line[word.clone()].find_byteset(bytes).is_some();
        !has_any(b"'\"\\") && has_any(b";&|(`\n") && !is_redirection(word)
    };
    let leads_to_command = |word: &&Range<usize>| {
        let text = &line[word.start..word.end];
        word.end < line.len() && LEADING_WORDS.iter().any(|known| known.as_bytes() == text)
    };
    let mut words = split_words(line, breaks);
    words.drain(..words.iter().rposition(is_separator).map_or(0, |at| at + 1));
    words.drain(..words.iter().take_while(leads_to_command).count());
    if words
        .last()
        .is_none_or(|last| last.end < line.len() || is_redirection(last))
    {
        words.push(line.len()..line.len());
    }
    words
}

fn last_component(path: &[u8]) -> &[u8] {
    path.rsplit_str("/").next().unwrap_or_default()
}

impl Shell {
    /// Completes the word that `line` ends in.
    pub async fn complete(&mut self, line: &[u8]) -> Vec<Completion> {
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let name_start = line
            .iter()
            .rposition(|byte| !is_in_name(byte))
            .map_or(0, |at| at + 1);
        match line[..name_start] {
            [.., b'$'] => self.complete_variable(line, name_start, b"").await,
            [.., b'$', b'{'] => self.complete_variable(line, name_start, b"}").await,
            _ => self.complete_word(line).await,
        }
    }

    async fn complete_variable(
        &mut self,
        line: &[u8],
        start: usize,
        closing: &[u8],
    ) -> Vec<Completion> {
        let mut names = self.names_of(NameKind::Variable, b"").await;
        names.retain(|name| name.starts_with(&line[start..]));
        let completion = |name: Str| Completion {
            start,
            text: [&name, closing].concat(),
            is_whole: false,
        };
        names.into_iter().map(completion).collect()
    }

    async fn complete_word(&mut self, line: &[u8]) -> Vec<Completion> {
        let breaks = self.get(b"COMP_WORDBREAKS").unwrap_or_default();
        let words = words_of_last_command(line, &breaks);
        let last = words[words.len() - 1].clone();
        // After `=` or `:`, say, a new word starts at the cursor.
        let ends_in_break = line
            .last()
            .is_some_and(|byte| breaks.contains(byte) && !b"'\"".contains(byte));
        let is_all_breaks = line[last.clone()].iter().all(|byte| breaks.contains(byte));
        let start = if ends_in_break && is_all_breaks {
            line.len()
        } else {
            last.start
        };

        let texts: Vec<Str> = words.iter().map(|word| line[word.clone()].into()).collect();
        let status = self.last.status;
        self.describe_line_to_functions(&line[words[0].start..], &texts);
        let typed = Str::from(unquoted(&line[start..]));
        let mut offer = self.offer(&texts, &typed).await;
        if self.last.status == RETRY {
            offer = self.offer(&texts, &typed).await;
        }
        for name in ["COMP_LINE", "COMP_POINT", "COMP_CWORD", "COMP_WORDS"] {
            self.unset(self.symbols.intern(name.as_bytes()));
        }
        self.last.status = status;

        let mut completions = Vec::new();
        for name in &offer.names {
            completions.push(if offer.are_files {
                self.file_completion(start, name, offer.adds_space)
            } else {
                Completion {
                    start,
                    text: name.to_vec(),
                    is_whole: offer.adds_space,
                }
            });
        }
        completions.sort();
        completions.dedup();
        completions
    }

    fn describe_line_to_functions(&mut self, command: &[u8], words: &[Str]) {
        self.set(b"COMP_LINE", command);
        self.set(b"COMP_POINT", &Str::from(command.chars().count() as i64));
        self.set(b"COMP_CWORD", &Str::from(words.len() as i64 - 1));
        let _ = self.assign_list(self.symbols.intern(b"COMP_WORDS"), words.to_vec());
    }

    fn specification_for(&self, words: &[Str]) -> Specification {
        let files = || Specification::of(&[], &["default"]);
        let [.., previous, _] = words else {
            return Specification::of(&[NameKind::Command], &["filenames", "dirnames"]);
        };
        let command = last_component(&words[0]);
        let names = [&words[0][..], command, b"-D"];
        match names
            .into_iter()
            .find_map(|name| self.completions.commands.get(name))
        {
            _ if matches!(previous[..], [b'<' | b'>', ..]) => files(),
            Some(specification) => specification.clone(),
            None if matches!(command, b"cd" | b"pushd" | b"rmdir") => {
                Specification::of(&[NameKind::Directory], &[])
            }
            None => files(),
        }
    }

    /// Leaves the status of any function that it has called.
    async fn offer(&mut self, words: &[Str], typed: &Str) -> Offer {
        let specification = self.specification_for(words);
        let previous = words.iter().rev().nth(1).cloned().unwrap_or_default();
        Rc::make_mut(&mut self.completions).running = Some(specification.options.clone());
        self.last.status = 0;
        let candidates =
            self.candidates(&specification, [words[0].clone(), typed.clone(), previous]);
        let mut names = candidates.await.unwrap_or_default();
        let options = Rc::make_mut(&mut self.completions)
            .running
            .take()
            .unwrap_or_default();

        let falls_back = names.is_empty() && options.contains("default");
        if falls_back {
            let is_hidden = |path: &[u8]| last_component(path).starts_with(b".");
            names = self.file_names(typed, false);
            names.retain(|name| !is_hidden(name) || is_hidden(typed));
        }
        let names_files = |kind: &NameKind| matches!(kind, NameKind::File | NameKind::Directory);
        let are_files = falls_back
            || options.contains("filenames")
            || specification.kinds.iter().any(names_files);
        Offer {
            names,
            are_files: are_files && !options.contains("noquote"),
            adds_space: falls_back || !options.contains("nospace"),
        }
    }

    /// A leading `~user` stays unquoted.
    fn file_completion(&mut self, start: usize, name: &[u8], adds_space: bool) -> Completion {
        let tilde_length = name.find_byte(b'/').filter(|_| name.starts_with(b"~"));
        let (tilde, rest) = name.split_at(tilde_length.unwrap_or(0));
        let home = tilde
            .strip_prefix(b"~")
            .map_or(Str::EMPTY, |user| self.tilde(user));
        let is_directory = self
            .os
            .stat(&[&home, rest].concat())
            .is_ok_and(|file| file.is_dir());
        let mut text = [tilde, &quote::backslashes(rest, true)].concat();
        if is_directory && !name.ends_with(b"/") {
            text.push(b'/');
        }
        Completion {
            start,
            text,
            is_whole: adds_space && !is_directory,
        }
    }
}
