use super::{back_up, copy_contents, destinations, may_replace, target};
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
    let (user, group) =
        owner(cx, args.value(opt::OWNER).unwrap_or_default(), args.value(opt::GROUP).unwrap_or_default())?;
    if user.or(group).is_some() {
        cx.os
            .chown(path, user, group, Links::Follow)
            .map_err(|error| format!("cannot change ownership of {}: {error}", quote(path)))?;
    }
    Ok(cx.os.chmod(path, mode).map_err(|error| format!("cannot change permissions of {}: {error}", quote(path)))?)
}

async fn install_one(cx: &mut Context, args: &Arguments, from: &[u8], to: &[u8], mode: u32) -> Outcome {
    let source = cx.os.stat(from).map_err(|error| format!("cannot stat {}: {error}", quote(from)))?;
    if source.is_dir() {
        fail!("omitting directory {}", quote(from));
    } else if let Ok(target) = cx.os.stat(to) {
        may_replace(cx, args, [from, to], &source, &target).await?;
        if args.has(opt::COMPARE) && target.mode == mode && cx.contents(from).await == cx.contents(to).await {
            return Ok(());
        }
    }
    let backup = back_up(&*cx.os, args, to)?;
    if cx.os.unlink(to).is_ok() && args.has(target::VERBOSE) {
        writeln!(cx.out, "removed {}", quote(to));
    }
    copy_contents(cx, from, to, 0o600, false).await?;
    if args.has(target::VERBOSE) {
        writeln!(cx.out, "{} -> {}{backup}", quote(from), quote(to));
    }
    if args.has(opt::PRESERVE_TIMESTAMPS) {
        cx.os.set_times(to, Some(source.accessed), Some(source.modified), Links::Follow)?;
    }
    set_attributes(cx, args, to, mode)
}

async fn install(cx: &mut Context, args: &Arguments) -> Outcome {
    let text = args.value(opt::MODE).unwrap_or(b"755");
    let mode = mode::apply(text, 0, args.has(opt::DIRECTORY), 0)
        .ok_or_else(|| format!("invalid mode {}", quote_value(text)))?;
    let announcement = args.has(target::VERBOSE).then_some("creating directory");
    if args.has(opt::DIRECTORY) {
        expect_operands(args, 1, usize::MAX)?;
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
        .or_else(|| ancestors(args.operands.last()?).last())
        .filter(|_| args.has(opt::CREATE_LEADING))
    {
        make_folder(cx, folder, true, announcement)?;
    }
    for (source, target) in destinations(cx, args, true, base_name)? {
        let outcome = install_one(cx, args, source, &target, mode).await;
        cx.carry_on(outcome).await?;
    }
    Ok(())
}
