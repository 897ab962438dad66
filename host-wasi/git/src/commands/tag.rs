use super::commit::tidied;
use crate::history::identity::Role;
use crate::paths::fits;
use crate::prelude::*;
use crate::store::object::encoded;
use crate::store::refs::{TAGS, is_valid_name, short_name};

options! {
    pub mod opt;
    LIST = "-l, --list": "list the tags that fit the operands",
    POINTS_AT = "--points-at=OBJECT": "only those of OBJECT",
    ANNOTATE = "-a, --annotate": "make a tag with a message",
    MESSAGE = "-m, --message=TEXT": "a paragraph of it",
    DELETE = "-d, --delete": "delete tags",
    FORCE = "-f, --force": "replace one that exists",
}

async fn list(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let patterns = args.all_operands();
    let target =
        match args.value(opt::POINTS_AT) {
            Some(name) => Some(repo.resolve(name).await?.ok_or_else(|| {
                Failure::Usage(format!("malformed object name '{}'", show(name)))
            })?),
            None => None,
        };
    for (name, id) in repo.refs(TAGS).await? {
        let name = short_name(&name).as_bytes();
        let is_named = patterns.is_empty() || patterns.iter().any(|pattern| fits(pattern, name));
        if is_named
            && (target.is_none() || target == Some(id) || target == repo.peel(id, None).await?)
        {
            out.line(name);
        }
    }
    Ok(())
}

async fn create(
    repo: &Repository,
    args: &Arguments,
    name: &str,
    target: &[u8],
    out: &mut Writer,
) -> Outcome {
    let (full, Some(mut id)) = (format!("{TAGS}{name}"), repo.resolve(target).await?) else {
        fatal!("Failed to resolve '{}' as a valid ref.", show(target))
    };
    let (old, kind) = (
        repo.read_ref(&full).await?,
        repo.objects.read(id).await?.kind,
    );
    if !is_valid_name(&full) || name.starts_with('-') {
        fatal!("'{name}' is not a valid tag name.");
    } else if old.is_some() && !args.has(opt::FORCE) {
        fatal!("tag '{name}' already exists");
    } else if args.has(opt::MESSAGE) {
        let (tagger, message) = (
            repo.user(Role::Committer).await?,
            tidied(&bstr::join("\n\n", args.values(opt::MESSAGE)), true),
        );
        let tag = gix_object::Tag {
            target: id.0,
            target_kind: kind,
            name: name.into(),
            tagger: Some(tagger),
            // The crate leaves out the empty line before an empty message.
            message: if message.is_empty() {
                "\n".into()
            } else {
                message.into()
            },
            signature: None,
        };
        id = repo.objects.write(Kind::Tag, &encoded(&tag)?).await?;
    } else if args.has(opt::ANNOTATE) {
        unsupported!("asking an editor for the message (give -m)");
    }
    repo.update_ref(&full, old, id, None).await?;
    if let Some(old) = old.filter(|&old| old != id) {
        writeln!(
            out,
            "Updated tag '{name}' (was {})",
            repo.abbreviate(old).await?
        );
    }
    Ok(())
}

pub async fn run(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    match &args.all_operands()[..] {
        names if args.has(opt::DELETE) => {
            let mut are_all_found = true;
            for name in names.iter().map(|name| show(name)) {
                let full = format!("{TAGS}{name}");
                let Some(id) = repo.read_ref(&full).await? else {
                    note(out, format!("error: tag '{name}' not found."));
                    are_all_found = false;
                    continue;
                };
                repo.delete_ref(&full).await?;
                writeln!(
                    out,
                    "Deleted tag '{name}' (was {})",
                    repo.abbreviate(id).await?
                );
            }
            verdict(are_all_found)
        }
        names if names.is_empty() || args.has_any(&[opt::LIST, opt::POINTS_AT]) => {
            list(repo, args, out).await
        }
        [name] => create(repo, args, &show(name), b"HEAD", out).await,
        [name, target] => create(repo, args, &show(name), target, out).await,
        _ => fatal!("too many arguments"),
    }
}
