//! Utilities that change a file's times, mode or owner.

use crate::support::dates::parse_stamp;
use crate::support::mode::{apply, describe};
use crate::support::prelude::*;
use crate::support::walk::{Follow, Visit, Walk};
use tellin_os::{Links, UserKey};

options! {
    mod touch;
    ACCESS = "-a": "only the time of access",
    MODIFICATION = "-m": "only the time of modification",
    TIME = "--time=WORD": "atime is -a, and mtime is -m",
    NO_CREATE = "-c, --no-create": "create nothing",
    DATE = "-d, --date=STRING": "use this time, not now",
    STAMP = "-t STAMP": "use [[CC]YY]MMDDhhmm[.ss]",
    REFERENCE = "-r, --reference=FILE": "use the times of FILE",
    NO_DEREFERENCE = "-h, --no-dereference": "change a link, not its target",
    @no_effect
    "-f": "it has none in the original",
}

pub const TOUCH: Utility = utility!(
    touch,
    "Usage: touch [OPTION]... FILE...
Set the times of files, and create those that are missing.",
    touch
);

options! {
    mod change;
    RECURSIVE = "-R, --recursive": "also change what folders hold",
    VERBOSE = "-v, --verbose": "say what is done to each file",
    CHANGES = "-c, --changes": "say so only if it changes",
    SILENT = "-f, --silent, --quiet": "say nothing of failures",
    REFERENCE = "--reference=FILE": "copy from FILE, in place of the first operand",
    PRESERVE_ROOT = "--preserve-root": "refuse -R on /",
    NO_PRESERVE_ROOT = "--no-preserve-root": "allow it (the default)",
}

pub const CHMOD: Utility = utility!(
    chmod,
    "Usage: chmod [OPTION]... MODE FILE...
Change the mode of files to an octal one, or by such as u+x,go-w.",
    change
)
.rewriting(|args| {
    // A mode such as `-x` is no option. `a` alone changes nothing, and makes it an operand.
    let is_mode = |arg: &&mut Vec<u8>| matches!(arg[..], [b'-', letter, ..] if b"rwxXstugo01234567".contains(&letter));
    args.iter_mut()
        .take_while(|arg| *arg != b"--")
        .find(is_mode)
        .into_iter()
        .for_each(|mode| _ = mode.splice(..0, *b"a+,"));
});

options! {
    mod chown;
    FROM = "--from=OWNER:GROUP": "change only files that have this owner and group",
    FOLLOW_OPERANDS = "-H": "with -R, enter links that are operands",
    FOLLOW_ALL = "-L": "enter every link",
    FOLLOW_NONE = "-P": "enter none, and change the links themselves (the default)",
    DEREFERENCE = "--dereference": "change what a link points to (the default without -R)",
    NO_DEREFERENCE = "-h, --no-dereference": "change a link, not its target",
}

pub const CHOWN: Utility = utility!(
    chown,
    "Usage: chown [OPTION]... [OWNER][:GROUP] FILE...
Change the owner of files.",
    chown,
    change
);

pub const CHGRP: Utility = utility!(
    chown,
    "Usage: chgrp [OPTION]... GROUP FILE...
Change the group of files.",
    chown,
    change
);

fn reference(cx: &Context, path: Option<&[u8]>) -> Result<Option<Metadata>, String> {
    path.map(|path| {
        cx.os
            .stat(path)
            .map_err(|error| format!("failed to get attributes of {}: {error}", quote(path)))
    })
    .transpose()
}

async fn touch(cx: &mut Context, args: &Arguments) -> Outcome {
    if args.operands.is_empty() {
        usage!("missing file operand");
    }
    if args.has(touch::STAMP) && args.has_any(&[touch::DATE, touch::REFERENCE]) {
        usage!("cannot specify times from more than one source");
    }
    let now = cx.os.now();
    let mut times = reference(cx, args.value(touch::REFERENCE))?
        .map_or([now; 2], |file| [file.accessed, file.modified]);
    if let Some(option) = args.last_of(&[touch::DATE, touch::STAMP]) {
        let (text, zone) = (args.value(option).unwrap_or_default(), cx.time_zone().await);
        for time in &mut times {
            let parsed = if option == touch::DATE {
                cx.read_date(text, *time, &zone).await
            } else {
                parse_stamp(text, now, &zone)
            };
            *time = parsed.ok_or_else(|| format!("invalid date format {}", quote_value(text)))?;
        }
    }
    let word = args
        .value(touch::TIME)
        .map(|word| {
            choose(
                touch::TIME,
                word,
                &["atime", "access", "use", "mtime", "modify"],
            )
        })
        .transpose()?;
    let only_access = args.has(touch::ACCESS) || word.is_some_and(|word| !word.starts_with('m'));
    let only_modification =
        args.has(touch::MODIFICATION) || word.is_some_and(|word| word.starts_with('m'));
    let (accessed, modified) = (
        only_access || !only_modification,
        only_modification || !only_access,
    );
    let links = if args.has(touch::NO_DEREFERENCE) {
        Links::Keep
    } else {
        Links::Follow
    };
    for path in &args.operands {
        let mut result = Ok(());
        let path = if path == b"-" {
            b"/dev/stdout"
        } else {
            &path[..]
        };
        let found = if links == Links::Keep {
            cx.os.lstat(path)
        } else {
            cx.os.stat(path)
        };
        if found == Err(Errno::NotFound) && args.has(touch::NO_CREATE) {
            continue;
        } else if cx.os.stat(path).is_err() && links == Links::Follow {
            result = cx.write_file(path, OpenOptions::APPEND, b"").await;
        }
        let result = result.and_then(|()| {
            cx.os.set_times(
                path,
                accessed.then_some(times[0]),
                modified.then_some(times[1]),
                links,
            )
        });
        cx.check(result.map_err(|error| format!("cannot touch {}: {error}", quote(path))));
        cx.breathe().await?;
    }
    Ok(())
}

/// Changes one file. Returns whether that made a difference, and what `-v` says.
type Change<'a> = &'a dyn Fn(&Context, &[u8], &Metadata) -> Result<(bool, String), String>;

async fn change_all(
    cx: &mut Context,
    args: &Arguments,
    follow: Follow,
    change: Change<'_>,
) -> Outcome {
    let skipped = usize::from(!args.has(change::REFERENCE));
    expect_operands(args, skipped + 1, usize::MAX)?;
    for root in &args.operands[skipped..] {
        let is_guarded = args.last_of(&[change::PRESERVE_ROOT, change::NO_PRESERVE_ROOT])
            == Some(change::PRESERVE_ROOT);
        if is_guarded
            && args.has(change::RECURSIVE)
            && cx.os.real_path(root).is_ok_and(|path| path == b"/")
        {
            cx.error(format!(
                "it is dangerous to operate recursively on {}",
                quote(root)
            ));
            continue;
        }
        let mut walk = Walk::new(&cx.os, root, follow);
        while let Some(visit) = walk.next() {
            let result = match visit {
                Visit::Enter(entry)
                    if entry.kind == FileKind::Symlink
                        && entry.depth == 0
                        && follow != Follow::Never =>
                {
                    Err(format!(
                        "cannot operate on dangling symlink {}",
                        quote(root)
                    ))
                }
                Visit::Enter(entry) => change(cx, &entry.path, &entry.metadata(&*cx.os)?),
                Visit::Leave(_) => continue,
                Visit::Missing(path, error) => {
                    Err(format!("cannot access {}: {error}", quote(&path)))
                }
                Visit::Unreadable(path, error) => {
                    Err(format!("cannot read directory {}: {error}", quote(&path)))
                }
            };
            let is_missing = result.is_err() && cx.os.stat(root).is_err();
            if is_missing
                && cx.name == "chmod"
                && args.last_of(&[change::VERBOSE, change::CHANGES]) == Some(change::VERBOSE)
            {
                writeln!(cx.out, "{} could not be accessed", quote(root));
            }
            match result {
                Ok((changed, report))
                    if args
                        .last_of(&[change::VERBOSE, change::CHANGES])
                        .is_some_and(|last| changed || last == change::VERBOSE) =>
                {
                    cx.out.line(report.as_bytes())
                }
                Ok(_) => {}
                Err(_) if args.has(change::SILENT) => cx.status = 1,
                Err(message) => cx.error(message),
            }
            if !args.has(change::RECURSIVE) {
                walk.prune();
            }
            cx.breathe().await?;
        }
    }
    Ok(())
}

async fn chmod(cx: &mut Context, args: &Arguments) -> Outcome {
    if args.has(change::REFERENCE) && args.operands.iter().any(|word| word.starts_with(b"a+,-")) {
        usage!("cannot combine mode and --reference options");
    }
    let copied = reference(cx, args.value(change::REFERENCE))?
        .map(|file| format!("{:05o}", file.mode).into_bytes());
    let (Some(mode), umask) = (copied.as_ref().or(args.operands.first()), cx.umask()) else {
        usage!("missing operand")
    };
    if args.operands.len() > 1 && apply(mode, 0, false, umask).is_none() {
        usage!("invalid mode: {}", quote_value(mode));
    }
    let change = |cx: &Context, path: &[u8], file: &Metadata| {
        let shown = |mode| format!("{mode:04o} ({})", &describe(file.kind, mode)[1..]);
        if file.kind == FileKind::Symlink {
            return Ok((
                false,
                format!(
                    "neither symbolic link {} nor referent has been changed",
                    quote(path)
                ),
            ));
        }
        let new = apply(mode, file.mode, file.is_dir(), umask).unwrap_or(file.mode);
        cx.os
            .chmod(path, new)
            .map_err(|error| format!("changing permissions of {}: {error}", quote(path)))?;
        // Whoever writes `chmod -w` means it for all, which the umask may prevent.
        let meant = apply(mode, file.mode, file.is_dir(), 0)
            .filter(|meant| mode.starts_with(b"a+,-") && new & !meant != 0);
        if let Some(meant) = meant {
            let [new, meant] = [new, meant].map(|mode| describe(file.kind, mode).split_off(1));
            return Err(format!(
                "{}: new permissions are {new}, not {meant}",
                maybe_quote(path)
            ));
        }
        let how = if new == file.mode {
            "retained as".into()
        } else {
            format!("changed from {} to", shown(file.mode))
        };
        Ok((
            new != file.mode,
            format!("mode of {} {how} {}", quote(path), shown(new)),
        ))
    };
    change_all(cx, args, Follow::Root, &change).await
}

/// The numbers of a user and a group, each a name or a number. An empty one gives `None`.
pub fn owner(
    cx: &Context,
    user: &[u8],
    group: &[u8],
) -> Result<(Option<u32>, Option<u32>), String> {
    let credentials = cx.os.credentials();
    let mut groups = credentials
        .groups
        .iter()
        .copied()
        .chain([credentials.gid, 0])
        .chain(cx.os.user(UserKey::Name(group)).map(|user| user.gid));
    let number = |kind, name: &[u8], known: Option<u32>| match known.or(parse(name)) {
        None if !name.is_empty() => Err(format!("invalid {kind}: {}", quote_value(name))),
        number => Ok(number),
    };
    let uid = number(
        "user",
        user,
        cx.os.user(UserKey::Name(user)).map(|user| user.uid),
    )?;
    Ok((
        uid,
        number(
            "group",
            group,
            groups.find(|&gid| cx.os.group_name(gid).is_some_and(|name| name == group)),
        )?,
    ))
}

/// Reads `OWNER`, `OWNER:GROUP`, `:GROUP`, or `OWNER:` for the owner's own group.
fn owner_and_group(cx: &Context, spec: &[u8]) -> Result<(Option<u32>, Option<u32>), String> {
    let Some(colon) = memchr::memchr(b':', spec) else {
        return owner(cx, spec, b"");
    };
    let (uid, gid) = owner(cx, &spec[..colon], &spec[colon + 1..])?;
    Ok((
        uid,
        gid.or_else(|| Some(cx.os.user(UserKey::Id(uid?))?.gid)),
    ))
}

async fn chown(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, 1, usize::MAX)?;
    let (uid, gid) = match reference(cx, args.value(change::REFERENCE))? {
        Some(file) => (
            Some(file.uid).filter(|_| cx.name == "chown"),
            Some(file.gid),
        ),
        None if cx.name == "chgrp" => owner(cx, b"", &args.operands[0])?,
        None => owner_and_group(cx, &args.operands[0])?,
    };
    let (old_uid, old_gid) = owner_and_group(cx, args.value(chown::FROM).unwrap_or_default())?;
    let referents = args
        .last_of(&[chown::DEREFERENCE, chown::NO_DEREFERENCE])
        .map(|last| last == chown::DEREFERENCE);
    let follow = match args.last_of(&[
        chown::FOLLOW_OPERANDS,
        chown::FOLLOW_ALL,
        chown::FOLLOW_NONE,
    ]) {
        _ if !args.has(change::RECURSIVE) && referents == Some(false) => Follow::Never,
        _ if !args.has(change::RECURSIVE) => Follow::Root,
        Some(chown::FOLLOW_OPERANDS) => Follow::Root,
        Some(chown::FOLLOW_ALL) => Follow::Always,
        _ if referents == Some(true) => fail!("-R --dereference requires either -H or -L"),
        _ => Follow::Never,
    };
    let links = if follow == Follow::Never || referents == Some(false) {
        Links::Keep
    } else {
        Links::Follow
    };
    let change = |cx: &Context, path: &[u8], file: &Metadata| {
        let is_chosen =
            old_uid.is_none_or(|old| old == file.uid) && old_gid.is_none_or(|old| old == file.gid);
        let (uid, gid) = if is_chosen {
            (uid, gid)
        } else {
            (uid.and(Some(file.uid)), gid.and(Some(file.gid)))
        };
        let what = if uid.is_some() { "ownership" } else { "group" };
        cx.os
            .chown(path, uid, gid, links)
            .map_err(|error| format!("changing {what} of {}: {error}", quote(path)))?;
        let shown = |uid: Option<u32>, gid: Option<u32>| {
            uid.map(|uid| cx.user_name(uid))
                .into_iter()
                .chain(gid.map(|gid| cx.group_name(gid)))
                .collect::<Vec<_>>()
                .join(":")
        };
        Ok(
            match (
                shown(uid.and(Some(file.uid)), gid.and(Some(file.gid))),
                shown(uid, gid),
            ) {
                (old, new) if old == new => (
                    false,
                    format!("{what} of {} retained as {new}", quote(path)),
                ),
                (old, new) => (
                    true,
                    format!("changed {what} of {} from {old} to {new}", quote(path)),
                ),
            },
        )
    };
    change_all(cx, args, follow, &change).await
}
