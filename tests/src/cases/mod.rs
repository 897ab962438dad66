//! Finds the case files, and runs their cases side by side.

mod file;

pub use file::Case;

use crate::{Host, Output, Process, Workspace};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;
use std::{fs, thread};

const TIME_LIMIT: Duration = Duration::from_secs(30);

pub struct CaseFile {
    pub path: PathBuf,
    pub text: String,
    pub cases: Vec<Case>,
}

impl CaseFile {
    pub fn read(path: PathBuf) -> Self {
        let text =
            fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let cases = file::parse(&text).unwrap_or_else(|error| panic!("{}:{error}", path.display()));
        Self { path, text, cases }
    }
}

/// Every file, with those of its cases whose `group/topic: name` contains `filter`.
pub fn load(filter: &str) -> Vec<CaseFile> {
    let list = |folder: PathBuf| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
    };
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases");
    let mut paths: Vec<_> = list(root.clone()).flat_map(list).collect();
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "cases")
    });
    paths.sort();
    let read = |path: PathBuf| {
        let CaseFile {
            path,
            text,
            mut cases,
        } = CaseFile::read(path);
        let topic = path.strip_prefix(&root).unwrap().with_extension("");
        cases.retain(|case| format!("{}: {}", topic.display(), case.name).contains(filter));
        CaseFile { path, text, cases }
    };
    paths.into_iter().map(read).collect()
}

/// What runs a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    Tellin(Host),
    Bash,
}

impl Shell {
    pub fn runs(self, case: &Case) -> bool {
        match self {
            Self::Tellin(host) => case.hosts.contains(&host),
            Self::Bash => case.like_bash,
        }
    }

    pub fn run(self, case: &Case) -> Output {
        let workspace = Workspace::default();
        let mut command = match self {
            Self::Tellin(host) => workspace.tellin(host),
            Self::Bash => workspace.command("bash"),
        };
        // Under one name, so that messages start the same way.
        Process::start(command.arg0("tellin").arg("-c").arg(case.command()))
            .finish_within(TIME_LIMIT)
    }

    /// Runs the cases that apply, prints those that fail, and returns how many passed and failed.
    pub fn check(self, files: &[CaseFile]) -> (usize, usize) {
        let cases = files
            .iter()
            .flat_map(|file| file.cases.iter().map(move |case| (file, case)));
        let queue = Mutex::new(cases.filter(|(_, case)| self.runs(case)));
        let next = || queue.lock().unwrap().next();
        let counts = Mutex::new((0, 0));
        let work = || {
            while let Some((file, case)) = next() {
                let Some(difference) = case.difference(&self.run(case)) else {
                    counts.lock().unwrap().0 += 1;
                    continue;
                };
                print!(
                    "{}:{}: {} [{self:?}]\n{difference}",
                    file.path.display(),
                    case.line,
                    case.name
                );
                counts.lock().unwrap().1 += 1;
            }
        };
        // More than one for each core, since many cases sleep.
        let workers = thread::available_parallelism().map_or(2, |cores| 2 * cores.get());
        thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(work))));
        counts.into_inner().unwrap()
    }
}
