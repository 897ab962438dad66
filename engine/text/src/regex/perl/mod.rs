//! Reads the syntax of PCRE2 10.42. Errors are worded as it words them.

mod classes;
mod escapes;
mod groups;

use super::tree::Node;
use super::{Extent, Flavor, Groups, RegexError, RegexOptions};
use regex_syntax::hir::Look;

const MOST_REPEATS: u32 = 65535;

type Parsed<T = Node> = Result<T, RegexError>;

fn fail<T>(message: &str) -> Parsed<T> {
    Err(RegexError(message.into()))
}

fn unsupported<T>(what: &str) -> Parsed<T> {
    Err(RegexError(format!("{what} is not supported")))
}

/// What `(?imnsxJU)` sets.
#[derive(Clone, Copy, Default)]
struct Modes {
    ignore_case: bool,
    multiline: bool,
    dot_all: bool,
    /// 1 ignores spaces and comments, and 2 ignores blanks in brackets too.
    extended: u8,
    only_named_groups: bool,
    repeated_names: bool,
    lazy: bool,
}

struct Parser<'a> {
    rest: &'a [u8],
    utf8: bool,
    /// Whether `\w`, `\d`, `\s`, `\b` and the named classes reach beyond ASCII.
    unicode_classes: bool,
    flavor: Flavor,
    modes: Modes,
    /// Between `\Q` and `\E`.
    quoting: bool,
    groups: Groups,
    /// Those of the whole pattern, once it has been read for the first time.
    all_groups: Option<Groups>,
    refers_to_groups: bool,
    depth: usize,
    assertions: usize,
}

pub(super) fn parse(pattern: &[u8], options: RegexOptions) -> Parsed<(Node, Groups)> {
    if options.utf8 && str::from_utf8(pattern).is_err() {
        return fail("the pattern is not UTF-8");
    }
    let start = |all_groups| Parser {
        rest: pattern,
        utf8: options.utf8,
        unicode_classes: options.utf8 && options.flavor == Flavor::Perl,
        flavor: options.flavor,
        modes: Modes {
            ignore_case: options.ignore_case,
            multiline: options.multiline,
            ..Modes::default()
        },
        quoting: false,
        groups: Groups::default(),
        all_groups,
        refers_to_groups: false,
        depth: 0,
        assertions: 0,
    };
    let mut parser = start(None);
    let mut node = parser.whole()?;
    // A reference may come before its group.
    if parser.refers_to_groups {
        node = start(Some(parser.groups.clone())).whole()?;
    }
    let [before, after] = match options.extent {
        Extent::Anywhere => return Ok((node, parser.groups)),
        Extent::Word if parser.unicode_classes => {
            [Look::WordStartHalfUnicode, Look::WordEndHalfUnicode]
        }
        Extent::Word => [Look::WordStartHalfAscii, Look::WordEndHalfAscii],
        Extent::Line if options.multiline => [Look::StartLF, Look::EndLF],
        Extent::Line => [Look::Start, Look::End],
    };
    Ok((
        Node::Sequence(vec![Node::Look(before), node, Node::Look(after)]),
        parser.groups,
    ))
}

fn choice(mut branches: Vec<Node>) -> Node {
    if branches.len() == 1 {
        branches.remove(0)
    } else {
        Node::Choice(branches)
    }
}

impl<'a> Parser<'a> {
    /// Outside UTF-8, a byte stands for the character of its number.
    fn next(&mut self) -> Option<char> {
        let (character, length) = if self.utf8 {
            bstr::decode_utf8(self.rest)
        } else {
            (Some(char::from(*self.rest.first()?)), 1)
        };
        self.rest = &self.rest[length..];
        character
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix.as_bytes())
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn take_while(&mut self, most: usize, wanted: impl Fn(u8) -> bool) -> &'a str {
        let length = self
            .rest
            .iter()
            .take(most)
            .take_while(|&&byte| wanted(byte))
            .count();
        str::from_utf8(self.rest.split_off(..length).unwrap_or_default()).unwrap_or_default()
    }

    fn number(&mut self, radix: u32, most_digits: usize) -> Option<u32> {
        let digits = self.take_while(most_digits, |byte| char::from(byte).is_digit(radix));
        (!digits.is_empty()).then(|| u32::from_str_radix(digits, radix).unwrap_or(u32::MAX))
    }

    fn whole(&mut self) -> Parsed {
        loop {
            match () {
                () if self.eat("(*UCP)") => self.unicode_classes = self.utf8,
                () if self.rest.starts_with(b"(*UTF)") && !self.utf8 => {
                    return unsupported("(*UTF) in the C locale");
                }
                () if self.eat("(*UTF)") || self.eat("(*LF)") || self.eat("(*NO_JIT)") => {}
                () => break,
            }
        }
        let branches = self.branches(false)?;
        if self.rest.is_empty() {
            Ok(choice(branches))
        } else {
            fail("unmatched closing parenthesis")
        }
    }

    /// Up to a closing parenthesis. With `same_numbers`, the groups of each branch are counted from the same number.
    fn branches(&mut self, same_numbers: bool) -> Parsed<Vec<Node>> {
        let (first, mut highest, mut branches) = (self.groups.count, 0, Vec::new());
        while branches.is_empty() || self.eat("|") {
            if same_numbers {
                self.groups.count = first;
            }
            branches.push(self.sequence()?);
            highest = highest.max(self.groups.count);
        }
        self.groups.count = highest;
        Ok(branches)
    }

    /// Passes over the marks of quoting.
    fn skip_quote_marks(&mut self) {
        while self.rest.starts_with(b"\\E") || (!self.quoting && self.rest.starts_with(b"\\Q")) {
            (self.quoting, self.rest) = (self.rest[1] == b'Q', &self.rest[2..]);
        }
    }

    fn skip_ignored(&mut self) -> Parsed<()> {
        loop {
            self.skip_quote_marks();
            let end = match self.rest {
                _ if self.quoting => return Ok(()),
                [b'(', b'?', b'#', ..] => match memchr::memchr(b')', self.rest) {
                    Some(end) => end,
                    None => return fail("missing ) after (?# comment"),
                },
                [b' ' | b'\t'..=b'\r', ..] if self.modes.extended > 0 => 0,
                [b'#', tail @ ..] if self.modes.extended > 0 => {
                    memchr::memchr(b'\n', self.rest).unwrap_or(tail.len())
                }
                _ => return Ok(()),
            };
            self.rest = &self.rest[end + 1..];
        }
    }

    fn sequence(&mut self) -> Parsed {
        let mut parts = Vec::new();
        loop {
            self.skip_ignored()?;
            if self.rest.is_empty() || (!self.quoting && matches!(self.rest, [b'|' | b')', ..])) {
                return Ok(if parts.len() == 1 {
                    parts.remove(0)
                } else {
                    Node::Sequence(parts)
                });
            } else if self.counts()?.is_some() {
                return fail("quantifier does not follow a repeatable item");
            }
            let is_anchor = !self.quoting
                && matches!(
                    self.rest,
                    [b'^' | b'$', ..] | [b'\\', b'b' | b'B' | b'A' | b'z' | b'Z' | b'G' | b'K', ..]
                );
            let Some(atom) = self.atom()? else { continue };
            let part = if is_anchor || matches!(atom, Node::Verb(_)) {
                atom
            } else {
                self.repetition(atom)?
            };
            match (parts.last_mut(), part) {
                (Some(Node::Literal(before)), Node::Literal(more)) => before.extend(more),
                (_, part) => parts.push(part),
            }
        }
    }

    /// Reads a quantifier, if one is next. A brace that starts none is plain text.
    fn counts(&mut self) -> Parsed<Option<(u32, Option<u32>)>> {
        let start = self.rest;
        let counts = match self.next() {
            _ if self.quoting => None,
            Some('*') => Some((0, None)),
            Some('+') => Some((1, None)),
            Some('?') => Some((0, Some(1))),
            Some('{') => self.number(10, usize::MAX).and_then(|least| {
                let most = if self.eat(",") {
                    self.number(10, usize::MAX)
                } else {
                    Some(least)
                };
                self.eat("}").then_some((least, most))
            }),
            _ => None,
        };
        match counts {
            Some((least, most)) if least.max(most.unwrap_or(0)) > MOST_REPEATS => {
                fail("number too big in {} quantifier")
            }
            Some((least, Some(most))) if most < least => {
                fail("numbers out of order in {} quantifier")
            }
            Some(_) => Ok(counts),
            None => {
                self.rest = start;
                Ok(None)
            }
        }
    }

    fn repetition(&mut self, atom: Node) -> Parsed {
        self.skip_ignored()?;
        let Some((least, most)) = self.counts()? else {
            return Ok(atom);
        };
        self.skip_ignored()?;
        let possessive = !self.quoting && self.eat("+");
        let greedy = possessive || (!self.quoting && self.eat("?")) == self.modes.lazy;
        let repeat = Node::Repeat {
            least,
            most,
            greedy,
            body: Box::new(atom),
        };
        Ok(if possessive {
            Node::Atomic(Box::new(repeat))
        } else {
            repeat
        })
    }

    /// The end of the text, or the place before a newline that ends it.
    fn last_line_end() -> Node {
        let newline = Node::Repeat {
            least: 0,
            most: Some(1),
            greedy: true,
            body: Node::Literal(vec![b'\n']).into(),
        };
        Node::Ahead(Box::new(Node::Sequence(vec![
            newline,
            Node::Look(Look::End),
        ])))
    }

    /// The start of a line. There is none after a newline that ends the text.
    fn line_start() -> Node {
        let inner = Node::Sequence(vec![
            Node::Look(Look::StartLF),
            Node::Not(Box::new(Node::Look(Look::End))),
        ]);
        Node::Choice(vec![Node::Look(Look::Start), inner])
    }

    /// `None` is a change of modes.
    fn atom(&mut self) -> Parsed<Option<Node>> {
        let Some(character) = self.next() else {
            return Ok(None);
        };
        Ok(Some(match character {
            _ if self.quoting => self.literal(character),
            '(' => return self.group(),
            '\\' => self.escape()?,
            '[' if self.eat("[:<:]]") => {
                self.word_look(Look::WordStartAscii, Look::WordStartUnicode)
            }
            '[' if self.eat("[:>:]]") => self.word_look(Look::WordEndAscii, Look::WordEndUnicode),
            '[' => self.bracket()?,
            '.' => self.any_character(self.modes.dot_all),
            '^' if self.modes.multiline => Self::line_start(),
            '^' => Node::Look(Look::Start),
            '$' if self.modes.multiline => Node::Look(Look::EndLF),
            '$' if self.flavor == Flavor::GrepPerl => Node::Look(Look::End),
            '$' => Self::last_line_end(),
            _ => self.literal(character),
        }))
    }

    fn word_look(&self, ascii: Look, unicode: Look) -> Node {
        Node::Look(if self.unicode_classes { unicode } else { ascii })
    }
}
