use super::{back_up, destinations, may_replace, replace, target};
use crate::files::remove::Removal;
use crate::support::path::base_name;
use crate::support::prelude::*;

options! {
    pub(super) mod opt;
    FORCE = "-f, --force": "do not ask",
}

pub const MV: Utility = utility!(
    mv,
    "Usage: mv [OPTION]... SOURCE... DEST
Rename or move files.",
    opt,
    replace,
    target
);

async fn move_one(cx: &mut Context, args: &Arguments, from: &[u8], to: &[u8]) -> Outcome {
    let source = cx.os.lstat(from).map_err(|error| format!("cannot stat {}: {error}", quote(from)))?;
    if let Ok(target) = cx.os.lstat(to)
        && !may_replace(cx, args, [from, to], &source, &target).await?
    {
        return Ok(());
    }
    let backup = back_up(&*cx.os, args, to)?;
    match cx.os.rename(from, to) {
        Ok(()) => {}
        Err(Errno::CrossDevice) => {
            let earlier = std::mem::take(&mut cx.status);
            let _ = cx.os.unlink(to);
            super::cp::duplicate(cx, from, to).await?;
            if cx.status == 0 {
                Removal { recursive: true, force: true, ..Removal::default() }.remove(cx, from).await?;
            }
            cx.status |= earlier;
        }
        Err(Errno::Invalid) => fail!("cannot move {} to a subdirectory of itself, {}", quote(from), quote(to)),
        Err(error) => fail!("cannot move {} to {}: {error}", quote(from), quote(to)),
    }
    if args.has(target::VERBOSE) {
        writeln!(cx.out, "renamed {} -> {}{backup}", quote(from), quote(to));
    }
    Ok(())
}

async fn mv(cx: &mut Context, args: &Arguments) -> Outcome {
    for (source, target) in destinations(cx, args, true, base_name)? {
        let outcome = move_one(cx, args, source, &target).await;
        cx.carry_on(outcome).await?;
    }
    Ok(())
}
