use super::{
    Clearing, announcement, copy_contents, depends_on, destinations, restore, same_file, target,
};
use crate::files::attributes::owner;
use crate::files::create::make_folder;
use crate::support::mode;
use crate::support::path::ancestors;
use crate::support::path::base_name;
use crate::support::prelude::*;
use tellin_os::Links;

options! {
    mod opt;
    MODE = "-m, --mode=MODE": "use MODE, not 755",
    OWNER = "-o, --owner=OWNER": "set the owner",
    GROUP = "-g, --group=GROUP": "set the group",
    DIRECTORY = "-d, --directory": "create every operand as a folder",
    CREATE_LEADING = "-D": "create the folders that lead to DEST",
    PRESERVE_TIMESTAMPS = "-p, --preserve-timestamps": "keep the times",
    COMPARE = "-C, --compare": "leave DEST alone if it is the same",
    STRIP = "-s, --strip": "run strip on the copy",
    STRIP_PROGRAM = "--strip-program=PROGRAM": "or PROGRAM",
    @no_effect
    "-c": "it has none in the original",
}

pub const INSTALL: Utility = utility!(
    install,
    "Usage: install [OPTION]... SOURCE... DEST
Copy files and set their mode.",
    opt,
    target
);

fn set_attributes(cx: &Context, args: &Arguments, path: &[u8], mode: u32) -> Outcome {
    let (user, group) = owner(
        cx,
        args.value(opt::OWNER).unwrap_or_default(),
        args.value(opt::GROUP).unwrap_or_default(),
    )?;
    if user.or(group).is_some() {
        cx.os
            .chown(path, user, group, Links::Follow)
            .map_err(|error| format!("cannot change ownership of {}: {error}", quote(path)))?;
    }
    Ok(cx
        .os
        .chmod(path, mode)
        .map_err(|error| format!("cannot change permissions of {}: {error}", quote(path)))?)
}

async fn install_one(
    cx: &mut Context,
    args: &Arguments,
    clearing: &mut Clearing,
    [from, to]: [&[u8]; 2],
    mode: u32,
) -> Outcome {
    let source = cx
        .os
        .stat(from)
        .map_err(|error| format!("cannot stat {}: {error}", quote(from)))?;
    if source.is_dir() {
        fail!("omitting directory {}", quote(from));
    } else if let Ok(target) = cx.os.lstat(to) {
        let looks_same =
            target.is_file() && target.mode == mode && !args.has_any(&[opt::OWNER, opt::GROUP]);
        if args.has(opt::COMPARE)
            && looks_same
            && cx.contents(from).await? == cx.contents(to).await?
        {
            return Ok(());
        } else if depends_on(&*cx.os, from, to) {
            return Err(same_file(from, to).into());
        }
        clearing.allows(cx, [from, to], &source, &target).await?;
    }
    cx.os
        .access(from, tellin_os::Access::Read)
        .map_err(|error| format!("cannot open {} for reading: {error}", quote(from)))?;
    let backup = clearing.back_up(&*cx.os, from, to)?;
    if cx.os.unlink(to).is_ok() && args.has(target::VERBOSE) {
        writeln!(cx.out, "removed {}", quote(to));
    }
    if args.has(target::VERBOSE) {
        writeln!(cx.out, "{}", announcement(from, to, backup.as_deref()));
    }
    copy_contents(cx, from, to, 0o600, false)
        .await
        .inspect_err(|_| restore(&*cx.os, backup.as_deref(), to))?;
    clearing.made.insert(to.into(), from.into());
    if args.has(opt::STRIP) {
        let program = args.value(opt::STRIP_PROGRAM).unwrap_or(b"strip");
        if cx.run(&[program.into(), to.into()], &[]).await != Ok(tellin_os::WaitStatus::Exited(0)) {
            cx.os.unlink(to)?;
            fail!("{} could not be run, or failed", quote(program));
        }
    }
    if args.has(opt::PRESERVE_TIMESTAMPS) {
        cx.os.set_times(
            to,
            Some(source.accessed),
            Some(source.modified),
            Links::Follow,
        )?;
    }
    set_attributes(cx, args, to, mode)
}

async fn install(cx: &mut Context, args: &Arguments) -> Outcome {
    let text = args.value(opt::MODE).unwrap_or(b"755");
    let mode = mode::apply(text, 0, args.has(opt::DIRECTORY), 0)
        .ok_or_else(|| format!("invalid mode {}", quote_value(text)))?;
    let announcement = args.has(target::VERBOSE).then_some("creating directory");
    let conflicts = [
        (opt::COMPARE, opt::PRESERVE_TIMESTAMPS),
        (opt::COMPARE, opt::STRIP),
        (opt::DIRECTORY, opt::STRIP),
        (opt::DIRECTORY, target::TARGET_DIRECTORY),
    ];
    if let Some((one, other)) = conflicts
        .into_iter()
        .find(|&(one, other)| args.has(one) && args.has(other))
    {
        usage!("options {one} and {other} are mutually exclusive");
    } else if args.has(opt::STRIP_PROGRAM) && !args.has(opt::STRIP) {
        cx.warn("WARNING: ignoring --strip-program option as -s option was not specified".into());
    }
    let mut clearing = Clearing::new(cx, args)?;
    if args.has(opt::DIRECTORY) {
        let most = if args.has(target::NO_TARGET_DIRECTORY) {
            2
        } else {
            usize::MAX
        };
        expect_operands(args, 1, most)?;
        for path in &args.operands {
            let outcome = make_folder(cx, path, true, announcement)
                .map_err(Failure::Fatal)
                .and_then(|()| set_attributes(cx, args, path, mode));
            cx.carry_on(outcome).await?;
        }
        return Ok(());
    }
    if let Some(folder) = args
        .value(target::TARGET_DIRECTORY)
        .or_else(|| ancestors(args.operands.get(1).filter(|_| args.operands.len() == 2)?).last())
        .filter(|_| args.has(opt::CREATE_LEADING))
    {
        make_folder(cx, folder, true, announcement)?;
    }
    for (source, target) in destinations(cx, args, true, base_name)? {
        let outcome = install_one(cx, args, &mut clearing, [source, &target], mode).await;
        cx.carry_on(outcome).await?;
    }
    Ok(())
}
