//! `merge`, `cherry-pick` and `revert`.

use super::commit::{Proposal, print_summary, tidied};
use super::reset::move_head;
use crate::diff::merge::Merge;
use crate::diff::renames::USUAL_SCORE;
use crate::diff::report::{Parts, Reporter};
use crate::history::walk::merge_bases;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::Index;
use crate::store::lock::write_file;
use crate::store::object::Commit;
use crate::store::refs::{BRANCHES, Head, REMOTES, short_name};
use crate::worktree::checkout::{Updates, would_overwrite};

options! {
    pub mod merge;
    FF_ONLY = "--ff-only": "refuse to make a commit",
    NO_FF = "--no-ff": "make one even if it is not needed",
    MESSAGE = "-m, --message=TEXT": "with this message",
    ABORT = "--abort": "take back a merge that has conflicts",
    QUIET = "-q, --quiet": "print no summary",
    @no_effect
    "--no-edit": "no editor is run",
}

options! {
    pub mod opt;
    NO_COMMIT = "-n, --no-commit": "change only the index and the files",
    @no_effect
    "--no-edit": "no editor is run",
}

/// git's status when a merge could not begin.
const NOT_BEGUN: i32 = 2;

/// What committing would need, and only `git commit` has here.
fn refuse_hooks_and_signing(repo: &Repository, hooks: &[&str]) -> Outcome {
    if let Some(name) = hooks.iter().find(|name| repo.hook(name).is_some()) {
        unsupported!("this command, where there is a {name} hook,");
    }
    repo.config.refuse_unless("commit.gpgsign", "false")
}

async fn begin(repo: &Repository) -> Outcome<(Head, Commit, Index)> {
    let (head, index) = (repo.head().await?, Index::edit(repo).await?);
    match (head.commit, repo.interrupted_operation()) {
        (_, Some(operation)) => unsupported!("merging during {operation}"),
        _ if !index.conflicts.is_empty() => {
            fatal!("Merging is not possible because you have unmerged files.")
        }
        (None, _) => unsupported!("merging before the first commit"),
        (Some(id), _) => Ok((head, repo.objects.commit(id).await?, index)),
    }
}

async fn require_nothing_staged(repo: &Repository, index: &Index, tree: Id) -> Outcome {
    let staged = repo
        .staged_changes(tree, index, &Pathspec::default())
        .await?;
    if !staged.is_empty() {
        error!(
            "{}",
            would_overwrite(
                &Vec::from_iter(staged.into_iter().map(|change| change.path)),
                "merge"
            )
        );
    }
    Ok(())
}

async fn abort(repo: &Repository) -> Outcome {
    if !repo.has_state("MERGE_HEAD") {
        fatal!("There is no merge to abort (MERGE_HEAD missing).");
    }
    let (head, mut index, all) = (
        repo.head().await?,
        Index::edit(repo).await?,
        Pathspec::default(),
    );
    let tree = repo.tree_of(head.commit).await?;
    let (wanted, staged) = (
        repo.files_of(tree, &all).await?,
        repo.staged_changes(tree, &index, &all).await?,
    );
    let updates: Updates = staged
        .into_iter()
        .map(|change| (change.path.clone(), wanted.get(&change.path).copied()))
        .collect();
    let mut merged_cleanly = updates.clone();
    merged_cleanly.retain(|path, _| !index.conflicts.contains_key(path));
    if let Err(Failure::Error(message)) = repo.check_updates(&index, &merged_cleanly, "reset").await
    {
        fatal!("{message}");
    }
    repo.apply_updates(&updates, Some(&mut index)).await?;
    index.write().await?;
    repo.forget_merge();
    move_head(
        repo,
        &head,
        head.commit.unwrap_or_default(),
        b"reset: moving to HEAD",
    )
    .await
}

async fn usual_message(repo: &Repository, head: &Head, name: &str) -> Outcome<Vec<u8>> {
    let source = match repo.ref_named(name).await? {
        Some((full, _)) if full.starts_with(BRANCHES) => format!("branch '{}'", short_name(&full)),
        Some((full, _)) if full.starts_with(REMOTES) => {
            format!("remote-tracking branch '{}'", short_name(&full))
        }
        None if !name.contains(['~', '^']) => format!("commit '{name}'"),
        _ => unsupported!("making up a message for a merge of '{name}' (give -m)"),
    };
    Ok(match head.branch_name().unwrap_or("HEAD") {
        "master" | "main" => format!("Merge {source}\n"),
        target => format!("Merge {source} into {target}\n"),
    }
    .into())
}

/// Leaves the conflicts for `git commit` or `git merge --abort`.
async fn suspend(
    repo: &Repository,
    merge: &Merge,
    theirs: Id,
    message: &[u8],
    out: &mut Writer,
) -> Outcome {
    let list = bstr::concat(
        merge
            .conflicts
            .keys()
            .map(|path| joined!("#\t", path, "\n")),
    );
    for (name, text) in [
        ("MERGE_MSG", joined!(message, "\n# Conflicts:\n", list)),
        ("MERGE_HEAD", format!("{theirs}\n").into()),
    ] {
        write_file(
            &*repo.os,
            &joined!(repo.own, name),
            OpenOptions::CREATE,
            &text,
        )
        .await?;
    }
    out.line(b"Automatic merge failed; fix conflicts and then commit the result.");
    verdict(false)
}

pub async fn merge(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let name = match &args.all_operands()[..] {
        [] if args.has(merge::ABORT) => return abort(repo).await,
        [name] => show(name),
        _ => unsupported!("`git merge` of other than one commit"),
    };
    let ((head, ours, mut index), is_quiet) = (begin(repo).await?, args.has(merge::QUIET));
    repo.config.refuse_unless("merge.ff", "true")?;
    let Some(id) = repo
        .resolve(name.as_bytes())
        .await?
        .filter(|_| !repo.has_state("MERGE_HEAD"))
    else {
        if repo.has_state("MERGE_HEAD") {
            fatal!("You have not concluded your merge (MERGE_HEAD exists).");
        }
        error!("merge: {name} - not something we can merge")
    };
    let theirs = repo
        .objects
        .commit(repo.peel_to(Kind::Commit, id).await?)
        .await?;
    let (new, news) = match merge_bases(repo, ours.id, theirs.id).await?[..] {
        [] => fatal!("refusing to merge unrelated histories"),
        [base] if base == theirs.id => {
            put!(
                out,
                if is_quiet {
                    ""
                } else {
                    "Already up to date.\n"
                }
            );
            return Ok(());
        }
        [base] if base == ours.id && !args.has(merge::NO_FF) => {
            if !is_quiet {
                writeln!(
                    out,
                    "Updating {}..{}",
                    repo.abbreviate(ours.id).await?,
                    repo.abbreviate(theirs.id).await?
                );
            }
            repo.switch_trees(&mut index, ours.tree, theirs.tree, "merge")
                .await?;
            (
                theirs.id,
                if args.has(merge::MESSAGE) {
                    "Fast-forward (no commit created; -m option ignored)"
                } else {
                    "Fast-forward"
                },
            )
        }
        _ if args.has(merge::FF_ONLY) => fatal!("Not possible to fast-forward, aborting."),
        [base] => {
            refuse_hooks_and_signing(
                repo,
                &["pre-merge-commit", "prepare-commit-msg", "commit-msg"],
            )?;
            let message = match args.has(merge::MESSAGE) {
                true => tidied(&bstr::join("\n\n", args.values(merge::MESSAGE)), false),
                false => usual_message(repo, &head, &name).await?,
            };
            let mut proposal =
                Proposal::by_user(repo, ours.tree, vec![ours.id, theirs.id], message).await?;
            let attempt = async {
                require_nothing_staged(repo, &index, ours.tree).await?;
                let merge = Merge::of_trees(
                    repo,
                    [repo.tree_of(Some(base)).await?, ours.tree, theirs.tree],
                    [b"HEAD", name.as_bytes()],
                )
                .await?;
                merge.carry_out(repo, &mut index).await.map(|()| merge)
            };
            let merge = match attempt.await {
                Err(Failure::Error(message)) => {
                    note(out, format!("error: {message}"));
                    return Err(Failure::Status(NOT_BEGUN));
                }
                other => other?,
            };
            put!(out, merge.remarks);
            if !merge.conflicts.is_empty() {
                index.write().await?;
                return suspend(repo, &merge, theirs.id, &proposal.message, out).await;
            }
            proposal.tree = repo.write_tree(&index.files()).await?;
            (
                proposal.write(repo).await?,
                "Merge made by the 'ort' strategy.",
            )
        }
        _ => unsupported!("a merge with several bases"),
    };
    index.write().await?;
    move_head(repo, &head, new, format!("merge {name}: {news}").as_bytes()).await?;
    if !is_quiet {
        out.line(news.as_bytes());
        let mut reporter = Reporter::new(
            repo,
            Parts {
                summary: true,
                ..Parts::STAT
            },
        );
        reporter.renames = Some(USUAL_SCORE);
        let changes = repo
            .compare_trees(
                ours.tree,
                repo.tree_of(Some(new)).await?,
                &Pathspec::default(),
            )
            .await?;
        reporter
            .print(&reporter.select(changes).await?, out)
            .await?;
    }
    repo.run_hook("post-merge", &[b"0"], out).await.map(drop)
}

fn revert_message(commit: &Commit) -> Vec<u8> {
    let subject = commit.record.message.lines().next().unwrap_or_default();
    let title = match subject
        .strip_prefix(b"Revert \"")
        .filter(|inner| !inner.starts_with(b"Revert \""))
    {
        Some(inner) => joined!("Reapply \"", inner),
        None => joined!("Revert \"", subject, "\""),
    };
    joined!(title, format!("\n\nThis reverts commit {}.\n", commit.id))
}

/// Does again, or undoes, what one commit did. It stops before anything that git would leave half done.
async fn replay(repo: &Repository, args: &Arguments, action: &str, out: &mut Writer) -> Outcome {
    let id = match &args.all_operands()[..] {
        [name] if !name.contains_str("..") => repo.resolve_as(Kind::Commit, name).await?,
        _ => unsupported!("`git {action}` of other than one commit"),
    };
    let (commit, (head, ours, mut index), commits) = (
        repo.objects.commit(id).await?,
        begin(repo).await?,
        !args.has(opt::NO_COMMIT),
    );
    if commit.parents.len() > 1 {
        fatal!("commit {id} is a merge but no -m option was given.");
    } else if repo.has_state("MERGE_HEAD") || (!commits && action == "revert") {
        unsupported!("`git {action}` during a merge, or `git revert -n`,");
    }
    let as_fatal = |failure| {
        if let Failure::Error(message) = failure {
            Failure::Fatal(message)
        } else {
            failure
        }
    };
    if commits {
        refuse_hooks_and_signing(repo, &["prepare-commit-msg"])?;
        require_nothing_staged(repo, &index, ours.tree)
            .await
            .map_err(as_fatal)?;
    }
    let (before, current) = (
        repo.tree_of(commit.parents.first().copied()).await?,
        repo.imagine_tree(&index.files())?,
    );
    let trees = if action == "revert" {
        [commit.tree, current, before]
    } else {
        [before, current, commit.tree]
    };
    let merge = Merge::of_trees(repo, trees, [b"HEAD", action.as_bytes()]).await?;
    if let Some(path) = merge.conflicts.keys().next() {
        unsupported!("a {action} with conflicts, as in '{}',", show(path));
    } else if merge.updates.is_empty() && commits {
        unsupported!("a {action} that changes nothing");
    }
    let message = if action == "revert" {
        revert_message(&commit)
    } else {
        commit.record.message.clone()
    };
    let proposal = if commits {
        Some(Proposal::by_user(repo, Id::NONE, vec![ours.id], message).await?)
    } else {
        None
    };
    merge.carry_out(repo, &mut index).await.map_err(as_fatal)?;
    index.write().await?;
    put!(out, merge.remarks);
    let Some(mut proposal) = proposal else {
        return Ok(());
    };
    proposal.tree = repo.write_tree(&index.files()).await?;
    if action != "revert" {
        proposal.author = commit.record.author.clone();
    }
    let new = proposal.advance(repo, &head, action).await?;
    repo.run_hook("post-commit", &[], out).await?;
    print_summary(repo, &head, new, true, out).await
}

pub async fn cherry_pick(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    replay(repo, args, "cherry-pick", out).await
}

pub async fn revert(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    replay(repo, args, "revert", out).await
}
