//! Who and where a process is.

use crate::support::prelude::*;
use tellin_os::UserKey;

pub const ID: Utility = utility!(
    id,
    "Usage: id [OPTION]... [USER]
Print a user's numbers and groups.
  -u, --user    only the user
  -g, --group   only the main group
  -G, --groups  all the groups
  -n, --name    names, not numbers
  -r, --real    the real ones, not the effective ones"
);

pub const WHOAMI: Utility = utility!(
    id,
    "Usage: whoami
Print the user's name."
);

pub const GROUPS: Utility = utility!(
    id,
    "Usage: groups
Print the names of the user's groups."
);

pub const UNAME: Utility = utility!(
    uname,
    "Usage: uname [OPTION]...
Print facts about the system.
  -a, --all                all that is known
  -s, --kernel-name        the kernel's name (the default)
  -n, --nodename           the host's name
  -r, --kernel-release     the kernel's release
  -v, --kernel-version     its version
  -m, --machine            the kind of machine
  -p, --processor          the processor
  -i, --hardware-platform  the platform
  -o, --operating-system   the system's name"
);

pub const ARCH: Utility = utility!(
    uname,
    "Usage: arch
Print the kind of machine."
);

pub const HOSTNAME: Utility = utility!(
    uname,
    "Usage: hostname [OPTION]
Print the host's name.
  -f, --fqdn, -s, --short  ignored"
);

pub const NPROC: Utility = utility!(
    nproc,
    "Usage: nproc [OPTION]...
Print the number of processors, which is 1: all processes share a thread.
  --all       ignored
  --ignore=N  ignored"
);

pub const GETCONF: Utility = utility!(
    getconf,
    "Usage: getconf NAME [PATH]
Print a fact about the system.

Names  _NPROCESSORS_ONLN _NPROCESSORS_CONF LONG_BIT PAGESIZE PAGE_SIZE NAME_MAX PATH_MAX PATH"
)
.failing_with(2);

pub const TTY: Utility = utility!(
    tty,
    "Usage: tty [-s]
Say whether standard input is a terminal.
  -s, --silent, --quiet  print nothing"
);

async fn id(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, (cx.name == "id").into())?;
    let own = cx.os.credentials();
    let (uid, gid, mut groups) = match args.operands.first() {
        None if args.has("-r") => (own.uid, own.gid, own.groups),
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
    let named = args.has("-n") || cx.name != "id";
    let group = |gid: &u32| if named { cx.group_name(*gid) } else { gid.to_string() };
    let line = match args.last_of(&["-u", "-g", "-G"]).unwrap_or(cx.name) {
        "-u" | "whoami" => {
            if named {
                cx.user_name(uid)
            } else {
                uid.to_string()
            }
        }
        "-g" => group(&gid),
        "-G" | "groups" => groups.iter().map(group).collect::<Vec<_>>().join(" "),
        _ if named => fail!("cannot print only names or real IDs in default format"),
        _ => {
            let groups: Vec<_> = groups.iter().map(|&gid| format!("{gid}({})", cx.group_name(gid))).collect();
            format!("uid={uid}({}) gid={} groups={}", cx.user_name(uid), groups[0], groups.join(","))
        }
    };
    writeln!(cx.out, "{line}");
    Ok(())
}

async fn uname(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, 0)?;
    let system = cx.os.system();
    let facts = [
        ("-s", &*system.name),
        ("-n", &system.hostname),
        ("-r", &system.release),
        ("-v", "#1"),
        ("-m", &system.machine),
        ("-p", "unknown"),
        ("-i", "unknown"),
        ("-o", "GNU/Linux"),
    ];
    let is_wanted = |option: &str, fact: &str| match cx.name {
        "arch" => option == "-m",
        "hostname" => option == "-n",
        _ => args.has(option) || (args.has("-a") && fact != "unknown") || (args.flags.is_empty() && option == "-s"),
    };
    let line = facts
        .iter()
        .filter(|(option, fact)| is_wanted(option, fact))
        .map(|(_, fact)| *fact)
        .collect::<Vec<_>>()
        .join(" ");
    writeln!(cx.out, "{line}");
    Ok(())
}

async fn nproc(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 0, 0).map(|()| cx.out.line(b"1"))
}

async fn getconf(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, 2)?;
    cx.out.line(match &args.operands[0][..] {
        b"_NPROCESSORS_ONLN" | b"_NPROCESSORS_CONF" => b"1",
        b"LONG_BIT" => b"64",
        b"NAME_MAX" => b"255",
        b"PAGESIZE" | b"PAGE_SIZE" | b"PATH_MAX" => b"4096",
        b"PATH" => b"/bin:/usr/bin",
        name => fail!("Unrecognized variable `{}'", show(name)),
    });
    Ok(())
}

async fn tty(cx: &mut Context, args: &Arguments) -> Outcome {
    cx.status = (!cx.os.is_terminal(STDIN)).into();
    if !args.has("-s") {
        cx.out.line(if cx.status == 0 { b"/dev/tty" } else { b"not a tty" });
    }
    Ok(())
}
