use super::config::SettingsFile;
use crate::history::tracking::Tracking;
use crate::history::walk::is_ancestor;
use crate::paths::fits;
use crate::prelude::*;
use crate::store::refs::{BRANCHES, Head, REMOTES, is_valid_name, short_name};
use unicode_width::UnicodeWidthStr;

options! {
    pub mod opt;
    LIST = "-l, --list": "list the branches that fit the operands",
    ALL = "-a, --all": "also remote ones",
    REMOTES = "-r, --remotes": "only those",
    VERBOSE = "-v, --verbose": "with their commits; twice, with their upstreams",
    CONTAINS = "--contains=COMMIT": "only those that lead to COMMIT",
    SHOW_CURRENT = "--show-current": "print the current branch",
    DELETE = "-d, --delete": "delete branches that are merged",
    FORCE_DELETE = "-D": "or are not",
    MOVE = "-m, --move": "rename a branch",
    FORCE_MOVE = "-M": "even over another",
    FORCE = "-f, --force": "replace a branch that exists",
    QUIET = "-q, --quiet": "say nothing",
    @no_effect
    "--no-color": "there are no colours",
}

/// Such as `HEAD detached at v1.0`, if the log says how it came to be.
pub async fn detached_position(repo: &Repository) -> Outcome<Option<String>> {
    let log = repo.reflog("HEAD").await?;
    let Some((id, (_, target))) = log
        .iter()
        .find_map(|entry| Some((entry.id, entry.checkout()?)))
    else {
        return Ok(None);
    };
    let name = match repo.find_ref(&target).await?.filter(|_| target != "HEAD") {
        Some((full, named)) if repo.peel(named, None).await? == Some(id) => {
            if full.starts_with(BRANCHES) {
                full
            } else {
                short_name(&full).into()
            }
        }
        _ => repo.abbreviate(id).await?,
    };
    Ok(Some(format!(
        "HEAD detached {} {name}",
        if repo.head().await?.commit == Some(id) {
            "at"
        } else {
            "from"
        }
    )))
}

pub async fn require_free(repo: &Repository, branch: &str) -> Outcome {
    if repo.is_used_elsewhere(branch).await? {
        fatal!(
            "'{}' is already used by another worktree",
            short_name(branch)
        );
    }
    Ok(())
}

fn full_name(name: &[u8]) -> Outcome<String> {
    let full = format!("{BRANCHES}{}", show(name));
    if !is_valid_name(&full) || name.starts_with(b"-") || name == b"HEAD" {
        fatal!("'{}' is not a valid branch name", show(name));
    }
    Ok(full)
}

pub struct NewBranch {
    pub name: String,
    /// `None` if there is no commit yet.
    pub commit: Option<Id>,
    /// Where it is now, if it exists.
    pub old: Option<Id>,
    start: String,
    /// The remote branch that it starts at, and so follows.
    upstream: Option<String>,
}

impl NewBranch {
    pub async fn plan(
        repo: &Repository,
        name: &[u8],
        start: Option<&[u8]>,
        may_exist: bool,
    ) -> Outcome<Self> {
        let full = full_name(name)?;
        let (commit, upstream) = match start {
            Some(start) => (
                Some(repo.resolve_as(Kind::Commit, start).await?),
                repo.ref_named(&show(start)).await?,
            ),
            None => (repo.head().await?.commit, None),
        };
        let old = repo.read_ref(&full).await?;
        if old.is_some() && !may_exist {
            fatal!("a branch named '{}' already exists", show(name));
        }
        repo.check_room_for_ref(&full).await?;
        require_free(repo, &full).await?;
        let upstream = match upstream {
            Some((name, _)) => {
                Some(repo.follow_ref(&name).await?.0).filter(|name| name.starts_with(REMOTES))
            }
            None => None,
        };
        Ok(Self {
            name: full,
            commit,
            old,
            start: show(start.unwrap_or(b"HEAD")),
            upstream,
        })
    }

    pub async fn create(&self, repo: &Repository, is_quiet: bool, out: &mut Writer) -> Outcome {
        let Some(commit) = self.commit else {
            return Ok(());
        };
        let reason = format!(
            "branch: {} {}",
            if self.old.is_some() {
                "Reset to"
            } else {
                "Created from"
            },
            self.start
        );
        repo.update_ref(&self.name, self.old, commit, Some(reason.as_bytes()))
            .await?;
        let (own, upstream) = (
            short_name(&self.name),
            self.upstream.as_deref().map_or("", short_name),
        );
        let is_fetched = |(remote, _): &(&str, &str)| {
            repo.config
                .text(&format!("remote.{remote}.fetch"))
                .is_some()
        };
        if let Some((remote, theirs)) = upstream
            .split_once('/')
            .filter(is_fetched)
            .filter(|_| repo.config.flag("branch.autosetupmerge", true))
        {
            let mut file = SettingsFile::of_repository(repo).await?;
            file.set(format!("branch.{own}.remote").as_bytes(), remote.as_bytes())?;
            file.set(
                format!("branch.{own}.merge").as_bytes(),
                format!("{BRANCHES}{theirs}").as_bytes(),
            )?;
            file.write().await?;
            if !is_quiet {
                writeln!(out, "branch '{own}' set up to track '{upstream}'.");
            }
        }
        Ok(())
    }
}

async fn put_details(
    repo: &Repository,
    name: &str,
    id: Id,
    names_upstream: bool,
    out: &mut Writer,
) -> Outcome {
    put!(out, " ", repo.abbreviate(id).await?, " ");
    if let Some(top) = repo.other_user_of(name).await?.filter(|_| names_upstream) {
        put!(out, "(", top, ") ");
    }
    if name.starts_with(BRANCHES)
        && let Some(tracking) = Tracking::of(repo, name, Some(id)).await?
    {
        let parts = [
            if names_upstream {
                tracking.upstream.clone()
            } else {
                String::new()
            },
            tracking.in_brief(),
        ];
        if let text @ [_, ..] = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty()))
            .join(": ")
            .as_bytes()
        {
            put!(out, "[", text, "] ");
        }
    }
    put!(out, repo.objects.commit(id).await?.record.subject());
    Ok(())
}

async fn list(repo: &Repository, args: &Arguments, head: &Head, out: &mut Writer) -> Outcome {
    let (scope, patterns, mut rows) = (
        args.last_of(&[opt::ALL, opt::REMOTES]),
        args.all_operands(),
        Vec::new(),
    );
    if let (None, Some(commit), true) = (
        &head.branch,
        head.commit,
        scope != Some(opt::REMOTES) && patterns.is_empty(),
    ) {
        rows.push((
            format!(
                "({})",
                detached_position(repo).await?.unwrap_or("no branch".into())
            ),
            "HEAD".to_owned(),
            commit,
        ));
    }
    for (start, is_listed) in [
        (BRANCHES, scope != Some(opt::REMOTES)),
        (REMOTES, scope.is_some()),
    ] {
        for (name, id) in repo.refs(start).await?.into_iter().filter(|_| is_listed) {
            if patterns.is_empty()
                || patterns
                    .iter()
                    .any(|pattern| fits(pattern, short_name(&name).as_bytes()))
            {
                let label = if start == REMOTES && scope == Some(opt::ALL) {
                    &name["refs/".len()..]
                } else {
                    short_name(&name)
                };
                rows.push((label.into(), name.clone(), id));
            }
        }
    }
    let (mut kept, mut wanted) = (Vec::new(), None);
    if let Some(name) = args.value(opt::CONTAINS) {
        let Some(id) = repo.resolve(name).await? else {
            usage!("malformed object name {}", show(name))
        };
        wanted = Some(repo.peel_to(Kind::Commit, id).await?);
    }
    for row in rows {
        match wanted {
            Some(wanted) if !is_ancestor(repo, wanted, row.2).await? => {}
            _ => kept.push(row),
        }
    }
    let verbosity = args.values(opt::VERBOSE).count();
    let width = kept
        .iter()
        .map(|(label, ..)| label.width())
        .max()
        .filter(|_| verbosity > 0)
        .unwrap_or(0);
    for (label, name, id) in kept {
        let mark = match name == head.branch.as_deref().unwrap_or("HEAD") {
            true => "* ",
            false if repo.is_used_elsewhere(&name).await? => "+ ",
            false => "  ",
        };
        put!(
            out,
            mark,
            label,
            " ".repeat(width.saturating_sub(label.width()))
        );
        match repo.follow_ref(&name).await?.0 {
            target if target != name => put!(out, " -> ", short_name(&target)),
            _ if verbosity > 0 => put_details(repo, &name, id, verbosity > 1, out).await?,
            _ => {}
        }
        out.push(b'\n');
    }
    Ok(())
}

async fn delete(
    repo: &Repository,
    args: &Arguments,
    head: &Head,
    name: &str,
    out: &mut Writer,
) -> Outcome {
    let full = format!("{BRANCHES}{name}");
    if head.branch.as_ref() == Some(&full) || repo.is_used_elsewhere(&full).await? {
        error!("cannot delete branch '{name}' used by a worktree");
    }
    let Some(id) = repo.read_ref(&full).await? else {
        error!("branch '{name}' not found")
    };
    let upstream = repo
        .read_ref(&repo.upstream_of(&full).unwrap_or_default())
        .await?;
    match upstream.or(head.commit) {
        _ if args.has_any(&[opt::FORCE_DELETE, opt::FORCE]) => {}
        Some(other) if is_ancestor(repo, id, other).await? => {}
        _ => error!(
            "the branch '{name}' is not fully merged\nhint: If you are sure you want to delete it, run 'git branch -D {name}'"
        ),
    }
    repo.delete_ref(&full).await?;
    SettingsFile::rename_branch(repo, name, None).await?;
    if !args.has(opt::QUIET) {
        writeln!(
            out,
            "Deleted branch {name} (was {}).",
            repo.abbreviate(id).await?
        );
    }
    Ok(())
}

async fn rename(
    repo: &Repository,
    head: &Head,
    [old, new]: [String; 2],
    replaces: bool,
) -> Outcome {
    let (is_current, id, replaced) = (
        head.branch.as_ref() == Some(&old),
        repo.read_ref(&old).await?,
        repo.read_ref(&new).await?,
    );
    if id.is_none() && !is_current {
        fatal!("no branch named '{}'", short_name(&old));
    } else if old == new {
        return Ok(());
    } else if replaced.is_some() && (!replaces || head.branch.as_ref() == Some(&new)) {
        fatal!("a branch named '{}' already exists", short_name(&new));
    } else if repo.is_used_elsewhere(&old).await? || repo.is_used_elsewhere(&new).await? {
        unsupported!("renaming a branch that another worktree uses");
    }
    let reason = format!("Branch: renamed {old} to {new}").into_bytes();
    if let Some(id) = id {
        // The new name is made before the old one goes, so that the commits always have one.
        repo.update_ref(&new, replaced, id, None).await?;
        repo.replace_log(&new, &repo.reflog(&old).await?).await?;
        repo.append_to_log(&new, Some(id), id, &reason).await?;
    }
    if is_current {
        repo.attach_head(&new).await?;
    }
    if let Some(id) = id.filter(|_| is_current) {
        repo.append_to_log("HEAD", Some(id), Id::NONE, &reason)
            .await?;
        repo.append_to_log("HEAD", None, id, &reason).await?;
    }
    repo.delete_ref(&old).await?;
    SettingsFile::rename_branch(repo, short_name(&old), Some(short_name(&new))).await
}

pub async fn run(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let (head, operands) = (repo.head().await?, args.all_operands());
    let is_remote = args.has_any(&[opt::ALL, opt::REMOTES]);
    match (
        args.last_of(&[opt::DELETE, opt::FORCE_DELETE, opt::MOVE, opt::FORCE_MOVE]),
        &operands[..],
    ) {
        _ if args.has(opt::SHOW_CURRENT) => head
            .branch_name()
            .into_iter()
            .for_each(|name| out.line(name.as_bytes())),
        (None, names) if names.is_empty() || args.has_any(&[opt::LIST, opt::CONTAINS]) => {
            list(repo, args, &head, out).await?
        }
        _ if is_remote => unsupported!("changing remote branches"),
        (Some(_), []) => fatal!("branch name required"),
        (Some(opt::DELETE | opt::FORCE_DELETE), names) => {
            let mut has_failed = false;
            for name in names {
                match delete(repo, args, &head, &show(name), out).await {
                    Err(Failure::Error(message)) => {
                        note(out, format!("error: {message}"));
                        has_failed = true;
                    }
                    other => other?,
                }
            }
            verdict(!has_failed)?;
        }
        (Some(_), [old @ .., new]) if old.len() < 2 => {
            let Some(old) = old
                .first()
                .map(|old| format!("{BRANCHES}{}", show(old)))
                .or(head.branch.clone())
            else {
                fatal!("cannot rename the current branch while not on any")
            };
            rename(
                repo,
                &head,
                [old, full_name(new)?],
                args.has_any(&[opt::FORCE_MOVE, opt::FORCE]),
            )
            .await?;
        }
        (None, [name, start @ ..]) if start.len() < 2 => {
            let start = start.first().map_or(
                head.branch_name().unwrap_or("HEAD").as_bytes(),
                Vec::as_slice,
            );
            let new = NewBranch::plan(repo, name, Some(start), args.has(opt::FORCE)).await?;
            if head.branch.as_ref() == Some(&new.name) {
                fatal!("cannot force update the current branch");
            }
            new.create(repo, args.has(opt::QUIET), out).await?;
        }
        _ => usage!("too many arguments"),
    }
    Ok(())
}
