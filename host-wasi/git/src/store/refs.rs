//! References: loose files, and `packed-refs`.

use super::lock::Lock;
use crate::paths::folders_of;
use crate::prelude::*;
use crate::repository::read_optional;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use tellin_os::FileKind;

pub const BRANCHES: &str = "refs/heads/";
pub const TAGS: &str = "refs/tags/";
pub const REMOTES: &str = "refs/remotes/";
const DEEPEST_LINK: usize = 5;

pub type Refs = BTreeMap<String, Id>;

#[derive(Default)]
pub struct PackedRefs(RefCell<Option<Rc<Refs>>>);

pub struct Head {
    /// Its full name. `None` if `HEAD` is detached.
    pub branch: Option<String>,
    /// `None` before the first commit.
    pub commit: Option<Id>,
}

impl Head {
    pub fn branch_name(&self) -> Option<&str> {
        self.branch.as_deref().map(short_name)
    }
}

pub fn short_name(name: &str) -> &str {
    let mut shortened = [BRANCHES, TAGS, REMOTES, "refs/"]
        .into_iter()
        .filter_map(|start| name.strip_prefix(start));
    shortened.next().unwrap_or(name)
}

/// Whether `name` is the full name of a reference. One that was not UTF-8 has lost some of its bytes.
pub fn is_valid_name(name: &str) -> bool {
    let is_inside = name.starts_with("refs/") || !name.contains('/');
    is_inside
        && !name.contains(char::REPLACEMENT_CHARACTER)
        && gix_validate::reference::name(name.into()).is_ok()
}

impl Repository {
    /// The folder in which a reference and its log are.
    pub(super) fn folder_of_ref(&self, name: &str) -> &[u8] {
        let is_own = !name.starts_with("refs/")
            || name.starts_with("refs/bisect/")
            || name.starts_with("refs/worktree/");
        if is_own { &self.own } else { &self.common }
    }

    fn ref_path(&self, name: &str) -> Vec<u8> {
        joined!(self.folder_of_ref(name), name)
    }

    async fn packed(&self) -> Outcome<Rc<Refs>> {
        let known = self.packed_refs.0.borrow().clone();
        if let Some(known) = known {
            return Ok(known);
        }
        let text = read_optional(&*self.os, &joined!(self.common, "packed-refs"))
            .await?
            .unwrap_or_default();
        let parse = |line: &[u8]| {
            let (id, name) = line.split_once_str(" ")?;
            Some((show(name), Id::from_hex(id)?))
        };
        let refs = Rc::new(text.lines().filter_map(parse).collect::<Refs>());
        Ok(self.packed_refs.0.borrow_mut().insert(refs).clone())
    }

    /// The reference that `name` leads to, and what that holds.
    pub async fn follow_ref(&self, name: &str) -> Outcome<(String, Option<Id>)> {
        let mut name = name.to_owned();
        for _ in 0..DEEPEST_LINK {
            if !is_valid_name(&name) {
                return Ok((name, None));
            }
            let Some(text) = read_optional(&*self.os, &self.ref_path(&name)).await? else {
                let id = self.packed().await?.get(&name).copied();
                return Ok((name, id));
            };
            match (
                text.strip_prefix(b"ref:"),
                text.get(..40).and_then(Id::from_hex),
            ) {
                (Some(target), _) => name = show(target.trim_ascii()),
                (_, None) if name == "HEAD" || name.starts_with("refs/") => break,
                (_, id) => return Ok((name, id)),
            }
        }
        fatal!("the reference {name} is broken")
    }

    pub async fn read_ref(&self, name: &str) -> Outcome<Option<Id>> {
        Ok(self.follow_ref(name).await?.1)
    }

    pub async fn head(&self) -> Outcome<Head> {
        let (name, commit) = self.follow_ref("HEAD").await?;
        Ok(Head {
            branch: Some(name).filter(|name| name != "HEAD"),
            commit,
        })
    }

    /// The empty tree if there is no commit yet.
    pub async fn head_tree(&self) -> Outcome<Id> {
        self.tree_of(self.head().await?.commit).await
    }

    pub async fn tree_of(&self, commit: Option<Id>) -> Outcome<Id> {
        match commit {
            Some(id) => Ok(self.objects.commit(id).await?.tree),
            None => Ok(Id::EMPTY_TREE),
        }
    }

    /// Those whose names begin with `start`, which ends in a slash.
    pub async fn refs(&self, start: &str) -> Outcome<Refs> {
        let mut refs = (*self.packed().await?).clone();
        refs.retain(|name, _| name.starts_with(start));
        let (mut loose, mut folders) = (BTreeSet::new(), vec![start.to_owned()]);
        while let Some(folder) = folders.pop() {
            for entry in self
                .os
                .read_dir(&joined!(self.common, folder))
                .unwrap_or_default()
            {
                let name = format!("{folder}{}", show(&entry.name));
                match entry.kind {
                    FileKind::Directory => folders.push(name + "/"),
                    _ => _ = loose.insert(name),
                }
            }
        }
        for name in loose {
            let id = self.read_ref(&name).await?;
            refs.extend(id.map(|id| (name, id)));
        }
        Ok(refs)
    }

    /// The full name of what the user calls `name`.
    pub async fn find_ref(&self, name: &str) -> Outcome<Option<(String, Id)>> {
        let in_folders =
            ["", "refs/", TAGS, BRANCHES, REMOTES].map(|start| format!("{start}{name}"));
        for full in in_folders
            .into_iter()
            .chain([format!("{REMOTES}{name}/HEAD")])
        {
            if let Some(id) = self.read_ref(&full).await? {
                return Ok(Some((full, id)));
            }
        }
        Ok(None)
    }

    /// A name cannot be both a file and a folder.
    pub async fn check_room_for_ref(&self, name: &str) -> Outcome {
        let mut other = self.refs(&format!("{name}/")).await?.into_keys().next();
        for folder in folders_of(name.as_bytes()).skip(1).map(show) {
            other = self.read_ref(&folder).await?.map(|_| folder).or(other);
        }
        match other {
            Some(other) => {
                fatal!("cannot lock ref '{name}': '{other}' exists; cannot create '{name}'")
            }
            None => Ok(()),
        }
    }

    /// Sets `name` itself, unless another process has moved it from `old`. Without a `reason` nothing is logged.
    pub async fn update_ref(
        &self,
        name: &str,
        old: Option<Id>,
        new: Id,
        reason: Option<&[u8]>,
    ) -> Outcome {
        if !is_valid_name(name) {
            fatal!("refusing to update ref with bad name '{name}'");
        } else if old.is_none() {
            self.check_room_for_ref(name).await?;
            let _ = self.os.rmdir(&self.ref_path(name));
        }
        let lock = Lock::take(&self.os, self.ref_path(name)).await?;
        self.packed_refs.0.take();
        let (target, current) = self.follow_ref(name).await?;
        if current != old {
            fatal!("cannot lock ref '{name}': it has been changed by another process");
        }
        let is_moved = old != Some(new) || target != name;
        if let Some(reason) = reason {
            if is_moved {
                self.append_to_log(name, old, new, reason).await?;
            }
            if self.head().await?.branch.as_deref() == Some(name) {
                self.append_to_log("HEAD", old, new, reason).await?;
            }
        }
        if is_moved {
            lock.commit(format!("{new}\n").as_bytes()).await
        } else {
            Ok(())
        }
    }

    /// Moves the current branch, or a detached `HEAD`.
    pub async fn advance_head(&self, head: &Head, new: Id, reason: &[u8]) -> Outcome {
        self.update_ref(
            head.branch.as_deref().unwrap_or("HEAD"),
            head.commit,
            new,
            Some(reason),
        )
        .await
    }

    pub async fn attach_head(&self, branch: &str) -> Outcome {
        let lock = Lock::take(&self.os, self.ref_path("HEAD")).await?;
        lock.commit(format!("ref: {branch}\n").as_bytes()).await
    }

    async fn unpack_ref(&self, name: &str) -> Outcome {
        let path = joined!(self.common, "packed-refs");
        let lock = Lock::take(&self.os, path.clone()).await?;
        let (text, ending) = (self.os.read_file(&path).await?, format!(" {name}\n"));
        let mut is_kept = true;
        // A line that starts with `^` belongs to the one before.
        let keeps = |line: &&[u8]| {
            is_kept = if line.starts_with(b"^") {
                is_kept
            } else {
                !line.ends_with(ending.as_bytes())
            };
            is_kept
        };
        self.packed_refs.0.take();
        lock.commit(&bstr::concat(text.lines_with_terminator().filter(keeps)))
            .await
    }

    pub async fn delete_ref(&self, name: &str) -> Outcome {
        let lock = Lock::take(&self.os, self.ref_path(name)).await?;
        // The packed value goes first, or it would show again for a moment.
        if self.packed().await?.contains_key(name) {
            self.unpack_ref(name).await?;
        }
        drop(lock);
        for start in ["", "logs/"] {
            let path = |name: &[u8]| joined!(self.common, start, name);
            match self.os.unlink(&path(name.as_bytes())) {
                Err(Errno::NotFound) => {}
                result => result.about("cannot delete", name.as_bytes())?,
            }
            let own_folders: Vec<_> = folders_of(name.as_bytes()).skip(2).collect();
            let _ = own_folders
                .iter()
                .rev()
                .try_for_each(|folder| self.os.rmdir(&path(folder)));
        }
        Ok(())
    }

    /// The top of another work tree that has this branch checked out.
    pub async fn other_user_of(&self, branch: &str) -> Outcome<Option<Vec<u8>>> {
        let linked = self
            .os
            .read_dir(&joined!(self.common, "worktrees"))
            .unwrap_or_default();
        let linked =
            (linked.iter()).map(|entry| joined!(self.common, "worktrees/", entry.name, "/"));
        let main = Some(self.common.clone()).filter(|_| !self.config.flag("core.bare", false));
        for folder in linked.chain(main).filter(|folder| *folder != self.own) {
            let read = async |name| read_optional(&*self.os, &joined!(folder, name)).await;
            if read("HEAD").await? == Some(joined!("ref: ", branch, "\n")) {
                let pointer = read("gitdir").await?.unwrap_or(folder);
                let pointer = pointer.trim_end_with(|letter| "/\n".contains(letter));
                return Ok(Some(
                    pointer.strip_suffix(b"/.git").unwrap_or(pointer).into(),
                ));
            }
        }
        Ok(None)
    }

    pub async fn is_used_elsewhere(&self, branch: &str) -> Outcome<bool> {
        Ok(self.other_user_of(branch).await?.is_some())
    }

    /// The full name of the reference that a branch follows.
    pub fn upstream_of(&self, branch: &str) -> Option<String> {
        let setting = |name: &str| {
            self.config
                .text(&format!("branch.{}.{name}", short_name(branch)))
                .map(show)
        };
        let (remote, theirs) = (setting("remote")?, setting("merge")?);
        if remote == "." {
            return Some(theirs);
        }
        let key = format!("remote.{remote}.fetch");
        let mut mappings = self
            .config
            .entries
            .iter()
            .filter(|(known, _)| known == key.as_bytes());
        mappings.find_map(|(_, mapping)| {
            let (from, to) = str::from_utf8(mapping)
                .ok()?
                .trim_start_matches('+')
                .split_once(':')?;
            match from.strip_suffix('*') {
                Some(start) => Some(to.replace('*', theirs.strip_prefix(start)?)),
                None => (from == theirs).then(|| to.into()),
            }
        })
    }
}
