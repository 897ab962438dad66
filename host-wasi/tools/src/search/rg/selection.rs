//! Which files are searched.

use super::options::opt;
use super::{complain, describe};
use crate::search::grep::common;
use crate::support::path::{base_name, join};
use crate::support::prelude::*;
use crate::support::walk::{Entry, Follow, Visit, Walk};
use tellin_text::ignores::{
    Dialect, GitUser, Gitignore, Ignores, Override, OverrideBuilder, Sources, Types, TypesBuilder,
    parse_rules, verdict,
};

pub fn file_types(args: &Arguments) -> Outcome<Types> {
    let mut types = TypesBuilder::new();
    if args.has_any(&[opt::TYPE, opt::TYPE_NOT, opt::TYPE_LIST]) {
        types.add_defaults();
    }
    for flag in &args.flags {
        let value = String::from_utf8_lossy(&flag.value);
        match flag.name {
            opt::TYPE_ADD => types.add_def(&value).map_err(|error| error.to_string())?,
            opt::TYPE_CLEAR => _ = types.clear(&value),
            opt::TYPE => _ = types.select(&value),
            opt::TYPE_NOT => _ = types.negate(&value),
            _ => {}
        }
    }
    Ok(types.build().map_err(|error| error.to_string())?)
}

/// Decides which files of a folder are searched.
pub struct Selector<'a> {
    args: &'a Arguments,
    globs: Override,
    types: Types,
    extra_ignores: Gitignore,
    /// The working directory, with a final slash. Globs start there.
    here: Vec<u8>,
    /// How often `-u` was given.
    pub liberty: usize,
}

impl<'a> Selector<'a> {
    pub async fn new(cx: &Context, args: &'a Arguments) -> Outcome<Self> {
        let (mut globs, mut extra_rules) = (OverrideBuilder::new("."), Vec::new());
        // Of two globs that match, one of `--iglob` wins, and otherwise the later.
        let (caseless, others): (Vec<_>, Vec<_>) =
            args.flags.iter().partition(|flag| flag.name == opt::IGLOB);
        for flag in others.into_iter().chain(caseless) {
            match flag.name {
                opt::GLOB | opt::IGLOB => {
                    let glob = String::from_utf8_lossy(&flag.value);
                    let ignore_case =
                        flag.name == opt::IGLOB || args.has(opt::GLOB_CASE_INSENSITIVE);
                    let added = globs
                        .case_insensitive(ignore_case)
                        .and_then(|globs| globs.add(&glob));
                    added.map_err(|error| error.to_string())?;
                }
                opt::IGNORE_FILE if !args.has(opt::NO_IGNORE_FILES) => {
                    extra_rules.push(cx.contents(&flag.value).await?)
                }
                _ => {}
            }
        }
        Ok(Self {
            args,
            here: join(&cx.os.cwd().unwrap_or(b".".into()), b""),
            globs: globs.build().map_err(|error| error.to_string())?,
            types: file_types(args)?,
            extra_ignores: parse_rules(&extra_rules.join(&b'\n'), Dialect::Ripgrep, false),
            liberty: args.values(opt::UNRESTRICTED).count(),
        })
    }

    fn ignore_sources(&self, cx: &Context, root: &[u8]) -> Sources {
        let obeys = self.liberty == 0 && !self.args.has(opt::NO_IGNORE);
        let obeys_git = obeys && !self.args.has(opt::NO_IGNORE_VCS);
        let parents = !self.args.has(opt::NO_IGNORE_PARENT);
        Sources {
            dialect: Dialect::Ripgrep,
            other_names: if obeys && !self.args.has(opt::NO_IGNORE_DOT) {
                vec![".rgignore", ".ignore"]
            } else {
                Vec::new()
            },
            gitignore: obeys_git,
            needs_repository: !self.args.has(opt::NO_REQUIRE_GIT),
            exclude: obeys_git
                && (parents || cx.os.lstat(&join(root, b".git")).is_ok())
                && !self.args.has(opt::NO_IGNORE_EXCLUDE),
            global: (obeys_git && !self.args.has(opt::NO_IGNORE_GLOBAL))
                .then(|| GitUser::new(|name| cx.var(name).map(<[u8]>::to_vec))),
            parents,
            ignore_case: self.args.has(opt::IGNORE_FILE_CASE_INSENSITIVE),
            index: false,
        }
    }

    fn admits(&self, entry: &Entry, ignored: Option<bool>) -> bool {
        let (path, is_dir) = (
            entry
                .path
                .strip_prefix(b"./")
                .or(entry.path.strip_prefix(&self.here[..]))
                .unwrap_or(&entry.path),
            entry.is_dir(),
        );
        let text = &*String::from_utf8_lossy(path);
        if let Some(excluded) = verdict(self.globs.matched(text, is_dir)) {
            return !excluded;
        }
        let ignored = ignored.or_else(|| verdict(self.extra_ignores.matched(text, is_dir)));
        let is_visible = !base_name(path).starts_with(b".")
            || self.args.has(opt::HIDDEN)
            || self.liberty > 1
            || ignored == Some(false);
        ignored != Some(true)
            && verdict(self.types.matched(text, is_dir)).map_or(is_visible, |excluded| !excluded)
    }

    /// Adds the files under the folder `root`.
    pub async fn collect(
        &self,
        cx: &mut Context,
        root: &[u8],
        files: &mut Vec<(Vec<u8>, bool)>,
    ) -> Outcome {
        let deepest = count_option(self.args, opt::MAX_DEPTH, "depth")?.unwrap_or(usize::MAX);
        let largest = count_option(self.args, opt::MAX_FILESIZE, "size")?;
        let has_paths = self.args.operands.len() > usize::from(takes_pattern(self.args));
        let hidden_prefix = if has_paths { 0 } else { "./".len() };
        let mut ignores = Ignores::new(&*cx.os, root, self.ignore_sources(cx, root)).await?;
        let only_device = if self.args.has(opt::ONE_FILE_SYSTEM) {
            Some(cx.os.stat(root)?.device)
        } else {
            None
        };
        let mut walk = Walk::new(
            &cx.os,
            root,
            if self.args.has(opt::FOLLOW) {
                Follow::Always
            } else {
                Follow::Root
            },
        );
        while let Some(visit) = walk.next() {
            match visit {
                Visit::Enter(entry) if entry.depth == 0 => {}
                Visit::Enter(entry)
                    if entry.kind == FileKind::Symlink
                        && self.args.has(opt::FOLLOW)
                        && entry.depth <= deepest =>
                {
                    complain(
                        cx,
                        self.args,
                        &entry.path,
                        &describe(cx.os.stat(&entry.path).err().unwrap_or(Errno::NotFound)),
                    );
                }
                Visit::Enter(entry) => {
                    ignores.visit(entry.depth, base_name(&entry.path));
                    let fits = || {
                        largest.is_none_or(|most| {
                            entry
                                .metadata(&*cx.os)
                                .is_ok_and(|file| file.size <= most as u64)
                        })
                    };
                    let is_elsewhere = |device| {
                        entry.is_dir()
                            && entry
                                .metadata(&*cx.os)
                                .is_ok_and(|folder| folder.device != device)
                    };
                    if entry.depth > deepest
                        || only_device.is_some_and(is_elsewhere)
                        || !self.admits(&entry, ignores.decide(entry.is_dir()))
                    {
                        walk.prune();
                    } else if entry.is_dir() {
                        ignores.enter(&*cx.os).await;
                    } else if entry.kind == FileKind::File && fits() {
                        files.push((entry.path[hidden_prefix..].to_vec(), false));
                    }
                }
                Visit::Leave(_) => {}
                Visit::Missing(path, error) | Visit::Unreadable(path, error) => {
                    complain(cx, self.args, &path, &describe(error))
                }
            }
            cx.breathe().await?;
        }
        Ok(())
    }
}

fn takes_pattern(args: &Arguments) -> bool {
    !args.has_any(&[opt::FILES, common::REGEXP, common::FILE])
}
