//! A draft's commits by their subjects, in place of the files in `.git` that hold them.

use super::views::Views;
use crate::apply::Deadline;
use crate::change::{AFTER, BEFORE, Change, Changes};
use crate::contents::contents;
use crate::disk::Tree;
use crate::key::Key;
use crate::log::Log;
use crate::repository::{object_name, split};
use flate2::read::ZlibDecoder;
use sha1::{Digest, Sha1};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Read;
use tellin_machine::vfs::Kind;

/// Of an object's start, which holds a commit's subject.
const LONGEST_KEPT: usize = 64 << 10;
const LONGEST_SUBJECT: usize = 200;
const LONGEST_LOG: u64 = 64 << 20;
/// They are notes to Git itself, and nothing depends on them for long.
const SCRATCH_FILES: [&[u8]; 4] = [b"AUTO_MERGE", b"COMMIT_EDITMSG", b"ORIG_HEAD", b"index"];

struct Commit {
    parents: Vec<String>,
    subject: String,
}

impl Commit {
    fn parse(object: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(object);
        let (head, message) = text.strip_prefix("commit ")?.split_once("\n\n")?;
        let parents = head.lines().filter_map(|line| line.strip_prefix("parent "));
        let subject = message.trim_start().lines().next().unwrap_or_default();
        Some(Self {
            parents: parents.map(String::from).collect(),
            subject: subject.chars().take(LONGEST_SUBJECT).collect(),
        })
    }
}

/// What the draft does to one repository.
#[derive(Default)]
struct Repository {
    objects: usize,
    commits: HashMap<String, Commit>,
    /// By their full names: what each holds before and after.
    references: BTreeMap<String, [Option<String>; 2]>,
    changes_index: bool,
}

fn is_object_name(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn short_value(value: &str) -> &str {
    match value.strip_prefix("ref: ") {
        Some(name) => name.strip_prefix("refs/heads/").unwrap_or(name),
        None => &value[..7],
    }
}

impl Repository {
    fn into_lines(mut self) -> Vec<String> {
        let mut lines = Vec::new();
        for (name, values) in &self.references {
            let title = match (
                name.strip_prefix("refs/heads/"),
                name.strip_prefix("refs/tags/"),
            ) {
                (Some(branch), _) => format!("branch {branch}"),
                (_, Some(tag)) => format!("tag {tag}"),
                _ => name.clone(),
            };
            lines.push(
                match values
                    .each_ref()
                    .map(|value| value.as_deref().map(short_value))
                {
                    [Some(old), Some(new)] => format!("{title}: from {old} to {new}"),
                    [None, new] => format!("{title}: new, at {}", new.unwrap_or_default()),
                    [Some(old), None] => format!("{title}: deleted, was at {old}"),
                },
            );
            let mut waiting = Vec::from_iter(values[AFTER].clone());
            while let Some(id) = waiting.pop() {
                if let Some(commit) = self.commits.remove(&id) {
                    lines.push(format!("  commit {}: {}", &id[..7], commit.subject));
                    waiting.extend(commit.parents.into_iter().rev());
                }
            }
        }
        lines.extend(self.changes_index.then(|| "Git's index changes".into()));
        lines.extend((self.objects > 0).then(|| format!("new objects for Git: {}", self.objects)));
        lines
    }
}

#[derive(Default)]
pub struct History {
    /// For each repository, by its `.git`. They are still as the session wrote them.
    pub lines: Vec<(Key, Vec<String>)>,
    /// The changes that those stand for.
    pub folded: HashSet<Key>,
}

pub struct Historian<'a> {
    pub log: &'a Log,
    pub tree: &'a Tree,
    pub deadline: Deadline<'a>,
}

impl Historian<'_> {
    fn read(&self, key: &Key, change: &Change, side: usize) -> Option<Vec<u8>> {
        change
            .side(side)
            .filter(|state| state.size <= LONGEST_LOG)?;
        let (mut bytes, mut reader) = (
            Vec::new(),
            contents(self.log, self.tree, key, change, side).ok()?,
        );
        reader.read_to_end(&mut bytes).ok().map(|_| bytes)
    }

    /// Its start, if the file holds the object that it is named for. Any other file has to be seen.
    fn verified_object(&self, key: &Key, change: &Change, name: &str) -> Option<Vec<u8>> {
        let mut inflater =
            ZlibDecoder::new(contents(self.log, self.tree, key, change, AFTER).ok()?);
        let (mut digest, mut start, mut piece) = (Sha1::new(), Vec::new(), [0; 16 << 10]);
        while let count @ 1.. = inflater.read(&mut piece).ok()? {
            (self.deadline)().ok()?;
            digest.update(&piece[..count]);
            start.extend(piece[..count].iter().take(LONGEST_KEPT - start.len()));
        }
        let found = String::from_iter(digest.finalize().iter().map(|byte| format!("{byte:02x}")));
        (found == name).then_some(start)
    }

    /// What a reference holds on one side. The outer `None` means that the file is no reference.
    fn value(
        &self,
        views: &Views,
        key: &Key,
        change: &Change,
        side: usize,
    ) -> Option<Option<String>> {
        let (folder, name) = split(key)?;
        if change.side(side).is_some() {
            let text = String::from_utf8(self.read(key, change, side)?).ok()?;
            let value = text
                .strip_suffix('\n')
                .filter(|value| !value.contains('\n'))?;
            return (is_object_name(value) || value.starts_with("ref: "))
                .then(|| Some(value.into()));
        }
        let path = self.tree.real(&folder.child(b"packed-refs"));
        let packed = views
            .read_up_to(&path, Kind::File, side, LONGEST_LOG)
            .unwrap_or_default();
        let packed = String::from_utf8_lossy(&packed);
        let mut entries = packed.lines().filter_map(|line| line.split_once(' '));
        let found = entries.find(|(id, own)| own.as_bytes() == name && is_object_name(id));
        Some(found.map(|(id, _)| id.into()))
    }

    /// Notes the change, if a line can stand for it.
    fn fold(
        &self,
        views: &Views,
        repository: &mut Repository,
        key: &Key,
        change: &Change,
    ) -> Option<()> {
        let (_, inside) = split(key)?;
        if let Some(name) = object_name(inside).filter(|_| change.before.is_none()) {
            let start = self.verified_object(key, change, &name)?;
            repository
                .commits
                .extend(Commit::parse(&start).map(|commit| (name, commit)));
            repository.objects += 1;
        } else if inside == b"HEAD" || inside.starts_with(b"refs/") {
            let values = [
                self.value(views, key, change, BEFORE)?,
                self.value(views, key, change, AFTER)?,
            ];
            if values[BEFORE] != values[AFTER] {
                repository
                    .references
                    .insert(str::from_utf8(inside).ok()?.into(), values);
            }
        } else if inside.starts_with(b"logs/") {
            // A log that loses lines may lose the only way to a stash.
            let new = self.read(key, change, AFTER)?;
            return (change.before.is_none() || new.starts_with(&self.read(key, change, BEFORE)?))
                .then_some(());
        } else {
            SCRATCH_FILES.contains(&inside).then_some(())?;
            repository.changes_index |= inside == b"index";
        }
        Some(())
    }

    pub fn tell(&self, changes: &Changes) -> History {
        let is_of_files = |change: &Change| {
            let mut sides = [&change.before, &change.after].into_iter().flatten();
            sides.all(|state| state.kind == Kind::File) && !change.keeps_contents()
        };
        let candidates = changes.iter().filter(|(_, change)| is_of_files(change));
        let mut candidates = candidates
            .filter_map(|(key, change)| Some((split(key)?.0, key, change)))
            .peekable();
        if candidates.peek().is_none() {
            return History::default();
        }
        let views = Views::new(self.log, self.tree);
        let (mut repositories, mut folded) = (BTreeMap::<Key, Repository>::new(), HashSet::new());
        for (folder, key, change) in candidates {
            let repository = repositories.entry(folder).or_default();
            folded.extend(
                self.fold(&views, repository, key, change)
                    .map(|()| key.clone()),
            );
        }
        let lines = repositories
            .into_iter()
            .map(|(folder, repository)| (folder, repository.into_lines()));
        History {
            lines: lines.collect(),
            folded,
        }
    }
}
