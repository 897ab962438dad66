//! What well-known commands destroy.

use super::wrappers::{after_options, base_name};
use super::{Explained, listed};
use bstr::ByteSlice;
use tellin_os::FileKind;
use tellin_shell::{Preview, Shell, Str};

const DISK_TOOLS: [&str; 9] = [
    "mkfs",
    "mke2fs",
    "mkswap",
    "newfs",
    "wipefs",
    "fdisk",
    "sfdisk",
    "parted",
    "blkdiscard",
];
const DISK_NAMES: [&str; 8] = ["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk"];

/// A command's arguments, where options may follow operands.
struct Arguments<'a> {
    options: Vec<&'a Str>,
    operands: Vec<&'a Str>,
}

impl<'a> Arguments<'a> {
    fn of(words: &'a [Str]) -> Self {
        let (before, after) = words.split_at(
            words
                .iter()
                .position(|word| word == "--")
                .unwrap_or(words.len()),
        );
        let (options, mut operands): (Vec<_>, Vec<_>) = before
            .iter()
            .partition(|word| word.len() > 1 && word[0] == b'-');
        operands.extend(after.iter().skip(1));
        Self { options, operands }
    }

    /// Whether any of `letters` is there, or a long option that starts like `long` or that `long` starts like.
    fn has(&self, letters: &str, long: &str) -> bool {
        self.options
            .iter()
            .any(|option| match option.strip_prefix(b"--") {
                Some(name) => {
                    !long.is_empty()
                        && (name.starts_with(long.as_bytes()) || long.as_bytes().starts_with(name))
                }
                None => option.find_byteset(letters).is_some(),
            })
    }
}

pub fn describe(shell: &Shell, words: &[Str], entry: &mut Explained) {
    let (name, arguments) = (base_name(&words[0]), Arguments::of(&words[1..]));
    let operands = &arguments.operands[..];
    match name {
        b"rm" if arguments.has("rR", "recursive") => {
            entry.note(format!("deletes recursively: {}", listed(operands)));
            warn_of_reach(shell, "deletes", operands, entry);
        }
        b"rm" | b"unlink" | b"rmdir" | b"shred" => {
            entry.note(format!("deletes: {}", listed(operands)))
        }
        b"find" if words.iter().any(|word| word == "-delete") => {
            let (here, rest) = (
                ".".into(),
                words[1..]
                    .iter()
                    .skip_while(|word| matches!(&word[..], b"-H" | b"-L" | b"-P")),
            );
            let roots: Vec<_> = rest
                .take_while(|word| !matches!(word.first(), Some(b'-' | b'(' | b'!')))
                .collect();
            entry.note(format!(
                "deletes what it finds under: {}",
                listed(&if roots.is_empty() {
                    vec![&here]
                } else {
                    roots.clone()
                })
            ));
            warn_of_reach(
                shell,
                "deletes within",
                &Vec::from_iter(roots.into_iter().filter(|root| root.starts_with(b"/"))),
                entry,
            );
        }
        b"chmod" | b"chown" | b"chgrp" if arguments.has("R", "recursive") => {
            // A mode such as -w looks like an option.
            let paths = &operands[usize::from(operands.len() > 1)..];
            entry.note(format!(
                "changes {} recursively: {}",
                if name == b"chmod" {
                    "permissions"
                } else {
                    "ownership"
                },
                listed(paths)
            ));
            warn_of_reach(
                shell,
                "changes",
                &Vec::from_iter(paths.iter().copied().filter(|path| path.starts_with(b"/"))),
                entry,
            );
        }
        b"cp" | b"mv" | b"install" | b"ln"
            if !arguments.has("n", "no-clobber")
                && (name != b"ln" || arguments.has("f", "force")) =>
        {
            let Some((target, sources)) = operands.split_last() else {
                return;
            };
            let is_directory = shell.os().stat(target).is_ok_and(|file| file.is_dir());
            for source in sources {
                overwrite(
                    shell,
                    &if is_directory {
                        [
                            target.trim_end_with(|last| last == '/'),
                            b"/",
                            base_name(source),
                        ]
                        .concat()
                    } else {
                        target.to_vec()
                    },
                    entry,
                );
            }
        }
        b"tee" | b"write-file" | b"truncate" if !arguments.has("a", "append") => operands
            .iter()
            .for_each(|path| overwrite(shell, path, entry)),
        b"dd" => operands
            .iter()
            .filter_map(|word| word.strip_prefix(b"of="))
            .for_each(|path| overwrite(shell, path, entry)),
        b"sed" | b"perl" if arguments.has("i", "in-place") => {
            let files: Vec<_> = operands
                .iter()
                .copied()
                .filter(|path| shell.os().stat(path).is_ok())
                .collect();
            entry.note(format!("edits in place: {}", listed(&files)).trim_end_matches(": "));
        }
        b"rsync" if arguments.has("", "delete") => entry.note(format!(
            "deletes what the source lacks from: {}",
            listed(&operands[operands.len().saturating_sub(1)..])
        )),
        b"git" => git(
            after_options(&words[1..], "Cc", &["git-dir", "work-tree", "namespace"]),
            entry,
        ),
        b"diskutil"
            if operands.first().is_some_and(|verb| {
                verb.starts_with(b"erase") || verb.starts_with(b"partition")
            }) =>
        {
            entry.warn(format!("formats a disk: {}", listed(&operands[1..])));
        }
        _ if DISK_TOOLS.iter().any(|tool| {
            name.split(|byte| b"._".contains(byte)).next() == Some(tool.as_bytes())
        }) && !arguments.has("l", "list") =>
        {
            entry.warn(format!("formats a disk: {}", listed(operands)));
        }
        _ => {}
    }
}

pub fn overwrite(shell: &Shell, path: &[u8], entry: &mut Explained) {
    let is_disk = path.strip_prefix(b"/dev/").is_some_and(|name| {
        DISK_NAMES
            .iter()
            .any(|start| name.starts_with(start.as_bytes()))
    });
    match shell.os().stat(path).map(|file| (file.kind, file.size)) {
        found if is_disk || matches!(found, Ok((FileKind::BlockDevice, _))) => {
            entry.warn(format!("overwrites the disk {}", Preview::show(path)))
        }
        Ok((FileKind::File, size)) if !path.starts_with(b"/dev/") => {
            entry.note(format!("overwrites {} ({size} bytes)", Preview::show(path)))
        }
        _ => {}
    }
}

/// Warns if `paths` include the root, a directory directly in it, the home directory or the working directory.
fn warn_of_reach(shell: &Shell, verb: &str, paths: &[&Str], entry: &mut Explained) {
    let absolute = |path: &[u8]| {
        let mut names: Vec<Vec<u8>> = Vec::new();
        for name in shell
            .cwd()
            .split_str("/")
            .filter(|_| !path.starts_with(b"/"))
            .chain(path.split_str("/"))
        {
            match name {
                b"" | b"." => {}
                b".." => _ = names.pop(),
                _ => names.push(name.into()),
            }
        }
        names
    };
    let paths: Vec<_> = paths
        .iter()
        .filter(|path| !path.is_empty() && Preview::is_known(path))
        .map(|path| (Preview::show(path), absolute(path)))
        .collect();
    match &Vec::from_iter(paths.iter().filter(|path| path.1.len() <= 1))[..] {
        [] => {}
        top if top.iter().any(|path| path.1.is_empty()) => {
            return entry.warn(format!("this {verb} the root directory"));
        }
        [only] => entry.warn(format!("this {verb} the top level path {}", only.0)),
        top @ [first, ..] => {
            return entry.warn(format!(
                "this {verb} {} top level paths, starting with {}",
                top.len(),
                first.0
            ));
        }
    }
    for (place, name) in [
        (shell.get(b"HOME"), "the home directory"),
        (Some(shell.cwd().into()), "the working directory"),
    ] {
        if place.is_some_and(|place| {
            paths
                .iter()
                .any(|path| absolute(&place).starts_with(&path.1))
        }) {
            entry.warn(format!("this {verb} {name}"));
        }
    }
}

fn git(words: &[Str], entry: &mut Explained) {
    let Some((verb, rest)) = words.split_first() else {
        return;
    };
    let arguments = Arguments::of(rest);
    let marked = |mark: u8| {
        Vec::from_iter(
            arguments
                .operands
                .iter()
                .copied()
                .filter(|name| name.starts_with(&[mark])),
        )
    };
    let is_dry = arguments.has("n", "dry-run");
    match &verb[..] {
        b"reset" if arguments.has("", "hard") => {
            entry.warn("git reset --hard discards uncommitted changes")
        }
        b"clean" if arguments.has("f", "force") && !is_dry => {
            entry.warn("git clean -f deletes untracked files")
        }
        b"push" if is_dry => {}
        b"push"
            if arguments.has("f", "force")
                || arguments.has("", "mirror")
                || !marked(b'+').is_empty() =>
        {
            entry.warn("a force push overwrites history on the remote")
        }
        b"push" if arguments.has("d", "delete") => entry.warn(format!(
            "deletes a branch on the remote: {}",
            listed(arguments.operands.get(1..).unwrap_or_default())
        )),
        b"push" if !marked(b':').is_empty() => entry.warn(format!(
            "deletes a branch on the remote: {}",
            listed(&marked(b':'))
        )),
        b"branch"
            if arguments.has("D", "")
                || (arguments.has("d", "delete") && arguments.has("f", "force")) =>
        {
            entry.warn(format!(
                "deletes a branch, even if it is not merged: {}",
                listed(&arguments.operands)
            ));
        }
        b"branch" if arguments.has("d", "delete") => {
            entry.note(format!("deletes a branch: {}", listed(&arguments.operands)))
        }
        b"checkout"
            if arguments.has("f", "force")
                || rest.iter().any(|word| word == "--" || word == ".") =>
        {
            entry.warn("git checkout discards uncommitted changes")
        }
        b"restore" if !arguments.has("S", "staged") || arguments.has("W", "worktree") => {
            entry.warn("git restore discards uncommitted changes")
        }
        b"stash"
            if rest
                .first()
                .is_some_and(|action| action == "drop" || action == "clear") =>
        {
            entry.warn("deletes stashed changes")
        }
        b"rm" if !arguments.has("", "cached") && !is_dry => {
            entry.note(format!("deletes: {}", listed(&arguments.operands)))
        }
        _ => {}
    }
}
