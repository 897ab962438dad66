//! `/dev`. The filesystem supplies the names, and the kernel recognises them by their inode numbers.

use tellin_os::Fd;
use tellin_vfs::{Backend, BackendFile, Entry, Error, Intent, Kind, Metadata, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Device {
    Null,
    Zero,
    Full,
    Random,
    Terminal,
    /// Reads as the list of changes to the copy-on-write mounts, in JSON.
    Changes,
    /// Reads as the diff of those changes.
    Diff,
    Descriptor(Fd),
}

const DEVICES: [(&str, Device); 8] = [
    ("null", Device::Null),
    ("zero", Device::Zero),
    ("full", Device::Full),
    ("random", Device::Random),
    ("urandom", Device::Random),
    ("tty", Device::Terminal),
    ("changes", Device::Changes),
    ("diff", Device::Diff),
];
const STANDARD: [&str; 3] = ["stdin", "stdout", "stderr"];

const FIRST_LINK: u64 = 100;
const TOP: u64 = 200;
const FIRST_DESCRIPTOR: u64 = 1000;

impl Device {
    pub fn from_inode(inode: u64) -> Option<Self> {
        match inode.checked_sub(FIRST_DESCRIPTOR) {
            Some(fd) => Some(Self::Descriptor(fd.try_into().ok()?)),
            None => DEVICES
                .get((inode as usize).checked_sub(1)?)
                .map(|&(_, device)| device),
        }
    }
}

pub fn null_metadata() -> Metadata {
    Metadata::new(Kind::CharDevice, 0o666, 0, 1)
}

pub struct Devices;

fn standard_stream(path: &[u8]) -> Option<usize> {
    STANDARD.iter().position(|name| name.as_bytes() == path)
}

impl Backend for Devices {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        let descriptor = || {
            str::from_utf8(path.strip_prefix(b"fd/")?)
                .ok()?
                .parse::<u16>()
                .ok()
        };
        let (kind, mode, inode) = if path.is_empty() || path == b"fd" {
            (Kind::Directory, 0o755, TOP + path.len() as u64)
        } else if let Some(index) = DEVICES.iter().position(|(name, _)| name.as_bytes() == path) {
            (Kind::CharDevice, 0o666, index as u64 + 1)
        } else if let Some(fd) = standard_stream(path) {
            (Kind::Symlink, 0o777, FIRST_LINK + fd as u64)
        } else {
            (
                Kind::CharDevice,
                0o666,
                FIRST_DESCRIPTOR + u64::from(descriptor().ok_or(Error::NotFound)?),
            )
        };
        Ok(Metadata::new(kind, mode, 0, inode))
    }

    /// `fd` is empty here, since its entries depend on who asks.
    fn read_dir(&self, path: &[u8]) -> Result<Vec<Entry>> {
        let names = DEVICES
            .iter()
            .map(|&(name, _)| name)
            .chain(STANDARD)
            .chain(["fd"])
            .filter(|_| path.is_empty());
        names
            .map(|name| {
                Ok(Entry {
                    name: name.into(),
                    kind: self.metadata(name.as_bytes())?.kind,
                })
            })
            .collect()
    }

    fn open(&self, _: &[u8], _: Intent) -> Result<Box<dyn BackendFile>> {
        Err(Error::NoDevice)
    }

    fn read_link(&self, path: &[u8]) -> Result<Vec<u8>> {
        Ok(format!("fd/{}", standard_stream(path).ok_or(Error::Invalid)?).into_bytes())
    }
}
