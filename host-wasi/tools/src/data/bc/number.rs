//! Decimal numbers of any size, with bc's rules for scale.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive, Zero};
use std::cmp::Ordering;

/// Nothing interrupts one operation, so the size of numbers bounds how long it can take.
pub const MAX_DIGITS: u32 = 100_000;
const MAX_LIBRARY_DIGITS: u32 = 5000;

pub type Computed = Result<Number, &'static str>;

#[derive(Clone, Default)]
pub struct Number {
    /// The value times ten to the scale.
    digits: BigInt,
    pub scale: u32,
}

fn ten_to(power: u32) -> BigInt {
    BigInt::from(10).pow(power)
}

impl Number {
    pub fn whole(value: u32) -> Self {
        Self {
            digits: value.into(),
            scale: 0,
        }
    }

    pub fn parse(text: &[u8], base: u32) -> Self {
        let value = |byte: &u8| {
            char::from(*byte).to_digit(36).map(|digit| {
                if text.len() > 1 {
                    digit.min(base - 1)
                } else {
                    digit
                }
            })
        };
        let digits = text
            .iter()
            .filter_map(value)
            .fold(BigInt::ZERO, |sum, digit| sum * base + digit);
        let scale = memchr::memchr(b'.', text).map_or(0, |point| text.len() - point - 1) as u32;
        Self {
            digits: digits * ten_to(scale) / BigInt::from(base).pow(scale),
            scale,
        }
    }

    fn at_scale(&self, scale: u32) -> BigInt {
        match scale.cmp(&self.scale) {
            Ordering::Equal => self.digits.clone(),
            Ordering::Greater => &self.digits * ten_to(scale - self.scale),
            Ordering::Less => &self.digits / ten_to(self.scale - scale),
        }
    }

    fn truncated(&self, scale: u32) -> Self {
        Self {
            digits: self.at_scale(scale),
            scale,
        }
    }

    /// Whether work on it takes long enough to yield after each step.
    pub fn is_large(&self) -> bool {
        self.digits.bits() > 1000 || self.scale > 300
    }

    pub fn is_zero(&self) -> bool {
        self.digits.is_zero()
    }

    pub fn to_integer(&self) -> i64 {
        self.at_scale(0)
            .to_i64()
            .unwrap_or(if self.digits.is_negative() {
                i64::MIN
            } else {
                i64::MAX
            })
    }

    pub fn length(&self) -> u32 {
        (self.digits.magnitude().to_string().len() as u32).max(self.scale)
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let scale = self.scale.max(other.scale);
        self.at_scale(scale).cmp(&other.at_scale(scale))
    }

    fn times(&self, other: &Self) -> Self {
        Self {
            digits: &self.digits * &other.digits,
            scale: self.scale + other.scale,
        }
    }

    pub fn apply(&self, operator: u8, other: &Self, scale: u32) -> Computed {
        let wider = self.scale.max(other.scale);
        let result = match operator {
            b'+' => Self {
                digits: self.at_scale(wider) + other.at_scale(wider),
                scale: wider,
            },
            b'-' => Self {
                digits: self.at_scale(wider) - other.at_scale(wider),
                scale: wider,
            },
            b'*' => self
                .times(other)
                .truncated((self.scale + other.scale).min(wider.max(scale))),
            b'/' if other.is_zero() => return Err("Divide by zero"),
            b'%' if other.is_zero() => return Err("Modulo by zero"),
            b'/' => Self {
                digits: self.at_scale(scale + other.scale) / &other.digits,
                scale,
            },
            b'%' => self.apply(b'-', &self.apply(b'/', other, scale)?.times(other), scale)?,
            _ => {
                let power = other.to_integer();
                let count = u32::try_from(power.unsigned_abs()).ok().filter(|&count| {
                    u64::from(count) * self.digits.bits().max(self.scale.into())
                        < 6 * u64::from(MAX_DIGITS)
                });
                let count = count.ok_or("exponent too large in raise")?;
                let exact = Self {
                    digits: self.digits.pow(count),
                    scale: self.scale * count,
                };
                if power < 0 {
                    Self::whole(1).apply(b'/', &exact, scale)?
                } else {
                    exact.truncated(exact.scale.min(self.scale.max(scale)))
                }
            }
        };
        if result.digits.bits() > 10 * u64::from(MAX_DIGITS) / 3 {
            Err("a number has more than 100000 digits")
        } else {
            Ok(result)
        }
    }

    pub fn square_root(&self, scale: u32) -> Computed {
        let scale = scale.max(self.scale);
        match self.compare(&Self::whole(1)) {
            _ if self.digits.is_negative() => Err("Square root of a negative number"),
            Ordering::Equal => Ok(Self::whole(1)),
            _ => Ok(Self {
                digits: self.at_scale(2 * scale).sqrt(),
                scale,
            }),
        }
    }

    /// `s`, `c`, `a`, `l` or `e`, worked with spare digits and then cut to `scale`.
    pub fn library(&self, function: u8, scale: u32) -> Computed {
        let size = if function == b'e' {
            self.to_integer().unsigned_abs() / 2
        } else {
            self.length().into()
        };
        let places = u32::try_from(u64::from(scale) + size + 30)
            .ok()
            .filter(|&places| places < MAX_LIBRARY_DIGITS)
            .ok_or("the library works to 5000 digits")?;
        let (fixed, x) = (
            Fixed {
                one: ten_to(places),
            },
            self.at_scale(places),
        );
        let digits = match function {
            b'l' if !x.is_positive() => {
                return Ok(Self {
                    digits: 1 - ten_to(scale),
                    scale: 0,
                }
                .truncated(scale));
            }
            b'l' => fixed.logarithm(x),
            b'e' => fixed.exponential(x),
            b'a' => fixed.arctangent(x),
            _ => {
                let x: BigInt = x % (fixed.arctangent(fixed.one.clone()) * 8);
                let (first, start) = if function == b's' {
                    (x.clone(), 1)
                } else {
                    (fixed.one.clone(), 0)
                };
                let square = -fixed.times(&x, &x);
                Fixed::series(first, &|term, index| {
                    fixed.times(term, &square) / ((2 * index + start) * (2 * index + start - 1))
                })
            }
        };
        Ok(Self {
            digits,
            scale: places,
        }
        .truncated(scale))
    }

    pub fn format(&self, base: u32) -> String {
        if self.is_zero() {
            return "0".into();
        }
        let (unit, width) = (ten_to(self.scale), (base - 1).to_string().len());
        let (mut whole, mut fraction) = self.digits.abs().div_rem(&unit);
        let digit = |value: BigInt| {
            if base > 16 {
                format!(" {value:0width$}")
            } else {
                value.to_str_radix(base)
            }
        };
        let mut parts = Vec::new();
        while !whole.is_zero() {
            let (higher, lowest) = if base > 16 {
                whole.div_rem(&base.into())
            } else {
                (BigInt::ZERO, whole)
            };
            parts.push(digit(lowest));
            whole = higher;
        }
        parts.push(if self.digits.is_negative() {
            "-".into()
        } else {
            String::new()
        });
        parts.reverse();
        parts.extend((self.scale > 0).then(|| ".".into()));
        if base == 10 && self.scale > 0 {
            let digits = fraction.to_string();
            return parts.concat() + &"0".repeat(self.scale as usize - digits.len()) + &digits;
        }
        let mut reached = BigInt::from(1);
        while reached < unit {
            let next;
            ((next, fraction), reached) = ((fraction * base).div_rem(&unit), reached * base);
            parts.push(digit(next));
        }
        parts.concat().replace(". ", ".").to_ascii_uppercase()
    }
}

/// Arithmetic on multiples of the reciprocal of `one`.
struct Fixed {
    one: BigInt,
}

impl Fixed {
    fn times(&self, a: &BigInt, b: &BigInt) -> BigInt {
        a * b / &self.one
    }

    /// Adds terms, each made from the one before and its number, until they vanish.
    fn series(first: BigInt, next: &dyn Fn(&BigInt, u64) -> BigInt) -> BigInt {
        let (mut sum, mut term, mut index) = (BigInt::ZERO, first, 0);
        while !term.is_zero() {
            (sum, index) = (sum + &term, index + 1);
            term = next(&term, index);
        }
        sum
    }

    /// The sum of `x * ratio^n / (2n + 1)`.
    fn odd_series(&self, x: BigInt, ratio: &BigInt) -> BigInt {
        Self::series(x, &|term, index| {
            self.times(term, ratio) * (2 * index - 1) / (2 * index + 1)
        })
    }

    fn exponential(&self, x: BigInt) -> BigInt {
        let halvings = (&x / &self.one).bits() + 2;
        let small = x / (1u64 << halvings);
        (0..halvings).fold(
            Self::series(self.one.clone(), &|term, index| {
                self.times(term, &small) / index
            }),
            |value, _| self.times(&value, &value),
        )
    }

    fn logarithm(&self, x: BigInt) -> BigInt {
        let roots = (x.bits().abs_diff(self.one.bits()) + 1).ilog2() + 4;
        let x = (0..roots).fold(x, |x, _| (x * &self.one).sqrt());
        let ratio = (&x - &self.one) * &self.one / (x + &self.one);
        self.odd_series(ratio.clone(), &self.times(&ratio, &ratio)) * (2u64 << roots)
    }

    fn arctangent(&self, x: BigInt) -> BigInt {
        let x = (0..4).fold(x, |x, _| {
            &x * &self.one / (&self.one + (&x * &x + &self.one * &self.one).sqrt())
        });
        self.odd_series(x.clone(), &-self.times(&x, &x)) * 16
    }
}
