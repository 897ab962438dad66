//! `log`, `rev-list`, `reflog` and `show`.

use crate::diff::Change;
use crate::diff::renames::{self, USUAL_SCORE};
use crate::diff::report::{Parts, Reporter, compile};
use crate::history::dates;
use crate::history::format::{Formatter, Layout, pretty};
use crate::history::identity::{Mailmap, person};
use crate::history::revisions::Revision;
use crate::history::walk::Walk;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::object::{Commit, Tag};
use crate::store::refs::{BRANCHES, REMOTES, TAGS};
use tellin_text::regex::{Flavor, Regex, RegexOptions};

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
    GREP = "--grep=PATTERN": "only those whose message matches",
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

fn most_commits(args: &Arguments) -> Outcome<usize> {
    let option = args
        .last_of(&[counts::MAX_COUNT, counts::NUMBER])
        .unwrap_or(counts::NUMBER);
    Ok(args.count(option)?.unwrap_or(usize::MAX))
}

/// The commits that the options and the revisions choose.
struct Selection<'a> {
    walk: Walk<'a>,
    args: &'a Arguments,
    newest: i64,
    author: Option<Regex>,
    message: Option<Regex>,
    to_skip: usize,
}

impl<'a> Selection<'a> {
    async fn new(
        repo: &'a Repository,
        args: &'a Arguments,
        revisions: &[Vec<Revision>],
    ) -> Outcome<Self> {
        let mut walk = Walk::new(repo);
        let groups = [
            (limits::ALL, "refs/"),
            (limits::BRANCHES, BRANCHES),
            (limits::TAGS, TAGS),
            (limits::REMOTES, REMOTES),
        ];
        let groups: Vec<_> = groups
            .into_iter()
            .filter(|(option, _)| args.has(*option))
            .collect();
        let (head, mut starts) = (repo.head().await?, Vec::new());
        for (_, start) in &groups {
            starts.extend(repo.refs(start).await?.into_values().map(|id| (id, false)));
        }
        starts.extend(
            revisions
                .iter()
                .flat_map(|range| range.iter().rev())
                .map(|revision| (revision.id, revision.is_excluded)),
        );
        match head.commit {
            Some(commit)
                if args.has(limits::ALL) || (groups.is_empty() && revisions.is_empty()) =>
            {
                starts.push((commit, false))
            }
            None if groups.is_empty() && revisions.is_empty() => fatal!(
                "your current branch '{}' does not have any commits yet",
                head.branch_name().unwrap_or_default()
            ),
            _ => {}
        }
        for (id, is_excluded) in starts {
            match repo.peel(id, Some(Kind::Commit)).await? {
                Some(commit) if is_excluded => walk.exclude(commit).await?,
                Some(commit) => walk.include(commit).await?,
                None => {}
            }
        }
        let date = async |option, otherwise| match args.value(option) {
            Some(text) => dates::read(repo, Some(text))
                .await
                .map(|moment| moment.seconds),
            None => Ok(otherwise),
        };
        walk.oldest = date(limits::SINCE, i64::MIN).await?;
        walk.follows_first_parent = args.has(limits::FIRST_PARENT);
        let flavor = match args.last_of(&[limits::EXTENDED, limits::FIXED]) {
            Some(limits::EXTENDED) => Flavor::Extended,
            Some(_) => Flavor::Fixed,
            None => Flavor::Basic,
        };
        let options = RegexOptions {
            ignore_case: args.has(limits::IGNORE_CASE),
            ..RegexOptions::new(flavor)
        };
        let regex = |option| {
            args.has(option)
                .then(|| compile(&Vec::from_iter(args.values(option)), options))
                .transpose()
        };
        Ok(Self {
            walk,
            args,
            newest: date(limits::UNTIL, i64::MAX).await?,
            author: regex(limits::AUTHOR)?,
            message: regex(limits::GREP)?,
            to_skip: args.count(limits::SKIP)?.unwrap_or(0),
        })
    }

    fn accepts(&self, commit: &Commit, mailmap: &Mailmap) -> bool {
        let unwanted = if commit.parents.len() > 1 {
            limits::NO_MERGES
        } else {
            limits::MERGES
        };
        let author = || person(&mailmap.proper(&commit.record.author));
        commit.seconds <= self.newest
            && !self.args.has(unwanted)
            && self
                .author
                .as_ref()
                .is_none_or(|regex| regex.is_match(&author()))
            && self.message.as_ref().is_none_or(|regex| {
                lines(&commit.record.message, b'\n').any(|line| regex.is_match(line))
            })
    }

    async fn next(&mut self, mailmap: &Mailmap) -> Outcome<Option<Commit>> {
        while let Some(commit) = self.walk.next().await? {
            let is_accepted = self.accepts(&commit, mailmap);
            [&self.author, &self.message]
                .into_iter()
                .flatten()
                .try_for_each(Regex::check)
                .map_err(Failure::Fatal)?;
            match self.to_skip {
                _ if !is_accepted => {}
                0 => return Ok(Some(commit)),
                _ => self.to_skip -= 1,
            }
        }
        Ok(None)
    }

    /// As many as were asked for, in the order that was asked for.
    async fn all(&mut self, mailmap: &Mailmap) -> Outcome<Vec<Commit>> {
        let (most, mut commits) = (most_commits(self.args)?, Vec::new());
        while commits.len() < most
            && let Some(commit) = self.next(mailmap).await?
        {
            commits.push(commit);
        }
        if self.args.has(limits::REVERSE) {
            commits.reverse();
        }
        Ok(commits)
    }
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

impl Printer<'_> {
    /// git shows of a merge only what is in none of its parents, though it counts the changes from the first.
    async fn show_merge(
        &mut self,
        commit: &Commit,
        pathspec: &Pathspec,
        out: &mut Writer,
    ) -> Outcome {
        let (parts, from_first) = (
            self.reporter.parts,
            self.changes_since(commit.parents.first(), commit, pathspec)
                .await?,
        );
        let mut own: Set<Vec<u8>> = from_first
            .iter()
            .map(|change| change.path.clone())
            .collect();
        for parent in &commit.parents[1..] {
            let others = self.changes_since(Some(parent), commit, pathspec).await?;
            own = others
                .into_iter()
                .map(|change| change.path)
                .filter(|path| own.contains(path))
                .collect();
        }
        if !own.is_empty() && (parts.patch || parts.names) {
            unsupported!(
                "a combined diff, which the merge {} needs (`git diff COMMIT^ COMMIT` compares with one parent),",
                commit.id
            );
        }
        self.print(commit, &[], out).await?;
        if parts != Parts::NONE
            && !self.formatter.layout.is_empty()
            && self.formatter.layout != Layout::Oneline
        {
            out.push(b'\n');
        }
        self.reporter.parts = Parts {
            patch: false,
            names: false,
            ..parts
        };
        let outcome = self
            .reporter
            .print(&self.reporter.select(from_first).await?, out)
            .await;
        self.reporter.parts = parts;
        outcome
    }

    fn show_tag(&mut self, tag: &Tag, out: &mut Writer) -> Outcome {
        out.extend(std::mem::replace(&mut self.has_printed, true).then_some(b'\n'));
        put!(out, "tag ", tag.name, "\n");
        if let Some(tagger) = &tag.tagger {
            match self.formatter.layout {
                Layout::Oneline => {}
                Layout::Medium => put!(
                    out,
                    "Tagger: ",
                    person(tagger),
                    "\nDate:   ",
                    self.formatter.date(tagger)?,
                    "\n"
                ),
                Layout::Fuller => put!(
                    out,
                    "Tagger:     ",
                    person(tagger),
                    "\nTaggerDate: ",
                    self.formatter.date(tagger)?,
                    "\n"
                ),
                _ => put!(out, "Tagger: ", person(tagger), "\n"),
            }
        }
        put!(out, "\n", tag.message);
        Ok(())
    }

    async fn show(
        &mut self,
        Revision { id, name, .. }: &Revision,
        pathspec: &Pathspec,
        out: &mut Writer,
    ) -> Outcome {
        let (mut id, mut object) = (*id, self.repo.objects.read(*id).await?);
        while object.kind == Kind::Tag {
            let tag = Tag::parse(id, &object.data)?;
            self.show_tag(&tag, out)?;
            id = tag.target;
            object = self.repo.objects.read(id).await?;
        }
        if object.kind == Kind::Blob {
            return Ok(out.send(&object.data).await?);
        } else if object.kind == Kind::Tree {
            out.extend(std::mem::replace(&mut self.has_printed, true).then_some(b'\n'));
            put!(out, "tree ", name, "\n\n");
            self.repo
                .tree_entries(id)
                .await?
                .iter()
                .for_each(|(name, _)| out.line(name));
            return Ok(());
        }
        let commit = self.repo.objects.commit(id).await?;
        if commit.parents.len() > 1 {
            return self.show_merge(&commit, pathspec, out).await;
        }
        let changes = self
            .reporter
            .select(
                self.changes_since(commit.parents.first(), &commit, pathspec)
                    .await?,
            )
            .await?;
        if changes.is_empty() && (!pathspec.is_empty() || self.reporter.is_selective()) {
            return Ok(());
        }
        self.print(&commit, &changes, out).await
    }
}

pub async fn show_objects(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let (mut revisions, pathspec) = repo
        .revisions_and_paths(&args.operands, args.paths.as_deref())
        .await?;
    if revisions.is_empty() {
        revisions.push(vec![Revision {
            id: repo.resolve_as(Kind::Commit, b"HEAD").await?,
            name: b"HEAD".into(),
            is_excluded: false,
        }]);
    } else if revisions
        .iter()
        .any(|range| range.len() > 1 || range[0].is_excluded)
    {
        unsupported!("`git show` of a range (`git log -p` takes one)");
    }
    let (mut printer, mut shown) = (
        Printer::new(repo, args, Parts::PATCH).await?,
        Set::default(),
    );
    for revision in revisions.iter().flatten() {
        if shown.insert(revision.id) || repo.objects.read(revision.id).await?.kind != Kind::Commit {
            printer.show(revision, &pathspec, out).await?;
        }
    }
    Ok(())
}
