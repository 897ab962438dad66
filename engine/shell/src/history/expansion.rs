//! History expansion: `!`, then an event, some of its words, and modifiers.

use super::History;
use crate::line_words::split_words;
use crate::quote;
use crate::script_text::MAX_SCRIPT;
use crate::values::decimal;
use bstr::ByteSlice;

type Result<T> = std::result::Result<T, String>;

/// Each `!#` doubles a line.
const LONGEST: usize = MAX_SCRIPT;

pub struct Expansion {
    pub text: Vec<u8>,
    /// `:p` asks that the line be shown and not run.
    pub is_only_shown: bool,
}

/// What one expansion leaves for later ones.
#[derive(Clone, Default)]
pub struct Memory {
    /// The text of the last `!?text?`, and the word in which it was found.
    searched: Vec<u8>,
    found_word: Vec<u8>,
    /// The two sides of the last substitution.
    old: Vec<u8>,
    new: Vec<u8>,
}

/// How often a substitution is made.
#[derive(Clone, Copy)]
enum Repeat {
    Once,
    Everywhere,
    InEachWord,
}

struct Expander<'a> {
    history: &'a mut History,
    rest: &'a [u8],
    done: Expansion,
}

impl History {
    /// Replaces `!!`, `!$`, `^old^new` and their kin. `None` if there are none.
    pub fn expand(&mut self, line: &[u8]) -> Result<Option<Expansion>> {
        let line = [
            if line.starts_with(b"^") {
                &b"!!:s"[..]
            } else {
                b""
            },
            line,
        ]
        .concat();
        let done = Expansion {
            text: Vec::new(),
            is_only_shown: false,
        };
        let mut expander = Expander {
            history: self,
            rest: &line,
            done,
        };
        Ok(expander.line()?.then_some(expander.done))
    }
}

fn words(text: &[u8]) -> Vec<&[u8]> {
    split_words(text, b"")
        .into_iter()
        .map(|word| &text[word])
        .collect()
}

impl<'a> Expander<'a> {
    /// Returns whether anything was expanded.
    fn line(&mut self) -> Result<bool> {
        let (mut quote, mut changed) = (None, false);
        while let Some(&byte) = self.rest.split_off_first() {
            let starts_word = self
                .done
                .text
                .last()
                .is_none_or(|last| b" \t\n;&|()<>".contains(last));
            let copied = match byte {
                b'\'' | b'"' if quote.is_none_or(|open| open == byte) => {
                    quote = quote.xor(Some(byte));
                    0
                }
                b'\\' if quote != Some(b'\'') => self.rest.len().min(1),
                b'#' if quote.is_none() && starts_word => {
                    self.rest.find_byte(b'\n').unwrap_or(self.rest.len())
                }
                b'!' if quote != Some(b'\'') && self.starts_reference() => {
                    let text = self.reference()?;
                    self.done.text.extend(text);
                    check_length(&self.done.text)?;
                    changed = true;
                    continue;
                }
                _ => 0,
            };
            let following = self.take(copied);
            self.done.text.extend([byte].iter().chain(following));
        }
        Ok(changed)
    }

    /// Not in `$!`, `${!name}` or `[!a]`, nor before a blank, `=`, `(` or `"`.
    fn starts_reference(&self) -> bool {
        self.rest
            .first()
            .is_some_and(|next| !b" \t\r\n=(\"".contains(next))
            && !matches!(self.done.text[..], [.., b'$' | b'['] | [.., b'$', b'{'])
    }

    fn take(&mut self, length: usize) -> &'a [u8] {
        self.rest.split_off(..length).unwrap_or_default()
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.rest.first() == Some(&byte) && self.rest.split_off_first().is_some()
    }

    fn number(&mut self) -> Option<usize> {
        let digits = self.take(
            self.rest
                .iter()
                .take_while(|byte| byte.is_ascii_digit())
                .count(),
        );
        (!digits.is_empty()).then(|| {
            decimal(digits)
                .and_then(|number| number.try_into().ok())
                .unwrap_or(usize::MAX)
        })
    }

    fn reference(&mut self) -> Result<Vec<u8>> {
        let event = self.event()?;
        let mut text = self.chosen_words(event)?;
        let mut quotes_each_word = None;
        while self.eat(b':') {
            match self.rest.first() {
                Some(b'p') => self.done.is_only_shown = self.eat(b'p'),
                Some(b'q' | b'x') => quotes_each_word = Some(self.take(1) == b"x"),
                _ => text = self.modified(text)?,
            }
            check_length(&text)?;
        }
        Ok(match quotes_each_word {
            None => text,
            Some(false) => quote::single(&text),
            Some(true) => text
                .split_str(" ")
                .map(quote::single)
                .collect::<Vec<_>>()
                .join(&b' '),
        })
    }

    fn event(&mut self) -> Result<Vec<u8>> {
        if self.eat(b'#') {
            return Ok(self.done.text.clone());
        }
        let sign = usize::from(self.rest.starts_with(b"-"));
        let length = match self.rest {
            [b'!', ..] => 1,
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => {
                sign + self.rest[sign..]
                    .iter()
                    .take_while(|byte| byte.is_ascii_digit())
                    .count()
            }
            [b'?', text @ ..] => text
                .find_byteset(b"?\n")
                .map_or(self.rest.len(), |at| at + 1 + usize::from(text[at] == b'?')),
            _ => {
                sign + self.rest[sign..]
                    .find_byteset(b" \t\n:^$*%-;&|()<>\"'")
                    .unwrap_or(self.rest.len() - sign)
            }
        };
        let (name, history) = (self.take(length), &mut *self.history);
        let found = match name {
            b"" | b"!" => history.entries.last(),
            _ if let Some(number) = decimal(name) => history
                .position(number)
                .map(|index| &history.entries[index]),
            [b'?', text @ ..] => {
                let (text, memory) = (text.strip_suffix(b"?").unwrap_or(text), &mut history.memory);
                if !text.is_empty() {
                    memory.searched = text.to_vec();
                }
                let holds = |text: &[u8]| {
                    !memory.searched.is_empty() && text.contains_str(&memory.searched)
                };
                let entry = history.entries.iter().rfind(|entry| holds(&entry.text));
                let word = entry
                    .and_then(|entry| words(&entry.text).into_iter().rfind(|word| holds(word)));
                memory.found_word = word.unwrap_or_default().to_vec();
                entry
            }
            _ => history
                .entries
                .iter()
                .rfind(|entry| entry.text.starts_with(name)),
        };
        found
            .map(|entry| entry.text.to_vec())
            .ok_or_else(|| format!("!{}: event not found", name.as_bstr()))
    }

    fn chosen_words(&mut self, event: Vec<u8>) -> Result<Vec<u8>> {
        let start = self.rest;
        match *self.rest {
            [b'^' | b'$' | b'*' | b'%' | b'-', ..] => {}
            [b':', b'^' | b'$' | b'*' | b'%' | b'-' | b'0'..=b'9', ..] => _ = self.take(1),
            _ => return Ok(event),
        }
        let words = words(&event);
        let last = words.len().saturating_sub(1);
        let range = if self.eat(b'%') {
            return Ok(self.history.memory.found_word.clone());
        } else if self.eat(b'*') {
            words.len().min(1)..words.len()
        } else if self.eat(b'$') {
            last..words.len()
        } else {
            let first = if self.eat(b'^') {
                1
            } else {
                self.number().unwrap_or(0)
            };
            let end = match () {
                () if self.eat(b'*') => words.len(),
                () if !self.eat(b'-') => first.saturating_add(1),
                () if self.eat(b'$') => words.len(),
                () if self.eat(b'^') => 2,
                () => self
                    .number()
                    .map_or(last, |number| number.saturating_add(1)),
            };
            first..end
        };
        let written = &start[..start.len() - self.rest.len()];
        let chosen = words
            .get(range.clone())
            .filter(|_| range.start < words.len() || matches!(written, b"*" | b":*"));
        chosen
            .map(|words| words.join(&b' '))
            .ok_or_else(|| format!("{}: bad word specifier", written.as_bstr()))
    }

    /// Reads one modifier, after its colon, and applies it.
    fn modified(&mut self, mut text: Vec<u8>) -> Result<Vec<u8>> {
        let start = self.rest;
        let repeat = match () {
            () if self.eat(b'g') || self.eat(b'a') => Repeat::Everywhere,
            () if self.eat(b'G') => Repeat::InEachWord,
            () => Repeat::Once,
        };
        let (slash, dot) = (text.rfind_byte(b'/'), text.rfind_byte(b'.'));
        match self.take(1) {
            b"h" => text.truncate(slash.unwrap_or(text.len())),
            b"t" => _ = text.drain(..slash.map_or(0, |at| at + 1)),
            b"r" => text.truncate(dot.unwrap_or(text.len())),
            b"e" => _ = text.drain(..dot.unwrap_or(0)),
            letter @ (b"s" | b"&") => {
                if letter == b"s" {
                    self.read_substitution();
                }
                let written = start[..start.len() - self.rest.len()].as_bstr();
                return self
                    .substituted(&text, repeat)
                    .map_err(|cause| format!(":{written}: {cause}"));
            }
            other => {
                return Err(format!(
                    "{}: unrecognized history modifier",
                    other.as_bstr().trim_ascii().as_bstr()
                ));
            }
        }
        Ok(text)
    }

    /// Reads `/old/new/`, with any delimiter. An empty `old` is the last one, or else the last search.
    fn read_substitution(&mut self) {
        let Some(&delimiter) = self.rest.split_off_first() else {
            return;
        };
        let [old, template] = [(); 2].map(|()| self.delimited(delimiter));
        let memory = &mut self.history.memory;
        if !old.is_empty() || memory.old.is_empty() {
            memory.old = if old.is_empty() {
                memory.searched.clone()
            } else {
                old
            };
        }
        let literal_parts = template
            .split_str(r"\&")
            .map(|part| part.replace("&", &memory.old));
        memory.new = literal_parts.collect::<Vec<_>>().join(&b'&');
    }

    /// The end of the line ends it too.
    fn delimited(&mut self, delimiter: u8) -> Vec<u8> {
        let mut text = Vec::new();
        while !self.eat(delimiter) && !matches!(self.rest, [] | [b'\n', ..]) {
            if self.rest.starts_with(&[b'\\', delimiter]) {
                self.take(1);
            }
            text.extend(self.take(1));
        }
        text
    }

    fn substituted(&self, text: &[u8], repeat: Repeat) -> Result<Vec<u8>> {
        let Memory { old, new, .. } = &self.history.memory;
        if old.is_empty() {
            return Err("no previous substitution".into());
        }
        match text.find_iter(old).count() {
            0 => return Err("substitution failed".into()),
            count if count.saturating_mul(new.len()) > LONGEST => return Err(TOO_LONG.into()),
            _ => {}
        }
        Ok(match repeat {
            Repeat::Once => text.replacen(old, new, 1),
            Repeat::Everywhere => text.replace(old, new),
            Repeat::InEachWord => text
                .split_inclusive(u8::is_ascii_whitespace)
                .flat_map(|word| word.replacen(old, new, 1))
                .collect(),
        })
    }
}

const TOO_LONG: &str = "history expansion gives more than the limit of 64 MiB";

fn check_length(text: &[u8]) -> Result<()> {
    if text.len() > LONGEST {
        Err(TOO_LONG.into())
    } else {
        Ok(())
    }
}
