//! From a folder's descriptor and a path to a path of the machine.

use super::Process;
use super::memory::Span;
use tellin_os::{Errno, Fd, Result};
use tellin_vfs::join;

/// In place of a descriptor: the process's directory. It is wasi-libc's `AT_FDCWD`.
const CURRENT_DIRECTORY: Fd = -2;
const LONGEST_PATH: u32 = 4095;

fn names(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/')
        .filter(|name| !matches!(*name, b"" | b"."))
}

fn shared_names(first: &[u8], second: &[u8]) -> usize {
    let pairs = names(first).zip(names(second));
    pairs.take_while(|(first, second)| first == second).count()
}

/// Whether `path` most resembles an absolute or a relative one among those that the program was given, if any.
fn was_given_as_absolute<'a>(
    path: &[u8],
    args: &'a [Vec<u8>],
    env: impl Iterator<Item = &'a [u8]>,
) -> Option<bool> {
    let values = |text: &'a [u8]| text.split(|&byte| byte == b'=');
    // Variables hold much that the program never looks at, so all of such a path has to match.
    let of_variables = env.flat_map(values).filter(|value| {
        value.starts_with(b"/") && shared_names(path, value) == names(value).count()
    });
    let of_arguments = args.iter().skip(1).flat_map(|arg| values(arg));
    let (mut absolute, mut relative) = (0, 0);
    for given in of_arguments.chain(of_variables) {
        let best = if given.starts_with(b"/") {
            &mut absolute
        } else {
            &mut relative
        };
        *best = shared_names(path, given).max(*best);
    }
    (absolute != relative).then_some(absolute > relative)
}

impl Process {
    pub(super) fn read_path(&mut self, path: Span) -> Result<Vec<u8>> {
        if path.len > LONGEST_PATH {
            return Err(Errno::NameTooLong);
        }
        match self.instance.read(path)? {
            path if path.is_empty() => Err(Errno::NotFound),
            path if path.contains(&0) => Err(Errno::Invalid),
            path => Ok(path),
        }
    }

    pub(super) fn resolve(&mut self, folder: Fd, path: Span) -> Result<Vec<u8>> {
        let path = self.read_path(path)?;
        if folder == CURRENT_DIRECTORY || path.starts_with(b"/") {
            return Ok(path);
        }
        if self.opened(folder)?.is_preopened {
            let starts_at_root = self.starts_at_root(&path);
            return Ok(if starts_at_root {
                join(b"/", &path)
            } else {
                path
            });
        }
        if !self.os().fstat(folder)?.is_dir() {
            return Err(Errno::NotDirectory);
        }
        Ok(join(&self.path_of(folder)?, &path))
    }

    /// As [`Process::resolve`], but a null path stands for what `fd` is open on.
    pub(super) fn resolve_or_itself(&mut self, fd: Fd, path: Span) -> Result<Vec<u8>> {
        if path.is_null() {
            self.path_of(fd)
        } else {
            self.resolve(fd, path)
        }
    }

    /// Preview 1 has no current directory, so wasi-libc gives `tmp/a` for both `/tmp/a` and `./tmp/a`. The program's
    /// arguments usually tell which was meant. Failing that it is relative, unless only the root has such a name.
    fn starts_at_root(&self, path: &[u8]) -> bool {
        let env = self.started.env.iter().map(|pair| pair.to_bytes());
        was_given_as_absolute(path, &self.started.args, env).unwrap_or_else(|| {
            let exists = |path: &[u8]| self.os().lstat(path).is_ok();
            let first = names(path).next();
            first.is_some_and(|first| !exists(first) && exists(&join(b"/", first)))
        })
    }

    /// Fails rather than name another file, if another process has moved or removed this one.
    pub(super) fn path_of(&mut self, fd: Fd) -> Result<Vec<u8>> {
        let opened = self.opened(fd)?;
        let path = opened.path.borrow().clone();
        if opened.is_preopened {
            Ok(b".".into())
        } else if path.is_empty() {
            Err(Errno::Unsupported)
        } else if self.os().stat(&path)?.is_same_file(&self.os().fstat(fd)?) {
            Ok(path)
        } else {
            Err(Errno::NotFound)
        }
    }

    /// Without `.`, so that equal paths are mostly spelled alike.
    pub(super) fn absolute(&self, path: &[u8]) -> Vec<u8> {
        let start = match path {
            [b'/', ..] => Ok(b"/".into()),
            _ => self.os().cwd(),
        };
        let extend = |start: Vec<u8>| names(path).fold(start, |path, name| join(&path, name));
        start.map(extend).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_taken_as_the_argument_or_variable_that_is_most_like_it() {
        let args = ["copy", "/tmp/a", "./tmp/b", "--log=/var/log/x", "lib"].map(Vec::from);
        let env = [&b"HOME=/home/user"[..], b"NAME=etc"];
        for (path, is_absolute) in [
            ("tmp/a/inner", Some(true)),
            ("tmp/b", Some(false)),
            ("tmp/c", None),
            ("var/log", Some(true)),
            ("lib/new", Some(false)),
            ("home/user/.profile", Some(true)),
            ("home/page", None),
            ("etc", None),
            ("copy", None),
        ] {
            let found = was_given_as_absolute(path.as_bytes(), &args, env.into_iter());
            assert_eq!(found, is_absolute, "{path}");
        }
    }
}
