use crate::diff::lines::{self, is_blank};
use crate::diff::report::{Parts, Reporter};
use crate::diff::{Change, Origin};
use crate::history::revisions::Revision;
use crate::paths::base_name;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::{Entry, Index, Stamp};
use crate::worktree::Looker;
use crate::worktree::attributes::State;
use std::collections::BTreeSet;

options! {
    pub mod opt;
    CACHED = "--cached, --staged": "compare with the index, not with the work tree",
    NO_INDEX = "--no-index": "compare two files or folders",
    EXIT_CODE = "--exit-code": "give status 1 if there are changes",
    QUIET = "--quiet": "likewise, and print nothing",
    CHECK = "--check": "point out new blanks in wrong places, and conflict markers",
}

/// A file that need not be in any repository. `None` for `/dev/null`.
async fn plain_file(repo: &Repository, path: &[u8]) -> Outcome<Option<Version>> {
    if path == b"/dev/null" {
        return Ok(None);
    }
    let file = repo.os.lstat(path).ok().filter(|_| path != b"-");
    let mode = file
        .and_then(|file| Looker::new(repo).mode_of(&file, None))
        .unwrap_or(mode::FILE);
    let contents = match file {
        None if path != b"-" => error!("Could not access '{}'", show(path)),
        _ if mode == mode::LINK && !path.starts_with(b"/dev/") => {
            return Ok(Some(Version {
                mode,
                id: repo.objects.imagine(Kind::Blob, repo.os.read_link(path)?)?,
            }));
        }
        _ => repo.read_input(path).await?,
    };
    Ok(Some(Version {
        mode: if mode == mode::LINK { mode::FILE } else { mode },
        id: repo.objects.imagine(Kind::Blob, contents)?,
    }))
}

async fn compare_plain_files(
    repo: &Repository,
    [mut old, mut new]: [Vec<u8>; 2],
) -> Outcome<Vec<Change>> {
    let is_folder = |path: &[u8]| repo.os.lstat(path).is_ok_and(|found| found.is_dir());
    let inside = |folder: &[u8], name: &[u8]| {
        joined!(folder.trim_end_with(|letter| letter == '/'), "/", name)
    };
    match (is_folder(&old), is_folder(&new)) {
        (true, false) => old = inside(&old, base_name(&new)),
        (false, true) => new = inside(&new, base_name(&old)),
        _ => {}
    }
    let (mut changes, mut waiting) = (Vec::new(), vec![[old, new]]);
    while let Some([old, new]) = waiting.pop() {
        if is_folder(&old) || is_folder(&new) {
            if [&old, &new]
                .iter()
                .any(|path| !is_folder(path) && *path != b"/dev/null")
            {
                unsupported!("comparing a file with a folder, as at '{}',", show(&old));
            }
            let names = [&old, &new].map(|folder| {
                BTreeSet::from_iter(
                    repo.os
                        .read_dir(folder)
                        .unwrap_or_default()
                        .into_iter()
                        .map(|entry| entry.name),
                )
            });
            let side = |side: usize, folder: &[u8], name| {
                if names[side].contains(name) {
                    inside(folder, name)
                } else {
                    b"/dev/null".into()
                }
            };
            waiting.extend(
                Vec::from_iter(names[0].union(&names[1]))
                    .into_iter()
                    .rev()
                    .map(|name| [side(0, &old, name), side(1, &new, name)]),
            );
            continue;
        }
        let mut change = Change::new(
            new.clone(),
            plain_file(repo, &old).await?,
            plain_file(repo, &new).await?,
        );
        match (change.old, change.new) {
            (before, after) if before == after => continue,
            (_, None) => change.path = old,
            (None, _) => {}
            _ => {
                change.origin = Some(Origin {
                    path: old,
                    similarity: None,
                })
            }
        }
        changes.push(change);
    }
    Ok(changes)
}

/// From the index to the work tree. A file in conflict comes twice: as that, and compared with our side.
async fn unstaged(
    repo: &Repository,
    index: &Index,
    pathspec: &Pathspec,
    wants_patch: bool,
) -> Outcome<Vec<Change>> {
    let mut changes = repo.unstaged_changes(index, pathspec).await?;
    for (path, [_, ours, theirs]) in index
        .conflicts
        .iter()
        .filter(|(path, _)| pathspec.matches(path))
    {
        if wants_patch && ours.and(*theirs).is_some() {
            unsupported!(
                "a combined diff, which '{}' needs (`git diff HEAD` shows the markers),",
                show(path)
            );
        }
        changes.push(Change::conflict(path));
        if let Some(ours) = ours.filter(|_| !wants_patch) {
            let new = Looker::new(repo)
                .version_of(path, Some(&Entry::new(ours, Stamp::default())))
                .await?;
            changes.extend((new != Some(ours)).then(|| Change::new(path.clone(), Some(ours), new)));
        }
    }
    changes.sort_by(|left, right| left.path.cmp(&right.path));
    Ok(changes)
}

async fn between(
    repo: &Repository,
    old: &Revision,
    new: &Revision,
    pathspec: &Pathspec,
) -> Outcome<Vec<Change>> {
    let files = (
        repo.resolve_file(&old.name).await?,
        repo.resolve_file(&new.name).await?,
    );
    if let (Some((from, old)), Some((path, new))) = files
        && old.kind() == Kind::Blob
        && new.kind() == Kind::Blob
    {
        let origin = Some(Origin {
            path: from,
            similarity: None,
        });
        return Ok(Vec::from_iter((old != new).then_some(Change {
            path,
            old: Some(old),
            new: Some(new),
            origin,
        })));
    }
    repo.compare_trees(
        repo.peel_to(Kind::Tree, old.id).await?,
        repo.peel_to(Kind::Tree, new.id).await?,
        pathspec,
    )
    .await
}

async fn changes_in_repository(
    repo: &Repository,
    args: &Arguments,
    wants_patch: bool,
) -> Outcome<Vec<Change>> {
    repo.require()?;
    let (words, pathspec) = repo
        .revisions_and_paths(&args.operands, args.paths.as_deref())
        .await?;
    let is_cached = args.has(opt::CACHED);
    let tree = match &Vec::from_iter(words.iter().map(Vec::as_slice))[..] {
        [] if is_cached => repo.head_tree().await?,
        [] => return unstaged(repo, &Index::read(repo).await?, &pathspec, wants_patch).await,
        [[only]] if let Some(tree) = repo.peel(only.id, Some(Kind::Tree)).await? => tree,
        [[new, other]] if !other.is_excluded => {
            fatal!("{}...{}: no merge base", show(&other.name), show(&new.name))
        }
        [[old], [new]] | [[new, old]] | [[new, _, old, ..]] if !is_cached && !new.is_excluded => {
            return between(repo, old, new, &pathspec).await;
        }
        _ => unsupported!("this choice of revisions for `git diff`"),
    };
    let index = Index::read(repo).await?;
    if is_cached {
        return repo.staged_changes(tree, &index, &pathspec).await;
    }
    repo.compare_trees(
        tree,
        repo.imagine_tree(&repo.work_files(&index, &pathspec).await?)?,
        &pathspec,
    )
    .await
}

fn whitespace_faults(line: &[u8]) -> String {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let bare = &line[..line
        .iter()
        .rposition(|&byte| !is_blank(byte))
        .map_or(0, |last| last + 1)];
    let indentation = &bare[..bare.find_not_byteset(b" \t").unwrap_or(0)];
    let faults = [
        (bare.len() < line.len(), "trailing whitespace"),
        (
            indentation.contains_str(" \t"),
            "space before tab in indent",
        ),
    ];
    Vec::from_iter(
        faults
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, words)| *words),
    )
    .join(", ")
}

fn is_conflict_marker(line: &[u8]) -> bool {
    matches!(line, [first @ (b'<' | b'=' | b'>' | b'|'), ..] if line.starts_with(&[*first; 7]) && line.get(7).is_some_and(|&next| is_blank(next)))
}

async fn check(
    repo: &Repository,
    reporter: &Reporter<'_>,
    changes: &[Change],
    out: &mut Writer,
) -> Outcome {
    repo.config.refuse_unless("core.whitespace", "")?;
    for change in changes {
        let ([old, new], is_binary) = reporter.sides(change).await?;
        if repo.attributes_of(&change.path).await?.get("whitespace") != State::Unspecified {
            unsupported!("the attribute whitespace");
        } else if is_binary {
            continue;
        }
        let (old, new) = (lines::split(&old), lines::split(&new));
        let method = lines::Method::default();
        for at in lines::compare(&*repo.os, [&old, &new], method)
            .await
            .into_iter()
            .flat_map(|[_, come]| come)
        {
            let place = joined!(change.path, format!(":{}: ", at + 1));
            if is_conflict_marker(new[at]) {
                put!(out, place, "leftover conflict marker\n");
            }
            if let faults @ [_, ..] = whitespace_faults(new[at]).as_bytes() {
                put!(
                    out,
                    place,
                    faults,
                    ".\n+",
                    new[at].strip_suffix(b"\n").unwrap_or(new[at]),
                    "\n"
                );
            }
        }
        let blank_end = |lines: &[&[u8]]| {
            lines
                .iter()
                .skip(1)
                .rev()
                .take_while(|line| line.iter().copied().all(is_blank))
                .count()
        };
        if blank_end(&new) > blank_end(&old) {
            put!(
                out,
                change.path,
                format!(
                    ":{}: new blank line at EOF.\n",
                    new.len() - blank_end(&new) + 1
                )
            );
        }
    }
    if out.is_empty() {
        Ok(())
    } else {
        Err(Failure::Status(2))
    }
}

pub async fn run(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let mut reporter = Reporter::from_options(repo, args, Parts::PATCH)?;
    if args.has(opt::QUIET) {
        reporter.parts = Parts::NONE;
    }
    let operands = args.all_operands();
    let has_outsider = operands.len() == 2
        && operands
            .iter()
            .any(|path| repo.path_from_top(path).is_err());
    let is_plain = args.has(opt::NO_INDEX) || !repo.is_present() || has_outsider;
    let changes = match <[Vec<u8>; 2]>::try_from(operands) {
        Ok(pair) if is_plain => compare_plain_files(repo, pair).await?,
        Err(_) if is_plain => {
            usage!("outside a repository, and with --no-index, two paths are needed")
        }
        _ => {
            changes_in_repository(repo, args, reporter.parts.patch && !args.has(opt::CHECK)).await?
        }
    };
    let changes = reporter.select(changes).await?;
    if args.has(opt::CHECK) {
        return check(repo, &reporter, &changes, out).await;
    }
    reporter.print(&changes, out).await?;
    verdict(
        !((is_plain || args.has_any(&[opt::EXIT_CODE, opt::QUIET]))
            && reporter.any_counts(&changes).await?),
    )
}
