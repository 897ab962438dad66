//! The files that a machine starts with, and its caller's direct access to them.

use crate::kernel::{HOME, USER, USER_ID, WORKSPACE};
use crate::protocol::{Answer, FileOperation};
use tellin_vfs::{Error, Fs, Kind, Links, Location, Result};

pub fn populate(fs: &mut Fs) -> Result<()> {
    for directory in [
        WORKSPACE,
        "/home",
        HOME,
        "/etc",
        "/opt",
        "/usr",
        "/usr/local",
        "/usr/local/bin",
        "/var",
        "/var/log",
    ] {
        fs.mkdir(directory, 0o755)?;
    }
    for directory in ["/tmp", "/var/tmp"] {
        fs.mkdir(directory, 0o1777)?;
    }
    fs.symlink(b"usr/bin", "/bin")?;
    let users = format!(
        "root:x:0:0:root:/root:/bin/bash\n{USER}:x:{USER_ID}:{USER_ID}::{HOME}:/bin/bash\n"
    );
    fs.write_file(
        "/etc/os-release",
        b"PRETTY_NAME=\"tellin virtual machine\"\nNAME=tellin\nID=tellin\n",
    )?;
    fs.write_file("/etc/passwd", users.as_bytes())?;
    fs.write_file(
        "/etc/group",
        format!("root:x:0:\n{USER}:x:{USER_ID}:\n").as_bytes(),
    )
}

pub fn operate(fs: &mut Fs, location: Location, operation: FileOperation) -> Result<Answer> {
    let is_directory = |fs: &Fs, links| {
        fs.metadata(location, links)
            .map(|found| found.kind == Kind::Directory)
    };
    match operation {
        FileOperation::Read => {
            return fs
                .read_file(location)
                .map(|bytes| Answer::Bytes(bytes.into()));
        }
        FileOperation::List => return fs.read_dir(location).map(Answer::Entries),
        FileOperation::Metadata => {
            return fs.metadata(location, Links::Follow).map(Answer::Metadata);
        }
        FileOperation::Write(bytes) => fs
            .make_parents(location)
            .and_then(|()| fs.write_file(location, &bytes)),
        FileOperation::Symlink { target } => fs
            .make_parents(location)
            .and_then(|()| fs.symlink(&target, location)),
        FileOperation::MakeDirectory { mode } => {
            match fs
                .make_parents(location)
                .and_then(|()| fs.mkdir(location, mode))
            {
                Err(Error::Exists) if is_directory(fs, Links::Follow)? => Ok(()),
                made => made,
            }
        }
        FileOperation::Remove if is_directory(fs, Links::Keep)? => fs.rmdir(location),
        FileOperation::Remove => fs.unlink(location),
    }?;
    Ok(Answer::Done)
}
