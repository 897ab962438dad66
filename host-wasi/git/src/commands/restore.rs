use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::Index;
use crate::worktree::Looker;
use crate::worktree::checkout::Updates;

options! {
    pub mod opt;
    SOURCE = "-s, --source=TREE": "take the files from TREE; by default the index, or with --staged HEAD",
    STAGED = "-S, --staged": "restore the index",
    WORKTREE = "-W, --worktree": "restore the work tree (the default)",
    OURS = "--ours": "for a file in conflict, take our side",
    THEIRS = "--theirs": "or theirs",
    @no_effect
    "-q, --quiet": "nothing is said",
}

pub fn require_matched(pathspec: &Pathspec) -> Outcome {
    match pathspec.unmatched().next() {
        Some(selector) => error!(
            "pathspec '{}' did not match any file(s) known to git",
            show(&selector.written)
        ),
        None => Ok(()),
    }
}

/// Takes files from a tree or from the index.
pub struct Restoration {
    pub source: Option<Id>,
    pub changes_index: bool,
    pub changes_files: bool,
    /// Whether what the source lacks is removed.
    pub removes: bool,
    /// Which stage to take of a file in conflict.
    pub stage: Option<usize>,
}

impl Restoration {
    async fn wanted(
        &self,
        repo: &Repository,
        index: &Index,
        pathspec: &Pathspec,
    ) -> Outcome<Updates> {
        let mut wanted = Updates::new();
        let is_considered =
            |path: &Vec<u8>| (self.source.is_none() || self.removes) && pathspec.matches(path);
        for path in index.paths().into_iter().filter(is_considered) {
            let version = match (index.conflicts.get(&path), self.stage) {
                _ if self.source.is_some() => None,
                (None, _) => index.version(&path),
                (Some(stages), Some(stage)) if stages[stage].is_some() || self.removes => {
                    stages[stage]
                }
                (Some(_), Some(_)) => error!("path '{}' does not have that version", show(&path)),
                (Some(_), None) => error!("path '{}' is unmerged", show(&path)),
            };
            wanted.insert(path, version);
        }
        if let Some(tree) = self.source {
            wanted.extend(
                repo.files_of(tree, pathspec)
                    .await?
                    .into_iter()
                    .map(|(path, version)| (path, Some(version))),
            );
        }
        if let Some((path, _)) = wanted.iter().find(|(path, version)| {
            self.source.is_some() && version.is_none() && index.conflicts.contains_key(*path)
        }) {
            error!("path '{}' is unmerged", show(path));
        }
        require_matched(pathspec).map(|()| wanted)
    }

    /// Returns how many files it wrote.
    pub async fn run(&self, repo: &Repository, pathspec: &Pathspec) -> Outcome<usize> {
        let (mut index, mut looker) = (Index::edit(repo).await?, Looker::new(repo));
        let (wanted, mut different) = (self.wanted(repo, &index, pathspec).await?, Updates::new());
        let doubtful = looker.doubtful_paths(&index, pathspec).await?;
        for (path, version) in wanted.iter().filter(|_| self.changes_files) {
            let entry = index
                .entries
                .get(path)
                .filter(|entry| Some(entry.version) == *version);
            let is_as_wanted = match entry {
                Some(_) if !doubtful.contains(&path[..]) => true,
                Some(entry) if entry.version.mode == mode::SUBMODULE => {
                    looker.look(path)?.is_some()
                }
                Some(entry) => looker.version_of(path, Some(entry)).await? == *version,
                None => false,
            };
            if !is_as_wanted {
                different.insert(path.clone(), *version);
            }
        }
        repo.apply_updates(&different, Some(&mut index).filter(|_| self.changes_index))
            .await?;
        for (path, version) in wanted.iter().filter(|_| self.changes_index) {
            index.set(path, *version)?;
        }
        index.write().await.map(|()| different.len())
    }
}

pub async fn run(repo: &Repository, args: &Arguments, _: &mut Writer) -> Outcome {
    let (pathspec, is_staged) = (
        Pathspec::parse(repo, &args.all_operands())?,
        args.has(opt::STAGED),
    );
    let stage = args
        .last_of(&[opt::OURS, opt::THEIRS])
        .map(|side| if side == opt::OURS { 1 } else { 2 });
    let source = match args.value(opt::SOURCE).or(is_staged.then_some(b"HEAD")) {
        _ if pathspec.is_empty() => fatal!("you must specify path(s) to restore"),
        Some(_) if stage.is_some() => {
            fatal!("'--ours' or '--theirs' cannot be used with --staged or --source")
        }
        Some(name) => Some(repo.resolve_as(Kind::Tree, name).await?),
        None => None,
    };
    let changes_files = args.has(opt::WORKTREE) || !is_staged;
    Restoration {
        source,
        changes_index: is_staged,
        changes_files,
        removes: true,
        stage,
    }
    .run(repo, &pathspec)
    .await
    .map(drop)
}
