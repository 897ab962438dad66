//! The flags of the virtual hosts, which the confined one shares.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use tellin_drafts::Store;
use tellin_machine::Limits;
use tellin_machine::vfs::{Disk, Hidden, MountMode};

pub const WORKSPACE: &str = "/workspace";

const USUAL_UMASK: u32 = 0o022;

/// Where a mount goes that is given no PATH.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placing {
    Workspace,
    RealPath,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Mount {
    pub directory: PathBuf,
    pub point: Vec<u8>,
    pub mode: MountMode,
    /// It was given no PATH, so it is also to be found where it is on the real disk.
    pub keeps_real_path: bool,
}

impl Mount {
    /// A script that could write to the `drafts` could change what its person is about to apply, and one that could
    /// write to the compiled programs could run machine code.
    pub fn open(&self, hidden: &Hidden, drafts: Option<&Store>) -> Result<Disk, String> {
        let disk = match self.mode {
            MountMode::ReadWrite => Disk::writable(&self.directory),
            _ => Disk::read_only(&self.directory),
        };
        let disk = disk
            .map_err(|error| self.failure(error))?
            .hiding(hidden.clone());
        let compiled = tellin_machine::program_cache();
        let private = [drafts.map(Store::folder), compiled.as_deref()];
        Ok(private.into_iter().flatten().fold(disk, Disk::leaving_out))
    }

    fn failure(&self, error: std::io::Error) -> String {
        format!("--mount {}", super::describe(&self.directory, error))
    }

    /// A sentence for a model, with a space before it.
    pub fn describe(&self) -> String {
        let kind = match self.mode {
            MountMode::ReadOnly => "read-only",
            MountMode::CopyOnWrite => {
                "copy-on-write: edits go into a draft and not to the disk; `changes --diff` shows them, \
                and `changes --undo` takes back those of the last call that made any"
            }
            MountMode::ReadWrite => "writable: edits reach the real disk",
        };
        format!(
            " {} is a real directory ({kind}).",
            String::from_utf8_lossy(&self.point)
        )
    }
}

#[derive(Default)]
pub struct Flags {
    pub mounts: Vec<Mount>,
    pub env: Vec<Vec<u8>>,
    /// Names and files.
    pub programs: Vec<(String, PathBuf)>,
    pub load: Option<PathBuf>,
    pub save: Option<PathBuf>,
    pub draft: Option<String>,
    pub hidden: Hidden,
    pub rehearse: bool,
    pub apply: bool,
    pub limits: Limits,
    pub allowed_hosts: Vec<String>,
    pub net_headers: Vec<OsString>,
}

impl Flags {
    pub fn parse(
        given: &[(&'static str, Option<OsString>)],
        placing: Placing,
    ) -> Result<Self, String> {
        let mut flags = Self::default();
        for (name, value) in given {
            let value = value.as_deref().unwrap_or_default();
            let amount = || {
                amount(value).ok_or_else(|| {
                    format!(
                        "{name} needs a number such as 500 or 64M, not '{}'",
                        value.display()
                    )
                })
            };
            match *name {
                "--mount" => flags.mounts.push(mount(value.as_bytes())?),
                "--env" => flags.env.push(value.as_bytes().into()),
                "--program" => flags.programs.push(program(value)?),
                "--load" => flags.load = Some(value.into()),
                "--save" => flags.save = Some(value.into()),
                "--draft" => flags.draft = Some(value.to_string_lossy().into()),
                "--hide" | "--show" => {
                    let adjust = if *name == "--hide" {
                        Hidden::hide
                    } else {
                        Hidden::show
                    };
                    let glob = value.to_str().filter(|glob| !glob.trim().is_empty());
                    let glob = glob
                        .ok_or_else(|| format!("{name} needs a glob in UTF-8, such as '*.pem'"))?;
                    flags.hidden =
                        adjust(flags.hidden, glob).map_err(|error| format!("{name}: {error}"))?;
                }
                "--allow-net" => flags.allowed_hosts.push(value.to_string_lossy().into()),
                "--net-header" => flags.net_headers.push(value.into()),
                "--rehearse" => flags.rehearse = true,
                "--apply" => flags.apply = true,
                "--max-memory" => flags.limits.memory = amount()?,
                "--max-file-bytes" => flags.limits.file_bytes = amount()?,
                "--max-files" => flags.limits.files = amount()?,
                "--max-processes" => {
                    flags.limits.processes = amount()?.try_into().unwrap_or(u32::MAX)
                }
                _ => return Err(format!("{name} is not a flag of this host")),
            }
        }
        if flags.rehearse {
            flags.mounts.push(rehearsed_mount()?);
        }
        if placing == Placing::RealPath {
            for mount in flags
                .mounts
                .iter_mut()
                .filter(|mount| mount.keeps_real_path)
            {
                let real = mount
                    .directory
                    .canonicalize()
                    .map_err(|error| mount.failure(error))?;
                mount.point = real.as_os_str().as_bytes().into();
            }
        }
        if (flags.draft.is_some() || flags.apply) && !flags.has_overlay() {
            let flag = if flags.apply { "--apply" } else { "--draft" };
            return Err(format!(
                "{flag} needs a copy-on-write mount, such as --mount ."
            ));
        }
        let points: Vec<_> = flags.mounts.iter().map(|mount| &mount.point[..]).collect();
        if let Some((_, point)) = points
            .iter()
            .enumerate()
            .find(|(index, point)| points[..*index].contains(point))
        {
            return Err(format!(
                "two directories are mounted at {}; give each a place with DIR:PATH",
                point.escape_ascii()
            ));
        }
        // A snapshot that cannot be written should not cost a whole session first.
        let folder = flags
            .save
            .as_ref()
            .and_then(|path| path.parent())
            .filter(|folder| !folder.as_os_str().is_empty());
        match folder {
            Some(folder) if !folder.is_dir() => {
                Err(format!("--save: {} is not a directory", folder.display()))
            }
            _ => Ok(flags),
        }
    }

    /// Files that reach the disk get the modes that the caller's own programs would give them.
    pub fn umask(&self) -> u32 {
        if self
            .mounts
            .iter()
            .all(|mount| mount.mode == MountMode::ReadOnly)
        {
            return USUAL_UMASK;
        }
        tellin_native_os::current_umask()
    }

    pub fn has_overlay(&self) -> bool {
        self.mounts
            .iter()
            .any(|mount| mount.mode == MountMode::CopyOnWrite)
    }
}

fn rehearsed_mount() -> Result<Mount, String> {
    let directory =
        std::env::current_dir().map_err(|error| super::describe(".".as_ref(), error))?;
    // A folder that really is inside /workspace cannot be both there and the whole of it.
    let point = if directory.starts_with(WORKSPACE) {
        directory.as_os_str().as_bytes()
    } else {
        WORKSPACE.as_bytes()
    };
    Ok(Mount {
        point: point.into(),
        directory,
        mode: MountMode::CopyOnWrite,
        keeps_real_path: true,
    })
}

fn program(text: &OsStr) -> Result<(String, PathBuf), String> {
    let mut parts = text.as_bytes().splitn(2, |&byte| byte == b'=');
    match (parts.next().map(str::from_utf8), parts.next()) {
        (Some(Ok(name)), Some(file @ [_, ..])) if !name.is_empty() => {
            Ok((name.into(), OsStr::from_bytes(file).into()))
        }
        _ => Err(format!(
            "--program needs NAME=FILE.wasm, not '{}'",
            text.display()
        )),
    }
}

/// A whole number, with an optional K, M or G for powers of 1024.
fn amount(text: &OsStr) -> Option<u64> {
    let text = text.to_str()?;
    let (digits, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let units = [
        ["", "", ""],
        ["K", "KB", "KiB"],
        ["M", "MB", "MiB"],
        ["G", "GB", "GiB"],
    ];
    let power = units
        .iter()
        .position(|names| names.iter().any(|name| name.eq_ignore_ascii_case(unit)))?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}

/// Reads `DIR[:PATH][:MODE]` from its end, so that the directory's own name may hold a colon.
fn mount(text: &[u8]) -> Result<Mount, String> {
    let modes = [
        (":ro", MountMode::ReadOnly),
        (":cow", MountMode::CopyOnWrite),
        (":rw", MountMode::ReadWrite),
    ];
    let with_mode = modes
        .iter()
        .find_map(|&(suffix, mode)| Some((text.strip_suffix(suffix.as_bytes())?, mode)));
    let (rest, mode) = with_mode.unwrap_or((text, MountMode::CopyOnWrite));
    let (directory, point) = match rest.windows(2).rposition(|pair| pair == b":/") {
        Some(colon) => (&rest[..colon], &rest[colon + 1..]),
        None => (rest, WORKSPACE.as_bytes()),
    };
    let names: Vec<_> = point
        .split(|&byte| byte == b'/')
        .filter(|name| !matches!(*name, b"" | b"."))
        .collect();
    let path = PathBuf::from(OsStr::from_bytes(directory));
    let is_mistyped = (directory.contains(&b':') && !path.exists())
        || (point.contains(&b':') && with_mode.is_none());
    if directory.is_empty() || names.is_empty() || is_mistyped {
        let text = String::from_utf8_lossy(text);
        return Err(format!(
            "--mount needs DIR[:PATH][:ro|cow|rw], where PATH is absolute and not / itself, not '{text}'"
        ));
    }
    let point = [&b"/"[..], &names.join(&b'/')].concat();
    Ok(Mount {
        directory: path,
        point,
        mode,
        keeps_real_path: directory == rest,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_defaults_to_a_copy_on_write_workspace() {
        for (text, directory, point, mode) in [
            ("src", "src", "/workspace", MountMode::CopyOnWrite),
            ("/srv/app:ro", "/srv/app", "/workspace", MountMode::ReadOnly),
            ("src:/data//in/", "src", "/data/in", MountMode::CopyOnWrite),
            ("src:/data:rw", "src", "/data", MountMode::ReadWrite),
        ] {
            let (keeps_real_path, directory, point) =
                (point == WORKSPACE, directory.into(), point.into());
            assert_eq!(
                mount(text.as_bytes()),
                Ok(Mount {
                    directory,
                    point,
                    mode,
                    keeps_real_path
                })
            );
        }
        for mistake in ["", ":ro", "src:data", "src:/", "src:/data:readonly"] {
            assert!(mount(mistake.as_bytes()).is_err(), "{mistake}");
        }
    }

    #[test]
    fn amounts_take_binary_units() {
        let read = ["7", "2k", "64MiB", "1G", "", "-1", "1.5G", "99999999999G"]
            .map(|text| amount(text.as_ref()));
        assert_eq!(
            read,
            [
                Some(7),
                Some(2048),
                Some(64 << 20),
                Some(1 << 30),
                None,
                None,
                None,
                None
            ]
        );
    }
}
