//! The log of a background job. The job writes to the file itself, so what it printed is there the moment it ends.

use super::{LARGEST_LOG, LogFolder};
use std::rc::Rc;
use std::time::Duration;
use tellin_os::{Errno, Fd, Lock, OpenOptions, Os, Result, SeekFrom};
use tellin_text::stream::Reader;

/// What a cut keeps. The room between them and the limit makes cuts rare.
const KEPT_START: u64 = LARGEST_LOG / 2;
const KEPT_END: usize = 1 << 20;
/// A multiple of any filesystem's block size.
const WHOLE_BLOCKS: u64 = 1 << 20;
const SHORTEST_WAIT: Duration = Duration::from_millis(10);
const LONGEST_WAIT: Duration = Duration::from_millis(100);

/// Makes the log, and starts a process that keeps it within the size limit. Returns its descriptor and path.
pub async fn create(os: &Rc<dyn Os>, folder: &LogFolder) -> Result<(Fd, Vec<u8>)> {
    let (fd, path) = folder.create_file("job")?;
    let notice = format!(
        "\n[{}: output omitted here, to leave room on the disk]\n",
        folder.name()
    );
    let needs_keeper = !os.bound_log(fd, notice.as_bytes());
    // The lock lasts until every copy of the job's descriptor is closed.
    let is_locked = os.try_lock(fd, Lock::Shared).is_ok();
    if is_locked && needs_keeper {
        let (name, path) = (folder.name(), path.clone());
        // Through a process that ends at once, so that the keeper is no child for the script to wait for.
        let middle = os.fork(Box::new(move |os| {
            let open = os.read_dir(b"/dev/fd").unwrap_or_default();
            open.iter()
                .filter_map(|fd| str::from_utf8(&fd.name).ok()?.parse().ok())
                .for_each(|fd| _ = os.close(fd));
            let keeper = os.fork(Box::new(move |os| {
                Box::pin(async move { keep(&*os, name, &path).await.map_or(1, |()| 0) })
            }));
            Box::pin(std::future::ready(i32::from(keeper.is_err())))
        }));
        if let Ok(middle) = middle {
            let _ = os.wait(middle).await;
        }
    }
    Ok((fd, path))
}

/// The log, open for reading, if nothing can write to it any more and it is too small to have been cut.
pub async fn open_if_complete(os: &Rc<dyn Os>, path: &[u8]) -> Option<Reader> {
    let log = Reader::open(os, path).await.ok()?;
    let lock = |kind| os.try_lock(log.fd(), kind);
    // The keeper takes the exclusive lock too, once the job has let go of its own, and ends soon after.
    let is_complete = lock(Lock::Exclusive).is_ok()
        || lock(Lock::Shared) == Err(Errno::WouldBlock)
        || lock(Lock::Exclusive).is_ok();
    // The keeper must be able to see the same.
    let _ = lock(Lock::Release);
    (is_complete && os.fstat(log.fd()).ok()?.size < KEPT_START).then_some(log)
}

fn notice(name: &str) -> String {
    let limit = LARGEST_LOG >> 20;
    format!("\n[{name}: output omitted here, as a log holds at most {limit} MiB]\n")
}

/// While the job may be writing. Truncating would drop whatever it had added since the last look at the size, so the
/// filesystem is asked to take out the middle.
async fn discard_middle(os: &dyn Os, name: &str, fd: Fd, size: u64) -> Result<()> {
    let end_of_middle = (size - KEPT_END as u64) / WHOLE_BLOCKS * WHOLE_BLOCKS;
    os.discard(fd, KEPT_START..end_of_middle)?;
    let notice = notice(name);
    os.seek(fd, SeekFrom::Start(KEPT_START - notice.len() as u64))?;
    os.write_all(fd, notice.as_bytes()).await
}

/// Once the job has ended. It also closes any hole that [`discard_middle`] has left.
async fn cut(os: &dyn Os, name: &str, fd: Fd) -> Result<()> {
    let mut end = vec![0; KEPT_END];
    os.seek(fd, SeekFrom::End(-(KEPT_END as i64)))?;
    let count = os.read(fd, &mut end).await?;
    let notice = notice(name);
    os.seek(fd, SeekFrom::Start(KEPT_START - notice.len() as u64))?;
    os.write_all(fd, &[notice.as_bytes(), &end[..count]].concat())
        .await?;
    os.truncate(fd, KEPT_START + count as u64)
}

async fn keep(os: &dyn Os, name: &str, path: &[u8]) -> Result<()> {
    let fd = os
        .open(
            path,
            OpenOptions {
                read: true,
                ..OpenOptions::WRITE
            },
        )
        .await?;
    os.chdir(b"/")?;
    let mut size = 0;
    loop {
        let is_done = os.try_lock(fd, Lock::Exclusive).is_ok();
        let log = os.fstat(fd)?;
        let before = std::mem::replace(&mut size, log.size);
        match (is_done, size > LARGEST_LOG) {
            (true, true) => return cut(os, name, fd).await,
            (true, false) => return Ok(()),
            // Where the filesystem cannot do this, the log is cut only when the job ends.
            (false, true) if log.stored_size() > LARGEST_LOG => {
                _ = discard_middle(os, name, fd, size).await
            }
            (false, _) => {}
        }
        os.sleep(if size.abs_diff(before) > KEPT_END as u64 {
            SHORTEST_WAIT
        } else {
            LONGEST_WAIT
        })
        .await;
    }
}
