//! Makes an entry, and takes its changes out of the work tree.

use super::{STASH, opt, require_merged};
use crate::commands::commit::Proposal;
use crate::commands::{clean, reset, restore};
use crate::diff::Change;
use crate::history::identity::Role;
use crate::paths::folders_of;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::Index;
use crate::store::trees::Files;
use crate::worktree::checkout::Updates;
use crate::worktree::ignore::Ignores;
use crate::worktree::untracked::Untracked;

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

pub async fn push(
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
        restore::require_matched(&pathspec)?;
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
    for (path, version) in repo.read_files(removed).await? {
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
    if args.has(opt::UNTRACKED) {
        parents.push(
            write_commit(
                repo,
                &repo.read_files(untracked.iter()).await?,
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
