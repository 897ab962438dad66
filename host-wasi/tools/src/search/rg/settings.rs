//! Turns the options into a pattern, and a way to print its matches.

use super::colors;
use super::options::opt;
use crate::search::grep::read_context;
use crate::search::searcher::{Piece, Report, Searcher, Settings};
use crate::sed::convert_escapes;
use crate::support::prelude::*;
use tellin_text::regex::{Extent, Flavor, Regex, RegexOptions};

fn replacement(mut text: &[u8], regex: &Regex) -> Vec<Piece> {
    let (names, mut pieces) = (regex.group_names(), Vec::new());
    while let Some(&byte) = text.split_off_first() {
        let braced = usize::from(text.starts_with(b"{"));
        let name = &text[braced..][..text[braced..]
            .iter()
            .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_')
            .count()];
        if byte != b'$'
            || name.is_empty()
            || (braced == 1 && text.get(1 + name.len()) != Some(&b'}'))
        {
            text = &text[usize::from(byte == b'$' && text.starts_with(b"$"))..];
            pieces.push(Piece::Text(vec![byte]));
            continue;
        }
        let named = || {
            names
                .iter()
                .position(|known| known.as_ref().is_some_and(|known| known.as_bytes() == name))
        };
        pieces.extend(
            parse(name)
                .or_else(named)
                .filter(|&group| group < names.len())
                .map(Piece::Group),
        );
        text = &text[name.len() + 2 * braced..];
    }
    pieces
}

/// Whether a capital stands for itself, and not in `\W`, `\p{Lu}`, a flag or a group's name.
fn has_capital(pattern: &str) -> bool {
    let mut rest = pattern;
    while let Some(character) = rest.chars().next() {
        let through = |ends: &[char]| rest.find(ends).map_or(rest.len(), |end| end + 1);
        let length = match rest.as_bytes() {
            [b'\\', b'p' | b'P' | b'x' | b'u' | b'U', b'{', ..] => through(&['}']),
            [b'\\', b'p' | b'P', ..] => 3,
            [b'\\', b'x', ..] => 4,
            [b'\\', ..] => 2,
            [b'(', b'?', b'=' | b'!', ..] | [b'(', b'?', b'<', b'=' | b'!', ..] => 3,
            [b'(', b'?', ..] => through(&[':', ')', '>']),
            _ if character.is_uppercase() => return true,
            _ => 1,
        };
        rest = &rest[rest.ceil_char_boundary(length)..];
    }
    false
}

/// Whether it has a newline outside brackets, which no line could match.
fn names_newline(pattern: &[u8]) -> bool {
    let (mut rest, mut brackets) = (pattern, 0usize);
    while let Some(&byte) = rest.split_off_first() {
        match (
            byte,
            if byte == b'\\' {
                rest.split_off_first()
            } else {
                None
            },
        ) {
            (b'\n', _) | (_, Some(b'n')) if brackets == 0 => return true,
            (b'[', _) => brackets += 1,
            (b']', _) => brackets = brackets.saturating_sub(1),
            _ => {}
        }
    }
    false
}

fn regex(args: &Arguments, patterns: &[Vec<u8>], flavor: Flavor) -> Result<Regex, String> {
    let (is_fixed, spanning) = (flavor == Flavor::Fixed, args.has(opt::MULTILINE));
    let is_cased = |pattern: &Vec<u8>| match String::from_utf8_lossy(pattern) {
        text if is_fixed => text.chars().any(char::is_uppercase),
        text => has_capital(&text),
    };
    let options = RegexOptions {
        ignore_case: match args.last_of(&[opt::IGNORE_CASE, opt::CASE_SENSITIVE, opt::SMART_CASE]) {
            Some(opt::SMART_CASE) => !patterns.iter().any(is_cased),
            option => option == Some(opt::IGNORE_CASE),
        },
        utf8: !args.has(opt::NO_UNICODE),
        multiline: true,
        extent: match args.last_of(&[opt::LINE_REGEXP, opt::WORD_REGEXP]) {
            Some(opt::LINE_REGEXP) => Extent::Line,
            Some(_) => Extent::Word,
            None => Extent::Anywhere,
        },
        ..RegexOptions::new(flavor)
    };
    let has_newline = |pattern: &Vec<u8>| {
        if is_fixed {
            pattern.contains(&b'\n')
        } else {
            names_newline(pattern)
        }
    };
    if !spanning
        && !args.has(opt::NULL_DATA)
        && flavor != Flavor::Perl
        && patterns.iter().any(has_newline)
    {
        return Err(
            "the literal \"\\n\" is not allowed in a regex without --multiline (-U)".into(),
        );
    }
    let modes = [
        (opt::MULTILINE_DOTALL, !is_fixed, "(?s)"),
        (opt::CRLF, flavor == Flavor::Rust, "(?R)"),
    ];
    let modes = modes
        .into_iter()
        .filter(|&(option, applies, _)| spanning && applies && args.has(option));
    let prefix: String = modes.map(|(.., mode)| mode).collect();
    let patterns: Vec<_> = patterns
        .iter()
        .map(|pattern| [prefix.as_bytes(), pattern].concat())
        .collect();
    Regex::any_of(
        &patterns.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        options,
    )
    .map_err(|error| error.to_string())
}

fn regex_of_engine(args: &Arguments, patterns: &[Vec<u8>]) -> Outcome<Regex> {
    let engine = match args.last_of(&[opt::PCRE2, opt::AUTO_HYBRID_REGEX, opt::ENGINE]) {
        Some(opt::PCRE2) => "pcre2",
        Some(opt::AUTO_HYBRID_REGEX) => "auto",
        _ => choose(
            opt::ENGINE,
            args.value(opt::ENGINE).unwrap_or(b"default"),
            &["default", "pcre2", "auto"],
        )?,
    };
    Ok(match engine {
        _ if args.has(opt::FIXED_STRINGS) => regex(args, patterns, Flavor::Fixed),
        "pcre2" => regex(args, patterns, Flavor::Perl),
        "auto" => {
            regex(args, patterns, Flavor::Rust).or_else(|_| regex(args, patterns, Flavor::Perl))
        }
        _ => regex(args, patterns, Flavor::Rust).map_err(|error| {
            match regex(args, patterns, Flavor::Perl) {
                Ok(_) if error.contains("not supported") => {
                    error + "\n\n--pcre2 (-P) has look-around and back-references."
                }
                _ => error,
            }
        }),
    }?)
}

fn is_colored(cx: &Context, args: &Arguments, on_terminal: bool) -> Outcome<bool> {
    let when = args
        .value(opt::COLOR)
        .map(|when| choose(opt::COLOR, when, &["always", "ansi", "auto", "never"]));
    Ok(match when.transpose()? {
        Some("always" | "ansi") => true,
        Some("never") => false,
        _ if cx.var("TERM").is_none_or(|name| name == b"dumb") || cx.var("NO_COLOR").is_some() => {
            false
        }
        _ => args.has(opt::PRETTY) || (on_terminal && !args.has(opt::VIMGREP)),
    })
}

pub fn searcher(cx: &Context, args: &Arguments, patterns: &[Vec<u8>]) -> Outcome<Searcher> {
    let (regex, on_terminal) = (
        regex_of_engine(args, patterns)?,
        cx.os.is_terminal(cx.out.fd()),
    );
    let numbers = args.last_of(&[opt::LINE_NUMBER, opt::NO_LINE_NUMBER]);
    let unescaped = |option| args.value(option).map(|text| convert_escapes(text, false));
    let palette = colors::palette(args.values(opt::COLORS))?;
    let mut settings = Settings {
        report: match args.last_of(&[opt::COUNT, opt::COUNT_MATCHES]) {
            _ if args.has(opt::QUIET) => Report::Nothing,
            Some(_) if args.has(opt::INVERT_MATCH) => Report::Count,
            Some(opt::COUNT) if !args.has(opt::ONLY_MATCHING) => Report::Count,
            Some(_) => Report::CountMatches,
            None if args.has_any(&[opt::FILES_WITH_MATCHES, opt::FILES_WITHOUT_MATCH]) => {
                Report::Nothing
            }
            None => Report::Lines,
        },
        delimiter: line_end(args, opt::NULL_DATA),
        crlf: args.has(opt::CRLF),
        like_ripgrep: true,
        whole_blocks: args.has(opt::FIXED_STRINGS) && !args.has_any(&[opt::CRLF, opt::NULL_DATA]),
        spanning: args.has(opt::MULTILINE),
        invert: args.has(opt::INVERT_MATCH),
        only_matching: args.has(opt::ONLY_MATCHING),
        line_per_match: args.has(opt::VIMGREP),
        line_numbers: numbers.map_or_else(
            || on_terminal || args.has_any(&[opt::JSON, opt::PRETTY, opt::COLUMN, opt::VIMGREP]),
            |option| option == opt::LINE_NUMBER,
        ),
        columns: args.has_any(&[opt::COLUMN, opt::VIMGREP]),
        byte_offsets: args.has(opt::BYTE_OFFSET),
        null_after_name: args.has(opt::NULL),
        field_separators: [opt::FIELD_CONTEXT_SEPARATOR, opt::FIELD_MATCH_SEPARATOR].map(unescaped),
        trim: args.has(opt::TRIM),
        max_columns: count_option(args, opt::MAX_COLUMNS, "number of columns")?
            .filter(|&most| most > 0),
        previews: args.has(opt::MAX_COLUMNS_PREVIEW),
        replacement: args
            .value(opt::REPLACE)
            .map(|text| replacement(text, &regex)),
        palette: is_colored(cx, args, on_terminal)?.then_some(palette),
        ..Settings::default()
    };
    settings.json = args.has(opt::JSON) && settings.report == Report::Lines;
    settings.counts_matches =
        settings.report == Report::CountMatches || args.has_any(&[opt::JSON, opt::STATS]);
    let separator = match args.last_of(&[opt::CONTEXT_SEPARATOR, opt::NO_CONTEXT_SEPARATOR]) {
        Some(opt::NO_CONTEXT_SEPARATOR) => None,
        _ => unescaped(opt::CONTEXT_SEPARATOR).or(Some(b"--".into())),
    };
    read_context(args, separator.as_deref(), &mut settings)?;
    settings.passes_all = args.has(opt::PASSTHRU) && settings.report == Report::Lines;
    settings
        .group_separator
        .take_if(|_| settings.before == 0 && settings.after == 0);
    Ok(Searcher {
        regex,
        settings,
        printed: false,
    })
}
