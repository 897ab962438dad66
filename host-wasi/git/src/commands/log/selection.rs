//! Which commits `log` and `rev-list` give.

use super::{counts, limits};
use crate::diff::report::compile;
use crate::history::dates;
use crate::history::identity::{Mailmap, person};
use crate::history::revisions::Revision;
use crate::history::walk::Walk;
use crate::prelude::*;
use crate::store::object::Commit;
use crate::store::refs::{BRANCHES, REMOTES, TAGS};
use tellin_text::regex::{Flavor, Regex, RegexOptions};

pub fn most_commits(args: &Arguments) -> Outcome<usize> {
    let option = args
        .last_of(&[counts::MAX_COUNT, counts::NUMBER])
        .unwrap_or(counts::NUMBER);
    Ok(args.count(option)?.unwrap_or(usize::MAX))
}

/// The commits that the options and the revisions choose.
pub struct Selection<'a> {
    pub walk: Walk<'a>,
    args: &'a Arguments,
    newest: i64,
    author: Option<Regex>,
    committer: Option<Regex>,
    message: Option<Regex>,
    to_skip: usize,
}

impl<'a> Selection<'a> {
    pub async fn new(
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
            committer: regex(limits::COMMITTER)?,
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
        let record = &commit.record;
        let fits = |regex: &Option<Regex>, who| {
            regex
                .as_ref()
                .is_none_or(|regex| regex.is_match(&person(&mailmap.proper(who))))
        };
        let mentions =
            |regex: &Regex| lines(&record.message, b'\n').any(|line| regex.is_match(line));
        commit.seconds <= self.newest
            && !self.args.has(unwanted)
            && fits(&self.author, &record.author)
            && fits(&self.committer, &record.committer)
            && (self.message.as_ref())
                .is_none_or(|regex| mentions(regex) != self.args.has(limits::INVERT_GREP))
    }

    pub async fn next(&mut self, mailmap: &Mailmap) -> Outcome<Option<Commit>> {
        while let Some(commit) = self.walk.next().await? {
            let is_accepted = self.accepts(&commit, mailmap);
            [&self.author, &self.committer, &self.message]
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
    pub async fn all(&mut self, mailmap: &Mailmap) -> Outcome<Vec<Commit>> {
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
