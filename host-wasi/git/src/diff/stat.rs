//! How many lines each change adds and removes: `--stat` and its relatives.

use super::Change;
use super::lines::{self, Blanks};
use super::report::Reporter;
use crate::prelude::*;
use unicode_width::UnicodeWidthStr;

/// What a line of `--stat` holds besides the name, the number and the bar.
const PUNCTUATION: usize = 6;
const NARROWEST_BAR: usize = 6;
const NARROWEST_NAME: usize = 10;

#[derive(Clone, Copy)]
pub enum Amount {
    Lines {
        added: usize,
        removed: usize,
    },
    /// The sizes before and after.
    Binary([usize; 2]),
    Unmerged,
}

pub struct Tally<'a> {
    change: &'a Change,
    amount: Amount,
}

fn digits(number: usize) -> usize {
    number.to_string().len()
}

/// Drops the start of a name that is too wide, up to a slash if there is one.
fn shortened(name: &str, width: usize) -> String {
    let mut rest = name.chars();
    if name.width() <= width {
        return name.into();
    }
    while rest.as_str().width() > width.saturating_sub(3) && rest.next().is_some() {}
    let rest = rest.as_str();
    format!("...{}", &rest[rest.find('/').unwrap_or(0)..])
}

fn bar(added: usize, removed: usize, width: usize, most: usize) -> String {
    let scaled = |count: usize| {
        if count == 0 {
            0
        } else {
            1 + (count as u64 * (width as u64 - 1) / most as u64) as usize
        }
    };
    let (pluses, minuses) = if width > most {
        (added, removed)
    } else {
        let total = scaled(added + removed).max(usize::from(added > 0) + usize::from(removed > 0));
        if added < removed {
            (scaled(added), total - scaled(added))
        } else {
            (total - scaled(removed), scaled(removed))
        }
    };
    "+".repeat(pluses) + &"-".repeat(minuses)
}

pub fn put_totals(tallies: &[Tally], out: &mut Vec<u8>) {
    let (mut files, mut all_added, mut all_removed) = (0, 0, 0);
    for tally in tallies {
        files += usize::from(!matches!(tally.amount, Amount::Unmerged));
        if let Amount::Lines { added, removed } = tally.amount {
            (all_added, all_removed) = (all_added + added, all_removed + removed);
        }
    }
    put!(out, format!(" {files} file{} changed", plural(files)));
    if files > 0 && (all_added > 0 || all_removed == 0) {
        put!(
            out,
            format!(", {all_added} insertion{}(+)", plural(all_added))
        );
    }
    if files > 0 && (all_removed > 0 || all_added == 0) {
        put!(
            out,
            format!(", {all_removed} deletion{}(-)", plural(all_removed))
        );
    }
    out.push(b'\n');
}

impl Reporter<'_> {
    /// A renamed file's is such as `src/{old => new}/file`.
    fn label(&self, change: &Change) -> Vec<u8> {
        let (old, new) = (change.old_path(), &change.path[..]);
        let (quoted_old, quoted_new) = (self.repo.quote(old), self.repo.quote(new));
        if old == new {
            return quoted_new;
        } else if quoted_old != old || quoted_new != new {
            return joined!(quoted_old, " => ", quoted_new);
        }
        let same_start = old
            .iter()
            .zip(new)
            .take_while(|(old, new)| old == new)
            .count();
        let head = old[..same_start]
            .rfind_byte(b'/')
            .map_or(0, |slash| slash + 1);
        // The two ends may share one slash.
        let [old_rest, new_rest] = [old, new].map(|path| &path[head.saturating_sub(1)..]);
        let same_end = old_rest
            .iter()
            .rev()
            .zip(new_rest.iter().rev())
            .take_while(|(old, new)| old == new)
            .count();
        let tail = old[old.len() - same_end..]
            .find_byte(b'/')
            .map_or(0, |slash| same_end - slash);
        let [from, to] = [old, new].map(|path| &path[head..head.max(path.len() - tail)]);
        match head + tail {
            0 => joined!(from, " => ", to),
            _ => joined!(
                old[..head],
                "{",
                from,
                " => ",
                to,
                "}",
                old[old.len() - tail..]
            ),
        }
    }

    async fn amount(&self, change: &Change) -> Outcome<Amount> {
        if change.letter() == b'U' {
            return Ok(Amount::Unmerged);
        }
        let ([old, new], is_binary) = self.sides(change).await?;
        if is_binary {
            return Ok(Amount::Binary(if old == new {
                [0, 0]
            } else {
                [old.len(), new.len()]
            }));
        }
        let [old, new] = self.lines_to_compare(&old, &new);
        let edits = lines::compare(&*self.repo.os, [&old, &new], self.method).await;
        let total = |side: usize| edits.iter().map(|edit| edit[side].len()).sum();
        Ok(Amount::Lines {
            added: total(1),
            removed: total(0),
        })
    }

    pub(super) async fn tally<'a>(&self, changes: &'a [Change]) -> Outcome<Vec<Tally<'a>>> {
        let mut tallies = Vec::new();
        for change in changes {
            let amount = self.amount(change).await?;
            let keeps_mode = change.old.map(|old| old.mode) == change.new.map(|new| new.mode);
            let is_only_blanks = self.method.blanks != Blanks::Count
                && matches!(
                    amount,
                    Amount::Lines {
                        added: 0,
                        removed: 0
                    }
                );
            if !(is_only_blanks && keeps_mode && change.letter() == b'M') {
                tallies.push(Tally { change, amount });
            }
        }
        Ok(tallies)
    }

    pub(super) fn put_numbers(&self, tallies: &[Tally], out: &mut Vec<u8>) {
        for Tally { change, amount } in tallies {
            match amount {
                Amount::Lines { added, removed } => put!(out, format!("{added}\t{removed}\t")),
                Amount::Binary(_) => put!(out, "-\t-\t"),
                Amount::Unmerged => put!(out, "0\t0\t"),
            }
            match &change.origin {
                _ if !self.ends_with_nul => put!(out, self.label(change), "\n"),
                Some(origin) => put!(out, "\0", origin.path, "\0", change.path, "\0"),
                None => put!(out, change.path, "\0"),
            }
        }
    }

    pub(super) fn put_bars(&self, tallies: &[Tally], out: &mut Vec<u8>) {
        let names: Vec<String> = tallies
            .iter()
            .map(|tally| show(&self.label(tally.change)))
            .collect();
        let (mut most, mut number_width, mut bar_width) = (0, 1, 0);
        for tally in tallies {
            match tally.amount {
                Amount::Lines { added, removed } => most = most.max(added + removed),
                Amount::Binary([old, new]) => {
                    (number_width, bar_width) = (
                        3,
                        bar_width.max(" ->  bytes".len() + digits(old) + digits(new)),
                    )
                }
                Amount::Unmerged => bar_width = bar_width.max(4),
            }
        }
        (number_width, bar_width) = (number_width.max(digits(most)), bar_width.max(most));
        let mut name_width = names.iter().map(|name| name.width()).max().unwrap_or(0);
        let fixed = number_width + PUNCTUATION;
        let width = self.width.max(fixed + NARROWEST_NAME + NARROWEST_BAR);
        if name_width + fixed + bar_width > width {
            let share = (width * 3 / 8).saturating_sub(fixed);
            if bar_width > share {
                bar_width = share.max(NARROWEST_BAR);
            }
            name_width = name_width.min(width - fixed - bar_width);
            bar_width = width - fixed - name_width;
        }
        for (name, tally) in names.iter().zip(tallies) {
            let amount = match tally.amount {
                Amount::Lines {
                    added: 0,
                    removed: 0,
                } => format!("{:number_width$}", 0),
                Amount::Lines { added, removed } => format!(
                    "{:number_width$} {}",
                    added + removed,
                    bar(added, removed, bar_width, most)
                ),
                Amount::Binary([0, 0]) => format!("{:>number_width$}", "Bin"),
                Amount::Binary([old, new]) => {
                    format!("{:>number_width$} {old} -> {new} bytes", "Bin")
                }
                Amount::Unmerged => "Unmerged".into(),
            };
            let name = shortened(name, name_width);
            put!(
                out,
                " ",
                name,
                " ".repeat(name_width.saturating_sub(name.width())),
                " | ",
                amount,
                "\n"
            );
        }
    }

    /// What is created, deleted, renamed or given another mode.
    pub(super) fn put_summary(&self, change: &Change, out: &mut Vec<u8>) {
        let name = self.label(change);
        if let Some(similarity) = change.similarity() {
            put!(out, " rename ", name, format!(" ({similarity}%)\n"));
        }
        match (change.old, change.new) {
            (None, Some(new)) => put!(out, format!(" create mode {:06o} ", new.mode), name, "\n"),
            (Some(old), None) => put!(out, format!(" delete mode {:06o} ", old.mode), name, "\n"),
            (Some(old), Some(new)) if old.mode != new.mode => {
                let name = if change.origin.is_some() {
                    Vec::new()
                } else {
                    joined!(" ", name)
                };
                put!(
                    out,
                    format!(" mode change {:06o} => {:06o}", old.mode, new.mode),
                    name,
                    "\n"
                );
            }
            _ => {}
        }
    }
}
