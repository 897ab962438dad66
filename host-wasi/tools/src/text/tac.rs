use crate::support::prelude::*;
use std::ops::Range;
use tellin_text::bytes::rfind_near;
use tellin_text::regex::{Captures, Flavor, Regex, RegexOptions};

options! {
    mod opt;
    BEFORE = "-b, --before": "the separator starts a line",
    SEPARATOR = "-s, --separator=STRING": "use STRING, not a newline",
    REGEX = "-r, --regex": "STRING is a regular expression",
}

pub const TAC: Utility = utility!(
    tac,
    "Usage: tac [OPTION]... [FILE]...
Print each file with its last line first.",
    opt
);

/// The match that starts last. It looks at ever longer ends of the text, so as not to read it all for each line.
fn last_match(regex: &Regex, text: &[u8]) -> Option<Range<usize>> {
    let (mut captures, mut window) = (Captures::default(), 64);
    loop {
        let (mut from, mut last) = (text.len().saturating_sub(window), None);
        while from < text.len()
            && regex.captures_at(text, from, &mut captures)
            && captures.whole().start < text.len()
        {
            (from, last) = (captures.whole().start + 1, Some(captures.whole()));
        }
        if last.is_some() || window >= text.len() {
            return last;
        }
        window *= 2;
    }
}

async fn tac(cx: &mut Context, args: &Arguments) -> Outcome {
    let separator =
        args.value(opt::SEPARATOR).map_or(
            &b"\n"[..],
            |text| if text.is_empty() { b"\0" } else { text },
        );
    let options = RegexOptions {
        utf8: cx.utf8,
        ..RegexOptions::new(Flavor::Emacs)
    };
    let regex = args
        .has(opt::REGEX)
        .then(|| Regex::new(separator, options))
        .transpose()
        .map_err(|error| error.to_string())?;
    let (finder, is_before) = (
        memchr::memmem::FinderRev::new(separator),
        args.has(opt::BEFORE),
    );
    for path in inputs(&args.operands) {
        let opened = cx
            .open(path)
            .await
            .map_err(|error| format!("failed to open {} for reading: {error}", quote(path)));
        let Some(mut reader) = cx.check(opened) else {
            continue;
        };
        let text = reader.read_all().await?;
        let mut end = text.len();
        let find_before = |limit: usize| match &regex {
            Some(regex) => last_match(regex, &text[..limit]),
            None if let [byte] = separator => {
                rfind_near(*byte, &text[..limit]).map(|at| at..at + 1)
            }
            None => finder
                .rfind(&text[..limit])
                .map(|at| at..at + separator.len()),
        };
        let separators = std::iter::successors(find_before(end), |later| find_before(later.start));
        for start in separators
            .map(|found| if is_before { found.start } else { found.end })
            .chain([0])
        {
            regex.iter().try_for_each(Regex::check)?;
            cx.out.put_part(&text, start..end);
            end = start;
            if cx.out.is_full() {
                cx.out.flush().await?;
            }
        }
    }
    Ok(())
}
