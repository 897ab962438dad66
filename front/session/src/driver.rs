//! All the requests and jobs of one session.

use crate::Stream;
use crate::host::{Event, Host, Placement, WorkId, earliest};
use crate::request::{Request, Visit};
use crate::running::Running;
use crate::sink::Sink;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;
use std::time::Duration;
use tellin_os::Signal;

/// How many jobs may run at once. As many again are kept after their end, until their last reply is taken.
pub const MOST_JOBS: usize = 64;

pub struct Driver<S> {
    works: BTreeMap<WorkId, Running<S>>,
    last_id: WorkId,
    /// Those that were started as jobs, and have yet to be handed back.
    newborn: Vec<WorkId>,
    /// Makes the names of jobs differ from those of any other session.
    seed: u64,
    /// Takes what background jobs write to a relayed terminal between requests.
    strays: Option<S>,
}

fn too_many_jobs() -> String {
    format!("a session can have at most {MOST_JOBS} jobs; stop one with \"signal\"")
}

impl<S: Sink> Driver<S> {
    /// `seed` should be random.
    pub fn new(seed: u64) -> Self {
        Self {
            works: BTreeMap::new(),
            last_id: 0,
            newborn: Vec::new(),
            seed,
            strays: None,
        }
    }

    pub fn catch_strays(&mut self, sink: S) {
        self.strays = Some(sink);
    }

    /// The request that has the session's shell, until its reply is taken. No other can start but an aside.
    pub fn foreground(&self) -> Option<WorkId> {
        let mut works = self.works.iter();
        let found = works.find(|(_, running)| running.placement != Placement::Aside);
        found.map(|(&id, _)| id)
    }

    /// Starts a request, and the wait for its reply.
    pub fn start(
        &mut self,
        host: &mut dyn Host,
        request: Request,
        sink: S,
    ) -> Result<WorkId, String> {
        if !request.is_aside && self.foreground().is_some() {
            return Err("a request is already running".into());
        }
        let is_job_at_once = request.wait == Some(Duration::ZERO);
        if is_job_at_once && self.running_jobs() >= MOST_JOBS {
            return Err(too_many_jobs());
        }
        let id = self.free_id();
        self.works
            .insert(id, Running::start(host, id, request, sink)?);
        if is_job_at_once {
            self.make_job(host, id);
            self.newborn.push(id);
        }
        Ok(id)
    }

    pub fn find_job(&self, name: &str) -> Result<WorkId, String> {
        let jobs = || {
            let works = self.works.iter();
            works.filter_map(|(&id, running)| Some((id, running.job.as_deref()?)))
        };
        let found = jobs().find(|&(_, other)| other == name);
        found.map(|(id, _)| id).ok_or_else(|| {
            let names = Vec::from_iter(jobs().map(|(_, name)| name)).join(", ");
            let live = if names.is_empty() { "none" } else { &names };
            format!(
                "there is no job {name:.40?}: a job is gone once its status has been given, or its session has ended. \
                 Live jobs: {live}"
            )
        })
    }

    /// Starts a wait for the next reply about a job, for which nobody else may be waiting.
    pub fn visit(&mut self, host: &mut dyn Host, visit: &Visit) -> Result<WorkId, String> {
        let id = self.find_job(&visit.job)?;
        match self.works.get_mut(&id) {
            Some(running) if !running.is_awaited() => running.visit(host, visit).map(|()| id),
            _ => Err("another call is waiting for that job".into()),
        }
    }

    /// Has the reply about a job come at once.
    pub fn stop_waiting(&mut self, id: WorkId) {
        if let Some(running) = self.works.get_mut(&id) {
            running.stop_waiting();
        }
    }

    /// Ends the wait for a job with no reply, so that its output stays for the next one.
    pub fn forget_wait(&mut self, id: WorkId) {
        if let Some(running) = self
            .works
            .get_mut(&id)
            .filter(|running| running.job.is_some())
        {
            running.forget_wait();
        }
    }

    /// Sends `signal` now, and `KILL` if the work is still there a little later. Returns false if it was already stopping.
    pub fn stop(&mut self, host: &mut dyn Host, id: WorkId, signal: Signal) -> bool {
        let first = (self.works.get_mut(&id))
            .filter(|running| !running.has_ended())
            .and_then(|running| running.deadline.stop(host.now(), signal));
        first
            .inspect(|&signal| host.interrupt(id, signal))
            .is_some()
    }

    pub fn sink(&mut self, id: WorkId) -> Option<&mut S> {
        self.works.get_mut(&id).map(|running| &mut running.sink)
    }

    /// Until a signal next falls due for any work.
    pub fn time_to_next_signal(&self, now: Duration) -> Option<Duration> {
        let running = self.works.values().filter(|running| !running.has_ended());
        running
            .filter_map(|running| running.deadline.time_left(now))
            .min()
    }

    /// Runs the host for about `budget` at most. Gives the reply to a wait that is over, or else the longest time to
    /// pause before the next call: zero when there is more to do, and `None` for no limit.
    pub fn advance(
        &mut self,
        host: &mut dyn Host,
        budget: Duration,
    ) -> ControlFlow<(WorkId, S::Reply), Option<Duration>> {
        // Before it can have ended, so that the caller can count on getting a job.
        if let Some(id) = self.newborn.pop()
            && let Some(reply) = self.reply(host, id, false)
        {
            return ControlFlow::Break((id, reply));
        }
        let began = host.now();
        self.send_due_signals(host, began);
        let budget = earliest(Some(budget), self.time_to_next_signal(began)).unwrap_or(budget);
        let mut longest = self.take_events(host, began, budget);
        let mut over = None;
        for (&id, running) in &self.works {
            match running.check_wait(host) {
                ControlFlow::Continue(time_left) => longest = earliest(longest, time_left),
                ControlFlow::Break(waiting_for_input) => {
                    over = Some((id, waiting_for_input));
                    break;
                }
            }
        }
        let Some((id, waiting_for_input)) = over else {
            return ControlFlow::Continue(earliest(longest, self.time_to_next_signal(host.now())));
        };
        match self.reply(host, id, waiting_for_input) {
            Some(reply) => ControlFlow::Break((id, reply)),
            None => ControlFlow::Continue(Some(Duration::ZERO)),
        }
    }

    fn send_due_signals(&mut self, host: &mut dyn Host, now: Duration) {
        for (&id, running) in &mut self.works {
            if !running.has_ended()
                && let Some(signal) = running.deadline.take_due(now)
            {
                host.interrupt(id, signal);
            }
        }
    }

    /// Returns how long the host can pause.
    fn take_events(
        &mut self,
        host: &mut dyn Host,
        began: Duration,
        budget: Duration,
    ) -> Option<Duration> {
        let mut time_left = budget;
        loop {
            match host.step(time_left) {
                Event::Pause(longest) => return longest,
                Event::Output(id, stream, bytes) => {
                    let answer = self.take_output(id, stream, bytes);
                    if !answer.is_empty() {
                        host.feed(id, &answer);
                    }
                    if self.sink(id).is_some_and(Sink::take_overflow) {
                        self.stop(host, id, Signal::KILL);
                    }
                }
                Event::Ended(id, ending) => {
                    if let Some(running) = self.works.get_mut(&id) {
                        running.end(ending, host.now());
                    }
                    self.forget_oldest_ended_job();
                    return Some(Duration::ZERO);
                }
            }
            time_left = budget.saturating_sub(host.now().saturating_sub(began));
            if time_left.is_zero() {
                return Some(Duration::ZERO);
            }
        }
    }

    fn take_output(&mut self, id: WorkId, stream: Stream, bytes: &[u8]) -> Vec<u8> {
        match (self.works.get_mut(&id), &mut self.strays) {
            (Some(running), _) => return running.take_output(stream, bytes),
            (None, Some(strays)) => strays.show(stream, bytes),
            (None, None) => {}
        }
        Vec::new()
    }

    /// There is none yet if the work can neither end nor become a job.
    fn reply(
        &mut self,
        host: &mut dyn Host,
        id: WorkId,
        waiting_for_input: bool,
    ) -> Option<S::Reply> {
        let running = self.works.get(&id)?;
        if running.has_ended() {
            return Some(self.works.remove(&id)?.reply(host, false));
        }
        if running.job.is_none() {
            if self.running_jobs() >= MOST_JOBS {
                let notice = format!("tellin: stopped, since {}\n", too_many_jobs());
                self.take_output(id, Stream::Stderr, notice.as_bytes());
                self.stop(host, id, Signal::TERM);
                return None;
            }
            self.make_job(host, id);
        }
        Some(self.works.get_mut(&id)?.reply(host, waiting_for_input))
    }

    fn make_job(&mut self, host: &mut dyn Host, id: WorkId) {
        let mut hasher = DefaultHasher::new();
        (self.seed, id).hash(&mut hasher);
        if let Some(running) = self.works.get_mut(&id) {
            running.job = Some(format!("job-{:010x}", hasher.finish() >> 24));
            if std::mem::replace(&mut running.placement, Placement::Aside) != Placement::Aside {
                host.set_aside(id);
            }
        }
    }

    fn running_jobs(&self) -> usize {
        let works = self.works.values();
        works
            .filter(|running| running.job.is_some() && !running.has_ended())
            .count()
    }

    fn forget_oldest_ended_job(&mut self) {
        let mut unread = (self.works.iter())
            .filter(|(_, running)| running.has_ended() && !running.is_awaited())
            .map(|(&id, _)| id);
        if let Some(oldest) = unread.next()
            && unread.count() >= MOST_JOBS
        {
            self.works.remove(&oldest);
        }
    }

    fn free_id(&mut self) -> WorkId {
        loop {
            self.last_id = self.last_id.checked_add(1).unwrap_or(1);
            if !self.works.contains_key(&self.last_id) {
                return self.last_id;
            }
        }
    }
}
