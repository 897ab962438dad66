//! Finds the repository, and holds what its commands share.

use crate::config::Config;
use crate::prelude::*;
use crate::store::objects::Objects;
use crate::store::refs::PackedRefs;
use crate::worktree::attributes::AttributeCache;
use std::ffi::CString;
use std::rc::Rc;
use tellin_os::{Access, Command, Invocation, STDERR, STDIN, STDOUT};

/// They would point git at other files, or change how it reads its arguments.
const UNREAD_VARIABLES: [&str; 16] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
    "GIT_CEILING_DIRECTORIES",
    "GIT_EXTERNAL_DIFF",
    "GIT_LITERAL_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_DIFF_OPTS",
];

/// Every folder is absolute and ends in a slash.
pub struct Repository {
    pub os: Rc<dyn Os>,
    env: Rc<[CString]>,
    /// Of the work tree. Outside any repository, it is the current folder.
    pub top: Vec<u8>,
    /// The way from there to the current folder.
    pub prefix: Vec<u8>,
    /// Holds `HEAD` and the index. Empty outside any repository.
    pub own: Vec<u8>,
    /// What all the work trees share.
    pub common: Vec<u8>,
    pub config: Config,
    pub objects: Objects,
    pub packed_refs: PackedRefs,
    pub attributes: AttributeCache,
}

pub fn with_slash(mut folder: Vec<u8>) -> Vec<u8> {
    if !folder.ends_with(b"/") {
        folder.push(b'/');
    }
    folder
}

/// `path`, which starts at `folder` unless it is absolute.
pub fn resolved(folder: &[u8], path: &[u8]) -> Vec<u8> {
    if path.starts_with(b"/") {
        path.into()
    } else {
        joined!(folder, path)
    }
}

/// `None` if there is no such regular file.
pub async fn read_optional(os: &dyn Os, path: &[u8]) -> Outcome<Option<Vec<u8>>> {
    match os.stat(path) {
        Ok(found) if found.is_file() => os
            .read_file(path)
            .await
            .about("cannot read", path)
            .map(Some),
        Ok(_) | Err(Errno::NotFound | Errno::NotDirectory | Errno::NameTooLong) => Ok(None),
        Err(error) => Err(error).about("cannot read", path),
    }
}

/// The folder of the repository whose work tree starts at `top`, if there is one.
async fn git_folder(os: &dyn Os, top: &[u8]) -> Outcome<Option<Vec<u8>>> {
    let usual = joined!(top, ".git");
    let Some(link) = read_optional(os, &usual).await? else {
        let has_head = os.stat(&joined!(usual, "/HEAD")).is_ok();
        return Ok(has_head.then(|| with_slash(usual)));
    };
    let Some(named) = link.strip_prefix(b"gitdir:") else {
        fatal!("invalid gitfile format: {}", show(&usual))
    };
    match os.real_path(&resolved(top, named.trim_ascii())) {
        Ok(folder) => Ok(Some(with_slash(folder))),
        Err(_) => fatal!("not a git repository: {}", show(named.trim_ascii())),
    }
}

impl Repository {
    pub async fn discover(invocation: Invocation, overrides: &[&[u8]]) -> Outcome<Self> {
        if let Some(name) = UNREAD_VARIABLES
            .iter()
            .find(|name| invocation.var(name).is_some())
        {
            unsupported!("the variable {name}");
        }
        let Invocation { os, env, .. } = invocation;
        let here = with_slash(os.real_path(b".")?);
        let (mut top, mut own) = (here.clone(), Vec::new());
        for slash in here.rfind_iter("/") {
            let folder = &here[..=slash];
            if let Some(found) = git_folder(&*os, folder).await? {
                (top, own) = (folder.into(), found);
                break;
            } else if ["HEAD", "objects", "refs"]
                .iter()
                .all(|name| os.stat(&joined!(folder, name)).is_ok())
            {
                unsupported!("working in a bare repository, or inside .git,");
            }
        }
        let mut repo = Self::open(os, env, top, own).await?;
        repo.prefix = here[repo.top.len()..].into();
        repo.config.add_overrides(overrides)?;
        Ok(repo)
    }

    async fn open(os: Rc<dyn Os>, env: Rc<[CString]>, top: Vec<u8>, own: Vec<u8>) -> Outcome<Self> {
        let common = match read_optional(&*os, &joined!(own, "commondir")).await? {
            Some(path) if !own.is_empty() => {
                with_slash(os.real_path(&resolved(&own, path.trim_ascii()))?)
            }
            _ => own.clone(),
        };
        let mut repo = Self {
            objects: Objects::new(&os, joined!(common, "objects/")),
            os,
            env,
            top,
            prefix: Vec::new(),
            own,
            common,
            config: Config::default(),
            packed_refs: PackedRefs::default(),
            attributes: AttributeCache::default(),
        };
        repo.config = Config::read(&repo).await?;
        Ok(repo)
    }

    /// The repository whose work tree is the folder `path` of this one.
    pub async fn nested(&self, path: &[u8]) -> Outcome<Option<Self>> {
        let top = joined!(self.top, path, "/");
        let Some(own) = git_folder(&*self.os, &top).await? else {
            return Ok(None);
        };
        Self::open(self.os.clone(), self.env.clone(), top, own)
            .await
            .map(Some)
    }

    pub fn is_present(&self) -> bool {
        !self.own.is_empty()
    }

    pub fn require(&self) -> Outcome {
        if !self.is_present() {
            fatal!("not a git repository (or any of the parent directories): .git");
        }
        self.config.refuse_unknown_formats()?;
        let has = |name: &str| self.os.lstat(&joined!(self.common, name)).is_ok();
        if has("info/grafts") {
            unsupported!("a repository with grafts");
        }
        let is_top = |path: &[u8]| {
            let real = self.os.real_path(&resolved(&self.own, path));
            real.is_ok_and(|real| with_slash(real) == self.top)
        };
        // The settings of a bare repository also hold for its linked work trees, which have files all the same.
        if self.own == self.common {
            self.config.refuse_unless("core.bare", "false")?;
            if !self.config.text("core.worktree").is_none_or(is_top) {
                unsupported!("a work tree that core.worktree puts elsewhere");
            }
        }
        Ok(())
    }

    pub fn var<'a>(&'a self, name: &str) -> Option<&'a [u8]> {
        let value = |pair: &'a CString| {
            pair.to_bytes()
                .strip_prefix(name.as_bytes())?
                .strip_prefix(b"=")
        };
        self.env.iter().find_map(value)
    }

    /// The file at `path` in the work tree.
    pub fn file(&self, path: &[u8]) -> Vec<u8> {
        joined!(self.top, path)
    }

    /// Whether the folder that holds `HEAD` also holds `name`.
    pub fn has_state(&self, name: &str) -> bool {
        self.os.lstat(&joined!(self.own, name)).is_ok()
    }

    /// The name of what the real git has left half done, if anything.
    pub fn interrupted_operation(&self) -> Option<&'static str> {
        let signs = [
            ("rebase-merge", "a rebase"),
            ("rebase-apply", "a rebase"),
            ("CHERRY_PICK_HEAD", "a cherry-pick"),
            ("REVERT_HEAD", "a revert"),
            ("sequencer", "a cherry-pick"),
            ("BISECT_LOG", "a bisection"),
        ];
        signs
            .iter()
            .find(|(name, _)| self.has_state(name))
            .map(|(_, what)| *what)
    }

    pub fn forget_merge(&self) {
        for name in [
            "MERGE_HEAD",
            "MERGE_MSG",
            "MERGE_MODE",
            "MERGE_RR",
            "AUTO_MERGE",
            "SQUASH_MSG",
            "CHERRY_PICK_HEAD",
            "REVERT_HEAD",
        ] {
            let _ = self.os.unlink(&joined!(self.own, name));
        }
    }

    /// A file that the user names, or standard input for `-`.
    pub async fn read_input(&self, name: &[u8]) -> Outcome<Vec<u8>> {
        if name != b"-" {
            return self.os.read_file(name).await.about("could not read", name);
        }
        let mut text = Vec::new();
        self.os.read_to_end(STDIN, &mut text).await?;
        Ok(text)
    }

    /// Its path, if it can be run.
    pub fn hook(&self, name: &str) -> Option<Vec<u8>> {
        let folder = self.config.path(self, "core.hookspath");
        let path = joined!(
            folder.unwrap_or_else(|| joined!(self.common, "hooks")),
            "/",
            name
        );
        self.os
            .access(&path, Access::Execute)
            .is_ok()
            .then_some(path)
    }

    /// Returns whether the hook succeeded, or is not there.
    pub async fn run_hook(
        &self,
        name: &str,
        arguments: &[&[u8]],
        out: &mut Writer,
    ) -> Outcome<bool> {
        let Some(path) = self.hook(name) else {
            return Ok(true);
        };
        out.flush().await?;
        // The shell supplies the hook's folder, and runs a script that has no `#!` line.
        let start: [&[u8]; 5] = [
            b"sh",
            b"-c",
            br#"cd "$0" && "$@" < /dev/null"#,
            &self.top,
            &path,
        ];
        let words = start.iter().chain(arguments);
        let args: Vec<_> = words.filter_map(|word| CString::new(*word).ok()).collect();
        let child = self.os.spawn(&Command {
            path: b"/bin/sh",
            args: &args,
            env: &self.env,
            dups: &[(STDERR, STDOUT)],
            group: None,
        })?;
        Ok(self.os.wait(child).await?.code() == 0)
    }
}
