//! File names as bytes.

use tellin_os::{Errno, FileKind, Os};

const MAX_LINKS: usize = 40;

/// Without trailing slashes, unless that is all it has.
pub fn trim_slashes(path: &[u8]) -> &[u8] {
    &path[..path
        .iter()
        .rposition(|&byte| byte != b'/')
        .map_or(path.len().min(1), |last| last + 1)]
}

pub fn base_name(path: &[u8]) -> &[u8] {
    match trim_slashes(path) {
        b"/" => b"/",
        path => &path[memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1)..],
    }
}

pub fn dir_name(path: &[u8]) -> &[u8] {
    let path = trim_slashes(path);
    memchr::memrchr(b'/', path).map_or(b".", |slash| trim_slashes(&path[..=slash]))
}

pub fn join(folder: &[u8], name: &[u8]) -> Vec<u8> {
    let slash: &[u8] = if folder.is_empty() || folder.ends_with(b"/") {
        b""
    } else {
        b"/"
    };
    [folder, slash, name].concat()
}

pub fn components(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/')
        .filter(|part| !part.is_empty() && *part != b".")
}

/// Each folder that leads to `path`, outermost first.
pub fn ancestors(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    let path = trim_slashes(path);
    (1..path.len())
        .filter(|&at| path[at] == b'/' && path[at - 1] != b'/')
        .map(|at| &path[..at])
}

/// Creates the folders that lead to `path`.
pub fn create_parents(os: &dyn Os, path: &[u8]) -> Result<(), Errno> {
    if os.stat(dir_name(path)).is_ok() {
        return Ok(());
    }
    ancestors(path)
        .filter(|folder| os.stat(folder).is_err())
        .try_for_each(|folder| os.mkdir(folder, 0o777))
}

/// Which parts of a path may be missing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    None,
    Last,
    Any,
}

/// The absolute form of `path`, without `.` and `..`, and without links if they are to be followed.
pub fn canonical(
    os: &dyn Os,
    path: &[u8],
    missing: Missing,
    follow: bool,
) -> Result<Vec<u8>, Errno> {
    let mut done = match path {
        [] => return Err(Errno::NotFound),
        [b'/', ..] => b"/".to_vec(),
        _ => os.cwd()?,
    };
    let mut waiting: Vec<Vec<u8>> = components(path).rev().map(<[u8]>::to_vec).collect();
    let mut links = 0;
    while let Some(part) = waiting.pop() {
        if part == b".." {
            done = dir_name(&done).to_vec();
            continue;
        }
        let next = join(&done, &part);
        match if follow {
            os.lstat(&next)
        } else {
            os.stat(&next)
        } {
            Ok(file) if file.kind == FileKind::Symlink && links < MAX_LINKS => {
                links += 1;
                let target = os.read_link(&next)?;
                if target.starts_with(b"/") {
                    done = b"/".to_vec();
                }
                waiting.extend(components(&target).rev().map(<[u8]>::to_vec));
                continue;
            }
            _ if missing == Missing::Any => {}
            Ok(file) if file.kind == FileKind::Symlink => return Err(Errno::Loop),
            Ok(file) if !file.is_dir() && (!waiting.is_empty() || path.ends_with(b"/")) => {
                return Err(Errno::NotDirectory);
            }
            Ok(_) => {}
            Err(Errno::NotFound) if missing == Missing::Last && (waiting.is_empty() || !follow) => {
            }
            Err(error) => return Err(error),
        }
        done = next;
    }
    Ok(done)
}

/// The way from the folder `base` to `path`. Both are canonical.
pub fn relative(path: &[u8], base: &[u8]) -> Vec<u8> {
    let shared = components(path)
        .zip(components(base))
        .take_while(|(ours, theirs)| ours == theirs)
        .count();
    let parts: Vec<&[u8]> = components(base)
        .skip(shared)
        .map(|_| &b".."[..])
        .chain(components(path).skip(shared))
        .collect();
    if parts.is_empty() {
        b".".to_vec()
    } else {
        parts.join(&b'/')
    }
}

/// Letters and digits for the name of a temporary file.
pub fn random_name(os: &dyn Os, length: usize) -> Vec<u8> {
    const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    let mut name = vec![0; length];
    os.fill_random(&mut name);
    name.iter()
        .map(|&byte| LETTERS[usize::from(byte) % LETTERS.len()])
        .collect()
}

/// Whether a name from a diff or an archive leads to a place under the current folder, even through links.
pub fn stays_inside(os: &dyn Os, path: &[u8]) -> bool {
    if path.is_empty() || path.starts_with(b"/") || components(path).any(|part| part == b"..") {
        return false;
    }
    let is_link = |folder| {
        os.lstat(folder)
            .is_ok_and(|file| file.kind == FileKind::Symlink)
    };
    let resolved = || {
        Some(relative(
            &canonical(os, dir_name(path), Missing::Any, true).ok()?,
            &os.cwd().ok()?,
        ))
    };
    !ancestors(path).any(is_link)
        || resolved().is_some_and(|way| components(&way).next() != Some(b".."))
}
