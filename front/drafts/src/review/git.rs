//! Which changes could make Git run code.

use super::views::Views;
use crate::change::{AFTER, BEFORE, Change};
use crate::disk::path_of;
use crate::repository::{LARGEST_INDEX, Staged, staged};
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use tellin_machine::vfs::{Kind, is_credential};
use tellin_text::git_settings::{GitUser, config_entries};

/// In a repository's own folder: what names programs, leads to what does, or says which files are not hidden.
const CONTROLS: [&str; 9] = [
    "hooks",
    "config",
    "config.worktree",
    "commondir",
    "gitdir",
    "info/attributes",
    "rebase-merge",
    "sequencer",
    "index",
];
/// Wherever they are. Husky's hooks call the scripts in its folder.
const CONTROLS_ANYWHERE: [&str; 2] = [".gitconfig", ".husky"];
const MOST_SETTINGS_FILES: usize = 100;

pub struct GitControls<'a> {
    views: &'a Views<'a>,
    user: GitUser,
    /// The folders that were searched for a repository.
    searched: HashSet<PathBuf>,
    /// What settings and links make into hooks or settings, with all that is in it.
    appointed: HashSet<PathBuf>,
    /// The directories that go, by their inode numbers.
    departed: HashMap<u64, PathBuf>,
}

pub fn is_git_name(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b".git")
}

fn has_name(path: &Path, is_it: impl Fn(&[u8]) -> bool) -> bool {
    path.file_name().is_some_and(|name| is_it(name.as_bytes()))
}

fn is_control(inside: &Path) -> bool {
    let lower = inside.as_os_str().to_ascii_lowercase();
    CONTROLS
        .iter()
        .any(|control| Path::new(&lower).starts_with(control))
}

impl<'a> GitControls<'a> {
    pub fn new(views: &'a Views<'a>, changed: &[(PathBuf, &Change)]) -> Self {
        let user = GitUser::new(|name| std::env::var_os(name).map(OsStringExt::into_vec));
        let goes = changed
            .iter()
            .filter(|(_, change)| change.is_directory(BEFORE) && change.after.is_none());
        let departed = goes
            .filter_map(|(path, change)| Some((change.before.as_ref()?.inode, path.clone())))
            .collect();
        let mut controls = Self {
            views,
            user,
            searched: HashSet::new(),
            appointed: HashSet::new(),
            departed,
        };
        for file in controls.user.files().to_vec() {
            controls.appoint(path_of(&file));
        }
        for (path, _) in changed {
            for folder in path.ancestors().skip(1) {
                if !controls.searched.insert(folder.into()) {
                    break;
                }
                [BEFORE, AFTER]
                    .into_iter()
                    .for_each(|side| controls.read_repository(folder, side));
            }
        }
        controls
    }

    fn appoint(&mut self, path: &Path) {
        self.appointed.insert(path.components().collect());
        self.appointed.extend(
            [BEFORE, AFTER]
                .into_iter()
                .filter_map(|side| self.views.resolve(path, side)),
        );
    }

    /// Notes where the repository at `top`, if there is one, looks for hooks and settings.
    fn read_repository(&mut self, top: &Path, side: usize) {
        let views = self.views;
        let read = |path: &Path| views.read(&views.resolve(path, side)?, Kind::File, side);
        let mut own = top.join(".git");
        if views.kind(&own, side).is_none() {
            return;
        }
        if let Some(named) = read(&own)
            .as_deref()
            .and_then(|text| text.strip_prefix(b"gitdir:"))
        {
            own = top.join(path_of(named.trim_ascii()));
        }
        let common = read(&own.join("commondir"))
            .map_or(own.clone(), |path| own.join(path_of(path.trim_ascii())));
        let mut hooks = vec![common.join("hooks")];
        let mut files: Vec<PathBuf> = self
            .user
            .files()
            .iter()
            .map(|file| path_of(file).into())
            .collect();
        files.extend([common.join("config"), own.join("config.worktree")]);
        for index in 0..MOST_SETTINGS_FILES {
            let Some(file) = files.get(index).cloned() else {
                break;
            };
            for (key, value) in config_entries(&read(&file).unwrap_or_default()) {
                let value = PathBuf::from(OsStr::from_bytes(&self.user.expand(b"", &value)));
                if key == b"core.hookspath" {
                    hooks.push(top.join(value));
                } else if key.starts_with(b"include") && key.ends_with(b".path") {
                    files.push(file.with_file_name("").join(value));
                }
            }
        }
        // A hook is often a link to a script in the work tree.
        let links: Vec<_> = hooks
            .iter()
            .flat_map(|folder| views.links_in(folder))
            .collect();
        hooks
            .iter()
            .chain(&files)
            .chain(&links)
            .for_each(|path| self.appoint(path));
    }

    fn exists(&self, path: &Path) -> bool {
        [BEFORE, AFTER]
            .into_iter()
            .any(|side| self.views.kind(path, side).is_some())
    }

    /// A bare repository can have any name.
    fn is_own_folder(&self, folder: &Path) -> bool {
        has_name(folder, is_git_name) || self.exists(&folder.join("HEAD"))
    }

    /// Whether the file at `path` is one that Git runs or obeys.
    pub fn is_obeyed(&self, path: &Path) -> bool {
        let is_well_known = |name: &[u8]| {
            CONTROLS_ANYWHERE
                .iter()
                .any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
        };
        path.ancestors().any(|folder| {
            let inside = path.strip_prefix(folder).unwrap_or(path);
            self.appointed.contains(folder)
                || has_name(folder, is_well_known)
                || (is_control(inside) && self.is_own_folder(folder))
        })
    }

    /// Whether staging this would hide a change from Git, or could give it code to run.
    fn is_risky(&self, top: &Path, name: &[u8], entry: &Staged) -> bool {
        const SUBMODULE: u32 = 0o160000;
        let path = top.join(path_of(name));
        let is_plain = |name: &[u8]| !matches!(name, b"" | b"." | b"..") && !is_git_name(name);
        !name.split(|&byte| byte == b'/').all(is_plain)
            || entry.is_unwatched
            || entry.mode == SUBMODULE
            || self.is_obeyed(&path)
    }

    /// Whether the change is to the index of a work tree, and only stages ordinary files.
    fn is_ordinary_staging(&self, path: &Path, change: &Change) -> Option<bool> {
        const LONGEST_HEADING: u64 = 64;
        let top = path
            .parent()?
            .parent()
            .filter(|_| path.ends_with(".git/index"))?;
        change.after.as_ref().filter(|new| new.links <= 1)?;
        let read = |side| {
            staged(
                &self
                    .views
                    .read_up_to(path, Kind::File, side, LARGEST_INDEX)?,
            )
        };
        let (old, new) = (read(BEFORE).unwrap_or_default(), read(AFTER)?);
        let tracked: HashSet<&[u8]> = old.keys().map(|(name, _)| &name[..]).collect();
        // A file that Git tracks is not hidden from later sessions.
        let reveals = |name: &[u8]| {
            let file = top.join(path_of(name));
            let start = self
                .views
                .read_up_to(&file, Kind::File, BEFORE, LONGEST_HEADING);
            is_credential(name, &start.unwrap_or_default())
        };
        let mut changed = new
            .iter()
            .filter(|(place, entry)| old.get(*place) != Some(*entry));
        let has_risk = changed.any(|((name, _), entry)| {
            self.is_risky(top, name, entry) || (!tracked.contains(&name[..]) && reveals(name))
        });
        let is_appointed = path
            .ancestors()
            .any(|folder| self.appointed.contains(folder));
        Some(!has_risk && !is_appointed && !self.is_obeyed(top))
    }

    pub fn is_affected_by(&self, path: &Path, change: &Change) -> bool {
        let is_ever = |kind| {
            [&change.before, &change.after]
                .into_iter()
                .flatten()
                .any(|state| state.kind == kind)
        };
        let is_pointer =
            has_name(path, is_git_name) && (is_ever(Kind::File) || is_ever(Kind::Symlink));
        let redirects = || {
            is_ever(Kind::Symlink)
                && (path.ancestors().any(|folder| has_name(folder, is_git_name))
                    || self
                        .appointed
                        .iter()
                        .any(|appointed| appointed.starts_with(path)))
        };
        let makes_repository = || {
            let is_new_head = change.before.is_none()
                && has_name(path, |name| name.eq_ignore_ascii_case(b"HEAD"));
            let was_there = |name| {
                self.views
                    .kind(&path.with_file_name(name), BEFORE)
                    .is_some()
            };
            is_new_head && ["config", "hooks", "commondir"].into_iter().any(was_there)
        };
        let is_obeyed =
            || self.is_obeyed(path) && self.is_ordinary_staging(path, change) != Some(true);
        (is_pointer || is_obeyed() || redirects() || makes_repository())
            && !self.goes_with_repository(path, change)
    }

    /// A repository that is removed or moved whole runs nothing new.
    fn goes_with_repository(&self, path: &Path, change: &Change) -> bool {
        let mut tops = path
            .ancestors()
            .skip(1)
            .filter_map(|top| Some((top, self.views.change(top)?)));
        tops.any(|(top, top_change)| {
            let is_repository =
                |folder: &Path| self.views.kind(&folder.join(".git"), BEFORE).is_some();
            match (&top_change.before, &top_change.after, &change.after) {
                (Some(_), None, None) => has_name(top, is_git_name) || is_repository(top),
                (None, Some(moved), Some(new)) => {
                    self.departed.get(&moved.inode).is_some_and(|old_top| {
                        let old = self
                            .views
                            .change(&old_top.join(path.strip_prefix(top).unwrap_or(path)));
                        let old = old.and_then(|old| old.before.as_ref());
                        is_repository(old_top)
                            && old.is_some_and(|old| {
                                old.mode == new.mode && old.has_same_contents(new)
                            })
                    })
                }
                _ => false,
            }
        })
    }
}
