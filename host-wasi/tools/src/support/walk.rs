//! Visits a tree of files in the order of their names, without recursion.

use super::path::join;
use std::rc::Rc;
use tellin_os::{DirEntry, Errno, FileKind, Metadata, Os};

/// Which symbolic links stand for their targets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Follow {
    Never,
    Root,
    Always,
}

#[derive(Clone)]
pub struct Entry {
    pub path: Vec<u8>,
    pub depth: usize,
    pub kind: FileKind,
    /// Whether it is a link that was followed.
    pub followed: bool,
}

impl Entry {
    pub fn is_dir(&self) -> bool {
        self.kind == FileKind::Directory
    }

    pub fn metadata(&self, os: &dyn Os) -> Result<Metadata, Errno> {
        if self.followed {
            os.stat(&self.path)
        } else {
            os.lstat(&self.path)
        }
    }
}

pub enum Visit {
    /// Any file. A folder's contents come next, unless [`Walk::prune`] is called.
    Enter(Entry),
    /// A folder that was not pruned, after its contents.
    Leave(Entry),
    /// The root does not exist, or a link leads back to a folder that is being visited.
    Missing(Vec<u8>, Errno),
    /// A folder could not be listed. It is still left afterwards.
    Unreadable(Vec<u8>, Errno),
}

struct Folder {
    entry: Entry,
    /// In reverse order. `None` until the folder has been listed.
    children: Option<Vec<DirEntry>>,
    identity: Option<Metadata>,
}

pub struct Walk {
    os: Rc<dyn Os>,
    follow: Follow,
    /// Whether a folder's files come in the order of their inode numbers instead.
    pub by_inode: bool,
    root: Option<Vec<u8>>,
    open: Vec<Folder>,
}

pub fn sorted_entries(os: &dyn Os, folder: &[u8]) -> Result<Vec<DirEntry>, Errno> {
    let mut entries = os.read_dir(folder)?;
    super::order::sort_with(&mut entries, &|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

impl Walk {
    pub fn new(os: &Rc<dyn Os>, root: &[u8], follow: Follow) -> Self {
        Self {
            os: os.clone(),
            follow,
            by_inode: false,
            root: Some(root.to_vec()),
            open: Vec::new(),
        }
    }

    /// Skips the contents of the folder that was just entered. Does nothing after any other file.
    pub fn prune(&mut self) {
        self.open.pop_if(|folder| folder.children.is_none());
    }

    fn enter(&mut self, path: Vec<u8>, kind: FileKind) -> Visit {
        let depth = self.open.len();
        let follows = self.follow == Follow::Always || (self.follow == Follow::Root && depth == 0);
        let wanted = follows && matches!(kind, FileKind::Symlink | FileKind::Directory);
        let identity = if wanted {
            self.os.stat(&path).ok()
        } else {
            None
        };
        let followed = kind == FileKind::Symlink && identity.is_some();
        let entry = Entry {
            path,
            depth,
            kind: identity.map_or(kind, |target| target.kind),
            followed,
        };
        if entry.is_dir() {
            let is_open = |target: Metadata| {
                self.open
                    .iter()
                    .flat_map(|folder| &folder.identity)
                    .any(|open| open.is_same_file(&target))
            };
            if identity.is_some_and(is_open) {
                return Visit::Missing(entry.path, Errno::Loop);
            }
            self.open.push(Folder {
                entry: entry.clone(),
                children: None,
                identity,
            });
        }
        Visit::Enter(entry)
    }
}

impl Iterator for Walk {
    type Item = Visit;

    fn next(&mut self) -> Option<Visit> {
        if let Some(root) = self.root.take() {
            return Some(match self.os.lstat(&root) {
                Ok(file) => self.enter(root, file.kind),
                Err(error) => Visit::Missing(root, error),
            });
        }
        let folder = self.open.last_mut()?;
        let children = match &mut folder.children {
            Some(children) => children,
            None => match sorted_entries(&*self.os, &folder.entry.path) {
                Ok(mut entries) => {
                    if self.by_inode {
                        let inode = |entry: &DirEntry| {
                            self.os
                                .lstat(&join(&folder.entry.path, &entry.name))
                                .map_or(0, |file| file.inode)
                        };
                        super::order::sort_with(&mut entries, &|a, b| inode(a).cmp(&inode(b)));
                    }
                    folder.children.insert(entries.into_iter().rev().collect())
                }
                Err(error) => {
                    folder.children = Some(Vec::new());
                    return Some(Visit::Unreadable(folder.entry.path.clone(), error));
                }
            },
        };
        Some(match children.pop() {
            Some(child) => {
                let path = join(&folder.entry.path, &child.name);
                self.enter(path, child.kind)
            }
            None => Visit::Leave(self.open.pop()?.entry),
        })
    }
}
