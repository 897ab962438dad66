//! What the text of a plain scalar means.

use super::tree::Content;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Null,
    Bool,
    Int,
    Float,
    Time,
    Text,
}

#[derive(Clone, Copy)]
pub enum Number {
    Whole(i128),
    Real(f64),
}

impl Kind {
    pub const ALL: [Self; 6] = [
        Self::Null,
        Self::Bool,
        Self::Int,
        Self::Float,
        Self::Time,
        Self::Text,
    ];

    pub fn tag(self) -> &'static str {
        [
            "!!null",
            "!!bool",
            "!!int",
            "!!float",
            "!!timestamp",
            "!!str",
        ][self as usize]
    }

    pub fn of(text: &str) -> Self {
        match (text, number(text)) {
            ("" | "~" | "null" | "Null" | "NULL", _) => Self::Null,
            ("true" | "True" | "TRUE" | "false" | "False" | "FALSE", _) => Self::Bool,
            (_, Some(Number::Whole(_))) => Self::Int,
            (_, Some(Number::Real(_))) => Self::Float,
            _ if is_time(text) => Self::Time,
            _ => Self::Text,
        }
    }
}

fn is_time(text: &str) -> bool {
    let shape: String = text
        .chars()
        .take(19)
        .map(|letter| if letter.is_ascii_digit() { '0' } else { letter })
        .collect();
    let has_zone = || {
        text[19..]
            .bytes()
            .all(|byte| b"0123456789.:+-Z".contains(&byte))
    };
    shape == "0000-00-00"
        || (matches!(&*shape, "0000-00-00T00:00:00" | "0000-00-00 00:00:00") && has_zone())
}

/// What is plain in YAML 1.2, but a boolean to readers of 1.1.
pub fn is_old_boolean(text: &str) -> bool {
    ["y", "n", "yes", "no", "on", "off"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word))
}

pub fn number(text: &str) -> Option<Number> {
    let (unsigned, sign) = (
        text.strip_prefix(['-', '+']).unwrap_or(text),
        if text.starts_with('-') { -1 } else { 1 },
    );
    let (digits, radix) = match unsigned.as_bytes() {
        b".inf" | b".Inf" | b".INF" => return Some(Number::Real(f64::INFINITY * sign as f64)),
        b".nan" | b".NaN" | b".NAN" => return Some(Number::Real(f64::NAN)),
        [b'0', b'x', ..] => (&unsigned[2..], 16),
        [b'0', b'o', ..] => (&unsigned[2..], 8),
        [b'0', b'b', ..] => (&unsigned[2..], 2),
        [b'0'..=b'9' | b'.', ..] => (unsigned, 10),
        _ => return None,
    };
    let digits = digits.replace('_', "");
    match i128::from_str_radix(&digits, radix) {
        Ok(whole) => (!digits.starts_with(['-', '+'])).then_some(Number::Whole(whole * sign)),
        Err(_) => digits
            .parse::<f64>()
            .ok()
            .filter(|_| radix == 10)
            .map(|real| Number::Real(real * sign as f64)),
    }
}

impl Number {
    pub fn real(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Real(real) => real,
        }
    }

    pub fn as_index(self) -> Option<usize> {
        if let Self::Whole(whole) = self {
            u32::try_from(whole).ok().map(|index| index as usize)
        } else {
            None
        }
    }

    /// In the base of `model`.
    pub fn spelled_like(self, model: &str) -> Content {
        match (self, model.get(..2)) {
            (Self::Whole(whole @ 0..), Some("0x")) => {
                Content::Scalar(Kind::Int, format!("0x{whole:X}"))
            }
            (Self::Whole(whole @ 0..), Some("0o")) => {
                Content::Scalar(Kind::Int, format!("0o{whole:o}"))
            }
            _ => self.into(),
        }
    }

    pub fn compare(self, other: Self) -> std::cmp::Ordering {
        let whole = |number| {
            if let Self::Whole(whole) = number {
                whole
            } else {
                number.real() as i128
            }
        };
        (self.real() + 0.0)
            .total_cmp(&(other.real() + 0.0))
            .then(whole(self).cmp(&whole(other)))
    }
}

impl From<Number> for Content {
    fn from(number: Number) -> Self {
        let text = match number {
            Number::Whole(whole) => whole.to_string(),
            Number::Real(real) if real.is_finite() => real.to_string(),
            Number::Real(real) => real
                .to_string()
                .to_lowercase()
                .replace("inf", ".inf")
                .replace("nan", ".nan"),
        };
        Self::Scalar(Kind::of(&text), text)
    }
}
