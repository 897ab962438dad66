//! `getopts`.

use crate::Shell;
use crate::flow::Result;
use crate::values::{Scalar, Str};
use crate::variables::Symbol;
use tellin_syntax::is_name;

/// How far `getopts` has come.
struct Cursor {
    /// From 0, where `OPTIND` counts from 1.
    word: usize,
    /// Within a cluster of options; 0 between words.
    offset: usize,
}

enum Found {
    Option(u8, Option<Str>),
    Unknown(u8),
    LacksValue(u8),
    End,
}

impl Cursor {
    /// In `known`, a colon follows each letter that takes a value.
    fn next(&mut self, words: &[Str], known: &[u8]) -> Found {
        let cluster = match words.get(self.word).map(|word| &word[..]) {
            Some(cluster @ [b'-', _, ..]) if cluster != b"--" => cluster,
            other => {
                self.word += usize::from(other == Some(b"--"));
                self.offset = 0;
                return Found::End;
            }
        };
        let at = if (1..cluster.len()).contains(&self.offset) {
            self.offset
        } else {
            1
        };
        let (letter, attached) = (cluster[at], &cluster[at + 1..]);
        let declared = known
            .iter()
            .position(|&one| one == letter && letter != b':');
        let takes_value = declared.is_some_and(|at| known.get(at + 1) == Some(&b':'));
        if takes_value || attached.is_empty() {
            (self.word, self.offset) = (self.word + 1, 0);
        } else {
            self.offset = at + 1;
        }
        match words.get(self.word) {
            _ if declared.is_none() => Found::Unknown(letter),
            _ if !takes_value => Found::Option(letter, None),
            _ if !attached.is_empty() => Found::Option(letter, Some(attached.into())),
            Some(value) => {
                self.word += 1;
                Found::Option(letter, Some(value.clone()))
            }
            None => Found::LacksValue(letter),
        }
    }
}

fn complain_unless_told_not_to(shell: &mut Shell, fault: &str, letter: u8) {
    if shell
        .text(Symbol::OPTERR)
        .is_none_or(|setting| setting != *"0")
    {
        let middle = format!(": {fault} -- ");
        shell.print_error(
            &[
                &shell.parameters.name[..],
                middle.as_bytes(),
                &[letter, b'\n'],
            ]
            .concat(),
        );
    }
}

pub fn getopts(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let [known, name, given @ ..] = shell.flags(args, "")?.operands else {
        return Err(shell.misuse(""));
    };
    let positionals = shell.parameters.positionals.clone();
    let words = if given.is_empty() {
        &positionals
    } else {
        given
    };
    let index = shell
        .scalar(Symbol::OPTIND)?
        .and_then(|index| index.integer());
    let word = (index.unwrap_or(1).max(1) - 1).min(words.len() as i64) as usize;
    let mut cursor = Cursor {
        word,
        offset: shell.variables.option_offset,
    };

    let found = cursor.next(words, known);
    let status = matches!(found, Found::End).into();
    let is_silent = known.starts_with(b":");
    let (result, argument) = match found {
        Found::Option(letter, value) => (letter, value),
        Found::End => (b'?', None),
        Found::Unknown(letter) if is_silent => (b'?', Some(Str::of_byte(letter))),
        Found::LacksValue(letter) if is_silent => (b':', Some(Str::of_byte(letter))),
        Found::Unknown(letter) => {
            complain_unless_told_not_to(shell, "illegal option", letter);
            (b'?', None)
        }
        Found::LacksValue(letter) => {
            complain_unless_told_not_to(shell, "option requires an argument", letter);
            (b'?', None)
        }
    };

    shell.maintain(Symbol::OPTIND, Scalar::Integer(cursor.word as i64 + 1));
    shell.variables.option_offset = cursor.offset;
    match argument {
        Some(argument) => shell.maintain(Symbol::OPTARG, argument),
        None => shell.unset(Symbol::OPTARG),
    }
    if !is_name(name) {
        return shell.not_a_name(name);
    }
    shell.assign(shell.symbols.intern(name), Str::of_byte(result).into())?;
    Ok(status)
}
