//! `checkout` and `switch`.

use super::branch::{NewBranch, require_free};
use super::restore::Restoration;
use crate::diff::report::{Parts, Reporter};
use crate::history::tracking::Tracking;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::Index;
use crate::store::refs::{BRANCHES, Head, REMOTES, short_name};

options! {
    pub mod opt;
    FORCE = "-f, --force": "throw away changes that are not committed",
    DETACH = "-d, --detach": "leave every branch",
    QUIET = "-q, --quiet": "say nothing",
}

options! {
    pub mod checkout;
    CREATE = "-b NAME": "first make this branch",
    RESET = "-B NAME": "make it, or move it",
    OURS = "--ours": "for a file in conflict, take our side",
    THEIRS = "--theirs": "or theirs",
}

options! {
    pub mod switch;
    CREATE = "-c, --create=NAME": "first make this branch",
    RESET = "-C, --force-create=NAME": "make it, or move it",
}

/// Where `HEAD` is to go.
struct Destination {
    /// As the log will have it.
    name: String,
    commit: Option<Id>,
    /// Its full name, unless `HEAD` is to be detached.
    branch: Option<String>,
    to_create: Option<NewBranch>,
}

impl Destination {
    async fn new_branch(
        repo: &Repository,
        name: &[u8],
        start: Option<&[u8]>,
        may_exist: bool,
    ) -> Outcome<Self> {
        let new = NewBranch::plan(repo, name, start, may_exist).await?;
        Ok(Self {
            name: show(name),
            commit: new.commit,
            branch: Some(new.name.clone()),
            to_create: Some(new),
        })
    }

    /// A branch, a commit, or the one remote branch of this name.
    async fn named(repo: &Repository, word: &[u8], detaches: bool) -> Outcome<Option<Self>> {
        let name = match word {
            b"-" | b"@{-1}" => repo.earlier_checkout(1).await?.unwrap_or_default(),
            _ => show(word),
        };
        let branch = format!("{BRANCHES}{name}");
        if let Some(commit) = repo.read_ref(&branch).await? {
            return Ok(Some(Self {
                name,
                commit: Some(commit),
                branch: Some(branch).filter(|_| !detaches),
                to_create: None,
            }));
        } else if let Some(id) = repo.resolve(name.as_bytes()).await? {
            return Ok(Some(Self {
                name,
                commit: Some(repo.peel_to(Kind::Commit, id).await?),
                branch: None,
                to_create: None,
            }));
        }
        let is_namesake = |full: &String| {
            short_name(full)
                .split_once('/')
                .is_some_and(|(_, own)| own == name)
        };
        match &Vec::from_iter(repo.refs(REMOTES).await?.into_keys().filter(is_namesake))[..] {
            [only] if !detaches && repo.os.lstat(word).is_err() => {
                Self::new_branch(repo, word, Some(only.as_bytes()), false)
                    .await
                    .map(Some)
            }
            _ => Ok(None),
        }
    }

    fn current(head: &Head, detaches: bool) -> Self {
        Self {
            name: "HEAD".into(),
            commit: head.commit,
            branch: head.branch.clone().filter(|_| !detaches),
            to_create: None,
        }
    }

    async fn move_head(&self, repo: &Repository, head: &Head) -> Outcome<String> {
        let from = head
            .branch_name()
            .map_or_else(|| head.commit.unwrap_or_default().hex(), String::from);
        let reason = format!("checkout: moving from {from} to {}", self.name).into_bytes();
        let (Some(branch), new) = (&self.branch, self.commit) else {
            let commit = repo.objects.commit(self.commit.unwrap_or_default()).await?;
            repo.update_ref(
                "HEAD",
                head.commit,
                commit.id,
                Some(&reason[..]).filter(|_| head.branch.is_some() || head.commit != self.commit),
            )
            .await?;
            return Ok(format!(
                "HEAD is now at {} {}",
                repo.abbreviate(commit.id).await?,
                show(&commit.record.subject())
            ));
        };
        repo.attach_head(branch).await?;
        if let Some(new) = new {
            repo.append_to_log("HEAD", head.commit, new, &reason)
                .await?;
        }
        Ok(match &self.to_create {
            Some(created) if created.old.is_none() => {
                format!("Switched to a new branch '{}'", self.name)
            }
            None if head.branch == self.branch => format!("Already on '{}'", self.name),
            _ => format!("Switched to branch '{}'", self.name),
        })
    }

    /// With `keeps_files`, the work tree is neither changed nor looked at.
    async fn go(
        &self,
        repo: &Repository,
        args: &Arguments,
        keeps_files: bool,
        out: &mut Writer,
    ) -> Outcome {
        let (head, is_quiet) = (repo.head().await?, args.has(opt::QUIET));
        if let Some(operation) = repo.interrupted_operation() {
            unsupported!("switching during {operation}");
        } else if let Some(branch) = self.branch.as_ref().filter(|_| self.branch != head.branch) {
            require_free(repo, branch).await?;
        }
        if !keeps_files && self.commit.is_some() {
            let (mut index, tree) = (Index::edit(repo).await?, repo.tree_of(self.commit).await?);
            if args.has(opt::FORCE) {
                repo.reset_hard(&mut index, tree).await?;
            } else {
                index
                    .conflicts
                    .keys()
                    .for_each(|path| put!(out, path, ": needs merge\n"));
                repo.switch_trees(
                    &mut index,
                    repo.tree_of(head.commit).await?,
                    tree,
                    "checkout",
                )
                .await?;
            }
            index.write().await?;
            if !is_quiet && !args.has(opt::FORCE) {
                let changes = repo.local_changes(tree, &index).await?;
                Reporter::new(repo, Parts::LETTERS)
                    .print(&changes, out)
                    .await?;
            }
        }
        if let Some(new) = &self.to_create {
            new.create(repo, is_quiet, out).await?;
        }
        if self.name != "HEAD" || self.branch != head.branch {
            let news = self.move_head(repo, &head).await?;
            if !is_quiet {
                note(out, news);
            }
        }
        repo.forget_merge();
        let is_old_branch = self.to_create.as_ref().is_none_or(|new| new.old.is_some());
        if let Some(tracking) = Tracking::of_head(repo, &repo.head().await?)
            .await?
            .filter(|_| !is_quiet && is_old_branch)
        {
            put!(
                out,
                tracking.in_words(repo.config.flag("advice.statushints", true), true)
            );
        }
        let [old, new] = [head.commit, self.commit].map(|commit| commit.unwrap_or_default().hex());
        verdict(
            repo.run_hook(
                "post-checkout",
                &[old.as_bytes(), new.as_bytes(), b"1"],
                out,
            )
            .await?,
        )
    }
}

/// The options that make a branch, and that make or move one.
async fn to_new_branch(
    repo: &Repository,
    args: &Arguments,
    [create, reset]: [Opt; 2],
) -> Outcome<Option<Destination>> {
    let Some(name) = args.value(create).or(args.value(reset)) else {
        return Ok(None);
    };
    if args.all_operands().len() > 1
        || args.paths.as_ref().is_some_and(|paths| !paths.is_empty())
        || args.has(opt::DETACH)
    {
        fatal!(
            "Cannot update paths, or detach, and switch to branch '{}' at the same time.",
            show(name)
        );
    }
    Destination::new_branch(
        repo,
        name,
        args.operands.first().map(Vec::as_slice),
        args.has(reset),
    )
    .await
    .map(Some)
}

async fn check_out_paths(
    repo: &Repository,
    args: &Arguments,
    source: Option<Id>,
    paths: &[Vec<u8>],
    out: &mut Writer,
) -> Outcome {
    let stage = args
        .last_of(&[checkout::OURS, checkout::THEIRS])
        .map(|side| if side == checkout::OURS { 1 } else { 2 });
    if args.has(opt::DETACH) || (stage.is_some() && source.is_some()) {
        fatal!("these options cannot be used with a tree or with paths");
    }
    let restoration = Restoration {
        source,
        changes_index: source.is_some(),
        changes_files: true,
        removes: false,
        stage,
    };
    let count = restoration
        .run(repo, &Pathspec::parse(repo, paths)?)
        .await?;
    if args.paths.is_none() && !args.has(opt::QUIET) {
        let origin = match source {
            Some(tree) => repo.abbreviate(tree).await?,
            None => "the index".into(),
        };
        note(
            out,
            format!("Updated {count} path{} from {origin}", plural(count)),
        );
    }
    let head = repo.head().await?.commit.unwrap_or_default().hex();
    verdict(
        repo.run_hook(
            "post-checkout",
            &[head.as_bytes(), head.as_bytes(), b"0"],
            out,
        )
        .await?,
    )
}

pub async fn checkout(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    if let Some(destination) =
        to_new_branch(repo, args, [checkout::CREATE, checkout::RESET]).await?
    {
        let is_bare_creation =
            args.flags.len() == 1 && args.has(checkout::CREATE) && args.operands.is_empty();
        return destination.go(repo, args, is_bare_creation, out).await;
    }
    let (paths, detaches) = (args.all_operands(), args.has(opt::DETACH));
    let first = match (&args.operands[..], &args.paths) {
        ([_, _, ..], Some(_)) => fatal!(
            "only one reference expected, {} given.",
            args.operands.len()
        ),
        ([], _) if !paths.is_empty() => {
            return check_out_paths(repo, args, None, &paths, out).await;
        }
        ([], _) => &b"HEAD"[..],
        ([first, ..], _) => first,
    };
    let destination = match (first, paths.len()) {
        (_, 2..) => None,
        (b"HEAD" | b"@", _) => Some(Destination::current(&repo.head().await?, detaches))
            .filter(|current| current.commit.is_some()),
        _ => Destination::named(repo, first, detaches).await?,
    };
    match (destination, repo.resolve(first).await?) {
        (Some(_), _) if args.has_any(&[checkout::OURS, checkout::THEIRS]) => {
            fatal!("'--ours/--theirs' needs the paths to check out")
        }
        (Some(destination), _) => destination.go(repo, args, false, out).await,
        (None, Some(id)) => {
            check_out_paths(
                repo,
                args,
                Some(repo.peel_to(Kind::Tree, id).await?),
                &paths[1..],
                out,
            )
            .await
        }
        (None, None) if args.paths.is_some() || paths.is_empty() => {
            fatal!("invalid reference: {}", show(first))
        }
        (None, None) => check_out_paths(repo, args, None, &paths, out).await,
    }
}

pub async fn switch(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let (operands, detaches) = (args.all_operands(), args.has(opt::DETACH));
    let destination = match (
        to_new_branch(repo, args, [switch::CREATE, switch::RESET]).await?,
        &operands[..],
    ) {
        (Some(destination), _) => destination,
        (_, []) if detaches => Destination::current(&repo.head().await?, true),
        (_, [name]) => match Destination::named(repo, name, detaches).await? {
            Some(destination) if destination.branch.is_some() || detaches => destination,
            Some(_) => fatal!("a branch is expected, got '{}'", show(name)),
            None => fatal!("invalid reference: {}", show(name)),
        },
        _ => fatal!("one branch or commit is expected"),
    };
    if repo.has_state("MERGE_HEAD") {
        fatal!("cannot switch branch while merging");
    }
    destination
        .go(
            repo,
            args,
            operands.is_empty() && !args.has(opt::FORCE),
            out,
        )
        .await
}
