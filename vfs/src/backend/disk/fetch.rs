//! Opens and reads a small file with few system calls.

use super::{Disk, relative};
use crate::{BackendFile, Fetched, Intent, Kind, LARGEST_FETCH};

impl Disk {
    pub(super) fn fetch_regular(&self, path: &[u8]) -> Option<Fetched> {
        if self.is_left_out(path) || !self.seems_regular(path)? {
            return None;
        }
        let file = self.open_unchecked(path, Intent::Read).ok()?;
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
