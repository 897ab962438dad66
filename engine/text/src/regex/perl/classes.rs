//! Sets of characters: brackets, `\w` and its like, and Unicode's properties.

use super::{Parsed, Parser, fail};
use crate::regex::tree::Node;
use regex_syntax::hir::{
    Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, HirKind,
};

const HORIZONTAL_SPACE: &str = r"\t \xA0\x{1680}\x{180E}\x{2000}-\x{200A}\x{202F}\x{205F}\x{3000}";
const VERTICAL_SPACE: &str = r"\n-\r\x85\x{2028}\x{2029}";
const UNICODE_SPACE: &str = r"\p{Z}\t-\r\x85\x{180E}";
const UNICODE_WORD: &str = r"\p{L}\p{N}_";

/// Each POSIX name, and what it means when classes reach beyond ASCII.
const NAMED_CLASSES: [(&str, &str); 14] = [
    ("alnum", r"\p{L}\p{N}"),
    ("alpha", r"\p{L}"),
    ("ascii", "[:ascii:]"),
    ("blank", HORIZONTAL_SPACE),
    ("cntrl", r"\p{Cc}"),
    ("digit", r"\p{Nd}"),
    ("graph", r"\p{L}\p{M}\p{N}\p{P}\p{S}\p{Cf}"),
    ("lower", r"\p{Ll}"),
    ("print", r"\p{L}\p{M}\p{N}\p{P}\p{S}\p{Cf}\p{Zs}"),
    ("punct", r"\p{P}[:punct:]"),
    ("space", UNICODE_SPACE),
    ("upper", r"\p{Lu}"),
    ("word", UNICODE_WORD),
    ("xdigit", "[:xdigit:]"),
];

/// What stands at one place in brackets.
enum Member {
    Character(char),
    Set(ClassUnicode),
}

fn range(first: char, last: char) -> ClassUnicode {
    ClassUnicode::new([ClassUnicodeRange::new(first, last)])
}

/// Reads the inside of brackets in the syntax of the `regex` crate.
fn set(items: &str, negated: bool) -> Parsed<ClassUnicode> {
    let Ok(hir) = regex_syntax::parse(&format!("[{items}]")) else {
        return fail("unknown property after \\P or \\p");
    };
    let mut set = match hir.into_kind() {
        HirKind::Class(Class::Unicode(set)) => set,
        HirKind::Literal(only) => bstr::decode_utf8(&only.0)
            .0
            .map_or_else(ClassUnicode::empty, |only| range(only, only)),
        _ => ClassUnicode::empty(),
    };
    if negated {
        set.negate();
    }
    Ok(set)
}

/// The name in `[:name:]`, `[.name.]` or `[=name=]`, of which `text` has all but the first bracket.
fn bracketed_name(text: &[u8]) -> Option<&[u8]> {
    let [mark @ (b':' | b'.' | b'='), rest @ ..] = text else {
        return None;
    };
    let inside = &rest[..memchr::memchr(b']', rest)?];
    inside
        .strip_suffix(&[*mark])
        .filter(|name| !name.windows(2).any(|pair| pair == [b'[', *mark]))
}

impl Parser<'_> {
    pub(super) fn class(&self, set: ClassUnicode) -> Node {
        let as_bytes = |range: &ClassUnicodeRange| {
            Some(ClassBytesRange::new(
                range.start().try_into().ok()?,
                range.end().try_into().unwrap_or(u8::MAX),
            ))
        };
        Node::Class(match self.utf8 {
            true => Class::Unicode(set),
            false => Class::Bytes(ClassBytes::new(set.iter().filter_map(as_bytes))),
        })
    }

    pub(super) fn any_character(&self, newline_too: bool) -> Node {
        let mut set = if newline_too {
            ClassUnicode::empty()
        } else {
            range('\n', '\n')
        };
        set.negate();
        self.class(set)
    }

    /// With the other cases of its members, if case is ignored.
    fn folded(&self, mut set: ClassUnicode) -> ClassUnicode {
        if self.modes.ignore_case {
            let cased = range('\0', if self.utf8 { char::MAX } else { '\x7f' });
            let mut others = set.clone();
            others.intersect(&cased);
            others.case_fold_simple();
            others.intersect(&cased);
            set.union(&others);
        }
        set
    }

    pub(super) fn literal(&self, character: char) -> Node {
        let alone = range(character, character);
        match self.folded(alone.clone()) {
            cases if cases != alone => self.class(cases),
            _ if self.utf8 => Node::Literal(character.to_string().into()),
            _ => Node::Literal(vec![character as u8]),
        }
    }

    fn named_class(&self, name: &[u8], negated: bool) -> Parsed<ClassUnicode> {
        let has_case =
            self.modes.ignore_case && !self.unicode_classes && matches!(name, b"lower" | b"upper");
        let name = if has_case { b"alpha" } else { name };
        match NAMED_CLASSES
            .iter()
            .find(|(known, _)| known.as_bytes() == name)
        {
            Some((_, items)) if self.unicode_classes => set(items, negated),
            Some((name, _)) => set(&format!("[:{name}:]"), negated),
            None => fail("unknown POSIX class name"),
        }
    }

    fn property(&mut self, mut negated: bool) -> Parsed<ClassUnicode> {
        let braced = self.eat("{");
        negated ^= braced && self.eat("^");
        let is_part =
            |byte: u8| byte.is_ascii_alphabetic() || (braced && b"&_-:= ".contains(&byte));
        let name = self
            .take_while(if braced { 64 } else { 1 }, is_part)
            .to_ascii_lowercase()
            .replace(['_', '-', ' '], "");
        if name.is_empty() || (braced && !self.eat("}")) {
            return fail("malformed \\P or \\p sequence");
        }
        match name.as_str() {
            "l&" => set(r"\p{LC}", negated),
            "xan" => set(r"\p{L}\p{N}", negated),
            "xsp" | "xps" => set(UNICODE_SPACE, negated),
            "xwd" => set(UNICODE_WORD, negated),
            // A script has the characters that it shares with others.
            _ => set(&format!("\\p{{scx={name}}}"), negated)
                .or_else(|_| set(&format!("\\p{{{name}}}"), negated)),
        }
    }

    /// The set that a backslash and `letter` stand for, if they do.
    pub(super) fn escaped_set(&mut self, letter: char) -> Option<Parsed<ClassUnicode>> {
        let negated = letter.is_ascii_uppercase();
        Some(match letter.to_ascii_lowercase() {
            'd' => self.named_class(b"digit", negated),
            's' => self.named_class(b"space", negated),
            'w' => self.named_class(b"word", negated),
            'h' => set(HORIZONTAL_SPACE, negated),
            'v' => set(VERTICAL_SPACE, negated),
            'p' => self.property(negated),
            _ => return None,
        })
    }

    /// `\R`
    pub(super) fn line_break(&self) -> Parsed {
        let either = vec![
            Node::Literal(b"\r\n".into()),
            self.class(set(VERTICAL_SPACE, false)?),
        ];
        Ok(Node::Atomic(Box::new(Node::Choice(either))))
    }

    fn skip_ignored_in_brackets(&mut self) {
        self.skip_quote_marks();
        while !self.quoting && self.modes.extended == 2 && (self.eat(" ") || self.eat("\t")) {
            self.skip_quote_marks();
        }
    }

    fn member(&mut self) -> Parsed<Member> {
        let Some(character) = self.next() else {
            return fail("missing terminating ] for character class");
        };
        let member = match character {
            _ if self.quoting => Member::Character(character),
            '[' if let Some(name) = bracketed_name(self.rest) => {
                if self.rest[0] != b':' {
                    return fail("POSIX collating elements are not supported");
                }
                self.rest = &self.rest[name.len() + 3..];
                Member::Set(self.named_class(
                    name.strip_prefix(b"^").unwrap_or(name),
                    name.starts_with(b"^"),
                )?)
            }
            '\\' => match self.after_backslash()? {
                'b' => Member::Character('\x08'),
                'g' => Member::Character('g'),
                'A' | 'B' | 'C' | 'G' | 'K' | 'R' | 'X' | 'Z' | 'k' | 'z' => {
                    return fail("escape sequence is invalid in character class");
                }
                letter => match self.escaped_set(letter) {
                    Some(set) => Member::Set(set?),
                    None => Member::Character(self.escaped_character(letter)?),
                },
            },
            _ => Member::Character(character),
        };
        self.skip_ignored_in_brackets();
        Ok(member)
    }

    /// Reads what follows `[`.
    pub(super) fn bracket(&mut self) -> Parsed {
        if bracketed_name(self.rest).is_some() {
            return fail("POSIX named classes are supported only within a class");
        }
        self.skip_ignored_in_brackets();
        let negated = !self.quoting && self.eat("^");
        self.skip_ignored_in_brackets();
        let (mut ranges, mut named, mut is_first) = (Vec::new(), ClassUnicode::empty(), true);
        while std::mem::take(&mut is_first) || self.quoting || !self.eat("]") {
            let first = self.member()?;
            let is_range = !self.quoting
                && matches!(self.rest, [b'-', next, ..] if *next != b']')
                && self.eat("-");
            self.skip_ignored_in_brackets();
            match (first, is_range.then(|| self.member()).transpose()?) {
                (Member::Set(set), None) => named.union(&set),
                (Member::Character(only), None) => ranges.push(ClassUnicodeRange::new(only, only)),
                (Member::Character(first), Some(Member::Character(last))) if first <= last => {
                    ranges.push(ClassUnicodeRange::new(first, last));
                }
                (Member::Character(_), Some(Member::Character(_))) => {
                    return fail("range out of order in character class");
                }
                _ => return fail("invalid range in character class"),
            }
        }
        let mut set = self.folded(ClassUnicode::new(ranges));
        set.union(&named);
        if negated {
            set.negate();
        }
        Ok(self.class(set))
    }
}
