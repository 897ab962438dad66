//! A runner that saves the draft before each result leaves it.

use super::recording::Recording;
use crate::draft::Draft;
use crate::error::Result;
use std::io;
use std::rc::Rc;
use tellin_machine::protocol::{Answer, Call, FileOperation, Step};
use tellin_machine::vfs::{Backend, MountMode};
use tellin_machine::{Runner, Stream};

/// The runner of a shell that keeps a draft. If the draft cannot be saved, the request's standard error says so.
pub struct Recorded<R: Runner> {
    runner: R,
    recording: Option<Recording>,
    is_working: bool,
    complaints: Vec<u8>,
}

impl<R: Runner> Recorded<R> {
    pub(super) fn new(runner: R, recording: Option<Recording>) -> Self {
        Self {
            runner,
            recording,
            is_working: false,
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

    fn attempt(&mut self, work: impl FnOnce(&mut Recording, &mut dyn Runner) -> Result<()>) {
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
        let (is_start, writes) = (
            matches!(call, Call::Start(_)),
            matches!(&call, Call::File { operation, .. } if !only_reads(operation)),
        );
        if !self.is_working
            && matches!(
                call,
                Call::Start(_) | Call::StartAside { .. } | Call::File { .. }
            )
        {
            self.attempt(Recording::follow_the_disk);
        }
        let answer = self.runner.call(call);
        let must_save = match &answer {
            Answer::Step(Step::Finished(outcome)) => {
                self.is_working = false;
                outcome.has_untaken_changes || !self.is_saved()
            }
            Answer::Step(Step::AsideFinished { .. }) => true,
            Answer::Done if is_start => {
                self.is_working = true;
                false
            }
            _ => writes,
        };
        if must_save {
            self.attempt(Recording::save);
        }
        if matches!(answer, Answer::Step(Step::Finished(_))) {
            self.recording.iter().for_each(Recording::end_request);
        }
        answer
    }

    fn mount(&mut self, point: &[u8], backend: Rc<dyn Backend>, mode: MountMode) -> Answer {
        self.runner.mount(point, backend, mode)
    }

    fn snapshot(&mut self, output: &mut dyn io::Write) -> io::Result<()> {
        if !self.is_working {
            self.attempt(Recording::follow_the_disk);
        }
        self.runner.snapshot(output)
    }

    fn take_output(&mut self) -> Option<(Stream, Vec<u8>)> {
        let complaints = &mut self.complaints;
        self.runner.take_output().or_else(|| {
            (!complaints.is_empty()).then(|| (Stream::Stderr, std::mem::take(complaints)))
        })
    }
}

impl<R: Runner> Drop for Recorded<R> {
    fn drop(&mut self) {
        // Whoever wants to know of a failure calls `close` itself.
        let _ = self.close();
    }
}
