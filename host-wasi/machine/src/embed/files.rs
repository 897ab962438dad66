//! A shell's files, as the embedder reaches them.

use super::{Error, Result, Shell, check, unexpected};
use crate::Runner;
use crate::protocol::{Answer, Call, FileOperation};
use tellin_vfs::{Entry, Metadata};

impl<R: Runner> Shell<R> {
    /// Here and below, a relative path starts at the shell's directory.
    pub fn read_file(&mut self, path: impl AsRef<[u8]>) -> Result<Vec<u8>> {
        let Answer::Bytes(bytes) = self.file(path, FileOperation::Read)? else {
            return Err(unexpected());
        };
        Ok(bytes.into_vec())
    }

    /// Makes or replaces a file, and makes its parents.
    pub fn write_file(
        &mut self,
        path: impl AsRef<[u8]>,
        contents: impl Into<Vec<u8>>,
    ) -> Result<()> {
        self.file(path, FileOperation::Write(contents.into().into()))
            .map(drop)
    }

    /// Makes a directory and its parents.
    pub fn create_dir(&mut self, path: impl AsRef<[u8]>) -> Result<()> {
        self.file(path, FileOperation::MakeDirectory { mode: 0o755 })
            .map(drop)
    }

    /// The entries, sorted by name.
    pub fn read_dir(&mut self, path: impl AsRef<[u8]>) -> Result<Vec<Entry>> {
        let Answer::Entries(entries) = self.file(path, FileOperation::List)? else {
            return Err(unexpected());
        };
        Ok(entries)
    }

    pub fn metadata(&mut self, path: impl AsRef<[u8]>) -> Result<Metadata> {
        let Answer::Metadata(found) = self.file(path, FileOperation::Metadata)? else {
            return Err(unexpected());
        };
        Ok(found)
    }

    /// Removes a file, a link or an empty directory.
    pub fn remove(&mut self, path: impl AsRef<[u8]>) -> Result<()> {
        self.file(path, FileOperation::Remove).map(drop)
    }

    /// The files and the shell's state, for [`Builder::restore`](super::Builder::restore) or `tellin --load`.
    pub fn snapshot(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.host
            .runner()
            .snapshot(&mut bytes)
            .map_err(|error| Error::Other(error.to_string()))?;
        Ok(bytes)
    }

    fn file(&mut self, path: impl AsRef<[u8]>, operation: FileOperation) -> Result<Answer> {
        check(
            self.host.call(Call::File {
                path: path.as_ref().to_vec().into(),
                operation,
            }),
            path.as_ref(),
        )
    }
}
