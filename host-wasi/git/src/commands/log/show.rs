//! `show`.

use super::selection::Selection;
use super::{Printer, counts};
use crate::diff::report::Parts;
use crate::history::format::Layout;
use crate::history::identity::person;
use crate::history::revisions::Revision;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::object::{Commit, Tag};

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
        self.show_commit(&self.repo.objects.commit(id).await?, pathspec, out)
            .await
    }

    async fn show_commit(
        &mut self,
        commit: &Commit,
        pathspec: &Pathspec,
        out: &mut Writer,
    ) -> Outcome {
        if commit.parents.len() > 1 {
            return self.show_merge(commit, pathspec, out).await;
        }
        let changes = self
            .reporter
            .select(
                self.changes_since(commit.parents.first(), commit, pathspec)
                    .await?,
            )
            .await?;
        if changes.is_empty() && (!pathspec.is_empty() || self.reporter.is_selective()) {
            return Ok(());
        }
        self.print(commit, &changes, out).await
    }
}

/// A range or a count makes it walk the history.
async fn show_range(
    repo: &Repository,
    args: &Arguments,
    revisions: &[Vec<Revision>],
    pathspec: &Pathspec,
    out: &mut Writer,
) -> Outcome {
    let mut printer = Printer::new(repo, args, Parts::PATCH).await?;
    let mut selection = Selection::new(repo, args, revisions).await?;
    for revision in revisions.iter().flatten() {
        if printer.reporter.is_selective()
            || repo.peel(revision.id, Some(Kind::Commit)).await?.is_none()
        {
            unsupported!("`git show` with a range or a count, except of plain commits,");
        }
    }
    selection.walk.pathspec = Some(pathspec).filter(|pathspec| !pathspec.is_empty());
    for commit in selection.all(&printer.formatter.mailmap).await? {
        printer.show_commit(&commit, pathspec, out).await?;
    }
    Ok(())
}

pub async fn show_objects(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let (mut revisions, pathspec) = repo
        .revisions_and_paths(&args.operands, args.paths.as_deref())
        .await?;
    let is_range = |range: &Vec<Revision>| range.len() > 1 || range[0].is_excluded;
    if revisions.iter().any(is_range) || args.has_any(&[counts::MAX_COUNT, counts::NUMBER]) {
        return show_range(repo, args, &revisions, &pathspec, out).await;
    } else if revisions.is_empty() {
        revisions.push(vec![Revision {
            id: repo.resolve_as(Kind::Commit, b"HEAD").await?,
            name: b"HEAD".into(),
            is_excluded: false,
        }]);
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
