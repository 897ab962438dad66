mod push;

use super::status::{self, Asker};
use crate::diff::merge::Merge;
use crate::diff::report::{Parts, Reporter};
use crate::paths::folders_of;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::Index;
use crate::store::object::Commit;
use crate::worktree::checkout::would_overwrite;
use push::push;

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
            status::print_long(repo, &index, Asker::Status, out).await?;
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
