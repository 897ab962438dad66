//! Rewrites POSIX regular expressions, with GNU's extensions, in the syntax of the `regex` crates.

use super::{Flavor, RegexError, RegexOptions};
use std::fmt::Write;

const MAX_REPEAT: u32 = 32767;
const MAX_NESTING: usize = 100;

/// The rewritten alternatives, and what they turned out to use.
#[derive(Default)]
pub(super) struct Translation {
    pub text: String,
    pub groups: usize,
    pub back_references: bool,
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

struct Translator<'a> {
    rest: &'a [u8],
    options: RegexOptions,
    /// Lets each large class match every character beyond ASCII.
    widen: bool,
    out: &'a mut Translation,
    /// Where the text of each open group starts, and its number.
    open: Vec<(usize, usize)>,
    /// Where the text that a repetition would apply to starts.
    atom: Option<usize>,
    repeated: bool,
    branch_start: bool,
    earlier_groups: usize,
    /// The length of the last atom, if it ends the last of the literals.
    last_literal: Option<usize>,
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
    let earlier_groups = out.groups;
    let mut translator = Translator {
        rest: pattern,
        options,
        widen,
        out,
        open: Vec::new(),
        atom: None,
        repeated: false,
        branch_start: true,
        earlier_groups,
        last_literal: None,
    };
    while let Some(unit) = translator.next() {
        translator.step(unit)?;
    }
    if translator.open.is_empty() { Ok(()) } else { fail("Unmatched ( or \\(") }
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
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn is_extended(&self) -> bool {
        matches!(self.options.flavor, Flavor::Extended | Flavor::Awk)
    }

    /// Whether `symbol` is an operator when it has no backslash. If not, it is one when it has.
    fn is_bare_operator(&self, symbol: char) -> bool {
        self.is_extended() || (self.options.flavor == Flavor::Emacs && matches!(symbol, '+' | '?'))
    }

    fn step(&mut self, unit: Unit) -> Result<(), RegexError> {
        let Unit::Char(symbol) = unit else { return self.literal(unit) };
        match symbol {
            _ if self.options.flavor == Flavor::Fixed => return self.literal(unit),
            '\\' => return self.escape(),
            '[' => return self.bracket(),
            '*' => return self.operator(symbol),
            '(' | ')' | '|' | '+' | '?' | '{' if self.is_bare_operator(symbol) => return self.operator(symbol),
            '.' => self.atom(if self.options.multiline { "." } else { "(?s:.)" }),
            '^' if self.is_extended() || self.branch_start => self.assertion("^"),
            '$' if self.is_extended() || matches!(self.rest, [] | [b'\\', b')' | b'|', ..]) => self.assertion("$"),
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

    fn literal(&mut self, unit: Unit) -> Result<(), RegexError> {
        let continues = self.last_literal.is_some();
        self.atom("");
        if let (Unit::Char(character), true) = (unit, self.open.is_empty()) {
            let mut run = self.out.literals.pop_if(|_| continues).unwrap_or_default();
            run.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            self.out.literals.push(run);
            self.last_literal = Some(character.len_utf8());
        }
        match unit {
            Unit::Byte(byte) if self.options.utf8 => _ = write!(self.out.text, "(?-u:\\x{byte:02X})"),
            _ => push_unit(&mut self.out.text, unit),
        }
        Ok(())
    }

    fn operator(&mut self, symbol: char) -> Result<(), RegexError> {
        match symbol {
            '(' => {
                if self.open.len() >= MAX_NESTING {
                    return fail("Regular expression too big");
                }
                self.out.groups += 1;
                self.open.push((self.out.text.len(), self.out.groups));
                self.assertion("(");
                self.branch_start = true;
            }
            ')' => match self.open.pop() {
                Some((start, _)) => {
                    self.atom(")");
                    self.atom = Some(start);
                }
                None if self.is_extended() => return self.literal(Unit::Char(')')),
                None => return fail("Unmatched ) or \\)"),
            },
            '|' => {
                self.assertion("|");
                self.out.has_choice |= self.open.is_empty();
                (self.branch_start, self.out.ambiguous) = (true, true);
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
        if let (Some(length), Some(run)) = (self.last_literal.take(), self.out.literals.last_mut()) {
            run.truncate(run.len() - length);
        }
        // A second operator would otherwise make the first lazy or possessive.
        if self.repeated {
            self.out.text.insert_str(start, "(?:");
            self.out.text.push(')');
        }
        self.out.ambiguous |= self.out.text[start..].starts_with('(') && &self.out.text[start..] != "(?s:.)";
        self.out.text.push_str(operator);
        self.repeated = true;
    }

    fn number(&mut self, radix: u32, most_digits: usize) -> Option<u32> {
        let digits = self.rest.iter().take(most_digits).map_while(|&byte| char::from(byte).to_digit(radix));
        let (count, value) = digits
            .fold((0, 0u32), |(count, value), digit| (count + 1, value.saturating_mul(radix).saturating_add(digit)));
        self.rest = &self.rest[count..];
        (count > 0).then_some(value)
    }

    fn interval(&mut self) -> Result<(), RegexError> {
        let start = self.rest;
        let least = self.number(10, usize::MAX);
        let comma = self.eat(b",");
        let most = if comma { self.number(10, usize::MAX) } else { least };
        let closed = self.eat(if self.is_extended() { b"}" } else { b"\\}" }) && (least.is_some() || comma);
        if (self.is_extended() && !closed) || (self.atom.is_none() && self.options.flavor != Flavor::Extended) {
            self.rest = start;
            return self.literal(Unit::Char('{'));
        }
        let least = least.unwrap_or(0);
        match most {
            _ if !closed && !start.windows(2).any(|pair| pair == b"\\}") => return fail("Unmatched \\{"),
            _ if !closed || most.is_some_and(|most| most < least) => return fail("Invalid content of \\{\\}"),
            _ if most.unwrap_or(least) > MAX_REPEAT => return fail("Regular expression too big"),
            Some(most) => self.repeat(&format!("{{{least},{most}}}")),
            None => self.repeat(&format!("{{{least},}}")),
        }
        Ok(())
    }

    /// Reads what follows a backslash, if awk takes it for a character.
    fn awk_escape(&mut self) -> Option<Unit> {
        let code = if let Some(at) = b"abtnvfr".iter().position(|letter| self.rest.first() == Some(letter)) {
            self.rest = &self.rest[1..];
            7 + at as u32
        } else if matches!(self.rest, [b'x', digit, ..] if digit.is_ascii_hexdigit()) {
            self.rest = &self.rest[1..];
            self.number(16, 2)?
        } else {
            self.number(8, 3)?
        };
        let byte = code as u8;
        Some(if byte.is_ascii() { Unit::Char(byte.into()) } else { Unit::Byte(byte) })
    }

    fn escape(&mut self) -> Result<(), RegexError> {
        let awk = self.options.flavor == Flavor::Awk;
        if awk && let Some(unit) = self.awk_escape() {
            return self.literal(unit);
        }
        let Some(unit) = self.next() else { return fail("Trailing backslash") };
        let Unit::Char(symbol) = unit else { return self.literal(unit) };
        match symbol {
            '(' | ')' | '|' | '+' | '?' | '{' if !self.is_bare_operator(symbol) => return self.operator(symbol),
            '1'..='9' if !awk => {
                let group = self.earlier_groups + (symbol as usize - '0' as usize);
                if group > self.out.groups || self.open.iter().any(|&(_, open)| open == group) {
                    return fail("Invalid back reference");
                }
                self.out.back_references = true;
                self.atom(&format!("(?:\\{group})"));
            }
            'w' | 'W' | 's' | 'S' => {
                let negated = symbol.is_ascii_uppercase();
                let word = symbol.eq_ignore_ascii_case(&'w');
                let mut items = String::from(if word { "_" } else { "" });
                self.named_class(if word { b"alnum" } else { b"space" }, negated, &mut items)?;
                self.class(negated, &items);
            }
            'b' => self.assertion("\\b"),
            'y' if awk => self.assertion("\\b"),
            'B' => self.assertion("\\B"),
            '<' => self.assertion("\\b{start}"),
            '>' => self.assertion("\\b{end}"),
            '`' => self.assertion(if self.options.within_lines { "^" } else { "\\A" }),
            '\'' => self.assertion(if self.options.within_lines { "$" } else { "\\z" }),
            _ => return self.literal(unit),
        }
        Ok(())
    }

    fn class(&mut self, negated: bool, items: &str) {
        self.atom(&match (negated, self.options.within_lines) {
            (true, true) => format!("[^{items}\\n]"),
            (true, false) => format!("[^{items}]"),
            (false, true) => format!("[{items}&&[^\\n]]"),
            (false, false) => format!("[{items}]"),
        });
    }

    fn named_class(&mut self, name: &[u8], negated: bool, items: &mut String) -> Result<(), RegexError> {
        const SPACES: &str = r"\x{1680}\x{2000}-\x{2006}\x{2008}-\x{200A}\x{205F}\x{3000}";
        let (beyond_ascii, large) = match name {
            b"alpha" | b"alnum" => (r"[\p{L}\p{Nl}\p{Nd}\p{Mc}&&[^\x00-\x7F]]", true),
            b"upper" => (r"\p{Lu}", true),
            b"lower" => (r"\p{Ll}", true),
            b"punct" => (r"\p{P}\p{S}", true),
            b"print" | b"graph" => (r"\x{A0}-\x{10FFFF}", false),
            b"space" | b"blank" => (SPACES, false),
            b"cntrl" => (r"\x{80}-\x{9F}", false),
            b"digit" | b"xdigit" => ("", false),
            _ => return fail("Invalid character class name"),
        };
        _ = write!(items, "[:{}:]", name.escape_ascii());
        if self.options.utf8 {
            self.out.large_classes |= large;
            items.push_str(match (large && self.widen, negated) {
                (false, _) => beyond_ascii,
                (true, false) => r"\x{80}-\x{10FFFF}",
                (true, true) => "",
            });
        }
        Ok(())
    }

    /// Reads the name in `[:name:]`, `[.name.]` or `[=name=]`, if the pattern goes on with `mark`'s form.
    fn bracketed_name(&mut self, mark: u8) -> Result<Option<Vec<u8>>, RegexError> {
        if !self.eat(&[b'[', mark]) {
            return Ok(None);
        }
        let Some(end) = self.rest.windows(2).position(|pair| pair == [mark, b']']) else {
            return fail("Unmatched [, [^, [:, [., or [=");
        };
        let name = self.rest[..end].to_vec();
        self.rest = &self.rest[end + 2..];
        Ok(Some(name))
    }

    fn bracket_member(&mut self) -> Result<Unit, RegexError> {
        for mark in *b".=" {
            if let Some(name) = self.bracketed_name(mark)? {
                let character = str::from_utf8(&name).ok().and_then(|name| name.parse().ok());
                return character.map_or_else(|| fail("Invalid collation character"), |found| Ok(Unit::Char(found)));
            }
        }
        let escaped = self.options.flavor == Flavor::Awk && self.eat(b"\\");
        let unit = if escaped { self.awk_escape() } else { None };
        unit.or_else(|| self.next()).map_or_else(|| fail("Unmatched [, [^, [:, [., or [="), Ok)
    }

    fn bracket(&mut self) -> Result<(), RegexError> {
        let negated = self.eat(b"^");
        let mut items = String::new();
        let mut stray_bytes = String::new();
        while (items.is_empty() && stray_bytes.is_empty()) || !self.eat(b"]") {
            if let Some(name) = self.bracketed_name(b':')? {
                self.named_class(&name, negated, &mut items)?;
                continue;
            }
            let low = self.bracket_member()?;
            let is_range = matches!(self.rest, [b'-', next, ..] if *next != b']') && self.eat(b"-");
            let high = if is_range { self.bracket_member()? } else { low };
            if high < low {
                return fail("Invalid range end");
            }
            let stray = self.options.utf8 && matches!(high, Unit::Byte(_));
            let list = if stray { &mut stray_bytes } else { &mut items };
            push_unit(list, low);
            if is_range {
                list.push('-');
                push_unit(list, high);
            }
        }
        match (items.is_empty(), stray_bytes.is_empty() || negated) {
            (false, true) => self.class(negated, &items),
            (true, _) => self.atom(&format!("(?-u:[{}{stray_bytes}])", if negated { "^\\n" } else { "" })),
            (false, false) => self.atom(&format!("(?:[{items}]|(?-u:[{stray_bytes}]))")),
        }
        Ok(())
    }
}

fn push_unit(text: &mut String, unit: Unit) {
    match unit {
        Unit::Char(character) if character.is_ascii_alphanumeric() || !character.is_ascii() => text.push(character),
        Unit::Char(character) => _ = write!(text, "\\x{:02X}", u32::from(character)),
        Unit::Byte(byte) => _ = write!(text, "\\x{byte:02X}"),
    }
}
