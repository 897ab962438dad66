//! Rewrites POSIX regular expressions, with GNU's extensions, in the syntax of the `regex` crates.

mod brackets;
mod escapes;

use super::{Checks, Flavor, RegexError, RegexOptions};
pub use escapes::awk_escape;
use escapes::unescape_for_awk;
use std::fmt::Write;

const MAX_REPEAT: u32 = 32767;
const MAX_NESTING: usize = 100;
pub(super) const BARE_CLASS: &str = "character class syntax is [[:space:]], not [:space:]";

/// The rewritten alternatives, and what they turned out to use.
#[derive(Default)]
pub(super) struct Translation {
    pub text: String,
    pub groups: usize,
    pub back_references: usize,
    /// Whether the match that a backtracker prefers can be shorter than the longest. With no alternation, and only
    /// single characters repeated, it cannot.
    pub ambiguous: bool,
    pub word_boundaries: bool,
    /// Whether it has a class such as `\w`, whose Unicode form is slow to compile.
    pub large_classes: bool,
    /// Runs of plain text outside any group. Every match holds them all, unless there is a choice at that level.
    pub literals: Vec<Vec<u8>>,
    pub has_choice: bool,
}

/// A character of the pattern, or a byte that is not part of one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unit {
    Char(char),
    Byte(u8),
}

#[derive(Default)]
struct Group {
    /// Where its text starts.
    start: usize,
    number: usize,
    /// [`Translator::ended`] at its start, and in its earlier branches.
    ended_before: u16,
    ended_within: u16,
}

struct Translator<'a> {
    rest: &'a [u8],
    options: RegexOptions,
    /// Lets each large class match every character beyond ASCII.
    widen: bool,
    out: &'a mut Translation,
    /// The whole pattern, then the groups that are open.
    open: Vec<Group>,
    /// Where the text that a repetition would apply to starts.
    atom: Option<usize>,
    repeated: bool,
    branch_start: bool,
    earlier_groups: usize,
    /// One bit for each of the first groups that has ended in this branch, or before its choice began.
    ended: u16,
    /// The length of the last atom, if it ends the last of the literals.
    last_literal: Option<usize>,
    /// This is an error only if there is no other.
    has_bare_class: bool,
}

fn fail<T>(message: &str) -> Result<T, RegexError> {
    Err(RegexError(message.into()))
}

/// Appends `pattern` to `out`.
pub(super) fn translate(
    pattern: &[u8],
    options: RegexOptions,
    widen: bool,
    out: &mut Translation,
) -> Result<(), RegexError> {
    let (earlier_groups, unescaped) = (
        out.groups,
        (options.flavor == Flavor::Awk).then(|| unescape_for_awk(pattern)),
    );
    let mut translator = Translator {
        rest: unescaped.as_deref().unwrap_or(pattern),
        options,
        widen,
        out,
        open: vec![Group::default()],
        ended: 0,
        atom: None,
        repeated: false,
        branch_start: true,
        earlier_groups,
        last_literal: None,
        has_bare_class: false,
    };
    while let Some(unit) = translator.next() {
        translator.step(unit)?;
    }
    match translator.open.len() {
        2.. => fail("Unmatched ( or \\("),
        _ if translator.has_bare_class => fail(BARE_CLASS),
        _ => Ok(()),
    }
}

impl Translator<'_> {
    fn next(&mut self) -> Option<Unit> {
        let &first = self.rest.first()?;
        let head = &self.rest[..self.rest.len().min(4)];
        let (unit, length) = match head.utf8_chunks().next()?.valid().chars().next() {
            Some(character) if self.options.utf8 || character.is_ascii() => {
                (Unit::Char(character), character.len_utf8())
            }
            _ => (Unit::Byte(first), 1),
        };
        self.rest = &self.rest[length..];
        Some(unit)
    }

    fn eat(&mut self, prefix: &[u8]) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn is_extended(&self) -> bool {
        matches!(self.options.flavor, Flavor::Extended | Flavor::Awk)
    }

    fn is_strict(&self) -> bool {
        matches!(self.options.checks, Checks::Library | Checks::Sed)
    }

    /// Whether `symbol` is an operator when it has no backslash. If not, it is one when it has.
    fn is_bare_operator(&self, symbol: char) -> bool {
        self.is_extended() || (self.options.flavor == Flavor::Emacs && matches!(symbol, '+' | '?'))
    }

    fn step(&mut self, unit: Unit) -> Result<(), RegexError> {
        let Unit::Char(symbol) = unit else {
            return self.literal(unit);
        };
        match symbol {
            _ if self.options.flavor == Flavor::Fixed => return self.literal(unit),
            '\\' => return self.escape(),
            '[' => return self.bracket(),
            '*' => return self.operator(symbol),
            '(' | ')' | '|' | '+' | '?' | '{' if self.is_bare_operator(symbol) => {
                return self.operator(symbol);
            }
            '.' => self.atom(if self.options.multiline {
                "."
            } else {
                "(?s:.)"
            }),
            '^' if self.is_extended() || self.branch_start => self.anchor("^"),
            '$' if self.is_extended() || matches!(self.rest, [] | [b'\\', b')' | b'|', ..]) => {
                self.anchor("$")
            }
            _ => return self.literal(unit),
        }
        Ok(())
    }

    fn atom(&mut self, text: &str) {
        (self.atom, self.repeated, self.branch_start) = (Some(self.out.text.len()), false, false);
        self.last_literal = None;
        self.out.text.push_str(text);
    }

    fn assertion(&mut self, text: &str) {
        self.atom(text);
        self.atom = None;
        self.out.word_boundaries |= text.starts_with("\\b") || text == "\\B";
    }

    /// Only in grep's extended patterns can one be repeated.
    fn anchor(&mut self, text: &str) {
        let start = self.out.text.len();
        self.assertion(text);
        if self.options.flavor == Flavor::Extended && !self.is_strict() {
            self.atom = Some(start);
        }
    }

    fn literal(&mut self, unit: Unit) -> Result<(), RegexError> {
        let continues = self.last_literal.is_some();
        self.atom("");
        if let (Unit::Char(character), true) = (unit, self.open.len() == 1) {
            let mut run = self.out.literals.pop_if(|_| continues).unwrap_or_default();
            run.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            self.out.literals.push(run);
            self.last_literal = Some(character.len_utf8());
        }
        match unit {
            Unit::Byte(byte) if self.options.utf8 => {
                _ = write!(self.out.text, "(?-u:\\x{byte:02X})")
            }
            _ => push_unit(&mut self.out.text, unit),
        }
        Ok(())
    }

    fn open_group(&mut self) -> Result<(), RegexError> {
        if self.open.len() > MAX_NESTING {
            return fail("Regular expression too big");
        }
        self.out.groups += 1;
        let (start, number) = (self.out.text.len(), self.out.groups - self.earlier_groups);
        self.open.push(Group {
            start,
            number,
            ended_before: self.ended,
            ended_within: 0,
        });
        self.assertion(&if self.out.back_references > 0 {
            format!("(?<g_{}>", self.out.groups)
        } else {
            "(".into()
        });
        self.branch_start = true;
        Ok(())
    }

    fn operator(&mut self, symbol: char) -> Result<(), RegexError> {
        let is_top = self.open.len() == 1;
        let is_doubled = self.repeated && !self.is_extended() && matches!(symbol, '*' | '{');
        let repeats_nothing = self.atom.is_none() && (self.is_extended() || symbol == '{');
        match symbol {
            '(' => return self.open_group(),
            ')' => match self.open.pop_if(|_| !is_top) {
                Some(group) => {
                    self.atom(")");
                    self.atom = Some(group.start);
                    self.ended |= group.ended_within | 1u16.unbounded_shl(group.number as u32);
                }
                None if self.is_extended()
                    && (self.options.checks != Checks::Sed || !self.options.gnu_operators) =>
                {
                    return self.literal(Unit::Char(')'));
                }
                None => return fail("Unmatched ) or \\)"),
            },
            '|' => {
                self.assertion("|");
                self.out.has_choice |= is_top;
                (self.branch_start, self.out.ambiguous) = (true, true);
                if let Some(group) = self.open.last_mut() {
                    group.ended_within |= std::mem::replace(&mut self.ended, group.ended_before);
                }
            }
            _ if self.is_strict() && (is_doubled || repeats_nothing) => {
                return fail("Invalid preceding regular expression");
            }
            '{' => return self.interval(),
            _ if self.atom.is_some() => self.repeat(symbol.encode_utf8(&mut [0; 4])),
            _ if self.options.flavor == Flavor::Extended => {}
            _ => return self.literal(Unit::Char(symbol)),
        }
        Ok(())
    }

    fn repeat(&mut self, operator: &str) {
        let Some(start) = self.atom else { return };
        if let (Some(length), Some(run)) = (self.last_literal.take(), self.out.literals.last_mut())
        {
            run.truncate(run.len() - length);
        }
        // A second operator would otherwise make the first lazy or possessive.
        if self.repeated {
            self.out.text.insert_str(start, "(?:");
            self.out.text.push(')');
        }
        self.out.ambiguous |=
            self.out.text[start..].starts_with('(') && &self.out.text[start..] != "(?s:.)";
        self.out.text.push_str(operator);
        self.repeated = true;
    }

    fn number(&mut self, radix: u32, most_digits: usize) -> Option<u32> {
        let digits = self
            .rest
            .iter()
            .take(most_digits)
            .map_while(|&byte| char::from(byte).to_digit(radix));
        let (count, value) = digits.fold((0, 0u32), |(count, value), digit| {
            (count + 1, value.saturating_mul(radix).saturating_add(digit))
        });
        self.rest = &self.rest[count..];
        (count > 0).then_some(value)
    }

    fn interval(&mut self) -> Result<(), RegexError> {
        let start = self.rest;
        let least = self.number(10, usize::MAX);
        let comma = self.eat(b",");
        let most = if comma {
            self.number(10, usize::MAX)
        } else {
            least
        };
        let end: &[u8] = if self.is_extended() { b"}" } else { b"\\}" };
        let is_malformed = self.rest.starts_with(b",") || self.rest.starts_with(end);
        let closed = (least.is_some() || comma) && self.eat(end);
        let is_text = self.is_extended()
            && !closed
            && !self.is_strict()
            && (!is_malformed || self.atom.is_none());
        if is_text || (self.atom.is_none() && self.options.flavor != Flavor::Extended) {
            self.rest = start;
            return self.literal(Unit::Char('{'));
        }
        let least = least.unwrap_or(0);
        match most {
            _ if !closed && memchr::memmem::find(start, end).is_none() => {
                return fail("Unmatched \\{");
            }
            _ if !closed || most.is_some_and(|most| most < least) => {
                return fail("Invalid content of \\{\\}");
            }
            _ if most.unwrap_or(least) > MAX_REPEAT => return fail("Regular expression too big"),
            Some(most) => self.repeat(&format!("{{{least},{most}}}")),
            None => self.repeat(&format!("{{{least},}}")),
        }
        Ok(())
    }
}

fn push_unit(text: &mut String, unit: Unit) {
    match unit {
        Unit::Char(character) if character.is_ascii_alphanumeric() || !character.is_ascii() => {
            text.push(character)
        }
        Unit::Char(character) => _ = write!(text, "\\x{:02X}", u32::from(character)),
        Unit::Byte(byte) => _ = write!(text, "\\x{byte:02X}"),
    }
}
