//! Looks at many paths, from folders that stay open from one to the next.

use super::{Disk, convert, relative};
use crate::survey::{is_plain_query, split_query};
use crate::{Error, Result, Sight};
use cap_fs_ext::DirExt;
use cap_std::fs::Dir;

/// Deeper folders are not held open, as descriptors could run out.
const MOST_OPEN: usize = 16;
/// Once it has found so many entries, a survey leaves the rest to the next.
const MOST_ENTRIES: usize = 1 << 16;

/// The folders on the way to the latest path, each with its own path.
struct Descent<'a> {
    root: &'a Dir,
    open: Vec<(&'a [u8], Dir)>,
}

impl<'a> Descent<'a> {
    /// It follows no link.
    fn reach(&mut self, folder: &'a [u8]) -> Result<&Dir> {
        let leads_there = |path: &[u8]| matches!(folder.strip_prefix(path), Some([] | [b'/', ..]));
        while self.open.pop_if(|(path, _)| !leads_there(path)).is_some() {}
        loop {
            let (start, parent) = match self.open.last() {
                Some((path, parent)) => (path.len() + 1, parent),
                None => (0, self.root),
            };
            if start >= folder.len() {
                break;
            }
            let name = folder[start..]
                .split(|&byte| byte == b'/')
                .next()
                .unwrap_or_default();
            let child =
                parent
                    .open_dir_nofollow(relative(name))
                    .map_err(|error| match error.into() {
                        Error::Loop => Error::NotDirectory,
                        other => other,
                    })?;
            self.open.truncate(MOST_OPEN - 1);
            self.open.push((&folder[..start + name.len()], child));
        }
        Ok(self.open.last().map_or(self.root, |(_, last)| last))
    }
}

impl Disk {
    fn sight<'a>(&self, descent: &mut Descent<'a>, query: &'a [u8]) -> Result<Sight> {
        let (path, lists) = split_query(query);
        if !is_plain_query(query) {
            return Err(Error::PermissionDenied);
        } else if self.is_left_out(path) {
            return Err(Error::NotFound);
        } else if lists {
            return self
                .entries_of(path, descent.reach(path)?, b"")
                .map(Sight::Entries);
        }
        let (folder, name) = match path.iter().rposition(|&byte| byte == b'/') {
            Some(slash) => (&path[..slash], &path[slash + 1..]),
            None => (&b""[..], path),
        };
        convert(&descent.reach(folder)?.symlink_metadata(relative(name))?).map(Sight::Metadata)
    }

    pub(super) fn survey_quickly(&self, queries: &[&[u8]]) -> Vec<Result<Sight>> {
        let (root, open) = (&self.root, Vec::new());
        let (mut descent, mut sights, mut count) = (Descent { root, open }, Vec::new(), 0);
        for query in queries {
            let sight = self.sight(&mut descent, query);
            if let Ok(Sight::Entries(entries)) = &sight {
                count += entries.len();
            }
            sights.push(sight);
            if count >= MOST_ENTRIES {
                break;
            }
        }
        sights
    }
}
