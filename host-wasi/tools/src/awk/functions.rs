//! The built-in functions that need no input or output.

use super::array::Key;
use super::code::{Builtin, Place, slot};
use super::format::format;
use super::lexer::literal_number;
use super::machine::{Machine, Run};
use super::random::Sequence;
use super::record::FieldRule;
use super::tree::Dialect;
use super::value::{Text, Value};
use crate::support::prelude::*;
use crate::support::unicode::{char_offset, count_chars, push_in_case};
use jiff::tz::TimeZone;
use std::ops::RangeInclusive;
use std::rc::Rc;
use tellin_os::Time;
use tellin_text::bytes::{append, append_part};
use tellin_text::printf::strftime;
use tellin_text::regex::{Captures, Regex};

pub const TIME_FORMAT: &str = "%a %b %e %H:%M:%S %Z %Y";

/// Appends the replacement for one match. Only `gensub` knows `\1`.
fn expand(
    mut template: &[u8],
    text: &[u8],
    captures: &Captures,
    numbered: bool,
    dialect: Dialect,
    out: &mut Vec<u8>,
) {
    loop {
        let (piece, rest): (&[u8], _) = match template {
            [] => return,
            [b'&', rest @ ..] => (&text[captures.whole()], rest),
            [b'\\', digit @ b'0'..=b'9', rest @ ..] if numbered => (
                captures
                    .get(usize::from(digit - b'0'))
                    .map_or(b"", |group| &text[group]),
                rest,
            ),
            [b'\\', _, rest @ ..] if numbered => (&template[1..2], rest),
            [b'\\', b'&', rest @ ..] => (b"&", rest),
            [b'\\', b'\\', rest @ ..] if dialect == Dialect::Posix => (b"\\", rest),
            [b'\\', b'\\', b'\\', b'&', rest @ ..] => (b"\\&", rest),
            [b'\\', b'\\', b'\\', b'\\', rest @ ..] => (b"\\\\", rest),
            [b'\\', b'\\', b'&', ..] => (b"\\", &template[2..]),
            _ => template.split_at(1),
        };
        append(out, piece);
        template = rest;
    }
}

/// Drops the highest bits until the number is exact as a `f64`.
fn fitted(bits: u64) -> f64 {
    (bits & (u64::MAX >> 11).unbounded_shl(bits.trailing_zeros())) as f64
}

/// Reads `YYYY MM DD HH MM SS`, whose parts may overflow into each other.
fn make_time(text: &[u8], zone: &TimeZone) -> Option<i64> {
    let parts: Vec<i64> = str::from_utf8(text)
        .ok()?
        .split_ascii_whitespace()
        .map_while(|word| word.parse::<i32>().ok().map(i64::from))
        .collect();
    let [year, month, day, hour, minute, second, ..] = parts[..] else {
        return None;
    };
    tellin_text::calendar::seconds_from_civil([year, month, day, hour, minute, second], zone)
}

impl Machine<'_> {
    /// Puts `text` in `scratch` with the matches whose numbers are `chosen` replaced, and counts them.
    fn replace(
        &mut self,
        regex: &Regex,
        template: &[u8],
        text: &[u8],
        chosen: RangeInclusive<usize>,
        numbered: bool,
    ) -> usize {
        self.scratch.clear();
        let (mut from, mut copied, mut seen, mut last_end) = (0, 0, 0, None);
        let is_plain = !template.iter().any(|byte| matches!(byte, b'&' | b'\\'));
        while from <= text.len() && seen < *chosen.end() {
            let found = match is_plain {
                true => regex.find_at(text, from),
                false => regex
                    .captures_at(text, from, &mut self.captures)
                    .then(|| self.captures.whole()),
            };
            let Some(found) = found else { break };
            from = if found.is_empty() {
                regex.step(text, found.end)
            } else {
                found.end
            };
            if found.is_empty() && last_end == Some(found.end) {
                continue;
            }
            (seen, last_end) = (seen + 1, Some(found.end));
            if seen < *chosen.start() {
                continue;
            }
            let (out, dialect) = (&mut self.scratch, self.program.dialect);
            append_part(out, text, copied..found.start);
            if is_plain {
                append(out, template);
            } else {
                expand(template, text, &self.captures, numbered, dialect, out);
            }
            copied = found.end;
        }
        append(&mut self.scratch, &text[copied..]);
        seen
    }

    pub fn substitute(&mut self, place: Place, all: bool) -> Run<Value> {
        let start = self.stack.len() - place.operands() - 2;
        let (regex, template) = (
            self.regex(&self.stack[start].clone())?,
            self.text(&self.stack[start + 1]),
        );
        self.create(place)?;
        let text = self.peek(place)?.to_text(&self.record.format);
        let count = self.replace(
            &regex,
            &template,
            &text,
            1..=if all { usize::MAX } else { 1 },
            false,
        );
        // The record can reuse its buffer only if nothing else holds it.
        drop(text);
        if count > 0 {
            self.store(place, Value::text(&self.scratch))?;
        }
        self.stack.truncate(start);
        Ok(Value::count(count))
    }

    fn find(&mut self, text: &[u8], pattern: &Value, groups: Option<&Value>) -> Run<f64> {
        let (regex, utf8) = (self.regex(pattern)?, self.cx.utf8);
        let measure = |found: std::ops::Range<usize>| {
            [
                count_chars(&text[..found.start], utf8) + 1,
                count_chars(&text[found], utf8),
            ]
            .map(|count| count as f64)
        };
        if let Some(groups) = groups.map(Value::array) {
            let mut groups = groups.borrow_mut();
            groups.0.clear();
            let count = if regex.captures_at(text, 0, &mut self.captures) {
                regex.groups() + 1
            } else {
                0
            };
            for (number, found) in (0..count)
                .filter_map(|number| Some((number.to_string(), self.captures.get(number)?)))
            {
                groups.set(number.as_bytes(), Value::input(&text[found.clone()]));
                for (name, value) in ["start", "length"].into_iter().zip(measure(found)) {
                    let key = [
                        number.as_bytes(),
                        &self.global_text(slot::SUBSEP),
                        name.as_bytes(),
                    ]
                    .concat();
                    groups.set(&key, Value::Number(value));
                }
            }
        }
        let [start, length] = regex.find_at(text, 0).map_or([0.0, -1.0], measure);
        *self.global(slot::RSTART) = Value::Number(start);
        *self.global(slot::RLENGTH) = Value::Number(length);
        Ok(start)
    }

    fn split(&mut self, rule: &FieldRule, args: &[Value]) -> Run<usize> {
        let (text, fields, mut spans) = (self.text(&args[0]), args[1].array(), Vec::new());
        rule.split(&text, self.cx.utf8, &mut spans);
        if let Some(separators) = args.get(3).map(Value::array) {
            if Rc::ptr_eq(&separators, &fields) {
                return Err("cannot use the same array for second and fourth args".into());
            }
            let starts = [0].into_iter().chain(spans.iter().map(|span| span.end));
            let gaps = starts
                .zip(spans.iter().map(|span| span.start).chain([text.len()]))
                .zip(0..);
            // Before the first field and after the last, only `patsplit` has a separator that is empty.
            let is_inner = |number| (1..spans.len()).contains(&number);
            let is_listed = |&((start, end), number): &((usize, usize), usize)| {
                start < end
                    || is_inner(number)
                    || (matches!(rule, FieldRule::Content(_)) && !text.is_empty())
            };
            let entry = |((start, end), number)| {
                (Key::Integer(number as i64), Value::input(&text[start..end]))
            };
            separators.borrow_mut().0 = gaps.filter(is_listed).map(entry).collect();
        }
        let mut fields = fields.borrow_mut();
        fields.0.clear();
        spans
            .iter()
            .for_each(|span| fields.push(Value::input(&text[span.clone()])));
        Ok(spans.len())
    }

    /// Applies a function of one number, and names an argument outside its domain.
    fn apply(&mut self, name: &str, function: fn(f64) -> f64, argument: f64) -> f64 {
        let result = function(argument);
        if result.is_finite() || argument.is_nan() || result == argument {
            return result;
        }
        let shown = show(&self.text(&Value::Number(argument)));
        let problem = if argument < 0.0 {
            format!("received negative argument {shown}")
        } else {
            format!("argument {shown} is out of range")
        };
        self.cx
            .warn(format!("{} warning: {name}: {problem}", self.location()));
        // The sign of a new NaN depends on the processor.
        if result.is_nan() {
            f64::NAN.copysign(-1.0)
        } else {
            result
        }
    }

    fn zone(&self, in_utc: Option<&Value>) -> TimeZone {
        let local = self
            .zone
            .as_ref()
            .filter(|_| !in_utc.is_some_and(|flag| flag.is_true(self.record.numerals)));
        local.map_or(TimeZone::UTC, |(_, zone)| zone.clone())
    }

    /// An element of one of awk's own arrays.
    fn setting(&mut self, array: u32, name: &[u8]) -> Run<Option<Text>> {
        Ok(self
            .global_array(array)?
            .borrow()
            .0
            .get(&Key::Text(Text::new(name)))
            .map(|value| self.text(value)))
    }

    /// Whether the zone that `ENVIRON["TZ"]` names has been read.
    pub fn has_zone(&mut self) -> Run<bool> {
        let name = self.setting(slot::ENVIRON, b"TZ")?;
        Ok(self.zone.as_ref().is_some_and(|(known, _)| *known == name))
    }

    pub async fn read_zone(&mut self) -> Run {
        let name = self.setting(slot::ENVIRON, b"TZ")?;
        let zone = tellin_text::printf::time_zone(&*self.cx.os, name.as_deref()).await;
        self.zone = Some((name, zone));
        Ok(())
    }

    pub fn builtin(&mut self, builtin: Builtin, args: &[Value]) -> Run<Value> {
        let (utf8, number_format, numerals) = (
            self.cx.utf8,
            self.record.format.clone(),
            self.record.numerals,
        );
        let text = |index: usize| args[index].to_text(&number_format);
        let number = |index: usize| args[index].number(numerals);
        match builtin {
            Builtin::Substr => {
                let (whole, skipped) = (text(0), (number(1) - 1.0) as usize);
                let rest = &whole[char_offset(&whole, skipped, utf8)..];
                let length = args.get(2).map_or(rest.len(), |length| {
                    char_offset(rest, length.number(numerals) as usize, utf8)
                });
                return Ok(Value::Text(Text::prefix(rest, length)));
            }
            Builtin::Sprintf => {
                self.scratch.clear();
                format(args, &number_format, numerals, utf8, &mut self.scratch)?;
            }
            Builtin::Tolower | Builtin::Toupper => {
                self.scratch.clear();
                push_in_case(
                    &mut self.scratch,
                    &text(0),
                    builtin == Builtin::Toupper,
                    utf8,
                );
            }
            Builtin::Gensub => {
                let (regex, nth) = (self.regex(&args[0])?, (number(2) as usize).max(1));
                let chosen = if matches!(text(2).first(), Some(b'g' | b'G')) {
                    1..=usize::MAX
                } else {
                    nth..=nth
                };
                if chosen == (1..=1) && number(2) < 1.0 {
                    let (place, which) = (self.location(), show(&text(2)));
                    self.cx.warn(format!(
                        "{place} warning: gensub: third argument `{which}' treated as 1"
                    ));
                }
                let target = args.get(3).cloned().unwrap_or_else(|| self.record.field(0));
                self.replace(&regex, &text(1), &self.text(&target), chosen, true);
            }
            Builtin::Strftime => {
                let format = match args.first() {
                    Some(format) => self.text(format),
                    None => self
                        .setting(slot::PROCINFO, b"strftime")?
                        .unwrap_or(Text::new(TIME_FORMAT.as_bytes())),
                };
                let seconds = args.get(1).map_or(self.cx.os.now().seconds, |seconds| {
                    seconds.number(numerals) as i64
                });
                self.scratch.clear();
                strftime(
                    &format,
                    Time {
                        seconds,
                        nanoseconds: 0,
                    },
                    &self.zone(args.get(2)),
                    &mut self.scratch,
                );
            }
            Builtin::Typeof => {
                return Ok(Value::text(match &args[0] {
                    Value::Unset => b"untyped",
                    Value::Blank => b"unassigned",
                    Value::Number(_) => b"number",
                    Value::Array(_) => b"array",
                    value if value.numeric(numerals).is_some() => b"strnum",
                    _ => b"string",
                }));
            }
            _ => return self.numeric_builtin(builtin, args).map(Value::Number),
        }
        Ok(Value::text(&self.scratch))
    }

    fn numeric_builtin(&mut self, builtin: Builtin, args: &[Value]) -> Run<f64> {
        let numerals = self.record.numerals;
        let (utf8, first) = (self.cx.utf8, || args[0].number(numerals));
        let bits = |combine: fn(u64, u64) -> u64| match args
            .iter()
            .find(|value| value.number(numerals) < 0.0)
        {
            Some(negative) => Err(format!(
                "negative value {} is not allowed in a bitwise function",
                negative.number(numerals)
            )),
            None => Ok(fitted(
                args.iter()
                    .map(|value| value.number(numerals) as u64)
                    .reduce(combine)
                    .unwrap_or(0),
            )),
        };
        Ok(match builtin {
            Builtin::Length => match args.first() {
                Some(Value::Array(array)) => array.borrow().0.len() as f64,
                Some(value) => count_chars(&self.text(value), utf8) as f64,
                None => count_chars(self.record.text(), utf8) as f64,
            },
            Builtin::Index => {
                let (whole, part) = (
                    self.folded(self.text(&args[0])),
                    self.folded(self.text(&args[1])),
                );
                memchr::memmem::find(&whole, &part)
                    .map_or(0, |at| count_chars(&whole[..at], utf8) + 1) as f64
            }
            Builtin::Split => {
                let rule = self.field_rule(
                    args.get(2)
                        .unwrap_or(&self.globals[slot::FS as usize].clone()),
                )?;
                self.split(&rule, args)? as f64
            }
            Builtin::Patsplit => {
                let regex = self.regex(
                    args.get(2)
                        .unwrap_or(&self.globals[slot::FPAT as usize].clone()),
                )?;
                self.split(&FieldRule::Content(regex), args)? as f64
            }
            Builtin::Match => self.find(&self.text(&args[0]), &args[1], args.get(2))?,
            Builtin::Isarray => u8::from(matches!(args[0], Value::Array(_))).into(),
            Builtin::Int => first().trunc(),
            Builtin::Sqrt => self.apply("sqrt", f64::sqrt, first()),
            Builtin::Log => self.apply("log", pxfm::f_log, first()),
            Builtin::Exp => self.apply("exp", pxfm::f_exp, first()),
            Builtin::Sin => self.apply("sin", pxfm::f_sin, first()),
            Builtin::Cos => self.apply("cos", pxfm::f_cos, first()),
            Builtin::Atan2 => pxfm::f_atan2(first(), args[1].number(numerals)),
            Builtin::Rand => self
                .random
                .get_or_insert_with(|| Sequence::new(self.seed as i64 as u32))
                .fraction(),
            Builtin::Srand => {
                let seed = args
                    .first()
                    .map_or(self.cx.os.now().seconds as f64, |seed| {
                        seed.number(numerals).trunc()
                    });
                self.random = None;
                std::mem::replace(&mut self.seed, seed)
            }
            Builtin::Strtonum => match &args[0] {
                Value::Text(text) | Value::Input(text) if text.starts_with(b"0") => {
                    literal_number(text).0
                }
                other => other.number(numerals),
            },
            Builtin::And => bits(|a, b| a & b)?,
            Builtin::Or => bits(|a, b| a | b)?,
            Builtin::Xor => bits(|a, b| a ^ b)?,
            Builtin::Lshift => bits(|a, b| a.unbounded_shl(b.min(64) as u32))?,
            Builtin::Rshift => bits(|a, b| a.unbounded_shr(b.min(64) as u32))?,
            Builtin::Compl => bits(|only, _| only).map(|_| fitted(!(first() as u64)))?,
            Builtin::Mktime => {
                make_time(&self.text(&args[0]), &self.zone(args.get(1))).unwrap_or(-1) as f64
            }
            Builtin::Systime => self.cx.os.now().seconds as f64,
            _ => unreachable!("the machine or `builtin` handles the rest"),
        })
    }
}
