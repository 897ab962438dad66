use crate::paths::folders_of;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::Index;
use crate::worktree::ignore::Ignores;
use crate::worktree::untracked::{Untracked, collapse};

options! {
    pub mod opt;
    FORCE = "-f, --force": "do remove them",
    DRY_RUN = "-n, --dry-run": "only say what would be removed",
    FOLDERS = "-d": "also in folders that hold no tracked file",
    ALSO_IGNORED = "-x": "also ignored files",
    ONLY_IGNORED = "-X": "only those",
    EXCLUDE = "-e, --exclude=PATTERN": "ignore this too",
    QUIET = "-q, --quiet": "say nothing",
}

/// What is to go. A folder that goes whole ends in a slash. Other repositories always stay.
pub async fn doomed(
    repo: &Repository,
    index: &Index,
    pathspec: &Pathspec,
    ignores: &mut Ignores<'_>,
    only_ignored: bool,
) -> Outcome<Vec<Vec<u8>>> {
    // Whatever a folder holds decides whether it can go whole, so all of it is searched.
    let Untracked {
        files,
        ignored,
        folders,
    } = Untracked::find(repo, index, &pathspec.widened(repo)?, ignores, true).await?;
    let (mut going, mut staying) = (Vec::new(), Vec::new());
    let marked =
        |paths: Vec<Vec<u8>>, is_ignored| paths.into_iter().map(move |path| (path, is_ignored));
    for (path, is_ignored) in marked(files, false).chain(marked(ignored, true)) {
        let goes = is_ignored == only_ignored && !path.ends_with(b"/") && pathspec.matches(&path);
        if goes { &mut going } else { &mut staying }.push(path);
    }
    staying.extend(
        folders
            .iter()
            .filter(|(_, is_ignored)| *is_ignored && !only_ignored)
            .map(|(folder, _)| folder.clone()),
    );
    let mixed: Set<&[u8]> = staying.iter().flat_map(|path| folders_of(path)).collect();
    let is_empty_and_going = |(folder, is_ignored): &(Vec<u8>, bool)| {
        *is_ignored == only_ignored
            && !mixed.contains(&folder[..folder.len() - 1])
            && pathspec.matches(folder)
    };
    going.extend(
        folders
            .into_iter()
            .filter(is_empty_and_going)
            .map(|(folder, _)| folder),
    );
    Ok(collapse(&going, &staying, index, pathspec))
}

pub async fn run(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    if !args.has_any(&[opt::FORCE, opt::DRY_RUN]) && repo.config.flag("clean.requireforce", true) {
        fatal!("clean.requireForce is true and -f not given: refusing to clean");
    } else if args.has(opt::ALSO_IGNORED) && args.has(opt::ONLY_IGNORED) {
        fatal!("options '-x' and '-X' cannot be used together");
    } else if args.values(opt::FORCE).count() > 1 {
        unsupported!("`git clean -ff`");
    }
    let (words, patterns) = (
        args.all_operands(),
        Vec::from_iter(args.values(opt::EXCLUDE)),
    );
    let (index, pathspec) = (
        Index::read(repo).await?,
        Pathspec::parse_or_here(repo, &words)?,
    );
    let mut ignores = if args.has(opt::ALSO_IGNORED) {
        Ignores::given(repo, &patterns)
    } else {
        Ignores::standard(repo, &patterns).await?
    };
    let is_in_tracked_folder = |path: &[u8]| {
        folders_of(path).next_back().is_none_or(|folder| {
            index.paths_below(folder).next().is_some() || joined!(folder, "/") == repo.prefix
        })
    };
    let takes_folders = args.has(opt::FOLDERS) || !words.is_empty();
    for path in doomed(
        repo,
        &index,
        &pathspec,
        &mut ignores,
        args.has(opt::ONLY_IGNORED),
    )
    .await?
    {
        if path.ends_with(b"/") && repo.prefix.starts_with(&path) {
            unsupported!("cleaning from within a folder that would go");
        } else if !(takes_folders
            || is_in_tracked_folder(&path)
            || (args.has(opt::ONLY_IGNORED) && !path.ends_with(b"/")))
        {
            continue;
        }
        if !args.has(opt::QUIET) {
            put!(
                out,
                if args.has(opt::DRY_RUN) {
                    "Would remove "
                } else {
                    "Removing "
                }
            );
            repo.put_path(out, &repo.path_from_here(&path), false);
        }
        if !args.has(opt::DRY_RUN) {
            repo.remove_all(path.strip_suffix(b"/").unwrap_or(&path))
                .await?;
        }
    }
    Ok(())
}
