//! Most of what scripts give to `eval` is `name=value`, with a name or a value that was worked out. Such text seldom
//! comes twice, so no cache helps. The plain forms are carried out here as they are read, with no tree and no code.

use crate::Shell;
use crate::code::Name;
use crate::expand::Peek;
use crate::options::Opt;
use crate::values::{Scalar, Str};
use crate::variables::Attributes;
use tellin_syntax::name_length;

/// Whether `byte` stands for itself in a value, with or without quotes.
fn is_inert(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'+'..=b':' | b'=' | b'%' | b'@' | 0x80..)
}

fn is_inert_in_quotes(byte: u8) -> bool {
    !matches!(byte, b'"' | b'$' | b'`' | b'\\' | 0)
}

fn take_while<'a>(text: &mut &'a [u8], accept: impl Fn(u8) -> bool) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|&&byte| accept(byte)).count());
    *text = rest;
    taken
}

impl Shell {
    /// `None` if `text` is anything else, or could fail. Nothing has happened then.
    pub(super) fn assign_from_text(&mut self, text: &[u8]) -> Option<()> {
        let (name @ [_, ..], [b'=', value @ ..]) = text.split_at(name_length(text)) else {
            return None;
        };
        let value = self.peek_value_text(value)?;
        let symbol = self.symbols.intern(name);
        let attributes = self.variables.get(symbol).attributes;
        if symbol.is_switch()
            || !(attributes - Attributes::EXPORTED - Attributes::UNASSIGNED).is_empty()
        {
            return None;
        }
        self.fuel
            .spend(Peek::from(&value).bytes().map_or(0, <[u8]>::len));
        self.assign(symbol, value).ok()
    }

    /// Reads plain text, quotes and parameters.
    fn peek_value_text(&self, mut text: &[u8]) -> Option<Scalar> {
        let (mut value, mut in_quotes) = (Str::EMPTY, false);
        while let Some((&byte, rest)) = text.split_first() {
            match byte {
                b'"' => (text, in_quotes) = (rest, !in_quotes),
                b'$' => {
                    text = rest;
                    let mut fallback = Str::EMPTY;
                    let piece = self.peek_parameter_text(&mut text, &mut fallback)?;
                    if value.is_empty() && text == &b"\""[..in_quotes.into()] {
                        return Some(piece.to_scalar());
                    }
                    piece.append_to(&mut value);
                }
                b'\'' if !in_quotes => {
                    text = rest;
                    value.push(take_while(&mut text, |byte| byte != b'\'' && byte != 0));
                    text = text.strip_prefix(b"'")?;
                }
                _ if in_quotes && is_inert_in_quotes(byte) => {
                    value.push(take_while(&mut text, is_inert_in_quotes))
                }
                _ if is_inert(byte) => value.push(take_while(&mut text, is_inert)),
                _ => return None,
            }
        }
        (!in_quotes).then_some(Scalar::Text(value))
    }

    /// Reads what follows a `$`: `name`, `1`, `{name}`, `{name-word}` or `{name:-word}`.
    fn peek_parameter_text<'a>(
        &'a self,
        text: &mut &[u8],
        fallback: &'a mut Str,
    ) -> Option<Peek<'a>> {
        let is_braced = text.starts_with(b"{");
        *text = &text[is_braced.into()..];
        let (name, length) = match (*text.first()?, name_length(text)) {
            (digit @ b'1'..=b'9', _) => (Name::Positional((digit - b'0').into()), 1),
            (_, 0) => return None,
            (_, length) => (Name::Variable(self.symbols.intern(&text[..length])), length),
        };
        *text = &text[length..];
        let value = self.peek_name(name)?;
        let (if_empty, rest) = match *text {
            [b':', b'-', rest @ ..] if is_braced => (true, rest),
            [b'-', rest @ ..] if is_braced => (false, rest),
            _ => {
                *text = text.strip_prefix(&b"}"[..is_braced.into()])?;
                return value.or((!self.options.has(Opt::NOUNSET)).then_some(Peek::EMPTY));
            }
        };
        *text = rest;
        fallback.push(take_while(text, is_inert));
        *text = text.strip_prefix(b"}")?;
        value
            .filter(|value| !(if_empty && value.is_empty()))
            .or(Some(Peek::Text(fallback)))
    }
}
