//! `--vfs` and `--sandbox`: a [`Session`] on the virtual machine, whichever [`Runner`] holds it.

mod departures;
pub(crate) mod flags;
mod logs;
mod mounts;
mod network;
mod snapshot_file;

use crate::drafts::Rehearsal;
use crate::session::{self, Session, Setup};
use flags::{Flags, Placing};
use logs::{KeptLogs, SharedLogs};
use snapshot_file::SnapshotFile;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tellin_drafts::{Draft, Recorded, Store};
use tellin_machine::protocol::{Bytes, Call, CommandEvent};
use tellin_machine::{Builder, Runner, Shell, VirtualHost};
use tellin_native_os::NativeOs;
use tellin_os::{Os, STDIN, Watch};
use tellin_session::{Host, Request};
use tempfile::TempDir;

/// The shell refuses more than this, so there is no point in reading further.
const LARGEST_SCRIPT: u64 = (64 << 20) + 1;

pub(crate) fn describe(path: &Path, error: io::Error) -> String {
    format!("{}: {}", path.display(), tellin_native_os::from_io(error))
}

/// `build` decides where the machine runs.
pub fn open<R: Runner + 'static>(
    setup: Setup,
    build: impl FnOnce(Builder) -> tellin_machine::Result<VirtualHost<R>>,
) -> Result<Box<dyn Session>, String> {
    let flags = Flags::parse(&setup.flags, Placing::Workspace)?;
    let mut builder = Shell::builder().limits(flags.limits);
    for pair in setup
        .env
        .iter()
        .map(|pair| pair.to_bytes())
        .chain(flags.env.iter().map(Vec::as_slice))
    {
        let equals = pair
            .iter()
            .position(|&byte| byte == b'=')
            .filter(|&equals| equals > 0);
        let equals = equals
            .ok_or_else(|| format!("--env needs NAME=VALUE, not '{}'", pair.escape_ascii()))?;
        builder = builder.env(&pair[..equals], &pair[equals + 1..]);
    }
    let installed = setup.programs.or_else(tellin_machine::installed_programs);
    if let Some(folder) = &installed {
        builder = builder.programs(folder);
    }
    for (name, file) in &flags.programs {
        builder = builder.program(name, file);
    }
    let client = network::client(&flags)?;
    if let Some(client) = &client {
        builder = builder.network(client.clone());
    }
    if let Some(name) = setup.agent {
        builder = builder.agent(name);
    }
    let kept_logs = setup
        .agent
        .filter(|_| setup.keeps_logs)
        .and_then(KeptLogs::new);
    if let Some(logs) = &kept_logs {
        builder = builder.env(
            tellin_agent::output::PREFIX_VARIABLE.as_bytes(),
            &logs.prefix,
        );
    }
    // It is stamped before the load, so that a save in between is noticed.
    let snapshot_file = flags.save.as_deref().map(SnapshotFile::new).transpose()?;
    if let Some(path) = &flags.load {
        builder = builder.restore(fs::read(path).map_err(|error| describe(path, error))?);
    }
    if let Some(snapshot) = setup.snapshot {
        builder = builder.restore(snapshot);
    }
    let keeps_draft =
        flags.has_overlay() && (setup.keeps_draft || flags.rehearse || flags.draft.is_some());
    let (store, scratch) = keeps_draft.then(|| store_for(&flags)).transpose()?.unzip();
    let mut runs_programs = false;
    let build = |builder| {
        let mut host = build(builder)?;
        runs_programs = host.runner().modules().is_some();
        Ok(host)
    };
    let mut host = mounts::start(&flags, store.as_ref(), builder, build)?;
    host.echo = setup.echo;
    if flags.rehearse {
        host.call(Call::BeginRehearsal);
    }
    Ok(Box::new(Virtual {
        host,
        installed: installed.filter(|_| runs_programs),
        flags,
        store,
        scratch: scratch.flatten(),
        snapshot_file,
        logs: SharedLogs::default(),
        kept_logs,
        client,
    }))
}

/// A rehearsal that is only to be looked at can do with a temporary folder. No undo could rely on that.
fn store_for(flags: &Flags) -> Result<(Store, Option<TempDir>), String> {
    let checked = |store: Store| {
        if flags.rehearse || flags.apply {
            store.create().map(|()| store)
        } else {
            Ok(store)
        }
    };
    match Store::of_user().and_then(checked) {
        Ok(store) => Ok((store, None)),
        Err(_) if flags.rehearse && !flags.apply && flags.draft.is_none() => {
            let folder = TempDir::with_prefix("tellin-draft-")
                .map_err(|error| describe(&std::env::temp_dir(), error))?;
            Ok((
                Store::at(folder.path()).map_err(|error| error.to_string())?,
                Some(folder),
            ))
        }
        Err(error) => Err(format!(
            "no draft can be kept: {error}; XDG_STATE_HOME says where drafts go"
        )),
    }
}

struct Virtual<R: Runner> {
    host: VirtualHost<Recorded<R>>,
    /// The folder of WebAssembly programs, if this host runs them.
    installed: Option<PathBuf>,
    flags: Flags,
    store: Option<Store>,
    /// Holds the store, if that is a temporary one.
    scratch: Option<TempDir>,
    snapshot_file: Option<SnapshotFile>,
    logs: SharedLogs,
    kept_logs: Option<KeptLogs>,
    client: Option<tellin_network::Client>,
}

impl<R: Runner> Virtual<R> {
    fn mention_draft(&self) {
        let is_news = self.host.peek_at_runner().has_changes()
            && self.flags.draft.is_none()
            && !self.flags.rehearse;
        if let Some(draft) = self.host.peek_at_runner().draft().filter(|_| is_news) {
            crate::drafts::mention(&draft);
        }
    }
}

/// The text of the script that `args` name. One that the real disk does not have is looked for in the machine.
fn script_file(args: &[Vec<u8>]) -> Result<Option<Bytes>, String> {
    let Some(name) = tellin_machine::script_name(args) else {
        return Ok(None);
    };
    let (path, mut text) = (Path::new(OsStr::from_bytes(&name)), Vec::new());
    match File::open(path).and_then(|file| file.take(LARGEST_SCRIPT).read_to_end(&mut text)) {
        Ok(_) => Ok(Some(text.into())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(describe(path, error)),
    }
}

/// Whether standard input is `/dev/null`, which some utilities treat differently from an empty pipe.
fn has_no_input() -> bool {
    let identity = |found: tellin_os::Metadata| (found.device, found.inode);
    NativeOs.fstat(STDIN).map(identity) == NativeOs.stat(b"/dev/null").map(identity)
}

impl<R: Runner> Session for Virtual<R> {
    fn host(&mut self) -> &mut dyn Host {
        &mut self.host
    }

    fn watches(&self) -> Vec<Watch> {
        let descriptor = self
            .client
            .as_ref()
            .map(|client| client.as_fd().as_raw_fd());
        Vec::from_iter(descriptor.map(Watch::readable))
    }

    fn main_request(&self, args: &[Vec<u8>]) -> Result<Request, String> {
        Ok(Request {
            stdin: has_no_input().then(Bytes::new),
            ..session::main_request(args, script_file(args)?)
        })
    }

    fn share_log(&mut self, path: &Path) {
        self.logs.share(self.host.runner(), path);
    }

    fn runner(&mut self) -> Option<&mut dyn Runner> {
        Some(self.host.runner())
    }

    fn take_command_event(&mut self) -> Option<(u32, CommandEvent)> {
        self.host.take_command_event()
    }

    fn time_limit(&self) -> Option<Duration> {
        self.flags.limits.time
    }

    fn describe(&self) -> String {
        let mounts = self.flags.mounts.iter().map(flags::Mount::describe);
        let installed = self.installed.as_ref();
        let python = if installed.is_some_and(|folder| folder.join("python3.wasm").exists()) {
            "It has CPython 3.13, without pip, threads, sockets or C extensions."
        } else {
            "It has no Python."
        };
        let general = format!(
            "Commands run in an isolated virtual machine that starts in /workspace. It runs \
            no real programs (no node or compilers), only built-in versions of the usual Unix utilities, \
            grep, sed, awk, find, jq and git among them: `ls /bin` lists them. {python} \
            Files outside the mounts live in memory until the session ends."
        );
        [general, network::describe(&self.flags)]
            .into_iter()
            .chain(mounts)
            .collect()
    }

    fn draft(&self) -> Option<Draft> {
        self.host.peek_at_runner().draft()
    }

    fn take_rehearsal(&mut self, was_stopped: bool) -> Option<Rehearsal> {
        let (store, draft) = self
            .store
            .take_if(|_| self.flags.rehearse)
            .zip(self.host.peek_at_runner().draft())?;
        let own_files = self.kept_logs.as_ref().map(|logs| &logs.prefix[..]);
        let mut departures = departures::find(self.host.runner(), own_files);
        departures.extend(
            (!self.host.peek_at_runner().is_saved())
                .then(|| "not all of its changes are in the draft".into()),
        );
        departures.extend(
            (was_stopped || self.host.take_replacement())
                .then(|| "it was stopped before its end".into()),
        );
        let (applies, memory, scratch) = (
            self.flags.apply,
            self.flags.limits.memory,
            self.scratch.take(),
        );
        Some(Rehearsal {
            store,
            draft,
            departures,
            applies,
            memory,
            scratch,
        })
    }

    fn close(mut self: Box<Self>) -> Result<(), String> {
        let copied = self
            .kept_logs
            .as_ref()
            .map_or(Ok(()), |logs| logs.copy_out(self.host.runner()));
        let saved = self
            .snapshot_file
            .as_ref()
            .map_or(Ok(()), |file| file.save(self.host.runner()));
        self.mention_draft();
        let kept = self
            .host
            .runner()
            .close()
            .map_err(|error| format!("the draft is not saved: {error}"));
        let failures = [
            kept,
            saved,
            copied.map_err(|error| format!("a log could not be saved: {error}")),
        ];
        let failures: Vec<String> = failures.into_iter().filter_map(Result::err).collect();
        if failures.is_empty() {
            Ok(())
        } else {
            Err(failures.join("; "))
        }
    }
}
