//! `echo` and `printf`.

use crate::characters::characters;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::values::{Str, plain_integer};
use crate::{Shell, complain, quote, reject};
use bstr::ByteSlice;
use tellin_os::Time;
use tellin_text::printf::{
    Escape, Escapes, Spec, parse_float_prefix, push_escape_in_locale, unescape_in_locale,
};

pub fn echo(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let (mut words, mut newline, mut escapes) =
        (&args[1..], true, shell.options.has(Opt::XPG_ECHO));
    while let [word, rest @ ..] = words
        && let [b'-', letters @ ..] = &word[..]
        && !letters.is_empty()
        && letters.iter().all(|letter| b"neE".contains(letter))
    {
        newline &= !letters.contains(&b'n');
        escapes = letters
            .iter()
            .rfind(|&&letter| letter != b'n')
            .map_or(escapes, |&letter| letter == b'e');
        words = rest;
    }
    let out = &mut shell.output.printed;
    for (index, word) in words.iter().enumerate() {
        out.extend((index > 0).then_some(b' '));
        if !escapes {
            out.extend_from_slice(word);
        } else if !unescape_in_locale(word, Escapes::Echo, shell.variables.utf8(), out) {
            return Ok(0);
        }
    }
    out.extend(newline.then_some(b'\n'));
    Ok(0)
}

pub fn printf(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "v:")?;
    let place = match flags.value(b'v') {
        Some(name) => Some(
            shell
                .place_named(name)?
                .map_or_else(|| shell.not_a_name(name).map_err(|_| Flow::Misused), Ok)?,
        ),
        None => None,
    };
    let Some((format, arguments)) = flags.operands.split_first() else {
        return Err(shell.misuse(""));
    };
    let out = std::mem::take(&mut shell.output.printed);
    let mut formatter = Formatter {
        shell,
        arguments,
        out,
        status: 0,
    };
    let result = loop {
        let before = formatter.arguments.len();
        match formatter.pass(format) {
            Ok(true) if (1..before).contains(&formatter.arguments.len()) => {}
            ended => break ended,
        }
    };
    let Formatter {
        mut out, status, ..
    } = formatter;
    if let Some(place) = place {
        shell.assign_place(
            place,
            out[..out.find_byte(0).unwrap_or(out.len())].into(),
            false,
        )?;
        out.clear();
    }
    shell.output.printed = out;
    result.map(|_| status)
}

struct Formatter<'a> {
    shell: &'a mut Shell,
    arguments: &'a [Str],
    out: Vec<u8>,
    status: i32,
}

impl<'a> Formatter<'a> {
    /// Goes through the format once. Returns false if `\c` ends the output.
    fn pass(&mut self, mut format: &[u8]) -> Result<bool> {
        while let Some((&byte, rest)) = format.split_first() {
            format = match (byte, rest) {
                (b'%', [b's', rest @ ..]) => {
                    let text = self.text();
                    self.out.extend_from_slice(text);
                    rest
                }
                (b'%', [b'%', rest @ ..]) => {
                    self.out.push(b'%');
                    rest
                }
                (b'%', _) => match self.conversion(rest)? {
                    Some(rest) => rest,
                    None => return Ok(false),
                },
                (b'\\', [b'c', ..]) if self.shell.role.program => return Ok(false),
                (b'\\', _) => match self.escape(rest) {
                    Escape::Read(length) => &rest[length..],
                    Escape::Stop => return Ok(false),
                },
                _ => {
                    self.out.push(byte);
                    rest
                }
            };
        }
        Ok(true)
    }

    fn escape(&mut self, text: &[u8]) -> Escape {
        let escape = push_escape_in_locale(
            text,
            Escapes::Format,
            self.shell.variables.utf8(),
            &mut self.out,
        );
        if let (Escape::Read(0), [letter @ (b'x' | b'u' | b'U'), ..]) = (escape, text) {
            let kind = if *letter == b'x' { "hex" } else { "unicode" };
            complain!(
                self.shell,
                "missing {kind} digit for \\{}",
                char::from(*letter)
            );
        }
        escape
    }

    /// Gives the rest of the format, or `None` if the output ends here.
    fn conversion<'f>(&mut self, format: &'f [u8]) -> Result<Option<&'f [u8]>> {
        let (spec, length) = Spec::parse(format, || self.integer(true));
        let Some((&letter, mut rest)) = format[length..].split_first() else {
            return reject!(
                self.shell,
                "`%{}': missing format character",
                format.as_bstr()
            );
        };
        let utf8 = self.shell.variables.utf8();
        match letter {
            b's' => spec.string(self.text(), &mut self.out),
            b'c' => Spec {
                precision: None,
                ..spec
            }
            .string(&[self.text().first().copied().unwrap_or(0)], &mut self.out),
            b'q' => spec.string(&quote::backslashes(self.text(), utf8), &mut self.out),
            b'Q' => {
                let text = self.text();
                let cut = &text[..spec.precision.unwrap_or(usize::MAX).min(text.len())];
                Spec {
                    precision: None,
                    ..spec
                }
                .string(&quote::backslashes(cut, utf8), &mut self.out);
            }
            b'b' => {
                let mut text = Vec::new();
                let goes_on = unescape_in_locale(self.text(), Escapes::Argument, utf8, &mut text);
                spec.string(&text, &mut self.out);
                return Ok(goes_on.then_some(rest));
            }
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => spec.integer(
                letter,
                self.integer(matches!(letter, b'd' | b'i')),
                &mut self.out,
            ),
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => self.print_float(spec, letter),
            b'n' => {
                let name = Str::from(self.text());
                let place = self
                    .shell
                    .place_named(&name)?
                    .map_or_else(|| self.shell.not_a_name(&name), Ok)?;
                self.shell
                    .assign_place(place, (self.out.len() as i64).into(), false)?;
            }
            b'(' if let Some((layout, after)) = rest.split_once_str(")T") => {
                let seconds = match if self.arguments.is_empty() {
                    -1
                } else {
                    self.integer(true)
                } {
                    -1 => self.shell.os.now().seconds,
                    -2 => self.shell.computed.seconds_origin,
                    seconds => seconds,
                };
                let text = self.shell.format_time(
                    if layout.is_empty() { b"%X" } else { layout },
                    Time {
                        seconds,
                        nanoseconds: 0,
                    },
                );
                spec.string(&text, &mut self.out);
                rest = after;
            }
            _ => {
                return reject!(
                    self.shell,
                    "`{}': invalid format character",
                    char::from(letter)
                );
            }
        }
        Ok(Some(rest))
    }

    #[inline]
    fn text(&mut self) -> &'a [u8] {
        self.arguments.split_off_first().map_or(b"", |text| text)
    }

    /// After a quote comes a character, which stands for its code.
    fn character_code(&self, text: &[u8]) -> Option<i64> {
        let [b'\'' | b'"', rest @ ..] = text else {
            return None;
        };
        let first = characters(rest, self.shell.variables.utf8())
            .next()
            .unwrap_or(b"\0");
        Some(
            bstr::decode_utf8(first)
                .0
                .map_or(first[0].into(), u32::from)
                .into(),
        )
    }

    fn invalid(&mut self, text: &[u8]) {
        let kind = match text {
            [b'0', b'0'..=b'9', ..] => "octal ",
            [b'0', b'x', ..] => "hex ",
            _ => "",
        };
        complain!(self.shell, "{}: invalid {kind}number", text.as_bstr());
        self.status = 1;
    }

    /// As `strtoll` reads it, or `strtoull` unless `signed`.
    fn integer(&mut self, signed: bool) -> i64 {
        let text = self.text();
        if let Some(number) = plain_integer(text).or_else(|| self.character_code(text)) {
            return number;
        }
        let trimmed = text.trim_ascii_start();
        let (radix, digits) = match trimmed
            .strip_prefix(b"-")
            .or(trimmed.strip_prefix(b"+"))
            .unwrap_or(trimmed)
        {
            [b'0', b'x' | b'X', digits @ ..] => (16, digits),
            digits @ [b'0', ..] => (8, digits),
            digits => (10, digits),
        };
        let values = digits
            .iter()
            .map_while(|&byte| char::from(byte).to_digit(radix));
        let (size, count) = values.fold((0i128, 0), |(size, count), digit| {
            (
                (size * i128::from(radix) + i128::from(digit)).min(1 << 64),
                count + 1,
            )
        });
        if count < digits.len() || (count == 0 && !text.is_empty()) {
            self.invalid(text);
        }
        let value = if trimmed.starts_with(b"-") {
            -size
        } else {
            size
        };
        let fitted = if signed {
            value.clamp(i64::MIN.into(), i64::MAX.into())
        } else if size > u64::MAX.into() {
            -1
        } else {
            value
        };
        if fitted != value {
            complain!(
                self.shell,
                "warning: {}: Numerical result out of range",
                text.as_bstr()
            );
        }
        fitted as i64
    }

    fn print_float(&mut self, spec: Spec, letter: u8) {
        let text = self.text();
        if let Some(code) = self.character_code(text) {
            return spec.float(letter, code as f64, &mut self.out);
        }
        let (value, length) = parse_float_prefix(text);
        if length < text.len() {
            self.invalid(text);
        }
        spec.long_float(letter, value, &text[..length], &mut self.out);
    }
}
