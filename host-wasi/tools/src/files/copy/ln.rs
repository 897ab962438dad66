use super::{back_up, destinations, target};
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
}

pub const LN: Utility = utility!(
    ln,
    "Usage: ln [OPTION]... SOURCE... [DEST]
Make links.",
    opt,
    target
);

async fn link_one(cx: &mut Context, args: &Arguments, source: &[u8], name: &[u8]) -> Outcome {
    let (os, symbolic) = (cx.os.clone(), args.has(opt::SYMBOLIC));
    let resolve = |path| canonical(&*os, path, Missing::Any, true);
    if !symbolic && os.lstat(source).map_err(|error| format!("failed to access {}: {error}", quote(source)))?.is_dir() {
        fail!("{}: hard link not allowed for directory", maybe_quote(source));
    }
    let target = match (symbolic, args.has(opt::RELATIVE)) {
        (true, true) => relative(&resolve(source)?, &resolve(dir_name(name))?),
        (false, true) => fail!("cannot do --relative without --symbolic"),
        (false, false) if args.last_of(&[opt::LOGICAL, opt::PHYSICAL]) == Some(opt::LOGICAL) => resolve(source)?,
        _ => source.to_vec(),
    };
    back_up(&*os, args, name)?;
    if let (Ok(existing), Some(policy)) = (os.lstat(name), args.last_of(&[opt::FORCE, opt::INTERACTIVE])) {
        if existing.is_dir() {
            fail!("{}: cannot overwrite directory", maybe_quote(name));
        } else if existing.links == 1 && os.stat(source).is_ok_and(|file| file.is_same_file(&existing)) {
            fail!("{} and {} are the same file", quote(source), quote(name));
        } else if policy == opt::INTERACTIVE && !cx.confirm(format!("replace {}", quote(name))).await {
            return Ok(());
        }
        os.unlink(name).map_err(|error| format!("cannot remove {}: {error}", quote(name)))?;
    }
    let (kind, arrow, result) =
        if symbolic { ("symbolic", "->", os.symlink(&target, name)) } else { ("hard", "=>", os.link(&target, name)) };
    result.map_err(|error| format!("failed to create {kind} link {}: {error}", quote(name)))?;
    if args.has(target::VERBOSE) {
        writeln!(cx.out, "{} {arrow} {}", quote(name), quote(&target));
    }
    Ok(())
}

async fn ln(cx: &mut Context, args: &Arguments) -> Outcome {
    for (source, name) in destinations(cx, args, !args.has(opt::NO_DEREFERENCE), base_name)? {
        let outcome = link_one(cx, args, source, &name).await;
        cx.carry_on(outcome).await?;
    }
    Ok(())
}
