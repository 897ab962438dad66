//! The flags of the virtual hosts.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use tellin_machine::Limits;
use tellin_machine::vfs::MountMode;

pub const WORKSPACE: &str = "/workspace";

#[derive(Debug, PartialEq, Eq)]
pub struct Mount {
    pub directory: PathBuf,
    pub point: Vec<u8>,
    pub mode: MountMode,
}

#[derive(Default)]
pub struct Flags {
    pub mounts: Vec<Mount>,
    pub env: Vec<Vec<u8>>,
    pub load: Option<PathBuf>,
    pub save: Option<PathBuf>,
    pub rehearse: bool,
    pub apply: bool,
    pub limits: Limits,
}

impl Flags {
    pub fn parse(given: &[(&'static str, Option<OsString>)]) -> Result<Self, String> {
        let mut flags = Self::default();
        for (name, value) in given {
            let value = value.as_deref().unwrap_or_default();
            let amount = || {
                amount(value)
                    .ok_or_else(|| format!("{name} needs a number such as 500 or 64M, not '{}'", value.display()))
            };
            match *name {
                "--mount" => flags.mounts.push(mount(value.as_bytes())?),
                "--env" => flags.env.push(value.as_bytes().into()),
                "--load" => flags.load = Some(value.into()),
                "--save" => flags.save = Some(value.into()),
                "--rehearse" => flags.rehearse = true,
                "--apply" => flags.apply = true,
                "--max-memory" => flags.limits.memory = amount()?,
                "--max-file-bytes" => flags.limits.file_bytes = amount()?,
                "--max-files" => flags.limits.files = amount()?,
                "--max-processes" => flags.limits.processes = amount()?.try_into().unwrap_or(u32::MAX),
                _ => return Err(format!("{name} is not a flag of this host")),
            }
        }
        if flags.apply && !flags.rehearse {
            return Err("--apply needs --rehearse".into());
        }
        let rehearsed = flags.rehearse.then_some(WORKSPACE.as_bytes());
        let points: Vec<_> = flags.mounts.iter().map(|mount| &mount.point[..]).chain(rehearsed).collect();
        if let Some((_, point)) = points.iter().enumerate().find(|(index, point)| points[..*index].contains(point)) {
            return Err(format!(
                "two directories are mounted at {}; give each a place with DIR:PATH",
                point.escape_ascii()
            ));
        }
        // A snapshot that cannot be written should not cost a whole session first.
        let folder = flags.save.as_ref().and_then(|path| path.parent()).filter(|folder| !folder.as_os_str().is_empty());
        match folder {
            Some(folder) if !folder.is_dir() => Err(format!("--save: {} is not a directory", folder.display())),
            _ => Ok(flags),
        }
    }
}

/// A whole number, with an optional K, M or G for powers of 1024.
fn amount(text: &OsStr) -> Option<u64> {
    let text = text.to_str()?;
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let units = [["", "", ""], ["K", "KB", "KiB"], ["M", "MB", "MiB"], ["G", "GB", "GiB"]];
    let power = units.iter().position(|names| names.iter().any(|name| name.eq_ignore_ascii_case(unit)))?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}

/// Reads `DIR[:PATH][:MODE]` from its end, so that the directory's own name may hold a colon.
fn mount(text: &[u8]) -> Result<Mount, String> {
    let modes = [(":ro", MountMode::ReadOnly), (":cow", MountMode::CopyOnWrite), (":rw", MountMode::ReadWrite)];
    let with_mode = modes.iter().find_map(|&(suffix, mode)| Some((text.strip_suffix(suffix.as_bytes())?, mode)));
    let (rest, mode) = with_mode.unwrap_or((text, MountMode::CopyOnWrite));
    let (directory, point) = match rest.windows(2).rposition(|pair| pair == b":/") {
        Some(colon) => (&rest[..colon], &rest[colon + 1..]),
        None => (rest, WORKSPACE.as_bytes()),
    };
    let names: Vec<_> = point.split(|&byte| byte == b'/').filter(|name| !matches!(*name, b"" | b".")).collect();
    let path = PathBuf::from(OsStr::from_bytes(directory));
    let is_mistyped = (directory.contains(&b':') && !path.exists()) || (point.contains(&b':') && with_mode.is_none());
    if directory.is_empty() || names.is_empty() || is_mistyped {
        let text = String::from_utf8_lossy(text);
        return Err(format!(
            "--mount needs DIR[:PATH][:ro|cow|rw], where PATH is absolute and not / itself, not '{text}'"
        ));
    }
    Ok(Mount { directory: path, point: [&b"/"[..], &names.join(&b'/')].concat(), mode })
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
            assert_eq!(mount(text.as_bytes()), Ok(Mount { directory: directory.into(), point: point.into(), mode }));
        }
        for mistake in ["", ":ro", "src:data", "src:/", "src:/data:readonly"] {
            assert!(mount(mistake.as_bytes()).is_err(), "{mistake}");
        }
    }

    #[test]
    fn amounts_take_binary_units() {
        let read = ["7", "2k", "64MiB", "1G", "", "-1", "1.5G", "99999999999G"].map(|text| amount(text.as_ref()));
        assert_eq!(read, [Some(7), Some(2048), Some(64 << 20), Some(1 << 30), None, None, None, None]);
    }
}
