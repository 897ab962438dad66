use super::commit::Proposal;
use super::{clean, reset, status};
use crate::diff::Change;
use crate::diff::merge::Merge;
use crate::diff::report::{Parts, Reporter};
use crate::history::identity::Role;
use crate::paths::folders_of;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::Index;
use crate::store::object::Commit;
use crate::store::trees::Files;
use crate::worktree::Looker;
use crate::worktree::checkout::{Updates, would_overwrite};
use crate::worktree::ignore::Ignores;
use crate::worktree::untracked::Untracked;

options! {
    pub mod opt;
    MESSAGE = "-m, --message=TEXT": "push: describe the entry",
    UNTRACKED = "-u, --include-untracked": "push: also untracked files",
    KEEP_INDEX = "-k, --keep-index": "push: leave what is staged",
    INDEX = "--index": "pop, apply: also restore what was staged",
    PATCH = "-p, --patch": "show: print a patch",
    STAT = "--stat": "show: print a bar for each file (the default)",
    NAME_ONLY = "--name-only": "show: print the paths",
    NAME_STATUS = "--name-status": "show: with a letter before each",
    QUIET = "-q, --quiet": "say nothing",
}

const STASH: &str = "refs/stash";

async fn write_commit(
    repo: &Repository,
    files: &Files,
    parents: Vec<Id>,
    message: Vec<u8>,
) -> Outcome<Id> {
    const NOBODY: [&str; 2] = ["git stash", "git@stash"];
    for version in files.values() {
        repo.objects.store(version.id).await?;
    }
    let (author, committer) = (
        repo.user_or(Role::Author, NOBODY).await?,
        repo.user_or(Role::Committer, NOBODY).await?,
    );
    Proposal {
        tree: repo.write_tree(files).await?,
        parents,
        author,
        committer,
        message,
    }
    .write(repo)
    .await
}

fn require_merged(index: &Index, out: &mut Writer) -> Outcome {
    index
        .conflicts
        .keys()
        .for_each(|path| put!(out, path, ": needs merge\n"));
    if !index.conflicts.is_empty() {
        error!("could not write index");
    }
    Ok(())
}

/// The files as they are, under the names that `paths` gives.
async fn read_files(repo: &Repository, paths: impl Iterator<Item = &Vec<u8>>) -> Outcome<Files> {
    let (mut files, mut looker) = (Files::new(), Looker::new(repo));
    for path in paths {
        files.extend(
            looker
                .version_of(path, None)
                .await?
                .map(|version| (path.clone(), version)),
        );
    }
    Ok(files)
}

/// Takes the named files back to what `tree` has, where the index differs from that or they do.
async fn take_back(repo: &Repository, index: &mut Index, tree: Id, pathspec: &Pathspec) -> Outcome {
    let wanted = repo.files_of(tree, pathspec).await?;
    let changes = [
        repo.staged_changes(tree, index, pathspec).await?,
        repo.unstaged_changes(index, pathspec).await?,
    ]
    .concat();
    let updates: Updates = changes
        .into_iter()
        .map(|change| (change.path.clone(), wanted.get(&change.path).copied()))
        .collect();
    repo.apply_updates(&updates, Some(index)).await
}

/// With paths, git takes the changes back by a patch, and stops halfway at these.
fn refuse_swapped_folders(repo: &Repository, changes: &[Change]) -> Outcome {
    let is_folder = |path: &[u8]| Some(repo.os.lstat(&repo.file(path)).ok()?.is_dir());
    for Change { path, old, .. } in changes {
        let is_blocked = folders_of(path).any(|folder| is_folder(folder) == Some(false));
        if old.is_some() && (is_blocked || is_folder(path) == Some(true)) {
            unsupported!(
                "stashing by path, where a file and a folder have changed places at '{}',",
                show(path)
            );
        }
    }
    Ok(())
}

async fn push(
    repo: &Repository,
    args: &Arguments,
    message: Option<Vec<u8>>,
    paths: &[Vec<u8>],
    out: &mut Writer,
) -> Outcome {
    let (head, pathspec, mut index) = (
        repo.head().await?,
        Pathspec::parse(repo, paths)?,
        Index::edit(repo).await?,
    );
    if args.has(opt::PATCH) {
        unsupported!("`git stash --patch`");
    } else if !args.has(opt::UNTRACKED) {
        index
            .paths()
            .iter()
            .for_each(|path| _ = pathspec.matches(path));
        super::restore::require_matched(&pathspec)?;
    }
    require_merged(&index, out)?;
    let Some(base) = head.commit else {
        error!("You do not have the initial commit yet")
    };
    let base = repo.objects.commit(base).await?;
    let mut untracked = if args.has(opt::UNTRACKED) {
        Untracked::files(repo, &index, &pathspec).await?
    } else {
        Vec::new()
    };
    untracked.retain(|path| !path.ends_with(b"/"));
    let staged = repo.staged_changes(base.tree, &index, &pathspec).await?;
    let unstaged = repo.unstaged_changes(&index, &pathspec).await?;
    if staged.is_empty() && untracked.is_empty() && unstaged.is_empty() {
        put!(
            out,
            if args.has(opt::QUIET) {
                ""
            } else {
                "No local changes to save\n"
            }
        );
        return Ok(());
    } else if let Some((path, _)) = index
        .entries
        .iter()
        .find(|(_, entry)| entry.is_only_intended())
    {
        error!(
            "Entry '{}' not uptodate. Cannot merge.\nCannot save the current worktree state",
            show(path)
        );
    }

    if !pathspec.is_empty() {
        refuse_swapped_folders(repo, &[staged.clone(), unstaged].concat())?;
    }

    // A file whose removal is staged is saved too, if it is still there.
    let removed = staged
        .iter()
        .filter(|change| change.new.is_none())
        .map(|change| &change.path);
    let mut work = repo.work_files(&index, &pathspec).await?;
    for (path, version) in read_files(repo, removed).await? {
        work.retain(|other, _| {
            !folders_of(&path).any(|folder| folder == other)
                && !other.starts_with(&joined!(path, "/"))
        });
        work.insert(path, version);
    }
    let branch = head.branch_name().unwrap_or("(no branch)");
    let about = joined!(
        branch,
        ": ",
        repo.abbreviate(base.id).await?,
        " ",
        base.record.subject()
    );
    let index_commit = write_commit(
        repo,
        &index.files(),
        vec![base.id],
        joined!("index on ", about, "\n"),
    )
    .await?;
    let mut parents = vec![base.id, index_commit];
    if !untracked.is_empty() {
        parents.push(
            write_commit(
                repo,
                &read_files(repo, untracked.iter()).await?,
                Vec::new(),
                joined!("untracked files on ", about, "\n"),
            )
            .await?,
        );
    }
    let title = message.filter(|text| !text.is_empty()).map_or_else(
        || joined!("WIP on ", about),
        |text| joined!("On ", branch, ": ", text),
    );
    let (entry, previous) = (
        write_commit(repo, &work, parents, title.clone()).await?,
        repo.read_ref(STASH).await?,
    );
    repo.update_ref(STASH, previous, entry, Some(&title))
        .await?;
    if !args.has(opt::QUIET) {
        put!(out, "Saved working directory and index state ", title, "\n");
    }

    if args.has(opt::UNTRACKED) && pathspec.is_empty() {
        let everything = Pathspec::exactly(repo, b"")?;
        untracked = clean::doomed(
            repo,
            &index,
            &everything,
            &mut Ignores::standard(repo, &[]).await?,
            false,
        )
        .await?;
    }
    for path in &untracked {
        match path.strip_suffix(b"/") {
            Some(folder) => repo.remove_all(folder).await?,
            None if pathspec.is_empty() => repo.remove_all(path).await?,
            None => repo.remove_work_file(path)?,
        }
    }
    take_back(repo, &mut index, base.tree, &pathspec).await?;
    if args.has(opt::KEEP_INDEX) {
        take_back(
            repo,
            &mut index,
            repo.tree_of(Some(index_commit)).await?,
            &pathspec,
        )
        .await?;
    }
    index.write().await?;
    if pathspec.is_empty() {
        repo.forget_merge();
        reset::move_head(repo, &head, base.id, b"reset: moving to HEAD").await?;
    }
    Ok(())
}

struct Stash {
    name: String,
    /// In the log, if it was named by that.
    position: Option<usize>,
    commit: Commit,
}

impl Stash {
    async fn named(repo: &Repository, word: Option<&Vec<u8>>) -> Outcome<Self> {
        let name = match word {
            None if repo.read_ref(STASH).await?.is_none() => error!("No stash entries found."),
            None => format!("{STASH}@{{0}}"),
            Some(digits) if number::<usize>(digits).is_some() => {
                format!("{STASH}@{{{}}}", show(digits))
            }
            Some(word) => show(word),
        };
        let Some(id) = repo.resolve(name.as_bytes()).await? else {
            error!("{name} is not a valid reference")
        };
        let commit = repo.objects.commit(id).await?;
        if commit.parents.len() < 2 {
            fatal!("'{name}' is not a stash-like commit");
        }
        let position = name
            .trim_start_matches("refs/")
            .strip_prefix("stash@{")
            .and_then(|rest| rest.trim_end_matches('}').parse().ok());
        Ok(Self {
            name,
            position,
            commit,
        })
    }

    async fn tree_of_parent(&self, repo: &Repository, parent: usize) -> Outcome<Id> {
        repo.tree_of(self.commit.parents.get(parent).copied()).await
    }

    async fn drop(&self, repo: &Repository, is_quiet: bool, out: &mut Writer) -> Outcome {
        let mut log = repo.reflog(STASH).await?;
        let Some(position) = self
            .position
            .filter(|&at| log.get(at).is_some_and(|entry| entry.id == self.commit.id))
        else {
            error!("'{}' is not a stash reference", self.name)
        };
        log.remove(position);
        match log.first() {
            Some(newest) => {
                repo.update_ref(STASH, repo.read_ref(STASH).await?, newest.id, None)
                    .await?;
                repo.replace_log(STASH, &log).await?;
            }
            None => repo.delete_ref(STASH).await?,
        }
        if !is_quiet {
            writeln!(out, "Dropped {} ({})", self.name, self.commit.id);
        }
        Ok(())
    }

    /// Returns whether all came out clean.
    async fn merge_tracked(
        &self,
        repo: &Repository,
        index: &mut Index,
        args: &Arguments,
        out: &mut Writer,
    ) -> Outcome<bool> {
        let (base, staged, before) = (
            self.tree_of_parent(repo, 0).await?,
            self.tree_of_parent(repo, 1).await?,
            index.files(),
        );
        let current = repo.imagine_tree(&before)?;
        let labels: [&[u8]; 2] = [
            if base == current {
                b"Version stash was based on"
            } else {
                b"Updated upstream"
            },
            b"Stashed changes",
        ];
        let restaged = match args.has(opt::INDEX) && staged != base && staged != current {
            true if base != current || current != repo.head_tree().await? => {
                unsupported!("`--index`, where HEAD or the index has changed since the stash,")
            }
            true => Some(repo.files_of(staged, &Pathspec::default()).await?),
            false => None,
        };
        let merge = Merge::of_trees(repo, [base, current, self.commit.tree], labels).await?;
        if let Some(path) = merge.updates.keys().find(|path| {
            index
                .entries
                .get(*path)
                .is_some_and(|entry| entry.is_only_intended())
        }) {
            error!("{}", would_overwrite(std::slice::from_ref(path), "merge"));
        }
        merge.carry_out(repo, index).await?;
        if !args.has(opt::QUIET) {
            put!(
                out,
                if base == self.commit.tree {
                    &b"Already up to date.\n"[..]
                } else {
                    &merge.remarks
                }
            );
        }
        if !merge.conflicts.is_empty() {
            return Ok(false);
        }
        // Only new files stay staged, as they would else be untracked.
        let wanted = restaged.as_ref().unwrap_or(&before);
        for path in merge.updates.keys().chain(
            restaged
                .iter()
                .flat_map(|files| files.keys().chain(before.keys())),
        ) {
            if restaged.is_some() || wanted.contains_key(path) {
                index.set(path, wanted.get(path).copied())?;
            }
        }
        Ok(true)
    }

    /// Returns whether there was room for them all.
    async fn restore_untracked(&self, repo: &Repository, out: &mut Writer) -> Outcome<bool> {
        let mut are_all_restored = true;
        for (path, version) in repo
            .files_of(self.tree_of_parent(repo, 2).await?, &Pathspec::default())
            .await?
        {
            let is_file = |name: &[u8]| {
                repo.os
                    .lstat(&repo.file(name))
                    .is_ok_and(|found| !found.is_dir())
            };
            if repo.os.lstat(&repo.file(&path)).is_ok() || folders_of(&path).any(is_file) {
                note(out, format!("{} already exists, no checkout", show(&path)));
                are_all_restored = false;
            } else {
                repo.write_work_file(&path, version).await?;
            }
        }
        Ok(are_all_restored)
    }

    async fn apply(&self, repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
        let mut index = Index::edit(repo).await?;
        require_merged(&index, out)?;
        let is_clean = match self.merge_tracked(repo, &mut index, args, out).await {
            Err(Failure::Error(message)) => {
                note(out, format!("error: {message}"));
                false
            }
            other => other?,
        };
        index.write().await?;
        let is_whole = self.restore_untracked(repo, out).await?;
        if !args.has(opt::QUIET) && repo.interrupted_operation().is_none() {
            status::print_long(repo, &index, false, out).await?;
        }
        verdict(is_clean && is_whole)
    }

    async fn show(&self, repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
        let parts = match args.last_of(&[opt::NAME_ONLY, opt::NAME_STATUS]) {
            _ if args.has(opt::UNTRACKED) => unsupported!("`git stash show -u`"),
            Some(option) => Parts {
                letters: option == opt::NAME_STATUS,
                ..Parts::LETTERS
            },
            None if args.has(opt::PATCH) => Parts {
                bars: args.has(opt::STAT),
                ..Parts::PATCH
            },
            None => Parts::STAT,
        };
        let (reporter, base) = (
            Reporter::new(repo, parts),
            self.tree_of_parent(repo, 0).await?,
        );
        reporter
            .print(
                &reporter
                    .select(
                        repo.compare_trees(base, self.commit.tree, &Pathspec::default())
                            .await?,
                    )
                    .await?,
                out,
            )
            .await
    }
}

pub async fn run(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let (operands, message) = (args.all_operands(), args.value(opt::MESSAGE).map(Vec::from));
    let Some((action, rest)) = operands.split_first().filter(|_| !args.operands.is_empty()) else {
        return push(repo, args, message, &operands, out).await;
    };
    match (&action[..], rest) {
        (b"push", _) => push(repo, args, message, rest, out).await,
        (b"save", words) => {
            push(
                repo,
                args,
                Some(words.join(&b' '))
                    .filter(|text| !text.is_empty())
                    .or(message),
                &[],
                out,
            )
            .await
        }
        (b"list", []) if args.flags.is_empty() => {
            for (count, entry) in repo.reflog(STASH).await?.iter().enumerate() {
                put!(out, format!("stash@{{{count}}}: "), entry.reason, "\n");
            }
            Ok(())
        }
        (b"clear", []) => repo.delete_ref(STASH).await,
        (b"show", [] | [_]) => {
            Stash::named(repo, rest.first())
                .await?
                .show(repo, args, out)
                .await
        }
        (b"drop", [] | [_]) => {
            Stash::named(repo, rest.first())
                .await?
                .drop(repo, args.has(opt::QUIET), out)
                .await
        }
        (b"apply", [] | [_]) => {
            Stash::named(repo, rest.first())
                .await?
                .apply(repo, args, out)
                .await
        }
        (b"pop", [] | [_]) => {
            let stash = Stash::named(repo, rest.first()).await?;
            if stash.position.is_none() {
                error!("'{}' is not a stash reference", stash.name);
            }
            let applied = stash.apply(repo, args, out).await;
            if let Err(Failure::Status(_) | Failure::Error(_)) = applied {
                out.line(b"The stash entry is kept in case you need it again.");
            }
            applied?;
            stash.drop(repo, args.has(opt::QUIET), out).await
        }
        _ => unsupported!("this form of `git stash {}`", show(action)),
    }
}
