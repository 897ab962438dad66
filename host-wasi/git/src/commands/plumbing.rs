//! The small commands that scripts use.

use super::listings::put_tree_entry;
use crate::history::revisions::unknown;
use crate::history::walk::{is_ancestor, merge_bases};
use crate::prelude::*;
use crate::store::index::Index;
use crate::store::refs::short_name;

options! {
    pub mod cat_file;
    PRETTY = "-p": "print the object",
    KIND = "-t": "its kind",
    SIZE = "-s": "its size",
    EXISTS = "-e": "only see whether it exists",
}

options! {
    pub mod hash_object;
    WRITE = "-w": "also store it",
    STDIN = "--stdin": "read standard input",
}

options! {
    pub mod merge_base;
    ALL = "-a, --all": "print every best ancestor",
    IS_ANCESTOR = "--is-ancestor": "only see whether the first leads to the second",
}

options! {
    pub mod rev_parse;
    VERIFY = "--verify": "take exactly one revision",
    QUIET = "-q, --quiet": "and say nothing if it is none",
    SHORT = "--short[=N]": "likewise, and shorten its name",
    ABBREV_REF = "--abbrev-ref": "print the short names of references",
    SYMBOLIC_FULL_NAME = "--symbolic-full-name": "or the full ones",
    SHOW_TOPLEVEL = "--show-toplevel": "print the top of the work tree",
    SHOW_PREFIX = "--show-prefix": "the way from there to here",
    SHOW_CDUP = "--show-cdup": "the way back",
    GIT_DIR = "--git-dir": "the repository's folder",
    ABSOLUTE_GIT_DIR = "--absolute-git-dir": "its absolute path",
    IS_INSIDE_WORK_TREE = "--is-inside-work-tree": "true",
    IS_BARE_REPOSITORY = "--is-bare-repository, --is-inside-git-dir": "false",
    IS_SHALLOW_REPOSITORY = "--is-shallow-repository": "whether some history is missing",
}

options! {
    pub mod symbolic_ref;
    SHORT = "--short": "shorten the name",
    QUIET = "-q, --quiet": "say nothing if it is not symbolic",
}

pub async fn cat_file(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    use cat_file::*;
    let (action, name) = match (
        args.last_of(&[PRETTY, KIND, SIZE, EXISTS]),
        &args.all_operands()[..],
    ) {
        (None, [kind, name]) if let Some(kind) = Kind::from_bytes(kind).ok() => {
            return Ok(out
                .send(
                    &repo
                        .objects
                        .read(repo.resolve_as(kind, name).await?)
                        .await?
                        .data,
                )
                .await?);
        }
        (Some(action), [name]) => (action, name.clone()),
        _ => usage!("an option or a kind, and one object, are needed"),
    };
    let Some(id) = repo.resolve(&name).await? else {
        fatal!("Not a valid object name {}", show(&name))
    };
    if action == EXISTS {
        return verdict(repo.objects.find(id).await?.is_some());
    }
    let object = repo.objects.read(id).await?;
    match action {
        KIND => out.line(object.kind.as_bytes()),
        SIZE => writeln!(out, "{}", object.data.len()),
        _ if object.kind != Kind::Tree => out.send(&object.data).await?,
        _ => {
            for (name, version) in repo.tree_entries(id).await? {
                put_tree_entry(version, out);
                repo.put_path(out, name.strip_suffix(b"/").unwrap_or(&name), false);
            }
        }
    }
    Ok(())
}

pub async fn hash_object(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let input = args.has(hash_object::STDIN).then(|| b"-".to_vec());
    for name in input.into_iter().chain(args.all_operands()) {
        let mut contents = repo.read_input(&name).await?;
        if let Some(path) = repo.path_from_top(&name).ok().filter(|_| name != b"-") {
            contents = repo.to_stored_form(&path, contents, None).await?;
        }
        if args.has(hash_object::WRITE) {
            repo.require()?;
            repo.objects.write(Kind::Blob, &contents).await?;
        }
        writeln!(out, "{}", Id::of(Kind::Blob, &contents)?);
    }
    Ok(())
}

pub async fn write_tree(repo: &Repository, _: &Arguments, out: &mut Writer) -> Outcome {
    let index = Index::read(repo).await?;
    if !index.conflicts.is_empty() {
        fatal!("git-write-tree: error building trees");
    }
    let tree = repo.write_tree(&index.files()).await?;
    writeln!(out, "{tree}");
    Ok(())
}

pub async fn merge_base(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let [left, right] = &args.all_operands()[..] else {
        unsupported!("`git merge-base` of other than two commits")
    };
    let (left, right) = (
        repo.resolve_as(Kind::Commit, left).await?,
        repo.resolve_as(Kind::Commit, right).await?,
    );
    if args.has(merge_base::IS_ANCESTOR) {
        return verdict(is_ancestor(repo, left, right).await?);
    }
    let bases = merge_bases(repo, left, right).await?;
    bases
        .iter()
        .take(if args.has(merge_base::ALL) {
            usize::MAX
        } else {
            1
        })
        .for_each(|base| writeln!(out, "{base}"));
    verdict(!bases.is_empty())
}

/// The shortest name that means this reference.
async fn unambiguous(repo: &Repository, full: String) -> Outcome<String> {
    let means_it = repo
        .find_ref(short_name(&full))
        .await?
        .is_none_or(|(found, _)| found == full);
    Ok(if means_it {
        short_name(&full)
    } else {
        full.trim_start_matches("refs/")
    }
    .into())
}

pub async fn symbolic_ref(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let [name] = &args.all_operands()[..] else {
        unsupported!("changing a reference with `git symbolic-ref`")
    };
    match repo.follow_ref(&show(name)).await?.0 {
        target if target.as_bytes() == name && args.has(symbolic_ref::QUIET) => {
            return verdict(false);
        }
        target if target.as_bytes() == name => fatal!("ref {target} is not a symbolic ref"),
        target if args.has(symbolic_ref::SHORT) => {
            out.line(unambiguous(repo, target).await?.as_bytes())
        }
        target => out.line(target.as_bytes()),
    }
    Ok(())
}

/// What an option of `rev-parse` says about the repository, if it is one of those.
fn fact(repo: &Repository, option: Opt) -> Option<Vec<u8>> {
    use rev_parse::*;
    let without_slash = |folder: &[u8]| folder[..folder.len().max(2) - 1].to_vec();
    Some(match option {
        SHOW_TOPLEVEL => without_slash(&repo.top),
        SHOW_PREFIX => repo.prefix.clone(),
        SHOW_CDUP => b"../".repeat(repo.prefix.find_iter("/").count()),
        GIT_DIR if repo.prefix.is_empty() && repo.own == repo.file(b".git/") => b".git".into(),
        GIT_DIR | ABSOLUTE_GIT_DIR => without_slash(&repo.own),
        IS_INSIDE_WORK_TREE => b"true".into(),
        IS_BARE_REPOSITORY => b"false".into(),
        IS_SHALLOW_REPOSITORY => repo
            .os
            .stat(&joined!(repo.common, "shallow"))
            .is_ok()
            .to_string()
            .into(),
        _ => return None,
    })
}

/// `earlier` has the options that came before the word.
async fn put_revisions(
    repo: &Repository,
    args: &Arguments,
    earlier: &[Opt],
    word: &[u8],
    out: &mut Writer,
) -> Outcome {
    use rev_parse::*;
    let range = repo.resolve_range(word).await?;
    if args.has_any(&[VERIFY, SHORT]) && (range.len() != 1 || args.operands.len() != 1) {
        return if args.has(QUIET) {
            verdict(false)
        } else {
            fatal!("Needed a single revision")
        };
    } else if range.is_empty() {
        out.line(word);
        return if repo.looks_like_path(word) {
            Ok(())
        } else {
            Err(unknown(word))
        };
    }
    for revision in range {
        let name = if earlier.contains(&ABBREV_REF) || earlier.contains(&SYMBOLIC_FULL_NAME) {
            let Some((name, _)) = repo.ref_named(&show(&revision.name)).await? else {
                continue;
            };
            let full = repo.follow_ref(&name).await?.0;
            if earlier.contains(&ABBREV_REF) {
                unambiguous(repo, full).await?
            } else {
                full
            }
        } else if let Some(digits) = args.value(SHORT) {
            repo.abbreviate_to(revision.id, number(digits)).await?
        } else {
            revision.id.hex()
        };
        put!(out, if revision.is_excluded { "^" } else { "" }, name, "\n");
    }
    Ok(())
}

pub async fn rev_parse(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    if args.paths.is_some() {
        unsupported!("`git rev-parse --`");
    } else if args.operands.is_empty() && args.has_any(&[rev_parse::VERIFY, rev_parse::SHORT]) {
        fatal!("Needed a single revision");
    }
    let mut earlier = Vec::new();
    for position in 0..=args.operands.len() {
        for flag in args.flags.iter().filter(|flag| flag.position == position) {
            earlier.push(flag.name);
            fact(repo, flag.name).iter().for_each(|fact| out.line(fact));
        }
        if let Some(word) = args.operands.get(position) {
            put_revisions(repo, args, &earlier, word, out).await?;
        }
    }
    Ok(())
}
