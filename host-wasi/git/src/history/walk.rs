//! Walks from commits to their ancestors, the newest first.

use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::object::Commit;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A walk goes on this far after all that is left seems excluded, as clocks are sometimes wrong.
const PATIENCE: usize = 5;

/// Commits of the same second keep the order in which they came.
#[derive(Default)]
pub struct Queue {
    commits: BTreeMap<(Reverse<i64>, usize), Commit>,
    added: usize,
}

impl Queue {
    pub fn push(&mut self, commit: Commit) {
        self.added += 1;
        self.commits
            .insert((Reverse(commit.seconds), self.added), commit);
    }

    pub fn pop(&mut self) -> Option<Commit> {
        self.commits.pop_first().map(|(_, commit)| commit)
    }

    fn ids(&self) -> impl Iterator<Item = Id> {
        self.commits.values().map(|commit| commit.id)
    }
}

pub struct Walk<'a> {
    repo: &'a Repository,
    queue: Queue,
    /// The parents of each commit that has been queued.
    seen: Map<Id, Vec<Id>>,
    excluded: Set<Id>,
    /// The excluded commits that were named.
    bottoms: Set<Id>,
    /// With exclusions, the whole result is worked out first. The last is next.
    found: Option<Vec<Commit>>,
    /// Only commits that change these paths are given.
    pub pathspec: Option<&'a Pathspec>,
    pub follows_first_parent: bool,
    /// The walk stops at older commits.
    pub oldest: i64,
}

impl<'a> Walk<'a> {
    pub fn new(repo: &'a Repository) -> Self {
        let (queue, seen, excluded, bottoms) = Default::default();
        Self {
            repo,
            queue,
            seen,
            excluded,
            bottoms,
            found: None,
            pathspec: None,
            follows_first_parent: false,
            oldest: i64::MIN,
        }
    }

    pub async fn include(&mut self, id: Id) -> Outcome {
        if !self.seen.contains_key(&id) {
            let commit = self.repo.objects.commit(id).await?;
            self.seen.insert(id, commit.parents.clone());
            self.queue.push(commit);
        }
        Ok(())
    }

    pub async fn exclude(&mut self, id: Id) -> Outcome {
        self.bottoms.insert(id);
        self.include(id).await.map(|()| self.mark_excluded(id))
    }

    /// With its ancestors, as far as they are known.
    fn mark_excluded(&mut self, id: Id) {
        let mut waiting = vec![id];
        while let Some(id) = waiting.pop() {
            if self.excluded.insert(id) {
                waiting.extend(self.seen.get(&id).into_iter().flatten());
            }
        }
    }

    /// Whether a commit changes the paths, and the parents to go on to: only the one from which it has them, if any.
    async fn simplified(&self, commit: &Commit, parents: &[Id]) -> Outcome<(bool, Vec<Id>)> {
        let Some(pathspec) = self.pathspec else {
            return Ok((true, parents.into()));
        };
        let differs = async |parent| {
            Outcome::Ok(
                !self
                    .repo
                    .compare_trees(self.repo.tree_of(parent).await?, commit.tree, pathspec)
                    .await?
                    .is_empty(),
            )
        };
        let mut is_change = parents.is_empty() && differs(None).await?;
        for &parent in parents {
            let is_relevant = !self.excluded.contains(&parent) || self.bottoms.contains(&parent);
            match differs(Some(parent)).await? {
                false if is_relevant => return Ok((false, vec![parent])),
                is_different => is_change |= is_different,
            }
        }
        Ok((is_change, parents.into()))
    }

    /// Queues the commit's parents, and says whether to give it.
    async fn visit(&mut self, commit: &Commit) -> Outcome<bool> {
        let is_excluded = self.excluded.contains(&commit.id);
        if commit.seconds < self.oldest && !is_excluded {
            return Ok(false);
        }
        let followed = if self.follows_first_parent {
            commit.parents.len().min(1)
        } else {
            commit.parents.len()
        };
        let (is_given, parents) = match is_excluded {
            true => (false, commit.parents.clone()),
            false => self.simplified(commit, &commit.parents[..followed]).await?,
        };
        for parent in parents {
            self.include(parent).await?;
            if is_excluded {
                self.excluded.remove(&parent);
                self.mark_excluded(parent);
            }
        }
        Ok(is_given)
    }

    async fn find_all(&mut self) -> Outcome<Vec<Commit>> {
        let (mut found, mut patience) = (Vec::<Commit>::new(), PATIENCE);
        while patience > 0
            && let Some(commit) = self.queue.pop()
        {
            let is_past_all = found
                .last()
                .is_none_or(|last| commit.seconds < last.seconds);
            if self.visit(&commit).await? {
                found.push(commit);
            }
            let seems_done = is_past_all && self.queue.ids().all(|id| self.excluded.contains(&id));
            patience = if seems_done { patience - 1 } else { PATIENCE };
        }
        Ok(found
            .into_iter()
            .rev()
            .filter(|commit| !self.excluded.contains(&commit.id))
            .collect())
    }

    pub async fn next(&mut self) -> Outcome<Option<Commit>> {
        if self.found.is_none() && !self.bottoms.is_empty() {
            self.found = Some(self.find_all().await?);
        }
        if let Some(found) = &mut self.found {
            return Ok(found.pop());
        }
        while let Some(commit) = self.queue.pop() {
            if self.visit(&commit).await? {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }
}

/// How many commits lead to `tip` and not to `base`.
pub async fn count_between(repo: &Repository, base: Id, tip: Id) -> Outcome<usize> {
    let mut walk = Walk::new(repo);
    walk.include(tip).await?;
    walk.exclude(base).await?;
    Ok(walk.find_all().await?.len())
}

/// The commits that both lead to, less most of those that lead to another such.
async fn common_ancestors(repo: &Repository, left: Id, right: Id) -> Outcome<Vec<Id>> {
    const FROM_BOTH: u8 = 0b11;
    const BELOW_COMMON: u8 = 0b100;
    let (mut queue, mut marks, mut found) =
        (Queue::default(), Map::<Id, u8>::default(), Vec::new());
    for (id, mark) in [(left, 0b01), (right, 0b10)] {
        *marks.entry(id).or_default() |= mark;
        queue.push(repo.objects.commit(id).await?);
    }
    while queue.ids().any(|id| marks[&id] & BELOW_COMMON == 0)
        && let Some(commit) = queue.pop()
    {
        let mut mark = marks[&commit.id];
        if mark == FROM_BOTH {
            found.extend((!found.contains(&commit.id)).then_some(commit.id));
            mark |= BELOW_COMMON;
        }
        for parent in commit.parents {
            let known = marks.entry(parent).or_default();
            if *known & mark != mark {
                *known |= mark;
                queue.push(repo.objects.commit(parent).await?);
            }
        }
    }
    found.retain(|id| marks[id] & BELOW_COMMON == 0);
    Ok(found)
}

pub async fn is_ancestor(repo: &Repository, ancestor: Id, descendant: Id) -> Outcome<bool> {
    Ok(common_ancestors(repo, ancestor, descendant)
        .await?
        .contains(&ancestor))
}

/// The newest first.
pub async fn merge_bases(repo: &Repository, left: Id, right: Id) -> Outcome<Vec<Id>> {
    let (candidates, mut bases) = (common_ancestors(repo, left, right).await?, Vec::new());
    'candidates: for &candidate in &candidates {
        for &other in candidates.iter().filter(|&&other| other != candidate) {
            if is_ancestor(repo, candidate, other).await? {
                continue 'candidates;
            }
        }
        bases.push(candidate);
    }
    Ok(bases)
}
