//! Conversions such as `%5d` and `%.3g`.

use super::extended::Extended;
use super::short;
use crate::bytes::append;
use std::fmt::{Display, LowerExp};

trait Magnitude: Display + LowerExp {}

impl Magnitude for f64 {}
impl Magnitude for Extended {}

/// A magnitude as `%a` shows it: sixteen hexadecimal digits with the point after the first, and a power of two.
type Binary = (u64, i64);

/// A double has one bit before the point.
fn binary(value: f64) -> Binary {
    let (biased, fraction) = (
        value.abs().to_bits() >> 52,
        value.to_bits() & ((1 << 52) - 1),
    );
    let exponent = if value == 0.0 {
        0
    } else {
        biased.max(1) as i64 - 1023
    };
    ((u64::from(biased != 0) << 52 | fraction) << 8, exponent)
}

/// A `long double` has four.
fn widened((digits, exponent): Binary) -> Binary {
    let shift = digits.leading_zeros() % 64;
    (digits << shift, exponent - i64::from(shift))
}

/// The flags, width and precision of one conversion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spec {
    pub left: bool,
    pub plus: bool,
    pub space: bool,
    pub alternate: bool,
    pub zero: bool,
    pub width: usize,
    pub precision: Option<usize>,
}

/// Past this many decimals every digit of a double is zero.
const MAX_DECIMALS: usize = 1100;

impl Spec {
    /// Widths and precisions are cut to this, so that one conversion cannot exhaust memory.
    pub const MAX_WIDTH: usize = 1 << 26;

    /// Reads what follows a `%`, up to the conversion letter, and returns it with the count of bytes read.
    /// `star` supplies the number for each `*`.
    pub fn parse(text: &[u8], mut star: impl FnMut() -> i64) -> (Self, usize) {
        let mut spec = Self::default();
        let mut at = 0;
        loop {
            match text.get(at) {
                Some(b'-') => spec.left = true,
                Some(b'+') => spec.plus = true,
                Some(b' ') => spec.space = true,
                Some(b'#') => spec.alternate = true,
                Some(b'0') => spec.zero = true,
                Some(b'\'') => {}
                _ => break,
            }
            at += 1;
        }
        let mut number = |at: &mut usize| {
            if text.get(*at) == Some(&b'*') {
                *at += 1;
                return star();
            }
            let digits = text[*at..].iter().take_while(|byte| byte.is_ascii_digit());
            digits.fold(0i64, |value, digit| {
                *at += 1;
                value
                    .saturating_mul(10)
                    .saturating_add((digit - b'0').into())
            })
        };
        let bounded = |value: i64| value.unsigned_abs().min(Self::MAX_WIDTH as u64) as usize;
        let width = number(&mut at);
        spec.left |= width < 0;
        spec.width = bounded(width);
        if text.get(at) == Some(&b'.') {
            at += 1;
            let precision = number(&mut at);
            spec.precision = (precision >= 0).then(|| bounded(precision));
        }
        while matches!(text.get(at), Some(b'h' | b'l' | b'L' | b'j' | b'z' | b't')) {
            at += 1;
        }
        (spec, at)
    }

    /// `%s`, with the width and precision counting bytes.
    pub fn string(&self, text: &[u8], out: &mut Vec<u8>) {
        let text = &text[..self
            .precision
            .map_or(text.len(), |most| most.min(text.len()))];
        self.pad(b"", 0, text, false, out);
    }

    /// `%d`, `%i`, `%u`, `%o`, `%x` or `%X`. The unsigned ones take `value`'s bits.
    pub fn integer(&self, conversion: u8, value: i64, out: &mut Vec<u8>) {
        let signed = matches!(conversion, b'd' | b'i');
        let mut decimal = itoa::Buffer::new();
        let other;
        let mut digits = match conversion {
            b'o' | b'x' | b'X' => {
                other = match conversion {
                    b'o' => format!("{value:o}"),
                    b'x' => format!("{value:x}"),
                    _ => format!("{value:X}"),
                };
                &other
            }
            _ => decimal.format(if signed {
                value.unsigned_abs()
            } else {
                value as u64
            }),
        };
        if value == 0 && self.precision == Some(0) {
            digits = "";
        }
        let zeros = self
            .precision
            .map_or(0, |least| least.saturating_sub(digits.len()));
        let prefix = match conversion {
            _ if signed => self.sign(value < 0),
            b'o' if self.alternate && zeros == 0 && digits != "0" => "0",
            b'x' if self.alternate && value != 0 => "0x",
            b'X' if self.alternate && value != 0 => "0X",
            _ => "",
        };
        self.pad(
            prefix.as_bytes(),
            zeros,
            digits.as_bytes(),
            self.precision.is_none(),
            out,
        );
    }

    /// `%f`, `%e`, `%g` or `%a`, in either case.
    pub fn float(&self, conversion: u8, value: f64, out: &mut Vec<u8>) {
        let (precision, buffer) = (self.precision.unwrap_or(6), &mut short::Buffer::default());
        let digits = match conversion {
            b'f' if !self.alternate => short::fixed(value.abs(), precision, buffer),
            b'g' if !self.alternate => short::general(value.abs(), precision.max(1), buffer),
            _ => None,
        };
        match digits {
            Some(digits) => self.pad(
                self.sign(value.is_sign_negative()).as_bytes(),
                0,
                digits,
                true,
                out,
            ),
            None => self.float_with(conversion, value, &value.abs(), binary(value), out),
        }
    }

    /// Like [`Spec::float`], with the precision of a `long double` if `text`, which spells `value`, is a plain decimal.
    pub fn long_float(&self, conversion: u8, value: f64, text: &[u8], out: &mut Vec<u8>) {
        match Extended::parse(text) {
            Some(magnitude) => {
                self.float_with(conversion, value, &magnitude, magnitude.binary, out)
            }
            None if matches!(conversion, b'a' | b'A') => {
                self.float_with(conversion, value, &value.abs(), widened(binary(value)), out)
            }
            None => self.float(conversion, value, out),
        }
    }

    fn float_with(
        &self,
        conversion: u8,
        value: f64,
        magnitude: &dyn Magnitude,
        binary: Binary,
        out: &mut Vec<u8>,
    ) {
        let precision = self.precision.unwrap_or(6);
        let mut prefix = self.sign(value.is_sign_negative()).to_owned();
        let mut body = match conversion.to_ascii_lowercase() {
            _ if value.is_nan() => "nan".into(),
            _ if value.is_infinite() => "inf".into(),
            b'f' => fixed(magnitude, precision, self.alternate),
            b'e' => {
                let (mantissa, exponent) = scientific(magnitude, precision, self.alternate);
                format!("{mantissa}e{exponent:+03}")
            }
            b'a' => {
                prefix += "0x";
                hexadecimal(binary, self.precision, self.alternate)
            }
            _ => general(magnitude, precision.max(1), self.alternate),
        };
        if conversion.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            body.make_ascii_uppercase();
        }
        self.pad(
            prefix.as_bytes(),
            0,
            body.as_bytes(),
            value.is_finite(),
            out,
        );
    }

    fn sign(&self, negative: bool) -> &'static str {
        match () {
            () if negative => "-",
            () if self.plus => "+",
            () if self.space => " ",
            () => "",
        }
    }

    fn pad(&self, prefix: &[u8], zeros: usize, body: &[u8], may_zero: bool, out: &mut Vec<u8>) {
        let fill = self.width.saturating_sub(prefix.len() + zeros + body.len());
        if fill + zeros == 0 {
            append(out, prefix);
            return append(out, body);
        }
        let (before, zeros, after) = match () {
            () if self.left => (0, zeros, fill),
            () if self.zero && may_zero => (0, zeros + fill, 0),
            () => (fill, zeros, 0),
        };
        out.resize(out.len() + before, b' ');
        out.extend_from_slice(prefix);
        out.resize(out.len() + zeros, b'0');
        out.extend_from_slice(body);
        out.resize(out.len() + after, b' ');
    }
}

fn widen(mut digits: String, decimals: usize, keep_point: bool) -> String {
    if decimals == 0 && keep_point {
        digits.push('.');
    }
    digits + &"0".repeat(decimals.saturating_sub(MAX_DECIMALS))
}

fn fixed(value: &dyn Magnitude, decimals: usize, keep_point: bool) -> String {
    widen(
        format!("{value:.*}", decimals.min(MAX_DECIMALS)),
        decimals,
        keep_point,
    )
}

fn scientific(value: &dyn Magnitude, decimals: usize, keep_point: bool) -> (String, i64) {
    let text = format!("{value:.*e}", decimals.min(MAX_DECIMALS));
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (
        widen(mantissa.into(), decimals, keep_point),
        exponent.parse().unwrap_or(0),
    )
}

fn general(value: &dyn Magnitude, significant: usize, keep_zeros: bool) -> String {
    let trim = |digits: String| {
        if keep_zeros || !digits.contains('.') {
            return digits;
        }
        digits
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned()
    };
    let (mantissa, exponent) = scientific(value, significant - 1, keep_zeros);
    if (-4..significant as i64).contains(&exponent) {
        trim(fixed(
            value,
            (significant as i64 - 1 - exponent) as usize,
            keep_zeros,
        ))
    } else {
        format!("{}e{exponent:+03}", trim(mantissa))
    }
}

fn hexadecimal(
    (digits, mut exponent): Binary,
    precision: Option<usize>,
    keep_point: bool,
) -> String {
    const PLACES: usize = 15;
    let (mut digits, dropped) = (
        u128::from(digits),
        4 * PLACES.saturating_sub(precision.unwrap_or(PLACES)),
    );
    if dropped > 0 {
        digits =
            (digits + (1 << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped << dropped;
    }
    if digits > u64::MAX.into() {
        (digits, exponent) = (digits >> 4, exponent + 4);
    }
    let text = format!("{:016x}", digits as u64);
    let (first, places) = (&text[..1], text[1..].trim_end_matches('0'));
    let zeros = "0".repeat(precision.unwrap_or(0).saturating_sub(places.len()));
    let has_point = keep_point || places.len() + zeros.len() > 0;
    format!(
        "{first}{}{places}{zeros}p{exponent:+}",
        if has_point { "." } else { "" }
    )
}

/// Reads as much of a number as `strtod` would, and returns it with the count of bytes read, 0 if there is none.
pub fn parse_float_prefix(text: &[u8]) -> (f64, usize) {
    let run = |from: usize, accept: fn(&u8) -> bool| {
        from + text[from..].iter().take_while(|b| accept(b)).count()
    };
    let after_sign = |at: usize| at + usize::from(matches!(text.get(at), Some(b'+' | b'-')));
    let start = run(0, u8::is_ascii_whitespace);
    let unsigned = after_sign(start);
    let has = |word: &[u8]| {
        text[unsigned..]
            .get(..word.len())
            .is_some_and(|found| found.eq_ignore_ascii_case(word))
    };
    let hex = has(b"0x")
        && text
            .get(unsigned + 2 + usize::from(has(b"0x.")))
            .is_some_and(u8::is_ascii_hexdigit);
    let (digit, mark): (fn(&u8) -> bool, u8) = if hex {
        (u8::is_ascii_hexdigit, b'p')
    } else {
        (u8::is_ascii_digit, b'e')
    };
    let first = unsigned + if hex { 2 } else { 0 };
    let point = run(first, digit);
    let last = if text.get(point) == Some(&b'.') {
        run(point + 1, digit)
    } else {
        point
    };
    let mut end = last;
    if text
        .get(last)
        .is_some_and(|byte| byte.eq_ignore_ascii_case(&mark))
    {
        let exponent = after_sign(last + 1);
        end = Some(run(exponent, u8::is_ascii_digit))
            .filter(|&end| end > exponent)
            .unwrap_or(last);
    }
    if let Some(word) = [&b"infinity"[..], b"inf", b"nan"]
        .into_iter()
        .find(|word| has(word))
    {
        end = unsigned + word.len();
    }
    let ascii = |range: std::ops::Range<usize>| str::from_utf8(&text[range]).unwrap_or("");
    if !hex {
        return ascii(start..end)
            .parse()
            .map_or((0.0, 0), |value| (value, end));
    }
    let digits = ascii(first..last)
        .chars()
        .filter_map(|digit| digit.to_digit(16));
    let mantissa = digits.fold(0.0, |value, digit| value * 16.0 + f64::from(digit));
    let exponent: f64 = if end > last {
        ascii(last + 1..end).parse().unwrap_or(0.0)
    } else {
        0.0
    };
    let exponent = exponent - 4.0 * last.saturating_sub(point + 1) as f64;
    let value = libm::ldexp(mantissa, exponent as i32);
    (if text[start] == b'-' { -value } else { value }, end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_double_has_four_bits_before_its_hexadecimal_point() {
        for (flags, text, expected) in [
            ("", "1", "0x8p-3"),
            ("", "0.1", "0xc.ccccccccccccccdp-7"),
            ("", "1e3", "0xf.ap+6"),
            (".0", "15.9", "0x1p+4"),
            ("#", "0", "0x0.p+0"),
        ] {
            let (spec, mut out) = (Spec::parse(flags.as_bytes(), || 0).0, Vec::new());
            spec.long_float(b'a', text.parse().unwrap(), text.as_bytes(), &mut out);
            assert_eq!(str::from_utf8(&out), Ok(expected));
        }
    }

    #[test]
    fn short_numbers_are_printed_as_any_others() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let scale = format!("1e{}", random.i32(-8..20)).parse::<f64>().unwrap();
            let magnitude = match random.u8(..5) {
                0 => f64::from(random.u16(..)) / f64::from(1 << random.u8(..12)),
                1 => f64::from_bits(scale.to_bits() - 2 + random.u64(..5)),
                2 => scale * (1.0 - 0.5 / f64::from(10u32.pow(random.u32(..9)))),
                3 => f64::from_bits(random.u64(..)),
                _ => scale * random.f64(),
            };
            let value = if random.bool() { magnitude } else { -magnitude };
            let spec = Spec {
                precision: Some(random.usize(..22)),
                width: random.usize(..12),
                zero: random.bool(),
                ..Spec::default()
            };
            for conversion in *b"fg" {
                let (mut quick, mut plain) = (Vec::new(), Vec::new());
                spec.float(conversion, value, &mut quick);
                spec.float_with(conversion, value, &value.abs(), binary(value), &mut plain);
                assert_eq!(
                    str::from_utf8(&quick),
                    str::from_utf8(&plain),
                    "{value:e} {spec:?}"
                );
            }
        }
    }
}
