use crate::diff::lines::{self, Blanks, Method};
use crate::diff::renames::{self, USUAL_SCORE};
use crate::diff::report::{Parts, Reporter};
use crate::history::dates;
use crate::history::identity::{Mailmap, Signature};
use crate::history::walk::Queue;
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::Index;
use crate::store::object::{Commit, Record};
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use unicode_width::UnicodeWidthStr;

options! {
    pub mod opt;
    LINES = "-L START,END": "only these lines; END may be +COUNT",
    IGNORE_BLANKS = "-w": "look past changes to blanks",
    SUPPRESS = "-s": "leave out authors and dates",
    EMAIL = "-e, --show-email": "print addresses for names",
    LONG = "-l": "print whole names of commits",
    DATE = "--date=STYLE": "iso or short",
}

/// Lines that may come from one file of one commit: where each is in that file, and in the blamed one.
type Suspects = Vec<(usize, usize)>;

struct Blame<'a> {
    repo: &'a Repository,
    method: Method,
    queue: Queue,
    /// For each queued commit, by the file's path and contents there.
    open: Map<Id, BTreeMap<(Vec<u8>, Id), Suspects>>,
    /// For each line, its commit and the file's path there.
    found: BTreeMap<usize, (Commit, Vec<u8>)>,
}

impl Blame<'_> {
    fn suspect(&mut self, commit: &Commit, file: (Vec<u8>, Id), lines: Suspects) {
        if lines.is_empty() {
            return;
        } else if !self.open.contains_key(&commit.id) {
            self.queue.push(commit.clone());
        }
        self.open
            .entry(commit.id)
            .or_default()
            .entry(file)
            .or_default()
            .extend(lines);
    }

    /// The file in `parent` that became `path`.
    async fn earlier_file(
        &self,
        parent: &Commit,
        commit: &Commit,
        path: &[u8],
    ) -> Outcome<Option<(Vec<u8>, Id)>> {
        if let Some(same) = self
            .repo
            .find_in_tree(parent.tree, path)
            .await?
            .filter(|same| same.kind() == Kind::Blob)
        {
            let own = self.repo.find_in_tree(commit.tree, path).await?;
            return Ok(own
                .filter(|own| own.has_type_of(same))
                .map(|_| (path.into(), same.id)));
        }
        let mut changes = self
            .repo
            .compare_trees(parent.tree, commit.tree, &Pathspec::default())
            .await?;
        changes.retain(|change| change.new.is_none() || change.path == path);
        let rename = renames::detect(self.repo, changes, USUAL_SCORE)
            .await?
            .into_iter()
            .find(|change| change.origin.is_some());
        Ok(rename.and_then(|rename| Some((rename.old_path().into(), rename.old?.id))))
    }

    /// Takes out of `suspects` the lines that `old` has too, and gives them with their places there.
    async fn inherited(&self, [old, new]: [Id; 2], suspects: &mut Suspects) -> Outcome<Suspects> {
        let (old, new) = (
            self.repo.objects.blob(old).await?,
            self.repo.objects.blob(new).await?,
        );
        let [old, new] = lines::without_common_end(&old, &new).map(lines::split);
        let (edits, mut inherited) = (
            lines::compare(&*self.repo.os, [&old, &new], self.method).await,
            Vec::new(),
        );
        suspects.retain(|&(own, last)| {
            match edits[..edits.partition_point(|[_, come]| come.start <= own)].last() {
                Some([_, come]) if come.contains(&own) => return true,
                Some([gone, come]) => inherited.push((gone.end + own - come.end, last)),
                None => inherited.push((own, last)),
            }
            false
        });
        Ok(inherited)
    }

    async fn pass_to_parents(
        &mut self,
        commit: &Commit,
        (path, blob): (Vec<u8>, Id),
        mut suspects: Suspects,
    ) -> Outcome {
        let mut sources = Vec::new();
        for &parent in &commit.parents {
            let parent = self.repo.objects.commit(parent).await?;
            match self.earlier_file(&parent, commit, &path).await? {
                Some(file) if file.1 == blob => {
                    self.suspect(&parent, file, suspects);
                    return Ok(());
                }
                file => sources.extend(file.map(|file| (parent, file))),
            }
        }
        for (parent, file) in sources {
            let inherited = self.inherited([file.1, blob], &mut suspects).await?;
            self.suspect(&parent, file, inherited);
        }
        self.found.extend(
            suspects
                .into_iter()
                .map(|(_, line)| (line, (commit.clone(), path.clone()))),
        );
        Ok(())
    }

    async fn run(&mut self) -> Outcome {
        while let Some(commit) = self.queue.pop() {
            for (file, suspects) in self.open.remove(&commit.id).unwrap_or_default() {
                self.pass_to_parents(&commit, file, suspects).await?;
            }
        }
        Ok(())
    }
}

/// A commit that stands for the work tree.
async fn uncommitted(repo: &Repository, path: &[u8]) -> Outcome<Commit> {
    let (index, head) = (
        Index::read(repo).await?,
        repo.resolve_as(Kind::Commit, b"HEAD").await?,
    );
    let mut files = index.files();
    if !index.has(path)
        && repo
            .find_in_tree(repo.head_tree().await?, path)
            .await?
            .is_none()
    {
        fatal!("no such path '{}' in HEAD", show(path));
    }
    let Some(version) = crate::worktree::Looker::new(repo)
        .version_of(path, index.entries.get(path))
        .await?
    else {
        fatal!("Cannot lstat '{}': No such file or directory", show(path))
    };
    files.insert(path.into(), version);
    let author = Signature {
        name: "Not Committed Yet".into(),
        email: "not.committed.yet".into(),
        time: dates::read(repo, None).await?,
    };
    let parents = [Some(head), repo.read_ref("MERGE_HEAD").await?]
        .into_iter()
        .flatten()
        .collect();
    Ok(Commit {
        id: Id::NONE,
        tree: repo.imagine_tree(&files)?,
        parents,
        seconds: i64::MAX,
        record: Record {
            author,
            ..Record::default()
        }
        .into(),
    })
}

fn line_range(text: &[u8], count: usize) -> Outcome<Range<usize>> {
    let (start, end) = text.split_once_str(",").unwrap_or((text, b""));
    let start = if start.is_empty() {
        Some(1)
    } else {
        number::<usize>(start).filter(|&start| start > 0)
    };
    let end = match end {
        [] => start.map(|start| start.max(count)),
        [b'+', more @ ..] => start
            .zip(number::<usize>(more).filter(|&more| more > 0))
            .map(|(start, more)| start.saturating_add(more - 1)),
        _ => number(end).filter(|&end| end > 0),
    };
    match start.zip(end) {
        None => unsupported!("the range '{}'", show(text)),
        Some((start, end)) if start.min(end) > count => {
            fatal!("file has only {count} line{}", plural(count))
        }
        Some((start, end)) => Ok(start.min(end) - 1..start.max(end).min(count)),
    }
}

async fn print(
    blame: &Blame<'_>,
    args: &Arguments,
    path: &[u8],
    lines: &[&[u8]],
    out: &mut Writer,
) -> Outcome {
    let (repo, style) = (blame.repo, args.value(opt::DATE).unwrap_or(b"iso"));
    if !matches!(style, b"iso" | b"short") {
        unsupported!("`git blame --date={}`", show(style));
    }
    let mailmap = Mailmap::read(repo).await?;
    let (mut digits, mut authors) = (repo.abbreviate(Id::NONE).await?.len(), Map::default());
    for (commit, _) in blame.found.values() {
        if let Entry::Vacant(slot) = authors.entry(commit.id) {
            let author = mailmap.proper(&commit.record.author);
            let name = if args.has(opt::EMAIL) {
                joined!("<", author.email, ">")
            } else {
                author.name.into()
            };
            digits = digits.max(repo.abbreviate(commit.id).await?.len());
            slot.insert((show(&name), dates::written(repo, author.time, style)?));
        }
    }
    let digits = if args.has(opt::LONG) {
        40
    } else {
        (digits + 1).min(40)
    };
    let author_width = authors
        .values()
        .map(|(name, _)| name.width())
        .max()
        .unwrap_or(0);
    let paths = || blame.found.values().map(|(_, path)| path);
    let path_width = paths()
        .map(Vec::len)
        .max()
        .filter(|_| paths().any(|other| other != path));
    let number_width = blame
        .found
        .keys()
        .last()
        .map_or(1, |last| (last + 1).to_string().len());
    for (&line, (commit, path)) in &blame.found {
        let name = format!(
            "{}{}",
            if commit.parents.is_empty() { "^" } else { "" },
            commit.id
        );
        put!(out, name[..digits]);
        if let Some(width) = path_width {
            put!(out, " ", path, " ".repeat(width - path.len()));
        }
        if !args.has(opt::SUPPRESS) {
            let (author, date) = &authors[&commit.id];
            put!(
                out,
                " (",
                author,
                " ".repeat(author_width - author.width()),
                " ",
                date
            );
        }
        put!(
            out,
            format!(" {:number_width$}) ", line + 1),
            lines[line].strip_suffix(b"\n").unwrap_or(lines[line]),
            "\n"
        );
        out.spill().await?;
    }
    Ok(())
}

pub async fn run(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let mut operands = args.all_operands();
    // The revision may also come last.
    if let [_, last] = &operands[..]
        && args.paths.as_ref().is_none_or(|paths| paths.len() == 2)
        && repo.resolve(last).await?.is_some()
    {
        operands.reverse();
    }
    let (commit, path) = match &operands[..] {
        [file] => (
            uncommitted(repo, &repo.path_from_top(file)?).await?,
            repo.path_from_top(file)?,
        ),
        [name, file] if !name.contains_str("..") => (
            repo.objects
                .commit(repo.resolve_as(Kind::Commit, name).await?)
                .await?,
            repo.path_from_top(file)?,
        ),
        _ => unsupported!("`git blame` of other than one file at one revision"),
    };
    let Some(file) = repo
        .find_in_tree(commit.tree, &path)
        .await?
        .filter(|file| file.kind() == Kind::Blob)
    else {
        fatal!("no such path '{}' in that revision", show(&path))
    };
    let contents = repo.objects.blob(file.id).await?;
    let lines = lines::split(&contents);
    let ranges = args
        .values(opt::LINES)
        .map(|text| line_range(text, lines.len()))
        .collect::<Outcome<Vec<_>>>()?;
    let chosen = (0..lines.len())
        .filter(|line| ranges.is_empty() || ranges.iter().any(|range| range.contains(line)));
    let blanks = if args.has(opt::IGNORE_BLANKS) {
        Blanks::IgnoreAll
    } else {
        Blanks::Count
    };
    let method = Method {
        blanks,
        algorithm: lines::Algorithm::Myers,
        ..Reporter::new(repo, Parts::NONE).method
    };
    let mut blame = Blame {
        repo,
        method,
        queue: Queue::default(),
        open: Map::default(),
        found: BTreeMap::new(),
    };
    blame.suspect(
        &commit,
        (path.clone(), file.id),
        chosen.map(|line| (line, line)).collect(),
    );
    blame.run().await?;
    print(&blame, args, &path, &lines, out).await
}
