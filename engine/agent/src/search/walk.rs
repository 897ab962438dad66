//! Lists the files under a folder in name order: those that Git tracks, and the others that it would not ignore.

use bstr::ByteSlice;
use tellin_os::{DirEntry, Errno, FileKind, Os};
use tellin_text::ignores::{GitUser, Ignores, Override, Sources};

pub struct Filter {
    pub hidden: bool,
    pub globs: Override,
    pub user: GitUser,
}

struct Level {
    /// Last name first.
    entries: Vec<DirEntry>,
    /// The length of the path that leads to them.
    length: usize,
    /// The folder is hidden or ignored, and was entered for the files in it that Git tracks.
    only_tracked: bool,
}

pub struct Walk<'a> {
    os: &'a dyn Os,
    filter: &'a Filter,
    /// That of the current entry, starting with the root as the user gave it.
    path: Vec<u8>,
    ignores: Ignores,
    levels: Vec<Level>,
}

impl<'a> Walk<'a> {
    /// An empty `root` is the current folder, and is left out of the paths.
    pub async fn new(os: &'a dyn Os, filter: &'a Filter, root: &[u8]) -> tellin_os::Result<Self> {
        let global = Some(filter.user.clone());
        let sources = Sources {
            exclude: true,
            global,
            parents: true,
            index: true,
            ..Sources::GITIGNORE
        };
        let ignores = Ignores::new(os, if root.is_empty() { b"." } else { root }, sources).await?;
        let mut walk = Self {
            os,
            filter,
            path: root.to_vec(),
            ignores,
            levels: Vec::new(),
        };
        walk.list(false)?;
        Ok(walk)
    }

    /// Goes into the folder at `path`.
    fn list(&mut self, only_tracked: bool) -> tellin_os::Result<()> {
        let mut entries = self.os.read_dir(if self.path.is_empty() {
            b"."
        } else {
            &self.path
        })?;
        entries.sort_unstable_by(|first, second| second.name.cmp(&first.name));
        if self.path.last().is_some_and(|&last| last != b'/') {
            self.path.push(b'/');
        }
        self.levels.push(Level {
            entries,
            length: self.path.len(),
            only_tracked,
        });
        Ok(())
    }

    /// The next file, or a folder that cannot be read.
    pub async fn next(&mut self) -> Option<Result<Vec<u8>, (Vec<u8>, Errno)>> {
        loop {
            let depth = self.levels.len();
            let level = self.levels.last_mut()?;
            let Some(DirEntry { name, kind }) = level.entries.pop() else {
                self.levels.pop();
                continue;
            };
            let is_folder = kind == FileKind::Directory;
            if name == b".git" || !(is_folder || kind == FileKind::File) {
                continue;
            }
            self.path.truncate(level.length);
            self.path.extend_from_slice(&name);
            self.ignores.visit(depth, &name);
            let is_hidden = name.starts_with(b".") && !self.filter.hidden;
            let must_be_tracked =
                level.only_tracked || is_hidden || self.ignores.decide(is_folder) == Some(true);
            if (must_be_tracked && !self.ignores.is_tracked())
                || self
                    .filter
                    .globs
                    .matched(&*self.path.to_str_lossy(), is_folder)
                    .is_ignore()
            {
                continue;
            }
            if !is_folder {
                return Some(Ok(self.path.clone()));
            }
            self.ignores.enter(self.os).await;
            if let Err(error) = self.list(must_be_tracked) {
                return Some(Err((self.path.clone(), error)));
            }
        }
    }
}
