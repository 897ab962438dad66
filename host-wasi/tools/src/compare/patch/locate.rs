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

/// For `-l`: any run of blanks matches any other, and those at the end do not count.
fn loosely(line: &[u8]) -> impl Iterator<Item = u8> {
    let is_blank = crate::support::unicode::is_blank;
    line.trim_ascii_end()
        .chunk_by(move |&a, &b| is_blank(a) && is_blank(b))
        .map(move |run| if is_blank(run[0]) { b' ' } else { run[0] })
}

/// How many lines of context a hunk starts and ends with.
pub fn context(hunk: &Hunk) -> [usize; 2] {
    let is_context = |line: &&(u8, &[u8])| line.0 == b' ';
    [
        hunk.lines.iter().take_while(is_context).count(),
        hunk.lines.iter().rev().take_while(is_context).count(),
    ]
}

impl Target<'_> {
    /// The index of the line nearest the expected one at which `hunk` matches, with `fuzz` lines of context ignored at
    /// each end. A hunk with less context at one end belongs at that end of the file, until fuzz makes up for it.
    pub async fn locate(&self, os: &dyn Os, hunk: &Hunk<'_>, fuzz: usize) -> Option<usize> {
        let (wanted, [before, after]) = (hunk.side(0).collect::<Vec<_>>(), context(hunk));
        let guess = hunk.starts[0].saturating_add_signed(self.offset);
        if wanted.is_empty() {
            return Some(guess.max(self.done));
        }
        let guess = guess.min(self.lines.len());
        let [head, tail] =
            [before, after].map(|context| (fuzz + context).checked_sub(before.max(after)));
        let compared =
            wanted.get(head.unwrap_or(0)..wanted.len().checked_sub(tail.unwrap_or(0))?)?;
        let matches = |start: usize| {
            let lines = self
                .lines
                .get(start + head.unwrap_or(0)..)
                .and_then(|lines| lines.get(..compared.len()));
            let same = |(ours, theirs): (&&[u8], &&[u8])| {
                ours == theirs || (self.loose && loosely(ours).eq(loosely(theirs)))
            };
            start + before >= self.done
                && lines.is_some_and(|lines| lines.iter().zip(compared).all(same))
        };
        if head.is_none() && hunk.starts[0] == 0 {
            return matches(0).then_some(0);
        } else if tail.is_none() {
            return self
                .lines
                .len()
                .checked_sub(wanted.len())
                .filter(|&start| matches(start));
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
        for line in self
            .lines
            .get(self.done..end.min(self.lines.len()))
            .unwrap_or_default()
        {
            push_line(out, line);
        }
        self.done = self.done.max(end);
    }

    /// With `macro_name`, both the old and the new lines stay, under conditions on that.
    pub fn apply(
        &mut self,
        hunk: &Hunk,
        mut at: usize,
        macro_name: Option<&[u8]>,
        out: &mut Vec<u8>,
    ) {
        self.offset = at as isize - hunk.starts[0] as isize;
        for run in hunk.lines.chunk_by(|a, b| (a.0 == b' ') == (b.0 == b' ')) {
            if run[0].0 == b' ' {
                at += run.len();
                continue;
            }
            self.copy_to(at, out);
            let added: Vec<&[u8]> = run
                .iter()
                .filter(|(mark, _)| *mark == b'+')
                .map(|(_, line)| *line)
                .collect();
            let removed = run.len() - added.len();
            at += removed;
            if let Some(name) = macro_name {
                push_line(
                    out,
                    &[
                        if removed > 0 {
                            &b"#ifndef "[..]
                        } else {
                            b"#ifdef "
                        },
                        name,
                        b"\n",
                    ]
                    .concat(),
                );
                self.copy_to(at, out);
                (removed > 0 && !added.is_empty()).then(|| push_line(out, b"#else\n"));
            }
            self.done = self.done.max(at);
            added
                .into_iter()
                .chain(macro_name.map(|_| &b"#endif\n"[..]))
                .for_each(|line| push_line(out, line));
        }
    }
}

/// Finishes the line before, if it had no newline.
fn push_line(out: &mut Vec<u8>, line: &[u8]) {
    out.extend(
        out.last()
            .is_some_and(|&last| last != b'\n')
            .then_some(b'\n'),
    );
    out.extend_from_slice(line);
}
