//! Changes as a patch that `git apply` accepts.

use super::{binary, hunks};
use std::io::{self, Read, Write};
use tellin_vfs::Kind;

/// What is known of a file without reading it.
#[derive(Clone, Copy)]
pub struct Shape {
    pub kind: Kind,
    pub mode: u32,
}

impl Shape {
    /// The mode that git would give a file or link. It knows nothing else.
    pub fn git_mode(self) -> Option<u32> {
        match self.kind {
            Kind::Symlink => Some(0o120_000),
            Kind::File if self.mode & 0o100 != 0 => Some(0o100_755),
            Kind::File => Some(0o100_644),
            _ => None,
        }
    }

    fn noun(self) -> &'static str {
        if self.kind == Kind::Directory {
            "directory"
        } else {
            "special file"
        }
    }
}

/// A file or link on one side of a patch.
pub struct Side<'a> {
    pub git_mode: u32,
    pub size: u64,
    pub contents: Box<dyn Read + 'a>,
}

/// Writes the patches of files, one after another.
#[derive(Clone, Copy)]
pub struct Patcher<'a> {
    /// Two sides that would take more memory than this are streamed, as a binary patch.
    pub memory: u64,
    /// Whether text that is not UTF-8 gets a binary patch too, so that the whole is UTF-8.
    pub only_utf8: bool,
    /// Called now and then. An error ends the work.
    pub check: &'a dyn Fn() -> io::Result<()>,
}

/// What git cannot express about a change.
pub fn remarks(before: Option<Shape>, after: Option<Shape>, umask: u32) -> Vec<String> {
    let is_usual = |shape: Shape| [0o666 & !umask, 0o777 & !umask].contains(&shape.mode);
    match (before, after) {
        (Some(old), Some(new)) if old.kind == new.kind => {
            let git_shows_it = new.kind == Kind::File && is_usual(old) && is_usual(new);
            let is_worth_telling = old.mode != new.mode && !git_shows_it;
            Vec::from_iter(
                is_worth_telling.then(|| format!("mode {:o} becomes {:o}", old.mode, new.mode)),
            )
        }
        _ => {
            let deleted = before
                .filter(|old| old.git_mode().is_none())
                .map(|old| format!("deleted {}", old.noun()));
            let added = after.and_then(|new| match new.kind {
                Kind::Symlink => None,
                Kind::File => (!is_usual(new)).then(|| format!("mode {:o}", new.mode)),
                Kind::Directory if new.mode == 0o777 & !umask => Some("new directory".into()),
                _ => Some(format!("new {}, mode {:o}", new.noun(), new.mode)),
            });
            deleted.into_iter().chain(added).collect()
        }
    }
}

/// Whether the patch of anything inside says all that there is to say about this change.
pub fn is_implied_by_contents(before: Option<Shape>, after: Option<Shape>, umask: u32) -> bool {
    match (before, after) {
        (Some(old), None) => old.kind == Kind::Directory,
        (None, Some(new)) => new.kind == Kind::Directory && new.mode == 0o777 & !umask,
        _ => false,
    }
}

fn mode_lines(old: Option<u32>, new: Option<u32>) -> String {
    match (old, new) {
        (None, Some(new)) => format!("new file mode {new:o}\n"),
        (Some(old), None) => format!("deleted file mode {old:o}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
        _ => String::new(),
    }
}

/// The patch for a file whose contents stay, though its path or its mode may not.
pub fn write_unedited(
    output: &mut dyn Write,
    [from, to]: [&[u8]; 2],
    [old, new]: [u32; 2],
) -> io::Result<()> {
    let mut lines = mode_lines(Some(old), Some(new));
    if from != to {
        lines += &format!(
            "similarity index 100%\nrename from {}\nrename to {}\n",
            quoted("", from),
            quoted("", to)
        );
    }
    if lines.is_empty() {
        return Ok(());
    }
    write!(
        output,
        "diff --git {} {}\n{lines}",
        quoted("a/", from),
        quoted("b/", to)
    )
}

fn read_whole(side: Option<&mut Side>) -> io::Result<Vec<u8>> {
    let Some(side) = side else {
        return Ok(Vec::new());
    };
    let mut bytes = Vec::with_capacity(side.size as usize);
    side.contents.read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Patcher<'_> {
    pub fn write(
        &self,
        output: &mut dyn Write,
        path: &[u8],
        old: Option<Side>,
        new: Option<Side>,
    ) -> io::Result<()> {
        (self.check)()?;
        match (old, new) {
            (None, None) => Ok(()),
            // Git takes a file that becomes a link as one that goes and one that comes.
            (Some(old), Some(new)) if old.git_mode >> 12 != new.git_mode >> 12 => {
                self.write_one(output, path, Some(old), None)?;
                self.write_one(output, path, None, Some(new))
            }
            (old, new) => self.write_one(output, path, old, new),
        }
    }

    fn write_one(
        &self,
        output: &mut dyn Write,
        path: &[u8],
        mut old: Option<Side>,
        mut new: Option<Side>,
    ) -> io::Result<()> {
        let modes = [
            old.as_ref().map(|side| side.git_mode),
            new.as_ref().map(|side| side.git_mode),
        ];
        let heading = format!(
            "diff --git {} {}\n{}",
            quoted("a/", path),
            quoted("b/", path),
            mode_lines(modes[0], modes[1])
        );
        let size =
            old.as_ref().map_or(0, |side| side.size) + new.as_ref().map_or(0, |side| side.size);
        if size > self.memory {
            output.write_all(heading.as_bytes())?;
            return binary::write(output, old, new, self.check);
        }
        let (from, to) = (read_whole(old.as_mut())?, read_whole(new.as_mut())?);
        if from == to && modes[0] == modes[1] {
            return Ok(());
        }
        output.write_all(heading.as_bytes())?;
        if from == to {
            return Ok(());
        }
        if self.is_binary(&from) || self.is_binary(&to) {
            let [old, new] = [(modes[0], &from), (modes[1], &to)].map(|(mode, bytes)| {
                Some(Side {
                    git_mode: mode?,
                    size: bytes.len() as u64,
                    contents: Box::new(&bytes[..]),
                })
            });
            return binary::write(output, old, new, self.check);
        }
        let tab = if path.contains(&b' ') { "\t" } else { "" };
        let label = |mode: Option<u32>, prefix| {
            mode.map_or("/dev/null".into(), |_| quoted(prefix, path) + tab)
        };
        write!(
            output,
            "--- {}\n+++ {}\n",
            label(modes[0], "a/"),
            label(modes[1], "b/")
        )?;
        hunks::write(output, [&from, &to], self.check)
    }

    /// As git decides: a NUL further on must not hide a text from its reviewer.
    fn is_binary(&self, bytes: &[u8]) -> bool {
        const LOOKED_AT: usize = 8000;
        bytes[..bytes.len().min(LOOKED_AT)].contains(&0)
            || (self.only_utf8 && str::from_utf8(bytes).is_err())
    }
}

/// As git writes a name: in quotes and with C's escapes, unless it is plain ASCII.
pub fn quoted(prefix: &str, path: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' | b'\t' | b'\n' | b'\r' => byte.escape_ascii().to_string(),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    let escaped: String = path.iter().map(escape).collect();
    if escaped.len() == path.len() {
        format!("{prefix}{escaped}")
    } else {
        format!("\"{prefix}{escaped}\"")
    }
}
