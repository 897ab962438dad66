//! The flags of `--confine`. Most are those of the virtual hosts, with other defaults.

use crate::virtual_host::describe;
use crate::virtual_host::flags::{Flags, Placing};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use tellin_confine::Limits;
use tellin_machine::vfs::MountMode;
use tellin_network::Rules;

pub struct Options {
    pub flags: Flags,
    pub env: Vec<(OsString, OsString)>,
    pub rules: Rules,
    /// The rules, as they were given.
    pub allowed: Vec<String>,
    /// Only those that were asked for.
    pub limits: Limits,
}

/// `NAME` alone takes the caller's value, if there is one.
fn variable(text: &[u8]) -> Result<Option<(OsString, OsString)>, String> {
    let mut parts = text.splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    let name = parts.next().filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| {
        format!(
            "--env needs NAME or NAME=VALUE, not '{}'",
            text.escape_ascii()
        )
    })?;
    let value = parts
        .next()
        .map(OsString::from)
        .or_else(|| std::env::var_os(name));
    Ok(value.map(|value| (name.into(), value)))
}

/// A client may start its servers in the home, whose settings have more logins than any list could hide.
fn check_that_here_is_no_home() -> Result<(), String> {
    let here = std::env::current_dir().map_err(|error| describe(".".as_ref(), error))?;
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let Some(home) = home.filter(|home| home.starts_with(&here)) else {
        return Ok(());
    };
    // Tellin makes these two itself.
    let is_setting =
        |name: OsString| name.as_bytes().starts_with(b".") && name != ".cache" && name != ".local";
    let mut entries = std::fs::read_dir(&home).into_iter().flatten().flatten();
    if entries.any(|entry| is_setting(entry.file_name())) {
        return Err(format!(
            "--confine: {} is or holds your home, with all of its settings. Start in a project, or name one with --mount",
            here.display()
        ));
    }
    Ok(())
}

impl Options {
    pub fn parse(given: &[(&'static str, Option<OsString>)]) -> Result<Self, String> {
        let has = |wanted: &str| given.iter().any(|(name, _)| *name == wanted);
        if let Some(name) = ["--load", "--save"].into_iter().find(|name| has(name)) {
            return Err(format!(
                "{name} needs --sandbox or --vfs: --confine has no snapshots, but --draft keeps its changes"
            ));
        }
        let mut shared = given.to_vec();
        if !has("--mount") || has("--rehearse") {
            check_that_here_is_no_home()?;
        }
        if !has("--mount") && !has("--rehearse") {
            shared.push(("--mount", Some(".".into())));
        }
        let flags = Flags::parse(&shared, Placing::RealPath)?;
        let allowed = flags.allowed_hosts.clone();
        let mut rules = Rules::default();
        allowed
            .iter()
            .try_for_each(|rule| rules.allow(rule))
            .map_err(|why| format!("--allow-net {why}"))?;
        let limits = Limits {
            memory: has("--max-memory").then_some(flags.limits.memory),
            processes: has("--max-processes").then_some(flags.limits.processes.into()),
            file_bytes: has("--max-file-bytes").then_some(flags.limits.file_bytes),
            files: has("--max-files").then_some(flags.limits.files),
        };
        if let Some(limit) = ["--max-file-bytes", "--max-files"]
            .into_iter()
            .find(|name| has(name))
        {
            if flags
                .mounts
                .iter()
                .any(|mount| mount.mode == MountMode::ReadWrite)
            {
                return Err(format!(
                    "{limit} cannot be enforced on an rw mount under --confine"
                ));
            } else if flags.draft.is_some() {
                return Err(format!(
                    "{limit} cannot be used with --draft under --confine: it holds files in memory, where what Git \
                     ignores would not be kept"
                ));
            }
        }
        let env = flags
            .env
            .iter()
            .filter_map(|text| variable(text).transpose())
            .collect::<Result<_, _>>()?;
        Ok(Self {
            flags,
            env,
            rules,
            allowed,
            limits,
        })
    }
}
