use crate::history::revisions::unknown;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::Index;
use crate::store::refs::Head;

options! {
    pub mod opt;
    SOFT = "--soft": "move only HEAD",
    MIXED = "--mixed": "and the index (the default)",
    HARD = "--hard": "and the work tree",
    QUIET = "-q, --quiet": "say nothing",
}

/// Moves `HEAD`, and remembers where it was.
pub async fn move_head(repo: &Repository, head: &Head, new: Id, reason: &[u8]) -> Outcome {
    if let Some(old) = head.commit {
        repo.update_ref("ORIG_HEAD", repo.read_ref("ORIG_HEAD").await?, old, None)
            .await?;
    }
    // git logs a move to the same commit only by way of a branch.
    if head.branch.is_some() || head.commit != Some(new) {
        repo.advance_head(head, new, reason).await?;
    }
    Ok(())
}

async fn reset_index(
    repo: &Repository,
    index: &mut Index,
    tree: Id,
    pathspec: &Pathspec,
) -> Outcome {
    let wanted = repo.files_of(tree, pathspec).await?;
    for path in index
        .paths()
        .iter()
        .filter(|path| pathspec.matches(path) && !wanted.contains_key(*path))
    {
        index.remove(path);
    }
    wanted
        .into_iter()
        .try_for_each(|(path, version)| index.set(&path, Some(version)))
}

async fn list_unstaged(repo: &Repository, index: &Index, out: &mut Writer) -> Outcome {
    let changes = repo.unstaged_changes(index, &Pathspec::default()).await?;
    let mut lines: Vec<_> = changes
        .iter()
        .map(|change| (&change.path, change.letter()))
        .collect();
    lines.extend(index.conflicts.keys().map(|path| (path, b'U')));
    lines.sort();
    put!(
        out,
        if lines.is_empty() {
            ""
        } else {
            "Unstaged changes after reset:\n"
        }
    );
    lines
        .into_iter()
        .for_each(|(path, letter)| put!(out, [letter], "\t", path, "\n"));
    Ok(())
}

pub async fn run(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let (head, operands) = (repo.head().await?, args.all_operands());
    let (name, paths) = match args.operands.first() {
        Some(first) if args.paths.is_some() || repo.resolve(first).await?.is_some() => {
            (&first[..], &operands[1..])
        }
        Some(first) if !repo.looks_like_path(first) => return Err(unknown(first)),
        _ => (&b"HEAD"[..], &operands[..]),
    };
    let (how, pathspec) = (
        args.last_of(&[opt::SOFT, opt::MIXED, opt::HARD])
            .unwrap_or(opt::MIXED),
        Pathspec::parse(repo, paths)?,
    );
    let (commit, tree) = match pathspec.is_empty() {
        false if how != opt::MIXED => fatal!("Cannot do {} reset with paths.", &how.0[2..]),
        _ if name == b"HEAD" && head.commit.is_none() => (None, Id::EMPTY_TREE),
        true => (
            Some(repo.resolve_as(Kind::Commit, name).await?),
            repo.resolve_as(Kind::Tree, name).await?,
        ),
        false => (None, repo.resolve_as(Kind::Tree, name).await?),
    };
    let mut index = Index::edit(repo).await?;
    match how {
        opt::SOFT if repo.has_state("MERGE_HEAD") || !index.conflicts.is_empty() => {
            fatal!("Cannot do a soft reset in the middle of a merge.")
        }
        opt::SOFT => {}
        opt::HARD => repo.reset_hard(&mut index, tree).await?,
        _ => reset_index(repo, &mut index, tree, &pathspec).await?,
    }
    index.write().await?;
    if let Some(commit) = commit {
        move_head(repo, &head, commit, &joined!("reset: moving to ", name)).await?;
    }
    if pathspec.is_empty() {
        repo.forget_merge();
    }
    match (how, commit) {
        _ if args.has(opt::QUIET) => {}
        (opt::HARD, Some(id)) => {
            let commit = repo.objects.commit(id).await?;
            let subject = commit.record.subject();
            put!(
                out,
                "HEAD is now at ",
                repo.abbreviate(id).await?,
                if subject.is_empty() { "" } else { " " },
                subject,
                "\n"
            );
        }
        (opt::MIXED, _) => list_unstaged(repo, &index, out).await?,
        _ => {}
    }
    Ok(())
}
