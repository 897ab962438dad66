//! The names under which files are kept before they are replaced.

use super::path::{base_name, dir_name, trim_slashes};
use super::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Numbering {
    Never,
    Always,
    /// If the file has numbered backups already.
    AsBefore,
}

pub struct Backups {
    numbering: Numbering,
    suffix: Vec<u8>,
}

impl Backups {
    /// From the values of `--backup` and `--suffix`, and else from the environment. `None` means no backups.
    pub fn new(
        cx: &Context,
        method: Option<&[u8]>,
        suffix: Option<&[u8]>,
    ) -> Outcome<Option<Self>> {
        if method.or(suffix).is_none() {
            return Ok(None);
        }
        let given = |text: &&[u8]| !text.is_empty();
        let method = method
            .filter(given)
            .or(cx.var("VERSION_CONTROL").filter(given))
            .unwrap_or(b"existing");
        let numbering = match choose(
            "backup type",
            method,
            &[
                "none", "off", "simple", "never", "existing", "nil", "numbered", "t",
            ],
        )? {
            "none" | "off" => return Ok(None),
            "simple" | "never" => Numbering::Never,
            "existing" | "nil" => Numbering::AsBefore,
            _ => Numbering::Always,
        };
        let suffix = suffix
            .or(cx.var("SIMPLE_BACKUP_SUFFIX"))
            .filter(|suffix| given(suffix) && !suffix.contains(&b'/'));
        Ok(Some(Self {
            numbering,
            suffix: suffix.unwrap_or(b"~").to_vec(),
        }))
    }

    pub fn are_numbered(&self) -> bool {
        self.numbering == Numbering::Always
    }

    pub fn name(&self, os: &dyn Os, path: &[u8]) -> Vec<u8> {
        let path = trim_slashes(path);
        let number = |name: &[u8]| {
            parse::<u64>(
                name.strip_prefix(base_name(path))?
                    .strip_prefix(b".~")?
                    .strip_suffix(b"~")?,
            )
        };
        let highest = || {
            os.read_dir(dir_name(path))
                .ok()?
                .iter()
                .filter_map(|entry| number(&entry.name))
                .max()
        };
        let last = match self.numbering {
            Numbering::Never => None,
            Numbering::AsBefore => highest(),
            Numbering::Always => highest().or(Some(0)),
        };
        [
            path,
            &last.map_or(self.suffix.clone(), |last| {
                format!(".~{}~", last.saturating_add(1)).into()
            }),
        ]
        .concat()
    }
}
