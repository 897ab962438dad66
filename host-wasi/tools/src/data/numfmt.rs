use crate::support::prelude::*;

use tellin_text::bytes::append;
use tellin_text::printf::Spec;

options! {
    mod opt;
    FROM = "--from=UNIT": "read suffixes as si, iec, iec-i or auto",
    TO = "--to=UNIT": "write them as si, iec or iec-i",
    FROM_UNIT = "--from-unit=N": "multiply by N first",
    TO_UNIT = "--to-unit=N": "divide by N last",
    ROUND = "--round=METHOD": "up, down, from-zero (the default), towards-zero or nearest",
    FORMAT = "--format=FORMAT": "such as %8.2f",
    PADDING = "--padding=N": "pad to N columns, on the right if N is negative",
    SUFFIX = "--suffix=SUFFIX": "add SUFFIX, and accept it",
    FIELD = "--field=FIELDS": "convert these fields, not the first",
    DELIMITER = "-d, --delimiter=X": "fields end at X, not at blanks",
    HEADER = "--header[=N]": "pass the first N lines unchanged",
    INVALID = "--invalid=MODE": "abort (the default), fail, warn or ignore",
    ZERO_TERMINATED = "-z, --zero-terminated": "lines end with NUL",
    @no_effect
    "--grouping": "the C locale does not group digits",
}

pub const NUMFMT: Utility = utility!(
    numfmt,
    "Usage: numfmt [OPTION]... [NUMBER]...
Convert numbers to and from such as 1.5K.",
    opt
);

const SUFFIXES: &str = "KMGTPEZY";
const INEXACT: &str = "value too large to be printed exactly";

struct Converter<'a> {
    from: &'static str,
    to: &'static str,
    factor: f64,
    round: fn(f64) -> f64,
    spec: Spec,
    /// The text around the conversion in `--format`.
    around: [&'a [u8]; 2],
    suffix: &'a [u8],
}

impl Converter<'_> {
    /// The number, and how many decimals it should keep.
    fn read(&self, text: &[u8]) -> Result<(f64, usize), String> {
        let bare = text.strip_suffix(self.suffix).unwrap_or(text);
        let (digits, suffix) = bare.split_at(
            bare.iter()
                .take_while(|byte| matches!(byte, b'-' | b'.' | b'0'..=b'9'))
                .count(),
        );
        let value: f64 =
            parse(digits).ok_or_else(|| format!("invalid number: {}", quote_value(text)))?;
        let power = suffix
            .first()
            .and_then(|&letter| SUFFIXES.find(char::from(letter)));
        let base: f64 = match (self.from, power.map(|_| &suffix[1..])) {
            _ if suffix.is_empty() => {
                return Ok((
                    value,
                    memchr::memchr(b'.', digits).map_or(0, |point| digits.len() - point - 1),
                ));
            }
            ("none", Some(_)) => {
                return Err(format!(
                    "rejecting suffix in input: {} (consider using --from)",
                    quote_value(text)
                ));
            }
            ("si" | "auto", Some(b"")) => 1000.0,
            ("iec", Some(b"")) | ("iec-i" | "auto", Some(b"i")) => 1024.0,
            _ => return Err(format!("invalid suffix in input: {}", quote_value(text))),
        };
        Ok((value * base.powi(power.unwrap_or(0) as i32 + 1), 0))
    }

    fn convert(&self, text: &[u8], width: usize, out: &mut Vec<u8>) -> Result<(), String> {
        let (value, decimals) = self.read(text)?;
        let (mut value, mut power, base) = (
            value * self.factor,
            0,
            if self.to == "si" { 1000.0 } else { 1024.0 },
        );
        // Beyond that, only a whole multiple of a power of two is sure to be exact.
        let is_exact = value.abs() < 2f64.powi(53)
            || (self.from.starts_with("iec") && text.last().is_some_and(u8::is_ascii_alphabetic));
        if self.to == "none" && !is_exact {
            return Err(format!(
                "{INEXACT}: {} (consider using --to)",
                quote_value(text)
            ));
        }
        let rounded = |value: f64, decimals: usize| {
            let unit = 10f64.powi(decimals.min(15) as i32);
            // A product such as 1.1 * 10 is a hair above the whole number that it stands for.
            (self.round)((value * unit * 1e6).round() / 1e6) / unit
        };
        while self.to != "none" && value.abs() >= base && power < SUFFIXES.len() {
            (value, power) = (value / base, power + 1);
        }
        value = match (self.to, self.spec.precision) {
            ("none", precision) => rounded(value, precision.unwrap_or(decimals)),
            (_, precision) => rounded(
                value,
                precision.map_or(usize::from(value.abs() < 10.0), |precision| {
                    precision.min(3 * power)
                }),
            ),
        };
        if self.to != "none" && value.abs() >= base && power < SUFFIXES.len() {
            (value, power) = (value / base, power + 1);
        }
        let decimals = self.spec.precision.unwrap_or(if self.to == "none" {
            decimals
        } else {
            usize::from(power > 0 && value.abs() < 10.0)
        });
        let mut number = Vec::with_capacity(32);
        Spec {
            precision: Some(decimals),
            zero: true,
            width: if self.spec.zero { self.spec.width } else { 0 },
            ..Spec::default()
        }
        .float(b'f', value, &mut number);
        number.extend(
            SUFFIXES[power.saturating_sub(1)..power]
                .bytes()
                .chain((power > 0 && self.to == "iec-i").then_some(b'i')),
        );
        out.extend_from_slice(self.around[0]);
        let width = if self.spec.width > 0 {
            self.spec.width
        } else {
            width
        };
        append(&mut number, self.suffix);
        Spec {
            width,
            left: self.spec.left,
            ..Spec::default()
        }
        .string(&number, out);
        out.extend_from_slice(self.around[1]);
        Ok(())
    }
}

fn converter(args: &Arguments) -> Outcome<Converter<'_>> {
    let unit = |option, units| choose(option, args.value(option).unwrap_or(b"none"), units);
    let size = |option| {
        Ok::<_, Failure>(count_option(args, option, "unit size")?.unwrap_or(1).max(1) as f64)
    };
    let format = args.value(opt::FORMAT).unwrap_or(b"%f");
    let start = memchr::memchr(b'%', format)
        .ok_or_else(|| format!("format {} has no % directive", quote_value(format)))?;
    let (mut spec, length) = Spec::parse(&format[start + 1..], || 0);
    let after = format[start + 1 + length..]
        .strip_prefix(b"f")
        .ok_or_else(|| {
            format!(
                "invalid format {}, directive must be %[0]['][-][N][.][N]f",
                quote_value(format)
            )
        })?;
    if let Some(text) = args.value(opt::PADDING) {
        let padding: i16 =
            parse(text).ok_or_else(|| format!("invalid padding value {}", quote_value(text)))?;
        if spec.width == 0 {
            (spec.width, spec.left) = (padding.unsigned_abs().into(), padding < 0);
        }
    }
    let round: fn(f64) -> f64 = match choose(
        opt::ROUND,
        args.value(opt::ROUND).unwrap_or(b"from-zero"),
        &["up", "down", "from-zero", "towards-zero", "nearest"],
    )? {
        "up" => f64::ceil,
        "down" => f64::floor,
        "towards-zero" => f64::trunc,
        "nearest" => f64::round,
        _ => |value| value.abs().ceil().copysign(value),
    };
    Ok(Converter {
        from: unit(opt::FROM, &["none", "auto", "si", "iec", "iec-i"])?,
        to: unit(opt::TO, &["none", "si", "iec", "iec-i"])?,
        factor: size(opt::FROM_UNIT)? / size(opt::TO_UNIT)?,
        round,
        spec,
        around: [&format[..start], after],
        suffix: args.value(opt::SUFFIX).unwrap_or_default(),
    })
}

async fn numfmt(cx: &mut Context, args: &Arguments) -> Outcome {
    let (converter, delimiter) = (
        converter(args)?,
        args.value(opt::DELIMITER).and_then(<[u8]>::first).copied(),
    );
    let fields = crate::text::cut::parse_list(
        args.value(opt::FIELD)
            .map_or(b"1", |list| if list == b"-" { b"1-" } else { list }),
        true,
    )?;
    let invalid = choose(
        opt::INVALID,
        args.value(opt::INVALID).unwrap_or(b"abort"),
        &["abort", "fail", "warn", "ignore"],
    )?;
    let mut header = args
        .value(opt::HEADER)
        .map_or(0, |count| parse(count).unwrap_or(1usize));
    let (mut reader, mut operands) = (cx.input(b"-").await?, args.operands.iter());
    let is_blank = |byte: u8| matches!(byte, b' ' | b'\t' | b'\n');
    cx.trouble = 2;
    while let Some(mut rest) = if args.operands.is_empty() {
        reader
            .next_line(line_end(args, opt::ZERO_TERMINATED))
            .await?
    } else {
        operands.next().map(Vec::as_slice)
    } {
        for index in 0.. {
            let blanks = rest
                .iter()
                .take_while(|&&byte| delimiter.is_none() && is_blank(byte))
                .count();
            let end = blanks
                + rest[blanks..]
                    .iter()
                    .take_while(|&&byte| {
                        delimiter.map_or(!is_blank(byte), |delimiter| byte != delimiter)
                    })
                    .count();
            let is_chosen = header == 0 && fields.iter().any(|range| range.contains(&index));
            let width = if delimiter.is_none() && (blanks > 0 || index > 0) {
                end
            } else {
                0
            };
            match is_chosen.then(|| converter.convert(&rest[blanks..end], width, &mut cx.out)) {
                Some(Ok(())) => {}
                Some(Err(problem)) if problem.starts_with(INEXACT) => {
                    return Err(cx.lacking(problem).into());
                }
                Some(Err(problem)) if invalid == "abort" => fail!("{problem}"),
                other => {
                    if let Some(Err(problem)) = other.filter(|_| invalid != "ignore") {
                        if invalid == "fail" {
                            cx.error(problem)
                        } else {
                            cx.warn(problem)
                        }
                    }
                    cx.out.put(&rest[..end]);
                }
            }
            let Some(more) = rest.get(end + 1..) else {
                break;
            };
            cx.out.push(delimiter.unwrap_or(b' '));
            rest = more;
        }
        header = header.saturating_sub(1);
        cx.out.push(line_end(args, opt::ZERO_TERMINATED));
        cx.out.spill().await?;
    }
    Ok(())
}
