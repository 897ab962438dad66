use super::{
    Clearing, depends_on, destinations, is_same_entry, replace_with, restore, same_file, target,
};
use crate::support::path::base_name;
use crate::support::path::{Missing, canonical, dir_name, relative};
use crate::support::prelude::*;

options! {
    mod opt;
    SYMBOLIC = "-s, --symbolic": "make symbolic links",
    RELATIVE = "-r, --relative": "make them relative to where they are",
    FORCE = "-f, --force": "remove what is in the way",
    INTERACTIVE = "-i, --interactive": "ask first",
    NO_DEREFERENCE = "-n, --no-dereference": "do not take a link to a folder as a folder",
    LOGICAL = "-L, --logical": "link to what SOURCE points to",
    PHYSICAL = "-P, --physical": "link to SOURCE itself (the default)",
    @no_effect
    "-d, -F, --directory": "no filesystem allows a hard link to a folder",
}

pub const LN: Utility = utility!(
    ln,
    "Usage: ln [OPTION]... SOURCE... [DEST]
Make links.",
    opt,
    target
);

async fn link_one(
    cx: &mut Context,
    args: &Arguments,
    clearing: &mut Clearing,
    source: &[u8],
    name: &[u8],
) -> Outcome {
    let (os, symbolic) = (cx.os.clone(), args.has(opt::SYMBOLIC));
    let resolve = |path| canonical(&*os, path, Missing::Any, true);
    if !symbolic
        && os
            .lstat(source)
            .map_err(|error| format!("failed to access {}: {error}", quote(source)))?
            .is_dir()
    {
        fail!(
            "{}: hard link not allowed for directory",
            maybe_quote(source)
        );
    }
    let target = match (symbolic, args.has(opt::RELATIVE)) {
        (true, true) => relative(&resolve(source)?, &resolve(dir_name(name))?),
        (false, true) => fail!("cannot do --relative without --symbolic"),
        (false, false) if args.last_of(&[opt::LOGICAL, opt::PHYSICAL]) == Some(opt::LOGICAL) => {
            resolve(source)?
        }
        _ => source.to_vec(),
    };
    let policy = args.last_of(&[opt::FORCE, opt::INTERACTIVE]);
    let existing = os
        .lstat(name)
        .ok()
        .filter(|_| policy.is_some() || clearing.backups.is_some());
    if let Some(existing) = existing {
        let is_same = match (symbolic, &clearing.backups) {
            (true, Some(_)) => false,
            (true, None) => existing.kind != FileKind::Symlink && depends_on(&*os, source, name),
            (false, _) => is_same_entry(&*os, &target, name),
        };
        if existing.is_dir() {
            fail!("{}: cannot overwrite directory", maybe_quote(name));
        } else if is_same && (policy != Some(opt::INTERACTIVE) || clearing.backups.is_some()) {
            return Err(same_file(source, name).into());
        } else if !symbolic
            && clearing.made.contains_key(name)
            && !clearing
                .backups
                .as_ref()
                .is_some_and(|backups| backups.are_numbered())
        {
            fail!(
                "will not overwrite just-created {} with {}",
                quote(name),
                quote(source)
            );
        } else if policy == Some(opt::INTERACTIVE)
            && !cx.confirm(format!("replace {}", quote(name))).await
        {
            return Ok(());
        }
    }
    let backup = clearing.back_up(&*os, source, name)?;
    let make = |path: &[u8]| {
        if symbolic {
            os.symlink(&target, path)
        } else {
            os.link(&target, path)
        }
    };
    let made = if existing.is_some() {
        replace_with(&*os, name, &make)
    } else {
        make(name)
    };
    let (kind, arrow) = if symbolic {
        ("symbolic", "->")
    } else {
        ("hard", "=>")
    };
    made.inspect_err(|_| restore(&*os, backup.as_deref(), name))
        .map_err(|error| format!("failed to create {kind} link {}: {error}", quote(name)))?;
    clearing.made.insert(name.into(), source.into());
    if args.has(target::VERBOSE) {
        let kept = backup.map_or(String::new(), |backup| format!("{} ~ ", quote(&backup)));
        writeln!(
            cx.out,
            "{kept}{} {arrow} {}",
            quote(name),
            quote(if symbolic { &target } else { source })
        );
    }
    Ok(())
}

async fn ln(cx: &mut Context, args: &Arguments) -> Outcome {
    let mut clearing = Clearing::new(cx, args)?;
    for (source, name) in destinations(cx, args, !args.has(opt::NO_DEREFERENCE), base_name)? {
        let outcome = link_one(cx, args, &mut clearing, source, &name).await;
        cx.carry_on(outcome).await?;
    }
    Ok(())
}
