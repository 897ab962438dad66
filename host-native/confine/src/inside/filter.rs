//! The system calls that reach past namespaces, or that open much of the kernel to attack.

use crate::link::Verdict;
use crate::refusal::Context;
use crate::sys;
use libc::{
    BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, EAFNOSUPPORT,
    ENOSYS, EPERM, SECCOMP_RET_ALLOW, SECCOMP_RET_ERRNO, SECCOMP_RET_USER_NOTIF, c_long,
    sock_filter,
};
use std::mem::offset_of;
use std::os::fd::OwnedFd;

/// As the kernel's audit numbers them. On each, the low half of an argument comes first.
const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xc000_003e)
} else if cfg!(all(target_arch = "aarch64", target_endian = "little")) {
    Some(0xc000_00b7)
} else {
    None
};
/// The calls of x32 have numbers from here up.
const OTHER_CONVENTION: u32 = 0x4000_0000;

const FORBIDDEN: [c_long; 8] = [
    // A process inherits its keyrings, whatever its namespaces.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_setns,
    libc::SYS_syslog,
    libc::SYS_userfaultfd,
];
/// A filter cannot see what these are asked for. Programs fall back on the calls that came before them.
const ABSENT: [c_long; 2] = [libc::SYS_clone3, libc::SYS_io_uring_setup];
/// Some others, such as that of a virtual machine's host, know no namespaces.
const SOCKET_FAMILIES: [i32; 4] = [
    libc::AF_UNIX,
    libc::AF_INET,
    libc::AF_INET6,
    libc::AF_NETLINK,
];
pub const RENAMES: &[c_long] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rename,
    RENAMEAT,
    libc::SYS_renameat2,
];
#[cfg(not(target_arch = "aarch64"))]
pub const RENAMEAT: c_long = libc::SYS_renameat;
#[cfg(target_arch = "aarch64")]
pub const RENAMEAT: c_long = 38;

fn instruction(code: u32, k: u32, [jt, jf]: [u8; 2]) -> sock_filter {
    let code = code as u16;
    sock_filter { code, jt, jf, k }
}

fn load(offset: usize) -> sock_filter {
    instruction(BPF_LD | BPF_W | BPF_ABS, offset as u32, [0, 0])
}

fn give(action: u32) -> sock_filter {
    instruction(BPF_RET | BPF_K, action, [0, 0])
}

fn fail(error: i32) -> u32 {
    SECCOMP_RET_ERRNO | error as u32
}

/// Runs `then`, which ends the program, only if what was loaded passes `test` against `value`.
fn when(test: u32, value: u32, then: &[sock_filter]) -> Vec<sock_filter> {
    [
        &[instruction(
            BPF_JMP | test | BPF_K,
            value,
            [0, then.len() as u8],
        )],
        then,
    ]
    .concat()
}

/// For `call`: the action is `matched` if the argument passes `test` against any of `values`.
fn by_argument(
    call: c_long,
    argument: usize,
    test: u32,
    values: &[u32],
    [matched, otherwise]: [u32; 2],
) -> Vec<sock_filter> {
    let mut body = vec![load(offset_of!(libc::seccomp_data, args) + 8 * argument)];
    body.extend(
        values
            .iter()
            .flat_map(|&value| when(test, value, &[give(matched)])),
    );
    body.push(give(otherwise));
    when(BPF_JEQ, call as u32, &body)
}

fn rules() -> Vec<sock_filter> {
    let mut rules = vec![load(offset_of!(libc::seccomp_data, nr))];
    rules.extend(when(BPF_JGE, OTHER_CONVENTION, &[give(fail(ENOSYS))]));
    for (calls, action) in [
        (&FORBIDDEN[..], fail(EPERM)),
        (&ABSENT, fail(ENOSYS)),
        (RENAMES, SECCOMP_RET_USER_NOTIF),
    ] {
        rules.extend(
            calls
                .iter()
                .flat_map(|&call| when(BPF_JEQ, call as u32, &[give(action)])),
        );
    }
    let forbidden = [fail(EPERM), SECCOMP_RET_ALLOW];
    let typing = [libc::TIOCSTI as u32, libc::TIOCLINUX as u32];
    rules.extend(by_argument(libc::SYS_ioctl, 1, BPF_JEQ, &typing, forbidden));
    // A user namespace comes with every capability in it.
    for call in [libc::SYS_clone, libc::SYS_unshare] {
        rules.extend(by_argument(
            call,
            0,
            BPF_JSET,
            &[libc::CLONE_NEWUSER as u32],
            forbidden,
        ));
    }
    for call in [libc::SYS_socket, libc::SYS_socketpair] {
        let (families, only) = (
            SOCKET_FAMILIES.map(i32::cast_unsigned),
            [SECCOMP_RET_ALLOW, fail(EAFNOSUPPORT)],
        );
        rules.extend(by_argument(call, 0, BPF_JEQ, &families, only));
    }
    rules.push(give(SECCOMP_RET_ALLOW));
    rules
}

/// Returns the descriptor on which renames arrive.
pub fn install() -> Verdict<OwnedFd> {
    let architecture = ARCHITECTURE.ok_or("it needs an x86-64 or 64-bit Arm processor")?;
    let mut program = vec![load(offset_of!(libc::seccomp_data, arch))];
    program.extend(when(BPF_JEQ, architecture, &rules()));
    program.push(give(fail(ENOSYS)));
    sys::install_filter(&program).cannot("filter system calls with seccomp")
}
