//! The system calls that no library wraps safely.

#![allow(unsafe_code, reason = "this module is the boundary with the kernel")]

use rustix::mount::MountAttrFlags;
use rustix::thread::UnshareFlags;
use std::ffi::{CString, c_long};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

fn check(result: impl Into<c_long>) -> io::Result<c_long> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        result => Ok(result),
    }
}

pub fn enter_new_namespaces() -> io::Result<()> {
    let kinds = UnshareFlags::NEWUSER
        | UnshareFlags::NEWNS
        | UnshareFlags::NEWPID
        | UnshareFlags::NEWNET
        | UnshareFlags::NEWIPC
        | UnshareFlags::NEWUTS;
    // SAFETY: the table of descriptors is not among what is parted with.
    Ok(unsafe { rustix::thread::unshare_unsafe(kinds) }?)
}

/// For a process that was just forked, and that ends without returning to the owners of the other descriptors.
pub fn close_all_but(kept: &[RawFd]) -> io::Result<()> {
    let mut bounds: Vec<u32> = kept.iter().map(|fd| fd.cast_unsigned()).collect();
    bounds.sort_unstable();
    let mut first = 0;
    for bound in bounds.into_iter().chain([u32::MAX]) {
        if first < bound {
            // SAFETY: the call takes no pointer, and the caller has given up these descriptors.
            check(unsafe { libc::syscall(libc::SYS_close_range, first, bound - 1, 0) })?;
        }
        first = bound.saturating_add(1);
    }
    Ok(())
}

/// Makes `fds` the descriptors from 0 up, and executes `path`. None of them may have such a number yet.
pub fn execute(path: &CString, args: &[CString], env: &[CString], fds: &[OwnedFd]) -> io::Error {
    let pointers = |list: &[CString]| -> Vec<_> {
        let all = list.iter().map(|text| text.as_ptr());
        all.chain([std::ptr::null()]).collect()
    };
    for (number, fd) in (0..).zip(fds) {
        // SAFETY: whatever had the number is not used again.
        if let Err(error) = check(unsafe { libc::dup2(fd.as_raw_fd(), number) }) {
            return error;
        }
    }
    // SAFETY: both lists end with a null, and point to strings that outlive the call.
    unsafe {
        libc::execve(
            path.as_ptr(),
            pointers(args).as_ptr(),
            pointers(env).as_ptr(),
        )
    };
    io::Error::last_os_error()
}

/// Adds to the restrictions on a mount, and on those below it.
pub fn restrict_mounts(top: impl AsFd, added: MountAttrFlags) -> io::Result<()> {
    restrict(top.as_fd(), added, libc::AT_RECURSIVE)
}

/// Leaves the mounts below it as they are.
pub fn make_read_only(mount: impl AsFd) -> io::Result<()> {
    restrict(mount.as_fd(), MountAttrFlags::MOUNT_ATTR_RDONLY, 0)
}

fn restrict(mount: BorrowedFd, added: MountAttrFlags, flags: libc::c_int) -> io::Result<()> {
    let attributes = libc::mount_attr {
        attr_set: added.bits().into(),
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    let (fd, size) = (mount.as_raw_fd(), size_of_val(&attributes));
    let flags = flags | libc::AT_EMPTY_PATH;
    // SAFETY: the pointers are to a string, and to a structure of the size given.
    check(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            fd,
            c"".as_ptr(),
            flags,
            &raw const attributes,
            size,
        )
    })
    .map(drop)
}

pub fn raise_loopback() -> io::Result<()> {
    use rustix::net::{AddressFamily, SocketType, socket};
    let socket = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: the structure holds only integers and a pointer, for all of which zero is valid.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    (request.ifr_name[0], request.ifr_name[1]) = (b'l' as _, b'o' as _);
    request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_LOOPBACK | libc::IFF_RUNNING) as _;
    // SAFETY: this request reads one such structure.
    check(unsafe {
        libc::ioctl(
            socket.as_raw_fd(),
            libc::SIOCSIFFLAGS as _,
            &raw const request,
        )
    })
    .map(drop)
}

pub fn ignore(signals: &[libc::c_int]) {
    for &signal in signals {
        // SAFETY: no handler is installed.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

/// Returns the descriptor on which the calls arrive that `program` passes on.
pub fn install_filter(program: &[libc::sock_filter]) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog {
        len: program.len() as _,
        filter: program.as_ptr().cast_mut(),
    };
    let install = |flags: libc::c_ulong| {
        // Where this flag is missing, some kernels slow the process down against an attack that is not ours to stop.
        let flags =
            flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: the kernel only reads the program, whose length is given.
        check(unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            )
        })
    };
    // Since Linux 5.19, a signal need not interrupt a call that is being attended to.
    let fd = install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(0))?;
    // SAFETY: the descriptor is new.
    Ok(unsafe { OwnedFd::from_raw_fd(fd as RawFd) })
}

pub fn receive_call(listener: BorrowedFd) -> io::Result<libc::seccomp_notif> {
    // SAFETY: the structure holds only integers, and the kernel wants them zero.
    let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
    // SAFETY: this request fills one such structure.
    check(unsafe {
        libc::ioctl(
            listener.as_raw_fd(),
            libc::SECCOMP_IOCTL_NOTIF_RECV,
            &raw mut call,
        )
    })?;
    Ok(call)
}

/// Without an `outcome`, the kernel makes the call itself.
pub fn answer_call(listener: BorrowedFd, id: u64, outcome: Option<rustix::io::Result<()>>) {
    let mut answer = libc::seccomp_notif_resp {
        id,
        val: 0,
        error: 0,
        flags: 0,
    };
    match outcome {
        None => answer.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as _,
        Some(Err(error)) => answer.error = -error.raw_os_error(),
        Some(Ok(())) => {}
    }
    // SAFETY: this request reads one such structure. It fails only if the caller has been killed.
    unsafe {
        libc::ioctl(
            listener.as_raw_fd(),
            libc::SECCOMP_IOCTL_NOTIF_SEND,
            &raw mut answer,
        )
    };
}
