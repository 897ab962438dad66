use super::{
    Clearing, announcement, depends_on, destinations, is_same_entry, replace, restore, same_file,
    target,
};
use crate::files::remove::Removal;
use crate::support::path::{base_name, dir_name, join, random_name};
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

/// Copies beside `to` first, so that neither file is lost to a copy that fails.
async fn move_across(cx: &mut Context, from: &[u8], to: &[u8]) -> Outcome {
    let removal = Removal {
        recursive: true,
        force: true,
        ..Removal::default()
    };
    let (staged, earlier) = (
        join(dir_name(to), &random_name(&*cx.os, 8)),
        std::mem::take(&mut cx.status),
    );
    super::cp::duplicate(cx, from, &staged).await?;
    let is_whole = std::mem::replace(&mut cx.status, earlier) == 0;
    let renamed = if is_whole {
        cx.os.rename(&staged, to)
    } else {
        Err(Errno::CrossDevice)
    };
    removal
        .remove(cx, if renamed.is_ok() { from } else { &staged })
        .await?;
    Ok(
        renamed
            .map_err(|error| format!("cannot move {} to {}: {error}", quote(from), quote(to)))?,
    )
}

async fn move_one(
    cx: &mut Context,
    args: &Arguments,
    clearing: &mut Clearing,
    from: &[u8],
    to: &[u8],
) -> Outcome {
    let os = cx.os.clone();
    let source = os
        .lstat(from)
        .map_err(|error| format!("cannot stat {}: {error}", quote(from)))?;
    if let Ok(target) = os.lstat(to) {
        let is_same = match clearing.backups {
            Some(_) => is_same_entry(&*os, from, to),
            None => source.is_same_file(&target) || depends_on(&*os, from, to),
        };
        if is_same && !clearing.keeps_everything() {
            return Err(same_file(from, to).into());
        } else if !clearing.allows(cx, [from, to], &source, &target).await? {
            return Ok(());
        }
    }
    let backup = clearing.back_up(&*os, from, to)?;
    let moved = match os.rename(from, to) {
        Ok(()) => Ok(()),
        Err(Errno::CrossDevice) => move_across(cx, from, to).await,
        Err(Errno::Invalid) => Err(format!(
            "cannot move {} to a subdirectory of itself, {}",
            quote(from),
            quote(to)
        )
        .into()),
        Err(error) => Err(format!("cannot move {} to {}: {error}", quote(from), quote(to)).into()),
    };
    moved.inspect_err(|_| restore(&*os, backup.as_deref(), to))?;
    clearing.made.insert(to.into(), from.into());
    if args.has(target::VERBOSE) {
        writeln!(
            cx.out,
            "renamed {}",
            announcement(from, to, backup.as_deref())
        );
    }
    Ok(())
}

async fn mv(cx: &mut Context, args: &Arguments) -> Outcome {
    let mut clearing = Clearing::new(cx, args)?;
    for (source, target) in destinations(cx, args, true, base_name)? {
        let outcome = move_one(cx, args, &mut clearing, source, &target).await;
        cx.carry_on(outcome).await?;
    }
    Ok(())
}
