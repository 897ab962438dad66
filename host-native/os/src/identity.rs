//! Users, groups and the machine's names.

use nix::unistd;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStringExt;
use tellin_os::{Credentials, System, User, UserKey};

pub fn credentials() -> Credentials {
    // SAFETY: with a size of 0 the call only counts.
    let count = unsafe { libc::getgroups(0, std::ptr::null_mut()) }.max(0);
    let mut groups = vec![0; count as usize];
    // SAFETY: `groups` has room for `count` entries.
    let count = unsafe { libc::getgroups(count, groups.as_mut_ptr()) };
    groups.truncate(count.max(0) as usize);
    Credentials {
        uid: unistd::getuid().as_raw(),
        effective_uid: unistd::geteuid().as_raw(),
        gid: unistd::getgid().as_raw(),
        effective_gid: unistd::getegid().as_raw(),
        groups,
    }
}

pub fn user(key: UserKey) -> Option<User> {
    let found = match key {
        UserKey::Id(uid) => unistd::User::from_uid(uid.into()),
        UserKey::Name(name) => unistd::User::from_name(str::from_utf8(name).ok()?),
    };
    found.ok()?.map(|user| User {
        name: user.name.into_bytes(),
        uid: user.uid.as_raw(),
        gid: user.gid.as_raw(),
        home: user.dir.into_os_string().into_vec(),
        shell: user.shell.into_os_string().into_vec(),
    })
}

pub fn group_name(gid: u32) -> Option<Vec<u8>> {
    Some(unistd::Group::from_gid(gid.into()).ok()??.name.into_bytes())
}

pub fn system() -> System {
    use nix::sys::utsname::{UtsName, uname};
    let names = uname().ok();
    let field = |get: fn(&UtsName) -> &OsStr| {
        names
            .as_ref()
            .map(get)
            .unwrap_or_default()
            .display()
            .to_string()
    };
    System {
        name: field(UtsName::sysname),
        hostname: field(UtsName::nodename),
        release: field(UtsName::release),
        machine: field(UtsName::machine),
        missing_program: "command not found",
    }
}
