//! Turns the options into a pattern, and a way to print its matches.

use super::{common, opt};
use crate::search::searcher::{Binary, Palette, Report, Searcher, Settings};
use crate::support::numbers::parse_count;
use crate::support::prelude::*;
use tellin_text::regex::{Checks, Extent, Flavor, Regex, RegexOptions};

/// The colours that `GREP_COLORS` and the older `GREP_COLOR` ask for.
fn palette(cx: &Context) -> Outcome<Palette> {
    let older = cx
        .var("GREP_COLOR")
        .filter(|code| !code.is_empty())
        .map(|code| format!("mt={}:", show(code)));
    let chosen = older.unwrap_or_default() + &show(cx.var("GREP_COLORS").unwrap_or_default());
    let entries: Vec<_> = chosen
        .split(':')
        .map(|entry| entry.split_once('=').unwrap_or((entry, "")))
        .collect();
    if entries
        .iter()
        .any(|&(name, code)| name == "rv" || (matches!(name, "sl" | "cx") && !code.is_empty()))
    {
        return Err(cx.unsupported("sl, cx or rv in GREP_COLORS"));
    }
    let erases = !entries.iter().any(|(name, _)| *name == "ne");
    let start = |names: &[&str], usual: &str| match entries
        .iter()
        .rfind(|entry| names.contains(&entry.0))
        .map_or(usual, |entry| entry.1)
    {
        "" => String::new(),
        code => format!("\x1b[{code}m{}", if erases { "\x1b[K" } else { "" }),
    };
    Ok(Palette {
        matched: start(&["mt", "ms"], "01;31"),
        name: start(&["fn"], "35"),
        line: start(&["ln"], "32"),
        column: String::new(),
        offset: start(&["bn"], "32"),
        separator: start(&["se"], "36"),
        reset: if erases { "\x1b[m\x1b[K" } else { "\x1b[m" },
    })
}

/// The patterns from `-e`, `-f` or the first operand, and the operands that remain.
pub async fn patterns<'a>(
    cx: &Context,
    args: &'a Arguments,
) -> Outcome<(Vec<Vec<u8>>, &'a [Vec<u8>])> {
    // To grep, each line is a pattern.
    let split = |text: &[u8]| {
        text.split(|&byte| byte == b'\n' && cx.name != "rg")
            .map(<[u8]>::to_vec)
            .collect::<Vec<_>>()
    };
    if !args.has_any(&[common::REGEXP, common::FILE]) {
        let Some((first, files)) = args.operands.split_first() else {
            usage!("no pattern given")
        };
        return Ok((split(first), files));
    }
    let mut patterns: Vec<_> = args.values(common::REGEXP).flat_map(split).collect();
    for path in args.values(common::FILE) {
        patterns.extend(lines(&cx.contents(path).await?, b'\n').map(<[u8]>::to_vec));
    }
    Ok((patterns, &args.operands))
}

/// Sets the options about context, which `rg` shares.
pub fn read_context(
    args: &Arguments,
    separator: Option<&[u8]>,
    settings: &mut Settings,
) -> Outcome {
    let lines = |option| match args.value(option).or(args
        .last_of(&[common::CONTEXT, opt::NUMBER])
        .and_then(|option| args.value(option)))
    {
        None => Ok(0),
        Some(text) => match parse_count(text) {
            Some(count) => Ok(usize::try_from(count).unwrap_or(usize::MAX)),
            None => Err(format!("{}: invalid context length argument", show(text))),
        },
    };
    (settings.before, settings.after) = (
        lines(common::BEFORE_CONTEXT)?,
        lines(common::AFTER_CONTEXT)?,
    );
    settings.group_separator = separator
        .filter(|_| {
            args.has_any(&[
                common::AFTER_CONTEXT,
                common::BEFORE_CONTEXT,
                common::CONTEXT,
                opt::NUMBER,
            ])
        })
        .map(<[u8]>::to_vec);
    settings.most = match args.value(common::MAX_COUNT) {
        None | Some([b'-', ..]) => None,
        Some(text) => Some(parse_count(text).ok_or("invalid max count".to_owned())?),
    };
    Ok(())
}

pub(super) fn searcher(cx: &Context, args: &Arguments, patterns: &[Vec<u8>]) -> Outcome<Searcher> {
    let flavors = [
        opt::EXTENDED_REGEXP,
        opt::FIXED_STRINGS,
        opt::BASIC_REGEXP,
        opt::PERL_REGEXP,
    ];
    if flavors.iter().filter(|&&option| args.has(option)).count() > 1 {
        fail!("conflicting matchers specified");
    }
    let flavor = match args.last_of(&flavors) {
        Some(opt::EXTENDED_REGEXP) => Flavor::Extended,
        Some(opt::FIXED_STRINGS) => Flavor::Fixed,
        Some(opt::PERL_REGEXP) => Flavor::GrepPerl,
        _ => Flavor::Basic,
    };
    if flavor == Flavor::GrepPerl && patterns.iter().any(|pattern| *pattern != patterns[0]) {
        fail!("the -P option only supports a single pattern");
    }
    let by_lines = !args.has(opt::NULL_DATA);
    let options = RegexOptions {
        flavor,
        ignore_case: args.last_of(&[opt::IGNORE_CASE, opt::NO_IGNORE_CASE])
            == Some(opt::IGNORE_CASE),
        utf8: cx.utf8,
        multiline: by_lines && flavor != Flavor::GrepPerl,
        within_lines: by_lines,
        checks: Checks::Grep,
        gnu_operators: true,
        extent: if args.has(opt::LINE_REGEXP) {
            Extent::Line
        } else if args.has(opt::WORD_REGEXP) {
            Extent::Word
        } else {
            Extent::Anywhere
        },
    };
    let patterns: Vec<&[u8]> = patterns.iter().map(Vec::as_slice).collect();
    let regex = Regex::any_of(&patterns, options).map_err(|error| error.to_string())?;
    let binary = match args.last_of(&[opt::TEXT, opt::SKIP_BINARY, opt::BINARY_FILES]) {
        Some(opt::BINARY_FILES) => choose(
            opt::BINARY_FILES,
            args.value(opt::BINARY_FILES).unwrap_or_default(),
            &["binary", "text", "without-match"],
        )?,
        Some(opt::TEXT) => "text",
        Some(_) => "without-match",
        None => "binary",
    };
    let mut settings = Settings {
        report: match args.has(opt::COUNT) {
            _ if args.has_any(&[
                opt::QUIET,
                opt::FILES_WITH_MATCHES,
                opt::FILES_WITHOUT_MATCH,
            ]) =>
            {
                Report::Nothing
            }
            true => Report::Count,
            false => Report::Lines,
        },
        binary: match binary {
            "text" => Binary::Text,
            "binary" => Binary::Summarise,
            _ => Binary::Skip,
        },
        delimiter: line_end(args, opt::NULL_DATA),
        whole_blocks: by_lines && flavor != Flavor::GrepPerl,
        strict_encoding: cx.utf8 && !matches!(binary, "text"),
        invert: args.has(opt::INVERT_MATCH),
        only_matching: args.has(opt::ONLY_MATCHING),
        line_numbers: args.has(opt::LINE_NUMBER),
        byte_offsets: args.has(opt::BYTE_OFFSET),
        null_after_name: args.has(opt::NULL),
        initial_tab: args.has(opt::INITIAL_TAB),
        palette: match args.value(opt::COLOR) {
            Some(b"always" | b"yes" | b"force") => Some(palette(cx)?),
            Some(b"" | b"auto" | b"tty" | b"if-tty") => cx
                .os
                .is_terminal(cx.out.fd())
                .then(|| palette(cx))
                .transpose()?,
            None | Some(b"never" | b"no" | b"none") => None,
            Some(other) => usage!("invalid argument {} for ‘--color’", quote_value(other)),
        },
        ..Settings::default()
    };
    let is_separated = args.last_of(&[opt::GROUP_SEPARATOR, opt::NO_GROUP_SEPARATOR])
        != Some(opt::NO_GROUP_SEPARATOR);
    read_context(
        args,
        is_separated.then_some(args.value(opt::GROUP_SEPARATOR).unwrap_or(b"--")),
        &mut settings,
    )?;
    Ok(Searcher {
        regex,
        settings,
        printed: false,
    })
}
