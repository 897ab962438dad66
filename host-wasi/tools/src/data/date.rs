use crate::support::dates::parse_date;
use crate::support::prelude::*;
use jiff::tz::TimeZone;
use tellin_text::printf::{strftime, time_zone};

options! {
    mod opt;
    DATE = "-d, --date=STRING": "print this time, such as 2024-03-01, @0 or '2 days ago'",
    FILE = "-f, --file=FILE": "print the time on each line of FILE",
    REFERENCE = "-r, --reference=FILE": "print when FILE was modified",
    UTC = "-u, --utc, --universal": "use UTC",
    ISO_8601 = "-I[UNIT], --iso-8601[=UNIT]": "ISO 8601, to date, hours, minutes, seconds or ns",
    RFC_3339 = "--rfc-3339=UNIT": "RFC 3339, to date, seconds or ns",
    RFC_EMAIL = "-R, --rfc-email, --rfc-2822": "as in mail",
}

pub const DATE: Utility = utility!(
    date,
    "Usage: date [OPTION]... [+FORMAT]
Print the time, in a format of strftime.",
    opt
);

fn format(args: &Arguments) -> Outcome<&[u8]> {
    expect_operands(args, 0, 1)?;
    let option = args.last_of(&[opt::ISO_8601, opt::RFC_3339, opt::RFC_EMAIL]);
    let unit = option.and_then(|option| args.value(option)).filter(|unit| !unit.is_empty()).unwrap_or(b"date");
    Ok(match (args.operands.first().map(Vec::as_slice), option) {
        (Some([b'+', format @ ..]), None) => format,
        (Some([b'+', ..]), Some(_)) => fail!("multiple output formats specified"),
        (Some(other), _) => fail!("invalid date {}", quote_value(other)),
        (None, None) => b"%a %b %e %H:%M:%S %Z %Y",
        (None, Some(opt::RFC_EMAIL)) => b"%a, %d %b %Y %T %z",
        (None, Some(option)) => match (option, choose(option, unit, &["date", "hours", "minutes", "seconds", "ns"])?) {
            (_, "date") => b"%F",
            (_, "hours") => b"%FT%H%:z",
            (_, "minutes") => b"%FT%R%:z",
            (opt::ISO_8601, "seconds") => b"%FT%T%:z",
            (opt::ISO_8601, _) => b"%FT%T,%N%:z",
            (_, "seconds") => b"%F %T%:z",
            _ => b"%F %T.%N%:z",
        },
    })
}

async fn date(cx: &mut Context, args: &Arguments) -> Outcome {
    let (format, zone) = (format(args)?, if args.has(opt::UTC) { TimeZone::UTC } else { cx.time_zone().await });
    let now = match args.value(opt::REFERENCE) {
        Some(path) => cx.os.stat(path).map_err(|error| format!("{}: {error}", maybe_quote(path)))?.modified,
        None => cx.os.now(),
    };
    let listed = if let Some(path) = args.value(opt::FILE) { Some(cx.contents(path).await?) } else { None };
    for text in
        listed.as_ref().map_or(vec![args.value(opt::DATE).unwrap_or(b"now")], |listed| lines(listed, b'\n').collect())
    {
        // As in `TZ="Asia/Tokyo" 09:00`, the text may name the zone that it is in.
        let named = text.strip_prefix(b"TZ=\"").and_then(|rest| rest.split_at_checked(memchr::memchr(b'"', rest)?));
        let parsed = match named {
            Some((name, rest)) => parse_date(&rest[1..], now, &time_zone(&*cx.os, Some(name)).await),
            None => parse_date(text, now, &zone),
        };
        if let Some(time) = cx.check(parsed.ok_or_else(|| format!("invalid date {}", quote_value(text)))) {
            strftime(format, time, &zone, &mut cx.out);
            cx.out.push(b'\n');
        }
        cx.breathe().await?;
    }
    Ok(())
}
