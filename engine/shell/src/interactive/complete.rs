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

impl Shell {
    /// Completes the word that `line` ends in.
    pub async fn complete(&mut self, line: &[u8]) -> Vec<Completion> {
        let name_start = line.len()
            - line
                .iter()
                .rev()
                .take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_')
                .count();
        if let [.., b'$'] | [.., b'$', b'{'] = line[..name_start] {
            let names = self
                .names_of(NameKind::Variable, b"")
                .await
                .into_iter()
                .filter(|name| name.starts_with(&line[name_start..]));
            let closing = &b"}"[..line[..name_start].ends_with(b"{").into()];
            return names
                .map(|name| Completion {
                    start: name_start,
                    text: [&name, closing].concat(),
                    is_whole: false,
                })
                .collect();
        }
        let breaks = self.get(b"COMP_WORDBREAKS").unwrap_or_default();
        let mut words = split_words(line, &breaks);
        let is_separator = |word: &Range<usize>| {
            line[word.clone()].find_byteset(b"'\"\\").is_none()
                && line[word.clone()].find_byteset(b";&|(`\n").is_some()
                && !b"<>".contains(&line[word.start])
        };
        words.drain(..words.iter().rposition(is_separator).map_or(0, |at| at + 1));
        let is_leading = |word: &Range<usize>| {
            word.end < line.len()
                && LEADING_WORDS
                    .iter()
                    .any(|known| known.as_bytes() == &line[word.clone()])
        };
        words.drain(..words.iter().take_while(|word| is_leading(word)).count());
        if words
            .last()
            .is_none_or(|last| last.end < line.len() || b"<>".contains(&line[last.start]))
        {
            words.push(line.len()..line.len());
        }
        let last = words[words.len() - 1].clone();
        let ends_in_break = line
            .last()
            .is_some_and(|byte| breaks.contains(byte) && !b"'\"".contains(byte))
            && line[last.clone()].iter().all(|byte| breaks.contains(byte));
        let start = if ends_in_break {
            line.len()
        } else {
            last.start
        };
        let (status, typed) = (self.last.status, Str::from(unquoted(&line[start..])));
        let (names, are_files, spaces) = self.gather(line, &words, &typed).await;
        self.last.status = status;
        let mut completions: Vec<_> = names
            .into_iter()
            .map(|name| self.completion(start, &name, are_files, spaces))
            .collect();
        completions.sort();
        completions.dedup();
        completions
    }

    /// The candidates, whether they are file names, and whether a space follows them.
    async fn gather(
        &mut self,
        line: &[u8],
        words: &[Range<usize>],
        typed: &Str,
    ) -> (Vec<Str>, bool, bool) {
        let texts: Vec<Str> = words.iter().map(|word| line[word.clone()].into()).collect();
        let previous = texts.iter().rev().nth(1).cloned().unwrap_or_default();
        let command = texts[0].rsplit_str("/").next().unwrap_or_default();
        let line = &line[words[0].start..];
        for (name, value) in [
            ("COMP_LINE", line.into()),
            ("COMP_POINT", Str::from(line.chars().count() as i64)),
            ("COMP_CWORD", (words.len() as i64 - 1).into()),
        ] {
            self.set(name.as_bytes(), &value);
        }
        let _ = self.assign_list(self.symbols.intern(b"COMP_WORDS"), texts.clone());
        let mut result = (Vec::new(), true, true);
        for _ in 0..2 {
            let chosen = [&texts[0][..], command, b"-D"]
                .into_iter()
                .find_map(|name| self.completions.commands.get(name));
            let specification = match chosen {
                _ if matches!(previous[..], [b'<' | b'>', ..]) => {
                    Specification::of(&[], &["default"])
                }
                _ if words.len() == 1 => {
                    Specification::of(&[NameKind::Command], &["filenames", "dirnames"])
                }
                Some(specification) => specification.clone(),
                None if matches!(command, b"cd" | b"pushd" | b"rmdir") => {
                    Specification::of(&[NameKind::Directory], &[])
                }
                None => Specification::of(&[], &["default"]),
            };
            Rc::make_mut(&mut self.completions).running = Some(specification.options.clone());
            self.last.status = 0;
            let mut names = self
                .candidates(
                    &specification,
                    [texts[0].clone(), typed.clone(), previous.clone()],
                )
                .await
                .unwrap_or_default();
            let options = Rc::make_mut(&mut self.completions)
                .running
                .take()
                .unwrap_or_default();
            let falls_back = names.is_empty() && options.contains("default");
            if falls_back {
                names = self.file_names(typed, false);
                names.retain(|name| {
                    !name[typed.rfind_byte(b'/').map_or(0, |at| at + 1)..].starts_with(b".")
                        || typed
                            .rsplit_str("/")
                            .next()
                            .is_some_and(|last| last.starts_with(b"."))
                });
            }
            let are_files = falls_back
                || options.contains("filenames")
                || specification
                    .kinds
                    .iter()
                    .any(|kind| matches!(kind, NameKind::File | NameKind::Directory));
            result = (
                names,
                are_files && !options.contains("noquote"),
                !options.contains("nospace") || falls_back,
            );
            if self.last.status != RETRY {
                break;
            }
        }
        for name in ["COMP_LINE", "COMP_POINT", "COMP_CWORD", "COMP_WORDS"] {
            self.unset(self.symbols.intern(name.as_bytes()));
        }
        result
    }

    fn completion(&mut self, start: usize, name: &[u8], is_file: bool, spaces: bool) -> Completion {
        if !is_file {
            return Completion {
                start,
                text: name.to_vec(),
                is_whole: spaces,
            };
        }
        let (home, rest) = name.split_at(
            name.find_byte(b'/')
                .filter(|_| name.starts_with(b"~"))
                .unwrap_or(0),
        );
        let real = [
            if home.is_empty() {
                Str::EMPTY
            } else {
                self.tilde(&home[1..])
            },
            rest.into(),
        ]
        .concat();
        let is_directory = self.os.stat(&real).is_ok_and(|file| file.is_dir());
        let slash = &b"/"[..(is_directory && !name.ends_with(b"/")).into()];
        Completion {
            start,
            text: [home, &quote::backslashes(rest, true), slash].concat(),
            is_whole: spaces && !is_directory,
        }
    }
}
