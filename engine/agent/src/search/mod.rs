//! `search`: the lines of a project's files that match a pattern.

mod walk;

use crate::call::{Call, Outcome, misuse, usage};
use crate::files::{count_lines, line_around, without_byte_order_mark};
use crate::table::{MATCH_COLUMNS, Output, Value};
use bstr::ByteSlice;
use std::borrow::Cow;
use tellin_os::{Errno, Fd, OpenOptions, Os};
use tellin_text::ignores::{GitUser, OverrideBuilder};
use tellin_text::options::Order;
use tellin_text::regex::{Flavor, Regex, RegexOptions};
use tellin_text::stream::BLOCK;
use walk::{Filter, Walk};

pub const HELP: &str = "usage: search [-i] [-F] [-l] [-H] [-g GLOB]... PATTERN [PATH...]
Finds lines that match an extended regular expression, as the columns path, line and text.
Skips .git, hidden and binary files, files over 20 MB, and whatever .gitignore files match.
  -i, --ignore-case         let letters match in either case
  -F, --fixed-strings       take PATTERN as plain text
  -l, --files-with-matches  give only the paths
  -H, --hidden              search hidden files too
  -g, --glob=GLOB           only files that match GLOB, or with a leading ! that do not";

const LARGEST_FILE: usize = 20 << 20;

struct Search<'a> {
    call: &'a Call,
    regex: Regex,
    names_only: bool,
    output: Output,
    buffer: Vec<u8>,
    found: bool,
    failed: bool,
}

enum Contents {
    /// This many bytes of the buffer.
    Text(usize),
    Skipped(&'static str),
}

async fn read_text(os: &dyn Os, fd: Fd, buffer: &mut Vec<u8>) -> tellin_os::Result<Contents> {
    let mut filled = 0;
    loop {
        if filled == buffer.len() {
            buffer.resize(2 * filled, 0);
        }
        // A small first read spares most of a binary file.
        let end = if filled == 0 { BLOCK } else { buffer.len() };
        let count = os.read(fd, &mut buffer[filled..end]).await?;
        if count == 0 {
            return Ok(Contents::Text(filled));
        }
        if memchr::memchr(0, &buffer[filled..filled + count]).is_some() {
            return Ok(Contents::Skipped("it is binary, or in UTF-16"));
        }
        filled += count;
        if filled > LARGEST_FILE {
            return Ok(Contents::Skipped("it is over 20 MB"));
        }
    }
}

impl Search<'_> {
    async fn complain(&mut self, path: &[u8], error: Errno) {
        self.failed = true;
        self.call.warn(format!("{}: {error}", path.as_bstr())).await;
    }

    /// `named` files were asked for one by one, so skipping them is worth a word.
    async fn file(&mut self, path: &[u8], named: bool) -> Outcome<()> {
        let os = &*self.call.os;
        let contents = async {
            let fd = os.open(path, OpenOptions::READ).await?;
            let contents = read_text(os, fd, &mut self.buffer).await;
            os.close(fd).and(contents)
        };
        match contents.await {
            Ok(Contents::Text(length)) => self.scan(path, length).await?,
            Ok(Contents::Skipped(why)) if named => self.call.warn(format!("{}: skipped: {why}", path.as_bstr())).await,
            Ok(Contents::Skipped(_)) => {}
            Err(error) => self.complain(path, error).await,
        }
        os.yield_now().await;
        Ok(())
    }

    async fn scan(&mut self, path: &[u8], length: usize) -> Outcome<()> {
        let mut text = Cow::Borrowed(without_byte_order_mark(&self.buffer[..length]));
        if text.contains(&b'\r') {
            text = text.replace("\r\n", "\n").into();
        }
        let (mut start, mut number, mut counted) = (0, 1, 0);
        while start < text.len()
            && let Some(end) = self.regex.earliest_end(&text, start)
        {
            let line = line_around(&text, end);
            if line.start == text.len() {
                break;
            }
            self.found = true;
            if self.names_only {
                return self.output.row(vec![Value::text_of(path)]).await;
            }
            number += count_lines(&text[counted..line.start]);
            (counted, start) = (line.start, line.end + 1);
            self.output
                .row(vec![Value::text_of(path), Value::integer(number as i64), Value::text_of(&text[line])])
                .await?;
        }
        if self.regex.gave_up() { Err(misuse("the pattern is too costly to match")) } else { Ok(()) }
    }

    async fn tree(&mut self, root: &[u8], filter: &Filter) -> Outcome<()> {
        if !root.is_empty() && !self.call.os.stat(root).is_ok_and(|found| found.is_dir()) {
            return self.file(root, true).await;
        }
        match Walk::new(&*self.call.os, filter, root).await {
            Ok(mut walk) => {
                while let Some(entry) = walk.next().await {
                    match entry {
                        Ok(path) => self.file(&path, false).await?,
                        Err((path, error)) => self.complain(&path, error).await,
                    }
                }
            }
            Err(error) => self.complain(if root.is_empty() { b"." } else { root }, error).await,
        }
        Ok(())
    }
}

pub async fn run(call: &Call) -> Outcome {
    let options = call.options(HELP, Order::Anywhere)?;
    let [pattern, paths @ ..] = &options.operands[..] else { return Err(usage(HELP)) };
    let flavor = if options.has("-F") { Flavor::Fixed } else { Flavor::Extended };
    let syntax = RegexOptions {
        ignore_case: options.has("-i"),
        multiline: true,
        within_lines: true,
        ..RegexOptions::new(flavor)
    };
    if pattern.contains(&b'\n') {
        return Err(misuse("a pattern matches within one line, so it cannot hold a newline"));
    }
    if paths.iter().any(Vec::is_empty) {
        return Err(misuse("a path is empty"));
    }
    let regex = Regex::new(pattern, syntax).map_err(misuse)?;
    let mut globs = OverrideBuilder::new(".");
    for glob in options.values("-g") {
        globs.add(&glob.to_str_lossy()).map_err(misuse)?;
    }
    let user = GitUser::new(|name| call.variable(name));
    let filter = Filter { hidden: options.has("-H"), globs: globs.build().map_err(misuse)?, user };
    let names_only = options.has("-l");
    let output = Output::with_columns(call, &MATCH_COLUMNS[..if names_only { 1 } else { 3 }]);
    let mut search = Search { call, regex, names_only, output, buffer: vec![0; BLOCK], found: false, failed: false };
    for root in paths.iter().chain(paths.is_empty().then_some(&Vec::new())) {
        search.tree(root, &filter).await?;
    }
    search.output.finish().await?;
    Ok(if search.failed { 2 } else { i32::from(!search.found) })
}
