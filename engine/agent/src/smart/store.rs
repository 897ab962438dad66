//! Short IDs for raw logs: each is a symbolic link in the user's cache. It takes no lock, so it never waits.

use crate::files::make_parents;
use std::rc::Rc;
use tellin_os::{Errno, Os, Result};

pub struct Store {
    os: Rc<dyn Os>,
    /// With a final slash.
    folder: Vec<u8>,
}

impl Store {
    /// `None` if the variables name no place for it.
    pub fn locate(os: Rc<dyn Os>, variable: impl Fn(&str) -> Option<Vec<u8>>) -> Option<Self> {
        let folder = |name, rest: &str| {
            Some(
                [
                    &variable(name).filter(|path| path.starts_with(b"/"))?,
                    rest.as_bytes(),
                ]
                .concat(),
            )
        };
        let folder = folder("XDG_CACHE_HOME", "/tellin/logs/")
            .or_else(|| folder("HOME", "/.cache/tellin/logs/"))?;
        Some(Self { os, folder })
    }

    pub(super) fn register(&self, log: &[u8]) -> Result<String> {
        let mut random = [0; 4];
        self.os.fill_random(&mut random);
        if random[0] < 16 {
            self.forget_expired();
        }
        let id = format!("{:08x}", u32::from_le_bytes(random));
        let link = [&self.folder, id.as_bytes()].concat();
        make_parents(&*self.os, &link, 0o700)?;
        self.os.symlink(log, &link).map(|()| id)
    }

    fn forget_expired(&self) {
        for entry in self.os.read_dir(&self.folder).unwrap_or_default() {
            let link = [&self.folder[..], &entry.name].concat();
            if self.os.stat(&link) == Err(Errno::NotFound) {
                let _ = self.os.unlink(&link);
            }
        }
    }

    /// The path of the log, if it is still there.
    pub(super) fn find(&self, id: &[u8]) -> Option<Vec<u8>> {
        let link = id
            .iter()
            .all(u8::is_ascii_hexdigit)
            .then(|| [&self.folder, id].concat())?;
        self.os
            .read_link(&link)
            .ok()
            .filter(|log| self.os.stat(log).is_ok())
    }
}
