//! Combines two sets of changes to the same files.

use super::lines::{self, Algorithm, Edit, Method};
use super::renames::{self, USUAL_SCORE};
use super::{Change, has_nul};
use crate::paths::folders_of;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::{Index, Stages};
use crate::worktree::attributes::State;
use crate::worktree::checkout::Updates;
use std::collections::BTreeMap;
use std::ops::Range;

/// Conflicts with no more lines than this between them are shown as one.
const SHORTEST_GAP: usize = 3;
const METHOD: Method = Method {
    algorithm: Algorithm::Histogram,
    blanks: lines::Blanks::Count,
    follows_indentation: false,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Winner {
    Ours,
    Theirs,
    Neither,
}

/// Lines of ours, and those of theirs that stand for the same lines of the base.
struct Region {
    winner: Winner,
    ours: Range<usize>,
    theirs: Range<usize>,
}

/// Gathers the edits that touch one another in the base.
fn regions(mut edits: [&[Edit]; 2]) -> Vec<Region> {
    // For each side: the end of its last edit, in the base and in itself.
    let (mut regions, mut anchors) = (Vec::new(), [[0, 0]; 2]);
    let position = |[in_base, own]: [usize; 2], line: usize| own + line - in_base;
    while let Some(start) = edits
        .iter()
        .filter_map(|side| Some(side.first()?[0].start))
        .min()
    {
        let (starts, mut end, mut has_edits) = (
            anchors.map(|anchor| position(anchor, start)),
            start,
            [false; 2],
        );
        while let Some(side) =
            (0..2).find(|&side| edits[side].first().is_some_and(|edit| edit[0].start <= end))
        {
            let [in_base, own] = &edits[side][0];
            (anchors[side], has_edits[side], end) =
                ([in_base.end, own.end], true, end.max(in_base.end));
            edits[side] = &edits[side][1..];
        }
        let [ours, theirs] = [0, 1].map(|side| starts[side]..position(anchors[side], end));
        let winner = match has_edits {
            [true, true] => Winner::Neither,
            [true, false] => Winner::Ours,
            _ => Winner::Theirs,
        };
        regions.push(Region {
            winner,
            ours,
            theirs,
        });
    }
    regions
}

/// Narrows each conflict to the lines in which the two sides differ.
async fn refined(
    os: &dyn Os,
    regions: Vec<Region>,
    ours: &[&[u8]],
    theirs: &[&[u8]],
) -> Vec<Region> {
    let mut result: Vec<Region> = Vec::new();
    for region in regions {
        if region.winner != Winner::Neither {
            result.push(region);
            continue;
        }
        for [own, other] in lines::compare(
            os,
            [&ours[region.ours.clone()], &theirs[region.theirs.clone()]],
            METHOD,
        )
        .await
        {
            let own = region.ours.start + own.start..region.ours.start + own.end;
            let other = region.theirs.start + other.start..region.theirs.start + other.end;
            match result.last_mut() {
                Some(last)
                    if last.winner == Winner::Neither
                        && own.start - last.ours.end <= SHORTEST_GAP =>
                {
                    (last.ours.end, last.theirs.end) = (own.end, other.end)
                }
                _ => result.push(Region {
                    winner: Winner::Neither,
                    ours: own,
                    theirs: other,
                }),
            }
        }
    }
    result
}

/// The merged text, and whether it is free of conflicts.
async fn merge_texts(os: &dyn Os, texts: [&[u8]; 3], labels: [&[u8]; 2]) -> (Vec<u8>, bool) {
    let [base, ours, theirs] = texts.map(lines::split);
    let edits = [
        lines::compare(os, [&base, &ours], METHOD).await,
        lines::compare(os, [&base, &theirs], METHOD).await,
    ];
    let regions = refined(os, regions([&edits[0], &edits[1]]), &ours, &theirs).await;
    let has_returns = base.first().is_some_and(|line| line.ends_with(b"\r\n"));
    let (mut text, mut copied) = (Vec::new(), 0);
    for region in &regions {
        put!(text, ours[copied..region.ours.start].concat());
        let (own, other) = (
            ours[region.ours.clone()].concat(),
            theirs[region.theirs.clone()].concat(),
        );
        let is_bare = |lines: &[&[u8]], at: usize| {
            lines
                .get(at.saturating_sub(1))
                .is_some_and(|line| line.ends_with(b"\n") && !line.ends_with(b"\r\n"))
        };
        let end = if has_returns
            && !is_bare(&ours, region.ours.start)
            && !is_bare(&theirs, region.theirs.start)
        {
            "\r\n"
        } else {
            "\n"
        };
        let missing_end = |side: &[u8]| {
            if matches!(side, [] | [.., b'\n']) {
                ""
            } else {
                end
            }
        };
        match region.winner {
            Winner::Ours => put!(text, own),
            Winner::Theirs => put!(text, other),
            Winner::Neither => {
                put!(
                    text,
                    "<<<<<<< ",
                    labels[0],
                    end,
                    own,
                    missing_end(&own),
                    "=======",
                    end
                );
                put!(text, other, missing_end(&other), ">>>>>>> ", labels[1], end);
            }
        }
        copied = region.ours.end;
    }
    put!(text, ours[copied..].concat());
    (
        text,
        regions
            .iter()
            .all(|region| region.winner != Winner::Neither),
    )
}

/// What turns our tree into the merged one.
#[derive(Default)]
pub struct Merge {
    /// A file in conflict has markers.
    pub updates: Updates,
    pub conflicts: BTreeMap<Vec<u8>, Stages>,
    /// What git says about it.
    pub remarks: Vec<u8>,
}

/// A side that has renamed a file or a folder would take the other's changes along.
async fn refuse_moves(
    repo: &Repository,
    own: &[Change],
    own_tree: Id,
    others: &[Change],
) -> Outcome {
    let touched: Map<&[u8], &Change> = others
        .iter()
        .map(|change| (&change.path[..], change))
        .collect();
    let is_contested =
        |change: &Change| change.new.is_none() && touched.contains_key(&change.path[..]);
    let mut emptied = Set::default();
    for folder in others
        .iter()
        .filter(|change| change.old.is_none())
        .flat_map(|change| folders_of(&change.path))
    {
        let has_lost_files = own
            .iter()
            .any(|change| change.new.is_none() && change.path.starts_with(&joined!(folder, "/")));
        if has_lost_files && repo.find_in_tree(own_tree, folder).await?.is_none() {
            emptied.insert(folder);
        }
    }
    if emptied.is_empty() && !own.iter().any(is_contested) {
        return Ok(());
    }
    for change in renames::detect(repo, own.to_vec(), USUAL_SCORE)
        .await?
        .iter()
        .filter(|change| change.origin.is_some())
    {
        let from = change.old_path();
        if touched.contains_key(from) || folders_of(from).any(|folder| emptied.contains(folder)) {
            unsupported!("a merge across the renaming of '{}'", show(from));
        }
    }
    Ok(())
}

impl Merge {
    async fn merge_file(
        &mut self,
        repo: &Repository,
        path: &[u8],
        stages: Stages,
        labels: [&[u8]; 2],
    ) -> Outcome {
        let [base, Some(ours), Some(theirs)] = stages else {
            let [deleter, changer] = if stages[1].is_none() {
                labels
            } else {
                [labels[1], labels[0]]
            };
            put!(
                self.remarks,
                "CONFLICT (modify/delete): ",
                path,
                " deleted in ",
                deleter,
                " and modified in ",
                changer,
                ".  Version ",
                changer,
                " of ",
                path,
                " left in tree.\n"
            );
            self.updates.insert(path.into(), stages[1].or(stages[2]));
            self.conflicts.insert(path.into(), stages);
            return Ok(());
        };
        let texts = [
            repo.contents(base).await?,
            repo.contents(Some(ours)).await?,
            repo.contents(Some(theirs)).await?,
        ];
        let mode = if base.is_some_and(|base| base.mode == ours.mode) {
            theirs.mode
        } else {
            ours.mode
        };
        let mut is_clean = base.is_some() || ours.mode == theirs.mode;
        let id = match base.map(|base| base.id) {
            _ if !stages
                .iter()
                .flatten()
                .all(|version| mode::is_regular(version.mode)) =>
            {
                unsupported!("merging '{}', which is not a plain file,", show(path))
            }
            base if base == Some(theirs.id) || ours.id == theirs.id => ours.id,
            base if base == Some(ours.id) => theirs.id,
            _ if texts.iter().any(|text| has_nul(text))
                || repo.attributes_of(path).await?.get("merge") != State::Unspecified =>
            {
                unsupported!(
                    "merging '{}', which is binary or has a merge driver,",
                    show(path)
                )
            }
            _ => {
                let (text, has_merged) =
                    merge_texts(&*repo.os, [&texts[0], &texts[1], &texts[2]], labels).await;
                put!(self.remarks, "Auto-merging ", path, "\n");
                is_clean &= has_merged;
                repo.objects.imagine(Kind::Blob, text)?
            }
        };
        if !is_clean {
            repo.config.refuse_unless("merge.conflictstyle", "merge")?;
            put!(
                self.remarks,
                "CONFLICT (",
                if base.is_some() { "content" } else { "add/add" },
                "): Merge conflict in ",
                path,
                "\n"
            );
            self.conflicts.insert(path.into(), stages);
        }
        if !is_clean || (Version { mode, id }) != ours {
            self.updates.insert(path.into(), Some(Version { mode, id }));
        }
        Ok(())
    }

    /// Changes nothing yet. `labels` name ours and theirs.
    pub async fn of_trees(
        repo: &Repository,
        [base, ours, theirs]: [Id; 3],
        labels: [&[u8]; 2],
    ) -> Outcome<Self> {
        let all = Pathspec::default();
        let (our_changes, their_changes) = (
            repo.compare_trees(base, ours, &all).await?,
            repo.compare_trees(base, theirs, &all).await?,
        );
        let own: BTreeMap<&[u8], &Change> = our_changes
            .iter()
            .map(|change| (&change.path[..], change))
            .collect();
        let is_shared = |change: &Change, others: &[Change]| {
            let at = others.binary_search_by(|other| other.path.cmp(&change.path));
            change.new.is_some() && at.is_ok_and(|at| others[at].new == change.new)
        };
        let their_own: Vec<Change> = their_changes
            .iter()
            .filter(|change| !is_shared(change, &our_changes))
            .cloned()
            .collect();
        let our_own: Vec<Change> = our_changes
            .iter()
            .filter(|change| !is_shared(change, &their_changes))
            .cloned()
            .collect();
        refuse_moves(repo, &our_own, ours, &their_own).await?;
        refuse_moves(repo, &their_own, theirs, &our_own).await?;

        let mut merge = Self::default();
        for Change { path, old, new, .. } in their_own {
            let is_kept = |change: &&Change| change.new.is_some();
            let mut inside = own
                .range(&path[..]..)
                .map(|(_, change)| *change)
                .take_while(|change| change.path.starts_with(&path));
            let is_folder_here =
                inside.any(|change| is_kept(&change) && change.path.get(path.len()) == Some(&b'/'));
            if new.is_some()
                && (is_folder_here
                    || folders_of(&path).any(|folder| own.get(folder).is_some_and(is_kept)))
            {
                unsupported!("merging a file with a folder, as at '{}',", show(&path));
            }
            match own.get(&path[..]) {
                None => _ = merge.updates.insert(path, new),
                Some(change) if change.new == new => {}
                Some(change) => {
                    merge
                        .merge_file(repo, &path, [old, change.new, new], labels)
                        .await?
                }
            }
        }
        Ok(merge)
    }

    /// Changes the work tree and the index, unless that would lose what is only there.
    pub async fn carry_out(&self, repo: &Repository, index: &mut Index) -> Outcome {
        repo.check_updates(index, &self.updates, "merge").await?;
        for (_, version) in self
            .updates
            .iter()
            .filter(|(path, _)| !self.conflicts.contains_key(*path))
        {
            repo.objects
                .store(version.map_or(Id::NONE, |version| version.id))
                .await?;
        }
        repo.apply_updates(&self.updates, Some(index)).await?;
        self.conflicts
            .iter()
            .for_each(|(path, stages)| index.set_conflict(path, *stages));
        Ok(())
    }
}
