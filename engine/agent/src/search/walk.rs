//! Lists the files under a folder in name order, leaving out what git would ignore.

use crate::files::{folder_of, without_byte_order_mark};
use bstr::ByteSlice;
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::overrides::Override;
use tellin_os::{DirEntry, Errno, FileKind, Os};

pub struct Filter {
    pub hidden: bool,
    pub globs: Override,
}

/// The ignore rules of one folder.
struct Rules {
    matcher: Gitignore,
    /// The length of the folder's absolute path, with its final slash.
    base: usize,
    /// It is the top of a repository, so the rules above it do not apply.
    is_top: bool,
}

struct Level {
    /// Last name first.
    entries: Vec<DirEntry>,
    /// The length of the path that leads to them.
    length: usize,
    /// How many sets of rules there were before this folder's.
    rules: usize,
}

pub struct Walk<'a> {
    os: &'a dyn Os,
    filter: &'a Filter,
    /// The root as the user gave it.
    shown: Vec<u8>,
    /// The absolute path of the current entry, and the length of the root's part of it.
    path: Vec<u8>,
    root: usize,
    rules: Vec<Rules>,
    levels: Vec<Level>,
}

impl<'a> Walk<'a> {
    /// An empty `root` is the current folder, and is left out of the paths.
    pub async fn new(os: &'a dyn Os, filter: &'a Filter, root: &[u8]) -> tellin_os::Result<Self> {
        let with_slash =
            |path: &[u8]| [path, if path.last().is_some_and(|&last| last != b'/') { b"/" } else { b"" }].concat();
        let path = with_slash(&os.real_path(if root.is_empty() { b"." } else { root })?);
        let (rules, levels) = (Vec::new(), Vec::new());
        let mut walk = Self { os, filter, shown: with_slash(root), root: path.len(), path, rules, levels };
        let parents = folder_of(&walk.path[..walk.root - 1]).to_vec();
        for end in parents.find_iter("/") {
            let is_top = os.lstat(&[&parents[..=end], b".git"].concat()).is_ok();
            walk.read_rules(end + 1, is_top).await;
        }
        walk.enter().await?;
        Ok(walk)
    }

    async fn read_rules(&mut self, base: usize, is_top: bool) {
        let mut builder = GitignoreBuilder::new(".");
        for name in [".git/info/exclude", ".gitignore"].into_iter().skip(usize::from(!is_top)) {
            let path = [&self.path[..base], name.as_bytes()].concat();
            if self.os.stat(&path).is_ok_and(|found| found.is_file()) {
                for line in without_byte_order_mark(&self.os.read_file(&path).await.unwrap_or_default()).lines() {
                    // Git, too, passes over a pattern that it cannot read.
                    let _ = builder.add_line(None, &line.to_str_lossy());
                }
            }
        }
        self.rules.push(Rules { matcher: builder.build().unwrap_or_else(|_| Gitignore::empty()), base, is_top });
    }

    fn shown_path(&self) -> Vec<u8> {
        [&self.shown, &self.path[self.root..]].concat()
    }

    /// Goes into the folder at `path`, which ends in a slash.
    async fn enter(&mut self) -> tellin_os::Result<()> {
        let mut entries = self.os.read_dir(&self.path)?;
        entries.sort_unstable_by(|first, second| second.name.cmp(&first.name));
        let has = |name: &[u8]| entries.iter().any(|entry| entry.name == name);
        let (length, rules) = (self.path.len(), self.rules.len());
        if has(b".git") || has(b".gitignore") {
            self.read_rules(length, has(b".git")).await;
        }
        self.levels.push(Level { entries, length, rules });
        Ok(())
    }

    fn is_ignored(&self, is_folder: bool) -> bool {
        for rules in self.rules.iter().rev() {
            match rules.matcher.matched(&*self.path[rules.base..].to_str_lossy(), is_folder) {
                Match::None if !rules.is_top => {}
                decided => return decided.is_ignore(),
            }
        }
        false
    }

    /// The next file, or a folder that cannot be read.
    pub async fn next(&mut self) -> Option<Result<Vec<u8>, (Vec<u8>, Errno)>> {
        loop {
            let level = self.levels.last_mut()?;
            let Some(DirEntry { name, kind }) = level.entries.pop() else {
                self.rules.truncate(level.rules);
                self.levels.pop();
                continue;
            };
            self.path.truncate(level.length);
            self.path.extend_from_slice(&name);
            let is_folder = kind == FileKind::Directory;
            let hidden = name.starts_with(b".") && (!self.filter.hidden || name == b".git");
            if hidden || !(is_folder || kind == FileKind::File) || self.is_ignored(is_folder) {
                continue;
            }
            let shown = self.shown_path();
            if self.filter.globs.matched(&*shown.to_str_lossy(), is_folder).is_ignore() {
                continue;
            }
            if !is_folder {
                return Some(Ok(shown));
            }
            self.path.push(b'/');
            if let Err(error) = self.enter().await {
                return Some(Err((shown, error)));
            }
        }
    }
}
