//! Functions on strings, and the `@` formats.

use super::Natives;
use crate::data::encode::decode_base64;
use crate::jq::operators::split;
use crate::jq::value::{Answer, Text, Value, refuse};
use crate::support::pace::Pace;
use data_encoding::BASE64;

pub const NATIVES: Natives = &[
    ("utf8bytelength", 0, |input, _, _| {
        Ok(input
            .text()
            .ok_or_else(|| input.fault("only strings have UTF-8 byte length"))?
            .len()
            .into())
    }),
    ("startswith", 1, |input, [prefix, ..], _| {
        let (text, prefix) = both(&input, &prefix, "startswith() requires string inputs")?;
        Ok(text.starts_with(prefix).into())
    }),
    ("endswith", 1, |input, [suffix, ..], _| {
        let (text, suffix) = both(&input, &suffix, "endswith() requires string inputs")?;
        Ok(text.ends_with(suffix).into())
    }),
    ("split", 1, |input, [separator, ..], _| {
        let (text, separator) = both(
            &input,
            &separator,
            "split input and separator must be strings",
        )?;
        Ok(split(text, separator))
    }),
    ("trim", 0, |input, _, _| {
        Ok(text_for("trim", &input)?.trim().into())
    }),
    ("ltrim", 0, |input, _, _| {
        Ok(text_for("trim", &input)?.trim_start().into())
    }),
    ("rtrim", 0, |input, _, _| {
        Ok(text_for("trim", &input)?.trim_end().into())
    }),
    ("ascii_downcase", 0, |input, _, _| {
        Ok(text_for("explode", &input)?.to_ascii_lowercase().into())
    }),
    ("ascii_upcase", 0, |input, _, _| {
        Ok(text_for("explode", &input)?.to_ascii_uppercase().into())
    }),
    ("explode", 0, |input, _, _| {
        Ok(text_for("explode", &input)?
            .chars()
            .map(|one| (one as usize).into())
            .collect())
    }),
    ("implode", 0, |input, _, _| implode(&input)),
    ("format", 1, |input, [name, ..], library| {
        let name = match name {
            Value::Text(name) => name,
            other => return Err(other.fault("is not a valid format")),
        };
        if !input.is_container() && *name == "text" {
            return Ok(Value::Text(input.into_text()));
        }
        library.defer(async move |pace| format(&input, &name, pace).await)
    }),
];

fn text_for<'a>(function: &str, input: &'a Value) -> Answer<&'a str> {
    input
        .text()
        .ok_or_else(|| format!("{function} input must be a string").into())
}

pub fn both<'a>(
    first: &'a Value,
    second: &'a Value,
    complaint: &str,
) -> Answer<(&'a str, &'a str)> {
    first
        .text()
        .zip(second.text())
        .ok_or_else(|| complaint.into())
}

fn implode(points: &Value) -> Answer {
    let letter = |point: &Value| match point.number().filter(|number| !number.is_nan()) {
        Some(number) => {
            Ok(char::from_u32(number as i32 as u32).unwrap_or(char::REPLACEMENT_CHARACTER))
        }
        None => Err(point.fault("can't be imploded, unicode codepoint needs to be numeric")),
    };
    let points = points
        .items()
        .ok_or_else(|| Value::from("implode input must be an array"))?;
    points
        .iter()
        .map(letter)
        .collect::<Answer<String>>()
        .map(Value::from)
}

fn escape(text: &str, escapes: &[(char, &str)], out: &mut String) {
    for letter in text.chars() {
        match escapes.iter().find(|(special, _)| *special == letter) {
            Some((_, escape)) => out.push_str(escape),
            None if letter == '\0' => out.push_str("\\0"),
            None => out.push(letter),
        }
    }
}

/// A format that puts several values on a line.
struct Row {
    separator: char,
    quote: &'static str,
    escapes: &'static [(char, &'static str)],
    null: &'static str,
    complaint: &'static str,
}

const CSV: Row = Row {
    separator: ',',
    quote: "\"",
    escapes: &[('"', "\"\"")],
    null: "",
    complaint: "is not valid in a csv row",
};
const TSV: Row = Row {
    separator: '\t',
    quote: "",
    escapes: &[('\t', "\\t"), ('\r', "\\r"), ('\n', "\\n"), ('\\', "\\\\")],
    ..CSV
};
const SHELL: Row = Row {
    separator: ' ',
    quote: "'",
    escapes: &[('\'', "'\\''")],
    null: "null",
    complaint: "can not be escaped for shell",
};
const HTML: &[(char, &str)] = &[
    ('&', "&amp;"),
    ('<', "&lt;"),
    ('>', "&gt;"),
    ('\'', "&apos;"),
    ('"', "&quot;"),
];

impl Row {
    async fn of(&self, cells: &[Value], pace: &Pace) -> Answer<String> {
        let mut line = String::new();
        for (index, cell) in cells.iter().enumerate() {
            pace.count(cell.size() / 8);
            pace.step().await;
            line.extend((index > 0).then_some(self.separator));
            match cell {
                Value::Array(_) | Value::Object(_) => return Err(cell.fault(self.complaint)),
                Value::Text(text) => {
                    line.push_str(self.quote);
                    escape(text, self.escapes, &mut line);
                    line.push_str(self.quote);
                }
                _ if cell.is_null() || cell.number().is_some_and(f64::is_nan) => {
                    line.push_str(self.null)
                }
                _ => line.push_str(&cell.clone().into_text()),
            }
        }
        Ok(line)
    }
}

fn percent_encoded(text: &str) -> String {
    let mut encoded = String::new();
    for byte in text.bytes() {
        match byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) {
            true => encoded.push(byte.into()),
            false => encoded.push_str(&format!("%{byte:02X}")),
        }
    }
    encoded
}

fn percent_decoded(text: &str) -> Option<String> {
    let (mut bytes, mut decoded) = (text.bytes(), Vec::new());
    while let Some(byte) = bytes.next() {
        let mut digit = || char::from(bytes.next()?).to_digit(16);
        decoded.push(if byte == b'%' {
            (digit()? * 16 + digit()?) as u8
        } else {
            byte
        });
    }
    String::from_utf8(decoded).ok()
}

/// Padding is optional.
fn base64_decoded(text: &str) -> Result<Value, &'static str> {
    let letters = text.split('=').next().unwrap_or_default();
    let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/';
    match decode_base64(letters) {
        Ok(bytes) => Ok(Value::from_bytes(&bytes)),
        Err(_) if letters.bytes().all(is_letter) => Err("trailing base64 byte found"),
        Err(_) => Err("is not valid base64 data"),
    }
}

async fn format(input: &Value, name: &str, pace: &Pace) -> Answer {
    let cells = || {
        let complaint = || input.fault(&format!("cannot be {name}-formatted, only array"));
        input.items().ok_or_else(complaint)
    };
    let (row, cells) = match name {
        "json" => return Ok(input.to_json(pace).await.into()),
        "csv" => (CSV, cells()?),
        "tsv" => (TSV, cells()?),
        "sh" => (SHELL, input.items().unwrap_or(std::slice::from_ref(input))),
        _ => return format_text(input.to_text(pace).await, name),
    };
    row.of(cells, pace).await.map(Value::from)
}

fn format_text(text: Text, name: &str) -> Answer {
    let refusal = |complaint| Value::Text(text.clone()).fault(complaint);
    Ok(match name {
        "text" => Value::Text(text),
        "html" => {
            let mut escaped = String::new();
            escape(&text, HTML, &mut escaped);
            escaped.into()
        }
        "uri" => percent_encoded(&text).into(),
        "urid" => percent_decoded(&text)
            .ok_or_else(|| refusal("is not a valid uri encoding"))?
            .into(),
        "base64" => BASE64.encode(text.as_bytes()).into(),
        "base64d" => base64_decoded(&text).map_err(refusal)?,
        _ => return refuse(format!("{name} is not a valid format")),
    })
}
