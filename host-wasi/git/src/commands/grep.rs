use crate::diff::report::{compile, refuse_colors};
use crate::pathspec::Pathspec;
use crate::prelude::*;
use crate::store::index::Index;
use crate::worktree::Looker;
use crate::worktree::ignore::Ignores;
use crate::worktree::untracked::Untracked;
use tellin_text::regex::{Extent, Flavor, Regex, RegexOptions};

options! {
    pub mod opt;
    PATTERN = "-e PATTERN": "look for this too",
    EXTENDED = "-E, --extended-regexp": "the patterns are extended ones",
    FIXED = "-F, --fixed-strings": "they are plain text",
    PERL = "-P, --perl-regexp": "they are PCRE2's",
    BASIC = "-G, --basic-regexp": "they are basic (the default)",
    IGNORE_CASE = "-i, --ignore-case": "in any case",
    WORD = "-w, --word-regexp": "only as whole words",
    INVERT = "-v, --invert-match": "the lines that do not match",
    CACHED = "--cached": "search the index",
    UNTRACKED = "--untracked": "also untracked files",
    TEXT = "-a, --text": "take every file for text",
    NO_BINARY = "-I": "pass over binary files",
    LINE_NUMBER = "-n, --line-number": "number the lines",
    NO_NAMES = "-h": "leave out the paths",
    FULL_NAME = "--full-name": "start them at the top",
    ONLY_MATCHING = "-o, --only-matching": "print only the matches",
    FILES_WITH = "-l, --files-with-matches, --name-only": "print only the paths",
    FILES_WITHOUT = "-L, --files-without-match": "those of the other files",
    COUNT = "-c, --count": "with the number of lines",
    QUIET = "-q, --quiet": "print nothing",
    AFTER = "-A, --after-context=N": "and N lines after",
    BEFORE = "-B, --before-context=N": "and N before",
    CONTEXT = "-C, --context=N": "both",
    NUMBER = "-NUM": "the same",
    COLOR = "--color[=WHEN]": "never or auto; there are no colours",
    @no_effect
    "--no-color": "there are no colours",
    "-r, --recursive": "folders are always searched",
    "-H": "paths are printed unless -h is given",
}

struct Searcher<'a> {
    repo: &'a Repository,
    args: &'a Arguments,
    regex: Regex,
    before: usize,
    after: usize,
    has_printed_lines: bool,
    has_found: bool,
}

impl Searcher<'_> {
    fn put_line(&self, name: &[u8], at: usize, line: &[u8], is_selected: bool, out: &mut Vec<u8>) {
        let (args, mark) = (self.args, if is_selected { ":" } else { "-" });
        let mut start = if args.has(opt::NO_NAMES) {
            Vec::new()
        } else {
            joined!(name, mark)
        };
        if args.has(opt::LINE_NUMBER) || self.repo.config.flag("grep.linenumber", false) {
            put!(start, (at + 1).to_string(), mark);
        }
        if !args.has(opt::ONLY_MATCHING) || args.has(opt::INVERT) {
            return put!(out, start, line, "\n");
        }
        let mut from = 0;
        while let Some(found) = self
            .regex
            .find_at(line, from)
            .filter(|found| !found.is_empty())
        {
            from = found.end;
            put!(out, start, line[found], "\n");
        }
    }

    fn put_lines(&mut self, name: &[u8], lines: &[&[u8]], selected: &[usize], out: &mut Vec<u8>) {
        let mut printed_to = None;
        for &at in selected {
            let (start, end) = (
                at.saturating_sub(self.before),
                lines
                    .len()
                    .min(at.saturating_add(self.after).saturating_add(1)),
            );
            if self.has_printed_lines
                && (self.before > 0 || self.after > 0)
                && printed_to < Some(start)
            {
                put!(out, "--\n");
            }
            let first = start.max(printed_to.unwrap_or(0));
            for (shown, line) in lines[..end].iter().enumerate().skip(first) {
                self.put_line(
                    name,
                    shown,
                    line,
                    selected.binary_search(&shown).is_ok(),
                    out,
                );
            }
            (printed_to, self.has_printed_lines) = (Some(end), true);
        }
    }

    /// `source` names the tree, with a colon.
    async fn search(
        &mut self,
        source: &[u8],
        path: &[u8],
        contents: &[u8],
        out: &mut Writer,
    ) -> Outcome {
        let (repo, args, inverts) = (self.repo, self.args, self.args.has(opt::INVERT));
        let lacks_literal = self
            .regex
            .required_literals()
            .iter()
            .any(|literal| !contents.contains_str(literal));
        let lines = if lacks_literal && !inverts {
            Vec::new()
        } else {
            Vec::from_iter(lines(contents, b'\n'))
        };
        let mut selected = Vec::new();
        for (at, line) in lines.iter().enumerate() {
            selected.extend((self.regex.is_match(line) != inverts).then_some(at));
            if at % 1024 == 0 {
                repo.os.yield_now().await;
            }
        }
        self.regex.check().map_err(Failure::Fatal)?;
        if selected.is_empty() != args.has(opt::FILES_WITHOUT) {
            return Ok(());
        }
        let is_binary = !args.has(opt::TEXT) && repo.is_binary(path, contents).await?;
        if is_binary && args.has(opt::NO_BINARY) {
            return Ok(());
        }
        self.has_found = true;
        let name = joined!(
            source,
            repo.quote(&if args.has(opt::FULL_NAME) {
                path.into()
            } else {
                repo.path_from_here(path)
            })
        );
        match () {
            _ if args.has(opt::QUIET) => {}
            _ if args.has_any(&[opt::FILES_WITH, opt::FILES_WITHOUT]) => out.line(&name),
            _ if args.has(opt::COUNT) => put!(
                out,
                if args.has(opt::NO_NAMES) {
                    Vec::new()
                } else {
                    joined!(name, ":")
                },
                format!("{}\n", selected.len())
            ),
            _ if is_binary => put!(out, "Binary file ", name, " matches\n"),
            _ => self.put_lines(&name, &lines, &selected, out),
        }
        Ok(out.spill().await?)
    }

    async fn search_files(&mut self, pathspec: &Pathspec, out: &mut Writer) -> Outcome {
        let (repo, index) = (self.repo, Index::read(self.repo).await?);
        let (mut paths, mut looker) = (index.paths(), Looker::new(repo));
        if self.args.has(opt::UNTRACKED) {
            // git then goes by the work tree alone, and passes over even a tracked file that is ignored.
            paths = Untracked::find(
                repo,
                &Index::default(),
                pathspec,
                &mut Ignores::standard(repo, &[]).await?,
                false,
            )
            .await?
            .files;
        }
        for path in paths.iter().filter(|path| pathspec.matches(path)) {
            let entry = index.entries.get(path);
            let contents = match entry
                .filter(|entry| mode::is_regular(entry.version.mode) && !entry.is_only_intended())
            {
                Some(entry) if self.args.has(opt::CACHED) => {
                    repo.objects.blob(entry.version.id).await?
                }
                _ if self.args.has(opt::CACHED)
                    || !looker.look(path)?.is_some_and(|found| found.is_file()) =>
                {
                    continue;
                }
                _ if entry.is_some_and(|entry| !mode::is_regular(entry.version.mode))
                    && !self.args.has(opt::UNTRACKED) =>
                {
                    continue;
                }
                _ => repo
                    .os
                    .read_file(&repo.file(path))
                    .await
                    .about("cannot read", path)?
                    .into(),
            };
            self.search(b"", path, &contents, out).await?;
        }
        Ok(())
    }
}

pub async fn run(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    refuse_colors(args.value(opt::COLOR))?;
    let (mut words, mut paths) = (&args.operands[..], args.paths.as_deref());
    let mut patterns = Vec::from_iter(args.values(opt::PATTERN));
    if patterns.is_empty() {
        if words.is_empty() {
            words = paths.take().unwrap_or_default();
        }
        let Some(pattern) = words.split_off_first() else {
            fatal!("no pattern given")
        };
        patterns.push(pattern);
    }
    let flavor = match args.last_of(&[opt::EXTENDED, opt::FIXED, opt::PERL, opt::BASIC]) {
        Some(opt::EXTENDED) => Flavor::Extended,
        Some(opt::FIXED) => Flavor::Fixed,
        Some(opt::PERL) => Flavor::Perl,
        _ => Flavor::Basic,
    };
    let extent = if args.has(opt::WORD) {
        Extent::Word
    } else {
        Extent::Anywhere
    };
    let options = RegexOptions {
        ignore_case: args.has(opt::IGNORE_CASE),
        extent,
        ..RegexOptions::new(flavor)
    };
    let regex = compile(
        &Vec::from_iter(patterns.iter().flat_map(|pattern| pattern.split_str("\n"))),
        options,
    )?;
    let context = |own| {
        Outcome::Ok(
            args.count(
                args.last_of(&[own, opt::CONTEXT, opt::NUMBER])
                    .unwrap_or(own),
            )?
            .unwrap_or(0),
        )
    };
    let mut searcher = Searcher {
        repo,
        args,
        regex,
        before: context(opt::BEFORE)?,
        after: context(opt::AFTER)?,
        has_printed_lines: false,
        has_found: false,
    };
    let (trees, pathspec) = repo.revisions_and_paths(words, paths).await?;
    let pathspec = if pathspec.is_empty() {
        Pathspec::parse_or_here(repo, &[])?
    } else {
        pathspec
    };
    if trees.is_empty() {
        searcher.search_files(&pathspec, out).await?;
    }
    for range in &trees {
        let ([tree], false) = (
            &range[..],
            range[0].name.contains(&b':') || args.has_any(&[opt::CACHED, opt::UNTRACKED]),
        ) else {
            unsupported!("searching '{}' in this way", show(&range[0].name))
        };
        let files = repo
            .files_of(repo.peel_to(Kind::Tree, tree.id).await?, &pathspec)
            .await?;
        for (path, version) in files
            .iter()
            .filter(|(_, version)| mode::is_regular(version.mode))
        {
            searcher
                .search(
                    &joined!(tree.name, ":"),
                    path,
                    &repo.objects.blob(version.id).await?,
                    out,
                )
                .await?;
        }
    }
    verdict(searcher.has_found)
}
