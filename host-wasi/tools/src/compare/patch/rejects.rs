//! How hunks that failed are written down.

use super::parse::{Format, Hunk};
use crate::compare::diff::layout::{counted_range, inclusive_range, note_missing_newline};

fn push_line(out: &mut Vec<u8>, mark: &[u8], line: &[u8]) {
    out.extend([mark, line].concat());
    note_missing_newline(line, out);
}

/// `growth` is how many lines the hunks before it have added.
pub fn push_hunk(hunk: &Hunk, growth: isize, format: Format, out: &mut Vec<u8>) {
    let ranges = [0, 1].map(|side| {
        let start = hunk.starts[side].saturating_add_signed(growth);
        start..start + hunk.side(side).count()
    });
    if format == Format::Unified {
        let [old, new] = ranges.each_ref().map(counted_range);
        out.extend(
            [
                format!("@@ -{old} +{new} @@").as_bytes(),
                hunk.heading,
                b"\n",
            ]
            .concat(),
        );
        return hunk
            .lines
            .iter()
            .for_each(|&(mark, line)| push_line(out, &[mark], line));
    }
    out.extend([b"***************", hunk.heading, b"\n"].concat());
    let endings = if hunk.format == Format::Normal {
        ["", " -----"]
    } else {
        [" ****", " ----"]
    };
    for (side, (rule, ending)) in ["***", "---"].into_iter().zip(endings).enumerate() {
        let range = if ranges[side].is_empty() {
            "0".into()
        } else {
            inclusive_range(&ranges[side])
        };
        out.extend(format!("{rule} {range}{ending}\n").bytes());
        for run in hunk.lines.chunk_by(|a, b| a.0 != b' ' && b.0 != b' ') {
            let is_replacement = hunk.format != Format::Normal && run[0].0 != run[run.len() - 1].0;
            for &(mark, line) in run.iter().filter(|(mark, _)| *mark != b"+-"[side]) {
                push_line(out, &[if is_replacement { b'!' } else { mark }, b' '], line);
            }
        }
    }
}
