//! What a session asks of its wall.

use super::folders::path_of;
use super::network::Routes;
use super::options::Options;
use super::project::Storage;
use crate::session::Setup;
use std::path::{Component, PathBuf};
use tellin_confine::{Mount, Plan};
use tellin_drafts::Store;
use tellin_machine::vfs::Hidden;

/// The current folder as the innermost mount shows it, or else the first mount.
fn start(mounts: &[Mount]) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    let places = mounts
        .iter()
        .filter_map(|mount| Some((&mount.real, mount.place_of(&here)?)));
    places
        .max()
        .map_or_else(|| mounts[0].point.clone(), |(_, place)| place)
}

/// The script file that `args` name, if only the disk has it. A link in the project does not bring one in.
fn outside_script(args: &[Vec<u8>], mounts: &[Mount]) -> Option<PathBuf> {
    let given = std::path::absolute(path_of(&tellin_machine::script_name(args)?)).ok()?;
    let parts = Vec::from_iter(given.components());
    let after_dots = parts
        .iter()
        .rposition(|part| *part == Component::ParentDir)
        .map_or(1, |last| last + 1);
    let (start, rest) = parts.split_at(after_dots);
    let mut path = PathBuf::from_iter(start).canonicalize().ok()?;
    path.extend(rest);
    let is_mounted = mounts.iter().any(|mount| mount.lies_on_the_way_to(&path));
    (path.is_file() && !is_mounted).then_some(path)
}

/// It has no ports or sockets yet.
pub fn of(setup: &Setup, options: &Options, storage: &Storage, mounts: Vec<Mount>) -> Plan {
    let users_store = Store::of_user().ok().map(|store| store.folder().into());
    let temporary_store = storage.temporary.iter().map(|folder| folder.path().into());
    let logs = setup
        .agent
        .and_then(|name| tellin_native::log_folder(name).path().ok());
    let script = (setup.main.as_deref()).and_then(|args| outside_script(args, &mounts));
    let for_proxy = Routes::variables().map(|(name, value)| (name.into(), value.into()));
    let for_person = ["EDITOR", "VISUAL"]
        .into_iter()
        .filter(|_| super::prompts(setup))
        .filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
    Plan {
        start: start(&mounts),
        mounts,
        scratch: storage.scratch.path().into(),
        env: for_proxy
            .chain(for_person)
            .chain(options.env.clone())
            .collect(),
        secrets: (temporary_store.chain(users_store))
            .chain(tellin_machine::program_cache())
            .collect(),
        is_credential: Hidden::is_credential,
        empty_folders: Vec::from_iter(logs.map(|path| path_of(&path).components().collect())),
        files: Vec::from_iter(script),
        ports: Vec::new(),
        sockets: Vec::new(),
        limits: options.limits,
    }
}
