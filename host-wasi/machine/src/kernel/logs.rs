//! Keeps the logs of background jobs from filling the filesystem.

use super::descriptors::Description;
use super::{Kernel, convert};
use tellin_os::Result;
use tellin_vfs::Handle;

/// A log may take one part in this many of the room that is left, so no number of them uses it all.
const SHARE: u64 = 32;
const SMALLEST_LIMIT: u64 = 4096;

impl Kernel {
    /// Cuts the middle out of a log that has outgrown its share, and puts `notice` there.
    pub(super) fn bound_log(
        &mut self,
        log: &Description,
        handle: &Handle,
        notice: &[u8],
    ) -> Result<()> {
        let size = log.offset.get();
        let free = self.fs.quota().bytes.saturating_sub(self.fs.usage().bytes);
        let limit = (free.saturating_add(size) / SHARE).max(SMALLEST_LIMIT);
        if size <= limit {
            return Ok(());
        }
        // The room that this leaves makes cuts rare. The start is rounded, or as the limit drifts a cut would fall
        // within the notice of the one before.
        let (kept_start, kept_end) = (1 << (limit / 2).ilog2(), limit / 8);
        let mut end = vec![0; kept_end as usize];
        let count = self
            .fs
            .read_at(handle, size - kept_end, &mut end)
            .map_err(convert::errno)?;
        self.fs
            .set_len(handle, kept_start)
            .map_err(convert::errno)?;
        self.fs
            .write_at(handle, kept_start, &[notice, &end[..count]].concat())
            .map(drop)
            .map_err(convert::errno)
    }
}
