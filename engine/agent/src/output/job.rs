//! The log of a background job. The job writes to the file itself, so what it printed is there the moment it ends.

use super::{LARGEST_LOG, LogFolder};
use std::rc::Rc;
use std::time::Duration;
use tellin_os::{Fd, Lock, OpenOptions, Os, Result, SeekFrom};

/// What a cut keeps. The room between them and the limit makes cuts rare.
const KEPT_START: u64 = LARGEST_LOG / 2;
const KEPT_END: usize = 1 << 20;
const MOST_COPIES: usize = 16;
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
    if needs_keeper && os.try_lock(fd, Lock::Shared).is_ok() {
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

/// The job may be writing meanwhile. Its end is copied again if it has moved, since that is the part that matters most.
async fn cut(os: &dyn Os, name: &str, fd: Fd) -> Result<()> {
    let notice = format!(
        "\n[{name}: output omitted here, as a log holds at most {} MiB]\n",
        LARGEST_LOG >> 20
    );
    let (mut end, mut length) = (vec![0; KEPT_END], KEPT_START);
    for _ in 0..MOST_COPIES {
        let size = os.seek(fd, SeekFrom::End(-(KEPT_END as i64)))? + KEPT_END as u64;
        let count = os.read(fd, &mut end).await?;
        os.seek(fd, SeekFrom::Start(KEPT_START))?;
        os.write_all(fd, &[notice.as_bytes(), &end[..count]].concat())
            .await?;
        length = KEPT_START + (notice.len() + count) as u64;
        if os.fstat(fd)?.size == size {
            break;
        }
    }
    os.truncate(fd, length)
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
        let before = std::mem::replace(&mut size, os.fstat(fd)?.size);
        if size > LARGEST_LOG {
            cut(os, name, fd).await?;
        }
        if is_done {
            return Ok(());
        }
        os.sleep(if size.abs_diff(before) > KEPT_END as u64 {
            SHORTEST_WAIT
        } else {
            LONGEST_WAIT
        })
        .await;
    }
}
