//! Changes the working directory.

use crate::flow::Result;
use crate::options::Opt;
use crate::values::Str;
use crate::variables::Symbol;
use crate::{Shell, reject};
use bstr::ByteSlice;
use tellin_os::Errno;

impl Shell {
    /// Trusts an inherited `PWD` if it leads here.
    pub(crate) fn find_directory(&mut self) {
        let is_here = |path: &Str| {
            path.starts_with(b"/")
                && self.os.stat(path).is_ok_and(|there| {
                    self.os
                        .stat(b".")
                        .is_ok_and(|here| here.is_same_file(&there))
                })
        };
        let inherited = self
            .variables
            .text(Symbol::PWD)
            .filter(is_here)
            .and_then(|path| self.simplify(&path).ok());
        self.directories.current = inherited
            .or_else(|| self.os.cwd().ok())
            .unwrap_or_default()
            .into();
        self.maintain(Symbol::PWD, self.directories.current.clone());
        if self
            .variables
            .text(Symbol::OLDPWD)
            .is_some_and(|old| !self.os.stat(&old).is_ok_and(|file| file.is_dir()))
        {
            self.unset(Symbol::OLDPWD);
        }
    }

    /// Returns whether it found the directory somewhere that the user may not expect.
    pub(crate) fn go_to(&mut self, target: &Str, physical: bool) -> Result<bool> {
        let is_anchored =
            target.is_empty() || matches!(target.split_str("/").next(), Some(b"" | b"." | b".."));
        let search_path = self
            .text(Symbol::CDPATH)
            .filter(|_| !is_anchored && !self.options.has(Opt::PRIVILEGED));
        for base in search_path.iter().flat_map(|path| path.split_str(":")) {
            if self
                .enter(
                    &[base, &b"/"[..base.len().min(1)], target].concat(),
                    physical,
                )
                .is_ok()
            {
                return Ok(!base.is_empty());
            }
        }
        let Err(error) = self.enter(target, physical) else {
            return Ok(false);
        };
        let named = self
            .get(target)
            .filter(|_| self.options.has(Opt::CDABLE_VARS));
        let corrects = self.options.has(Opt::CDSPELL) && self.role.is_interactive();
        match named.or_else(|| corrects.then(|| self.respelled(target))?) {
            Some(path) if self.enter(&path, physical).is_ok() => Ok(true),
            _ => {
                self.os
                    .note_departure(&format!("cd failed: {target}: {error}"));
                reject!(self, "{target}: {error}")
            }
        }
    }

    /// The path that exists if each name in `path` has one letter added, dropped, changed or swapped with the next.
    fn respelled(&self, path: &[u8]) -> Option<Str> {
        let mut found = Vec::new();
        for name in path.split_inclusive(|&byte| byte == b'/') {
            let bare = name.strip_suffix(b"/").unwrap_or(name);
            if self.os.stat(&[&found, name].concat()).is_ok() {
                found.extend(name);
                continue;
            }
            let entries = self
                .os
                .read_dir(if found.is_empty() { b"." } else { &found })
                .ok()?;
            let is_near = |other: &Vec<u8>| {
                strsim::osa_distance(&bare.to_str_lossy(), &other.to_str_lossy()) == 1
            };
            found.extend(
                entries
                    .into_iter()
                    .map(|entry| entry.name)
                    .filter(is_near)
                    .min()?,
            );
            found.extend(&name[bare.len()..]);
        }
        Some(found.into())
    }

    pub(crate) fn enter(
        &mut self,
        target: &[u8],
        physical: bool,
    ) -> std::result::Result<(), Errno> {
        let base = self
            .directories
            .current
            .strip_suffix(b"/")
            .unwrap_or(&self.directories.current);
        let absolute = if target.starts_with(b"/") {
            target.to_vec()
        } else {
            [base, b"/", target].concat()
        };
        let is_known = target.starts_with(b"/") || !self.directories.current.is_empty();
        let logical = (!physical && is_known)
            .then(|| self.simplify(&absolute).ok())
            .flatten()
            .filter(|path| self.os.chdir(path).is_ok());
        let reached = match logical {
            Some(path) => path,
            None => self
                .os
                .chdir(target)
                .map(|()| self.os.cwd().unwrap_or(absolute))?,
        };
        let old = self.text(Symbol::PWD).unwrap_or_default();
        self.directories.current = reached.into();
        self.maintain(Symbol::OLDPWD, old);
        self.maintain(Symbol::PWD, self.directories.current.clone());
        Ok(())
    }

    /// Removes `.` and `..` from an absolute path by its text. What precedes a `..` must exist.
    fn simplify(&self, path: &[u8]) -> std::result::Result<Vec<u8>, Errno> {
        let root = if path.starts_with(b"//") && !path.starts_with(b"///") {
            2
        } else {
            1
        };
        let mut simple = path[..root].to_vec();
        for name in path
            .split(|&byte| byte == b'/')
            .filter(|name| !matches!(*name, b"" | b"."))
        {
            if name != b".." {
                simple.extend([&b"/"[..usize::from(simple.len() > root)], name].concat());
            } else if self.os.stat(&simple)?.is_dir() {
                simple.truncate(simple.rfind_byte(b'/').unwrap_or(0).max(root));
            } else {
                return Err(Errno::NotDirectory);
            }
        }
        Ok(simple)
    }
}
