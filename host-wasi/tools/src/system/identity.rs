//! Who and where a process is.

use crate::support::prelude::*;
use tellin_os::UserKey;

options! {
    mod id;
    USER = "-u, --user": "only the user",
    GROUP = "-g, --group": "only the main group",
    GROUPS = "-G, --groups": "all the groups",
    NAME = "-n, --name": "names, not numbers",
    REAL = "-r, --real": "the real ones, not the effective ones",
    ZERO = "-z, --zero": "end each with NUL",
}

pub const ID: Utility = utility!(
    id,
    "Usage: id [OPTION]... [USER]
Print a user's numbers and groups.",
    id
);

pub const WHOAMI: Utility = utility!(
    id,
    "Usage: whoami
Print the user's name."
);

pub const GROUPS: Utility = utility!(
    id,
    "Usage: groups [USER]
Print the names of the user's groups."
);

options! {
    mod uname;
    ALL = "-a, --all": "all that is known",
    KERNEL_NAME = "-s, --kernel-name": "the kernel's name (the default)",
    NODENAME = "-n, --nodename": "the host's name",
    KERNEL_RELEASE = "-r, --kernel-release": "the kernel's release",
    KERNEL_VERSION = "-v, --kernel-version": "its version",
    MACHINE = "-m, --machine": "the kind of machine",
    PROCESSOR = "-p, --processor": "the processor",
    HARDWARE_PLATFORM = "-i, --hardware-platform": "the platform",
    OPERATING_SYSTEM = "-o, --operating-system": "the system's name",
}

pub const UNAME: Utility = utility!(
    uname,
    "Usage: uname [OPTION]...
Print facts about the system.",
    uname
);

pub const ARCH: Utility = utility!(
    uname,
    "Usage: arch
Print the kind of machine."
);

options! {
    mod hostname;
    @no_effect
    "-f, --fqdn, -s, --short": "the name has no domain",
}

pub const HOSTNAME: Utility = utility!(
    uname,
    "Usage: hostname [OPTION]
Print the host's name.",
    hostname
);

options! {
    mod nproc;
    ALL = "--all": "do not go by OMP_NUM_THREADS and OMP_THREAD_LIMIT",
    IGNORE = "--ignore=N": "take N from the answer, which stays at least 1",
}

pub const NPROC: Utility = utility!(
    nproc,
    "Usage: nproc [OPTION]...
Print the number of processors, which is 1: all processes share a thread.",
    nproc
);

pub const GETCONF: Utility = utility!(
    getconf,
    "Usage: getconf NAME [PATH]
Print a fact about the system.

Names  _NPROCESSORS_ONLN _NPROCESSORS_CONF LONG_BIT PAGESIZE PAGE_SIZE NAME_MAX PATH_MAX PATH"
)
.failing_with(2);

options! {
    mod tty;
    SILENT = "-s, --silent, --quiet": "print nothing",
}

pub const TTY: Utility = utility!(
    tty,
    "Usage: tty [-s]
Say whether standard input is a terminal.",
    tty
);

async fn id(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, (cx.name != "whoami").into())?;
    let own = cx.os.credentials();
    let (uid, gid, mut groups) = match args.operands.first() {
        None if args.has(id::REAL) => (own.uid, own.gid, own.groups),
        None => (own.effective_uid, own.effective_gid, own.groups),
        Some(name) => {
            let user = cx
                .os
                .user(parse(name).map_or(UserKey::Name(name), UserKey::Id))
                .ok_or_else(|| format!("{}: no such user", quote_value(name)))?;
            (user.uid, user.gid, Vec::new())
        }
    };
    groups.retain(|&group| group != gid);
    groups.insert(0, gid);
    if let ("groups", [name]) = (cx.name, &args.operands[..]) {
        write!(cx.out, "{} : ", show(name));
    }
    let named = args.has(id::NAME) || cx.name != "id";
    let group = |gid: &u32| {
        if named {
            cx.group_name(*gid)
        } else {
            gid.to_string()
        }
    };
    let asked = [id::USER, id::GROUP, id::GROUPS]
        .into_iter()
        .filter(|&option| args.has(option));
    let items = match (&asked.collect::<Vec<_>>()[..], cx.name) {
        ([_, _, ..], _) => fail!("cannot print \"only\" of more than one choice"),
        ([id::USER], _) | (_, "whoami") => vec![if named {
            cx.user_name(uid)
        } else {
            uid.to_string()
        }],
        ([id::GROUP], _) => vec![group(&gid)],
        ([_], _) | (_, "groups") => groups.iter().map(group).collect(),
        _ if named || args.has(id::REAL) => {
            fail!("cannot print only names or real IDs in default format")
        }
        _ if args.has(id::ZERO) => fail!("option --zero not permitted in default format"),
        _ => {
            let groups: Vec<_> = groups
                .iter()
                .map(|&gid| format!("{gid}({})", cx.group_name(gid)))
                .collect();
            vec![format!(
                "uid={uid}({}) gid={} groups={}",
                cx.user_name(uid),
                groups[0],
                groups.join(",")
            )]
        }
    };
    cx.out.record(
        items
            .join(if args.has(id::ZERO) { "\0" } else { " " })
            .as_bytes(),
        line_end(args, id::ZERO),
    );
    Ok(())
}

async fn uname(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, 0)?;
    let system = cx.os.system();
    let facts = [
        (uname::KERNEL_NAME, &*system.name),
        (uname::NODENAME, &system.hostname),
        (uname::KERNEL_RELEASE, &system.release),
        (uname::KERNEL_VERSION, "#1"),
        (uname::MACHINE, &system.machine),
        (uname::PROCESSOR, "unknown"),
        (uname::HARDWARE_PLATFORM, "unknown"),
        (uname::OPERATING_SYSTEM, "GNU/Linux"),
    ];
    let is_wanted = |option: Opt, fact: &str| match cx.name {
        "arch" => option == uname::MACHINE,
        "hostname" => option == uname::NODENAME,
        _ => {
            args.has(option)
                || (args.has(uname::ALL) && fact != "unknown")
                || (args.flags.is_empty() && option == uname::KERNEL_NAME)
        }
    };
    let line = facts
        .iter()
        .filter(|(option, fact)| is_wanted(*option, fact))
        .map(|(_, fact)| *fact)
        .collect::<Vec<_>>()
        .join(" ");
    writeln!(cx.out, "{line}");
    Ok(())
}

async fn nproc(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, 0)?;
    let setting = |name| {
        parse::<usize>(lines(cx.var(name)?, b',').next()?)
            .filter(|&count| count > 0 && !args.has(nproc::ALL))
    };
    let count = setting("OMP_NUM_THREADS")
        .unwrap_or(1)
        .min(setting("OMP_THREAD_LIMIT").unwrap_or(usize::MAX));
    writeln!(
        cx.out,
        "{}",
        count
            .saturating_sub(count_option(args, nproc::IGNORE, "number")?.unwrap_or(0))
            .max(1)
    );
    Ok(())
}

async fn getconf(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, 2)?;
    cx.out.line(match &args.operands[0][..] {
        b"_NPROCESSORS_ONLN" | b"_NPROCESSORS_CONF" => b"1",
        b"LONG_BIT" => b"64",
        b"NAME_MAX" => b"255",
        b"PAGESIZE" | b"PAGE_SIZE" | b"PATH_MAX" => b"4096",
        b"PATH" => b"/bin:/usr/bin",
        name => {
            return Err(cx
                .lacking(format!("Unrecognized variable `{}'", show(name)))
                .into());
        }
    });
    Ok(())
}

async fn tty(cx: &mut Context, args: &Arguments) -> Outcome {
    cx.status = (!cx.os.is_terminal(STDIN)).into();
    if !args.has(tty::SILENT) {
        cx.out.line(if cx.status == 0 {
            b"/dev/tty"
        } else {
            b"not a tty"
        });
    }
    Ok(())
}
