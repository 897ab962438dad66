use crate::paths::folders_of;
use crate::pathspec::{Pathspec, Selector};
use crate::prelude::*;
use crate::store::index::{Entry, Index};
use crate::worktree::Looker;
use crate::worktree::ignore::Ignores;
use crate::worktree::untracked::Untracked;

options! {
    pub mod opt;
    ALL = "-A, --all": "without paths, take the whole work tree",
    UPDATE = "-u, --update": "likewise, and only tracked files",
    FORCE = "-f, --force": "also ignored files",
    INTENT_TO_ADD = "-N, --intent-to-add": "record only that the files will be added",
    DRY_RUN = "-n, --dry-run": "only say what would be done",
    VERBOSE = "-v, --verbose": "say what is done",
}

/// The ignored file or folder that a selector names, or leads into.
async fn ignored_part(
    repo: &Repository,
    index: &Index,
    selector: &Selector,
    ignores: &mut Ignores<'_>,
) -> Outcome<Option<Vec<u8>>> {
    for part in folders_of(selector.name())
        .chain([selector.name()])
        .filter(|part| !part.is_empty())
    {
        let Some(found) = Looker::new(repo).look(part)?.filter(|_| !index.has(part)) else {
            break;
        };
        if ignores.covers(part, found.is_dir()).await? {
            return Ok(Some(part.into()));
        }
    }
    Ok(None)
}

pub async fn run(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let (pathspec, only_tracked) = (
        Pathspec::parse(repo, &args.all_operands())?,
        args.has(opt::UPDATE),
    );
    if only_tracked && args.has(opt::ALL) {
        fatal!("options '-A' and '-u' cannot be used together");
    } else if pathspec.is_empty() && !args.has_any(&[opt::ALL, opt::UPDATE]) {
        note(
            out,
            "Nothing specified, nothing added.\nhint: Maybe you wanted to say 'git add .'?".into(),
        );
        return Ok(());
    }
    let mut index = if args.has(opt::DRY_RUN) {
        Index::read(repo).await?
    } else {
        Index::edit(repo).await?
    };
    let mut ignores = if args.has(opt::FORCE) {
        Ignores::given(repo, &[])
    } else {
        Ignores::standard(repo, &[]).await?
    };
    let mut tracked: Vec<_> = repo
        .unstaged_changes(&index, &pathspec)
        .await?
        .into_iter()
        .map(|change| change.path)
        .collect();
    tracked.extend(
        index
            .conflicts
            .keys()
            .filter(|path| pathspec.matches(path))
            .cloned(),
    );
    tracked.sort();
    let new = if only_tracked {
        Vec::new()
    } else {
        Untracked::find(repo, &index, &pathspec, &mut ignores, false)
            .await?
            .files
    };
    if let Some(nested) = new.iter().find(|path| path.ends_with(b"/")) {
        unsupported!("adding another repository, such as '{}',", show(nested));
    }

    let (mut looker, mut ignored) = (Looker::new(repo), Vec::new());
    for selector in pathspec
        .unmatched()
        .filter(|selector| !selector.path.is_empty())
    {
        if only_tracked || looker.look(selector.name())?.is_none() {
            fatal!(
                "pathspec '{}' did not match any files",
                show(&selector.written)
            );
        }
    }
    for selector in pathspec.selectors().filter(|_| !only_tracked) {
        ignored.extend(ignored_part(repo, &index, selector, &mut ignores).await?);
    }

    for (path, is_new) in tracked
        .iter()
        .map(|path| (path, false))
        .chain(new.iter().map(|path| (path, true)))
    {
        let mode = looker
            .look(path)?
            .and_then(|file| looker.mode_of(&file, None));
        if args.has_any(&[opt::DRY_RUN, opt::VERBOSE]) {
            put!(
                out,
                if mode.is_some() { "add '" } else { "remove '" },
                path,
                "'\n"
            );
        }
        match mode.filter(|_| args.has(opt::INTENT_TO_ADD)) {
            _ if args.has(opt::DRY_RUN) => {}
            Some(mode) if is_new => {
                repo.objects.write(Kind::Blob, b"").await?;
                index.insert(path, Entry::intended(mode))?;
            }
            Some(_) => {}
            None => looker.stage(&mut index, path).await?,
        }
    }
    index.write().await?;
    if !ignored.is_empty() {
        let list = show(&ignored.join(&b'\n'));
        note(
            out,
            format!(
                "The following paths are ignored by one of your .gitignore files:\n{list}\nhint: Use -f if you really want to add them."
            ),
        );
    }
    verdict(ignored.is_empty())
}
