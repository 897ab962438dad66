//! Runs a command so that no fault in it can hang a test or outlive it.

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Arc, Mutex, Once};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Far longer than anything needs, even on a busy machine.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);
const MOST_OUTPUT: usize = 64 << 20;

/// Whether `condition` came to hold.
pub fn eventually(condition: impl FnMut() -> bool) -> bool {
    within(PATIENCE, condition)
}

/// Whether the real process `pid` exists, and is no zombie.
pub fn is_running(pid: &str) -> bool {
    assert!(
        pid.trim().parse::<u32>().is_ok(),
        "{pid:?} is not a process ID"
    );
    let state = Command::new("ps")
        .args(["-o", "stat=", "-p", pid.trim()])
        .output()
        .expect("ps runs")
        .stdout;
    !matches!(state.trim_ascii(), [] | [b'Z', ..])
}

/// `nohup` and `&` start the suite with signals ignored, and a shell under test would keep them so. A handler that
/// acts as the default does is not inherited.
pub(crate) fn stop_ignoring_signals() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        for signal in [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT] {
            signal_hook::flag::register_conditional_default(signal as i32, Arc::new(true.into()))
                .unwrap();
        }
    });
}

fn within(patience: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > patience {
            return false;
        }
        thread::sleep(
            (start.elapsed() / 8).clamp(Duration::from_micros(200), Duration::from_millis(20)),
        );
    }
    true
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    /// As a shell gives it; `None` if the command had to be killed for taking too long.
    pub status: Option<i32>,
    /// Bytes that are not UTF-8 are written as `\xNN`.
    pub stdout: String,
    pub stderr: String,
}

fn escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    text
}

impl Output {
    pub fn new(status: Option<i32>, stdout: &[u8], stderr: &[u8]) -> Self {
        Self {
            status,
            stdout: escaped(stdout),
            stderr: escaped(stderr),
        }
    }

    /// Standard output, which must be one JSON value.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }
}

struct Collector {
    bytes: Arc<Mutex<Vec<u8>>>,
    thread: JoinHandle<()>,
}

impl Collector {
    fn new(mut stream: impl Read + Send + 'static) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::clone(&bytes);
        let thread = thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(count @ 1..) = stream.read(&mut buffer) {
                let mut bytes = shared.lock().unwrap();
                bytes.extend_from_slice(&buffer[..count]);
                if bytes.len() > MOST_OUTPUT {
                    break;
                }
            }
        });
        Self { bytes, thread }
    }

    fn text(&self) -> String {
        escaped(&self.bytes.lock().unwrap())
    }
}

/// A command in a process group of its own, which is killed when this is dropped.
pub struct Process {
    child: Child,
    stdout: Collector,
    stderr: Collector,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let started = command
            .process_group(0)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        let mut child = started.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        Self {
            child,
            stdout: Collector::new(stdout),
            stderr: Collector::new(stderr),
        }
    }

    pub fn run(command: &mut Command) -> Output {
        Self::start(command).finish()
    }

    pub fn run_with_input(command: &mut Command, input: impl Into<Vec<u8>>) -> Output {
        let mut process = Self::start(command.stdin(Stdio::piped()));
        let (mut stdin, input) = (process.take_stdin(), input.into());
        thread::spawn(move || stdin.write_all(&input));
        process.finish()
    }

    pub fn take_stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().expect("standard input is piped")
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// `name` is such as `SIGTERM`.
    pub fn signal(&self, name: &str) {
        kill(
            Pid::from_raw(self.id() as i32),
            name.parse::<Signal>().unwrap(),
        )
        .unwrap();
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    /// Waits for it to end, and for whatever it started to close its output.
    pub fn finish(self) -> Output {
        self.finish_within(PATIENCE)
    }

    pub fn finish_within(mut self, patience: Duration) -> Output {
        let closed = || self.stdout.thread.is_finished() && self.stderr.thread.is_finished();
        let ended = within(patience, || {
            closed() && self.child.try_wait().unwrap().is_some()
        });
        let status = ended.then(|| self.child.wait().unwrap());
        let status =
            status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
        Output {
            status,
            stdout: self.stdout(),
            stderr: self.stderr(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let group = Pid::from_raw(self.id() as i32);
        // A supervisor needs the first signal to stop its shell, which is in another group.
        if killpg(group, Signal::SIGTERM).is_ok() {
            within(Duration::from_secs(5), || {
                self.child.try_wait().is_ok_and(|status| status.is_some())
            });
            let _ = killpg(group, Signal::SIGKILL);
        }
        let _ = self.child.wait();
    }
}
