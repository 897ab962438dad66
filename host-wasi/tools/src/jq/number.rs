//! Numbers as text. One that is only passed through keeps its digits, however many.

use super::value::Value;
use num_bigint::BigUint;
use std::cmp::Ordering;
use std::rc::Rc;
use tellin_text::bytes::append;

/// A double gives back any number of this many digits.
const SAFE_DIGITS: usize = 15;
/// The range of jq's decimals. Above it a number is infinite, and below it digits are rounded away.
const LARGEST_EXPONENT: i64 = 999_999_999;
const SMALLEST_EXPONENT: i64 = -1_147_483_646;

pub struct Literal {
    pub value: f64,
    pub text: String,
}

/// `digits` times ten to the `exponent`. Only zero starts with a 0.
struct Decimal {
    is_negative: bool,
    digits: String,
    exponent: i64,
}

impl Decimal {
    /// `text` is a finite number.
    fn parse(text: &str) -> Option<Self> {
        let unsigned = text.trim_start_matches(['+', '-']);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let mut digits = [whole, fraction].concat();
        digits.drain(
            ..digits
                .bytes()
                .take_while(|&digit| digit == b'0')
                .count()
                .min(digits.len() - 1),
        );
        let written = exponent.parse::<f64>().ok()?.clamp(-1e15, 1e15) as i64;
        let exponent = written - fraction.len() as i64;
        Some(Self {
            is_negative: text.starts_with('-'),
            digits,
            exponent,
        })
    }

    /// How many digits stand before the point, or if negative how many zeros after it.
    fn point(&self) -> i64 {
        self.exponent.saturating_add(self.digits.len() as i64)
    }

    /// `None` if it is too large.
    fn within_range(mut self) -> Option<Self> {
        if self.digits == "0" {
            self.exponent = self.exponent.clamp(SMALLEST_EXPONENT, LARGEST_EXPONENT);
        } else if self.exponent < SMALLEST_EXPONENT {
            let (kept, dropped) = match usize::try_from(self.point() - SMALLEST_EXPONENT) {
                Ok(count) => self.digits.split_at(count),
                Err(_) => ("", ""),
            };
            let rounds_up = dropped.starts_with(['5', '6', '7', '8', '9']);
            let rounded = kept.parse::<BigUint>().unwrap_or_default() + u8::from(rounds_up);
            (self.digits, self.exponent) = (rounded.to_string(), SMALLEST_EXPONENT);
        }
        (self.point() - 1 <= LARGEST_EXPONENT).then_some(self)
    }

    fn sign(&self) -> &'static str {
        if self.is_negative { "-" } else { "" }
    }

    fn plain(&self) -> String {
        let (sign, digits, zeros) = (self.sign(), &self.digits, |count: i64| {
            "0".repeat(count as usize)
        });
        match self.point() {
            _ if self.exponent >= 0 => format!("{sign}{digits}{}", zeros(self.exponent)),
            point @ ..=0 => format!("{sign}0.{}{digits}", zeros(-point)),
            point => format!(
                "{sign}{}.{}",
                &digits[..point as usize],
                &digits[point as usize..]
            ),
        }
    }

    fn mantissa(&self) -> String {
        let (first, rest) = self.digits.split_at(1);
        format!(
            "{}{first}{}{rest}",
            self.sign(),
            if rest.is_empty() { "" } else { "." }
        )
    }

    /// The "scientific string" of the General Decimal Arithmetic.
    fn canonical(&self) -> String {
        match self.point() {
            -5.. if self.exponent <= 0 => self.plain(),
            point => format!("{}E{:+}", self.mantissa(), point - 1),
        }
    }

    /// Sorts as the absolute value does.
    fn magnitude(&self) -> Option<(i64, &str)> {
        (self.digits != "0").then(|| (self.point(), self.digits.trim_end_matches('0')))
    }
}

/// Reads the commonest numbers, which print as they were written without being kept.
fn parse_short(text: &[u8]) -> Option<f64> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    if unsigned.is_empty() || unsigned.len() > SAFE_DIGITS {
        return None;
    }
    let (mut whole, mut scale) = (0u64, None);
    for &byte in unsigned {
        match (byte, scale) {
            (b'0'..=b'9', _) => {
                (whole, scale) = (
                    whole * 10 + u64::from(byte - b'0'),
                    scale.map(|scale| scale * 10),
                )
            }
            (b'.', None) => scale = Some(1u64),
            _ => return None,
        }
    }
    // Both are exact, so the quotient is rounded correctly.
    let value = whole as f64 / scale.unwrap_or(1) as f64;
    let prints_alike = scale.is_none() || (whole % 10 != 0 && value >= 1e-4);
    prints_alike.then_some(if unsigned.len() < text.len() {
        -value
    } else {
        value
    })
}

/// Beyond JSON, it takes what jq does: `+1`, `01`, `.5`, `5.`, `nan` and `infinity`.
pub fn parse(text: &[u8]) -> Option<Value> {
    if let Some(value) = parse_short(text) {
        return Some(value.into());
    }
    let text = str::from_utf8(text).ok()?;
    let value: f64 = text.parse().ok()?;
    let decimal = text
        .contains(|letter: char| letter.is_ascii_digit())
        .then(|| Decimal::parse(text))
        .flatten();
    Some(match decimal.and_then(Decimal::within_range) {
        Some(decimal) => Value::Literal(Rc::new(Literal {
            value,
            text: decimal.canonical(),
        })),
        None => value.into(),
    })
}

/// With the fewest digits that give it back. JSON has no infinity and no NaN.
pub fn write(number: f64, out: &mut Vec<u8>) {
    let whole = number as i64;
    if whole as f64 == number && number.abs() < 1e15 && (whole != 0 || number.is_sign_positive()) {
        return append(out, itoa::Buffer::new().format(whole).as_bytes());
    } else if number.is_nan() {
        return out.extend_from_slice(b"null");
    } else if (1e-4..1e15).contains(&number.abs()) {
        return out.extend_from_slice(number.to_string().as_bytes());
    }
    let Some(decimal) = Decimal::parse(&format!("{:e}", number.clamp(f64::MIN, f64::MAX))) else {
        return;
    };
    let text = match decimal.point() {
        -3.. if decimal.exponent <= SAFE_DIGITS as i64 => decimal.plain(),
        point => format!("{}e{:+03}", decimal.mantissa(), point - 1),
    };
    out.extend_from_slice(text.as_bytes());
}

/// Keeps the digits of a literal.
pub fn negated(number: &Value) -> Option<Value> {
    let Value::Literal(literal) = number else {
        return Some((0.0 - number.number()?).into());
    };
    let is_zero = Decimal::parse(&literal.text)?.magnitude().is_none();
    let text = match literal.text.strip_prefix('-') {
        Some(positive) => positive.into(),
        None if is_zero => literal.text.clone(),
        None => format!("-{}", literal.text),
    };
    Some(Value::Literal(Rc::new(Literal {
        value: 0.0 - literal.value,
        text,
    })))
}

/// Orders two numbers that are the same as doubles.
pub fn compare_digits(left: &Value, right: &Value) -> Ordering {
    let decimals = Decimal::parse(&left.to_string()).zip(Decimal::parse(&right.to_string()));
    let Some((left, right)) = decimals else {
        return Ordering::Equal;
    };
    match (
        left.magnitude().filter(|_| left.is_negative),
        right.magnitude().filter(|_| right.is_negative),
    ) {
        (None, None) => left.magnitude().cmp(&right.magnitude()),
        (left, right) => right.cmp(&left),
    }
}
