//! A runner that saves the draft before each result leaves it.

use super::recording::{Overlays, Recording};
use crate::draft::Draft;
use crate::error::Result;
use std::io;
use std::rc::Rc;
use tellin_machine::protocol::{Answer, Call, Event, FileOperation, Survey};
use tellin_machine::vfs::{Backend, MountMode};
use tellin_machine::{Runner, Stream, Written};
use tellin_session::{Placement, WorkId};

/// The runner of a shell that keeps a draft. If the draft cannot be saved, the request's standard error says so.
pub struct Recorded<R: Runner> {
    runner: R,
    recording: Option<Recording>,
    /// The work that has the session's shell.
    foreground: Option<WorkId>,
    complaints: Vec<u8>,
    /// The work that has just started or ended, and so can still be given the complaints.
    listener: Option<WorkId>,
}

impl<R: Runner> Recorded<R> {
    pub(super) fn new(runner: R, recording: Option<Recording>) -> Self {
        Self {
            runner,
            recording,
            foreground: None,
            listener: None,
            complaints: Vec::new(),
        }
    }

    #[doc(hidden)]
    pub fn without_draft(runner: R) -> Self {
        Self::new(runner, None)
    }

    /// The draft, which is not on the disk while it is empty.
    pub fn draft(&self) -> Option<Draft> {
        self.recording.as_ref().map(Recording::draft)
    }

    /// Whether the draft has changes that wait to be applied.
    pub fn has_changes(&self) -> bool {
        self.recording.as_ref().is_some_and(Recording::has_changes)
    }

    /// Whether the last attempt to save the draft left nothing out.
    pub fn is_saved(&self) -> bool {
        self.recording.as_ref().is_none_or(Recording::is_saved)
    }

    /// Saves what background jobs have changed since the last request, and lets go of the draft.
    pub fn close(&mut self) -> Result<()> {
        self.recording
            .take()
            .map_or(Ok(()), |mut recording| recording.save(&mut self.runner))
    }

    /// Saves the draft if that is needed, and names it in `survey`.
    fn complete(&mut self, survey: &mut Survey) {
        if survey.has_untaken_changes || !self.is_saved() {
            self.attempt(Recording::save);
        }
        let draft = self.draft().filter(|_| self.has_changes());
        survey.draft = draft.map(|draft| draft.name().into());
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Recording, &mut dyn Overlays) -> Result<()>) {
        let Some(recording) = &mut self.recording else {
            return;
        };
        let failure = work(recording, &mut self.runner)
            .err()
            .map(|error| format!("the draft is not saved: {error}"));
        for complaint in recording.take_notices().into_iter().chain(failure) {
            self.complaints
                .extend(format!("tellin: {complaint}\n").bytes());
        }
    }
}

impl<R: Runner> Runner for Recorded<R> {
    fn call(&mut self, call: Call) -> Answer {
        let only_reads = |operation: &_| {
            matches!(
                operation,
                FileOperation::Read | FileOperation::List | FileOperation::Metadata
            )
        };
        let writes = matches!(&call, Call::File { operation, .. } if !only_reads(operation));
        if self.foreground.is_none() && matches!(call, Call::Start(..) | Call::File { .. }) {
            self.attempt(Recording::follow_the_disk);
        }
        let started = match &call {
            Call::Start(id, work) => Some((*id, work.placement)),
            _ => None,
        };
        if let Call::SetAside(id) = call {
            self.foreground.take_if(|foreground| *foreground == id);
        }
        let mut answer = self.runner.call(call);
        match (&mut answer, started) {
            (Answer::Done, Some((id, placement))) => {
                self.listener = Some(id);
                self.foreground = self
                    .foreground
                    .or((placement != Placement::Aside).then_some(id));
            }
            (Answer::Event(Event::Ended { work, survey, .. }), _) => {
                self.listener = Some(*work);
                self.complete(survey);
                if self
                    .foreground
                    .take_if(|foreground| foreground == work)
                    .is_some()
                {
                    self.recording.iter().for_each(Recording::end_request);
                }
            }
            (Answer::Survey(survey), _) => {
                self.listener = self.foreground;
                self.complete(survey);
            }
            _ if writes => {
                self.listener = self.foreground;
                self.attempt(Recording::save);
            }
            _ => {}
        }
        answer
    }

    fn mount(&mut self, point: &[u8], backend: Rc<dyn Backend>, mode: MountMode) -> Answer {
        self.runner.mount(point, backend, mode)
    }

    fn snapshot(&mut self, output: &mut dyn io::Write) -> io::Result<()> {
        if self.foreground.is_none() {
            self.attempt(Recording::follow_the_disk);
        }
        self.runner.snapshot(output)
    }

    fn take_output(&mut self) -> Option<Written> {
        self.runner.take_output().or_else(|| {
            let work = self.listener.take()?;
            let bytes =
                Some(std::mem::take(&mut self.complaints)).filter(|bytes| !bytes.is_empty())?;
            Some(Written {
                work,
                stream: Stream::Stderr,
                bytes,
            })
        })
    }
}

impl<R: Runner> Drop for Recorded<R> {
    fn drop(&mut self) {
        // Whoever wants to know of a failure calls `close` itself.
        let _ = self.close();
    }
}
