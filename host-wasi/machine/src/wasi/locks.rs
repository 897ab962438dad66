//! Locks on whole files, as `flock` takes them, and on ranges of bytes, as `fcntl` does.

use super::Process;
use super::memory::Address;
use std::ops::Range;
use std::time::Duration;
use tellin_os::{Errno, Fd, Lock, Os, Pid, Result};

/// Nothing wakes a process when a lock comes free, since the holder may be outside the machine.
pub const RETRY: Duration = Duration::from_millis(5);
const MOST_RANGES: usize = 1 << 14;

const KINDS: [Lock; 3] = [Lock::Release, Lock::Shared, Lock::Exclusive];
const WAIT: u32 = 1;
const TEST: u32 = 2;
/// In place of a range's end.
const ENDLESS: i64 = -1;

#[derive(Clone, Debug, PartialEq, Eq)]
struct Held {
    /// A device and an inode.
    file: (u64, u64),
    holder: Pid,
    kind: Lock,
    bytes: Range<i64>,
}

impl Held {
    fn overlaps(&self, other: &Self) -> bool {
        self.file == other.file
            && self.bytes.start < other.bytes.end
            && other.bytes.start < self.bytes.end
    }
}

/// They hold among the programs of one machine.
#[derive(Default)]
pub struct RangeLocks(Vec<Held>);

impl RangeLocks {
    fn obstacle_to(&self, wanted: &Held) -> Option<&Held> {
        let excludes = |held: &Held| [held.kind, wanted.kind].contains(&Lock::Exclusive);
        self.0.iter().find(|held| {
            wanted.kind != Lock::Release
                && held.holder != wanted.holder
                && held.overlaps(wanted)
                && excludes(held)
        })
    }

    /// It takes the place of whatever its holder had on those bytes.
    fn take(&mut self, wanted: &Held) -> Result<()> {
        if self.obstacle_to(wanted).is_some() {
            return Err(Errno::WouldBlock);
        }
        if self.0.len() >= MOST_RANGES && wanted.kind != Lock::Release {
            return Err(Errno::NoMemory);
        }
        let is_replaced = |held: &mut Held| held.holder == wanted.holder && held.overlaps(wanted);
        for held in Vec::from_iter(self.0.extract_if(.., is_replaced)) {
            let rests = [
                held.bytes.start..wanted.bytes.start,
                wanted.bytes.end..held.bytes.end,
            ];
            let rests = rests.into_iter().filter(|bytes| !bytes.is_empty());
            self.0.extend(rests.map(|bytes| Held { bytes, ..held }));
        }
        self.0
            .extend((wanted.kind != Lock::Release).then(|| wanted.clone()));
        Ok(())
    }

    pub fn release_all(&mut self, holder: Pid) {
        self.0.retain(|held| held.holder != holder);
    }
}

fn kind_numbered(number: i64) -> Result<Lock> {
    let kind = usize::try_from(number).ok().and_then(|at| KINDS.get(at));
    kind.copied().ok_or(Errno::Invalid)
}

impl Process {
    async fn acquire(&mut self, action: u32, attempt: impl Fn(&Self) -> Result<()>) -> Result<()> {
        loop {
            match attempt(self) {
                Err(Errno::WouldBlock) if action == WAIT => {}
                result => return result,
            }
            let deadline = Some(self.own.monotonic() + RETRY);
            self.wait_for(|os| os.poll_ready(&mut [], deadline)).await?;
        }
    }

    pub(super) async fn lock_file(&mut self, fd: Fd, kind: u32, action: u32) -> Result<()> {
        let kind = kind_numbered(kind.into())?;
        self.acquire(action, |process| process.os().try_lock(fd, kind))
            .await
    }

    pub(super) async fn lock_range(&mut self, fd: Fd, lock: Address, action: u32) -> Result<()> {
        let [kind, start, end] = self.instance.read_numbers(lock)?;
        let found = self.os().fstat(fd)?;
        let wanted = Held {
            file: (found.device, found.inode),
            holder: self.os().pid(),
            kind: kind_numbered(kind)?,
            bytes: start..if end == ENDLESS { i64::MAX } else { end },
        };
        if start < 0 || wanted.bytes.is_empty() {
            return Err(Errno::Invalid);
        }
        if action != TEST {
            let take = |process: &Self| process.locks.borrow_mut().take(&wanted);
            return self.acquire(action, take).await;
        }
        let fields = match self.locks.borrow().obstacle_to(&wanted) {
            None => [0, start, end, 0],
            Some(held) => [
                1 + i64::from(held.kind == Lock::Exclusive),
                held.bytes.start,
                Some(held.bytes.end)
                    .filter(|&end| end != i64::MAX)
                    .unwrap_or(ENDLESS),
                held.holder.into(),
            ],
        };
        self.instance.write_numbers(lock, &fields);
        Ok(())
    }

    /// As POSIX has it, closing any descriptor of a file gives up all the process's locks on that file.
    pub(super) fn release_range_locks(&self, fd: Fd) {
        let (locks, holder) = (&mut self.locks.borrow_mut().0, self.os().pid());
        if locks.iter().any(|held| held.holder == holder)
            && let Ok(found) = self.os().fstat(fd)
        {
            locks.retain(|held| (held.holder, held.file) != (holder, (found.device, found.inode)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releasing_the_middle_of_a_range_leaves_its_ends_held() {
        let mut locks = RangeLocks::default();
        let mut take = |holder, kind, bytes| {
            let file = (1, 1);
            let wanted = Held {
                file,
                holder,
                kind,
                bytes,
            };
            locks.take(&wanted).is_ok()
        };
        assert!(take(1, Lock::Exclusive, 0..30) && take(1, Lock::Release, 10..20));
        assert!(take(2, Lock::Shared, 10..20) && take(1, Lock::Shared, 10..15));
        assert!(!take(2, Lock::Shared, 9..10) && !take(2, Lock::Shared, 20..21));
        assert!(!take(2, Lock::Exclusive, 14..16) && take(2, Lock::Exclusive, 15..20));
    }
}
