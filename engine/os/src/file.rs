//! What calls on files and descriptors take and return.

pub use std::io::SeekFrom;

pub type Fd = i32;

pub const STDIN: Fd = 0;
pub const STDOUT: Fd = 1;
pub const STDERR: Fd = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenOptions {
    pub read: bool,
    pub write: bool,
    pub append: bool,
    pub truncate: bool,
    pub create: bool,
    /// With `create`: fail if the name exists, even as a dangling link.
    pub exclusive: bool,
    /// Of a new file, before the umask.
    pub mode: u32,
}

impl OpenOptions {
    pub const READ: Self = Self {
        read: true,
        write: false,
        append: false,
        truncate: false,
        create: false,
        exclusive: false,
        mode: 0o666,
    };
    pub const WRITE: Self = Self {
        read: false,
        write: true,
        ..Self::READ
    };
    pub const CREATE: Self = Self {
        create: true,
        truncate: true,
        ..Self::WRITE
    };
    pub const CREATE_NEW: Self = Self {
        create: true,
        exclusive: true,
        ..Self::WRITE
    };
    pub const APPEND: Self = Self {
        create: true,
        append: true,
        ..Self::WRITE
    };
    pub const READ_WRITE: Self = Self {
        read: true,
        create: true,
        ..Self::WRITE
    };

    pub const fn with_mode(self, mode: u32) -> Self {
        Self { mode, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Directory,
    Symlink,
    Fifo,
    Socket,
    CharDevice,
    BlockDevice,
}

/// A moment, counted from the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time {
    pub seconds: i64,
    pub nanoseconds: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Metadata {
    pub kind: FileKind,
    /// The twelve permission bits.
    pub mode: u32,
    pub size: u64,
    /// Of 512 bytes.
    pub blocks: u64,
    pub device: u64,
    pub inode: u64,
    pub links: u64,
    pub uid: u32,
    pub gid: u32,
    pub accessed: Time,
    pub modified: Time,
    pub changed: Time,
}

impl Metadata {
    pub fn is_dir(&self) -> bool {
        self.kind == FileKind::Directory
    }

    pub fn is_file(&self) -> bool {
        self.kind == FileKind::File
    }

    /// Its size without any holes.
    pub fn stored_size(&self) -> u64 {
        self.size.min(self.blocks.saturating_mul(512))
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        (self.device, self.inode) == (other.device, other.inode)
    }
}

/// What [`Os::survey`](crate::Os::survey) finds at a path.
#[derive(Clone, Debug)]
pub enum Sight {
    Metadata(Metadata),
    Entries(Vec<DirEntry>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DirEntry {
    pub name: Vec<u8>,
    /// Of the entry itself: links are not followed.
    pub kind: FileKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Execute,
}

/// What a call does when its path names a symbolic link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Links {
    Follow,
    Keep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    Shared,
    Exclusive,
    Release,
}

/// A descriptor to wait for. The end of input, a closed reader and a bad descriptor all count as ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watch {
    pub fd: Fd,
    pub writing: bool,
    pub ready: bool,
}

impl Watch {
    pub fn readable(fd: Fd) -> Self {
        Self {
            fd,
            writing: false,
            ready: false,
        }
    }

    pub fn writable(fd: Fd) -> Self {
        Self {
            fd,
            writing: true,
            ready: false,
        }
    }
}

/// The capacity of a filesystem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Space {
    pub total_bytes: u64,
    pub free_bytes: u64,
    pub total_files: u64,
    pub free_files: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Tcp,
    Udp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TerminalMode {
    pub echo: bool,
    /// Whether input arrives a line at a time.
    pub lines: bool,
}

/// Calling it changes to the directory that it marks.
pub type Bookmark = Box<dyn FnOnce() -> crate::Result<()>>;
