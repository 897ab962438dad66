use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::Index;
use crate::worktree::Looker;

options! {
    pub mod opt;
    CACHED = "--cached": "only from the index",
    FORCE = "-f, --force": "even if changes are lost",
    RECURSIVE = "-r": "also what folders hold",
    IGNORE_UNMATCH = "--ignore-unmatch": "succeed even if a path matches nothing",
    DRY_RUN = "-n, --dry-run": "only say what would be done",
    QUIET = "-q, --quiet": "say nothing",
}

async fn check_nothing_is_lost(
    repo: &Repository,
    index: &Index,
    paths: &[Vec<u8>],
    keeps_files: bool,
) -> Outcome {
    let (tree, mut looker) = (repo.head_tree().await?, Looker::new(repo));
    for (path, entry) in paths
        .iter()
        .filter_map(|path| index.entries.get_key_value(path))
    {
        let Some(file) = looker.version_of(path, Some(entry)).await? else {
            continue;
        };
        let is_modified = file != entry.version || entry.is_only_intended();
        let is_staged = repo.find_in_tree(tree, path).await? != Some(entry.version);
        let problem = match (is_staged, is_modified) {
            (true, true) if !(keeps_files && entry.is_only_intended()) => {
                "staged content different from both the\nfile and the HEAD"
            }
            (true, false) if !keeps_files => "changes staged in the index",
            (false, true) if !keeps_files => "local modifications",
            _ => continue,
        };
        error!(
            "the following file has {problem}:\n    {}\n(use --cached to keep the file, or -f to force removal)",
            show(path)
        );
    }
    Ok(())
}

pub async fn run(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let pathspec = Pathspec::parse(repo, &args.all_operands())?;
    if pathspec.is_empty() {
        fatal!("No pathspec was given. Which files should I remove?");
    }
    let mut index = Index::edit(repo).await?;
    let paths: Vec<_> = index
        .paths()
        .into_iter()
        .filter(|path| pathspec.matches(path))
        .collect();
    if let Some(selector) = pathspec
        .unmatched()
        .next()
        .filter(|_| !args.has(opt::IGNORE_UNMATCH))
    {
        fatal!(
            "pathspec '{}' did not match any files",
            show(&selector.written)
        );
    }
    for selector in pathspec
        .selectors()
        .filter(|selector| !selector.has_wildcards() && !args.has(opt::RECURSIVE))
    {
        if !index.has(&selector.path) && paths.iter().any(|path| selector.matches(path)) {
            fatal!(
                "not removing '{}' recursively without -r",
                show(&selector.written)
            );
        }
    }
    if let Some(path) = paths.iter().find(|path| {
        index
            .version(path)
            .is_some_and(|version| version.mode == mode::SUBMODULE)
    }) {
        unsupported!("removing a submodule, such as '{}',", show(path));
    } else if !args.has(opt::FORCE) {
        check_nothing_is_lost(repo, &index, &paths, args.has(opt::CACHED)).await?;
    }
    for path in paths.iter().filter(|_| !args.has(opt::QUIET)) {
        put!(out, "rm '", path, "'\n");
    }
    if args.has(opt::DRY_RUN) || paths.is_empty() {
        return Ok(());
    }
    for path in &paths {
        index.remove(path);
        if !args.has(opt::CACHED) {
            repo.remove_work_file(path)?;
        }
    }
    index.write().await
}
