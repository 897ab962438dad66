//! The WebAssembly programs that a shell starts with.

use super::{Error, Result, check};
use crate::Runner;
use crate::protocol::Call;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use tellin_vfs::{Backend, MountMode};

/// What a [`Runner`] that can run programs does with their files.
pub trait Modules {
    /// Compiles the file now, or says why it is no program. Returns the number that the machine is to know it by.
    fn load(&mut self, file: &Path) -> std::result::Result<u32, String>;
    /// The same for a file that is as trusted as the runner. It is not looked at until it is used.
    fn note_installed(&mut self, file: &Path) -> u32;
}

#[derive(Default)]
pub struct Wanted {
    /// Names and files.
    pub named: Vec<(String, PathBuf)>,
    pub installed: Vec<(String, PathBuf)>,
    /// The folders that those need, and where.
    pub libraries: Vec<(Vec<u8>, Rc<dyn Backend>)>,
    pub failure: Option<Error>,
}

impl Wanted {
    pub fn install(self, runner: &mut impl Runner) -> Result<()> {
        self.failure.map_or(Ok(()), Err)?;
        let Some(modules) = runner.modules() else {
            if let Some((name, _)) = self.named.first() {
                return Err(Error::Other(format!(
                    "{name}: only the sandbox runs WebAssembly programs"
                )));
            }
            let names = self.installed.into_iter().map(|(name, _)| name).collect();
            return check(runner.call(Call::NameSandboxPrograms(names)), b"").map(drop);
        };
        let mut programs = Vec::new();
        for (name, file) in self.installed {
            programs.push((name, modules.note_installed(&file)));
        }
        for (name, file) in self.named {
            let refusal = |cause| Error::Other(format!("{}: {cause}", file.display()));
            programs.push((name, modules.load(&file).map_err(refusal)?));
        }
        check(runner.call(Call::Install(programs)), b"")?;
        for (point, library) in self.libraries {
            // The caller's own mount may be there, and its limit on files is not to be spent on what it may never use.
            runner.mount(&point, library, MountMode::ReadOnly);
        }
        Ok(())
    }
}

#[cfg(feature = "disk")]
#[allow(
    clippy::disallowed_methods,
    reason = "it sets a machine up, from outside"
)]
pub mod on_disk {
    use super::{Error, Wanted};
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};
    use std::rc::Rc;
    use std::{env, fs, io};
    use tellin_vfs::{Disk, Hidden, join};

    impl Wanted {
        pub fn add_folder(&mut self, folder: &Path) {
            if let Err(error) = self.read_folder(folder) {
                self.failure = Some(Error::Other(format!("{}: {error}", folder.display())));
            }
        }

        fn read_folder(&mut self, folder: &Path) -> io::Result<()> {
            self.installed.extend(programs_in(folder)?);
            for entry in fs::read_dir(folder.join("lib")).into_iter().flatten() {
                let entry = entry?;
                let point = join(b"/usr/lib", entry.file_name().as_bytes());
                let library = Rc::new(Disk::read_only(&entry.path())?.hiding(Hidden::nothing()));
                self.libraries.push((point, library));
            }
            Ok(())
        }
    }

    /// The name and file of each, in order.
    pub fn programs_in(folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
        let mut programs = Vec::new();
        for entry in fs::read_dir(folder)? {
            let file = entry?.path();
            let name = file.file_name().and_then(|name| name.to_str());
            if let Some(name) = name.and_then(|name| name.strip_suffix(".wasm")) {
                programs.push((name.into(), file));
            }
        }
        programs.sort();
        Ok(programs)
    }

    /// The folder of programs that was installed with the running binary.
    pub fn installed_programs() -> Option<PathBuf> {
        let own = env::current_exe().ok()?.canonicalize().ok()?;
        ["tellin-programs", "../share/tellin/programs"]
            .into_iter()
            .map(|place| own.with_file_name(place))
            .find(|folder| folder.is_dir())
    }

    /// Where compiled programs are kept, as a path without links. It need not exist.
    pub fn program_cache() -> Option<PathBuf> {
        let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let folder = [chosen, env::home_dir().map(|home| home.join(".cache"))]
            .into_iter()
            .flatten()
            .find(|folder| folder.is_absolute())?
            .join("tellin/compiled");
        folder.ancestors().find_map(|existing| {
            let (mut real, rest) = (existing.canonicalize(), folder.strip_prefix(existing));
            real.as_mut().ok()?.extend(rest.ok()?);
            real.ok()
        })
    }
}
