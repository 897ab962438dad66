//! `printf` and `sprintf`.

use super::machine::Run;
use super::value::{Numerals, Text, Value, push_number};
use crate::support::numbers::{parse, split_digits};
use crate::support::unicode::{char_offset, count_chars, push_char};
use tellin_text::bytes::append;
use tellin_text::printf::Spec;

/// `%s`, counting characters.
fn push_text(spec: Spec, text: &[u8], utf8: bool, out: &mut Vec<u8>) {
    let text = &text[..spec
        .precision
        .map_or(text.len(), |most| char_offset(text, most, utf8))];
    let width = if spec.width == 0 {
        0
    } else {
        spec.width + text.len() - count_chars(text, utf8)
    };
    Spec {
        width,
        precision: None,
        ..spec
    }
    .string(text, out);
}

fn push_conversion(
    spec: Spec,
    conversion: u8,
    value: &Value,
    number_format: &[u8],
    numerals: Numerals,
    utf8: bool,
    out: &mut Vec<u8>,
) {
    match conversion {
        b's' => return push_text(spec, &value.to_text(number_format), utf8, out),
        b'c' => {
            let mut text = Vec::new();
            match value.numeric(numerals).map(|code| code as u32) {
                Some(code) if utf8 && let Some(character) = char::from_u32(code) => {
                    push_char(&mut text, character)
                }
                Some(code) => text.push(code as u8),
                None => value.push_to(number_format, &mut text),
            }
            return push_text(
                Spec {
                    precision: Some(1),
                    ..spec
                },
                if text.is_empty() { b"\0" } else { &text },
                utf8,
                out,
            );
        }
        _ => {}
    }
    match value.number(numerals) {
        number if !number.is_finite() => {
            let mut text = Vec::new();
            push_number(number, number_format, &mut text);
            if conversion.is_ascii_uppercase() {
                text.make_ascii_uppercase();
            }
            Spec {
                precision: None,
                ..spec
            }
            .string(&text, out);
        }
        number if b"aefgAEFG".contains(&conversion) => spec.float(conversion, number, out),
        number if number.abs() < i64::MAX as f64 => spec.integer(conversion, number as i64, out),
        number @ 0.0..1.8446744073709552e19 if b"ouxX".contains(&conversion) => {
            spec.integer(conversion, number as u64 as i64, out)
        }
        number => Spec {
            precision: Some(0),
            ..spec
        }
        .float(b'f', number, out),
    }
}

/// The first of `args` is the format.
pub fn format(
    args: &[Value],
    number_format: &[u8],
    numerals: Numerals,
    utf8: bool,
    out: &mut Vec<u8>,
) -> Run {
    let template: Text = args[0].to_text(number_format);
    let (mut rest, mut values) = (&template[..], args[1..].iter());
    let ran_out = || "not enough arguments to satisfy format string".to_owned();
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'%' {
            out.push(byte);
            continue;
        }
        if let [b'd' | b's', tail @ ..] = rest
            && let Some(Value::Number(number)) = values.as_slice().first()
            && let Some(whole) = super::value::as_integer(*number)
        {
            append(out, itoa::Buffer::new().format(whole).as_bytes());
            (rest, _) = (tail, values.next());
            continue;
        }
        if let (digits @ [_, ..], [b'$', tail @ ..]) = split_digits(rest) {
            let chosen = parse(digits)
                .and_then(|index: usize| args.get(index.max(1)..))
                .ok_or_else(ran_out)?;
            (rest, values) = (tail, chosen.iter());
        }
        let (spec, length) = Spec::parse(rest, || {
            values
                .next()
                .map_or(0, |value| value.number(numerals) as i64)
        });
        match rest.get(length) {
            Some(b'1'..=b'9') if rest[..length].ends_with(b"*") => {
                return Err("`*N$' in a format is not supported".into());
            }
            Some(b'%') => out.push(b'%'),
            Some(conversion) if b"dsciouxXaefgAEFG".contains(conversion) => {
                push_conversion(
                    spec,
                    *conversion,
                    values.next().ok_or_else(ran_out)?,
                    number_format,
                    numerals,
                    utf8,
                    out,
                );
            }
            _ => {
                out.push(b'%');
                continue;
            }
        }
        rest = &rest[length + 1..];
    }
    Ok(())
}
