//! Writes the summary: the lines that were chosen, the ends of each stream, and the folds between them.

use super::lines::Line;
use super::selection::Item;
use super::{Summariser, plural};
use crate::output::{LARGEST_LOG, STREAM_NAMES};
use bstr::ByteSlice;

impl Summariser {
    /// How to get back `count` lines, from line `first` on.
    fn way_back(&mut self, stream: usize, first: u64, count: u64, by_id: bool) -> String {
        let (name, store, side) = (&self.program, &self.store, &mut self.sides[stream]);
        let with_id = |path: Vec<u8>| {
            (
                path.clone(),
                store.as_ref().and_then(|store| store.register(&path).ok()),
            )
        };
        match side
            .saved
            .get_or_insert_with(|| side.spool.save().map(with_id))
        {
            Ok((_, Some(id))) if by_id => {
                format!("{name} expand {id} --offset {} --limit {count}", first - 1)
            }
            Ok((path, _)) => {
                let is_plain = path
                    .iter()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(byte));
                let path = if is_plain {
                    path.clone()
                } else {
                    [b"'", &path.replace("'", r"'\''")[..], b"'"].concat()
                };
                format!(
                    "raw log: {name} read-file {} --lines {first}:{}",
                    path.as_bstr(),
                    first + count - 1
                )
            }
            Err(error) => format!("the raw log could not be saved: {error}"),
        }
    }

    fn print_line(&mut self, stream: usize, line: &Line, out: &mut Vec<u8>) {
        let (start, end) = line.text.split_at(line.gap.map_or(0, |(at, _)| at));
        out.extend_from_slice(start);
        if let Some((_, omitted)) = line.gap {
            let way_back = self.way_back(stream, line.number, 1, false);
            out.extend(format!(" … [{omitted} bytes omitted — {way_back} ] … ").bytes());
        }
        out.extend_from_slice(end);
        out.push(b'\n');
    }

    pub(super) fn whole(&mut self, stream: usize) -> Vec<u8> {
        let mut text = Vec::new();
        std::mem::take(&mut self.sides[stream].start)
            .iter()
            .for_each(|line| self.print_line(stream, line, &mut text));
        text.truncate(text.len() - usize::from(!self.sides[stream].splitter.ends_in_newline()));
        text
    }

    pub(super) fn folded(&mut self, failed: bool) -> Vec<u8> {
        let (mut out, mut labelled) = (Vec::new(), None);
        let has_both = self.sides.iter().all(|side| side.size > 0);
        // The streams are numbered apart, so each change from one to the other is marked.
        let mut label = |stream: usize, again: bool, out: &mut Vec<u8>| {
            if has_both && (labelled.replace(stream) != Some(stream) || again) {
                out.extend(format!("[{}]\n", STREAM_NAMES[stream]).bytes());
            }
        };
        for item in self.select(failed) {
            match item {
                Item::Line(stream, line) => {
                    label(stream, false, &mut out);
                    out.extend(format!("{} ", line.number).bytes());
                    self.print_line(stream, &line, &mut out);
                }
                Item::Remark(remark) => out.extend(format!("… {remark}\n").bytes()),
            }
        }
        out.extend((!out.is_empty()).then_some(b'\n'));
        for stream in 0..2 {
            if self.sides[stream].size > 0 {
                label(stream, true, &mut out);
                self.print_ends(stream, &mut out);
            }
        }
        out
    }

    fn print_ends(&mut self, stream: usize, out: &mut Vec<u8>) {
        let side = &mut self.sides[stream];
        let (start, end, size) = (
            std::mem::take(&mut side.start),
            std::mem::take(&mut side.end),
            side.size,
        );
        let (first, last) = (
            start.len() as u64 + 1,
            side.splitter.count - end.len() as u64,
        );
        start
            .iter()
            .for_each(|line| self.print_line(stream, line, out));
        if first <= last {
            let count = last + 1 - first;
            let (lines, way_back) = (
                plural(count, "collapsed line"),
                self.way_back(stream, first, count, true),
            );
            out.extend(format!("… lines {first}-{last} ({lines}) — {way_back}\n").bytes());
        }
        if size > LARGEST_LOG {
            out.extend(
                format!(
                    "… the raw log is over {} MiB, so only its two ends were kept\n",
                    LARGEST_LOG >> 20
                )
                .bytes(),
            );
        }
        end.iter()
            .for_each(|line| self.print_line(stream, line, out));
    }
}
