//! Opens and reads small files with few system calls.

use super::{Disk, DiskFile, convert, relative};
use crate::{BackendFile, Fetched, Intent, Kind, LARGEST_FETCH, LONGEST_RUN, Metadata, join};
use cap_std::fs::Dir;

/// A run ends once it holds so many bytes.
const MOST_BYTES: usize = 192 << 10;

impl Disk {
    pub(super) fn fetch_regular(&self, path: &[u8]) -> Option<Fetched> {
        if self.is_left_out(path) || !self.seems_regular(path)? {
            return None;
        }
        self.take_in(path, self.open_unchecked(path, Intent::Read).ok()?)
    }

    /// Reads the file that is open at `path`, unless it is hidden.
    fn take_in(&self, path: &[u8], file: DiskFile) -> Option<Fetched> {
        let metadata = file.metadata().ok()?;
        if metadata.kind != Kind::File {
            return None;
        }
        let whole = read_whole(&file, metadata.size).map(|contents| (metadata, contents));
        let to_look_into: &dyn BackendFile = whole.as_ref().map_or(&file, |whole| whole);
        self.check_shown(path, &metadata, Some(to_look_into)).ok()?;
        Some(Fetched {
            file: Box::new(file),
            metadata,
            contents: whole.map(|(_, contents)| contents),
        })
    }

    /// Merely to open a FIFO or a device has effects. The folder that is kept open may since have moved, so it serves
    /// for nothing but this question.
    fn seems_regular(&self, path: &[u8]) -> Option<bool> {
        let (folder, name) = match path.iter().rposition(|&byte| byte == b'/') {
            Some(slash) => (&path[..slash], &path[slash + 1..]),
            None => (&b""[..], path),
        };
        let mut latest = self.latest_folder.borrow_mut();
        latest.take_if(|(known, _)| known != folder);
        if latest.is_none() {
            *latest = Some((folder.into(), self.root.open_dir(relative(folder)).ok()?));
        }
        let found = latest.as_ref()?.1.symlink_metadata(relative(name));
        Some(found.ok()?.is_file())
    }

    /// What `each` makes of `names`, until one is not a regular file or it declines. The folder is found beneath the
    /// root for this run alone, so it cannot have been moved out beforehand.
    fn run<T>(
        &self,
        folder: &[u8],
        names: &[&[u8]],
        mut each: impl FnMut(&Dir, &[u8], Metadata) -> Option<T>,
    ) -> Vec<T> {
        let Ok(opened) = self.root.open_dir(relative(folder)) else {
            return Vec::new();
        };
        let visit = |&name: &&[u8]| {
            let is_left_out = !self.left_out.is_empty() && self.is_left_out(&join(folder, name));
            if is_left_out || name.contains(&b'/') {
                return None;
            }
            let found = convert(&opened.symlink_metadata(relative(name)).ok()?).ok()?;
            (found.kind == Kind::File).then(|| each(&opened, name, found))?
        };
        names.iter().take(LONGEST_RUN).map_while(visit).collect()
    }

    pub(super) fn look_at_run(&self, folder: &[u8], names: &[&[u8]]) -> Vec<Metadata> {
        self.run(folder, names, |_, _, found| Some(found))
    }

    pub(super) fn fetch_regular_run(&self, folder: &[u8], names: &[&[u8]]) -> Vec<Fetched> {
        let mut bytes = 0;
        self.run(folder, names, |opened, name, _| {
            if bytes >= MOST_BYTES {
                return None;
            }
            let file = DiskFile::open(opened, name, Intent::Read).ok()?;
            let fetched = self.take_in(&join(folder, name), file)?;
            bytes += fetched.contents.as_ref().map_or(0, Vec::len);
            Some(fetched)
        })
    }
}

/// `None` also if it does not have the size that it claims, as when it is growing.
fn read_whole(file: &dyn BackendFile, size: u64) -> Option<Vec<u8>> {
    if size > LARGEST_FETCH {
        return None;
    }
    let mut contents = vec![0; size as usize + 1];
    let count = file.read_at(0, &mut contents).ok()?;
    contents.truncate(count);
    (count as u64 == size).then_some(contents)
}
