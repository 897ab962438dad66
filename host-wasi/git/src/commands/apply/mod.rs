//! Applies patches: all of them, or none.

mod parse;

use crate::diff::lines::split;
use crate::paths::{folders_of, require_safe};
use crate::prelude::*;
use crate::store::index::Index;
use crate::worktree::Looker;
use crate::worktree::checkout::Updates;
use parse::{FilePatch, Hunk, Parser};

options! {
    pub mod opt;
    CHECK = "--check": "only see whether they apply",
    REVERSE = "-R, --reverse": "take them back",
    INDEX = "--index": "also to the index",
    CACHED = "--cached": "only to the index",
    STRIP = "-p N": "drop N folders from each name, by default 1",
    RECOUNT = "--recount": "do not trust the counts of lines",
    UNIDIFF_ZERO = "--unidiff-zero": "expect no context",
    ALLOW_EMPTY = "--allow-empty": "succeed if there is no patch",
    WHITESPACE = "--whitespace=ACTION": "warn or nowarn; either way nothing is said",
    VERBOSE = "-v, --verbose": "name each file",
    @no_effect
    "-q, --quiet": "only errors are reported",
}

/// A line of the file, and whether a hunk has put it there.
type Image<'a> = Vec<(&'a [u8], bool)>;

/// The nearest place that has exactly the hunk's old lines. One with context on one side only belongs at that end.
fn locate(image: &Image, hunk: &Hunk, expects_context: bool) -> Option<usize> {
    let old = &hunk.sides[0];
    let last = image.len().checked_sub(old.len())?;
    let is_at_start = hunk.starts[0] == 0 || (hunk.starts[0] == 1 && expects_context);
    let is_at_end = expects_context && !hunk.ends_in_context;
    let fits = |&at: &usize| {
        let is_allowed = at <= last && (at == 0 || !is_at_start) && (at == last || !is_at_end);
        is_allowed
            && image[at..]
                .iter()
                .zip(old)
                .all(|(line, wanted)| *line == (wanted, false))
    };
    let expected = hunk.starts[1].saturating_sub(1).min(image.len());
    let outwards = (0..=image.len()).flat_map(|distance| {
        [
            expected.checked_add(distance),
            expected.checked_sub(distance),
        ]
    });
    outwards.flatten().find(fits)
}

struct Applier<'a> {
    repo: &'a Repository,
    args: &'a Arguments,
    index: Option<Index>,
    /// What the patches so far have made.
    results: Updates,
}

impl Applier<'_> {
    fn changes_files(&self) -> bool {
        !self.args.has(opt::CACHED)
    }

    /// `keeps_returns` says that the patch is to the file as it is, and not as it would be stored.
    async fn current(&self, path: &[u8], keeps_returns: bool) -> Outcome<Option<Version>> {
        let mut looker = Looker::new(self.repo);
        match (self.results.get(path), &self.index) {
            (Some(result), _) => Ok(*result),
            (_, Some(index)) => {
                let (entry, version) = (index.entries.get(path), index.version(path));
                if self.changes_files()
                    && looker
                        .version_of(path, entry)
                        .await?
                        .is_some_and(|file| Some(file) != version)
                {
                    error!("{}: does not match index", show(path));
                }
                Ok(version)
            }
            _ => match looker.version_of(path, None).await? {
                Some(Version { mode, .. }) if keeps_returns && mode != mode::LINK => {
                    Ok(Some(Version {
                        mode,
                        id: self.repo.objects.imagine(
                            Kind::Blob,
                            self.repo.os.read_file(&self.repo.file(path)).await?,
                        )?,
                    }))
                }
                version => Ok(version),
            },
        }
    }

    /// Writing a file must never take the place of a folder, or go through another file or a link.
    async fn check_room(&self, path: &[u8]) -> Outcome {
        for folder in folders_of(path) {
            if self.current(folder, false).await?.is_some() {
                error!(
                    "affected file '{}' is beyond a symbolic link or a file",
                    show(path)
                );
            }
        }
        let mut waiting = Vec::from_iter(self.changes_files().then(|| path.to_vec()));
        while let Some(folder) = waiting.pop().filter(|folder| {
            self.repo
                .os
                .lstat(&self.repo.file(folder))
                .is_ok_and(|found| found.is_dir())
        }) {
            for entry in self.repo.os.read_dir(&self.repo.file(&folder))? {
                match joined!(folder, "/", entry.name) {
                    inner if entry.kind == tellin_os::FileKind::Directory => waiting.push(inner),
                    inner if self.results.get(&inner) == Some(&None) => {}
                    _ => error!("{}: already exists in working directory", show(path)),
                }
            }
        }
        Ok(())
    }

    async fn patched(
        &self,
        patch: &FilePatch<'_>,
        path: &[u8],
        contents: &[u8],
    ) -> Outcome<Vec<u8>> {
        let mut image: Image = split(contents)
            .into_iter()
            .map(|line| (line, false))
            .collect();
        for hunk in &patch.hunks {
            let Some(at) = locate(&image, hunk, !self.args.has(opt::UNIDIFF_ZERO)) else {
                error!(
                    "patch failed: {0}:{1}\nerror: {0}: patch does not apply",
                    show(path),
                    hunk.starts[0]
                )
            };
            image.splice(
                at..at + hunk.sides[0].len(),
                hunk.sides[1].iter().map(|&line| (line, true)),
            );
            self.repo.os.yield_now().await;
        }
        Ok(bstr::concat(image.into_iter().map(|(line, _)| line)))
    }

    /// `departing` has the paths that some patch removes, which others may then take.
    async fn apply(&mut self, patch: &FilePatch<'_>, departing: &Set<&Vec<u8>>) -> Outcome {
        let [old_name, new_name] = &patch.names;
        let has_returns = patch
            .hunks
            .iter()
            .flat_map(|hunk| &hunk.sides[0])
            .any(|line| line.ends_with(b"\r\n"));
        let may_create =
            !patch.is_from_git && matches!(&patch.hunks[..], [only] if only.sides[0].is_empty());
        let old = match old_name {
            Some(name) => match self.current(name, has_returns).await? {
                None if !may_create => error!(
                    "{}: {}",
                    show(name),
                    if self.index.is_some() {
                        "does not exist in index"
                    } else {
                        "No such file or directory"
                    }
                ),
                Some(old)
                    if patch.modes[0]
                        .is_some_and(|mode| !old.has_type_of(Version { mode, ..old })) =>
                {
                    error!("{}: wrong type", show(name))
                }
                old => old,
            },
            None => None,
        };
        let path = old_name
            .as_ref()
            .or(new_name.as_ref())
            .map_or(&[][..], Vec::as_slice);
        let contents = self
            .patched(patch, path, &self.repo.contents(old).await?)
            .await?;
        if let Some(name) = old_name
            .as_ref()
            .filter(|_| old_name != new_name && !patch.is_copy)
        {
            self.results.insert(name.clone(), None);
        }
        let Some(name) = new_name else {
            return if contents.is_empty() {
                Ok(())
            } else {
                error!("removal patch leaves file contents")
            };
        };
        if old_name != new_name && self.current(name, false).await?.is_some() {
            if departing.contains(name) {
                unsupported!("a patch that makes '{}' before it removes it", show(name));
            }
            error!(
                "{}: already exists in {}",
                show(name),
                if self.index.is_some() {
                    "index"
                } else {
                    "working directory"
                }
            );
        }
        let mode = patch.modes[1]
            .or(old.map(|old| old.mode))
            .unwrap_or(mode::FILE);
        if !mode::is_regular(mode) && mode != mode::LINK {
            unsupported!("a patch to a submodule");
        }
        self.results.insert(
            name.clone(),
            Some(Version {
                mode,
                id: self.repo.objects.imagine(Kind::Blob, contents)?,
            }),
        );
        Ok(())
    }

    async fn write(mut self) -> Outcome {
        for version in self
            .results
            .values()
            .flatten()
            .filter(|_| self.index.is_some())
        {
            self.repo.objects.store(version.id).await?;
        }
        if self.changes_files() {
            self.repo
                .apply_updates(&self.results, self.index.as_mut())
                .await?;
        }
        let Some(mut index) = self.index else {
            return Ok(());
        };
        self.results
            .iter()
            .try_for_each(|(path, version)| index.set(path, *version))?;
        index.write().await
    }
}

/// Those that are about the current folder, with their names from the top.
fn read_patches<'a>(
    repo: &Repository,
    args: &Arguments,
    text: &'a [u8],
) -> Outcome<Vec<FilePatch<'a>>> {
    let (mut parser, mut patches) = (
        Parser::new(text, args.count(opt::STRIP)?, args.has(opt::RECOUNT)),
        Vec::new(),
    );
    while let Some(mut patch) = parser.next_patch()? {
        for name in patch.names.iter_mut().flatten() {
            if !patch.is_from_git {
                *name = joined!(repo.prefix, name);
            }
            require_safe(name)?;
        }
        patches.push(patch);
    }
    if patches.is_empty() && !args.has(opt::ALLOW_EMPTY) {
        fatal!("No valid patches in input (allow with \"--allow-empty\")");
    } else if args.has(opt::REVERSE) {
        patches.iter_mut().for_each(FilePatch::reverse);
        patches.reverse();
    }
    patches.retain(|patch| {
        patch
            .names
            .iter()
            .flatten()
            .next_back()
            .is_some_and(|name| name.starts_with(&repo.prefix))
    });
    Ok(patches)
}

pub async fn run(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    if let Some(action) = args
        .value(opt::WHITESPACE)
        .filter(|action| !matches!(*action, b"warn" | b"nowarn"))
    {
        unsupported!("`git apply --whitespace={}`", show(action));
    }
    let mut texts = Vec::new();
    for name in Some(args.all_operands())
        .filter(|names| !names.is_empty())
        .unwrap_or(vec![b"-".into()])
    {
        texts.push(repo.read_input(&name).await?);
    }
    let mut patches = Vec::new();
    for text in &texts {
        patches.extend(read_patches(repo, args, text)?);
    }
    let index = match args
        .has_any(&[opt::INDEX, opt::CACHED])
        .then(|| repo.require())
        .transpose()?
    {
        Some(()) if args.has(opt::CHECK) => Some(Index::read(repo).await?),
        Some(()) => Some(Index::edit(repo).await?),
        None => None,
    };
    let departing = patches
        .iter()
        .filter(|patch| patch.names[0] != patch.names[1] && !patch.is_copy)
        .flat_map(|patch| &patch.names[0])
        .collect();
    let mut applier = Applier {
        repo,
        args,
        index,
        results: Updates::new(),
    };
    for patch in &patches {
        if let Some(name) = patch
            .names
            .iter()
            .flatten()
            .next_back()
            .filter(|_| args.has(opt::VERBOSE))
        {
            note(out, format!("Checking patch {}...", show(name)));
        }
        applier.apply(patch, &departing).await?;
    }
    for (path, _) in applier
        .results
        .iter()
        .filter(|(_, result)| result.is_some())
    {
        applier.check_room(path).await?;
    }
    if args.has(opt::CHECK) {
        Ok(())
    } else {
        applier.write().await
    }
}
