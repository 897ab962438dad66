//! `log`, `rev-list`, `reflog` and `show`.

mod selection;
mod show;

pub use show::show_objects;

use crate::diff::Change;
use crate::diff::renames::{self, USUAL_SCORE};
use crate::diff::report::{Parts, Reporter};
use crate::history::format::{Formatter, Layout, pretty};
use crate::history::identity::Mailmap;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::object::Commit;
use selection::{Selection, most_commits};

options! {
    pub mod counts;
    MAX_COUNT = "-n, --max-count=N": "at most N commits",
    NUMBER = "-NUM": "the same",
}

options! {
    pub mod limits;
    SKIP = "--skip=N": "pass over the first N",
    ALL = "--all": "start from every reference",
    BRANCHES = "--branches": "from every branch",
    TAGS = "--tags": "from every tag",
    REMOTES = "--remotes": "from every remote branch",
    SINCE = "--since=DATE, --after=DATE": "only newer commits",
    UNTIL = "--until=DATE, --before=DATE": "only older ones",
    AUTHOR = "--author=PATTERN": "only those whose author matches",
    COMMITTER = "--committer=PATTERN": "or whose committer does",
    GREP = "--grep=PATTERN": "only those whose message matches",
    INVERT_GREP = "--invert-grep": "or does not",
    IGNORE_CASE = "-i, --regexp-ignore-case": "in any case",
    EXTENDED = "-E, --extended-regexp": "the patterns are extended ones",
    FIXED = "-F, --fixed-strings": "they are plain text",
    MERGES = "--merges": "only merges",
    NO_MERGES = "--no-merges": "no merges",
    FIRST_PARENT = "--first-parent": "follow only the first parent of a merge",
    REVERSE = "--reverse": "the oldest first",
}

options! {
    pub mod opt;
    FOLLOW = "--follow": "follow one file through its renamings",
    GRAPH = "--graph": "for one line to a commit, and a history without forks",
}

options! {
    pub mod rev_list;
    COUNT = "--count": "print only how many",
}

/// Prints commits with their changes.
struct Printer<'a> {
    repo: &'a Repository,
    formatter: Formatter<'a>,
    reporter: Reporter<'a>,
    has_printed: bool,
}

impl<'a> Printer<'a> {
    async fn new(repo: &'a Repository, args: &Arguments, parts: Parts) -> Outcome<Self> {
        let (formatter, reporter) = (
            Formatter::new(repo, args, Layout::Medium).await?,
            Reporter::from_options(repo, args, parts)?,
        );
        Ok(Self {
            repo,
            formatter,
            reporter,
            has_printed: false,
        })
    }

    async fn changes_since(
        &self,
        parent: Option<&Id>,
        commit: &Commit,
        pathspec: &Pathspec,
    ) -> Outcome<Vec<Change>> {
        self.repo
            .compare_trees(
                self.repo.tree_of(parent.copied()).await?,
                commit.tree,
                pathspec,
            )
            .await
    }

    async fn print(&mut self, commit: &Commit, changes: &[Change], out: &mut Writer) -> Outcome {
        let (layout, parts) = (&self.formatter.layout, self.reporter.parts);
        let ending = if self.reporter.ends_with_nul {
            0
        } else {
            b'\n'
        };
        if std::mem::replace(&mut self.has_printed, true) && !layout.ends_each_commit() {
            out.push(ending);
        }
        self.formatter.put(commit, out).await?;
        out.extend((layout.ends_each_commit() && !layout.is_empty()).then_some(ending));
        if !changes.is_empty() && parts != Parts::NONE {
            if *layout != Layout::Oneline && !layout.is_empty() {
                put!(
                    out,
                    if parts.bars && parts.patch {
                        "---\n"
                    } else {
                        "\n"
                    }
                );
            }
            self.reporter.print(changes, out).await?;
        }
        Ok(out.spill().await?)
    }

    /// What a commit did to the followed file, whose earlier name then takes its place.
    async fn follow(&self, commit: &Commit, followed: &mut Pathspec) -> Outcome<Vec<Change>> {
        let changes = self
            .changes_since(commit.parents.first(), commit, followed)
            .await?;
        let [
            Change {
                old: None, path, ..
            },
        ] = &changes[..]
        else {
            return Ok(changes);
        };
        let all = self
            .changes_since(commit.parents.first(), commit, &Pathspec::default())
            .await?;
        let candidates = all
            .into_iter()
            .filter(|change| change.new.is_none() || change.path == *path)
            .collect();
        let paired = renames::detect(
            self.repo,
            candidates,
            self.reporter.renames.unwrap_or(USUAL_SCORE),
        )
        .await?;
        let Some(rename) = paired.into_iter().find(|change| change.origin.is_some()) else {
            return Ok(changes);
        };
        *followed = Pathspec::exactly(self.repo, rename.old_path())?;
        Ok(vec![rename])
    }
}

async fn print_graph(printer: &Printer<'_>, commits: &[Commit], out: &mut Writer) -> Outcome {
    let is_straight = commits
        .windows(2)
        .all(|pair| pair[0].parents == [pair[1].id])
        && commits.iter().all(|commit| commit.parents.len() < 2);
    let layout = &printer.formatter.layout;
    for (index, commit) in commits.iter().enumerate() {
        let mut line = Vec::new();
        printer.formatter.put(commit, &mut line).await?;
        if !is_straight
            || line.contains(&b'\n')
            || printer.reporter.parts != Parts::NONE
            || printer.reporter.is_selective()
        {
            unsupported!(
                "`--graph`, except for one line to each commit of a history without forks,"
            );
        }
        put!(
            out,
            "* ",
            line,
            if layout.ends_each_commit() || index + 1 < commits.len() {
                "\n"
            } else {
                ""
            }
        );
    }
    Ok(())
}

pub async fn log(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let (revisions, pathspec) = repo
        .revisions_and_paths(&args.operands, args.paths.as_deref())
        .await?;
    let (mut printer, mut selection) = (
        Printer::new(repo, args, Parts::NONE).await?,
        Selection::new(repo, args, &revisions).await?,
    );
    let mut followed = match Vec::from_iter(pathspec.selectors())[..] {
        _ if !args.has(opt::FOLLOW) => None,
        [only] if !only.has_wildcards() => Some(Pathspec::exactly(repo, &only.path)?),
        _ => fatal!("--follow requires exactly one pathspec"),
    };
    selection.walk.pathspec =
        Some(&pathspec).filter(|pathspec| !pathspec.is_empty() && followed.is_none());
    if args.has(opt::GRAPH) {
        return print_graph(
            &printer,
            &selection.all(&printer.formatter.mailmap).await?,
            out,
        )
        .await;
    }
    let mut reversed = match args.has(limits::REVERSE) {
        true => Some(selection.all(&printer.formatter.mailmap).await?.into_iter()),
        false => None,
    };
    let needs_change = printer.reporter.is_selective() || followed.is_some();
    let mut left = most_commits(args)?;
    while left > 0 {
        let next = match &mut reversed {
            Some(commits) => commits.next(),
            None => selection.next(&printer.formatter.mailmap).await?,
        };
        let Some(commit) = next else { break };
        let changes = match &mut followed {
            _ if commit.parents.len() > 1 && !args.has(limits::FIRST_PARENT) => Vec::new(),
            Some(followed) => printer.follow(&commit, followed).await?,
            None if needs_change || printer.reporter.parts != Parts::NONE => {
                printer
                    .changes_since(commit.parents.first(), &commit, &pathspec)
                    .await?
            }
            None => Vec::new(),
        };
        let changes = printer.reporter.select(changes).await?;
        if !(needs_change && changes.is_empty()) {
            printer.print(&commit, &changes, out).await?;
            left -= 1;
        }
    }
    Ok(())
}

pub async fn rev_list(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let (revisions, pathspec) = repo
        .revisions_and_paths(&args.operands, args.paths.as_deref())
        .await?;
    if revisions.is_empty()
        && !args.has_any(&[limits::ALL, limits::BRANCHES, limits::TAGS, limits::REMOTES])
    {
        usage!("a revision is needed");
    }
    let mut selection = Selection::new(repo, args, &revisions).await?;
    selection.walk.pathspec = Some(&pathspec).filter(|pathspec| !pathspec.is_empty());
    match selection.all(&Mailmap::default()).await? {
        commits if args.has(rev_list::COUNT) => writeln!(out, "{}", commits.len()),
        commits => commits
            .iter()
            .for_each(|commit| writeln!(out, "{}", commit.id)),
    }
    Ok(())
}

pub async fn reflog(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let operands = args
        .operands
        .strip_prefix(&[b"show".to_vec()])
        .unwrap_or(&args.operands);
    let name = operands.first().map_or("HEAD".into(), |name| show(name));
    let (Some((full, _)), ..=1, None, false) = (
        repo.find_ref(&name).await?,
        operands.len(),
        &args.paths,
        args.has(pretty::DATE),
    ) else {
        unsupported!("`git reflog`, except to show the log of one reference,")
    };
    let mut formatter = Formatter::new(repo, args, Layout::Oneline).await?;
    formatter.abbreviates = true;
    let entries = repo
        .reflog(&full)
        .await?
        .into_iter()
        .enumerate()
        .filter(|(_, entry)| entry.id != Id::NONE);
    for (count, entry) in entries.take(most_commits(args)?) {
        out.extend((count > 0 && !formatter.layout.ends_each_commit()).then_some(b'\n'));
        formatter.log_entry = Some([format!("{name}@{{{count}}}").into(), entry.reason]);
        formatter
            .put(&repo.objects.commit(entry.id).await?, out)
            .await?;
        out.extend(formatter.layout.ends_each_commit().then_some(b'\n'));
    }
    Ok(())
}
