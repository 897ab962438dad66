//! A change as a unified diff, with git's headers.

use super::Change;
use super::headings::Headings;
use super::lines::{self, Blanks, Edit};
use super::report::Reporter;
use crate::prelude::*;
use std::ops::Range;

fn put_lines(out: &mut Vec<u8>, mark: &str, lines: &[&[u8]]) {
    for line in lines {
        put!(out, mark, line);
        if !line.ends_with(b"\n") {
            put!(out, "\n\\ No newline at end of file\n");
        }
    }
}

fn span(range: &Range<usize>) -> String {
    match range.len() {
        0 => format!("{},0", range.start),
        1 => format!("{}", range.end),
        count => format!("{},{count}", range.start + 1),
    }
}

fn put_hunks(
    out: &mut Vec<u8>,
    [old, new]: [&[&[u8]]; 2],
    edits: &[Edit],
    context: usize,
    headings: &Headings,
) {
    let (mut heading, mut searched) = (None, 0);
    for hunk in edits
        .chunk_by(|earlier, later| later[0].start - earlier[0].end <= context.saturating_mul(2))
    {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let before = context.min(first[0].start).min(first[1].start);
        let after = context
            .min(old.len() - last[0].end)
            .min(new.len() - last[1].end);
        let [old_range, new_range] =
            [0, 1].map(|side| first[side].start - before..last[side].end + after);
        heading = old[searched..old_range.start]
            .iter()
            .rev()
            .find_map(|line| headings.of_line(line))
            .or(heading);
        searched = old_range.start;
        put!(
            out,
            format!("@@ -{} +{} @@", span(&old_range), span(&new_range))
        );
        if let Some(heading) = heading {
            put!(out, " ", heading);
        }
        out.push(b'\n');
        let mut shown = new_range.start;
        for [gone, come] in hunk {
            put_lines(out, " ", &new[shown..come.start]);
            put_lines(out, "-", &old[gone.clone()]);
            put_lines(out, "+", &new[come.clone()]);
            shown = come.end;
        }
        put_lines(out, " ", &new[shown..new_range.end]);
    }
}

impl Reporter<'_> {
    /// The lines about modes and names.
    fn extended_header(&self, change: &Change) -> Vec<u8> {
        let mut header = match (change.old, change.new) {
            (None, Some(new)) => format!("new file mode {:06o}\n", new.mode),
            (Some(old), None) => format!("deleted file mode {:06o}\n", old.mode),
            (Some(old), Some(new)) if old.mode != new.mode => {
                format!("old mode {:06o}\nnew mode {:06o}\n", old.mode, new.mode)
            }
            _ => String::new(),
        }
        .into_bytes();
        if let Some(similarity) = change.similarity() {
            put!(header, format!("similarity index {similarity}%\n"));
            put!(
                header,
                "rename from ",
                self.repo.quote(change.old_path()),
                "\nrename to ",
                self.repo.quote(&change.path),
                "\n"
            );
        }
        header
    }

    async fn index_line(&self, change: &Change) -> Outcome<String> {
        let [old, new] = [change.old, change.new].map(|side| side.map_or(Id::NONE, |side| side.id));
        if old == new {
            return Ok(String::new());
        }
        let (old, new) = (
            self.repo.abbreviate_to(old, self.digits).await?,
            self.repo.abbreviate_to(new, self.digits).await?,
        );
        Ok(
            match change
                .old
                .zip(change.new)
                .filter(|(old, new)| old.mode == new.mode)
            {
                Some((kept, _)) => format!("index {old}..{new} {:06o}\n", kept.mode),
                None => format!("index {old}..{new}\n"),
            },
        )
    }

    /// What follows the header.
    async fn body(
        &self,
        change: &Change,
        [old_name, new_name]: [&[u8]; 2],
        out: &mut Writer,
    ) -> Outcome<Vec<u8>> {
        if change.old.map(|old| old.id) == change.new.map(|new| new.id) {
            return Ok(Vec::new());
        }
        let old_name = if change.old.is_some() {
            old_name
        } else {
            b"/dev/null"
        };
        let new_name = if change.new.is_some() {
            new_name
        } else {
            b"/dev/null"
        };
        let ([old, new], is_binary) = self.sides(change).await?;
        if is_binary && !self.takes_all_as_text {
            if self.wants_binary {
                unsupported!("a binary patch, which '{}' needs,", show(&change.path));
            }
            return Ok(joined!(
                "Binary files ",
                old_name,
                " and ",
                new_name,
                " differ\n"
            ));
        }
        let [old, new] = self.lines_to_compare(&old, &new);
        let edits = lines::compare(&*self.repo.os, [&old, &new], self.method).await;
        if edits.is_empty() {
            return Ok(Vec::new());
        }
        let tab = |name: &[u8]| if name.contains(&b' ') { "\t" } else { "" };
        let mut body = joined!(
            "--- ",
            old_name,
            tab(old_name),
            "\n+++ ",
            new_name,
            tab(new_name),
            "\n"
        );
        let headings = Headings::for_file(self.repo, change.old_path()).await?;
        if let Headings::Unknown(language) = &headings
            && !self.has_warned_of_headings.replace(true)
        {
            note(
                out,
                format!(
                    "warning: the headings of hunks for diff={language} are not supported, and are left out"
                ),
            );
        }
        put_hunks(&mut body, [&old, &new], &edits, self.context, &headings);
        Ok(body)
    }

    async fn put_one(&self, change: &Change, out: &mut Writer) -> Outcome {
        let name = |prefix: &[u8], path: &[u8]| {
            self.repo
                .quote(&joined!(prefix, path.strip_prefix(b"/").unwrap_or(path)))
        };
        let (old_name, new_name) = (
            name(&self.prefixes[0], change.old_path()),
            name(&self.prefixes[1], &change.path),
        );
        let (header, body) = (
            self.extended_header(change),
            self.body(change, [&old_name, &new_name], out).await?,
        );
        if !header.is_empty() || !body.is_empty() || self.method.blanks == Blanks::Count {
            put!(
                out,
                "diff --git ",
                old_name,
                " ",
                new_name,
                "\n",
                header,
                self.index_line(change).await?,
                body
            );
        }
        Ok(())
    }

    pub(super) async fn put_patch(&self, change: &Change, out: &mut Writer) -> Outcome {
        match change.letter() {
            b'U' => put!(out, "* Unmerged path ", change.path, "\n"),
            b'T' => {
                self.put_one(
                    &Change::new(change.old_path().into(), change.old, None),
                    out,
                )
                .await?;
                self.put_one(&Change::new(change.path.clone(), None, change.new), out)
                    .await?;
            }
            _ => self.put_one(change, out).await?,
        }
        Ok(())
    }
}
