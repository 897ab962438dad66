//! What Git needs from outside the project.

use super::{Item, Source, Substitute};
use crate::plan::Mount;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use tellin_native_os::NativeOs;
use tellin_text::git_settings::GitUser;

/// The settings that say who the user is, and what Git takes for a change. None runs a program or holds a secret.
const CARRIED: [(&str, &str); 4] = [
    ("user", "name"),
    ("user", "email"),
    ("core", "autocrlf"),
    ("init", "defaultbranch"),
];

fn quoted(value: &[u8]) -> Vec<u8> {
    let mut text = vec![b'"'];
    for &byte in value.iter().filter(|&&byte| byte != b'\n') {
        text.extend(b"\"\\".contains(&byte).then_some(b'\\'));
        text.push(byte);
    }
    text.push(b'"');
    text
}

/// The files for the home, with what is in force in `project`.
pub fn settings(project: &Path) -> Vec<Substitute> {
    let user = GitUser::new(|name| std::env::var_os(name).map(OsStringExt::into_vec));
    let top = project
        .ancestors()
        .find(|folder| folder.join(".git").exists());
    let top = [top.unwrap_or(project).as_os_str().as_bytes(), b"/"].concat();
    let own = tellin_os::finish_now(user.own_settings(&NativeOs, &top)).unwrap_or_default();
    let mut text = Vec::new();
    for (section, name) in CARRIED {
        let key = format!("{section}.{name}");
        if let Some((_, value)) = own
            .entries
            .iter()
            .rfind(|(found, _)| found == key.as_bytes())
        {
            text.extend(
                [
                    format!("[{section}]\n\t{name} = ").as_bytes(),
                    &quoted(value),
                    b"\n",
                ]
                .concat(),
            );
        }
    }
    // One that is in the project is found there, and could be a link to anything.
    let ignored = Some(&own.excludes_file)
        .filter(|path| !path.starts_with(&top))
        .and_then(|path| fs::read(OsStr::from_bytes(path)).ok())
        .unwrap_or_default();
    [(".gitconfig", text), (".config/git/ignore", ignored)]
        .into_iter()
        .filter(|(_, contents)| !contents.is_empty())
        .map(|(name, contents)| (name.into(), Some(contents)))
        .collect()
}

/// The path that a small file of Git's holds, from `base` if it is relative.
fn pointer(file: &Path, prefix: &str, base: &Path) -> Option<PathBuf> {
    let text = fs::read(Some(file).filter(|file| file.is_file())?).ok()?;
    let path = text.strip_prefix(prefix.as_bytes())?.trim_ascii();
    base.join(OsStr::from_bytes(path)).canonicalize().ok()
}

/// The repository of a linked work tree, to be read. A project can name anything, so the folder that is shown must
/// itself name the work tree, where Git would.
pub fn repository_of(mount: &Mount) -> Option<Item> {
    let marker = mount.real.join(".git");
    let own =
        pointer(&marker, "gitdir:", &mount.real).filter(|own| !own.starts_with(&mount.real))?;
    pointer(&own.join("gitdir"), "", &own).filter(|named| *named == marker)?;
    let list = own.parent().filter(|list| list.ends_with("worktrees"))?;
    let is_repository = |folder: &&Path| {
        ["HEAD", "objects"]
            .iter()
            .all(|name| folder.join(name).exists())
    };
    let common = list.parent().filter(is_repository)?.to_path_buf();
    Some(Item {
        point: common.clone(),
        source: Source::ReadOnly(common),
        is_optional: true,
    })
}
