//! The `s` command.

use super::addresses::{INVALID_SUFFIX, Style};
use super::{Checked, Editor, check_effort};
use std::rc::Rc;
use tellin_text::regex::{Captures, Regex};

#[derive(Clone)]
pub struct Substitution {
    regex: Rc<Regex>,
    template: Rc<[u8]>,
    /// Which match of a line to replace. `None` is all of them.
    occurrence: Option<usize>,
    style: Style,
    /// What `p` turns on and off when the command is repeated.
    usual_style: Style,
}

impl Substitution {
    fn expand(&self, text: &[u8], captures: &Captures, out: &mut Vec<u8>) {
        let mut rest = &self.template[..];
        while let Some(&byte) = rest.split_off_first() {
            let escaped = if byte == b'\\' {
                rest.split_off_first().copied()
            } else {
                None
            };
            let group = match escaped {
                Some(digit @ b'1'..=b'9') if usize::from(digit - b'0') <= self.regex.groups() => {
                    digit - b'0'
                }
                None if byte == b'&' => 0,
                _ => {
                    out.push(escaped.unwrap_or(byte));
                    continue;
                }
            };
            out.extend_from_slice(&text[captures.get(group.into()).unwrap_or_default()]);
        }
    }

    /// The new text of a line, if anything in it is replaced.
    fn apply(&self, text: &[u8], captures: &mut Captures) -> Checked<Option<Vec<u8>>> {
        let (mut out, mut from, mut copied, mut seen, mut has_stalled) =
            (Vec::new(), 0, None, 0, false);
        while (seen == 0 || from < text.len()) && self.regex.captures_at(text, from, captures) {
            let (found, is_stalled) = (captures.whole(), captures.whole().end == from);
            seen += 1;
            if self.occurrence.is_none_or(|wanted| wanted == seen) {
                out.extend_from_slice(&text[copied.replace(found.end).unwrap_or(0)..found.start]);
                self.expand(text, captures, &mut out);
            }
            // `^` matches once, while `x*` would match at this place for ever.
            let is_anchored = || {
                self.regex
                    .find_at(&[b" ", text].concat(), 1)
                    .is_none_or(|again| again.start > 1)
            };
            match self.occurrence {
                Some(wanted) if wanted == seen => break,
                _ if found.end == 0 && is_anchored() => {
                    from = self.regex.step(text, 0);
                    continue;
                }
                Some(_) if is_stalled => seen = self.occurrence.unwrap_or(seen) - 1,
                None if is_stalled && std::mem::replace(&mut has_stalled, true) => {
                    return Err("Infinite substitution loop".into());
                }
                _ => {}
            }
            from = found.end;
        }
        check_effort(&self.regex)?;
        Ok(copied.map(|copied| [&out, &text[copied..]].concat()))
    }
}

impl Editor<'_> {
    /// Up to the delimiter or the end of the command, neither of which is taken.
    async fn template(&mut self, delimiter: u8) -> Checked<Rc<[u8]>> {
        if matches!(self.input.rest(), [b'%', next, ..] if *next == delimiter)
            || self.input.rest() == b"%\n"
        {
            self.input.next();
            return self
                .last_template
                .clone()
                .ok_or("No previous substitution".into());
        }
        let mut template = Vec::new();
        // In a global command's list, the backslash before a newline is already gone.
        while self.input.peek() != delimiter && self.input.rest().len() > 1 {
            let piece = self.input.take(1 + usize::from(self.input.peek() == b'\\'));
            template.extend_from_slice(piece);
            if self.input.rest().is_empty() {
                self.input = self.next_input().await?.ok_or("Unexpected end-of-file")?;
            }
        }
        Ok(self.last_template.insert(template.into()).clone())
    }

    fn count(&mut self) -> Checked<Option<usize>> {
        Ok(Some(
            self.input
                .number()?
                .filter(|&count| count > 0)
                .ok_or(INVALID_SUFFIX)?,
        ))
    }

    /// Reads the letters after the last delimiter. Returns whether case is to be ignored.
    fn suffixes(&mut self, occurrence: &mut Option<usize>, style: &mut Style) -> Checked<bool> {
        let (mut has_count, mut ignore_case) = (false, false);
        loop {
            match self.input.peek() {
                b'0'..=b'9' if !has_count => (*occurrence, has_count) = (self.count()?, true),
                b'g' if !has_count && self.input.eat(b'g') => {
                    (*occurrence, has_count) = (None, true)
                }
                b'i' | b'I' if !ignore_case => ignore_case = self.input.next() != 0,
                letter if style.add(letter) => _ = self.input.next(),
                _ if self.input.next() == b'\n' => return Ok(ignore_case),
                _ => return Err(INVALID_SUFFIX.into()),
            }
        }
    }

    /// Without its last delimiter it leaves the newline, which in a global command then prints the line once more.
    async fn new_substitution(&mut self) -> Checked<Substitution> {
        let delimiter = self.input.delimiter()?;
        let pattern = self.input.pattern(delimiter)?;
        if !self.input.eat(delimiter) {
            return Err("Missing pattern delimiter".into());
        }
        if pattern.is_empty() {
            self.regex(&pattern, false)?;
        }
        let template = self.template(delimiter).await?;
        let (mut occurrence, mut style) = (Some(1), Style::default());
        let ignore_case = if self.input.eat(delimiter) {
            self.suffixes(&mut occurrence, &mut style)
        } else {
            style = Style::PLAIN;
            Ok(false)
        };
        let with_regex = |regex| Substitution {
            regex,
            template: template.clone(),
            occurrence,
            style,
            usual_style: if style == Style::default() {
                Style::PLAIN
            } else {
                style
            },
        };
        // What has been read is kept for a repetition, even if the command now fails.
        self.last_substitution = self
            .last_substitution
            .take()
            .map(|last| with_regex(last.regex));
        self.regex(&pattern, ignore_case?).map(with_regex)
    }

    /// `s` with no pattern, whose letters change the last substitution. It too leaves the newline.
    fn repeated_substitution(&mut self) -> Checked<Substitution> {
        if !self
            .input
            .rest()
            .iter()
            .take_while(|&&byte| byte != b'\n')
            .all(|byte| b"gpr0123456789".contains(byte))
        {
            return Err(INVALID_SUFFIX.into());
        }
        let mut again = self
            .last_substitution
            .clone()
            .ok_or("No previous substitution")?;
        let mut seen = Vec::new();
        while self.input.peek() != b'\n' {
            let letter = if self.input.peek().is_ascii_digit() {
                b'g'
            } else {
                self.input.peek()
            };
            match letter {
                _ if seen.contains(&letter) => return Err(INVALID_SUFFIX.into()),
                b'g' if self.input.eat(b'g') => again.occurrence = again.occurrence.xor(Some(1)),
                b'g' => again.occurrence = self.count()?,
                b'p' if self.input.eat(b'p') => {
                    again.style = if again.style == Style::default() {
                        again.usual_style
                    } else {
                        Style::default()
                    };
                }
                b'r' if self.input.eat(b'r') => again.regex = self.regex(b"", false)?,
                _ => return Err(INVALID_SUFFIX.into()),
            }
            seen.push(letter);
        }
        Ok(again)
    }

    pub(super) async fn substitute(&mut self, first: usize, mut last: usize) -> Checked<Style> {
        let substitution = match self.input.peek() {
            b'\n' | b'g' | b'p' | b'r' | b'1'..=b'9' => self.repeated_substitution()?,
            _ => self.new_substitution().await?,
        };
        self.last_substitution = Some(substitution.clone());
        self.begin_change();
        let (mut number, mut captures, mut has_changed) = (first, Captures::default(), false);
        while number <= last {
            if let Some(text) = substitution.apply(&self.buffer.line(number).text, &mut captures)? {
                self.clipboard = self.buffer.texts(number..=number);
                self.buffer.delete(number, number);
                self.buffer.insert(
                    number - 1,
                    text.split(|&byte| byte == b'\n').map(Rc::from).collect(),
                );
                (last, number, has_changed) = (
                    last + self.buffer.current - number,
                    self.buffer.current,
                    true,
                );
            }
            number += 1;
            self.cx.breathe().await?;
        }
        if has_changed || self.is_global {
            Ok(substitution.style)
        } else {
            Err("No match".into())
        }
    }
}
