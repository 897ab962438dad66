//! Runs one script under supervision: with a time limit, a budget or a JSON reply, or on a virtual host.

use crate::caller;
use crate::drafts::Rehearsal;
use crate::settings::Settings;
use crate::signals;
use std::ops::ControlFlow;
use std::task::Poll;
use tellin_agent::output::{Budget, Capture};
use tellin_agent::reply::Reply;
use tellin_native_os::NativeOs;
use tellin_os::{Errno, Os, STDIN, Signal, Watch};
use tellin_session::{Display, Driver, Host, Report, Sink, Stream, WorkId};

/// Where the script's output goes.
#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
enum Destination {
    /// Standard output goes to this stream of the caller's, and standard error to its own.
    Direct(Stream),
    /// Both streams, to this one of the caller's.
    Merged(Capture, Stream),
    /// With the stream that standard output counts as.
    Json([Capture; 2], Stream),
}

struct Printer {
    destination: Destination,
    printed: tellin_os::Result<()>,
}

impl Printer {
    fn to(destination: Destination) -> Self {
        Self {
            destination,
            printed: Ok(()),
        }
    }
}

impl Sink for Printer {
    /// What is left to print has to wait until the session is closed.
    type Reply = (Report, Self);

    fn show(&mut self, stream: Stream, bytes: &[u8]) {
        self.printed = self
            .printed
            .and_then(|()| self.destination.take(stream, bytes));
    }

    fn reply(&mut self, report: Report) -> Self::Reply {
        (
            report,
            std::mem::replace(self, Self::to(Destination::Direct(Stream::Stdout))),
        )
    }
}

impl Destination {
    fn take(&mut self, stream: Stream, bytes: &[u8]) -> tellin_os::Result<()> {
        match (self, stream) {
            (Self::Direct(Stream::Stdout), Stream::Stdout) => return caller::print(stream, bytes),
            // As in bash, a script goes on when its complaints cannot be written.
            (Self::Direct(_), _) => _ = caller::print(Stream::Stderr, bytes),
            (Self::Merged(capture, target), _) => {
                capture.push(bytes);
                return caller::print(*target, &capture.take_text());
            }
            (Self::Json(captures, target), Stream::Stdout) => {
                captures[*target as usize].push(bytes)
            }
            (Self::Json([_, capture], _), Stream::Stderr) => capture.push(bytes),
        }
        Ok(())
    }

    /// Prints what is left, and what a rehearsal has to say. Returns the status to end with.
    fn finish(
        self,
        settings: &Settings,
        report: Report,
        rehearsal: Option<Rehearsal>,
    ) -> (i32, tellin_os::Result<()>) {
        let (mut status, mut printed) = (report.ending.status, Ok(()));
        let Self::Json([stdout, stderr], _) = self else {
            if let Self::Merged(capture, target) = self {
                printed = caller::print(target, &capture.finish().text);
            }
            if let Some(rehearsal) = rehearsal {
                let conclusion = rehearsal.conclude(settings, &report, &mut caller::Stdout);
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
            rehearsal.map(|rehearsal| rehearsal.conclude(settings, &report, &mut diff));
        let mut reply = Reply::new(
            report.ending,
            stdout.finish(),
            stderr.finish(),
            report.duration,
        );
        if let Some(conclusion) = conclusion {
            status = conclusion.status;
            (reply.status, reply.stdout) = (Some(status), tellin_agent::reply::text(diff));
            reply.stderr.extend(
                conclusion
                    .messages
                    .iter()
                    .map(|message| format!("{}: {message}\n", settings.name)),
            );
            reply.extra.set("draft", conclusion.draft);
        }
        (
            status,
            caller::print(Stream::Stdout, reply.to_json().as_bytes()),
        )
    }
}

/// `budgeted` is false when another shell will see this one's output first.
#[inline(never)]
pub fn run(settings: &Settings, agent: bool, budgeted: bool) -> Result<i32, String> {
    let line = &settings.line;
    let capture = |label| {
        Ok::<_, String>(Capture::new(
            settings.budget(Budget::default())?,
            settings.logs(),
            label,
        ))
    };
    // A rehearsal's standard output is for its diff alone.
    let for_stdout = if line.has_host_flag("--rehearse") {
        Stream::Stderr
    } else {
        Stream::Stdout
    };
    let destination = match (line.json, budgeted) {
        (true, _) => Destination::Json([capture("stdout")?, capture("stderr")?], for_stdout),
        (false, true) => Destination::Merged(capture("output")?, for_stdout),
        (false, false) => Destination::Direct(for_stdout),
    };
    if agent {
        tellin_native_os::supervision::drop_terminal_input();
    }
    let is_captured = !matches!(destination, Destination::Direct(Stream::Stdout));
    let mut session = settings.open_session(agent, is_captured)?;
    signals::catch_signals();
    let mut request = session.main_request(&line.shell_args)?;
    let limit = settings.time_limit(&request, &*session);
    request.timeout = limit;
    if matches!(destination, Destination::Merged(..)) {
        request.display = Display::Merged;
    }
    let mut driver = Driver::new(0);
    let id = driver.start(session.host(), request, Printer::to(destination))?;
    let mut was_stopped = false;
    let (mut report, printer) = loop {
        let signal = signals::take_stop_signal();
        match signal {
            // A script may well trap this one and go on.
            Some(Signal::INT) => session.host().interrupt(id, Signal::INT),
            Some(signal) => _ = driver.stop(session.host(), id, signal),
            None => {}
        }
        was_stopped |= signal.is_some();
        let longest = match driver.advance(session.host(), signals::TURN) {
            ControlFlow::Break((_, reply)) => break reply,
            ControlFlow::Continue(longest) => longest,
        };
        let is_unheard = driver
            .sink(id)
            .is_some_and(|printer| printer.printed.is_err());
        if is_unheard && driver.stop(session.host(), id, Signal::PIPE) {
            was_stopped = true;
            continue;
        }
        let wants_input = session.host().input_wait(id).mode().is_some();
        let mut watches = Vec::from_iter(wants_input.then(|| Watch::readable(STDIN)));
        signals::pause(&*session, longest, &mut watches);
        if wants_input && watches[0].ready {
            feed(session.host(), id);
        }
    };
    let rehearsal = session.take_rehearsal(was_stopped || report.timed_out);
    if let Err(message) = session.close() {
        caller::complain(settings.name, &message);
        report.ending.status = report.ending.status.max(1);
    }
    if let (true, false, Some(limit)) = (report.timed_out, line.json, limit) {
        let seconds = limit.as_secs_f64();
        caller::complain(
            settings.name,
            &format!("timed out after {seconds} s (-t sets the limit)"),
        );
    }
    let (status, rest_printed) = printer.destination.finish(settings, report, rehearsal);
    Ok(caller::delivered(
        settings.name,
        status,
        printer.printed.and(rest_printed),
    ))
}

fn feed(host: &mut dyn Host, id: WorkId) {
    let mut buffer = vec![0; 1 << 16];
    match NativeOs.poll_read(STDIN, &mut buffer) {
        Poll::Ready(Ok(count)) => host.feed(id, &buffer[..count]),
        Poll::Ready(Err(Errno::Interrupted)) | Poll::Pending => {}
        Poll::Ready(Err(_)) => host.feed(id, &[]),
    }
}
