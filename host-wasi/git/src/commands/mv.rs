use crate::paths::{base_name, require_safe};
use crate::prelude::*;
use crate::store::index::Index;
use crate::worktree::Looker;

options! {
    pub mod opt;
    FORCE = "-f, --force": "replace a file that is in the way",
    VERBOSE = "-v, --verbose": "say what is done",
}

/// The tracked paths that move with `from`.
fn check(
    repo: &Repository,
    index: &Index,
    [from, to]: [&[u8]; 2],
    replaces: bool,
) -> Outcome<Vec<Vec<u8>>> {
    let mut looker = Looker::new(repo);
    let moved: Vec<Vec<u8>> = index
        .has(from)
        .then(|| from.to_vec())
        .into_iter()
        .chain(index.paths_below(from).cloned())
        .collect();
    if moved.iter().any(|path| {
        index
            .version(path)
            .is_some_and(|version| version.mode == mode::SUBMODULE)
    }) {
        unsupported!("moving a submodule");
    }
    let problem = match (looker.look(from)?, looker.look(to)?) {
        (None, _) => "bad source",
        _ if to == from || to.starts_with(&joined!(from, "/")) => {
            "can not move directory into itself"
        }
        (Some(source), Some(_)) if source.is_dir() => "destination already exists",
        (Some(source), _) if source.is_dir() && index.paths_below(from).next().is_none() => {
            "source directory is empty"
        }
        (Some(source), _) if !source.is_dir() && !index.has(from) => "not under version control",
        _ if moved.iter().any(|path| index.conflicts.contains_key(path)) => "conflicted",
        _ if moved
            .iter()
            .any(|path| repo.os.lstat(&repo.file(path)).is_err()) =>
        {
            "bad source"
        }
        (_, Some(target)) if !replaces || target.is_dir() => "destination exists",
        _ => return require_safe(to).map(|()| moved),
    };
    fatal!("{problem}, source={}, destination={}", show(from), show(to))
}

pub async fn run(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let operands = args.all_operands();
    let [sources @ .., last] = &operands[..] else {
        usage!("a source and a destination are needed")
    };
    let destination = repo.path_from_top(last)?;
    let is_folder = repo
        .os
        .lstat(&repo.file(&destination))
        .is_ok_and(|found| found.is_dir());
    match sources.len() {
        0 => usage!("a source and a destination are needed"),
        2.. if !is_folder => fatal!("destination '{}' is not a directory", show(last)),
        _ => {}
    }
    let (mut index, mut moves) = (Index::edit(repo).await?, Vec::<([Vec<u8>; 2], _)>::new());
    for source in sources {
        let from = repo.path_from_top(source.trim_end_with(|letter| letter == '/'))?;
        let to = match destination.strip_suffix(b"/").unwrap_or(&destination) {
            b"" => base_name(&from).into(),
            folder if is_folder => joined!(folder, "/", base_name(&from)),
            _ if destination.ends_with(b"/") && index.has(&from) => {
                fatal!("destination directory does not exist: {}", show(last))
            }
            name => name.into(),
        };
        if moves.iter().any(|([_, other], _)| *other == to) {
            fatal!(
                "multiple sources for the same target, source={}, destination={}",
                show(&from),
                show(&to)
            );
        }
        let moved = check(repo, &index, [&from, &to], args.has(opt::FORCE))?;
        moves.push(([from, to], moved));
    }
    let mut outcome = Ok(());
    for ([from, to], moved) in moves {
        if args.has(opt::VERBOSE) {
            put!(out, "Renaming ", from, " to ", to, "\n");
        }
        outcome = repo
            .os
            .rename(&repo.file(&from), &repo.file(&to))
            .about("cannot rename", &from);
        if outcome.is_err() {
            break;
        }
        for path in moved {
            let Some(&entry) = index.entries.get(&path) else {
                continue;
            };
            index.remove(&path);
            index.insert(&joined!(to, path[from.len()..]), entry)?;
        }
    }
    index.write().await.and(outcome)
}
