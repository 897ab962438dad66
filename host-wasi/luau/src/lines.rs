//! The lines that Luau has started. They take turns in the session's shell, but for those that cannot wait for a turn,
//! which run in a copy of it.

use crate::Scheduler;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::time::Duration;
use tellin_machine::{Aside, Output, Progress, Result, Runner, Shell};

/// As for a command that cannot be executed.
const REFUSED: i32 = 126;
/// How soon to look again when only the embedder can move things on.
const PAUSE: Duration = Duration::from_millis(1);

pub type LineId = u32;

enum Place {
    Queued(Vec<u8>),
    Session,
    Aside(Aside),
    Done(Output),
}

/// How a line's caller waits for it.
pub enum Caller {
    /// It is inside `shell.run`, and could yield.
    Coroutine,
    /// It is inside `shell.run`, and cannot.
    Blocked,
    /// It waits for this promise, and then takes the result.
    Suspended(String),
    /// The promise carries the result.
    Promised(String),
}

struct Line {
    place: Place,
    caller: Caller,
    /// Gone once the script that started the line has ended.
    scheduler: Weak<dyn Scheduler>,
    /// Why it has to stop, and whether it has been told.
    refusal: Option<(String, bool)>,
    needs_frames: bool,
}

#[derive(Default)]
pub struct Lines {
    lines: BTreeMap<LineId, Line>,
    last: LineId,
}

pub struct Settled {
    scheduler: Rc<dyn Scheduler>,
    promise: String,
    value: String,
}

impl Settled {
    pub fn announce(self) -> mlua::Result<()> {
        self.scheduler.resolve(&self.promise, self.value)
    }
}

fn to_json(
    Output {
        stdout,
        stderr,
        status,
        ..
    }: &Output,
) -> String {
    let [stdout, stderr] =
        [stdout, stderr].map(|bytes| serde_json::Value::from(String::from_utf8_lossy(bytes)));
    format!(
        r#"{{"stdout":{stdout},"stderr":{stderr},"exitCode":{status},"ok":{}}}"#,
        *status == 0
    )
}

impl Line {
    fn finish(&mut self, mut output: Output) {
        if let Some((why, _)) = self.refusal.take() {
            output.stderr.extend(why.bytes());
            output.status = REFUSED;
        }
        self.place = Place::Done(output);
    }
}

impl Lines {
    /// A line with a `directory` comes from inside a command, and runs there as its child would.
    pub fn start<R: Runner>(
        &mut self,
        shell: &mut Shell<R>,
        script: &[u8],
        directory: Option<&[u8]>,
        caller: Caller,
        scheduler: &Rc<dyn Scheduler>,
    ) -> Result<LineId> {
        let is_free = !shell.is_running()
            && !self
                .lines
                .values()
                .any(|line| matches!(line.place, Place::Queued(_)));
        let place =
            match (directory, &caller) {
                (Some(directory), _) => {
                    let quoted = directory
                        .split(|&byte| byte == b'\'')
                        .collect::<Vec<_>>()
                        .join(&br"'\''"[..]);
                    Place::Aside(shell.start_aside(
                        [b"builtin cd '", &quoted[..], b"' || exit; ", script].concat(),
                    )?)
                }
                (None, Caller::Blocked) if shell.is_running() => {
                    Place::Aside(shell.start_aside(script)?)
                }
                (None, _) if is_free || matches!(caller, Caller::Blocked) => {
                    shell.start(script).map(|()| Place::Session)?
                }
                (None, _) => Place::Queued(script.into()),
            };
        self.last = self.last.wrapping_add(1);
        self.lines.insert(
            self.last,
            Line {
                place,
                caller,
                scheduler: Rc::downgrade(scheduler),
                refusal: None,
                needs_frames: false,
            },
        );
        Ok(self.last)
    }

    /// Runs the shell for about `budget`. Returns how long it then has nothing to do.
    pub fn advance<R: Runner>(
        &mut self,
        shell: &mut Shell<R>,
        budget: Duration,
    ) -> Result<Duration> {
        let (mut pause, mut finished) = match shell.step(budget)? {
            Progress::Runnable => (Duration::ZERO, None),
            Progress::Sleeping(time) => (time.min(PAUSE), None),
            Progress::Waiting => (PAUSE, None),
            Progress::Finished(output) => (Duration::ZERO, Some(output)),
        };
        for line in self.lines.values_mut() {
            let output = match line.place {
                Place::Session => finished.take(),
                Place::Aside(aside) => shell.take_aside(aside),
                Place::Queued(_) | Place::Done(_) => continue,
            };
            if line.scheduler.strong_count() == 0 {
                line.refusal.get_or_insert_default();
            }
            match (output, &mut line.refusal, &line.place) {
                (Some(output), ..) => line.finish(output),
                (None, Some((_, told @ false)), place) => {
                    *told = true;
                    if let Place::Aside(aside) = place {
                        shell.kill_aside(*aside)
                    } else {
                        shell.stop()
                    }?;
                }
                _ => continue,
            }
            pause = Duration::ZERO;
        }
        for line in self.lines.values_mut() {
            if let (Place::Queued(script), false) = (&line.place, shell.is_running()) {
                shell.start(script)?;
                (line.place, pause) = (Place::Session, Duration::ZERO);
            }
        }
        Ok(pause)
    }

    pub fn take_result(&mut self, id: LineId) -> Option<Output> {
        match self.lines.remove(&id)? {
            Line {
                place: Place::Done(output),
                ..
            } => Some(output),
            unfinished => self.lines.insert(id, unfinished).and(None),
        }
    }

    pub fn suspend(&mut self, id: LineId, promise: String) {
        self.lines
            .entry(id)
            .and_modify(|line| line.caller = Caller::Suspended(promise));
    }

    pub fn refuse(&mut self, id: LineId, why: String) {
        self.lines
            .entry(id)
            .and_modify(|line| _ = line.refusal.get_or_insert((why, false)));
    }

    /// Whether the line can go on without the frame loop, as far as is known.
    pub fn is_self_sufficient(&self, id: LineId) -> bool {
        self.lines
            .get(&id)
            .is_some_and(|line| !line.needs_frames && !matches!(line.place, Place::Queued(_)))
    }

    /// Notes that a command of the frame loop has started. Returns its line if the caller of that cannot yield.
    pub fn note_command(&mut self, aside: Option<Aside>) -> Option<LineId> {
        let runs_it = |line: &Line| match line.place {
            Place::Session => aside.is_none(),
            Place::Aside(own) => aside == Some(own),
            _ => false,
        };
        let (&id, line) = self.lines.iter_mut().find(|(_, line)| runs_it(line))?;
        line.needs_frames = true;
        matches!(line.caller, Caller::Blocked).then_some(id)
    }

    /// The promises of lines that have finished.
    pub fn take_settled(&mut self) -> Vec<Settled> {
        let mut settled = Vec::new();
        self.lines.retain(|_, line| {
            let Place::Done(output) = &line.place else {
                return true;
            };
            let Some(scheduler) = line.scheduler.upgrade() else {
                return false;
            };
            match std::mem::replace(&mut line.caller, Caller::Coroutine) {
                Caller::Promised(promise) => {
                    settled.push(Settled {
                        scheduler,
                        promise,
                        value: to_json(output),
                    });
                    return false;
                }
                Caller::Suspended(promise) => settled.push(Settled {
                    scheduler,
                    promise,
                    value: String::new(),
                }),
                Caller::Coroutine | Caller::Blocked => {}
            }
            true
        });
        settled
    }
}
