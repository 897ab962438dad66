//! The listening socket.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use tellin_native_os::{NativeOs, from_io, supervision};
use tellin_os::{Os, STDIN};

/// Fails with a message if `path` cannot name a socket.
pub fn check_length(path: &Path) -> Result<(), String> {
    let length = path.as_os_str().len();
    let message = |_| {
        format!(
            "{}: the path is too long for a socket ({length} bytes; keep it under 100)",
            path.display()
        )
    };
    SocketAddr::from_pathname(path).map(drop).map_err(message)
}

/// Its file is removed when it is dropped.
pub struct Socket {
    pub listener: UnixListener,
    path: PathBuf,
    inode: u64,
}

fn bind_privately(path: &Path) -> io::Result<UnixListener> {
    let mask = NativeOs.umask(0o177);
    let bound = UnixListener::bind(path);
    NativeOs.umask(mask);
    bound
}

impl Socket {
    /// Replaces a socket that nobody listens on, and nothing else.
    pub fn listen(path: &Path) -> Result<Self, String> {
        check_length(path)?;
        let failed = |error| format!("{}: {}", path.display(), from_io(error));
        if let Ok(found) = fs::symlink_metadata(path) {
            if !found.file_type().is_socket() {
                return Err(format!(
                    "{}: it exists, and is not a socket",
                    path.display()
                ));
            }
            match UnixStream::connect(path) {
                Ok(_) => {
                    return Err(format!(
                        "{}: a server is already listening there",
                        path.display()
                    ));
                }
                Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
                    fs::remove_file(path).map_err(failed)?
                }
                Err(error) => return Err(failed(error)),
            }
        }
        let listener = bind_privately(path).map_err(failed)?;
        listener.set_nonblocking(true).map_err(failed)?;
        Ok(Self {
            listener,
            path: path.into(),
            inode: fs::symlink_metadata(path).map_err(failed)?.ino(),
        })
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // Another server may have taken the name since.
        if fs::symlink_metadata(&self.path).is_ok_and(|found| found.ino() == self.inode) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// The connection that a parent has given as standard input. No command may inherit it.
pub fn take_from_stdin() -> Result<UnixStream, String> {
    let copy = std::io::stdin().as_fd().try_clone_to_owned();
    let stream = (copy.map(UnixStream::from).ok())
        .filter(|stream| stream.peer_addr().is_ok())
        .ok_or("--serve - needs a connected Unix socket as its standard input")?;
    supervision::point_at_null(&[STDIN]).map_err(|error| format!("/dev/null: {error}"))?;
    Ok(stream)
}
