//! A selection of changes as a patch for `git apply`, or as a summary.

use super::commits::{Historian, History};
use super::git::is_git_name;
use super::lines::{self, Lines, Part};
use super::selection::Selection;
use crate::apply::Deadline;
use crate::change::{self, AFTER, BEFORE, Change, Changes, State};
use crate::contents::{contents, place_on_disk};
use crate::disk::Tree;
use crate::error::{At, Result};
use crate::key::Key;
use crate::log::{Ledger, Log};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use tellin_machine::patch::{self, Patcher, Side};
use tellin_machine::vfs::work_tree;

/// How [`Draft::show`](crate::Draft::show) writes.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// One line for each change, in place of the patch.
    pub stat: bool,
    /// Characters that a terminal would act on are spelled out, so the text is no longer a patch to apply.
    pub at_terminal: bool,
    /// Only at a terminal.
    pub colour: bool,
    /// A file that is not UTF-8 gets a binary patch.
    pub only_utf8: bool,
    /// A file whose two sides are larger than this gets a binary patch, which takes no memory.
    pub memory: u64,
}

impl Default for View {
    fn default() -> Self {
        Self {
            stat: false,
            at_terminal: false,
            colour: false,
            only_utf8: false,
            memory: 1 << 30,
        }
    }
}

pub struct Diff<'a> {
    pub log: &'a Log,
    pub tree: &'a Tree,
    pub selection: &'a Selection,
    pub view: View,
    pub deadline: Deadline<'a>,
}

/// The folder that a patch's paths start from: the top of the repository, as Git expects.
pub fn top(ledger: &Ledger, tree: &Tree) -> PathBuf {
    let numbers: BTreeSet<usize> = ledger
        .pending
        .keys()
        .chain(&ledger.ignored)
        .map(|key| key.root)
        .collect();
    let roots: Vec<PathBuf> = numbers
        .into_iter()
        .map(|root| tree.real(&Key::top(root)))
        .collect();
    let mut above_first = roots.iter().take(1).flat_map(|first| first.ancestors());
    let common = above_first
        .find(|folder| roots.iter().all(|root| root.starts_with(folder)))
        .unwrap_or(Path::new("/"));
    work_tree(common).unwrap_or(common).into()
}

fn git_mode(side: Option<&State>) -> Option<u32> {
    side?.shape().git_mode()
}

/// For each file that was moved and not edited, where it came from.
fn moves<'a>(changes: &[(&'a Key, &'a Change)]) -> HashMap<&'a Key, (&'a Key, &'a Change)> {
    let only_on = |side: usize| {
        let single = changes
            .iter()
            .filter(move |(_, change)| change.side(1 - side).is_none());
        single.filter_map(move |&(key, change)| {
            Some((
                key,
                change,
                change.side(side).filter(|state| state.has_contents())?,
            ))
        })
    };
    let mut gone: HashMap<_, _> = only_on(BEFORE)
        .map(|(key, change, old)| (old.inode, (key, change, old)))
        .collect();
    let mut source = |new: &State| {
        gone.remove(&new.inode)
            .filter(|(.., old)| old.has_same_contents(new))
    };
    only_on(AFTER)
        .filter_map(|(key, _, new)| source(new).map(|(from, change, _)| (key, (from, change))))
        .collect()
}

impl Diff<'_> {
    pub fn write(&self, output: &mut dyn Write) -> Result<()> {
        let mut buffered = BufWriter::with_capacity(64 << 10, output);
        let writer = Writer {
            diff: self,
            history: Historian {
                log: self.log,
                tree: self.tree,
                deadline: self.deadline,
            }
            .tell(&self.selection.chosen),
            top: top(&self.log.ledger, self.tree),
        };
        let written = match self.view {
            View { stat: true, .. } => writer.write_summary(&mut buffered),
            View {
                at_terminal: true,
                colour,
                ..
            } => writer.write_patch(&mut lines::for_terminal(&mut buffered, colour)),
            _ => writer.write_patch(&mut buffered),
        };
        written
            .and_then(|()| buffered.flush())
            .at(|| "the diff".into())
    }
}

struct Writer<'a> {
    diff: &'a Diff<'a>,
    top: PathBuf,
    history: History,
}

impl Writer<'_> {
    fn path(&self, key: &Key) -> Vec<u8> {
        let real = self.diff.tree.real(key);
        let inside = real
            .strip_prefix(&self.top)
            .unwrap_or(&real)
            .as_os_str()
            .as_bytes();
        if inside.is_empty() {
            b".".into()
        } else {
            inside.into()
        }
    }

    fn quoted(&self, key: &Key) -> String {
        patch::quoted("", &self.path(key))
    }

    /// Whether both sides can still be read as the draft recorded them.
    fn can_be_shown(&self, key: &Key, change: &Change) -> bool {
        let is_readable = |side| {
            let Some(state) = change
                .side(side)
                .filter(|state| state.has_contents() && state.stored.is_none())
            else {
                return true;
            };
            let (tree, place) = (self.diff.tree, place_on_disk(key, change, side));
            tree.read(place, state).is_ok() && tree.holds(place, state).unwrap_or(false)
        };
        change.keeps_contents() || (is_readable(BEFORE) && is_readable(AFTER))
    }

    fn write_file(&self, output: &mut dyn Write, key: &Key, change: &Change) -> io::Result<()> {
        let (
            Diff {
                log,
                tree,
                view,
                deadline,
                ..
            },
            path,
        ) = (self.diff, self.path(key));
        let modes = [BEFORE, AFTER].map(|side| git_mode(change.side(side)));
        if let ([Some(old), Some(new)], true) = (modes, change.keeps_contents()) {
            return patch::write_unedited(output, [&path, &path], [old, new]);
        }
        let side = |side: usize| {
            let (Some(git_mode), Some(state)) = (modes[side], change.side(side)) else {
                return Ok(None);
            };
            let contents = contents(log, tree, key, change, side).map_err(io::Error::other)?;
            io::Result::Ok(Some(Side {
                git_mode,
                size: state.size,
                contents,
            }))
        };
        let check = || deadline().map_err(io::Error::other);
        let patcher = Patcher {
            memory: view.memory,
            only_utf8: view.only_utf8,
            check: &check,
        };
        patcher.write(output, &path, side(BEFORE)?, side(AFTER)?)
    }

    fn write_remarks(
        &self,
        output: &mut dyn Write,
        changes: &Changes,
        key: &Key,
    ) -> io::Result<()> {
        let [before, after] = [BEFORE, AFTER].map(|side| changes[key].side(side).map(State::shape));
        let umask = self.diff.log.about.umask;
        if patch::is_implied_by_contents(before, after, umask)
            && key.below(changes).next().is_some()
        {
            return Ok(());
        }
        let mut remarks = patch::remarks(before, after, umask);
        let is_linked = changes[key]
            .after
            .as_ref()
            .is_some_and(|new| new.has_contents() && new.links > 1);
        remarks.extend((is_linked && before.is_none()).then(|| "hard link".into()));
        remarks
            .iter()
            .try_for_each(|remark| writeln!(output, "# {remark}: {}", self.quoted(key)))
    }

    fn write_as_comment(
        &self,
        output: &mut dyn Write,
        heading: &str,
        key: &Key,
        change: &Change,
    ) -> io::Result<()> {
        writeln!(output, "# {heading}: {}", self.quoted(key))?;
        if self.can_be_shown(key, change) {
            self.write_file(&mut lines::commented(output), key, change)
        } else {
            Ok(())
        }
    }

    fn write_ignored(&self, output: &mut dyn Write) -> io::Result<()> {
        const MOST_NAMED: usize = 5;
        let mut ignored = Vec::from_iter(&self.diff.selection.ignored);
        if ignored.is_empty() {
            return Ok(());
        }
        ignored.sort_by_cached_key(|key| key.names().count());
        let mut names = Vec::from_iter(ignored.iter().take(MOST_NAMED).map(|key| self.quoted(key)));
        names.extend(
            (ignored.len() > MOST_NAMED)
                .then(|| format!("and {} more", ignored.len() - MOST_NAMED)),
        );
        writeln!(
            output,
            "# ignored by Git, and applied only when named: {}",
            names.join(", ")
        )
    }

    fn write_history(&self, output: &mut dyn Write) -> io::Result<()> {
        for (folder, lines) in &self.history.lines {
            if self.path(folder) != b".git" && !lines.is_empty() {
                writeln!(output, "# in {}:", self.quoted(folder))?;
            }
            for line in lines {
                writeln!(output, "# {}", crate::printable(line))?;
            }
        }
        Ok(())
    }

    fn write_patch(&self, output: &mut dyn Write) -> io::Result<()> {
        self.write_ignored(output)?;
        let Selection {
            chosen,
            held,
            reasons,
            ..
        } = self.diff.selection;
        for (key, change) in change::listed(held) {
            self.write_as_comment(
                output,
                &format!("held back, since {}", reasons[key]),
                key,
                change,
            )?;
        }
        self.write_history(output)?;
        let mut files = Vec::new();
        for (key, change) in chosen
            .iter()
            .filter(|(key, _)| !self.history.folded.contains(key))
        {
            self.write_remarks(output, chosen, key)?;
            if git_mode(change.side(BEFORE))
                .or(git_mode(change.side(AFTER)))
                .is_none()
            {
                continue;
            } else if self.path(key).split(|&byte| byte == b'/').any(is_git_name) {
                // For such a path, git would refuse the whole patch.
                self.write_as_comment(output, "in Git's own folder", key, change)?;
            } else {
                files.push((key, change));
            }
        }
        let moves = moves(&files);
        let moved_away: HashSet<&Key> = moves.values().map(|&(from, _)| from).collect();
        files.retain(|(key, _)| !moved_away.contains(key));
        let mut readable = Vec::new();
        for (key, change) in files {
            (self.diff.deadline)().map_err(io::Error::other)?;
            if moves.contains_key(key) || self.can_be_shown(key, change) {
                readable.push((key, change));
            } else {
                let what = if change.after.is_some() {
                    "changed"
                } else {
                    "deleted"
                };
                writeln!(
                    output,
                    "# {what}, but the disk's file is unreadable or another by now: {}",
                    self.quoted(key)
                )?;
            }
        }
        readable
            .into_iter()
            .try_for_each(|(key, change)| match moves.get(key) {
                Some((from, old)) => {
                    let modes = [old.side(BEFORE), change.side(AFTER)]
                        .map(|side| git_mode(side).unwrap_or_default());
                    patch::write_unedited(output, [&self.path(from), &self.path(key)], modes)
                }
                None => self.write_file(output, key, change),
            })
    }

    fn write_summary(&self, output: &mut dyn Write) -> io::Result<()> {
        self.write_ignored(output)?;
        let Selection {
            chosen,
            held,
            reasons,
            ..
        } = self.diff.selection;
        self.write_history(output)?;
        let unfolded = change::listed(chosen).filter(|(key, _)| !self.history.folded.contains(key));
        for (key, change) in unfolded.chain(change::listed(held)) {
            let (mut added, mut removed, mut is_binary) = (0, 0, false);
            if self.can_be_shown(key, change) {
                let count = |part, _: &[u8]| {
                    added += usize::from(part == Part::Added);
                    removed += usize::from(part == Part::Removed);
                    is_binary |= part == Part::Binary;
                    Ok(())
                };
                self.write_file(&mut Lines::new(count), key, change)?;
            }
            let state = match (&change.before, &change.after) {
                (None, _) => "added",
                (_, None) => "deleted",
                _ => "modified",
            };
            let size = if is_binary {
                "binary".into()
            } else {
                format!("+{added} -{removed}")
            };
            let why = reasons
                .get(key)
                .filter(|_| held.contains_key(key))
                .map(|reason| format!("  (held back: {reason})"));
            writeln!(
                output,
                "{state:<8} {size:>11}  {}{}",
                self.quoted(key),
                why.unwrap_or_default()
            )?;
        }
        Ok(())
    }
}
