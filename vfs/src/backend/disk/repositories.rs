//! Whether Git tracks a file of a real directory.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use tellin_text::git_index::Index;

/// A file's times come from a clock that can be this far behind.
pub(super) const CLOCK_TICK: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Repositories {
    /// For the top of each work tree, its index and when that was changed.
    indexes: RefCell<HashMap<PathBuf, (SystemTime, Rc<Index>)>>,
    /// On a writable mount, a script could write an index that lists a secret. So none from after this is believed.
    trusted_until: Option<SystemTime>,
}

fn changed_at(path: &Path) -> Option<SystemTime> {
    let found = fs::symlink_metadata(path).ok()?;
    UNIX_EPOCH.checked_add(Duration::new(
        found.ctime().try_into().ok()?,
        found.ctime_nsec() as u32,
    ))
}

/// Anything but a regular file could block.
fn read_regular(path: &Path) -> Option<Vec<u8>> {
    fs::symlink_metadata(path)
        .ok()
        .filter(fs::Metadata::is_file)
        .and_then(|_| fs::read(path).ok())
}

fn read_index(git_folder: &Path) -> Option<Index> {
    let mut index = Index::parse(&read_regular(&git_folder.join("index"))?).ok()?;
    if let Some(shared) = index
        .shared_file()
        .and_then(|name| read_regular(&git_folder.join(name)))
    {
        index.merge(Index::parse(&shared).ok()?);
    }
    Some(index)
}

/// The top of the work tree that `path` lies in.
pub fn work_tree(path: &Path) -> Option<&Path> {
    path.ancestors()
        .find(|folder| folder.join(".git").symlink_metadata().is_ok())
}

impl Repositories {
    /// Believes the present index of the repository around `root`, and no later one of any repository.
    pub fn frozen(root: &Path) -> Self {
        let repositories = Self::default();
        if let Some(top) = work_tree(root) {
            repositories.refresh(top);
        }
        Self {
            trusted_until: SystemTime::now().checked_sub(CLOCK_TICK),
            ..repositories
        }
    }

    /// Whether `path`, which is absolute, or anything below it is tracked. In doubt it is not.
    pub fn tracks(&self, path: &Path) -> bool {
        let Some(top) = path.parent().and_then(work_tree) else {
            return false;
        };
        self.refresh(top);
        let inside = path
            .strip_prefix(top)
            .unwrap_or(path)
            .as_os_str()
            .as_bytes();
        self.index(top)
            .is_some_and(|index| index.contains(inside) || index.contains_below(inside))
    }

    /// As of the last [`Repositories::refresh`].
    pub fn index(&self, top: &Path) -> Option<Rc<Index>> {
        Some(self.indexes.borrow().get(top)?.1.clone())
    }

    pub fn refresh(&self, top: &Path) -> Option<()> {
        let is_trusted =
            |changed: &SystemTime| self.trusted_until.is_none_or(|until| *changed < until);
        let mut git_folder = top.join(".git");
        if !git_folder.symlink_metadata().ok()?.is_dir() {
            changed_at(&git_folder).filter(is_trusted)?;
        }
        // A submodule or a linked work tree has a file here, which says where the folder is.
        if let Some(pointer) = read_regular(&git_folder) {
            git_folder = top.join(OsStr::from_bytes(
                pointer.strip_prefix(b"gitdir:")?.trim_ascii(),
            ));
        }
        let changed = changed_at(&git_folder.join("index")).filter(is_trusted)?;
        let mut indexes = self.indexes.borrow_mut();
        if indexes.get(top).is_none_or(|(known, _)| *known != changed) {
            indexes.insert(
                top.into(),
                (changed, read_index(&git_folder).unwrap_or_default().into()),
            );
        }
        Some(())
    }
}
