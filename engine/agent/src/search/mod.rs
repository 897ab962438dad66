//! `search`: the lines of a project's files that match a pattern.

mod context;
mod walk;

use crate::call::{Call, Outcome, misuse, usage, whole_number};
use crate::files::has_only_returns;
use crate::table::{MATCH_COLUMNS, RowWriter, Value};
use bstr::ByteSlice;
use context::{Context, Lines};
use std::borrow::Cow;
use tellin_os::{Errno, Fd, OpenOptions, Os};
use tellin_text::encoding::{Utf16, without_byte_order_mark};
use tellin_text::ignores::{GitUser, OverrideBuilder};
use tellin_text::options::Arguments;
use tellin_text::regex::{Extent, Flavor, Regex, RegexOptions};
use tellin_text::stream::BLOCK;
use walk::{Filter, Walk};

pub const HELP: &str = "usage: search [-i] [-F] [-w] [-l] [-H] [-C N] [-g GLOB]... PATTERN [PATH...]
Finds lines that match a regular expression in ripgrep's syntax, as the columns path, line and text.
Skips binary files and those over 20 MB; and, unless Git tracks them, hidden files and what Git ignores.
  -e, --regexp=PATTERN      look for this, in place of the operand; may be repeated
  -i, --ignore-case         let letters match in either case
  -F, --fixed-strings       take PATTERN as plain text
  -w, --word-regexp         match only whole words
  -l, --files-with-matches  give only the paths
  -n, --line-number         changes nothing: lines always have their numbers
  -A, --after-context=N     also give N lines after each match, and the column match
  -B, --before-context=N    likewise before it
  -C, --context=N           both
  -H, --hidden              search hidden files too
  -g, --glob=GLOB           only files that match GLOB, or with a leading ! that do not";

const LARGEST_FILE: usize = 20 << 20;

struct Search<'a> {
    call: &'a Call,
    regex: Regex,
    names_only: bool,
    context: Option<Context>,
    output: RowWriter,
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
        if memchr::memchr(0, &buffer[filled..filled + count]).is_some()
            && Utf16::of(&buffer[..filled + count]).is_none()
        {
            return Ok(Contents::Skipped("it is binary"));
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
    async fn file(&mut self, path: &[u8], named: bool) -> Outcome {
        let os = &*self.call.os;
        let contents = async {
            let fd = os.open(path, OpenOptions::READ).await?;
            let contents = read_text(os, fd, &mut self.buffer).await;
            os.close(fd).and(contents)
        };
        match contents.await {
            Ok(Contents::Text(length)) => self.scan(path, length).await?,
            Ok(Contents::Skipped(why)) if named => {
                self.call
                    .warn(format!("{}: skipped: {why}", path.as_bstr()))
                    .await
            }
            Ok(Contents::Skipped(_)) => {}
            Err(error) => self.complain(path, error).await,
        }
        os.yield_now().await;
        Ok(())
    }

    async fn scan(&mut self, path: &[u8], length: usize) -> Outcome {
        let bytes = &self.buffer[..length];
        let decoded = Utf16::of(bytes).and_then(|order| order.decode(bytes));
        let mut text = Cow::Borrowed(without_byte_order_mark(decoded.as_deref().unwrap_or(bytes)));
        if text.contains(&b'\r') {
            text = text
                .replace(
                    if has_only_returns(&text) {
                        "\r"
                    } else {
                        "\r\n"
                    },
                    "\n",
                )
                .into();
        }
        for line in Lines::new(&text, &self.regex, self.context.unwrap_or_default()) {
            self.found = true;
            let mut row = vec![Value::text_of(path)];
            if self.names_only {
                return self.output.row(row).await;
            }
            row.extend([
                Value::integer(line.number as i64),
                Value::text_of(&text[line.range]),
            ]);
            row.extend(self.context.map(|_| Value::boolean(line.is_match)));
            self.output.row(row).await?;
        }
        if self.regex.gave_up() {
            Err(misuse("the pattern is too costly to match"))
        } else {
            Ok(())
        }
    }

    async fn tree(&mut self, root: &[u8], filter: &Filter) -> Outcome {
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
            Err(error) => {
                self.complain(if root.is_empty() { b"." } else { root }, error)
                    .await
            }
        }
        Ok(())
    }
}

fn compile(options: &Arguments, patterns: &[&[u8]]) -> Outcome<Regex> {
    let flavor = if options.has("-F") {
        Flavor::Fixed
    } else {
        Flavor::Rust
    };
    // Outside a class, where it may be there to be left out.
    let names_newline =
        |pattern: &[u8]| !pattern.contains(&b'[') && pattern.replace(r"\\", "").contains_str(r"\n");
    if patterns.iter().any(|pattern| {
        pattern.contains(&b'\n') || (flavor == Flavor::Rust && names_newline(pattern))
    }) {
        return Err(misuse(
            "a pattern matches within one line, so it cannot hold a newline",
        ));
    }
    let syntax = RegexOptions {
        ignore_case: options.has("-i"),
        multiline: true,
        within_lines: true,
        extent: if options.has("-w") {
            Extent::Word
        } else {
            Extent::Anywhere
        },
        ..RegexOptions::new(flavor)
    };
    Regex::any_of(patterns, syntax)
        .map_err(|error| misuse(format!("{error}\nFor plain text, use -F.")))
}

fn read_context(options: &Arguments) -> Outcome<Option<Context>> {
    let count = |option: &str| -> Outcome<usize> {
        let Some(text) = options.value(option).or(options.value("-C")) else {
            return Ok(0);
        };
        Ok(whole_number(text, "the number of lines")?
            .try_into()
            .unwrap_or(usize::MAX))
    };
    let context = Context {
        before: count("-B")?,
        after: count("-A")?,
    };
    Ok((context.before > 0 || context.after > 0).then_some(context))
}

pub async fn run(call: &Call) -> Outcome<i32> {
    let options = &call.arguments;
    let (patterns, paths): (Vec<&[u8]>, _) = match &options.operands[..] {
        paths if options.has("-e") => (options.values("-e").collect(), paths),
        [pattern, paths @ ..] => (vec![pattern], paths),
        [] => return Err(usage(HELP)),
    };
    if paths.iter().any(Vec::is_empty) {
        return Err(misuse("a path is empty"));
    }
    let (regex, context) = (compile(options, &patterns)?, read_context(options)?);
    let mut globs = OverrideBuilder::new(".");
    for glob in options.values("-g") {
        globs.add(&glob.to_str_lossy()).map_err(misuse)?;
    }
    let user = GitUser::new(|name| call.variable(name));
    let filter = Filter {
        hidden: options.has("-H"),
        globs: globs.build().map_err(misuse)?,
        user,
    };
    let names_only = options.has("-l");
    let output = RowWriter::with_columns(
        call,
        &MATCH_COLUMNS[..if names_only {
            1
        } else {
            3 + usize::from(context.is_some())
        }],
    );
    let mut search = Search {
        call,
        regex,
        names_only,
        context,
        output,
        buffer: vec![0; BLOCK],
        found: false,
        failed: false,
    };
    for root in paths.iter().chain(paths.is_empty().then_some(&Vec::new())) {
        search.tree(root, &filter).await?;
    }
    search.output.finish().await?;
    Ok(if search.failed {
        2
    } else {
        i32::from(!search.found)
    })
}
