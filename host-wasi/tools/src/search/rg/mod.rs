//! ripgrep.

mod colors;
mod input;
mod options;
mod selection;
mod settings;

use super::events::{self, Statistics};
use super::grep::{common, patterns};
use super::searcher::{Binary, Found, Report, Searcher};
use crate::support::order::sort_with;
use crate::support::prelude::*;
use input::Opener;
use options::opt;
use selection::{Selector, file_types};
use std::time::Duration;

pub const RG: Utility = utility!(
    rg,
    "Usage: rg [OPTION]... PATTERN [PATH]...
Search folders for lines that match, skipping hidden, ignored and binary files.",
    common,
    opt
)
.failing_with(2);

fn describe(error: Errno) -> String {
    format!(
        "{error}{}",
        if error == Errno::NotFound {
            " (os error 2)"
        } else {
            ""
        }
    )
}

fn complain(cx: &mut Context, args: &Arguments, path: &[u8], cause: &str) {
    cx.status = cx.trouble;
    if !args.has(opt::NO_MESSAGES) {
        cx.note(format!("{}: {cause}", show(path)));
    }
}

struct Ripgrep<'a> {
    args: &'a Arguments,
    searcher: Searcher,
    opener: Opener<'a>,
    statistics: Statistics,
    path_separator: u8,
    /// Whether names go with lines and counts.
    named: bool,
}

impl Ripgrep<'_> {
    fn name(&self, path: &[u8]) -> Vec<u8> {
        let path = if path == b"-" { b"<stdin>" } else { path };
        path.iter()
            .map(|&byte| {
                if byte == b'/' {
                    self.path_separator
                } else {
                    byte
                }
            })
            .collect()
    }

    /// Prints what follows a file's lines, or stands for them. Returns whether the file counts as a success.
    fn conclude(&self, cx: &mut Context, name: &[u8], found: &Found, time: Duration) -> bool {
        let (args, settings) = (self.args, &self.searcher.settings);
        let was_dropped = found.binary_at.is_some()
            && settings.binary == Binary::Skip
            && settings.report != Report::Lines;
        let wants_none = args.last_of(&[opt::FILES_WITH_MATCHES, opt::FILES_WITHOUT_MATCH])
            == Some(opt::FILES_WITHOUT_MATCH);
        let succeeded =
            !was_dropped && (found.lines > 0) != (wants_none && settings.report == Report::Nothing);
        match (settings.report, found.binary_at) {
            _ if args.has(opt::QUIET) || was_dropped => {}
            _ if settings.json && (found.lines > 0 || found.printed > 0) => {
                events::end(&mut cx.out, name, found, time)
            }
            (Report::Nothing, _) if succeeded => {
                settings.push_name(&mut cx.out, name, settings.line_end())
            }
            (Report::Count | Report::CountMatches, _)
                if succeeded || args.has(opt::INCLUDE_ZERO) =>
            {
                self.named
                    .then(|| settings.push_name(&mut cx.out, name, b":"));
                write!(
                    cx.out,
                    "{}",
                    if settings.report == Report::Count {
                        found.lines
                    } else {
                        found.matches
                    }
                );
                cx.out.put(settings.line_end());
            }
            (Report::Lines, Some(offset)) if succeeded => {
                let prefix = if self.named {
                    show(name) + ": "
                } else {
                    String::new()
                };
                let news = match settings.binary {
                    Binary::Skip => "WARNING: stopped searching binary file after match",
                    _ => "binary file matches",
                };
                writeln!(
                    cx.out,
                    "{prefix}{news} (found \"\\0\" byte around offset {offset})"
                );
            }
            _ => {}
        }
        succeeded
    }

    /// Returns whether the file counts as a success.
    async fn search(&mut self, cx: &mut Context, path: &[u8]) -> Outcome<bool> {
        let (args, name) = (self.args, self.name(path));
        let opened = self.opener.open(cx, path).await;
        let Ok(mut reader) = opened.map_err(|cause| complain(cx, args, path, &cause)) else {
            return Ok(false);
        };
        let clock = |cx: &Context| {
            if args.has_any(&[opt::JSON, opt::STATS]) {
                cx.os.monotonic()
            } else {
                Duration::ZERO
            }
        };
        let (start, is_named) = (clock(cx), self.named || self.searcher.settings.json);
        let found = self
            .searcher
            .search(cx, &mut reader, is_named.then_some(&name))
            .await?;
        let time = clock(cx).saturating_sub(start);
        self.statistics.add(&found, time);
        let succeeded = self.conclude(cx, &name, &found, time);
        if succeeded && args.has(opt::QUIET) && !self.searcher.settings.counts_matches {
            return Err(Failure::Status(0));
        }
        Ok(succeeded)
    }
}

/// Each file and whether it is an operand, then whether there could have been several.
async fn files(
    cx: &mut Context,
    args: &Arguments,
    selector: &Selector<'_>,
    roots: &[&[u8]],
) -> Outcome<(Vec<(Vec<u8>, bool)>, bool)> {
    let order = args.last_of(&[opt::SORT, opt::SORTR]);
    let key = order
        .and_then(|option| args.value(option))
        .unwrap_or(b"none");
    let key = choose(
        opt::SORT,
        key,
        &["path", "none", "modified", "accessed", "created"],
    )?;
    let (mut files, mut several, is_reversed) =
        (Vec::new(), roots.len() > 1, order == Some(opt::SORTR));
    for &root in roots {
        let earlier = files.len();
        match cx.os.stat(root).map(|file| file.is_dir()) {
            Ok(true) if root != b"-" => {
                several = selector
                    .collect(cx, root, &mut files)
                    .await
                    .map(|()| true)?
            }
            Err(error) if root != b"-" => complain(cx, args, root, &describe(error)),
            _ => files.push((root.to_vec(), true)),
        }
        if is_reversed && key == "path" {
            files[earlier..].reverse();
        }
    }
    if !matches!(key, "path" | "none") {
        let time = |path: &[u8]| {
            cx.os.stat(path).ok().map(|file| {
                if key == "accessed" {
                    file.accessed
                } else {
                    file.modified
                }
            })
        };
        let mut timed: Vec<_> = files
            .into_iter()
            .map(|file| (time(&file.0), file))
            .collect();
        sort_with(&mut timed, &|a, b| {
            if is_reversed {
                b.0.cmp(&a.0)
            } else {
                a.0.cmp(&b.0)
            }
        });
        files = timed.into_iter().map(|(_, file)| file).collect();
    }
    Ok((files, several))
}

async fn rg(cx: &mut Context, args: &Arguments) -> Outcome {
    let args = &options::in_effect(cx, args).await?;
    if args.has(opt::VERSION) {
        cx.print_version();
        return Ok(());
    } else if args.has(opt::TYPE_LIST) {
        for file_type in file_types(args)?.definitions() {
            writeln!(
                cx.out,
                "{}: {}",
                file_type.name(),
                file_type.globs().join(", ")
            );
        }
        return Ok(());
    }
    let (lists, start) = (args.has(opt::FILES), cx.os.monotonic());
    let (patterns, operands) = if lists {
        (Vec::new(), &args.operands[..])
    } else {
        patterns(cx, args).await?
    };
    let (mut searcher, selector) = (
        settings::searcher(cx, args, &patterns)?,
        Selector::new(cx, args).await?,
    );
    let path_separator = match args
        .value(opt::PATH_SEPARATOR)
        .map(|text| crate::sed::convert_escapes(text, false))
        .as_deref()
    {
        None | Some([]) => b'/',
        Some(&[byte]) => byte,
        Some(_) => fail!("a path separator must be exactly one byte"),
    };
    let is_input_free = !lists && !args.values(common::FILE).any(|name| name == b"-");
    let has_input = is_input_free
        && cx
            .os
            .fstat(STDIN)
            .is_ok_and(|input| input.kind != FileKind::CharDevice);
    let is_implicit = operands.is_empty() && !has_input;
    let (files, several) = files(
        cx,
        args,
        &selector,
        &if is_implicit {
            vec![&b"."[..]]
        } else {
            inputs(operands)
        },
    )
    .await?;
    if is_implicit && files.is_empty() && !lists {
        fail!(
            "No files were searched: all are hidden, ignored or filtered out. -uu searches more of them."
        );
    }
    let naming = args.last_of(&[opt::WITH_FILENAME, opt::NO_FILENAME]);
    let named = naming.map_or(several || args.has(opt::VIMGREP), |option| {
        option == opt::WITH_FILENAME
    });
    let heading = match args.last_of(&[opt::HEADING, opt::NO_HEADING]) {
        None => args.has(opt::PRETTY) || cx.os.is_terminal(cx.out.fd()),
        Some(option) => option == opt::HEADING,
    };
    searcher.settings.heading = heading && !args.has(opt::VIMGREP);
    let (opener, statistics) = (Opener::new(cx, args)?, Statistics::default());
    let mut rg = Ripgrep {
        args,
        searcher,
        opener,
        statistics,
        path_separator,
        named,
    };
    let (output, mut succeeded) = (
        cx.os.fstat(cx.out.fd()).ok().filter(Metadata::is_file),
        false,
    );
    // ripgrep maps a few files into memory, and there cannot turn a NUL into a newline as it does in what it reads.
    let is_file = |path: &Vec<u8>| cx.os.stat(path).is_ok_and(|file| file.is_file());
    let maps_files = args.has(opt::MMAP)
        || (!args.has(opt::NO_MMAP)
            && (1..=10).contains(&operands.len())
            && operands.iter().all(is_file));
    for (path, is_operand) in &files {
        let is_searched_whole = *is_operand || args.has(opt::BINARY) || selector.liberty > 2;
        let is_read = !rg.searcher.settings.spanning && (path == b"-" || !maps_files);
        rg.searcher.settings.nul_ends_line = is_searched_whole && is_read && !args.has(opt::TEXT);
        rg.searcher.settings.binary = match is_searched_whole {
            _ if args.has(opt::TEXT) => Binary::Text,
            true if rg.searcher.settings.json => Binary::Text,
            true => Binary::Summarise,
            false => Binary::Skip,
        };
        if lists && args.has(opt::QUIET) {
            return Ok(());
        } else if lists {
            rg.searcher
                .settings
                .push_name(&mut cx.out, &rg.name(path), b"\n");
            succeeded = true;
        } else if output.is_none_or(|output| {
            !cx.os
                .stat(path)
                .is_ok_and(|file| file.is_same_file(&output))
        }) {
            succeeded |= rg.search(cx, path).await?;
        }
        cx.breathe().await?;
    }
    let total = cx.os.monotonic().saturating_sub(start);
    if args.has(opt::JSON) && !lists {
        rg.statistics.summarise_in_json(&mut cx.out, total);
    } else if args.has(opt::STATS) && !lists {
        rg.statistics.summarise(&mut cx.out, total);
    }
    cx.status = cx.status.max((!succeeded).into());
    Ok(())
}
