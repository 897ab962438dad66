//! Expands the plain forms of words straight from their text: quotes, parameters with their lengths, defaults and
//! framed patterns, and arithmetic. Nothing is reported, and what an expansion assigns is noted for undoing, so `None`
//! calls for the parser.

use super::Peek;
use super::strip::Cut;
use crate::Shell;
use crate::code::Name;
use crate::options::Opt;
use crate::values::{Scalar, Str, plain_integer};
use tellin_syntax::name_length;
use tellin_text::pattern::Framed;

/// Of expansions within expansions.
const MAX_DEPTH: u32 = 4;

/// Whether `byte` stands for itself in a word, with or without quotes.
#[inline(always)]
fn is_inert(byte: u8) -> bool {
    static INERT: [bool; 256] = {
        let (mut inert, mut index) = ([false; 256], 0);
        while index < inert.len() {
            let byte = index as u8;
            inert[index] = byte.is_ascii_alphanumeric()
                || matches!(byte, b'_' | b'+'..=b':' | b'=' | b'%' | b'@' | b'!' | b']' | 0x80..);
            index += 1;
        }
        inert
    };
    INERT[usize::from(byte)]
}

fn is_inert_in_quotes(byte: u8) -> bool {
    !matches!(byte, b'"' | b'$' | b'`' | b'\\' | 0)
}

fn is_inert_in_braces(byte: u8) -> bool {
    is_inert(byte) || byte == b' '
}

fn is_inert_in_arithmetic(byte: u8) -> bool {
    is_inert(byte)
        || matches!(
            byte,
            b' ' | b'#' | b'&' | b'*' | b'<'..=b'?' | b'[' | b'^' | b'|'
        )
}

fn ends_word(rest: &[u8]) -> bool {
    matches!(rest, [] | [b' ' | b'\t' | b'\n' | b';' | b'&' | b'|', ..])
}

/// A value that is all one expansion is not copied.
#[inline]
fn extend(value: &mut Scalar, more: Scalar) {
    if value.is_empty() {
        *value = more;
    } else {
        Peek::from(&more).with_bytes(|more| append(value, more));
    }
}

#[inline]
fn append(value: &mut Scalar, more: &[u8]) {
    if let Scalar::Integer(number) = *value {
        *value = number.into();
    }
    if let Scalar::Text(text) = value {
        text.push(more);
    }
}

pub struct TextWords<'shell, 'a> {
    pub shell: &'shell mut Shell,
    /// What has not been read.
    pub rest: &'a [u8],
    /// The words belong to a command that does not run, so they assign nothing.
    pub is_skipped: bool,
}

impl<'a> TextWords<'_, 'a> {
    #[inline]
    fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a [u8] {
        let length = self.rest.iter().take_while(|&&byte| accept(byte)).count();
        self.take(length)
    }

    #[inline]
    pub fn take_name(&mut self) -> &'a [u8] {
        self.take(name_length(self.rest))
    }

    #[inline]
    fn take(&mut self, length: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    #[inline(always)]
    pub fn eat<const N: usize>(&mut self, text: &[u8; N]) -> bool {
        let is_next = self.rest.first_chunk() == Some(text);
        if is_next {
            self.take(N);
        }
        is_next
    }

    #[inline]
    pub fn skip_blanks(&mut self) {
        self.take_while(|byte| byte == b' ' || byte == b'\t');
    }

    /// Skips blanks and newlines.
    #[inline]
    pub fn skip_space(&mut self) {
        self.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n'));
    }

    #[inline]
    pub fn is_at_end_of_command(&self) -> bool {
        matches!(self.rest, [] | [b'\n' | b';' | b'&' | b'|', ..])
    }

    #[inline(always)]
    pub fn sees_word(&self, word: &str) -> bool {
        self.rest
            .strip_prefix(word.as_bytes())
            .is_some_and(ends_word)
    }

    /// Also skips the blanks after it.
    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let is_next = self.sees_word(word);
        if is_next {
            self.take(word.len());
            self.skip_blanks();
        }
        is_next
    }

    /// Reads what follows the `=` of an assignment.
    pub fn value(&mut self) -> Option<Scalar> {
        self.word(|_, _| true)
    }

    /// Reads an argument, and appends the fields that it gives.
    pub fn fields_into(&mut self, fields: &mut Vec<Str>) -> Option<()> {
        let start = self.rest;
        if self.eat(b"[") && ends_word(self.rest) {
            fields.push(Str::of_byte(b'['));
            return Some(());
        }
        self.rest = start;
        if self.eat(b"\"$@\"") && ends_word(self.rest) {
            fields.extend_from_slice(&self.shell.parameters.positionals);
            return Some(());
        }
        self.rest = start;
        let assignments = self.shell.scratch.replaced.len();
        if self.eat(b"$")
            && let value = self.expansion(0)?
            && ends_word(self.rest)
        {
            return self.split_into(&value.into_text(), fields);
        }
        // The expansion is read again, and must not assign twice.
        (self.shell.scratch.replaced.len() == assignments).then_some(())?;
        self.rest = start;
        // An empty one would be a field only if it has quotes.
        let field = self.word(|shell, value| !value.is_empty() && shell.stays_whole(value))?;
        fields.push(field.into_text());
        (self.rest.len() < start.len()).then_some(())
    }

    fn split_into(&mut self, text: &Str, fields: &mut Vec<Str>) -> Option<()> {
        self.shell.fuel.spend(text.len() * 4);
        let globs = !self.shell.options.has(Opt::NOGLOB);
        let separators = self.shell.variables.separators();
        separators
            .split_plainly(text, text, globs, fields)
            .then_some(())
    }

    /// Each expansion outside quotes must pass `suits`.
    fn word(&mut self, suits: impl Fn(&Shell, Peek) -> bool) -> Option<Scalar> {
        let mut value = Scalar::EMPTY;
        while !ends_word(self.rest) {
            if is_inert(self.rest[0]) {
                append(&mut value, self.take_while(is_inert));
                continue;
            }
            match self.take(1)[0] {
                b'$' => {
                    let more = self.expansion(0)?;
                    suits(self.shell, Peek::from(&more)).then(|| extend(&mut value, more))?;
                }
                b'"' => self.double_quoted_into(&mut value)?,
                b'\'' => {
                    append(
                        &mut value,
                        self.take_while(|byte| byte != b'\'' && byte != 0),
                    );
                    self.eat(b"'").then_some(())?;
                }
                b'\\' if matches!(self.rest, [b' '..=b'~', ..]) => append(&mut value, self.take(1)),
                _ => return None,
            }
        }
        let length = Peek::from(&value).bytes().map_or(0, <[u8]>::len);
        self.shell.fuel.spend(length);
        Some(value)
    }

    fn double_quoted_into(&mut self, value: &mut Scalar) -> Option<()> {
        while !self.eat(b"\"") {
            match *self.rest {
                [b'$', ..] => {
                    self.take(1);
                    extend(value, self.expansion(0)?);
                }
                [b'\\', b'"' | b'$' | b'`' | b'\\', ..] => append(value, &self.take(2)[1..]),
                [byte, ..] if is_inert_in_quotes(byte) => {
                    append(value, self.take_while(is_inert_in_quotes))
                }
                _ => return None,
            }
        }
        Some(())
    }

    /// Reads what follows a `$`.
    fn expansion(&mut self, depth: u32) -> Option<Scalar> {
        if depth > MAX_DEPTH {
            return None;
        } else if self.eat(b"{") {
            return self.braced_parameter(depth);
        } else if self.eat(b"((") {
            return self.arithmetic(depth).map(Scalar::Integer);
        }
        let name = self.parameter_name(1)?;
        self.value_of(name)
    }

    fn parameter_name(&mut self, most_digits: usize) -> Option<Name> {
        match self.take_name() {
            [] if self.eat(b"#") => Some(Name::Special(b'#')),
            [] => {
                let digits = self.rest.iter().take(most_digits);
                let length = digits.take_while(|byte| byte.is_ascii_digit()).count();
                let number = plain_integer(self.take(length))?;
                Some(Name::Positional(number.try_into().ok()?))
            }
            name => Some(Name::Variable(self.shell.symbols.intern(name))),
        }
    }

    fn value_of(&self, name: Name) -> Option<Scalar> {
        let value = self.shell.peek_name(name)?;
        Some(value.or_else(|| self.shell.peek_unset())?.to_scalar())
    }

    /// Reads what follows `${`.
    fn braced_parameter(&mut self, depth: u32) -> Option<Scalar> {
        let wants_length = self.eat(b"#");
        let name = self.parameter_name(usize::MAX)?;
        let value = match self.rest.first()? {
            _ if matches!(name, Name::Special(_)) => return None,
            b'}' if wants_length => {
                let text = self.value_of(name)?.into_text();
                self.shell.spend_on_characters(&text);
                Scalar::Integer(self.shell.length_of(&text) as i64)
            }
            b'}' => self.value_of(name)?,
            _ if wants_length => return None,
            b'#' | b'%' => self.stripped(name, depth)?,
            _ => self.with_default(name, depth)?,
        };
        self.eat(b"}").then_some(value)
    }

    /// Reads `-word`, `=word` or `+word`, with or without a colon. The word has no quotes, which would bear on splitting.
    fn with_default(&mut self, name: Name, depth: u32) -> Option<Scalar> {
        let if_empty = self.eat(b":");
        // Within another expansion, it might not be reached.
        let assigns = depth == 0 && self.eat(b"=");
        let is_default = assigns || self.eat(b"-");
        (is_default || self.eat(b"+")).then_some(())?;
        let mut word = Scalar::EMPTY;
        loop {
            append(&mut word, self.take_while(is_inert_in_braces));
            if !self.eat(b"$") {
                break;
            }
            extend(&mut word, self.expansion(depth + 1)?);
        }
        let value = self.shell.peek_name(name)?;
        Some(
            match value.filter(|value| !(if_empty && value.is_empty())) {
                Some(value) if is_default => value.to_scalar(),
                None if !is_default => Scalar::EMPTY,
                None if assigns && !self.is_skipped => self.assign_default(name, word)?,
                _ => word,
            },
        )
    }

    fn assign_default(&mut self, name: Name, value: Scalar) -> Option<Scalar> {
        let Name::Variable(symbol) = name else {
            return None;
        };
        self.shell.note_for_undoing(symbol)?;
        self.shell
            .assign(symbol, value.clone())
            .ok()
            .map(|()| value)
    }

    /// Reads `#pattern` or one of its kin, if the pattern is [`Framed`].
    fn stripped(&mut self, name: Name, depth: u32) -> Option<Scalar> {
        let operator = self.take(1)[0];
        let cut = Cut::new(operator == b'%', self.eat(&[operator]));
        let star_before = self.eat(b"*");
        let mut text = Str::from(self.take_while(is_inert_in_braces));
        if self.eat(b"\"$") {
            Peek::from(&self.expansion(depth + 1)?).append_to(&mut text);
            self.eat(b"\"").then_some(())?;
        }
        let pattern = Framed {
            star_before,
            text: &text,
            star_after: self.eat(b"*"),
        };
        let subject = self.value_of(name)?.into_text();
        self.shell.fuel.spend(subject.len());
        Some(subject.part(cut.by_framed(&subject, pattern)).into())
    }

    /// Reads what follows `$((`.
    fn arithmetic(&mut self, depth: u32) -> Option<i64> {
        let (mut text, mut open) = (Str::EMPTY, 0);
        loop {
            text.push(self.take_while(is_inert_in_arithmetic));
            match *self.rest.split_off_first()? {
                b'$' => Peek::from(&self.expansion(depth + 1)?).append_to(&mut text),
                b')' if open == 0 => break self.eat(b")").then_some(())?,
                parenthesis @ (b'(' | b')') => {
                    open += if parenthesis == b'(' { 1 } else { -1 };
                    text.push(&[parenthesis]);
                }
                _ => return None,
            }
        }
        let shell = &mut *self.shell;
        shell.fuel.spend(text.len());
        let compiled = shell
            .caches
            .expressions
            .compile(&text, &shell.symbols)
            .ok()?;
        match &compiled.expression {
            _ if self.is_skipped => Some(0),
            expression if !expression.assigns => shell.peek_expression(expression),
            expression if depth == 0 => shell.evaluate_undoably(expression, &text),
            _ => None,
        }
    }
}
