//! Drops from Python's reports of failures what a reader can do without.

use super::lines::Line;
use super::rules::Matcher;

const HEADING: &str = r"-+ Captured .* -+$";
const ARGUMENTS: &str = r"\w+ = ";
const CARETS: &str = r" +[~^]+$";
const SYNTAX_ERROR: &str = r"(E +)?(Syntax|Indentation|Tab)Error\b";
const PLACE: &str = r"{FILE}:\d+: ?\w*$";
const LIBRARY: &str = r"<frozen |\S*/(site-packages|dist-packages|lib/python[\d.]+)/";
/// Of each kind of captured output, this many of the last lines stay.
const CAPTURED_LINES: usize = 10;

/// The marks under a traceback's lines of source. Those of a syntax error stay, as they say where it is.
pub fn without_carets(mut lines: Vec<Line>, matcher: &mut Matcher) -> Vec<Line> {
    let is_syntax_error = |line: &Line| matcher.starts(SYNTAX_ERROR, &line.text);
    if !lines.iter().any(is_syntax_error) {
        lines.retain(|line| !matcher.starts(CARETS, &line.text));
    }
    lines
}

/// Leaves the statements that failed, their messages and their places.
///
/// In pytest's long form, each frame has the function's arguments, its source up to a line that is marked `>`, any
/// lines marked `E`, and then its place. What the test printed follows under headings.
pub fn condense_pytest(mut lines: Vec<Line>, matcher: &mut Matcher) -> Vec<Line> {
    let first_heading = lines
        .iter()
        .position(|line| matcher.starts(HEADING, &line.text));
    let captured = lines.split_off(first_heading.unwrap_or(lines.len()));
    let mut kept = condense_frames(without_carets(lines, matcher), matcher);
    for section in captured.chunk_by(|_, next| !next.text.starts_with(b"-----")) {
        let first_kept = section.len().saturating_sub(CAPTURED_LINES).max(1);
        kept.push(section[0].clone());
        kept.extend_from_slice(&section[first_kept..]);
    }
    kept
}

fn condense_frames(lines: Vec<Line>, matcher: &mut Matcher) -> Vec<Line> {
    let mut kept: Vec<Line> = Vec::new();
    // Where the statement of the frame that is being read starts, unless that is the test's own frame.
    let (mut statement, mut has_place) = (None, false);
    for line in lines {
        if line.text.starts_with(b">   ") {
            drop_lead_up(&mut kept, matcher);
            statement = has_place.then_some(kept.len());
        } else if matcher.starts(PLACE, &line.text) {
            has_place = true;
            if let Some(start) = statement
                .take()
                .filter(|_| matcher.starts(LIBRARY, &line.text))
            {
                let frame = kept.split_off(start);
                kept.extend(
                    frame
                        .into_iter()
                        .filter(|line| line.text.starts_with(b"E ")),
                );
                continue;
            }
        }
        kept.push(line);
    }
    kept
}

/// Drops the source at the end of `kept`, and the arguments before that.
fn drop_lead_up(kept: &mut Vec<Line>, matcher: &mut Matcher) {
    let is_source = |line: &Line| line.text.starts_with(b"    ");
    let mut start = kept
        .iter()
        .rposition(|line| !is_source(line))
        .map_or(0, |at| at + 1);
    // The frame before may be in the short form, where a line of source comes straight after `PLACE: in NAME`.
    let follows_short_frame =
        start > 0 && matcher.starts(r"\S.*:\d+: in \S+$", &kept[start - 1].text);
    if follows_short_frame && start < kept.len() {
        start += 1;
    }
    kept.truncate(start);
    while kept
        .pop_if(|line| matcher.starts(ARGUMENTS, &line.text))
        .is_some()
    {}
}
