//! Replaces a file as git does, so that the two keep out of each other's way.

use crate::paths::folders_of;
use crate::prelude::*;
use std::rc::Rc;
use tellin_os::Fd;

/// Holds `PATH.lock`, which goes unless it is committed.
pub struct Lock {
    os: Rc<dyn Os>,
    path: Vec<u8>,
    fd: Fd,
    is_committed: bool,
}

pub fn create_folders_of(os: &dyn Os, path: &[u8]) -> Outcome {
    let missing: Vec<_> = folders_of(path)
        .rev()
        .take_while(|folder| !folder.is_empty() && os.stat(folder).is_err())
        .collect();
    for folder in missing.into_iter().rev() {
        match os.mkdir(folder, 0o777) {
            Err(Errno::Exists) => {}
            result => result.about("unable to create directory", folder)?,
        }
    }
    Ok(())
}

pub async fn write_file(
    os: &dyn Os,
    path: &[u8],
    options: OpenOptions,
    contents: &[u8],
) -> Outcome {
    let fd = os
        .open(path, options)
        .await
        .about("unable to create", path)?;
    let written = os.write_all(fd, contents).await;
    written.and(os.close(fd)).about("unable to write", path)
}

/// A file that goes when this is dropped, if it still has that name.
struct Temporary<'a>(&'a dyn Os, Vec<u8>);

impl Drop for Temporary<'_> {
    fn drop(&mut self) {
        let _ = self.0.unlink(&self.1);
    }
}

/// Writes `contents` under a name of its own in the same folder, and then renames that.
pub async fn replace_file(os: &dyn Os, path: &[u8], mode: u32, contents: &[u8]) -> Outcome {
    let mut random = [0; 8];
    os.fill_random(&mut random);
    let folder = folders_of(path).next_back().unwrap_or(b".");
    let name = joined!(folder, format!("/tmp_obj_{:x}", u64::from_le_bytes(random)));
    let temporary = Temporary(os, name);
    write_file(
        os,
        &temporary.1,
        OpenOptions::CREATE_NEW.with_mode(mode),
        contents,
    )
    .await?;
    os.rename(&temporary.1, path).about("unable to write", path)
}

impl Lock {
    pub async fn take(os: &Rc<dyn Os>, path: Vec<u8>) -> Outcome<Self> {
        let name = joined!(path, ".lock");
        create_folders_of(&**os, &name)?;
        match os.open(&name, OpenOptions::CREATE_NEW).await {
            Err(Errno::Exists) => fatal!(
                "Unable to create '{}': File exists.\n\nAnother git process seems to be running in this repository. If none is, remove the file.",
                show(&name)
            ),
            opened => Ok(Self {
                fd: opened.about("Unable to create", &name)?,
                os: os.clone(),
                path,
                is_committed: false,
            }),
        }
    }

    pub async fn commit(mut self, contents: &[u8]) -> Outcome {
        self.os
            .write_all(self.fd, contents)
            .await
            .about("unable to write", &self.path)?;
        self.os
            .rename(&joined!(self.path, ".lock"), &self.path)
            .about("unable to write", &self.path)?;
        self.is_committed = true;
        Ok(())
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.os.close(self.fd);
        if !self.is_committed {
            let _ = self.os.unlink(&joined!(self.path, ".lock"));
        }
    }
}
