use crate::support::prelude::*;
use tellin_text::bytes::same;
use tellin_text::printf::Spec;
use tellin_text::regex::{Flavor, Regex, RegexOptions};

options! {
    mod opt;
    BODY_NUMBERING = "-b, --body-numbering=STYLE": "a (all), t (not empty), n (none), or pREGEX",
    HEADER_NUMBERING = "-h, --header-numbering=STYLE": "likewise, after a line of \\:\\:\\:",
    FOOTER_NUMBERING = "-f, --footer-numbering=STYLE": "likewise, after a line of \\:",
    LINE_INCREMENT = "-i, --line-increment=NUMBER": "the step",
    NUMBER_FORMAT = "-n, --number-format=FORMAT": "ln, rn or rz",
    JOIN_BLANK_LINES = "-l, --join-blank-lines=NUMBER": "with the style a, count NUMBER empty lines as one",
    SECTION_DELIMITER = "-d, --section-delimiter=CC": "sections start with CC, not with \\:",
    NO_RENUMBER = "-p, --no-renumber": "do not start again in each section",
    NUMBER_SEPARATOR = "-s, --number-separator=STRING": "put STRING after each number",
    STARTING_LINE_NUMBER = "-v, --starting-line-number=NUMBER": "the first number",
    NUMBER_WIDTH = "-w, --number-width=NUMBER": "the width of the numbers",
}

pub const NL: Utility = utility!(
    nl,
    "Usage: nl [OPTION]... [FILE]...
Number lines.",
    opt
);

/// Which lines get a number.
enum Style {
    All,
    NotEmpty,
    None,
    Matching(Box<Regex>),
}

impl Style {
    fn numbers(&self, line: &[u8]) -> bool {
        match self {
            Self::All => true,
            Self::NotEmpty => !line.is_empty(),
            Self::None => false,
            Self::Matching(regex) => regex.is_match(line),
        }
    }
}

async fn nl(cx: &mut Context, args: &Arguments) -> Outcome {
    let style = |option, default: &'static [u8]| {
        let pattern: &[u8] = match args.value(option).unwrap_or(default) {
            b"a" => return Ok(Style::All),
            b"t" => return Ok(Style::NotEmpty),
            b"n" => return Ok(Style::None),
            [b'p', pattern @ ..] => pattern,
            other => usage!("invalid numbering style: {}", quote_value(other)),
        };
        let options = RegexOptions {
            utf8: cx.utf8 && pattern != b".",
            ..RegexOptions::new(Flavor::Basic)
        };
        Ok(Style::Matching(Box::new(
            Regex::new(pattern, options).map_err(|error| error.to_string())?,
        )))
    };
    let styles = [
        style(opt::FOOTER_NUMBERING, b"n")?,
        style(opt::BODY_NUMBERING, b"t")?,
        style(opt::HEADER_NUMBERING, b"n")?,
    ];
    let signed = |option| {
        args.value(option).map_or(Ok(1), |text| {
            parse::<i64>(text).ok_or_else(|| format!("invalid number: {}", quote_value(text)))
        })
    };
    let (first, step, separator) = (
        signed(opt::STARTING_LINE_NUMBER)?,
        signed(opt::LINE_INCREMENT)?,
        args.value(opt::NUMBER_SEPARATOR).unwrap_or(b"\t"),
    );
    let format = choose(
        "--number-format",
        args.value(opt::NUMBER_FORMAT).unwrap_or(b"rn"),
        &["ln", "rn", "rz"],
    )?;
    let width = width_option(args, opt::NUMBER_WIDTH, "line number field width", 6)?;
    let spec = Spec {
        left: format == "ln",
        zero: format == "rz",
        width,
        ..Spec::default()
    };
    let (mut number, mut section, mut empty_lines) = (first, 1, 0);
    let joined = width_option(args, opt::JOIN_BLANK_LINES, "line number of blank lines", 1)?;
    let joins = [
        opt::FOOTER_NUMBERING,
        opt::BODY_NUMBERING,
        opt::HEADER_NUMBERING,
    ]
    .map(|option| args.value(option) == Some(b"a"));
    let delimiter = match args.value(opt::SECTION_DELIMITER).unwrap_or(br"\:") {
        &[only] => vec![only, b':'],
        given => given.to_vec(),
    };
    let marks = [1, 2, 3].map(|count| delimiter.repeat(count));
    let each = &mut |mut line: &[u8], out: &mut Writer| {
        empty_lines = if line.is_empty() && joins[section] {
            (empty_lines + 1) % joined
        } else {
            0
        };
        if let Some(started) = marks
            .iter()
            .position(|mark| same(mark, line) && !line.is_empty())
        {
            (section, line) = (started, b"");
            number = if args.has(opt::NO_RENUMBER) {
                number
            } else {
                first
            };
        } else if empty_lines == 0 && styles[section].numbers(line) {
            match u64::try_from(number) {
                Ok(number) if !spec.left && !spec.zero => push_number(out, number, width),
                _ => spec.integer(b'd', number, out),
            }
            out.put(separator);
            number = number.saturating_add(step);
        } else {
            push_spaces(out, width + separator.len());
        }
        out.line(line);
    };
    cx.filter_lines(&args.operands, b'\n', each).await?;
    for style in &styles {
        if let Style::Matching(regex) = style {
            regex.check()?;
        }
    }
    Ok(())
}
