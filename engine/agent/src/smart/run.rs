//! Runs the command, feeds its output to the summariser, and shows that it is alive.

use super::wrapped::{Body, Wrapped};
use super::{Store, Summariser};
use crate::call::{Call, Outcome, misuse};
use crate::monitor;
use crate::output::{PREFIX_VARIABLE, Stream};
use std::time::Duration;
use tellin_os::{Fd, Pid, STDERR, STDOUT, Signal, WaitStatus, Watch};
use tellin_shell::Shell;
use tellin_text::regex::{Flavor, Regex, RegexOptions};
use tellin_text::stream::BLOCK;

const FIRST_SIGN: Duration = Duration::from_secs(15);
const LATER_SIGNS: Duration = Duration::from_secs(60);
/// How long output may follow the command's end, if something that it started still holds the pipes.
const LAST_WORDS: Duration = Duration::from_millis(200);
/// More than this cannot have been in the pipes when the command ended.
const MOST_LATE_BYTES: usize = 2 << 20;

struct Follower<'a> {
    call: &'a Call,
    child: Pid,
    /// Those that have yet to end.
    pipes: Vec<(Stream, Fd)>,
    summariser: Summariser,
    buffer: Vec<u8>,
    interrupted_by: Option<Signal>,
}

impl Follower<'_> {
    /// Waits for output, a signal or `deadline`. Returns how many bytes came, unless nothing at all happened.
    async fn read(&mut self, deadline: Duration) -> Outcome<Option<usize>> {
        let os = &*self.call.os;
        let mut watches: Vec<Watch> = self
            .pipes
            .iter()
            .map(|&(_, fd)| Watch::readable(fd))
            .collect();
        if os.ready(&mut watches, Some(deadline)).await == Ok(0) {
            return Ok(None);
        }
        let mut total = 0;
        for index in (0..watches.len())
            .rev()
            .filter(|&index| watches[index].ready)
        {
            let (stream, fd) = self.pipes[index];
            let count = os.read(fd, &mut self.buffer).await?;
            self.summariser.push(stream, &self.buffer[..count]);
            total += count;
            if count == 0 {
                self.pipes.remove(index);
            }
        }
        os.yield_now().await;
        Ok(Some(total))
    }

    async fn follow(&mut self) -> Outcome<WaitStatus> {
        let os = &*self.call.os;
        let began = os.monotonic();
        let mut next_sign = began + FIRST_SIGN;
        let status = loop {
            while let Some(signal) = monitor::signal_to_pass_on(os) {
                self.interrupted_by = Some(signal);
                monitor::with_descendants(os, vec![self.child])
                    .into_iter()
                    .for_each(|pid| _ = os.kill(pid, signal));
            }
            if let Some(status) = monitor::ended(os, self.child)? {
                break status;
            }
            match self.read(next_sign).await? {
                Some(0) => {}
                Some(_) => next_sign = next_sign.max(os.monotonic() + FIRST_SIGN),
                None => {
                    let (pid, elapsed) = (self.child, (os.monotonic() - began).as_secs());
                    let what = "child output is being captured and will be summarized on exit";
                    self.call
                        .warn(format!(
                            "command still running — pid={pid}, elapsed={elapsed}s; {what}"
                        ))
                        .await;
                    next_sign = os.monotonic() + LATER_SIGNS;
                }
            }
        };
        let (deadline, mut late_bytes) = (os.monotonic() + LAST_WORDS, 0);
        while !self.pipes.is_empty()
            && late_bytes < MOST_LATE_BYTES
            && let Some(count) = self.read(deadline).await?
        {
            late_bytes += if os.monotonic() > deadline { count } else { 0 };
        }
        Ok(status)
    }
}

fn start(shell: &mut Shell, command: Wrapped) -> Outcome<(Pid, Vec<(Stream, Fd)>)> {
    let os = shell.os().clone();
    let pipes = [os.pipe()?, os.pipe()?];
    let child = shell.fork(
        None,
        &[(pipes[0].1, STDOUT), (pipes[1].1, STDERR)],
        move |shell| {
            pipes
                .iter()
                .for_each(|&(reader, _)| _ = shell.os().close(reader));
            command
                .variables
                .iter()
                .for_each(|(name, value)| _ = shell.export(name, value));
            Box::pin(async move {
                match command.body {
                    Body::Words(words) => monitor::become_command(shell, words).await,
                    Body::Expression(text) => {
                        shell
                            .eval(&[b"builtin set -o pipefail; ", &text[..]].concat())
                            .await
                    }
                }
            })
        },
    )?;
    pipes.iter().try_for_each(|&(_, writer)| os.close(writer))?;
    Ok((
        child,
        vec![(Stream::Stdout, pipes[0].0), (Stream::Stderr, pipes[1].0)],
    ))
}

pub async fn run(shell: &mut Shell, call: &Call) -> Outcome<i32> {
    let options = &call.arguments;
    let pattern = |text| {
        Regex::new(text, RegexOptions::new(Flavor::Perl))
            .map_err(|error| misuse(format!("-e: {error}")))
    };
    let patterns = options.values("-e").map(pattern).collect::<Outcome<_>>()?;
    let command = Wrapped::read(call).await?;
    // An ID would not outlive a machine that runs once.
    let store = Store::locate(call.os.clone(), |name| call.variable(name))
        .filter(|_| call.variable(PREFIX_VARIABLE).is_none());
    let summariser = Summariser::new(&call.logs(), store, patterns).naming(call.program());
    monitor::listen(&*call.os);
    let (child, pipes) = start(shell, command)?;
    let mut follower = Follower {
        call,
        child,
        pipes,
        summariser,
        buffer: vec![0; BLOCK],
        interrupted_by: None,
    };
    let ended = follower.follow().await?;
    let remark = match (follower.interrupted_by, ended) {
        (Some(signal), _) => Some(format!("interrupted by {}", signal.name())),
        (None, WaitStatus::Killed(signal)) => Some(format!("killed by {}", signal.name())),
        _ => None,
    };
    let status = ended.code();
    let (summary, lifting) = follower
        .summariser
        .finish_checked(status, remark.as_deref());
    for (part, fd) in summary.iter().zip([STDOUT, STDERR]) {
        call.os.write_all(fd, &part.text).await?;
    }
    if let Err(cause) = lifting {
        call.os
            .write_all(STDERR, format!("bash-smart: -e: {cause}\n").as_bytes())
            .await?;
        // The command's own failure matters more.
        return Ok(if status == 0 { 2 } else { status });
    }
    Ok(status)
}
