//! Finds the files that the index does not have.

use super::ignore::Ignores;
use crate::paths::folders_of;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::Index;
use tellin_os::FileKind;

/// A path that ends in a slash is another repository.
#[derive(Default)]
pub struct Untracked {
    pub files: Vec<Vec<u8>>,
    /// Complete only if they were asked for.
    pub ignored: Vec<Vec<u8>>,
    /// Those with no tracked file, each with a slash, and whether it is ignored.
    pub folders: Vec<(Vec<u8>, bool)>,
}

impl Untracked {
    pub async fn find(
        repo: &Repository,
        index: &Index,
        pathspec: &Pathspec,
        ignores: &mut Ignores<'_>,
        wants_ignored: bool,
    ) -> Outcome<Self> {
        let folded: Set<Vec<u8>> = match repo.config.flag("core.ignorecase", false) {
            true => index
                .entries
                .keys()
                .map(|path| path.to_ascii_lowercase())
                .collect(),
            false => Set::default(),
        };
        let is_tracked = |path: &[u8]| {
            index.has(path) || (!folded.is_empty() && folded.contains(&path.to_ascii_lowercase()))
        };
        let (mut found, mut waiting) = (Self::default(), vec![(Vec::new(), false)]);
        while let Some((folder, is_in_ignored)) = waiting.pop() {
            let entries = repo
                .os
                .read_dir(&repo.file(&folder))
                .about("could not open directory", &folder)?;
            for entry in entries.iter().filter(|entry| entry.name != b".git") {
                let (path, is_folder) = (
                    joined!(folder, entry.name),
                    entry.kind == FileKind::Directory,
                );
                let is_wanted = match entry.kind {
                    FileKind::Directory => {
                        pathspec.may_match_in(&joined!(path, "/"))
                            && index
                                .version(&path)
                                .is_none_or(|known| known.mode != mode::SUBMODULE)
                    }
                    FileKind::File | FileKind::Symlink => !is_tracked(&path),
                    _ => false,
                };
                if !is_wanted {
                    continue;
                }
                let is_ignored = is_in_ignored || ignores.covers_itself(&path, is_folder).await?;
                if is_ignored && !wants_ignored {
                    continue;
                }
                let shown = if is_folder {
                    joined!(path, "/")
                } else {
                    path.clone()
                };
                let is_new_folder = is_folder && index.paths_below(&path).next().is_none();
                let is_repository = is_new_folder
                    && [".git/HEAD", ".git"].iter().any(|name| {
                        repo.os
                            .stat(&repo.file(&joined!(shown, name)))
                            .is_ok_and(|found| found.is_file())
                    });
                if is_folder && !is_repository {
                    found
                        .folders
                        .extend(is_new_folder.then(|| (shown.clone(), is_ignored)));
                    waiting.push((shown, is_ignored));
                } else if pathspec.matches(&shown) {
                    if is_ignored {
                        &mut found.ignored
                    } else {
                        &mut found.files
                    }
                    .push(shown);
                }
            }
            repo.os.yield_now().await;
        }
        found.files.sort();
        found.ignored.sort();
        Ok(found)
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
