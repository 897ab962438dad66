//! Shows the machine the logs that its replies name. They stay on the real disk, and no other file there is visible.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;
use tellin_agent::output::LogFolder;
use tellin_machine::Runner;
use tellin_machine::protocol::{Answer, Call, FileOperation};
use tellin_machine::vfs::{
    Backend, BackendFile, Disk, Entry, Error, Intent, Kind, Metadata, MountMode, Result, join,
};

/// Each log is a link into this mount, so the machine's own logs can share its folder.
const POINT: &[u8] = b"/var/log/tellin";

#[derive(Default)]
pub struct SharedLogs(Option<Rc<Folder>>);

struct Folder {
    disk: Disk,
    shared: RefCell<BTreeSet<Vec<u8>>>,
}

impl SharedLogs {
    /// If this fails, the log is simply not found in the machine; the caller can still read it.
    pub fn share(&mut self, runner: &mut impl Runner, path: &Path) -> Option<()> {
        let name = path.file_name()?.as_bytes();
        let folder = match &self.0 {
            Some(folder) => folder,
            None => {
                let folder = Rc::new(Folder {
                    disk: Disk::read_only(path.parent()?).ok()?,
                    shared: RefCell::default(),
                });
                runner.mount(POINT, folder.clone(), MountMode::ReadOnly);
                self.0.insert(folder)
            }
        };
        folder.shared.borrow_mut().insert(name.into());
        let mut operate = |path: &Path, operation| {
            runner.call(Call::File {
                path: path.as_os_str().as_bytes().to_vec().into(),
                operation,
            })
        };
        operate(path.parent()?, FileOperation::MakeDirectory { mode: 0o700 });
        operate(
            path,
            FileOperation::Symlink {
                target: join(POINT, name).into(),
            },
        );
        Some(())
    }
}

/// The logs that a machine makes in a single run. It names them as they will be named on the real disk.
pub struct KeptLogs {
    folder: LogFolder,
    /// The real folder, and a start of the name that is this run's alone.
    pub prefix: Vec<u8>,
}

impl KeptLogs {
    /// So that a script cannot fill the folder with names.
    const MOST: usize = 1000;

    pub fn new(name: &'static str) -> Option<Self> {
        let folder = tellin_native::log_folder(name);
        Some(Self {
            prefix: [
                folder.path().ok()?,
                format!("v{}-", std::process::id()).into(),
            ]
            .concat(),
            folder,
        })
    }

    pub fn copy_out(&self, runner: &mut impl Runner) -> tellin_os::Result<()> {
        let folder = &self.prefix[..self
            .prefix
            .iter()
            .rposition(|&byte| byte == b'/')
            .map_or(0, |at| at + 1)];
        let mut operate = |path: &[u8], operation| {
            runner.call(Call::File {
                path: path.to_vec().into(),
                operation,
            })
        };
        let Answer::Entries(entries) = operate(folder, FileOperation::List) else {
            return Ok(());
        };
        // The names come from the machine, which is not trusted.
        let is_plain = |name: &[u8]| {
            name.iter()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(byte))
        };
        let logs = entries.iter().filter(|entry| {
            entry.kind == Kind::File && is_plain(&entry.name) && entry.name.ends_with(b".log")
        });
        for path in logs
            .map(|entry| [folder, &entry.name].concat())
            .filter(|path| path.starts_with(&self.prefix))
            .take(Self::MOST)
        {
            if let Answer::Bytes(contents) = operate(&path, FileOperation::Read) {
                self.folder.adopt(path, &contents)?;
            }
        }
        Ok(())
    }
}

impl Folder {
    fn check(&self, path: &[u8]) -> Result<()> {
        if path.is_empty() || self.shared.borrow().contains(path) {
            Ok(())
        } else {
            Err(Error::NotFound)
        }
    }
}

impl Backend for Folder {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        self.check(path).and_then(|()| self.disk.metadata(path))
    }

    fn read_dir(&self, _: &[u8]) -> Result<Vec<Entry>> {
        Ok(self
            .shared
            .borrow()
            .iter()
            .map(|name| Entry {
                name: name.clone(),
                kind: Kind::File,
            })
            .collect())
    }

    fn open(&self, path: &[u8], intent: Intent) -> Result<Box<dyn BackendFile>> {
        self.check(path).and_then(|()| self.disk.open(path, intent))
    }
}
