use super::branch::detached_position;
use crate::diff::{Change, renames};
use crate::history::tracking::Tracking;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::{Index, Stages};
use crate::store::refs::Head;
use crate::worktree::ignore::Ignores;
use crate::worktree::untracked::{Untracked, collapse};
use std::collections::BTreeMap;

options! {
    pub mod opt;
    SHORT = "-s, --short": "two letters and a path for each file",
    PORCELAIN = "--porcelain[=v1]": "likewise, with paths from the top",
    LONG = "--long": "sentences (the default)",
    BRANCH = "-b, --branch": "start the short forms with the branch",
    NUL = "-z": "end each line with NUL, and quote nothing",
    UNTRACKED_FILES = "-u[WHICH], --untracked-files[=WHICH]": "no, normal, or all and not their folders",
    IGNORED = "--ignored": "also ignored files",
    NO_RENAMES = "--no-renames": "pair no files",
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    None,
    Folders,
    Files,
}

/// The command that prints the long form.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asker {
    Status,
    Commit,
    /// One that would leave the commit empty.
    Amendment,
}

pub struct Status<'a> {
    repo: &'a Repository,
    head: Head,
    detail: Detail,
    staged: Vec<Change>,
    conflicts: Vec<(Vec<u8>, Stages)>,
    unstaged: Vec<Change>,
    untracked: Vec<Vec<u8>>,
    ignored: Vec<Vec<u8>>,
}

/// The two letters, and the words.
fn conflict_kind(stages: &Stages) -> (&'static str, &'static str) {
    match stages.map(|stage| stage.is_some()) {
        [true, false, false] => ("DD", "both deleted:"),
        [false, true, false] => ("AU", "added by us:"),
        [true, true, false] => ("UD", "deleted by them:"),
        [false, false, true] => ("UA", "added by them:"),
        [true, false, true] => ("DU", "deleted by us:"),
        [false, true, true] => ("AA", "both added:"),
        _ => ("UU", "both modified:"),
    }
}

impl<'a> Status<'a> {
    pub async fn collect(
        repo: &'a Repository,
        index: &Index,
        pathspec: &Pathspec,
        args: Option<&Arguments>,
    ) -> Outcome<Self> {
        let has = |option| args.is_some_and(|args| args.has(option));
        let detail = match args
            .and_then(|args| args.value(opt::UNTRACKED_FILES))
            .or(repo.config.text("status.showuntrackedfiles"))
        {
            Some(b"no" | b"false") => Detail::None,
            None | Some(b"normal" | b"true") => Detail::Folders,
            Some(b"all" | b"") => Detail::Files,
            Some(other) => fatal!("Invalid untracked files mode '{}'", show(other)),
        };
        let head = repo.head().await?;
        let mut staged = repo
            .staged_changes(repo.tree_of(head.commit).await?, index, pathspec)
            .await?;
        staged.retain(|change| change.letter() != b'U');
        let mut unstaged = repo.unstaged_changes(index, pathspec).await?;
        if !has(opt::NO_RENAMES)
            && repo
                .config
                .flag("status.renames", repo.config.flag("diff.renames", true))
        {
            staged = renames::detect(repo, staged, renames::USUAL_SCORE).await?;
            unstaged = renames::detect(repo, unstaged, renames::USUAL_SCORE).await?;
        }
        let Untracked {
            mut files,
            mut ignored,
            ..
        } = match detail {
            Detail::None => Untracked::default(),
            _ => {
                repo.refuse_untracked_in_submodules(index, pathspec).await?;
                Untracked::find(
                    repo,
                    index,
                    pathspec,
                    &mut Ignores::standard(repo, &[]).await?,
                    has(opt::IGNORED),
                )
                .await?
            }
        };
        if detail == Detail::Folders {
            ignored = collapse(&ignored, &files, index, pathspec);
            files = collapse(&files, &[], index, pathspec);
        }
        let conflicts = index
            .conflicts
            .iter()
            .filter(|(path, _)| pathspec.matches(path));
        let conflicts = conflicts
            .map(|(path, stages)| (path.clone(), *stages))
            .collect();
        Ok(Self {
            repo,
            head,
            detail,
            staged,
            conflicts,
            unstaged,
            untracked: files,
            ignored,
        })
    }

    async fn put_branch_line(&self, out: &mut Vec<u8>) -> Outcome {
        put!(
            out,
            "## ",
            if self.head.commit.is_none() {
                "No commits yet on "
            } else {
                ""
            }
        );
        put!(out, self.head.branch_name().unwrap_or("HEAD (no branch)"));
        if let Some(tracking) = Tracking::of_head(self.repo, &self.head).await? {
            put!(out, "...", tracking.upstream);
            if let difference @ [_, ..] = tracking.in_brief().as_bytes() {
                put!(out, " [", difference, "]");
            }
        }
        Ok(())
    }

    fn put_short(&self, out: &mut Vec<u8>, is_relative: bool, ends_with_nul: bool) {
        let mut tracked = BTreeMap::new();
        for (column, changes) in [&self.staged, &self.unstaged].into_iter().enumerate() {
            for change in changes {
                let (letters, origin) = tracked.entry(&change.path[..]).or_insert((*b"  ", None));
                letters[column] = change.letter();
                *origin = change
                    .origin
                    .as_ref()
                    .map(|origin| &origin.path[..])
                    .or(*origin);
            }
        }
        let mut lines: Vec<_> = tracked
            .iter()
            .map(|(path, (letters, origin))| (*path, &letters[..], *origin))
            .collect();
        lines.extend(
            self.conflicts
                .iter()
                .map(|(path, stages)| (&path[..], conflict_kind(stages).0.as_bytes(), None)),
        );
        lines.sort();
        lines.extend(
            self.untracked
                .iter()
                .map(|path| (&path[..], &b"??"[..], None)),
        );
        lines.extend(
            self.ignored
                .iter()
                .map(|path| (&path[..], &b"!!"[..], None)),
        );
        let name = |path: &[u8]| match self.repo.quote(&if is_relative {
            self.repo.path_from_here(path)
        } else {
            path.into()
        }) {
            quoted if quoted.contains(&b' ') && !quoted.starts_with(b"\"") => {
                joined!("\"", quoted, "\"")
            }
            quoted => quoted,
        };
        for (path, letters, origin) in lines {
            match (origin, ends_with_nul) {
                (Some(origin), true) => put!(out, letters, " ", path, "\0", origin, "\0"),
                (None, true) => put!(out, letters, " ", path, "\0"),
                (Some(origin), false) => {
                    put!(out, letters, " ", name(origin), " -> ", name(path), "\n")
                }
                (None, false) => put!(out, letters, " ", name(path), "\n"),
            }
        }
    }

    fn name(&self, path: &[u8]) -> Vec<u8> {
        self.repo.quote(&self.repo.path_from_here(path))
    }

    fn describe(&self, change: &Change) -> Vec<u8> {
        let label = match change.letter() {
            b'A' => "new file:",
            b'D' => "deleted:",
            b'R' => "renamed:",
            b'T' => "typechange:",
            _ => "modified:",
        };
        let origin = change.origin.as_ref().map_or(Vec::new(), |origin| {
            joined!(self.name(&origin.path), " -> ")
        });
        joined!(format!("{label:12}"), origin, self.name(&change.path))
    }

    fn gives_hints(&self) -> bool {
        self.repo.config.flag("advice.statushints", true)
    }

    fn put_heading(&self, out: &mut Vec<u8>, title: &str, hints: &[&str]) {
        put!(out, title, "\n");
        for hint in hints
            .iter()
            .filter(|hint| !hint.is_empty() && self.gives_hints())
        {
            put!(out, "  (", hint, ")\n");
        }
    }

    fn put_section(&self, out: &mut Vec<u8>, title: &str, hints: &[&str], lines: Vec<Vec<u8>>) {
        if !lines.is_empty() {
            self.put_heading(out, title, hints);
            lines.iter().for_each(|line| put!(out, "\t", line, "\n"));
            out.push(b'\n');
        }
    }

    fn put_changes(&self, out: &mut Vec<u8>, is_merging: bool) {
        let unstage = match self.head.commit {
            _ if is_merging => "",
            Some(_) => r#"use "git restore --staged <file>..." to unstage"#,
            None => r#"use "git rm --cached <file>..." to unstage"#,
        };
        let described =
            |changes: &[Change]| changes.iter().map(|change| self.describe(change)).collect();
        self.put_section(
            out,
            "Changes to be committed:",
            &[unstage],
            described(&self.staged),
        );

        let has_kind = |kinds: &[&str]| {
            self.conflicts
                .iter()
                .any(|(_, stages)| kinds.contains(&conflict_kind(stages).0))
        };
        let resolve = match (
            has_kind(&["DD"]),
            has_kind(&["UD", "DU"]),
            has_kind(&["AU", "UA", "AA", "UU"]),
        ) {
            (false, false, _) => r#"use "git add <file>..." to mark resolution"#,
            (true, false, false) => r#"use "git rm <file>..." to mark resolution"#,
            _ => r#"use "git add/rm <file>..." as appropriate to mark resolution"#,
        };
        let conflicts = self.conflicts.iter().map(|(path, stages)| {
            joined!(format!("{:17}", conflict_kind(stages).1), self.name(path))
        });
        self.put_section(
            out,
            "Unmerged paths:",
            &[unstage, resolve],
            conflicts.collect(),
        );

        let stage = match self.unstaged.iter().any(|change| change.letter() == b'D') {
            true => r#"use "git add/rm <file>..." to update what will be committed"#,
            false => r#"use "git add <file>..." to update what will be committed"#,
        };
        let discard = r#"use "git restore <file>..." to discard changes in working directory"#;
        self.put_section(
            out,
            "Changes not staged for commit:",
            &[stage, discard],
            described(&self.unstaged),
        );

        let named = |paths: &[Vec<u8>]| paths.iter().map(|path| self.name(path)).collect();
        self.put_section(
            out,
            "Untracked files:",
            &[r#"use "git add <file>..." to include in what will be committed"#],
            named(&self.untracked),
        );
        self.put_section(
            out,
            "Ignored files:",
            &[r#"use "git add -f <file>..." to include in what will be committed"#],
            named(&self.ignored),
        );
    }

    fn put_conclusion(&self, out: &mut Vec<u8>, is_committable: bool) {
        let (news, hint) = match () {
            _ if is_committable && self.detail == Detail::None => (
                "Untracked files not listed",
                "use -u option to show untracked files",
            ),
            _ if is_committable => return,
            _ if !self.unstaged.is_empty() || !self.conflicts.is_empty() => (
                "no changes added to commit",
                r#"use "git add" and/or "git commit -a""#,
            ),
            _ if !self.untracked.is_empty() => (
                "nothing added to commit but untracked files present",
                r#"use "git add" to track"#,
            ),
            _ if self.head.commit.is_none() => (
                "nothing to commit",
                r#"create/copy files and use "git add" to track"#,
            ),
            _ if self.detail == Detail::None => {
                ("nothing to commit", "use -u to show untracked files")
            }
            _ => return put!(out, "nothing to commit, working tree clean\n"),
        };
        if self.gives_hints() {
            put!(out, news, " (", hint, ")\n")
        } else {
            put!(out, news, "\n")
        }
    }

    pub async fn put_long(&self, out: &mut Vec<u8>, asker: Asker) -> Outcome {
        let is_for_commit = asker != Asker::Status;
        if let Some(operation) = self.repo.interrupted_operation() {
            unsupported!("the long form of `git status` during {operation}");
        }
        match self.head.branch_name() {
            Some(branch) => put!(out, "On branch ", branch, "\n"),
            None => put!(
                out,
                detached_position(self.repo)
                    .await?
                    .unwrap_or("Not currently on any branch.".into()),
                "\n"
            ),
        }
        if let Some(tracking) = Tracking::of_head(self.repo, &self.head)
            .await?
            .filter(|_| self.head.commit.is_some())
        {
            put!(
                out,
                tracking.in_words(self.gives_hints(), !is_for_commit),
                "\n"
            );
        }
        let is_merging = self.repo.has_state("MERGE_HEAD");
        if is_merging {
            match self.conflicts[..] {
                [] => self.put_heading(
                    out,
                    "All conflicts fixed but you are still merging.",
                    &[r#"use "git commit" to conclude merge"#],
                ),
                _ => self.put_heading(
                    out,
                    "You have unmerged paths.",
                    &[
                        r#"fix conflicts and run "git commit""#,
                        r#"use "git merge --abort" to abort the merge"#,
                    ],
                ),
            }
            out.push(b'\n');
        }
        let is_first = match self.head.commit {
            Some(id) if asker == Asker::Amendment => {
                self.repo.objects.commit(id).await?.parents.is_empty()
            }
            other => other.is_none(),
        };
        if is_first {
            put!(
                out,
                if is_for_commit {
                    "\nInitial commit\n\n"
                } else {
                    "\nNo commits yet\n\n"
                }
            );
        }
        self.put_changes(out, is_merging);
        if asker == Asker::Amendment {
            put!(out, "No changes\n");
            return Ok(());
        }
        self.put_conclusion(
            out,
            !self.staged.is_empty() || (is_merging && self.conflicts.is_empty()),
        );
        Ok(())
    }
}

pub async fn print_long(
    repo: &Repository,
    index: &Index,
    asker: Asker,
    out: &mut Writer,
) -> Outcome {
    let mut status = Status::collect(repo, index, &Pathspec::default(), None).await?;
    if asker == Asker::Amendment {
        status.staged.clear();
    }
    status.put_long(out, asker).await
}

pub async fn run(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    if let Some(version) = args
        .value(opt::PORCELAIN)
        .filter(|version| !matches!(*version, b"" | b"v1" | b"1"))
    {
        unsupported!("`git status --porcelain={}`", show(version));
    }
    let form = match args.last_of(&[opt::SHORT, opt::PORCELAIN, opt::LONG]) {
        Some(form) => form,
        None if args.has(opt::NUL) => opt::PORCELAIN,
        None if repo.config.flag("status.short", false) => opt::SHORT,
        None => opt::LONG,
    };
    let (index, pathspec) = (
        Index::read(repo).await?,
        Pathspec::parse(repo, &args.all_operands())?,
    );
    let status = Status::collect(repo, &index, &pathspec, Some(args)).await?;
    if form == opt::LONG {
        return status.put_long(out, Asker::Status).await;
    } else if args.has(opt::BRANCH)
        || (form == opt::SHORT && repo.config.flag("status.branch", false))
    {
        status.put_branch_line(out).await?;
        out.push(if args.has(opt::NUL) { 0 } else { b'\n' });
    }
    status.put_short(out, form == opt::SHORT, args.has(opt::NUL));
    Ok(())
}
