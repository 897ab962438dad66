//! `--vfs` and `--sandbox`: a [`Session`] on the virtual machine, whichever [`Runner`] holds it.

mod apply;
mod flags;
mod logs;
mod rehearsal;

use crate::session::{Event, Session, Setup, Stream, Work};
use flags::Flags;
use logs::{KeptLogs, SharedLogs};
use rehearsal::Rehearsal;
use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;
use tellin_machine::protocol::{self, Answer, Bytes, Call, Outcome, Script, Step};
use tellin_machine::vfs::{Disk, MountMode};
use tellin_machine::{Builder, Runner, Shell};
use tellin_native_os::NativeOs;
use tellin_os::{Os, STDIN, Signal};

const STEP: Duration = Duration::from_millis(4);
/// The shell refuses more than this, so there is no point in reading further.
const LARGEST_SCRIPT: u64 = (64 << 20) + 1;

fn describe(path: &Path, error: io::Error) -> String {
    format!("{}: {}", path.display(), tellin_native_os::from_io(error))
}

/// `build` decides where the machine runs.
pub fn open<R: Runner + 'static>(
    setup: Setup,
    build: impl FnOnce(Builder) -> tellin_machine::Result<Shell<R>>,
) -> Result<Box<dyn Session>, String> {
    let flags = Flags::parse(&setup.flags)?;
    let mut builder = Shell::builder().limits(flags.limits);
    for pair in setup.env.iter().map(|pair| pair.to_bytes()).chain(flags.env.iter().map(Vec::as_slice)) {
        let equals = pair.iter().position(|&byte| byte == b'=').filter(|&equals| equals > 0);
        let equals = equals.ok_or_else(|| format!("--env needs NAME=VALUE, not '{}'", pair.escape_ascii()))?;
        builder = builder.env(&pair[..equals], &pair[equals + 1..]);
    }
    if let Some(name) = setup.agent {
        builder = builder.agent(name);
    }
    let kept_logs = setup.agent.filter(|_| setup.keeps_logs).and_then(KeptLogs::new);
    if let Some(logs) = &kept_logs {
        builder = builder.env(tellin_agent::output::PREFIX_VARIABLE.as_bytes(), &logs.prefix);
    }
    if let Some(path) = &flags.load {
        builder = builder.restore(fs::read(path).map_err(|error| describe(path, error))?);
    }
    for mount in &flags.mounts {
        let open = if mount.mode == MountMode::ReadWrite { Disk::writable } else { Disk::read_only };
        let disk = open(&mount.directory).map_err(|error| format!("--mount {}", describe(&mount.directory, error)))?;
        builder = builder.mount(&mount.point, disk, mount.mode);
    }
    let rehearsal = flags.rehearse.then(|| Rehearsal::new(flags.apply)).transpose()?;
    if let Some(rehearsal) = &rehearsal {
        builder = builder.mount(flags::WORKSPACE, rehearsal.backend(), MountMode::CopyOnWrite);
    }
    let runner = build(builder).map_err(|error| match (&error, &flags.load) {
        (tellin_machine::Error::File { .. }, _) => format!("--mount at {error}"),
        (_, Some(path)) => format!("{}: {error}", path.display()),
        _ => error.to_string(),
    });
    Ok(Box::new(Virtual {
        runner: runner?.into_runner(),
        flags,
        rehearsal,
        logs: SharedLogs::default(),
        kept_logs,
        working: false,
        shown: Vec::new(),
        ends_in_newline: true,
        epilogue: VecDeque::new(),
        outcome: None,
    }))
}

struct Virtual<R> {
    runner: R,
    flags: Flags,
    rehearsal: Option<Rehearsal>,
    logs: SharedLogs,
    kept_logs: Option<KeptLogs>,
    working: bool,
    /// What the last [`Event::Output`] lent out.
    shown: Vec<u8>,
    ends_in_newline: bool,
    /// What follows the work's own output.
    epilogue: VecDeque<(Stream, Vec<u8>)>,
    /// Held back until all output has been reported.
    outcome: Option<Outcome>,
}

impl<R: Runner> Virtual<R> {
    fn next_output(&mut self) -> Option<Stream> {
        let own = self.working.then(|| self.runner.take_output()).flatten().map(|(stream, bytes)| match stream {
            tellin_machine::Stream::Stdout => (Stream::Stdout, bytes),
            tellin_machine::Stream::Stderr => (Stream::Stderr, bytes),
        });
        let (stream, mut bytes) = match own {
            Some(own) => own,
            None => self.epilogue.pop_front().map(|(stream, mut bytes)| {
                if stream == Stream::Stdout && !self.ends_in_newline {
                    bytes.insert(0, b'\n');
                }
                (stream, bytes)
            })?,
        };
        if stream == Stream::Stdout {
            self.ends_in_newline = bytes.ends_with(b"\n");
        }
        std::mem::swap(&mut self.shown, &mut bytes);
        Some(stream)
    }

    fn conclude(&mut self, mut outcome: Outcome) {
        if let Some(rehearsal) = self.rehearsal.take() {
            let report = rehearsal.conclude(&mut self.runner, &outcome, self.flags.limits);
            outcome.status = outcome.status.max(report.failed.into());
            let pieces = [(Stream::Stdout, report.diff), (Stream::Stderr, report.message.into_bytes())];
            self.epilogue.extend(pieces.into_iter().filter(|(_, bytes)| !bytes.is_empty()));
        }
        self.outcome = Some(outcome);
    }
}

/// The text of the script that `args` name. One that the real disk does not have is looked for in the machine.
fn script_file(args: &[Vec<u8>]) -> Result<Option<Bytes>, String> {
    let Some(name) = tellin_machine::script_name(args) else { return Ok(None) };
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
    fn start(&mut self, work: Work) -> Result<(), String> {
        let work = match work {
            Work::Main(args) => {
                let script =
                    Script::Main { file: script_file(&args)?, args: args.into_iter().map(Bytes::from).collect() };
                protocol::Work { script, stdin: has_no_input().then(Bytes::new), terminal: None }
            }
            Work::Request { script, stdin } => protocol::Work::request(script, stdin),
        };
        if let Answer::Failed(message) = self.runner.call(Call::Start(work)) {
            return Err(message);
        }
        self.working = true;
        Ok(())
    }

    fn step(&mut self) -> Event<'_> {
        let mut pause = None;
        loop {
            if let Some(stream) = self.next_output() {
                return Event::Output(stream, &self.shown);
            }
            if let Some(outcome) = self.outcome.take() {
                self.working = false;
                return Event::Finished(outcome.into());
            }
            if let Some((longest, wants_input)) = pause {
                return Event::Pause { longest, wants_input };
            }
            match self.runner.call(Call::Step { budget: STEP }) {
                Answer::Step(Step::Finished(outcome)) => self.conclude(outcome),
                Answer::Step(Step::Blocked { wake_in, input }) => pause = Some((wake_in, input.is_some())),
                _ => pause = Some((Some(Duration::ZERO), false)),
            }
        }
    }

    fn feed(&mut self, bytes: &[u8]) {
        self.runner.call(Call::Feed(bytes.to_vec().into()));
    }

    fn interrupt(&mut self, signal: Signal) {
        self.runner.call(Call::Signal(signal.number() as u8));
    }

    fn share_log(&mut self, path: &Path) {
        self.logs.share(&mut self.runner, path);
    }

    fn runner(&mut self) -> Option<&mut dyn Runner> {
        Some(&mut self.runner)
    }

    fn time_limit(&self) -> Option<Duration> {
        self.flags.limits.time
    }

    fn describe(&self) -> String {
        let mounts = self.flags.mounts.iter().map(|mount| {
            let kind = match mount.mode {
                MountMode::ReadOnly => "read-only",
                MountMode::CopyOnWrite => "copy-on-write: edits stay in memory, and `changes --diff` shows them",
                MountMode::ReadWrite => "writable: edits reach the real disk",
            };
            format!(" {} is a real directory ({kind}).", String::from_utf8_lossy(&mount.point))
        });
        let general = "Commands run in an isolated virtual machine that starts in /workspace. It has no network and runs \
            no real programs (no git, python, node or compilers), only built-in versions of the usual Unix utilities, \
            grep, sed, awk, find and jq among them: `ls /bin` lists them. Files live in memory until the session ends.";
        [general.to_owned()].into_iter().chain(mounts).collect()
    }

    fn close(mut self: Box<Self>) -> Result<(), String> {
        if let Some(logs) = &self.kept_logs {
            logs.copy_out(&mut self.runner).map_err(|error| format!("a log could not be saved: {error}"))?;
        }
        let Some(path) = &self.flags.save else { return Ok(()) };
        save(&mut self.runner, path).map_err(|error| format!("--save {}", describe(path, error)))
    }
}

/// Replaces the file in one step, and keeps it private: it holds the session's variables.
fn save(runner: &mut impl Runner, path: &Path) -> io::Result<()> {
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    if target.exists() && !target.is_file() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let mut file = tempfile::Builder::new().prefix(".tellin-").tempfile_in(target.parent().unwrap_or(&target))?;
    runner.snapshot(&mut file)?;
    file.as_file().sync_all()?;
    file.persist(target).map(drop).map_err(|failure| failure.error)
}
