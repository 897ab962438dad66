use super::edits::{Change, changes};
use super::layout::{Color, Layout};
use crate::support::order::sort_with;
use crate::support::path::{base_name, join};
use crate::support::prelude::*;
use crate::support::quote::c_escape;
use crate::support::unicode::is_space;
use std::borrow::Cow;
use tellin_os::Time;
use tellin_text::pattern::Pattern;
use tellin_text::printf::format_date;
use tellin_text::regex::{Flavor, Regex, RegexOptions};

options! {
    pub(super) mod diff;
    UNIFIED = "-u, --unified[=NUM]": "the unified format, with 3 lines of context",
    UNIFIED_LINES = "-U NUM": "with NUM lines",
    CONTEXT = "-c, --context[=NUM]": "the context format",
    CONTEXT_LINES = "-C NUM": "with NUM lines",
    NORMAL = "--normal": "the normal format (the default)",
    SIDE_BY_SIDE = "-y, --side-by-side": "two columns",
    WIDTH = "-W, --width=NUM": "their width in all, by default 130",
    SUPPRESS_COMMON_LINES = "--suppress-common-lines": "leave out of them what is the same",
    LEFT_COLUMN = "--left-column": "or show it only on the left",
    EXPAND_TABS = "-t, --expand-tabs": "pad them with spaces",
    LINE_FORMAT = "--line-format=FORMAT": "print each line by FORMAT, with %L, %l and %dn",
    OLD_LINE_FORMAT = "--old-line-format=FORMAT": "likewise, for lines of FILE1",
    NEW_LINE_FORMAT = "--new-line-format=FORMAT": "for lines of FILE2",
    UNCHANGED_LINE_FORMAT = "--unchanged-line-format=FORMAT": "for lines of both",
    CHANGED_GROUP_FORMAT = "--changed-group-format=FORMAT": "print each change by FORMAT, with %< and %> for its old and new lines",
    UNCHANGED_GROUP_FORMAT = "--unchanged-group-format=FORMAT": "likewise the lines between changes, with %=",
    BRIEF = "-q, --brief": "say only whether files differ",
    REPORT_IDENTICAL_FILES = "-s, --report-identical-files": "also say when they do not",
    SHOW_C_FUNCTION = "-p, --show-c-function": "name the function that each change is in",
    LABEL = "-L, --label=LABEL": "use LABEL for a file's name and time",
    RECURSIVE = "-r, --recursive": "compare subfolders",
    NEW_FILE = "-N, --new-file": "take a missing file as empty",
    EXCLUDE = "-x, --exclude=PATTERN": "skip names that match",
    EXCLUDE_FROM = "-X, --exclude-from=FILE": "read such patterns from FILE",
    IGNORE_CASE = "-i, --ignore-case": "ignore case",
    IGNORE_TRAILING_SPACE = "-Z, --ignore-trailing-space": "ignore space at the end of a line",
    IGNORE_SPACE_CHANGE = "-b, --ignore-space-change": "ignore the amount of space",
    IGNORE_ALL_SPACE = "-w, --ignore-all-space": "ignore all space",
    IGNORE_BLANK_LINES = "-B, --ignore-blank-lines": "ignore changes of blank lines only",
    IGNORE_MATCHING_LINES = "-I, --ignore-matching-lines=RE": "ignore changes of lines that all match",
    STRIP_TRAILING_CR = "--strip-trailing-cr": "remove a carriage return before each newline",
    TEXT = "-a, --text": "take every file as text",
    COLOR = "--color[=WHEN]": "always, auto or never",
    @no_effect
    "-d, --minimal": "the changes are as few as can be, unless there are hundreds in one stretch",
}

pub const DIFF: Utility = utility!(
    diff,
    "Usage: diff [OPTION]... FILE1 FILE2
Compare files or folders, line by line.",
    diff
)
.failing_with(2);

options! {
    mod cmp;
    QUIET = "-s, --quiet, --silent": "print nothing",
    VERBOSE = "-l, --verbose": "list every byte that differs",
    PRINT_BYTES = "-b, --print-bytes": "show the bytes",
    BYTES = "-n, --bytes=LIMIT": "compare at most LIMIT bytes",
    IGNORE_INITIAL = "-i, --ignore-initial=SKIP": "skip SKIP bytes, or SKIP1:SKIP2",
}

pub const CMP: Utility = utility!(
    cmp,
    "Usage: cmp [OPTION]... FILE1 [FILE2 [SKIP1 [SKIP2]]]
Compare two files, byte by byte.",
    cmp
)
.failing_with(2);

struct Differ<'a> {
    args: &'a Arguments,
    /// The option that chose the format.
    format: Opt,
    context: usize,
    ignored: Option<Regex>,
    excluded: Vec<Pattern>,
    colored: bool,
    differs: bool,
}

fn header_name(path: &[u8]) -> String {
    let escaped = c_escape(path, "\"");
    if escaped.as_bytes() != path || path.contains(&b' ') { format!("\"{escaped}\"") } else { escaped }
}

impl Differ<'_> {
    /// Gives equal lines equal numbers, and says how many there are.
    fn number(&self, lines: [&[&[u8]]; 2]) -> ([Vec<u32>; 2], usize) {
        let (spacing, folds) = (
            [diff::IGNORE_ALL_SPACE, diff::IGNORE_SPACE_CHANGE, diff::IGNORE_TRAILING_SPACE]
                .into_iter()
                .find(|&option| self.args.has(option)),
            self.args.has(diff::IGNORE_CASE),
        );
        let mut known = indexmap::IndexSet::<Cow<[u8]>, _>::with_capacity_and_hasher(
            lines[0].len(),
            foldhash::fast::FixedState::default(),
        );
        let numbers = lines.map(|lines| {
            let keys = lines.iter().map(|line| {
                let mut key = Cow::Borrowed(if spacing.is_some() { line.trim_ascii_end() } else { line });
                if spacing == Some(diff::IGNORE_ALL_SPACE) {
                    key.to_mut().retain(|&byte| !is_space(byte));
                } else if spacing == Some(diff::IGNORE_SPACE_CHANGE) {
                    key.to_mut().iter_mut().filter(|byte| is_space(**byte)).for_each(|byte| *byte = b' ');
                    key.to_mut().dedup_by(|a, b| [*a, *b] == *b"  ");
                }
                if folds { key.to_ascii_lowercase().into() } else { key }
            });
            // Most lines of the second file follow each other as in the first, which spares a search of the table.
            let mut next = 0;
            let numbers = keys.map(|key| {
                let number = if known.get_index(next) == Some(&key) { next } else { known.insert_full(key).0 };
                next = number + 1;
                number as u32
            });
            numbers.collect()
        });
        (numbers, known.len())
    }

    async fn header(&self, cx: &mut Context, paths: [&[u8]; 2], marks: [&str; 2]) {
        let (zone, mut labels) = (cx.time_zone().await, self.args.values(diff::LABEL));
        for (path, mark) in paths.into_iter().zip(marks) {
            let start = cx.out.len();
            write!(cx.out, "{mark} ");
            match labels.next() {
                Some(label) => cx.out.put(label),
                None => {
                    write!(cx.out, "{}\t", header_name(path));
                    let time = if path == b"-" {
                        cx.os.now()
                    } else {
                        cx.os.stat(path).map_or(Time::default(), |file| file.modified)
                    };
                    format_date(
                        if marks[0] == "***" { b"%a %b %e %T %Y" } else { b"%F %T.%N %z" },
                        time,
                        &zone,
                        &mut cx.out,
                    );
                }
            }
            if self.colored {
                Color::Header.paint_from(start, &mut cx.out);
            }
            cx.out.push(b'\n');
        }
    }

    /// Returns whether the texts differ in ways that count.
    async fn texts(&self, cx: &mut Context, paths: [&[u8]; 2], texts: &[Vec<u8>; 2], title: &str) -> Outcome<bool> {
        let lines = texts.each_ref().map(|text| text.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
        let lines = lines.each_ref().map(Vec::as_slice);
        let (numbers, kinds) = self.number(lines);
        let changes = changes(Some(&*cx.os), numbers.each_ref().map(Vec::as_slice), kinds, self.context).await;
        let (skips_blank, trims) = (
            self.args.has(diff::IGNORE_BLANK_LINES),
            self.args.has_any(&[diff::IGNORE_ALL_SPACE, diff::IGNORE_SPACE_CHANGE, diff::IGNORE_TRAILING_SPACE]),
        );
        let is_ignored = |line: &&[u8]| {
            let text = line.strip_suffix(b"\n").unwrap_or(line);
            (skips_blank && if trims { text.trim_ascii() } else { text }.is_empty())
                || self.ignored.as_ref().is_some_and(|regex| regex.is_match(text))
        };
        let counts = |change: &Change| !(0..2).all(|side| lines[side][change[side].clone()].iter().all(is_ignored));
        let differs = changes.iter().any(counts);
        if self.args.has(diff::BRIEF) {
            return Ok(differs);
        } else if differs {
            cx.out.put(title.as_bytes());
            match self.format {
                diff::UNIFIED | diff::UNIFIED_LINES => self.header(cx, paths, ["---", "+++"]).await,
                diff::CONTEXT | diff::CONTEXT_LINES => self.header(cx, paths, ["***", "---"]).await,
                _ => {}
            }
        }
        let mut layout = Layout { args: self.args, lines, colored: self.colored, out: &mut cx.out };
        let is_near = |a: &Change, b: &Change| b[0].start - a[0].end <= self.context.saturating_mul(2);
        match self.format {
            diff::SIDE_BY_SIDE => layout.side_by_side(&changes, width_option(self.args, diff::WIDTH, "width", 130)?),
            format if format.0.ends_with("=FORMAT") => layout.custom(&changes),
            format => {
                for group in changes.chunk_by(is_near).filter(|group| group.iter().any(counts)) {
                    match format {
                        diff::UNIFIED | diff::UNIFIED_LINES => layout.unified(group, self.context),
                        diff::CONTEXT | diff::CONTEXT_LINES => layout.copied_context(group, self.context),
                        _ => layout.normal(&group[0]),
                    }
                    layout.out.spill().await?;
                }
            }
        }
        Ok(differs)
    }

    async fn files(&mut self, cx: &mut Context, paths: [&[u8]; 2], title: &str) -> Outcome {
        let mut texts = [Vec::new(), Vec::new()];
        for (text, path) in texts.iter_mut().zip(paths) {
            if !(self.args.has(diff::NEW_FILE) && path != b"-" && cx.os.stat(path) == Err(Errno::NotFound)) {
                *text = cx.contents(path).await?;
            }
            if self.args.has(diff::STRIP_TRAILING_CR) {
                *text = crate::support::unicode::replace_all(text, b"\r\n", b"\n");
            }
        }
        let is_binary =
            !self.args.has(diff::TEXT) && texts.iter().any(|text| text[..text.len().min(4096)].contains(&0));
        let differs = if is_binary { texts[0] != texts[1] } else { self.texts(cx, paths, &texts, title).await? };
        self.differs |= differs;
        let mut labels = self.args.values(diff::LABEL);
        let [old, new] = paths.map(|path| show(labels.next().unwrap_or(path)));
        match differs {
            true if self.args.has(diff::BRIEF) => writeln!(cx.out, "Files {old} and {new} differ"),
            true if is_binary => writeln!(cx.out, "Binary files {old} and {new} differ"),
            false if self.args.has(diff::REPORT_IDENTICAL_FILES) => {
                writeln!(cx.out, "Files {old} and {new} are identical")
            }
            _ => {}
        }
        Ok(())
    }

    async fn folders(&mut self, cx: &mut Context, roots: [Vec<u8>; 2]) -> Outcome {
        let mut waiting = vec![(roots, true)];
        while let Some((paths, is_root)) = waiting.pop() {
            let files = paths.each_ref().map(|path| cx.os.stat(path).ok());
            let [old, new] = paths.each_ref().map(|path| show(path));
            match files {
                [Some(_), None] | [None, Some(_)] if !self.args.has(diff::NEW_FILE) => {
                    let path = &paths[usize::from(files[0].is_none())];
                    let root = cx.invocation.args.iter().skip(1).find(|root| join(root, base_name(path)) == *path);
                    writeln!(
                        cx.out,
                        "Only in {}: {}",
                        show(root.map_or(crate::support::path::dir_name(path), |root| root)),
                        show(base_name(path))
                    );
                    self.differs = true;
                }
                [Some(a), Some(b)] if a.kind != b.kind => {
                    let [a, b] = [a, b].map(|file| crate::support::mode::kind_name(file.kind, file.size));
                    writeln!(cx.out, "File {old} is a {a} while file {new} is a {b}");
                    self.differs = true;
                }
                _ if !files.iter().flatten().any(Metadata::is_dir) => {
                    let options = cx.invocation.args.iter().skip(1).filter(|word| !self.args.operands.contains(word));
                    let title = format!(
                        "diff {}{} {}\n",
                        options.map(|word| maybe_quote(word) + " ").collect::<String>(),
                        header_name(&paths[0]),
                        header_name(&paths[1])
                    );
                    let outcome = self.files(cx, paths.each_ref().map(Vec::as_slice), &title).await;
                    cx.carry_on(outcome).await?;
                }
                _ if !is_root && !self.args.has(diff::RECURSIVE) => {
                    writeln!(cx.out, "Common subdirectories: {old} and {new}")
                }
                _ => {
                    let mut names = Vec::new();
                    for (path, _) in paths.iter().zip(files).filter(|(_, file)| file.is_some()) {
                        let entries = cx.os.read_dir(path).map_err(|error| format!("{}: {error}", show(path)));
                        names.extend(cx.check(entries).into_iter().flatten().map(|entry| entry.name));
                    }
                    names.retain(|name| !self.excluded.iter().any(|pattern| pattern.matches(name)));
                    sort_with(&mut names, &|a, b| b.cmp(a));
                    names.dedup();
                    waiting.extend(names.iter().map(|name| (paths.each_ref().map(|path| join(path, name)), false)));
                }
            }
            cx.breathe().await?;
        }
        Ok(())
    }
}

async fn diff(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 2, 2)?;
    let formats = [
        diff::UNIFIED,
        diff::UNIFIED_LINES,
        diff::CONTEXT,
        diff::CONTEXT_LINES,
        diff::SIDE_BY_SIDE,
        diff::NORMAL,
        diff::LINE_FORMAT,
        diff::OLD_LINE_FORMAT,
        diff::NEW_LINE_FORMAT,
        diff::UNCHANGED_LINE_FORMAT,
        diff::CHANGED_GROUP_FORMAT,
        diff::UNCHANGED_GROUP_FORMAT,
    ];
    let format =
        args.last_of(&formats).unwrap_or(if args.has(diff::SHOW_C_FUNCTION) { diff::CONTEXT } else { diff::NORMAL });
    let context = match args.flags.iter().rfind(|flag| formats[..4].contains(&flag.name) && !flag.value.is_empty()) {
        Some(flag) => count_option(args, flag.name, "context length")?.unwrap_or(3),
        None if formats[..4].contains(&format) => 3,
        None => 0,
    };
    let options = RegexOptions { utf8: cx.utf8, ..RegexOptions::new(Flavor::Basic) };
    let ignored = args
        .has(diff::IGNORE_MATCHING_LINES)
        .then(|| {
            Regex::any_of(&args.values(diff::IGNORE_MATCHING_LINES).collect::<Vec<_>>(), options)
                .map_err(|error| error.to_string())
        })
        .transpose()?;
    let mut excluded: Vec<_> = args.values(diff::EXCLUDE).map(|pattern| cx.pattern(pattern, false)).collect();
    for path in args.values(diff::EXCLUDE_FROM) {
        excluded.extend(lines(&cx.contents(path).await?, b'\n').map(|pattern| cx.pattern(pattern, false)));
    }
    let when = args.value(diff::COLOR).map(|when| if when.is_empty() { b"auto" } else { when });
    let colored = match choose(diff::COLOR, when.unwrap_or(b"never"), &["always", "auto", "never"])? {
        "auto" => cx.os.is_terminal(cx.out.fd()),
        when => when == "always",
    };
    let mut differ = Differ { args, format, context, ignored, excluded, colored, differs: false };
    let [old, new] = [0, 1].map(|side| &args.operands[side][..]);
    match [old, new].map(|path| cx.os.stat(path).map(|file| file.is_dir())) {
        [Ok(true), Ok(false)] => differ.files(cx, [&join(old, base_name(new)), new], "").await?,
        [Ok(false), Ok(true)] => differ.files(cx, [old, &join(new, base_name(old))], "").await?,
        [Err(error), Ok(true)] if !args.has(diff::NEW_FILE) => fail!("{}: {error}", maybe_quote(old)),
        [Ok(true), Err(error)] if !args.has(diff::NEW_FILE) => fail!("{}: {error}", maybe_quote(new)),
        [Ok(true), _] | [_, Ok(true)] => differ.folders(cx, [old.to_vec(), new.to_vec()]).await?,
        _ => differ.files(cx, [old, new], "").await?,
    }
    cx.status = cx.status.max(differ.differs.into());
    Ok(())
}

async fn cmp(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, 4)?;
    let (paths, quiet) =
        ([0, 1].map(|side| args.operands.get(side).map_or(&b"-"[..], |path| path)), args.has(cmp::QUIET));
    let skips: Vec<&[u8]> = args.value(cmp::IGNORE_INITIAL).unwrap_or(b"0").split(|&byte| byte == b':').collect();
    let (mut readers, mut left) =
        (Vec::new(), count_option(args, cmp::BYTES, "--bytes value")?.map_or(u64::MAX, |limit| limit as u64));
    let mut most = left.min(i64::MAX as u64);
    for (side, path) in paths.into_iter().enumerate() {
        let mut reader =
            cx.input(path).await.map_err(|message| if quiet { Failure::Status(2) } else { message.into() })?;
        let skip = args.operands.get(2 + side).map_or(skips[side % skips.len()], |skip| skip);
        let skip = crate::support::numbers::parse_size(skip)
            .ok_or_else(|| format!("invalid --ignore-initial value {}", quote(skip)))?;
        reader.skip(skip).await?;
        most = cx
            .os
            .fstat(reader.fd())
            .ok()
            .filter(Metadata::is_file)
            .map_or(most, |file| most.min(file.size.saturating_sub(skip)));
        readers.push(reader);
    }
    let ([a, b], mut offset, mut newlines, mut last) = (&mut readers[..], 0u64, 0, b'\n') else { return Ok(()) };
    let shown = |byte: u8| {
        let mut text = format!("{byte:3o} ").into_bytes();
        crate::support::quote::push_visible(&mut text, byte);
        show(&text[..if args.has(cmp::PRINT_BYTES) { text.len() } else { 3 }])
    };
    while left > 0 {
        let (ours, theirs) = (a.fill_to(1).await?, b.fill_to(1).await?);
        let count = (ours.len().min(theirs.len()) as u64).min(left) as usize;
        if count == 0 && ours.len() != theirs.len() && !quiet {
            let line = if args.has(cmp::VERBOSE) {
                String::new()
            } else if last == b'\n' {
                format!(", line {newlines}")
            } else {
                format!(", in line {}", newlines + 1)
            };
            let place = if offset == 0 { "which is empty".into() } else { format!("after byte {offset}{line}") };
            cx.warn(format!("EOF on {} {place}", show(paths[usize::from(theirs.is_empty())])));
        }
        if count == 0 {
            cx.status |= i32::from(ours.len() != theirs.len());
            break;
        }
        for (&ours, &theirs) in a.consume(count).iter().zip(b.consume(count)) {
            offset += 1;
            if ours != theirs && args.has(cmp::VERBOSE) {
                let width = if args.has(cmp::PRINT_BYTES) { 8 } else { 3 };
                writeln!(cx.out, "{offset:0$} {1:width$} {2}", most.to_string().len(), shown(ours), shown(theirs));
                cx.status = 1;
            } else if ours != theirs {
                let bytes = if args.has(cmp::PRINT_BYTES) {
                    format!(" is {} {}", shown(ours), shown(theirs))
                } else {
                    String::new()
                };
                (!quiet).then(|| {
                    writeln!(
                        cx.out,
                        "{} {} differ: byte {offset}, line {}{bytes}",
                        show(paths[0]),
                        show(paths[1]),
                        newlines + 1
                    )
                });
                return Err(Failure::Status(1));
            }
            (newlines, last) = (newlines + u64::from(ours == b'\n'), ours);
        }
        left -= count as u64;
        cx.out.spill().await?;
    }
    Ok(())
}
