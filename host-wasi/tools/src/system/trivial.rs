//! Utilities that do next to nothing.

use crate::support::prelude::*;
use std::time::Duration;
use tellin_text::printf::parse_float_prefix;

pub const TRUE: Utility = utility!(
    succeed,
    "Usage: true
Succeed."
)
.unparsed();

pub const FALSE: Utility = utility!(
    refuse,
    "Usage: false
Fail."
)
.unparsed();

options! {
    mod sync;
    @no_effect
    "-d, --data": "data and metadata are written together",
    "-f, --file-system": "data and metadata are written together",
}

pub const SYNC: Utility = utility!(
    sync,
    "Usage: sync [OPTION] [FILE]...
Wait until files are on lasting storage.",
    sync
);

pub const YES: Utility = utility!(
    yes,
    "Usage: yes [STRING]...
Print a line again and again."
);

pub const SLEEP: Utility = utility!(
    sleep,
    "Usage: sleep NUMBER[s|m|h|d]...
Wait for a time."
);

options! {
    mod clear;
    KEEP_SCROLLBACK = "-x": "keep the scrollback",
}

pub const CLEAR: Utility = utility!(
    clear,
    "Usage: clear [-x]
Clear the terminal.",
    clear
);

pub const TPUT: Utility = utility!(
    tput,
    "Usage: tput CAPABILITY [NUMBER]
Print a terminal's size, or what sets its colours, as for an xterm with 256 of them.

Capabilities  cols lines colors setaf setab bold dim smul rmul rev sgr0 el civis cnorm"
)
.failing_with(2);

async fn succeed(_: &mut Context, _: &Arguments) -> Outcome {
    Ok(())
}

async fn refuse(_: &mut Context, _: &Arguments) -> Outcome {
    Err(Failure::Status(1))
}

async fn sync(cx: &mut Context, args: &Arguments) -> Outcome {
    for path in &args.operands {
        match Reader::open(&cx.os, path).await {
            Ok(file) => cx.os.sync(file.fd())?,
            Err(error) => cx.error(format!("error opening {}: {error}", quote(path))),
        }
    }
    Ok(())
}

async fn yes(cx: &mut Context, args: &Arguments) -> Outcome {
    let mut line = if args.operands.is_empty() {
        b"y".to_vec()
    } else {
        args.operands.join(&b' ')
    };
    line.push(b'\n');
    let block = line.repeat(8192usize.div_ceil(line.len()));
    loop {
        cx.out
            .send(&block)
            .await
            .map_err(|error| format!("standard output: {error}"))?;
        cx.breathe().await?;
    }
}

/// Reads a time such as `1.5` or `2m`.
pub fn parse_seconds(text: &[u8]) -> Option<Duration> {
    let (value, length) = parse_float_prefix(text);
    let unit = match &text[length..] {
        b"" | b"s" => 1.0,
        b"m" => 60.0,
        b"h" => 3600.0,
        b"d" => 86400.0,
        _ => return None,
    };
    (length > 0 && value >= 0.0)
        .then(|| Duration::try_from_secs_f64(value * unit).unwrap_or(Duration::MAX))
}

async fn sleep(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, usize::MAX)?;
    let mut total = Duration::ZERO;
    for text in &args.operands {
        let Some(time) = parse_seconds(text) else {
            usage!("invalid time interval {}", quote_value(text))
        };
        total = total.saturating_add(time);
    }
    cx.os.sleep(total).await;
    Ok(())
}

async fn tput(cx: &mut Context, args: &Arguments) -> Outcome {
    const FIXED: [(&str, &str); 9] = [
        ("bold", "[1m"),
        ("dim", "[2m"),
        ("smul", "[4m"),
        ("rmul", "[24m"),
        ("rev", "[7m"),
        ("sgr0", "(B\x1b[m"),
        ("el", "[K"),
        ("civis", "[?25l"),
        ("cnorm", "[?12l\x1b[?25h"),
    ];
    expect_operands(args, 1, 2)?;
    cx.var("TERM")
        .ok_or("No value for $TERM and no -T specified".to_owned())?;
    let (columns, rows) = cx.os.terminal_size(tellin_os::STDERR).unwrap_or((80, 24));
    let (name, colour) = (
        show(&args.operands[0]),
        args.operands.get(1).and_then(|number| parse::<u8>(number)),
    );
    let layer = if name == "setaf" { 3 } else { 4 };
    match (&*name, colour) {
        ("cols", _) => writeln!(cx.out, "{columns}"),
        ("lines", _) => writeln!(cx.out, "{rows}"),
        ("colors", _) => writeln!(cx.out, "256"),
        ("setaf" | "setab", Some(colour @ ..8)) => write!(cx.out, "\x1b[{layer}{colour}m"),
        ("setaf" | "setab", Some(colour @ ..16)) => {
            write!(cx.out, "\x1b[{}{}m", layer + 6, colour - 8)
        }
        ("setaf" | "setab", Some(colour)) => write!(cx.out, "\x1b[{layer}8;5;{colour}m"),
        _ => {
            cx.trouble = 4;
            let (_, code) = FIXED
                .iter()
                .find(|(known, _)| *known == name)
                .ok_or_else(|| cx.lacking(format!("unknown terminfo capability '{name}'")))?;
            write!(cx.out, "\x1b{code}");
        }
    }
    Ok(())
}

async fn clear(cx: &mut Context, args: &Arguments) -> Outcome {
    if cx.var("TERM").is_none() {
        cx.note("TERM environment variable not set.".into());
        return Err(Failure::Status(1));
    }
    cx.out.put(if args.has(clear::KEEP_SCROLLBACK) {
        b"\x1b[H\x1b[2J"
    } else {
        b"\x1b[H\x1b[2J\x1b[3J"
    });
    Ok(())
}
