//! Messages, with descriptors, between the caller and the two processes that keep the wall.

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, send, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

/// The kernel's limit for one message.
const MOST_DESCRIPTORS: usize = 253;
type Space = [MaybeUninit<u8>; rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS))];

/// The outcome of a step, with a message for the user if it failed.
pub type Verdict<T = ()> = Result<T, String>;

pub struct Link(UnixStream);

impl AsFd for Link {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Link {
    pub fn pair() -> io::Result<(Self, Self)> {
        UnixStream::pair().map(|(first, second)| (Self(first), Self(second)))
    }

    /// Ends the link, though a forked process may still have a copy of it.
    pub fn hang_up(&self) {
        let _ = self.0.shutdown(std::net::Shutdown::Both);
    }

    pub fn send(&self, message: &impl Serialize, fds: &[BorrowedFd]) -> io::Result<()> {
        let body = postcard::to_allocvec(message).map_err(io::Error::other)?;
        let bytes = [&body.len().to_ne_bytes()[..], &body].concat();
        let mut space: Space = [MaybeUninit::uninit(); _];
        let mut rights = SendAncillaryBuffer::new(&mut space);
        if !fds.is_empty() && !rights.push(SendAncillaryMessage::ScmRights(fds)) {
            return Err(io::Error::other("there are too many mounts and ports"));
        }
        let (whole, flags) = ([IoSlice::new(&bytes)], SendFlags::NOSIGNAL);
        let mut sent = rustix::io::retry_on_intr(|| sendmsg(&self.0, &whole, &mut rights, flags))?;
        while sent < bytes.len() {
            sent += rustix::io::retry_on_intr(|| send(&self.0, &bytes[sent..], flags))?;
        }
        Ok(())
    }

    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<OwnedFd>)> {
        let mut length = [0; size_of::<usize>()];
        let mut space: Space = [MaybeUninit::uninit(); _];
        let mut rights = RecvAncillaryBuffer::new(&mut space);
        let received = rustix::io::retry_on_intr(|| {
            let start = &mut [IoSliceMut::new(&mut length)];
            recvmsg(&self.0, start, &mut rights, RecvFlags::CMSG_CLOEXEC)
        })?;
        let mut fds = Vec::new();
        for message in rights.drain() {
            if let RecvAncillaryMessage::ScmRights(rights) = message {
                fds.extend(rights);
            }
        }
        (&self.0).read_exact(&mut length[received.bytes..])?;
        let mut body = vec![0; usize::from_ne_bytes(length)];
        (&self.0).read_exact(&mut body)?;
        Ok((postcard::from_bytes(&body).map_err(io::Error::other)?, fds))
    }

    /// The other side's verdict.
    pub fn outcome<T: DeserializeOwned>(&self) -> Verdict<(T, Vec<OwnedFd>)> {
        let (verdict, fds) = self
            .receive::<Verdict<T>>()
            .map_err(|_| "the processes that keep the wall have ended")?;
        Ok((verdict?, fds))
    }
}
