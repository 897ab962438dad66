//! Counts and sizes, as options take them and reports show them.

use std::str::FromStr;
use tellin_text::bytes::append;

const UNITS: &[u8] = b"KMGTPEZY";

pub fn parse<T: FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.trim_ascii_start().parse().ok()
}

/// Splits `text` after its leading digits.
pub fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// A whole number, which saturates.
pub fn parse_count(text: &[u8]) -> Option<u64> {
    let (digits, rest) = split_digits(text);
    (!digits.is_empty() && rest.is_empty()).then(|| parse(digits).unwrap_or(u64::MAX))
}

/// A count with an optional multiplier, such as `10K`, `2MiB` or `5GB`.
pub fn parse_size(text: &[u8]) -> Option<u64> {
    let (digits, suffix) = split_digits(text.strip_prefix(b"+").unwrap_or(text));
    let multiplier = match suffix {
        b"" if digits.is_empty() => return None,
        b"" | b"c" => 1,
        b"w" => 2,
        b"b" => 512,
        [unit, rest @ ..] => {
            let power = UNITS
                .iter()
                .position(|&known| known == unit.to_ascii_uppercase())?
                as u32
                + 1;
            let base: u64 = match rest {
                b"" | b"iB" => 1024,
                b"B" => 1000,
                _ => return None,
            };
            base.saturating_pow(power)
        }
    };
    Some(parse_count(digits).unwrap_or(1).saturating_mul(multiplier))
}

/// As `ls -h` shows it: rounded up, with one decimal below ten.
pub fn human_size(bytes: u64, base: u64) -> String {
    if bytes < base {
        return bytes.to_string();
    }
    let (mut unit, mut power) = (u128::from(base), 0);
    while u128::from(bytes).div_ceil(unit) >= base.into() {
        unit *= u128::from(base);
        power += 1;
    }
    let letter = if (base, power) == (1000, 0) {
        'k'
    } else {
        UNITS[power].into()
    };
    match (u128::from(bytes) * 10).div_ceil(unit) {
        tenths @ ..100 => format!("{}.{}{letter}", tenths / 10, tenths % 10),
        _ => format!("{}{letter}", u128::from(bytes).div_ceil(unit)),
    }
}

/// How `ls`, `du` and `df` show sizes.
#[derive(Clone)]
pub enum SizeFormat {
    Human { base: u64 },
    Blocks { size: u64, suffix: String },
}

impl SizeFormat {
    pub fn blocks(size: u64) -> Self {
        Self::Blocks {
            size,
            suffix: String::new(),
        }
    }

    /// What the utility's own variable asks for, or else `BLOCK_SIZE`.
    pub fn inherited(cx: &super::context::Context, variable: &str) -> Option<Self> {
        Self::parse(cx.var(variable).or(cx.var("BLOCK_SIZE"))?).ok()
    }

    /// Reads the value of `--block-size`. A bare unit is also shown after each number.
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        match text {
            b"human-readable" => return Ok(Self::Human { base: 1024 }),
            b"si" => return Ok(Self::Human { base: 1000 }),
            _ => {}
        }
        // A leading quote asks for groups of digits, which the C locale does not have.
        let text = text.strip_prefix(b"'").unwrap_or(text);
        let size = parse_size(text).filter(|&size| size > 0);
        let size =
            size.ok_or_else(|| format!("invalid --block-size argument '{}'", text.escape_ascii()))?;
        let suffix = if text[0].is_ascii_digit() {
            String::new()
        } else {
            text.escape_ascii()
                .to_string()
                .to_ascii_uppercase()
                .replace("KB", "kB")
                .replace("IB", "iB")
        };
        Ok(Self::Blocks { size, suffix })
    }

    pub fn show(&self, bytes: u64) -> String {
        match self {
            Self::Human { base } => human_size(bytes, *base),
            Self::Blocks { size, suffix } => format!("{}{suffix}", bytes.div_ceil(*size)),
        }
    }
}

/// Appends `number`, right-aligned in `width` columns.
#[inline]
pub fn push_number(out: &mut Vec<u8>, number: u64, width: usize) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    push_spaces(out, width.saturating_sub(digits.len()));
    append(out, digits.as_bytes());
}

#[inline]
pub fn push_spaces(out: &mut Vec<u8>, count: usize) {
    const FEW: [u8; 16] = [b' '; 16];
    let end = out.len() + count;
    if count <= FEW.len() {
        out.extend_from_slice(&FEW);
    }
    out.resize(end, b' ');
}

/// A small generator whose seed replays its sequence (SplitMix64).
pub struct Random(pub u64);

impl Random {
    pub fn from_host(os: &dyn tellin_os::Os) -> Self {
        let mut seed = [0; 8];
        os.fill_random(&mut seed);
        Self(u64::from_le_bytes(seed))
    }

    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        ((u128::from(self.bits()) * u128::from(limit)) >> 64) as u64
    }
}
