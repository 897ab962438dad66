//! Runs one script under supervision: with a time limit, a budget or a JSON reply, or on a virtual host.

use crate::caller;
use crate::drafts::Rehearsal;
use crate::session::Session;
use crate::settings::Settings;
use crate::signals;
use std::ops::ControlFlow;
use std::task::Poll;
use tellin_agent::output::{Budget, Capture};
use tellin_agent::reply::Reply;
use tellin_native_os::NativeOs;
use tellin_os::{Errno, Os, STDIN, Signal, Watch};
use tellin_session::{Finish, Pause, Running, Stream, Work};

/// Where the script's output goes.
#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
enum Sink {
    Direct,
    /// Both streams, to this one of the caller's.
    Merged(Capture, Stream),
    Json(Capture, Capture),
}

impl Sink {
    fn take(&mut self, stream: Stream, bytes: &[u8]) -> tellin_os::Result<()> {
        match (self, stream) {
            (Self::Direct, Stream::Stdout) => return caller::print(stream, bytes),
            // As in bash, a script goes on when its complaints cannot be written.
            (Self::Direct, Stream::Stderr) => _ = caller::print(stream, bytes),
            (Self::Merged(capture, target), _) => {
                capture.push(bytes);
                return caller::print(*target, &capture.take_text());
            }
            (Self::Json(capture, _), Stream::Stdout) | (Self::Json(_, capture), Stream::Stderr) => {
                capture.push(bytes)
            }
        }
        Ok(())
    }

    /// Prints what is left, and what a rehearsal has to say. Returns the status to end with.
    fn finish(
        self,
        settings: &Settings,
        finish: Finish,
        rehearsal: Option<Rehearsal>,
    ) -> (i32, tellin_os::Result<()>) {
        let (mut status, mut printed) = (finish.ending.status, Ok(()));
        let Self::Json(stdout, stderr) = self else {
            if let Self::Merged(capture, target) = self {
                printed = caller::print(target, &capture.finish().text);
            }
            if let Some(rehearsal) = rehearsal {
                let conclusion = rehearsal.conclude(settings, &finish, &mut caller::Stdout);
                conclusion
                    .messages
                    .iter()
                    .for_each(|message| caller::complain(settings.name, message));
                status = conclusion.status;
            }
            return (status, printed);
        };
        let mut diff = Vec::new();
        let conclusion =
            rehearsal.map(|rehearsal| rehearsal.conclude(settings, &finish, &mut diff));
        let mut reply = Reply::new(
            finish.ending,
            stdout.finish(),
            stderr.finish(),
            finish.duration,
        );
        if let Some(conclusion) = conclusion {
            (reply.status, reply.stdout) = (conclusion.status, tellin_agent::reply::text(diff));
            reply.stderr.extend(
                conclusion
                    .messages
                    .iter()
                    .map(|message| format!("{}: {message}\n", settings.name)),
            );
            reply.extra.set("draft", conclusion.draft);
        }
        (
            reply.status,
            caller::print(Stream::Stdout, reply.to_json().as_bytes()),
        )
    }
}

/// `budgeted` is false when another shell will see this one's output first.
pub fn run(settings: &Settings, agent: bool, budgeted: bool) -> Result<i32, String> {
    let line = &settings.line;
    let capture = |label| {
        Ok::<_, String>(Capture::new(
            settings.budget(Budget::default())?,
            settings.logs(),
            label,
        ))
    };
    let merged_into = if line.has_host_flag("--rehearse") {
        Stream::Stderr
    } else {
        Stream::Stdout
    };
    let mut sink = match (line.json, budgeted) {
        (true, _) => Sink::Json(capture("stdout")?, capture("stderr")?),
        (false, true) => Sink::Merged(capture("output")?, merged_into),
        (false, false) => Sink::Direct,
    };
    if agent {
        tellin_native_os::supervision::drop_terminal_input();
    }
    let mut session = settings.open_session(
        agent,
        !matches!(sink, Sink::Direct),
        matches!(sink, Sink::Merged(..)),
    )?;
    signals::catch_signals();
    let limit = settings.time_limit(None, &*session);
    let mut running = Running::start(&mut *session, Work::Main(line.shell_args.clone()), limit)?;
    let mut printed = Ok(());
    let mut finish = loop {
        match signals::take_stop_signal() {
            // A script may well trap this one and go on.
            Some(Signal::INT) => session.interrupt(Signal::INT),
            Some(signal) => _ = running.stop(&mut *session, signal),
            None => {}
        }
        let progress = running.advance(&mut *session, |stream, bytes| {
            printed = printed.and_then(|()| sink.take(stream, bytes));
        });
        match progress {
            ControlFlow::Break(finish) => break finish,
            ControlFlow::Continue(_)
                if printed.is_err() && running.stop(&mut *session, Signal::PIPE) => {}
            ControlFlow::Continue(Pause {
                longest,
                wants_input,
            }) => {
                let mut watches = Vec::from_iter(wants_input.then(|| Watch::readable(STDIN)));
                signals::pause(&*session, longest, &mut watches);
                if wants_input && watches[0].ready {
                    feed(&mut *session);
                }
            }
        }
    };
    let rehearsal = session.take_rehearsal();
    if let Err(message) = session.close() {
        caller::complain(settings.name, &message);
        finish.ending.status = finish.ending.status.max(1);
    }
    if let (true, false, Some(limit)) = (finish.timed_out, line.json, limit) {
        caller::complain(
            settings.name,
            &format!(
                "timed out after {} s (-t sets the limit)",
                limit.as_secs_f64()
            ),
        );
    }
    let (status, rest_printed) = sink.finish(settings, finish, rehearsal);
    Ok(caller::delivered(
        settings.name,
        status,
        printed.and(rest_printed),
    ))
}

fn feed(session: &mut dyn Session) {
    let mut buffer = vec![0; 1 << 16];
    match NativeOs.poll_read(STDIN, &mut buffer) {
        Poll::Ready(Ok(count)) => session.feed(&buffer[..count]),
        Poll::Ready(Err(Errno::Interrupted)) | Poll::Pending => {}
        Poll::Ready(Err(_)) => session.feed(&[]),
    }
}
