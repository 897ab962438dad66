//! Runs one script under supervision: with a time limit, a budget or a JSON reply, or on a virtual host.

use crate::caller;
use crate::running::{self, Finish, Progress, Running};
use crate::session::{Session, Stream, Work};
use crate::settings::Settings;
use std::task::Poll;
use tellin_agent::output::{Budget, Capture};
use tellin_agent::reply::Reply;
use tellin_native_os::NativeOs;
use tellin_os::{Errno, Os, STDIN, Signal, Watch};

/// Where the script's output goes.
#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
enum Sink {
    Direct,
    Merged(Capture),
    Json(Capture, Capture),
}

impl Sink {
    fn take(&mut self, stream: Stream, bytes: &[u8]) -> tellin_os::Result<()> {
        match (self, stream) {
            (Self::Direct, Stream::Stdout) => return caller::print(stream, bytes),
            // As in bash, a script goes on when its complaints cannot be written.
            (Self::Direct, Stream::Stderr) => _ = caller::print(stream, bytes),
            (Self::Merged(capture), _) => {
                capture.push(bytes);
                return caller::print(Stream::Stdout, &capture.take_text());
            }
            (Self::Json(capture, _), Stream::Stdout) | (Self::Json(_, capture), Stream::Stderr) => capture.push(bytes),
        }
        Ok(())
    }

    fn finish(self, Finish { ending, duration, .. }: Finish) -> Vec<u8> {
        match self {
            Self::Direct => Vec::new(),
            Self::Merged(capture) => capture.finish().text,
            Self::Json(stdout, stderr) => {
                Reply::new(ending, stdout.finish(), stderr.finish(), duration).to_json().into()
            }
        }
    }
}

/// `budgeted` is false when another shell will see this one's output first.
pub fn run(settings: &Settings, agent: bool, budgeted: bool) -> Result<i32, String> {
    let line = &settings.line;
    let capture = |label| Ok::<_, String>(Capture::new(settings.budget(Budget::default())?, settings.logs(), label));
    let mut sink = match (line.json, budgeted) {
        (true, _) => Sink::Json(capture("stdout")?, capture("stderr")?),
        (false, true) => Sink::Merged(capture("output")?),
        (false, false) => Sink::Direct,
    };
    if agent {
        tellin_native_os::supervision::drop_terminal_input();
    }
    let mut session = settings.open_session(agent, !matches!(sink, Sink::Direct), matches!(sink, Sink::Merged(_)))?;
    running::catch_signals();
    let limit = settings.time_limit(None, &*session);
    let mut running = Running::start(&mut *session, Work::Main(line.shell_args.clone()), limit)?;
    let mut printed = Ok(());
    let mut finish = loop {
        match running::take_stop_signal() {
            // A script may well trap this one and go on.
            Some(Signal::INT) => session.interrupt(Signal::INT),
            Some(signal) => _ = running.stop(&mut *session, signal),
            None => {}
        }
        let progress = running.advance(&mut *session, |stream, bytes| {
            printed = printed.and_then(|()| sink.take(stream, bytes));
        });
        match progress {
            Progress::Finished(finish) => break finish,
            Progress::Pause { .. } if printed.is_err() && running.stop(&mut *session, Signal::PIPE) => {}
            Progress::Pause { longest, wants_input } => {
                let mut watches = Vec::from_iter(wants_input.then(|| Watch::readable(STDIN)));
                running::pause(&*session, longest, &mut watches);
                if wants_input && watches[0].ready {
                    feed(&mut *session);
                }
            }
        }
    };
    if let Err(message) = session.close() {
        caller::complain(settings.name, &message);
        finish.ending.status = finish.ending.status.max(1);
    }
    if let (true, false, Some(limit)) = (finish.timed_out, line.json, limit) {
        caller::complain(settings.name, &format!("timed out after {} s (-t sets the limit)", limit.as_secs_f64()));
    }
    let status = finish.ending.status;
    let rest = sink.finish(finish);
    Ok(caller::delivered(settings.name, status, printed.and_then(|()| caller::print(Stream::Stdout, &rest))))
}

fn feed(session: &mut dyn Session) {
    let mut buffer = vec![0; 1 << 16];
    match NativeOs.poll_read(STDIN, &mut buffer) {
        Poll::Ready(Ok(count)) => session.feed(&buffer[..count]),
        Poll::Ready(Err(Errno::Interrupted)) | Poll::Pending => {}
        Poll::Ready(Err(_)) => session.feed(&[]),
    }
}
