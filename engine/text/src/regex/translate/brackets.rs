//! Bracket expressions, and the classes that a backslash names.

use super::{Translator, Unit, fail, push_unit};
use crate::regex::{Checks, Flavor, RegexError};
use std::fmt::Write;

impl Translator<'_> {
    pub(super) fn class(&mut self, negated: bool, items: &str) {
        self.atom(&match negated {
            true if self.options.multiline => format!("[^{items}\\n]"),
            true => format!("[^{items}]"),
            false if self.options.within_lines => format!("[{items}&&[^\\n]]"),
            false => format!("[{items}]"),
        });
    }

    pub(super) fn named_class(
        &mut self,
        name: &[u8],
        negated: bool,
        items: &mut String,
    ) -> Result<(), RegexError> {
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
                let character = str::from_utf8(&name)
                    .ok()
                    .and_then(|name| name.parse().ok());
                return character.map_or_else(
                    || fail("Invalid collation character"),
                    |found| Ok(Unit::Char(found)),
                );
            }
        }
        if self.options.flavor == Flavor::Awk {
            self.eat(b"\\");
        }
        self.next()
            .map_or_else(|| fail("Unmatched [, [^, [:, [., or [="), Ok)
    }

    fn is_at_range(&self) -> bool {
        matches!(self.rest, [b'-', next, ..] if *next != b']')
    }

    pub(super) fn bracket(&mut self) -> Result<(), RegexError> {
        let negated = self.eat(b"^");
        if let Some([b':', name @ .., b':']) = self.rest.split(|&byte| byte == b']').next()
            && name.iter().any(|&byte| byte != b':')
            && !name.iter().any(|byte| b"-[".contains(byte))
            && matches!(self.options.checks, Checks::Grep | Checks::Sed)
        {
            self.has_bare_class = true;
        }
        let mut items = String::new();
        let mut stray_bytes = String::new();
        while (items.is_empty() && stray_bytes.is_empty()) || !self.eat(b"]") {
            if let Some(name) = self.bracketed_name(b':')? {
                self.named_class(&name, negated, &mut items)?;
                if self.is_at_range() {
                    return fail("Invalid range end");
                }
                continue;
            }
            let is_class = |rest: &[u8]| matches!(rest, [b'[', b'=' | b':', ..]);
            let (is_equivalence, low) = (is_class(self.rest), self.bracket_member()?);
            let is_range = self.is_at_range() && self.eat(b"-");
            let has_class = is_range && (is_equivalence || is_class(self.rest));
            let high = if is_range {
                self.bracket_member()?
            } else {
                low
            };
            if high < low || has_class || self.is_at_range() {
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
            (true, _) => self.atom(&format!(
                "(?-u:[{}{stray_bytes}])",
                if negated { "^\\n" } else { "" }
            )),
            (false, false) => self.atom(&format!("(?:[{items}]|(?-u:[{stray_bytes}]))")),
        }
        Ok(())
    }
}
