//! Finds where a hunk belongs.

use super::parse::Hunk;
use tellin_os::Os;

pub struct Target<'a> {
    pub lines: Vec<&'a [u8]>,
    /// How many lines earlier hunks have used.
    pub done: usize,
    /// How far the last hunk was from its stated place.
    pub offset: isize,
    pub loose: bool,
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// How many lines of context a hunk starts and ends with.
pub fn context(hunk: &Hunk) -> [usize; 2] {
    let is_context = |line: &&(u8, &[u8])| line.0 == b' ';
    [hunk.lines.iter().take_while(is_context).count(), hunk.lines.iter().rev().take_while(is_context).count()]
}

impl Target<'_> {
    /// The index of the line nearest the expected one at which `hunk` matches, with `fuzz` lines of context ignored at
    /// each end. A hunk with less context at one end belongs at that end of the file, until fuzz makes up for it.
    pub async fn locate(&self, os: &dyn Os, hunk: &Hunk<'_>, fuzz: usize) -> Option<usize> {
        let (wanted, [before, after]) = (hunk.side(0).collect::<Vec<_>>(), context(hunk));
        let guess = hunk.starts[0].saturating_add_signed(self.offset).min(self.lines.len());
        if wanted.is_empty() {
            return Some(guess.max(self.done));
        }
        let [head, tail] = [before, after].map(|context| (fuzz + context).checked_sub(before.max(after)));
        let compared = wanted.get(head.unwrap_or(0)..wanted.len().checked_sub(tail.unwrap_or(0))?)?;
        let matches = |start: usize| {
            let lines = self.lines.get(start + head.unwrap_or(0)..).and_then(|lines| lines.get(..compared.len()));
            let same =
                |(ours, theirs): (&&[u8], &&[u8])| ours == theirs || (self.loose && words(ours).eq(words(theirs)));
            start + before >= self.done && lines.is_some_and(|lines| lines.iter().zip(compared).all(same))
        };
        if head.is_none() && hunk.starts[0] == 0 {
            return matches(0).then_some(0);
        } else if tail.is_none() {
            return self.lines.len().checked_sub(wanted.len()).filter(|&start| matches(start));
        }
        for distance in 0..=self.lines.len() {
            if let Some(start) = [Some(guess + distance), guess.checked_sub(distance)]
                .into_iter()
                .flatten()
                .find(|&start| matches(start))
            {
                return Some(start);
            } else if distance % 1024 == 1023 {
                os.yield_now().await;
            }
        }
        None
    }

    /// Appends the lines up to `end` unchanged.
    pub fn copy_to(&mut self, end: usize, out: &mut Vec<u8>) {
        for line in self.lines.get(self.done..end.min(self.lines.len())).unwrap_or_default() {
            push_line(out, line);
        }
        self.done = self.done.max(end);
    }

    pub fn apply(&mut self, hunk: &Hunk, mut at: usize, out: &mut Vec<u8>) {
        self.offset = at as isize - hunk.starts[0] as isize;
        for &(mark, line) in &hunk.lines {
            if mark != b' ' {
                self.copy_to(at, out);
            }
            match mark {
                b'+' => push_line(out, line),
                b'-' => (self.done, at) = (at + 1, at + 1),
                _ => at += 1,
            }
        }
    }
}

/// Finishes the line before, if it had no newline.
fn push_line(out: &mut Vec<u8>, line: &[u8]) {
    out.extend(out.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
    out.extend_from_slice(line);
}
