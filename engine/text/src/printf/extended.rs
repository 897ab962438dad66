//! Decimals as x86's `long double` holds them. bash prints from that, and it decides which way `%.2f` takes 2.345.

use std::fmt::{self, Display, Formatter, LowerExp};

/// With more, the fraction's bits would not fit in a `u128`.
const MOST_DECIMALS: usize = 18;

/// The exact digits of a positive number that has 64 significant bits.
pub struct Extended {
    /// In ASCII. The first is a zero, which leaves room for a carry.
    digits: Vec<u8>,
    point: usize,
    /// Its bits, with the point after the first four, and their power of two.
    pub(super) binary: (u64, i64),
}

impl Extended {
    /// The magnitude of a plain decimal such as `-12.5`, unless it is zero or has too many digits.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text)
            .ok()?
            .trim_start()
            .trim_start_matches(['+', '-']);
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let fraction =
            Some(fraction.trim_end_matches('0')).filter(|digits| digits.len() <= MOST_DECIMALS)?;
        let scaled = u128::from(
            [whole, fraction]
                .concat()
                .parse::<u64>()
                .ok()
                .filter(|&scaled| scaled > 0)?,
        );
        let divisor = 5u128.pow(fraction.len() as u32);
        let mut shift = 63 + divisor.ilog2() - scaled.ilog2();
        shift += u32::from((scaled << shift) / divisor < 1 << 63);
        // The divisor is odd, so there is never a tie.
        let mantissa = ((scaled << shift) + divisor / 2) / divisor;
        let bits = shift + fraction.len() as u32;
        let mut digits = format!("0{}", mantissa >> bits).into_bytes();
        let (point, mask) = (digits.len(), (1 << bits) - 1);
        let mut rest = mantissa & mask;
        while rest > 0 {
            digits.push(b'0' + ((rest * 10) >> bits) as u8);
            rest = (rest * 10) & mask;
        }
        let carry = (mantissa >> 64) as u32;
        let binary = (
            (mantissa >> carry) as u64,
            60 + i64::from(carry) - i64::from(bits),
        );
        Some(Self {
            digits,
            point,
            binary,
        })
    }

    /// The first `count` digits, rounded half to even.
    fn rounded(&self, count: usize) -> String {
        let mut digits = self.digits.clone();
        digits.resize(digits.len().max(count + 1), b'0');
        let dropped = digits.split_off(count);
        let is_tie = dropped[0] == b'5' && dropped[1..].iter().all(|&digit| digit == b'0');
        let rounds_up = if is_tie {
            digits[count - 1] % 2 == 1
        } else {
            dropped[0] >= b'5'
        };
        if let Some(last) = digits
            .iter()
            .rposition(|&digit| digit != b'9')
            .filter(|_| rounds_up)
        {
            digits[last] += 1;
            digits[last + 1..].fill(b'0');
        }
        digits.into_iter().map(char::from).collect()
    }
}

fn write_with_point(out: &mut Formatter, (whole, fraction): (&str, &str)) -> fmt::Result {
    write!(
        out,
        "{whole}{}{fraction}",
        if fraction.is_empty() { "" } else { "." }
    )
}

impl Display for Extended {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let digits = self.rounded(self.point + out.precision().unwrap_or(0));
        let spare = usize::from(digits.starts_with('0'));
        write_with_point(out, digits[spare..].split_at(self.point - spare))
    }
}

impl LowerExp for Extended {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let leading_zeros =
            |digits: &[u8]| digits.iter().take_while(|&&digit| digit == b'0').count();
        let count = 1 + out.precision().unwrap_or(0);
        let digits = self.rounded(leading_zeros(&self.digits) + count);
        let first = leading_zeros(digits.as_bytes());
        write_with_point(out, digits[first..first + count].split_at(1))?;
        write!(out, "e{}", self.point as i64 - 1 - first as i64)
    }
}
