use crate::support::prelude::*;
use jiff::tz::TimeZone;
use tellin_text::printf::format_date;

options! {
    mod opt;
    DATE = "-d, --date=STRING": "print this time, such as 2024-03-01, @0 or '2 days ago'",
    FILE = "-f, --file=FILE": "print the time on each line of FILE",
    REFERENCE = "-r, --reference=FILE": "print when FILE was modified",
    SET = "-s, --set=STRING": "print this time, and fail to set the clock to it",
    RESOLUTION = "--resolution": "print the clock's smallest step",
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
    let styles = [opt::ISO_8601, opt::RFC_3339, opt::RFC_EMAIL];
    if args
        .flags
        .iter()
        .filter(|flag| styles.contains(&flag.name))
        .count()
        > 1
    {
        fail!("multiple output formats specified");
    }
    let option = args.last_of(&styles);
    let unit = option
        .and_then(|option| args.value(option))
        .filter(|unit| !unit.is_empty())
        .unwrap_or(b"date");
    Ok(match (args.operands.first().map(Vec::as_slice), option) {
        (Some([b'+', format @ ..]), None) => format,
        (Some([b'+', ..]), Some(_)) => fail!("multiple output formats specified"),
        (Some(other), _) => fail!("invalid date {}", quote_value(other)),
        (None, None) if args.has(opt::RESOLUTION) => b"%s.%N",
        (None, None) => b"%a %b %e %H:%M:%S %Z %Y",
        (None, Some(opt::RFC_EMAIL)) => b"%a, %d %b %Y %T %z",
        (None, Some(option)) => match (
            option,
            choose(option, unit, &["date", "hours", "minutes", "seconds", "ns"])?,
        ) {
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
    let (format, zone) = (
        format(args)?,
        if args.has(opt::UTC) {
            TimeZone::UTC
        } else {
            cx.time_zone().await
        },
    );
    let sources = [
        opt::DATE,
        opt::FILE,
        opt::REFERENCE,
        opt::RESOLUTION,
        opt::SET,
    ];
    if sources.iter().filter(|&&source| args.has(source)).count() > 1 {
        usage!("the options to specify dates for printing are mutually exclusive");
    } else if args.has(opt::SET) {
        cx.error(format!("cannot set date: {}", Errno::NotPermitted));
    }
    let now = match args.value(opt::REFERENCE) {
        Some(path) => {
            cx.os
                .stat(path)
                .map_err(|error| format!("{}: {error}", maybe_quote(path)))?
                .modified
        }
        None if args.has(opt::RESOLUTION) => tellin_os::Time {
            seconds: 0,
            nanoseconds: 1,
        },
        None => cx.os.now(),
    };
    let listed = if let Some(path) = args.value(opt::FILE) {
        Some(cx.contents(path).await?)
    } else {
        None
    };
    for text in listed.as_ref().map_or(
        vec![
            args.value(opt::DATE)
                .or(args.value(opt::SET))
                .unwrap_or(b"now"),
        ],
        |listed| lines(listed, b'\n').collect(),
    ) {
        let parsed = cx.read_date(text, now, &zone).await;
        if let Some(time) =
            cx.check(parsed.ok_or_else(|| format!("invalid date {}", quote_value(text))))
        {
            format_date(format, time, &zone, &mut cx.out);
            cx.out.push(b'\n');
        }
        cx.breathe().await?;
    }
    Ok(())
}
