//! What would have gone otherwise on the real machine. The virtual one notes where a rehearsal looked, and here that is
//! compared with the real disk.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};
use tellin_machine::protocol::{Answer, Call, Departures, FileOperation};
use tellin_machine::{HOME, Runner};

const MOST_OF_A_KIND: usize = 20;
const LONGEST_REMARK: usize = 300;
const PROGRAM_FOLDERS: [&str; 3] = ["/bin", "/usr/bin", "/usr/local/bin"];
/// `search` and `rg` look for these on every run, only to learn where the global ignore file is.
const GIT_SETTINGS: [&str; 3] = ["etc/gitconfig", ".gitconfig", ".config/git/config"];

fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// What the script would have meant by `path` on the real machine.
fn real(path: &Path) -> PathBuf {
    match (path.strip_prefix(HOME), env::home_dir()) {
        (Ok(inside), Some(home)) => home.join(inside),
        _ => path.into(),
    }
}

fn missed(path: &Path) -> Option<String> {
    if path.parent().is_some_and(|folder| {
        PROGRAM_FOLDERS
            .iter()
            .any(|known| folder == Path::new(known))
    }) {
        let (name, search_path) = (path.file_name()?, env::var_os("PATH").unwrap_or_default());
        if env::split_paths(&search_path).any(|folder| folder.join(name).is_file()) {
            return Some(format!(
                "it looked for {}, a program that only the real machine has",
                name.display()
            ));
        }
    }
    let is_relevant = !GIT_SETTINGS.iter().any(|name| path.ends_with(name));
    let real = Some(real(path)).filter(|real| is_relevant && real.symlink_metadata().is_ok())?;
    Some(format!(
        "it looked for {}, which is only on the real disk",
        real.display()
    ))
}

fn listed(runner: &mut dyn Runner, folder: &[u8]) -> Option<String> {
    let own: BTreeSet<Vec<u8>> = match runner.call(Call::File {
        path: folder.to_vec().into(),
        operation: FileOperation::List,
    }) {
        Answer::Entries(entries) => entries.into_iter().map(|entry| entry.name).collect(),
        _ => BTreeSet::new(),
    };
    let real = real(path_of(folder));
    let has_more = fs::read_dir(&real)
        .ok()?
        .flatten()
        .any(|entry| !own.contains(entry.file_name().as_bytes()));
    has_more.then(|| {
        format!(
            "it listed {}, which has more in it on the real disk",
            real.display()
        )
    })
}

/// The machine's words are trusted neither to be short nor to be plain.
fn harmless(remark: String) -> String {
    tellin_drafts::printable(&String::from_iter(remark.chars().take(LONGEST_REMARK)))
}

/// `own_files` is how the names of the logs begin that the front end takes out of the machine.
pub fn find(runner: &mut dyn Runner, own_files: Option<&[u8]>) -> Vec<String> {
    let Answer::Departures(Departures {
        remarks,
        missed: looked_for,
        listed: read,
        left_outside,
    }) = runner.call(Call::EndRehearsal)
    else {
        return vec!["the machine did not say how it went".into()];
    };
    let is_scripts = |path: &[u8]| {
        own_files
            .is_none_or(|own| !path.starts_with(own) && !path_of(own).starts_with(path_of(path)))
    };
    let missed: BTreeSet<String> = looked_for
        .iter()
        .filter(|path| is_scripts(path))
        .filter_map(|path| missed(path_of(path)))
        .collect();
    let listed = read.iter().filter_map(|folder| listed(runner, folder));
    let left = left_outside.iter().filter(|path| is_scripts(path));
    let left = left.map(|path| {
        format!(
            "it changed {}, which is outside the mounts",
            real(path_of(path)).display()
        )
    });
    let kinds: [Box<dyn Iterator<Item = String>>; 4] = [
        Box::new(remarks.into_iter()),
        Box::new(left),
        Box::new(missed.into_iter()),
        Box::new(listed),
    ];
    kinds
        .into_iter()
        .flat_map(|kind| kind.take(MOST_OF_A_KIND))
        .map(harmless)
        .collect()
}
