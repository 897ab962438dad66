use crate::support::prelude::*;
use tellin_text::printf::{Spec, parse_float_prefix};

options! {
    mod opt;
    FORMAT = "-f, --format=FORMAT": "use a printf format for floating-point numbers",
    SEPARATOR = "-s, --separator=STRING": "put STRING between the numbers, not a newline",
    EQUAL_WIDTH = "-w, --equal-width": "pad with leading zeros",
}

pub const SEQ: Utility = utility!(
    seq,
    "Usage: seq [OPTION]... [FIRST [INCREMENT]] LAST
Print a sequence of numbers.",
    opt
)
.options_first()
.rewriting(protect_negative_numbers);

fn protect_negative_numbers(args: &mut Vec<Vec<u8>>) {
    let mut at = 0;
    while let Some(arg) = args.get(at) {
        match &arg[..] {
            [b'-', b'0'..=b'9' | b'.', ..] => return args.insert(at, b"--".to_vec()),
            b"-f" | b"-s" | b"--format" | b"--separator" => at += 2,
            [b'-', _, ..] if arg != b"--" => at += 1,
            _ => return,
        }
    }
}

struct Operand {
    value: f64,
    integer: Option<i128>,
    decimals: usize,
    /// Of the sign and the digits before the point.
    whole_width: usize,
}

impl Operand {
    fn new(text: &[u8]) -> Outcome<Self> {
        let number = text.trim_ascii_start();
        let (value, length) = parse_float_prefix(number);
        if length == 0 || length < number.len() || value.is_nan() {
            usage!("invalid floating point argument: {}", quote_value(text));
        }
        let written = show(number.strip_prefix(b"+").unwrap_or(number)).to_ascii_lowercase();
        let (mantissa, exponent) = written
            .split_once('e')
            .filter(|_| !written.contains('x'))
            .unwrap_or((&written, "0"));
        let exponent = exponent.parse::<isize>().unwrap_or(0).clamp(-400, 400);
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let whole_width = whole
            .len()
            .max(1 + usize::from(whole.starts_with('-')))
            .saturating_add_signed(exponent)
            .max(1);
        Ok(Self {
            value,
            integer: written.parse().ok(),
            decimals: fraction.len().saturating_add_signed(-exponent),
            whole_width,
        })
    }
}

struct Format {
    before: Vec<u8>,
    spec: Spec,
    conversion: u8,
    after: Vec<u8>,
}

impl Format {
    fn parse(text: &[u8]) -> Outcome<Self> {
        let (mut literal, mut found, mut rest) = (Vec::new(), None, text);
        while let [byte, tail @ ..] = rest {
            if *byte != b'%' || tail.starts_with(b"%") {
                literal.push(*byte);
                rest = &tail[usize::from(*byte == b'%')..];
                continue;
            }
            let (spec, length) = Spec::parse(tail, || 0);
            match tail.get(length) {
                _ if found.is_some() => {
                    fail!("format {} has too many % directives", quote_value(text))
                }
                Some(letter) if b"aefgAEFG".contains(letter) => {
                    found = Some((std::mem::take(&mut literal), spec, *letter))
                }
                Some(letter) => fail!(
                    "format {} has unknown %{} directive",
                    quote_value(text),
                    letter.escape_ascii()
                ),
                None => fail!("format {} ends in %", quote_value(text)),
            }
            rest = &tail[length + 1..];
        }
        let Some((before, spec, conversion)) = found else {
            fail!("format {} has no % directive", quote_value(text))
        };
        Ok(Self {
            before,
            spec,
            conversion,
            after: literal,
        })
    }
}

/// Counts up by ones, in decimal digits. Each number is copied as one fixed block and the excess cut off.
async fn count_up(out: &mut Writer, first: u64, last: u64, separator: u8) -> Outcome {
    let mut digits = [0; 24];
    let mut length = 0;
    for number in first..=last {
        if length > 0 && digits[length - 1] != b'9' {
            digits[length - 1] += 1;
        } else {
            let mut buffer = itoa::Buffer::new();
            let text = buffer.format(number).as_bytes();
            length = text.len();
            digits[..length].copy_from_slice(text);
            digits[length] = separator;
            if out.is_full() {
                out.flush().await?;
            }
        }
        let end = out.len() + length + 1;
        out.put(&digits);
        out.truncate(end);
    }
    out.pop();
    out.push(b'\n');
    Ok(())
}

async fn seq(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, 3)?;
    let count = args.operands.len();
    let operand =
        |index: usize, given: bool| Operand::new(if given { &args.operands[index] } else { b"1" });
    let (first, step, last) = (
        operand(0, count > 1)?,
        operand(1, count > 2)?,
        operand(count - 1, true)?,
    );
    if step.value == 0.0 {
        usage!(
            "invalid Zero increment value: {}",
            quote_value(&args.operands[1])
        );
    }
    if args.has(opt::FORMAT) && args.has(opt::EQUAL_WIDTH) {
        usage!("format string may not be specified when printing equal width strings");
    }
    let separator = args.value(opt::SEPARATOR).unwrap_or(b"\n");
    let decimals = first.decimals.max(step.decimals);
    let width =
        first.whole_width.max(last.whole_width) + if decimals > 0 { decimals + 1 } else { 0 };
    let width = if args.has(opt::EQUAL_WIDTH) {
        width.min(1000)
    } else {
        0
    };
    let format = match args.value(opt::FORMAT) {
        Some(text) => Format::parse(text)?,
        None => {
            let spec = Spec {
                zero: true,
                width,
                precision: Some(decimals),
                ..Spec::default()
            };
            Format {
                before: Vec::new(),
                spec,
                conversion: b'f',
                after: Vec::new(),
            }
        }
    };
    let bound = last.integer.unwrap_or(if step.value > 0.0 {
        last.value.floor()
    } else {
        last.value.ceil()
    } as i128);
    let integers = first
        .integer
        .zip(step.integer)
        .filter(|_| !args.has(opt::FORMAT));
    if let (Some((start @ 0.., 1)), &[separator], 0) = (integers, separator, width)
        && let (Ok(start), Ok(end)) = (u64::try_from(start), u64::try_from(bound))
        && start <= end
    {
        return count_up(&mut cx.out, start, end, separator).await;
    }
    let is_imprecise = first.value + step.value == first.value
        || (!args.has(opt::FORMAT) && first.whole_width + decimals > 15);
    if integers.is_none() && is_imprecise {
        return Err(cx.unsupported("counting with more than 15 digits of precision"));
    }
    // Allows for the error in a step such as 0.1.
    let steps = ((last.value - first.value) / step.value + 1e-9).floor();
    let mut index = 0u64;
    loop {
        let between = if index > 0 { separator } else { b"" };
        if let Some((start, step)) = integers {
            let number = step
                .checked_mul(index.into())
                .and_then(|offset| start.checked_add(offset));
            let Some(number) = number.filter(|&number| {
                if step > 0 {
                    number <= bound
                } else {
                    number >= bound
                }
            }) else {
                break;
            };
            cx.out.put(between);
            match i64::try_from(number) {
                Ok(number) => Spec {
                    precision: None,
                    ..format.spec
                }
                .integer(b'd', number, &mut cx.out),
                Err(_) => write!(cx.out, "{number:0width$}"),
            }
        } else if index as f64 <= steps {
            cx.out.put(between);
            cx.out.put(&format.before);
            let value = first.value + index as f64 * step.value;
            let is_zero = index > 0 && value.abs() < step.value.abs() * 1e-9;
            format.spec.float(
                format.conversion,
                if is_zero { 0.0 } else { value },
                &mut cx.out,
            );
            cx.out.put(&format.after);
        } else {
            break;
        }
        index += 1;
        if cx.out.is_full() {
            cx.out.flush().await?;
        }
    }
    cx.out.put(if index > 0 { b"\n" } else { b"" });
    Ok(())
}
