//! The hunks between two texts. Lines are compared a window at a time, so that little memory is needed beyond the texts.

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::Range;
use tellin_os::finish_now;
use tellin_tools::edits;

const CONTEXT_LINES: usize = 3;
const WINDOW_LINES: usize = if cfg!(test) { 16 } else { 100_000 };
/// Further edits of one hunk are joined into its last.
const MOST_EDITS: usize = WINDOW_LINES;

/// The start of a line.
#[derive(Clone, Copy, Default)]
struct Position {
    byte: usize,
    line: usize,
}

/// The lines that go, and those that come in their place.
type Edit = [Range<Position>; 2];

fn lines(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

/// The length of the whole lines with which both start.
fn common_start(old: &[u8], new: &[u8]) -> usize {
    const BLOCK: usize = 256;
    let blocks = old
        .chunks_exact(BLOCK)
        .zip(new.chunks_exact(BLOCK))
        .take_while(|(old, new)| old == new)
        .count();
    let skipped = blocks * BLOCK;
    let same = skipped
        + old[skipped..]
            .iter()
            .zip(&new[skipped..])
            .take_while(|(old, new)| old == new)
            .count();
    if same == old.len() && same == new.len() {
        return same;
    }
    memchr::memrchr(b'\n', &old[..same]).map_or(0, |end| end + 1)
}

/// The edits among the first lines of both texts, which differ in their very first.
fn edits_in_window(texts: [&[u8]; 2], from: [Position; 2]) -> Vec<Edit> {
    let mut numbers = HashMap::new();
    let mut starts = from.map(|position| vec![position.byte]);
    let numbered = [0, 1].map(|side| {
        let number = |line| {
            let (next, starts) = (numbers.len() as u32, &mut starts[side]);
            starts.push(starts[starts.len() - 1] + <[u8]>::len(line));
            *numbers.entry(line).or_insert(next)
        };
        Vec::from_iter(
            lines(&texts[side][from[side].byte..])
                .take(WINDOW_LINES)
                .map(number),
        )
    });
    let search = edits::changes(
        None,
        [&numbered[0], &numbered[1]],
        numbers.len(),
        CONTEXT_LINES,
    );
    let mut found = finish_now(search).expect("it has nothing to wait for");
    // An edit that runs into the end of the window may be there only because the text is cut off.
    let is_cut = [0, 1]
        .into_iter()
        .any(|side| starts[side].last() != Some(&texts[side].len()));
    if is_cut && found.len() > 1 {
        found.pop_if(|last| last[0].end == numbered[0].len());
    }
    let position = |side: usize, line: usize| Position {
        byte: starts[side][line],
        line: from[side].line + line,
    };
    let located = |edit: edits::Change| {
        [0, 1].map(|side| position(side, edit[side].start)..position(side, edit[side].end))
    };
    found.into_iter().map(located).collect()
}

pub fn write(
    output: &mut dyn Write,
    texts: [&[u8]; 2],
    check: &dyn Fn() -> io::Result<()>,
) -> io::Result<()> {
    let (mut next, mut hunk) = ([Position::default(); 2], Vec::<Edit>::new());
    loop {
        check()?;
        let rest = [0, 1].map(|side| &texts[side][next[side].byte..]);
        let same = common_start(rest[0], rest[1]);
        if rest.iter().all(|rest| rest.len() == same) {
            return write_hunk(output, texts, &hunk);
        }
        let same_lines = memchr::memchr_iter(b'\n', &rest[0][..same]).count();
        next = next.map(|Position { byte, line }| Position {
            byte: byte + same,
            line: line + same_lines,
        });
        for edit in edits_in_window(texts, next) {
            next = [edit[0].end, edit[1].end];
            if hunk
                .last()
                .is_some_and(|last| edit[0].start.line - last[0].end.line > 2 * CONTEXT_LINES)
            {
                write_hunk(output, texts, &std::mem::take(&mut hunk))?;
            }
            match hunk.get_mut(MOST_EDITS) {
                Some(last) => [last[0].end, last[1].end] = next,
                None => hunk.push(edit),
            }
        }
    }
}

fn write_hunk(output: &mut dyn Write, [old, new]: [&[u8]; 2], hunk: &[Edit]) -> io::Result<()> {
    let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else {
        return Ok(());
    };
    let before: Vec<_> = lines(&old[..first[0].start.byte])
        .rev()
        .take(CONTEXT_LINES)
        .collect();
    let after: Vec<_> = lines(&old[last[0].end.byte..])
        .take(CONTEXT_LINES)
        .collect();
    let [old_span, new_span] = [0, 1].map(|side| {
        let span = first[side].start.line - before.len()..last[side].end.line + after.len();
        match span.len() {
            0 => format!("{},0", span.start),
            1 => (span.start + 1).to_string(),
            count => format!("{},{count}", span.start + 1),
        }
    });
    writeln!(output, "@@ -{old_span} +{new_span} @@")?;
    let mut shown = first[0].start.byte - before.concat().len();
    for [removed, added] in hunk {
        write_lines(output, b' ', &old[shown..removed.start.byte])?;
        write_lines(output, b'-', &old[removed.start.byte..removed.end.byte])?;
        write_lines(output, b'+', &new[added.start.byte..added.end.byte])?;
        shown = removed.end.byte;
    }
    write_lines(output, b' ', &after.concat())
}

fn write_lines(output: &mut dyn Write, mark: u8, text: &[u8]) -> io::Result<()> {
    for line in lines(text) {
        output.write_all(&[mark])?;
        output.write_all(line)?;
        if !line.ends_with(b"\n") {
            output.write_all(b"\n\\ No newline at end of file\n")?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Follows the hunks strictly: every line number, count and line of context has to be right.
    fn patched(old: &str, patch: &str) -> String {
        let old: Vec<_> = old.split_inclusive('\n').collect();
        let (mut new, mut used) = (Vec::new(), 0);
        let patch = patch.replace("\n\\ No newline at end of file\n", "\0");
        for hunk in patch.split("@@ -").skip(1) {
            let (spans, body) = hunk.split_once(" @@\n").unwrap();
            let span = |text: &str| {
                let (start, count) = text.split_once(',').unwrap_or((text, "1"));
                let (start, count): (usize, usize) =
                    (start.parse().unwrap(), count.parse().unwrap());
                start - count.min(1)..start - count.min(1) + count
            };
            let (from, to) = spans
                .split_once(" +")
                .map(|(from, to)| (span(from), span(to)))
                .unwrap();
            new.extend(&old[used..from.start]);
            used = from.start;
            assert_eq!(new.len(), to.start);
            for line in body
                .split_inclusive(['\n', '\0'])
                .map(|line| line.trim_end_matches('\0'))
            {
                if !line.starts_with('+') {
                    assert_eq!(old[used], &line[1..]);
                    used += 1;
                }
                new.extend((!line.starts_with('-')).then_some(&line[1..]));
            }
            assert_eq!((used, new.len()), (from.end, to.end));
        }
        new.concat() + &old[used..].concat()
    }

    #[test]
    fn the_hunks_turn_one_text_into_the_other_across_windows() {
        for seed in 0..2000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let kinds = random.u8(2..40);
            let old: Vec<_> = (0..random.usize(..120))
                .map(|_| random.u8(..kinds).to_string())
                .collect();
            let mut new = old.clone();
            for _ in 0..random.usize(..30) {
                let start = random.usize(..=new.len());
                let end = new.len().min(start + random.usize(..3).pow(4));
                new.splice(
                    start..end,
                    (0..random.usize(..3).pow(4)).map(|_| random.u8(..kinds).to_string()),
                );
            }
            let [old, new] =
                [old, new].map(|lines| lines.join("\n") + if random.bool() { "\n" } else { "" });
            let mut patch = Vec::new();
            write(&mut patch, [old.as_bytes(), new.as_bytes()], &|| Ok(())).unwrap();
            assert_eq!(
                patched(&old, str::from_utf8(&patch).unwrap()),
                new,
                "seed {seed}"
            );
        }
    }
}
