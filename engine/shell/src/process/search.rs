//! Finds programs in `PATH`.

use crate::Shell;
use crate::options::Opt;
use crate::values::Str;
use crate::variables::Symbol;
use bstr::ByteSlice;
use tellin_os::Access;
use tellin_text::pattern::Pattern;

pub const DEFAULT_PATH: &str = "/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin";

impl Shell {
    /// Each file called `name` in the directories of `path`, or of `PATH`.
    pub(crate) fn files_in_path(
        &self,
        name: &[u8],
        path: Option<&[u8]>,
    ) -> impl Iterator<Item = Str> {
        let path = path
            .map(Str::from)
            .or(self.variables.text(Symbol::PATH))
            .unwrap_or_default();
        let candidate = |directory: &[u8]| match directory {
            [] => [b"./", name].concat(),
            [.., b'/'] => [directory, name].concat(),
            _ => [directory, b"/", name].concat(),
        };
        let candidates: Vec<_> = path.split_str(":").map(candidate).collect();
        candidates
            .into_iter()
            .filter(|path| self.os.stat(path).is_ok_and(|file| !file.is_dir()))
            .map(Str::from)
    }

    pub(crate) fn is_executable(&self, path: &[u8]) -> bool {
        self.os.access(path, Access::Execute).is_ok()
    }

    /// Whether `EXECIGNORE` hides the file that a search for `name` has found.
    pub(crate) fn is_ignored_program(&self, name: &[u8], path: &[u8]) -> bool {
        let patterns = self
            .variables
            .text(Symbol::EXECIGNORE)
            .filter(|_| !name.contains(&b'/'));
        let matches =
            |pattern: &[u8]| Pattern::new(pattern, self.pattern_options(true)).matches(path);
        patterns.is_some_and(|patterns| patterns.split_str(":").any(matches))
    }

    /// A file that cannot be executed is only taken if there is no other.
    pub(crate) fn search_path(&self, name: &[u8], path: Option<&[u8]>) -> Option<Str> {
        if name.contains(&b'/') {
            return Some(name.into());
        }
        let mut files = self
            .files_in_path(name, path)
            .filter(|file| !self.is_ignored_program(name, file))
            .peekable();
        let first = files.peek().cloned();
        files.find(|file| self.is_executable(file)).or(first)
    }

    pub(crate) fn locate_program(&mut self, name: &Str) -> Option<Str> {
        let is_temporary = self
            .variables
            .is_for_command(self.variables.get(Symbol::PATH));
        if name.contains(&b'/') || is_temporary || !self.options.has(Opt::HASHALL) {
            return self.search_path(name, None);
        }
        let checks = self.options.has(Opt::CHECKHASH) || self.options.has(Opt::POSIX);
        if self
            .programs
            .path_of(&self.variables, name)
            .is_none_or(|path| checks && !self.is_executable(path))
        {
            let path = self.search_path(name, None)?;
            self.programs.remember(&self.variables, name, path);
        }
        self.programs.hit(&self.variables, name)
    }
}
