use super::status;
use crate::diff::renames::USUAL_SCORE;
use crate::diff::report::{Parts, Reporter};
use crate::history::dates;
use crate::history::identity::{Role, Signature, cleaned, person};
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::repository::read_optional;
use crate::store::index::Index;
use crate::store::lock::write_file;
use crate::store::object::{Commit, Record, encoded};
use crate::store::refs::Head;
use crate::worktree::Looker;

options! {
    pub mod opt;
    MESSAGE = "-m, --message=TEXT": "a paragraph of the message",
    FILE = "-F, --file=FILE": "read the message from FILE",
    NO_EDIT = "--no-edit": "keep the message of the amended commit, or of the merge",
    ALL = "-a, --all": "first add the changes to all tracked files",
    AMEND = "--amend": "replace the last commit",
    ALLOW_EMPTY = "--allow-empty": "even if nothing has changed",
    ALLOW_EMPTY_MESSAGE = "--allow-empty-message": "even without a message",
    AUTHOR = "--author=PERSON": "a name, and an address in angle brackets",
    DATE = "--date=DATE": "the author's date",
    RESET_AUTHOR = "--reset-author": "make yourself the amended commit's author",
    NO_VERIFY = "-n, --no-verify": "run neither pre-commit nor commit-msg",
    QUIET = "-q, --quiet": "print no summary",
    @no_effect
    "--no-gpg-sign": "nothing is signed",
}

/// Drops blanks at the ends of lines, and empty lines but for one between paragraphs.
pub fn tidied(message: &[u8], drops_comments: bool) -> Vec<u8> {
    let (mut tidy, mut owes_gap) = (Vec::new(), false);
    for line in lines(message, b'\n').filter(|line| !(drops_comments && line.starts_with(b"#"))) {
        match line.trim_ascii_end() {
            b"" => owes_gap = !tidy.is_empty(),
            text => put!(
                tidy,
                if std::mem::take(&mut owes_gap) {
                    "\n"
                } else {
                    ""
                },
                text,
                "\n"
            ),
        }
    }
    tidy
}

/// A commit that is not written yet.
pub struct Proposal {
    pub tree: Id,
    pub parents: Vec<Id>,
    pub author: Signature,
    pub committer: Signature,
    pub message: Vec<u8>,
}

impl Proposal {
    pub async fn by_user(
        repo: &Repository,
        tree: Id,
        parents: Vec<Id>,
        message: Vec<u8>,
    ) -> Outcome<Self> {
        let (author, committer) = (
            repo.user(Role::Author).await?,
            repo.user(Role::Committer).await?,
        );
        Ok(Self {
            tree,
            parents,
            author,
            committer,
            message,
        })
    }

    pub async fn write(&self, repo: &Repository) -> Outcome<Id> {
        if self.message.contains(&0) {
            fatal!("a NUL byte in commit log message not allowed.");
        }
        let commit = gix_object::Commit {
            tree: self.tree.0,
            parents: self.parents.iter().map(|parent| parent.0).collect(),
            author: self.author.clone(),
            committer: self.committer.clone(),
            encoding: None,
            message: self.message.clone().into(),
            extra_headers: Vec::new(),
        };
        repo.objects.write(Kind::Commit, &encoded(&commit)?).await
    }

    /// Writes it, and moves `HEAD` to it. `action` is what the log calls that.
    pub async fn advance(&self, repo: &Repository, head: &Head, action: &str) -> Outcome<Id> {
        let (id, first_line) = (
            self.write(repo).await?,
            self.message.lines().next().unwrap_or_default(),
        );
        repo.advance_head(head, id, &joined!(action, ": ", first_line))
            .await
            .map(|()| id)
    }
}

/// `head` is as it was before the commit.
pub async fn print_summary(
    repo: &Repository,
    head: &Head,
    id: Id,
    shows_date: bool,
    out: &mut Writer,
) -> Outcome {
    let commit = repo.objects.commit(id).await?;
    let (author, committer) = (&commit.record.author, &commit.record.committer);
    put!(
        out,
        "[",
        head.branch_name().unwrap_or("detached HEAD"),
        if head.commit.is_none() {
            " (root-commit) "
        } else {
            " "
        }
    );
    put!(
        out,
        repo.abbreviate(id).await?,
        "] ",
        commit.record.subject(),
        "\n"
    );
    if person(author) != person(committer) {
        put!(out, " Author: ", person(author), "\n");
    }
    if shows_date {
        put!(
            out,
            " Date: ",
            dates::written(repo, author.time, b"default")?,
            "\n"
        );
    }
    if commit.parents.len() > 1 {
        return Ok(());
    }
    let mut reporter = Reporter::new(
        repo,
        Parts {
            totals: true,
            summary: true,
            ..Parts::NONE
        },
    );
    reporter.renames = Some(USUAL_SCORE);
    let changes = repo
        .compare_trees(
            repo.tree_of(commit.parents.first().copied()).await?,
            commit.tree,
            &Pathspec::default(),
        )
        .await?;
    reporter.print(&reporter.select(changes).await?, out).await
}

async fn stage_tracked(repo: &Repository, index: &mut Index) -> Outcome {
    let (changed, mut looker) = (
        repo.unstaged_changes(index, &Pathspec::default()).await?,
        Looker::new(repo),
    );
    let conflicts = Vec::from_iter(index.conflicts.keys().cloned());
    for path in changed
        .into_iter()
        .map(|change| change.path)
        .chain(conflicts)
    {
        looker.stage(index, &path).await?;
    }
    Ok(())
}

/// Stages the named files, and gives the index that has only those changes since `tree`.
async fn stage_only(
    repo: &Repository,
    index: &mut Index,
    tree: Id,
    pathspec: &Pathspec,
) -> Outcome<Index> {
    let (mut partial, mut looker) = (Index::default(), Looker::new(repo));
    for (path, version) in repo.files_of(tree, &Pathspec::default()).await? {
        partial.set(&path, Some(version))?;
    }
    let mut known = [index.paths(), partial.paths()].concat();
    known.retain(|path| pathspec.matches(path));
    super::restore::require_matched(pathspec)?;
    for path in known {
        looker.stage(index, &path).await?;
        partial.set(&path, index.version(&path))?;
    }
    Ok(partial)
}

/// The hook sees what is to be committed in the index, and may add to it. If it fails, `-a` has staged nothing.
async fn run_pre_commit(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    if args.has(opt::NO_VERIFY) || repo.hook("pre-commit").is_none() {
        return Ok(());
    } else if !args.all_operands().is_empty() {
        unsupported!("committing named paths where there is a pre-commit hook");
    }
    let mut index = Index::edit(repo).await?;
    let before = index
        .staged_entries()
        .into_iter()
        .map(|(path, _, entry)| (path.to_vec(), entry))
        .collect::<Vec<_>>();
    let stages = args.has(opt::ALL) && index.conflicts.is_empty();
    if stages {
        stage_tracked(repo, &mut index).await?;
    }
    index.write().await?;
    let has_passed = repo.run_hook("pre-commit", &[], out).await?;
    if stages && !has_passed {
        let mut index = Index::edit(repo).await?;
        before
            .into_iter()
            .try_for_each(|(path, entry)| index.insert(&path, entry))?;
        index.write().await?;
    }
    verdict(has_passed)
}

async fn message(
    repo: &Repository,
    args: &Arguments,
    amended: Option<&Commit>,
    out: &mut Writer,
) -> Outcome<Vec<u8>> {
    let edits = !args.has_any(&[opt::MESSAGE, opt::FILE, opt::NO_EDIT]);
    if edits && !matches!(repo.var("GIT_EDITOR"), Some(b"true" | b":")) {
        unsupported!("asking an editor for the message (give -m, -F or --no-edit)");
    }
    let (text, source): (_, &[u8]) = match (args.value(opt::FILE), amended) {
        (Some(_), _) if args.has(opt::MESSAGE) => {
            fatal!("options '-m' and '-F' cannot be used together")
        }
        (Some(file), _) => (repo.read_input(file).await?, b"message"),
        _ if args.has(opt::MESSAGE) => (bstr::join("\n\n", args.values(opt::MESSAGE)), b"message"),
        (_, Some(amended)) => (amended.record.message.clone(), b"commit"),
        _ => (
            read_optional(&*repo.os, &joined!(repo.own, "MERGE_MSG"))
                .await?
                .unwrap_or_default(),
            b"merge",
        ),
    };
    let checks = !args.has(opt::NO_VERIFY) && repo.hook("commit-msg").is_some();
    if !checks && repo.hook("prepare-commit-msg").is_none() {
        return Ok(tidied(&text, edits));
    }
    let file = joined!(repo.own, "COMMIT_EDITMSG");
    write_file(&*repo.os, &file, OpenOptions::CREATE, &tidied(&text, false)).await?;
    verdict(
        repo.run_hook("prepare-commit-msg", &[&file, source], out)
            .await?,
    )?;
    verdict(!checks || repo.run_hook("commit-msg", &[&file], out).await?)?;
    Ok(tidied(&repo.os.read_file(&file).await?, edits))
}

async fn author(
    repo: &Repository,
    args: &Arguments,
    amended: Option<&Record>,
) -> Outcome<Signature> {
    let mut author = match amended.filter(|_| !args.has(opt::RESET_AUTHOR)) {
        Some(record) => record.author.clone(),
        None if args.has(opt::AUTHOR) => repo.user_or(Role::Author, ["", ""]).await?,
        None => repo.user(Role::Author).await?,
    };
    if let Some(text) = args.value(opt::AUTHOR) {
        let given = gix_actor::IdentityRef::from_bytes(text).ok();
        let Some(given) = given.filter(|given| !cleaned(given.name).is_empty()) else {
            unsupported!("an --author that is not 'Name <email>'")
        };
        (author.name, author.email) = (cleaned(given.name), cleaned(given.email));
    }
    if let Some(date) = args.value(opt::DATE) {
        author.time = dates::read(repo, Some(date)).await?;
    }
    Ok(author)
}

pub async fn run(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let (head, pathspec) = (
        repo.head().await?,
        Pathspec::parse(repo, &args.all_operands())?,
    );
    let merged = read_optional(&*repo.os, &joined!(repo.own, "MERGE_HEAD"))
        .await?
        .unwrap_or_default();
    let merged: Vec<Id> = merged.lines().filter_map(Id::from_hex).collect();
    let amended = match head.commit {
        _ if let Some(operation) = repo.interrupted_operation() => {
            unsupported!("committing during {operation}")
        }
        _ if !pathspec.is_empty() && args.has(opt::ALL) => {
            fatal!("paths with -a does not make sense")
        }
        _ if !merged.is_empty() && (args.has(opt::AMEND) || !pathspec.is_empty()) => {
            fatal!("You are in the middle of a merge -- cannot amend, or commit only some paths.")
        }
        _ if !args.has(opt::AMEND) => None,
        Some(id) => Some(repo.objects.commit(id).await?),
        None => fatal!("You have nothing to amend."),
    };
    run_pre_commit(repo, args, out).await?;
    let mut index = Index::edit(repo).await?;
    if args.has(opt::ALL) {
        stage_tracked(repo, &mut index).await?;
    }
    let partial = match pathspec.is_empty() {
        true => None,
        false => Some(
            stage_only(
                repo,
                &mut index,
                repo.tree_of(head.commit).await?,
                &pathspec,
            )
            .await?,
        ),
    };
    let committed = partial.as_ref().unwrap_or(&index);
    if !committed.conflicts.is_empty() {
        committed
            .conflicts
            .keys()
            .for_each(|path| put!(out, "U\t", path, "\n"));
        fatal!("Committing is not possible because you have unmerged files.");
    }
    let parents = amended.as_ref().map_or_else(
        || head.commit.into_iter().chain(merged.clone()).collect(),
        |amended| amended.parents.clone(),
    );
    let author = author(repo, args, amended.as_ref().map(|amended| &*amended.record)).await?;
    let (committer, files) = (repo.user(Role::Committer).await?, committed.files());
    let is_empty = parents.len() < 2
        && repo.imagine_tree(&files)? == repo.tree_of(parents.first().copied()).await?;
    if is_empty && !args.has(opt::ALLOW_EMPTY) {
        let asker = amended
            .as_ref()
            .map_or(status::Asker::Commit, |_| status::Asker::Amendment);
        status::print_long(repo, committed, asker, out).await?;
        if amended.is_some() {
            note(
                out,
                "You asked to amend the most recent commit, but doing so would make it empty."
                    .into(),
            );
        }
        return verdict(false);
    }
    let message = message(repo, args, amended.as_ref(), out).await?;
    if message.is_empty() && !args.has(opt::ALLOW_EMPTY_MESSAGE) {
        error!("Aborting commit due to empty commit message.");
    }
    let action = match head.commit {
        None => "commit (initial)",
        _ if amended.is_some() => "commit (amend)",
        _ if !merged.is_empty() => "commit (merge)",
        _ => "commit",
    };
    let id = Proposal {
        tree: repo.write_tree(&files).await?,
        parents,
        author,
        committer,
        message,
    }
    .advance(repo, &head, action)
    .await?;
    index.write().await?;
    repo.forget_merge();
    repo.run_hook("post-commit", &[], out).await?;
    if args.has(opt::QUIET) {
        return Ok(());
    }
    print_summary(
        repo,
        &head,
        id,
        args.has(opt::DATE) || (amended.is_some() && !args.has(opt::RESET_AUTHOR)),
        out,
    )
    .await
}
