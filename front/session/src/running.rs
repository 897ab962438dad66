//! One request, from its start until its last reply has been taken.

use crate::deadline::Deadline;
use crate::host::{Host, InputWait, Placement, Script, WorkId, earliest};
use crate::recent::{self, Recent};
use crate::request::{Request, Visit};
use crate::sink::{Report, Sink};
use crate::view::View;
use crate::{Ending, Stream};
use std::ops::ControlFlow;
use std::time::Duration;
use tellin_os::Signal;
use tellin_text::regex::Regex;

pub struct Running<S> {
    id: WorkId,
    pub sink: S,
    view: View,
    started: Duration,
    pub deadline: Deadline,
    /// It runs a shell once, whose status is its own even if it is stopped.
    is_main: bool,
    pub placement: Placement,
    /// Its name, once it has been handed back.
    pub job: Option<String>,
    /// Set while a caller waits for a reply.
    wait: Option<Wait>,
    /// Only for what is a job, or may become one.
    recent: Option<Recent>,
    has_open_stdin: bool,
    /// The last reply said that it waits for input, and it has been told nothing since.
    is_known_to_wait: bool,
    /// With how long it ran.
    ended: Option<(Ending, Duration)>,
}

/// It is over when the work is, if not sooner.
struct Wait {
    ends_at: Option<Duration>,
    until: Option<Regex>,
    has_matched: bool,
}

impl<S: Sink> Running<S> {
    pub fn start(
        host: &mut dyn Host,
        id: WorkId,
        request: Request,
        sink: S,
    ) -> Result<Self, String> {
        let (started, longest_wait) = (host.now(), request.longest_wait());
        let wait = Wait {
            ends_at: longest_wait.and_then(|wait| started.checked_add(wait)),
            until: recent::compile(request.until.as_deref())?,
            has_matched: false,
        };
        let view = View::new(request.display);
        let deadline = Deadline::new(started, request.timeout);
        let has_open_stdin = request.keeps_stdin_open();
        let (work, first_input) = request.into_work();
        let (placement, is_main) = (work.placement, matches!(work.script, Script::Main { .. }));
        host.start(id, work)?;
        if let Some(bytes) = first_input {
            feed(host, id, &bytes, !has_open_stdin);
        }
        Ok(Self {
            id,
            sink,
            view,
            started,
            deadline,
            is_main,
            placement,
            job: None,
            wait: Some(wait),
            recent: longest_wait.map(|_| Recent::default()),
            has_open_stdin,
            is_known_to_wait: false,
            ended: None,
        })
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_some()
    }

    pub fn is_awaited(&self) -> bool {
        self.wait.is_some()
    }

    /// Does nothing unless all that `visit` asks for can be done.
    pub fn visit(&mut self, host: &mut dyn Host, visit: &Visit) -> Result<(), String> {
        let until = recent::compile(visit.until.as_deref())?;
        let parse = |name: &String| {
            Signal::parse(name.as_bytes())
                .filter(|&signal| signal != Signal::NONE)
                .ok_or_else(|| format!("{name:.40?} is not a signal; try INT, TERM or KILL"))
        };
        let signal = visit.signal.as_ref().map(parse).transpose()?;
        if !self.has_ended() {
            if !visit.stdin.is_empty() && !self.has_open_stdin {
                return Err(
                    "the job's input is closed; it stays open for a command that is \
                            started with \"wait\" or \"tty\", until \"close_stdin\""
                        .into(),
                );
            }
            let closes = visit.close_stdin && self.has_open_stdin;
            feed(host, self.id, &visit.stdin, closes);
            // On a terminal, the end of input is a key like any other.
            self.has_open_stdin &= !closes || matches!(self.view, View::Screen(_));
            self.is_known_to_wait &= visit.stdin.is_empty() && !closes;
            if let Some(signal) = signal {
                host.signal(self.id, signal);
            }
        }
        let recent = self.recent.as_ref();
        self.wait = Some(Wait {
            ends_at: host.now().checked_add(visit.longest_wait()),
            has_matched: (until.as_ref().zip(recent))
                .is_some_and(|(pattern, recent)| recent.has_match(pattern)),
            until,
        });
        Ok(())
    }

    pub fn stop_waiting(&mut self) {
        if let Some(wait) = &mut self.wait {
            wait.ends_at = Some(Duration::ZERO);
        }
    }

    pub fn forget_wait(&mut self) {
        self.wait = None;
    }

    /// Returns what a terminal answers.
    pub fn take_output(&mut self, stream: Stream, bytes: &[u8]) -> Vec<u8> {
        let stream = self.view.stream(stream);
        self.sink.record(stream, bytes);
        let answer = self
            .view
            .push(bytes, &mut |text| self.sink.show(stream, text));
        if let Some(recent) = &mut self.recent {
            let pattern = self.wait.as_ref().and_then(|wait| wait.until.as_ref());
            let has_matched = recent.push(stream, bytes, pattern);
            if let Some(wait) = &mut self.wait {
                wait.has_matched |= has_matched;
            }
        }
        answer
    }

    pub fn end(&mut self, mut ending: Ending, now: Duration) {
        if let Some(signal) = self.deadline.cancelled_by().filter(|_| !self.is_main) {
            ending.status = 128 + signal.number();
        }
        ending.status = self.deadline.status(ending.status);
        let duration = now.saturating_sub(self.started);
        self.sink.end(&ending, duration);
        self.ended = Some((ending, duration));
    }

    /// Breaks if the caller's wait is over, with whether the work waits for input. If not, says when it may be.
    pub fn check_wait(&self, host: &mut dyn Host) -> ControlFlow<bool, Option<Duration>> {
        let Some(wait) = &self.wait else {
            return ControlFlow::Continue(None);
        };
        if self.has_ended() {
            return ControlFlow::Break(false);
        }
        // A request that is being stopped ends within the grace, so it need not become a job.
        if self.recent.is_none() || (self.job.is_none() && self.deadline.is_stopping()) {
            return ControlFlow::Continue(None);
        }
        let input_wait = self.has_open_stdin.then(|| host.input_wait(self.id));
        let (is_blocked, ask_again_in) = match input_wait {
            Some(InputWait::Blocked(_)) => (true, None),
            Some(InputWait::Not { ask_again_in }) => (false, ask_again_in),
            None => (false, None),
        };
        // A server on a terminal listens for keys all the time, and that must not end each wait for its output.
        let heeds_input = !(self.is_known_to_wait && wait.until.is_some());
        let is_on_screen = |pattern: &Regex| {
            (self.view.full_screen()).is_some_and(|screen| pattern.is_match(screen.as_bytes()))
        };
        let has_matched = wait.has_matched || wait.until.as_ref().is_some_and(is_on_screen);
        let time_left = wait.ends_at.map(|end| end.saturating_sub(host.now()));
        if has_matched || (is_blocked && heeds_input) || time_left == Some(Duration::ZERO) {
            ControlFlow::Break(is_blocked)
        } else {
            ControlFlow::Continue(earliest(time_left, ask_again_in))
        }
    }

    /// Ends the caller's wait. Work that has not ended must be a job by now.
    pub fn reply(&mut self, host: &mut dyn Host, waiting_for_input: bool) -> S::Reply {
        let has_ended = self.has_ended();
        let binary_bytes =
            (self.view).flush(has_ended, &mut |text| self.sink.show(Stream::Stdout, text));
        let so_far = || (Ending::default(), host.now().saturating_sub(self.started));
        let (mut ending, duration) = self.ended.take().unwrap_or_else(so_far);
        if self.job.is_some() {
            ending = Ending {
                status: ending.status,
                ..host.survey()
            };
        }
        (self.wait, self.is_known_to_wait) = (None, waiting_for_input);
        self.recent = self.recent.take().map(|_| Recent::default());
        self.sink.reply(Report {
            ending,
            job: self.job.clone().filter(|_| !has_ended),
            is_of_job: self.job.is_some(),
            timed_out: has_ended && self.deadline.has_timed_out(),
            waiting_for_input,
            binary_bytes,
            duration,
        })
    }
}

fn feed(host: &mut dyn Host, id: WorkId, bytes: &[u8], then_closes: bool) {
    if !bytes.is_empty() {
        host.feed(id, bytes);
    }
    if then_closes {
        host.feed(id, &[]);
    }
}
