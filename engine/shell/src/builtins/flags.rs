//! Reads the options of a builtin.

use crate::flow::{Flow, Result};
use crate::values::{Str, decimal};
use crate::{Shell, complain, reject};

pub struct Flags<'a> {
    /// The letters after `-`, in order.
    pub on: Str,
    /// Those after `+`.
    pub off: Str,
    pub values: Vec<(u8, Str)>,
    pub operands: &'a [Str],
}

impl Flags<'_> {
    #[inline]
    pub fn has(&self, letter: u8) -> bool {
        self.on.contains(&letter)
    }

    /// The one of `letters` that came last.
    pub fn last_of(&self, letters: &[u8]) -> Option<u8> {
        self.on
            .iter()
            .copied()
            .rfind(|letter| letters.contains(letter))
    }

    pub fn value(&self, letter: u8) -> Option<&Str> {
        self.values
            .iter()
            .rfind(|entry| entry.0 == letter)
            .map(|entry| &entry.1)
    }
}

impl Shell {
    /// In `known`, a colon follows each letter that takes a value, and a leading `+` allows that sign too.
    #[inline]
    pub(super) fn flags<'a>(&mut self, args: &'a [Str], known: &str) -> Result<Flags<'a>> {
        let flags = Flags {
            on: Str::EMPTY,
            off: Str::EMPTY,
            values: Vec::new(),
            operands: &args[1..],
        };
        match flags.operands.first().map(|first| &first[..]) {
            Some([b'-' | b'+', _, ..]) => self.read_flags(flags, known.as_bytes()),
            _ => Ok(flags),
        }
    }

    fn read_flags<'a>(&mut self, mut flags: Flags<'a>, known: &[u8]) -> Result<Flags<'a>> {
        while let [word, rest @ ..] = flags.operands
            && let [sign @ (b'-' | b'+'), letters @ ..] = &word[..]
            && !letters.is_empty()
            && (*sign == b'-' || known.starts_with(b"+"))
        {
            flags.operands = rest;
            match &word[..] {
                b"--" => break,
                b"--help" => return Err(self.show_help()),
                _ => {}
            }
            for (at, &letter) in letters.iter().enumerate() {
                let Some(place) = known
                    .iter()
                    .position(|&one| one == letter && !matches!(one, b':' | b'+'))
                else {
                    return Err(self.misuse(&format!(
                        "{}{}: invalid option",
                        char::from(*sign),
                        char::from(letter)
                    )));
                };
                if *sign == b'-' {
                    &mut flags.on
                } else {
                    &mut flags.off
                }
                .push(&[letter]);
                if known.get(place + 1) != Some(&b':') {
                    continue;
                }
                let value =
                    Some(Str::from(&letters[at + 1..])).filter(|attached| !attached.is_empty());
                match value.or_else(|| flags.operands.split_off_first().cloned()) {
                    Some(value) => flags
                        .values
                        .push((if *sign == b'-' { letter } else { b'+' }, value)),
                    None => {
                        return Err(self.misuse(&format!(
                            "-{}: option requires an argument",
                            char::from(letter)
                        )));
                    }
                }
                break;
            }
        }
        Ok(flags)
    }

    /// Prints `message`, unless it is empty, and the usage of the running builtin.
    #[cold]
    pub(super) fn misuse(&mut self, message: &str) -> Flow {
        if !message.is_empty() {
            complain!(self, "{message}");
        }
        if let Some(builtin) = self.commands.builtin(self.position.builtin.as_bytes()) {
            self.print_error(
                format!("{0}: usage: {0} {1}\n", builtin.name, builtin.usage).as_bytes(),
            );
        }
        Flow::Misused
    }

    /// Reads a number that is not negative, or says that it is an invalid `what`.
    pub(super) fn count<T: TryFrom<i64>>(&mut self, text: &Str, what: &str) -> Result<T> {
        match decimal(text)
            .filter(|&number| number >= 0)
            .and_then(|number| number.try_into().ok())
        {
            Some(number) => Ok(number),
            None => reject!(self, "{text}: invalid {what}"),
        }
    }

    /// The one argument of a builtin such as `shift`, which may be negative.
    #[inline]
    pub(super) fn lone_number(&mut self, args: &[Str]) -> Result<Option<i64>> {
        let operands = if args.get(1).is_some_and(|first| first == "--") {
            &args[2..]
        } else {
            &args[1..]
        };
        let Some(first) = operands.first() else {
            return Ok(None);
        };
        match decimal(first) {
            None if first == "--help" => Err(self.show_help()),
            None => reject!(self, "{first}: numeric argument required"),
            Some(_) if operands.len() > 1 => {
                complain!(self, "too many arguments");
                Err(self.abandon(Flow::Failed))
            }
            number => Ok(number),
        }
    }

    pub(super) fn not_a_name<T>(&mut self, text: &Str) -> Result<T> {
        reject!(self, "`{text}': not a valid identifier")
    }
}
