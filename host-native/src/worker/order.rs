//! What the supervisor tells a shell that takes requests.

use crate::streams::FarEnds;
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use tellin_native_os::{from_io, supervision};
use tellin_os::{Errno, Fd, Result};
use tellin_session::{Bytes, Placement};

#[derive(Serialize, Deserialize)]
pub enum Order {
    Run(Assignment),
    /// After provisional work, one of its two shells gets this and goes on with the session.
    Stay,
    /// The other gets this, and ends once it has nothing to run.
    Leave,
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub script: Bytes,
    pub directory: Option<Bytes>,
    pub is_guarded: bool,
    pub placement: Placement,
    pub has_terminal: bool,
    pub has_input: bool,
}

/// Those that come with an [`Assignment`].
pub struct Descriptors {
    pub streams: FarEnds,
    /// For any work that is not plainly in the foreground: the link of the copy that the shell is to make.
    pub link_of_copy: Option<UnixStream>,
}

impl Assignment {
    /// A terminal needs a session of its own, which the earlier background jobs are not in.
    pub fn runs_in_copy(&self) -> bool {
        self.has_terminal || self.placement == Placement::Aside
    }

    /// Fails if a script has used up the descriptors that the shell is allowed.
    pub fn sort(&self, fds: Vec<OwnedFd>) -> Result<Descriptors> {
        let mut fds = fds.into_iter();
        let mut next = || fds.next().ok_or(Errno::TooManyOpenFiles);
        let outputs = vec![next()?, next()?];
        let input = self.has_input.then(&mut next).transpose()?;
        let link = (self.placement != Placement::Foreground)
            .then(next)
            .transpose()?;
        Ok(Descriptors {
            streams: FarEnds { input, outputs },
            link_of_copy: link.map(UnixStream::from),
        })
    }
}

/// In the order that [`Assignment::sort`] expects.
pub fn descriptors_for(streams: &FarEnds, link_of_copy: Option<&UnixStream>) -> Vec<Fd> {
    let outputs = streams.outputs.iter().cycle().take(2);
    let standard = outputs.chain(&streams.input).map(AsRawFd::as_raw_fd);
    standard
        .chain(link_of_copy.map(AsRawFd::as_raw_fd))
        .collect()
}

impl Order {
    pub fn send(&self, link: &UnixStream, fds: &[Fd]) -> Result<()> {
        const HEADER: usize = size_of::<usize>();
        let mut message = postcard::to_extend(self, vec![0; HEADER]).or(Err(Errno::Invalid))?;
        let length = message.len() - HEADER;
        message[..HEADER].copy_from_slice(&length.to_ne_bytes());
        supervision::send_descriptors(link, &message, fds)
    }

    pub fn receive(mut link: &UnixStream) -> Result<(Self, Vec<OwnedFd>)> {
        let mut length = [0; size_of::<usize>()];
        let (count, fds) = supervision::receive_descriptors(link, &mut length)?;
        link.read_exact(&mut length[count..]).map_err(from_io)?;
        let mut message = vec![0; usize::from_ne_bytes(length)];
        link.read_exact(&mut message).map_err(from_io)?;
        Ok((postcard::from_bytes(&message).or(Err(Errno::Invalid))?, fds))
    }
}
