//! `ls-files`, `ls-tree` and `check-ignore`.

use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::Index;
use crate::worktree::Looker;
use crate::worktree::ignore::Ignores;
use crate::worktree::untracked::Untracked;

options! {
    pub mod ls_files;
    CACHED = "-c, --cached": "the tracked files (the default)",
    MODIFIED = "-m, --modified": "those that have changed",
    DELETED = "-d, --deleted": "those that are gone",
    OTHERS = "-o, --others": "the untracked files",
    EXCLUDE_STANDARD = "--exclude-standard": "but for the ignored ones",
    IGNORED = "-i, --ignored": "or only those",
    STAGE = "-s, --stage": "with their modes, objects and stages",
    UNMERGED = "-u, --unmerged": "likewise, and only those in conflict",
    ERROR_UNMATCH = "--error-unmatch": "fail if a path matches nothing",
    FULL_NAME = "--full-name": "start the paths at the top",
    NUL = "-z": "end them with NUL, and do not quote them",
}

options! {
    pub mod ls_tree;
    RECURSIVE = "-r": "go into folders",
    ONLY_FOLDERS = "-d": "list only folders",
    NAME_ONLY = "--name-only": "print only the paths",
    NUL = "-z": "end them with NUL, and do not quote them",
}

options! {
    pub mod check_ignore;
    VERBOSE = "-v, --verbose": "say which rule matches",
    QUIET = "-q, --quiet": "print nothing",
    NO_INDEX = "--no-index": "also for tracked files",
}

pub async fn ls_files(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    use ls_files::*;
    let (index, pathspec) = (
        Index::read(repo).await?,
        Pathspec::parse_or_here(repo, &args.all_operands())?,
    );
    if args.has(IGNORED) && !(args.has(EXCLUDE_STANDARD) && args.has_any(&[OTHERS, CACHED])) {
        fatal!("ls-files -i must be used with --exclude-standard, and either -o or -c");
    }
    let mut ignores = if args.has(EXCLUDE_STANDARD) {
        Ignores::standard(repo, &[]).await?
    } else {
        Ignores::given(repo, &[])
    };
    let put_name = |out: &mut Writer, path: &[u8]| {
        repo.put_path(
            out,
            &if args.has(FULL_NAME) {
                path.into()
            } else {
                repo.path_from_here(path)
            },
            args.has(NUL),
        )
    };
    if args.has(OTHERS) {
        let found =
            Untracked::find(repo, &index, &pathspec, &mut ignores, args.has(IGNORED)).await?;
        if args.has(IGNORED) {
            found.ignored
        } else {
            found.files
        }
        .iter()
        .for_each(|path| put_name(out, path));
    }
    let (has_stages, mut looker) = (args.has_any(&[STAGE, UNMERGED]), Looker::new(repo));
    let lists_all = has_stages || args.has(CACHED) || !args.has_any(&[MODIFIED, DELETED, OTHERS]);
    for (path, stage, entry) in index.staged_entries() {
        if !(lists_all || args.has_any(&[MODIFIED, DELETED]))
            || !pathspec.matches(path)
            || (args.has(IGNORED) && !ignores.covers(path, false).await?)
        {
            continue;
        }
        let is_listed = lists_all && (stage > 0 || !args.has(UNMERGED));
        let is_deleted = args.has(DELETED) && repo.os.lstat(&repo.file(path)).is_err();
        let is_modified = args.has(MODIFIED)
            && (entry.is_only_intended()
                || looker.version_of(path, Some(&entry)).await? != Some(entry.version));
        for _ in [is_listed, is_deleted, is_modified]
            .into_iter()
            .filter(|&applies| applies)
        {
            if has_stages {
                write!(
                    out,
                    "{:06o} {} {stage}\t",
                    entry.version.mode, entry.version.id
                );
            }
            put_name(out, path);
        }
        out.spill().await?;
    }
    if args.has(ERROR_UNMATCH) && !args.all_operands().is_empty() {
        super::restore::require_matched(&pathspec)
    } else {
        Ok(())
    }
}

pub fn put_tree_entry(version: Version, out: &mut Writer) {
    write!(
        out,
        "{:06o} {} {}\t",
        version.mode,
        version.kind(),
        version.id
    );
}

pub async fn ls_tree(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    use ls_tree::*;
    let operands = args.all_operands();
    let Some((tree, paths)) = operands.split_first() else {
        usage!("a tree is needed")
    };
    let mut wanted = paths
        .iter()
        .map(|path| repo.path_from_top(path))
        .collect::<Outcome<Vec<_>>>()?;
    wanted.extend(paths.is_empty().then(|| repo.prefix.clone()));
    if args.has(ONLY_FOLDERS) && args.has(RECURSIVE) && wanted != [b""] {
        unsupported!("`git ls-tree -d -r` with paths");
    }
    let mut waiting = repo
        .tree_entries(repo.resolve_as(Kind::Tree, tree).await?)
        .await?;
    waiting.reverse();
    while let Some((path, version)) = waiting.pop() {
        let (is_folder, name) = (
            version.mode == mode::FOLDER,
            path.strip_suffix(b"/").unwrap_or(&path),
        );
        let is_on_the_way = is_folder && wanted.iter().any(|other| other.starts_with(&path));
        let is_within = |other: &Vec<u8>| {
            name.strip_prefix(&other[..]).is_some_and(|rest| {
                matches!(rest, [] | [b'/', ..]) || matches!(other[..], [] | [.., b'/'])
            })
        };
        if !is_on_the_way && !wanted.iter().any(is_within) {
            continue;
        }
        let is_entered = is_on_the_way || (is_folder && args.has(RECURSIVE));
        if if args.has(ONLY_FOLDERS) {
            version.kind() != Kind::Blob && !is_on_the_way
        } else {
            !is_entered
        } {
            if !args.has(NAME_ONLY) {
                put_tree_entry(version, out);
            }
            repo.put_path(out, &repo.path_from_here(name), args.has(NUL));
        }
        if is_entered {
            waiting.extend(
                repo.tree_entries(version.id)
                    .await?
                    .into_iter()
                    .rev()
                    .map(|(name, version)| (joined!(path, name), version)),
            );
        }
        out.spill().await?;
    }
    Ok(())
}

pub async fn check_ignore(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    use check_ignore::*;
    let (words, mut ignores, mut has_found) = (
        args.all_operands(),
        Ignores::standard(repo, &[]).await?,
        false,
    );
    if words.is_empty() {
        fatal!("no path specified");
    }
    let index = if args.has(NO_INDEX) {
        Index::default()
    } else {
        Index::read(repo).await?
    };
    for word in &words {
        let path = repo.path_from_top(word)?;
        let name = path.strip_suffix(b"/").unwrap_or(&path);
        let is_folder =
            name.len() < path.len() || repo.os.lstat(word).is_ok_and(|found| found.is_dir());
        let is_tracked =
            name.is_empty() || index.has(name) || index.paths_below(name).next().is_some();
        if let Some(rule) = ignores
            .decide(name, is_folder)
            .await?
            .filter(|rule| !is_tracked && (rule.is_ignored || args.has(VERBOSE)))
        {
            has_found = true;
            if args.has(VERBOSE) {
                put!(out, rule.origin(), "\t");
            }
            if !args.has(QUIET) {
                repo.put_path(out, word, false);
            }
        }
    }
    verdict(has_found)
}
