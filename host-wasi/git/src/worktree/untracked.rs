//! Finds the files that the index does not have.

use super::SURVEYED;
use super::ignore::Ignores;
use crate::paths::folders_of;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::Index;
use tellin_os::{DirEntry, FileKind, STDERR, Sight};

/// A path that ends in a slash is another repository.
#[derive(Default)]
pub struct Untracked {
    pub files: Vec<Vec<u8>>,
    /// Complete only if they were asked for.
    pub ignored: Vec<Vec<u8>>,
    /// Those with no tracked file, each with a slash, and whether it is ignored.
    pub folders: Vec<(Vec<u8>, bool)>,
}

struct Search<'a, 'b> {
    repo: &'a Repository,
    index: &'a Index,
    pathspec: &'a Pathspec,
    ignores: &'a mut Ignores<'b>,
    wants_ignored: bool,
    tracked_files: Set<&'a [u8]>,
    tracked_folders: Set<&'a [u8]>,
    /// The files again, in small letters, if their case does not count.
    folded: Set<Vec<u8>>,
    /// Each with a slash, and whether it is ignored. The rules are asked about a tracked one only if that matters.
    waiting: Vec<(Vec<u8>, Option<bool>)>,
    found: Untracked,
}

impl Search<'_, '_> {
    fn note_tracked(&mut self) {
        let (index, mut previous) = (self.index, &b""[..]);
        self.tracked_files.reserve(index.entries.len());
        for path in index.entries.keys().chain(index.conflicts.keys()) {
            self.tracked_files.insert(path);
            let mut folders = folders_of(path).rev().peekable();
            if let Some(&parent) = folders.peek().filter(|parent| **parent != previous) {
                previous = parent;
                while folders
                    .next()
                    .is_some_and(|folder| self.tracked_folders.insert(folder))
                {}
            }
        }
        if self.repo.config.flag("core.ignorecase", false) {
            self.folded = self
                .tracked_files
                .iter()
                .map(|path| path.to_ascii_lowercase())
                .collect();
        }
    }

    fn is_tracked(&self, path: &[u8]) -> bool {
        self.tracked_files.contains(path)
            || (!self.folded.is_empty() && self.folded.contains(&path.to_ascii_lowercase()))
    }

    /// `folder` ends in a slash.
    fn is_repository(&self, folder: &[u8]) -> bool {
        [".git/HEAD", ".git"].iter().any(|name| {
            let found = self.repo.os.stat(&joined!(self.repo.top, folder, name));
            found.is_ok_and(|found| found.is_file())
        })
    }

    /// Whether `path` is new and wanted. A tracked folder is queued instead.
    fn is_candidate(&mut self, path: &[u8], kind: FileKind) -> bool {
        if kind != FileKind::Directory {
            return matches!(kind, FileKind::File | FileKind::Symlink) && !self.is_tracked(path);
        }
        let folder = joined!(path, "/");
        if !self.pathspec.may_match_in(&folder) {
            return false;
        } else if self.tracked_folders.contains(path) {
            self.waiting.push((folder, None));
            return false;
        }
        (self.index.version(path)).is_none_or(|known| known.mode != mode::SUBMODULE)
    }

    fn add(&mut self, path: &[u8], is_folder: bool, is_ignored: bool) {
        let shown = joined!(path, if is_folder { "/" } else { "" });
        if is_folder && !self.is_repository(&shown) {
            self.found.folders.push((shown.clone(), is_ignored));
            self.waiting.push((shown, Some(is_ignored)));
        } else if self.pathspec.matches(&shown) {
            match is_ignored {
                true => self.found.ignored.push(shown),
                false => self.found.files.push(shown),
            }
        }
    }

    async fn look_through(
        &mut self,
        folder: &[u8],
        mut is_ignored: Option<bool>,
        entries: &[DirEntry],
    ) -> Outcome {
        if !entries
            .iter()
            .any(|entry| entry.name.eq_ignore_ascii_case(b".gitignore"))
        {
            self.ignores.note_no_list_in(folder);
        }
        let mut path = folder.to_vec();
        for entry in entries.iter().filter(|entry| entry.name != b".git") {
            path.truncate(folder.len());
            path.extend_from_slice(&entry.name);
            if !self.is_candidate(&path, entry.kind) {
                continue;
            } else if is_ignored.is_none() {
                is_ignored = Some(
                    self.ignores
                        .covers(&folder[..folder.len() - 1], true)
                        .await?,
                );
            }
            let is_folder = entry.kind == FileKind::Directory;
            let is_covered =
                is_ignored == Some(true) || self.ignores.covers_itself(&path, is_folder).await?;
            if !is_covered || self.wants_ignored {
                self.add(&path, is_folder, is_covered);
            }
        }
        Ok(())
    }

    async fn run(&mut self) -> Outcome {
        let repo = self.repo;
        while !self.waiting.is_empty() {
            let some = self
                .waiting
                .split_off(self.waiting.len().saturating_sub(SURVEYED));
            let queries = some
                .iter()
                .map(|(folder, _)| if folder.is_empty() { b"/" } else { &folder[..] });
            let sights = repo.os.survey(&repo.top, &Vec::from_iter(queries))?;
            for ((folder, is_ignored), sight) in some.iter().zip(sights) {
                match sight {
                    Ok(Sight::Entries(entries)) => {
                        self.look_through(folder, *is_ignored, &entries).await?
                    }
                    Err(Errno::NotFound | Errno::NotDirectory) | Ok(Sight::Metadata(_)) => {}
                    Err(Errno::PermissionDenied) => self.pass_over(folder).await,
                    Err(error) => return Err(error).about("could not open directory", folder),
                }
            }
            repo.os.yield_now().await;
        }
        Ok(())
    }

    async fn pass_over(&self, folder: &[u8]) {
        let warning = format!(
            "warning: could not open directory '{}': Permission denied\n",
            show(folder)
        );
        let _ = self.repo.os.write_all(STDERR, warning.as_bytes()).await;
    }
}

impl Untracked {
    pub async fn find(
        repo: &Repository,
        index: &Index,
        pathspec: &Pathspec,
        ignores: &mut Ignores<'_>,
        wants_ignored: bool,
    ) -> Outcome<Self> {
        let mut search = Search {
            repo,
            index,
            pathspec,
            ignores,
            wants_ignored,
            tracked_files: Set::default(),
            tracked_folders: Set::default(),
            folded: Set::default(),
            waiting: vec![(Vec::new(), Some(false))],
            found: Self::default(),
        };
        search.note_tracked();
        search.run().await?;
        search.found.files.sort();
        search.found.ignored.sort();
        Ok(search.found)
    }

    /// Those that are not ignored.
    pub async fn files(
        repo: &Repository,
        index: &Index,
        pathspec: &Pathspec,
    ) -> Outcome<Vec<Vec<u8>>> {
        let mut ignores = Ignores::standard(repo, &[]).await?;
        Ok(Self::find(repo, index, pathspec, &mut ignores, false)
            .await?
            .files)
    }
}

/// Replaces each path by the highest folder that stands for it: one that `pathspec` takes whole, and that holds neither a
/// tracked file nor any of `others`.
pub fn collapse(
    paths: &[Vec<u8>],
    others: &[Vec<u8>],
    index: &Index,
    pathspec: &Pathspec,
) -> Vec<Vec<u8>> {
    let mixed: Set<&[u8]> = others.iter().flat_map(|path| folders_of(path)).collect();
    let stands_for_all = |folder: &&[u8]| {
        !mixed.contains(folder)
            && index.paths_below(folder).next().is_none()
            && pathspec.matches(&joined!(folder, "/"))
    };
    let highest = |path: &Vec<u8>| {
        folders_of(path)
            .find(stands_for_all)
            .map_or_else(|| path.clone(), |folder| joined!(folder, "/"))
    };
    let mut collapsed: Vec<_> = paths.iter().map(highest).collect();
    collapsed.sort();
    collapsed.dedup();
    // git says nothing of a folder that has taken the place of a tracked file.
    collapsed.retain(|path| {
        !path
            .strip_suffix(b"/")
            .is_some_and(|folder| index.has(folder))
    });
    collapsed
}
