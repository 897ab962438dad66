//! Compresses or expands each file. One is removed only when what was made from it is whole.

use crate::archive::decode::Source;
use crate::archive::encode::{Encoder, Origin};
use crate::archive::format::Format;
use crate::support::path::{base_name, join, random_name};
use crate::support::prelude::*;
use crate::support::walk::{Follow, Visit, Walk};
use tellin_os::{Fd, Links, STDOUT, Time};
use tellin_text::stream::BLOCK;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Compress,
    Expand,
    Test,
    List,
}

/// The programs differ in what they exit with.
pub struct Statuses {
    /// A folder, a link, or a name that does not say what to expand it to.
    pub skipped: i32,
    pub exists: i32,
    pub compressed_already: i32,
    pub damaged: i32,
    /// Other bytes follow the compressed ones.
    pub trailer: i32,
}

pub struct Job<'a> {
    /// Those that it reads. It writes the first.
    pub formats: &'static [Format],
    pub statuses: Statuses,
    pub action: Action,
    pub level: Option<u32>,
    /// Where everything goes, with `-` for standard output.
    pub output: Option<&'a [u8]>,
    pub keeps: bool,
    pub forces: bool,
    pub recurses: bool,
    pub is_quiet: bool,
    pub is_verbose: bool,
    pub suffix: Option<&'a [u8]>,
    /// Whether the name and time in gzip's header count. By default they are recorded, but not restored.
    pub uses_origin: Option<bool>,
}

/// Why a file was not done, with the status for that.
struct Setback(i32, String);

enum Input {
    Plain(Reader, Origin),
    Compressed(Box<Source>),
}

fn saving(packed: u64, size: u64) -> String {
    format!(
        "{:5.1}%",
        if size == 0 {
            0.0
        } else {
            100.0 - 100.0 * packed as f64 / size as f64
        }
    )
}

impl Job<'_> {
    fn is(&self, format: Format) -> bool {
        self.formats[0] == format
    }

    fn expanded_name(&self, path: &[u8]) -> Option<Vec<u8>> {
        let by_suffix = self
            .suffix
            .and_then(|suffix| path.strip_suffix(suffix))
            .map(<[u8]>::to_vec);
        by_suffix.or_else(|| {
            self.formats
                .iter()
                .find_map(|format| format.expanded_name(path))
        })
    }

    fn target(&self, path: &[u8]) -> Result<Vec<u8>, Setback> {
        let accepts_twice = self.is(Format::Zstd) || (self.is(Format::Gzip) && self.forces);
        match (self.action, self.expanded_name(path)) {
            (Action::Compress, Some(_)) if !accepts_twice => Err(Setback(
                self.statuses.compressed_already,
                "already has the suffix -- unchanged".into(),
            )),
            (Action::Compress, _) => Ok([
                path,
                self.suffix
                    .unwrap_or(self.formats[0].suffixes()[0].0.as_bytes()),
            ]
            .concat()),
            (_, Some(name)) => Ok(name),
            _ if self.is(Format::Bzip2) => Ok([path, b".out"].concat()),
            _ if self.is(Format::Gzip) && self.is_quiet => Err(Setback(0, String::new())),
            _ => Err(Setback(
                self.statuses.skipped,
                "unknown suffix -- ignored".into(),
            )),
        }
    }

    /// Returns the size of the uncompressed data.
    async fn convert(&self, cx: &Context, input: &mut Input, to: Fd) -> Outcome<u64> {
        let mut out = Writer::new(&cx.os, to);
        match input {
            Input::Plain(reader, origin) => {
                let (mut encoder, mut size) = (
                    Encoder::start(
                        self.formats[0],
                        self.level,
                        std::mem::take(origin),
                        &mut out,
                    )?,
                    0,
                );
                while let Some(chunk) = reader.next_chunk().await? {
                    size += chunk.len() as u64;
                    encoder.push(chunk, &mut out)?;
                    out.spill().await?;
                    cx.os.yield_now().await;
                }
                encoder.finish(&mut out)?;
                out.flush().await?;
                Ok(size)
            }
            Input::Compressed(source) => {
                while let chunk @ [_, ..] = source.next(BLOCK).await? {
                    if self.action == Action::Expand {
                        out.send(chunk).await?;
                    }
                    cx.os.yield_now().await;
                }
                Ok(source.position)
            }
        }
    }

    fn setback(&self, failure: Failure) -> Setback {
        match failure {
            Failure::Fatal(problem) | Failure::Usage(problem) => {
                Setback(self.statuses.damaged, problem)
            }
            Failure::Status(status) => Setback(status, String::new()),
        }
    }

    /// Writes `target` under another name first, so that a file it replaces is lost only for a whole one.
    async fn write(
        &self,
        cx: &Context,
        input: &mut Input,
        original: &Metadata,
        target: &[u8],
    ) -> Result<u64, Setback> {
        let failed = |error| Setback(1, format!("{}: {error}", show(target)));
        match cx.os.lstat(target) {
            Ok(file)
                if file.kind == FileKind::CharDevice
                    || (file.kind == FileKind::Fifo && self.output.is_some()) =>
            {
                let fd = cx
                    .os
                    .open(target, OpenOptions::WRITE)
                    .await
                    .map_err(failed)?;
                return self
                    .convert(cx, input, fd)
                    .await
                    .map_err(|failure| self.setback(failure));
            }
            Ok(file) if !self.forces || (file.is_same_file(original) && file.links == 1) => {
                return Err(Setback(
                    self.statuses.exists,
                    format!("{} already exists; not overwritten", show(target)),
                ));
            }
            _ => {}
        }
        let temporary = join(
            crate::support::path::dir_name(target),
            &[cx.name.as_bytes(), &random_name(&*cx.os, 6)].concat(),
        );
        let mode = if original.is_file() { 0o600 } else { 0o666 };
        let fd = cx
            .os
            .open(&temporary, OpenOptions::CREATE_NEW.with_mode(mode))
            .await
            .map_err(failed)?;
        let converted = self
            .convert(cx, input, fd)
            .await
            .map_err(|failure| self.setback(failure));
        let closed = cx.os.sync(fd).and(cx.os.close(fd));
        let modified = match input {
            Input::Compressed(source)
                if self.uses_origin == Some(true) && source.origin.time != 0 =>
            {
                Time {
                    seconds: source.origin.time.into(),
                    nanoseconds: 0,
                }
            }
            _ => original.modified,
        };
        let put_in_place = || {
            closed?;
            if original.is_file() {
                // Only the superuser may give a file away.
                let _ = cx.os.chown(
                    &temporary,
                    Some(original.uid),
                    Some(original.gid),
                    Links::Keep,
                );
                cx.os.chmod(&temporary, original.mode)?;
                cx.os.set_times(
                    &temporary,
                    Some(original.accessed),
                    Some(modified),
                    Links::Keep,
                )?;
            }
            cx.os.rename(&temporary, target)
        };
        converted
            .and_then(|size| put_in_place().map(|()| size).map_err(failed))
            .inspect_err(|_| _ = cx.os.unlink(&temporary))
    }

    /// Refuses a file whose removal would lose more than its contents.
    fn check_replaceable(&self, os: &dyn Os, path: &[u8]) -> Result<(), Setback> {
        let Ok(file) = os.lstat(path) else {
            return Ok(());
        };
        let lenient = self.forces || (self.is(Format::Xz) && self.keeps);
        let (status, problem) = match file.kind {
            FileKind::Symlink if !lenient => (
                if self.is(Format::Gzip) {
                    1
                } else {
                    self.statuses.skipped
                },
                "is a symbolic link",
            ),
            FileKind::File if file.links > 1 && !lenient && !self.is(Format::Zstd) => {
                (self.statuses.skipped, "has other links")
            }
            FileKind::File | FileKind::Symlink => return Ok(()),
            _ => (self.statuses.skipped, "is not a regular file"),
        };
        Err(Setback(status, format!("{problem} -- ignored")))
    }

    async fn open(
        &self,
        reader: Reader,
        path: &[u8],
        file: &Metadata,
        replaces: bool,
    ) -> Outcome<Input> {
        if self.action == Action::Compress {
            let records = file.is_file() && self.uses_origin != Some(false);
            let name = (records && path != b"-").then(|| base_name(path).to_vec());
            return Ok(Input::Plain(
                reader,
                Origin {
                    name,
                    time: if records {
                        file.modified.seconds as u32
                    } else {
                        0
                    },
                },
            ));
        }
        let source = Source::new(reader, self.formats).await?;
        let passes_plain = match self.action {
            Action::Expand => !replaces || self.is(Format::Bzip2),
            _ => self.is(Format::Gzip),
        };
        if source.format.is_none() && !(self.forces && passes_plain) {
            fail!("not in {} format", self.formats[0].name());
        }
        Ok(Input::Compressed(Box::new(source)))
    }

    /// Returns the sizes: compressed, of the compressed data alone, and expanded.
    async fn process(&self, cx: &mut Context, path: &[u8]) -> Result<[u64; 3], Setback> {
        let writes = matches!(self.action, Action::Compress | Action::Expand);
        let writes_file = writes && self.output.map_or(path != b"-", |output| output != b"-");
        if writes_file && path != b"-" {
            self.check_replaceable(&*cx.os, path)?;
        }
        let reader = cx.open(path).await.map_err(|error| match error {
            Errno::IsDirectory => {
                Setback(self.statuses.skipped, "is a directory -- ignored".into())
            }
            _ => Setback(1, error.to_string()),
        })?;
        let file = cx
            .os
            .fstat(reader.fd())
            .map_err(|error| Setback(1, error.to_string()))?;
        let target = writes_file
            .then(|| {
                self.output
                    .map_or_else(|| self.target(path), |name| Ok(name.into()))
            })
            .transpose();
        // xz looks at the contents before the name, and the others after it.
        let target = if self.is(Format::Xz) || self.is(Format::Lzma) {
            target
        } else {
            Ok(target?)
        };
        let mut input = self
            .open(reader, path, &file, writes_file)
            .await
            .map_err(|failure| self.setback(failure))?;
        let mut target = target?;
        let recorded = if let Input::Compressed(source) = &input {
            source.origin.name.clone()
        } else {
            None
        };
        let overhead = 18 + recorded.as_ref().map_or(0, |name| name.len() as u64 + 1);
        let recorded = recorded.filter(|_| self.uses_origin == Some(true));
        let restored = recorded.map(|name| {
            [
                &path[..path.len() - base_name(path).len()],
                base_name(&name),
            ]
            .concat()
        });
        target = target.map(|target| restored.clone().unwrap_or(target));
        let size = match &target {
            Some(target) => self.write(cx, &mut input, &file, target).await?,
            None => self
                .convert(cx, &mut input, STDOUT)
                .await
                .map_err(|failure| self.setback(failure))?,
        };
        let has_trailer = matches!(&input, Input::Compressed(source) if source.has_trailer);
        // Where a trailer is an error, it may hold the only copy of something.
        if target.is_some()
            && path != b"-"
            && !self.keeps
            && !(has_trailer && self.statuses.trailer == 1)
        {
            cx.os
                .unlink(path)
                .map_err(|error| Setback(1, error.to_string()))?;
        }
        let sizes = [file.size, file.size.saturating_sub(overhead), size];
        if self.action == Action::List {
            let name = restored
                .or(self.expanded_name(path))
                .unwrap_or(if path == b"-" { b"stdout" } else { path }.into());
            print_sizes(&mut cx.out, sizes, &name);
        } else if self.is_verbose && self.is(Format::Gzip) {
            cx.note(self.gzip_report(&*cx.os, path, target.as_deref(), sizes));
        } else if self.is_verbose
            || (self.is(Format::Zstd) && !self.is_quiet && (target.is_some() || !writes))
        {
            let made = target.map_or(String::new(), |target| {
                format!(" -- created {}", show(&target))
            });
            cx.note(format!("{}:\t{size} bytes{made}", show(path)));
        }
        if has_trailer {
            Err(Setback(
                self.statuses.trailer,
                "trailing garbage ignored".into(),
            ))
        } else {
            Ok(sizes)
        }
    }

    fn gzip_report(
        &self,
        os: &dyn Os,
        path: &[u8],
        target: Option<&[u8]>,
        [_, packed, size]: [u64; 3],
    ) -> String {
        let verb = if self.keeps {
            "created"
        } else {
            "replaced with"
        };
        let header = 18
            + if self.uses_origin == Some(false) {
                0
            } else {
                base_name(path).len() as u64 + 1
            };
        match (self.action, target) {
            (Action::Test, _) => format!("{}:\t OK", show(path)),
            (Action::Compress, Some(target)) => {
                let packed = os
                    .stat(target)
                    .map_or(0, |file| file.size.saturating_sub(header));
                format!(
                    "{}:\t{} -- {verb} {}",
                    show(path),
                    saving(packed, size),
                    show(target)
                )
            }
            (_, Some(target)) => format!(
                "{}:\t{} -- {verb} {}",
                show(path),
                saving(packed, size),
                show(target)
            ),
            (_, None) => format!("{}:\t{size} bytes", show(path)),
        }
    }

    /// The files that an operand stands for.
    fn files(&self, cx: &Context, root: &[u8]) -> Vec<Vec<u8>> {
        let compresses = self.action == Action::Compress;
        if self.recurses && cx.os.stat(root).is_ok_and(|file| file.is_dir()) {
            let is_due = |path: &[u8]| {
                self.is(Format::Zstd) || self.expanded_name(path).is_none() == compresses
            };
            let wanted = |visit| match visit {
                Visit::Enter(entry) if !entry.is_dir() && is_due(&entry.path) => Some(entry.path),
                Visit::Unreadable(path, _) => Some(path),
                _ => None,
            };
            return Walk::new(&cx.os, root, Follow::Root)
                .filter_map(wanted)
                .collect();
        }
        let implied = [root, self.suffix.unwrap_or(b".gz")].concat();
        let is_implied = self.is(Format::Gzip)
            && !compresses
            && cx.os.lstat(root).is_err()
            && cx.os.lstat(&implied).is_ok();
        vec![if is_implied && root != b"-" {
            implied
        } else {
            root.to_vec()
        }]
    }

    pub async fn run(&self, cx: &mut Context, operands: &[Vec<u8>]) -> Outcome {
        let lists_in_full = self.action == Action::List && !self.is_quiet;
        if self.action == Action::List && self.is_verbose {
            return Err(cx.unsupported("-l with -v"));
        } else if lists_in_full {
            writeln!(
                cx.out,
                "{:>19} {:>19}  ratio uncompressed_name",
                "compressed", "uncompressed"
            );
        }
        let (mut totals, mut count, mut last_overhead) = ([0; 3], 0, 0);
        for root in inputs(operands) {
            for path in self.files(cx, root) {
                cx.out.flush().await?;
                match self.process(cx, &path).await {
                    Ok(sizes) => {
                        totals = [0, 1, 2].map(|index| totals[index] + sizes[index]);
                        (count, last_overhead) = (count + 1, sizes[0] - sizes[1]);
                    }
                    Err(Setback(status, problem)) => {
                        let is_warning = status == 0 || (status == 2 && self.statuses.skipped == 2);
                        let is_hushed = self.is_quiet
                            && (is_warning
                                || (self.is(Format::Bzip2) && status == self.statuses.skipped));
                        if !is_hushed {
                            cx.warn(format!(
                                "{}: {problem}",
                                show(if path == b"-" { b"stdin" } else { &path })
                            ));
                        }
                        if cx.status == 0 || !is_warning {
                            cx.status = status;
                        }
                    }
                }
                cx.breathe().await?;
            }
        }
        if lists_in_full && count > 1 {
            // gzip leaves only the last file's header out of the total ratio.
            print_sizes(
                &mut cx.out,
                [totals[0], totals[0] - last_overhead, totals[2]],
                b"(totals)",
            );
        }
        Ok(())
    }
}

fn print_sizes(out: &mut Writer, [whole, packed, size]: [u64; 3], name: &[u8]) {
    write!(out, "{whole:19} {size:19} {} ", saving(packed, size));
    out.line(name);
}
