//! A shell that takes requests.
//!
//! Before work that may become a job it makes a copy of itself. One of the two runs the work, and the supervisor then
//! says which goes on with the session: the one that ran it if it ended in time, and otherwise the other.

use super::order::{Assignment, Descriptors, Order};
use super::{attach, complete, detach, new_shell, to_json};
use crate::Options;
use crate::streams::{FarEnds, is_any_readable};
use std::cell::OnceCell;
use std::io::{Read, Write};
use std::mem::ManuallyDrop;
use std::ops::ControlFlow::{self, Break, Continue};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::task::Poll;
use std::time::{Duration, Instant};
use tellin_agent::Exported;
use tellin_agent::history::{CommandLog, Entry};
use tellin_native_os::{NativeOs, SharedNote, from_io, pty, supervision};
use tellin_os::{Disposition, Fd, Os, Result, STDERR, STDIN, STDOUT, Signal, Watch};
use tellin_session::{Placement, Terminal};
use tellin_shell::{Request, Shell};

/// Scripts choose low descriptors and round ones, and some systems allow only 256.
const LINK_DESCRIPTOR: Fd = 243;
/// The state is saved after each request until that has cost this much, and from then on only in a lull.
const SAVING_ALLOWANCE: Duration = Duration::from_millis(5);

struct Server {
    /// The process ends when it does, so freeing it would be wasted time.
    shell: ManuallyDrop<Shell>,
    link: UnixStream,
    exported: Exported,
    /// Has the state from which a new shell starts if this one is killed.
    note: Rc<SharedNote>,
    spent_saving: Duration,
    /// The supervisor adopts no orphan of this shell's.
    is_confined: bool,
    /// For a shell that cannot see the server's.
    history: Option<CommandLog>,
}

/// Which side of [`Server::split`] this process is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Original,
    Copy,
}

fn out_of_the_way(link: UnixStream) -> Result<UnixStream> {
    let moved = NativeOs
        .dup(link.as_raw_fd(), LINK_DESCRIPTOR)
        .or_else(|_| NativeOs.dup(link.as_raw_fd(), 10))?;
    Ok(supervision::own(moved).into())
}

/// Makes a copy of this process for the supervisor to adopt.
fn split_orphan() -> Result<Side> {
    let (mut orphaned, while_open) = std::io::pipe().map_err(from_io)?;
    if let Some(middle) = supervision::split()? {
        return complete((&NativeOs as &dyn Os).wait(middle)).map(|_| Side::Original);
    }
    drop(while_open);
    if supervision::split() != Ok(None) {
        tellin_native_os::exit(0);
    }
    // Only with the supervisor for its parent can it arrange to end with that.
    let _ = orphaned.read(&mut [0]);
    Ok(Side::Copy)
}

/// Returns the status to end with.
pub fn serve(
    options: &Options,
    note: Rc<SharedNote>,
    link: UnixStream,
    is_confined: bool,
) -> Result<i32> {
    let link = out_of_the_way(link)?;
    supervision::point_at_null(&[STDIN, STDOUT, STDERR])?;
    detach();
    // A server that a script started with `&` ignores these, and then no job could be interrupted.
    for signal in [Signal::INT, Signal::QUIT] {
        NativeOs.set_disposition(signal, Disposition::Default)?;
    }
    let state = note.read();
    // A saved state has the whole environment, as the requests left it.
    let mut shell = if state.is_empty() {
        new_shell(&options.env)
    } else {
        tellin_agent::new_shell(Rc::new(NativeOs), &[])
    };
    shell.interrupt_on(tellin_shell::ABANDON);
    complete(shell.run_request(&state));
    let home = std::env::var_os("HOME").filter(|_| is_confined);
    let name = options.agent.unwrap_or("tellin");
    let mut server = Server {
        is_confined,
        history: home.map(|home| {
            CommandLog::new(Rc::new(NativeOs), home.as_encoded_bytes(), name).in_memory()
        }),
        exported: Exported::of(&shell),
        shell: ManuallyDrop::new(shell),
        link,
        note,
        spent_saving: Duration::ZERO,
    };
    while let Ok((Order::Run(assignment), fds)) = Order::receive(&server.link) {
        let Ok(descriptors) = assignment.sort(fds) else {
            break;
        };
        if let Break(status) = server.carry_out(&assignment, descriptors)? {
            return Ok(status);
        }
    }
    Ok(complete(server.shell.finish(0)))
}

impl Server {
    /// Breaks with a status if this process is to end.
    fn carry_out(
        &mut self,
        assignment: &Assignment,
        Descriptors {
            streams,
            link_of_copy,
        }: Descriptors,
    ) -> Result<ControlFlow<i32>> {
        // If no copy can be made, the supervisor sees its link close.
        let side = match link_of_copy.map(|link| self.split(link, assignment.placement)) {
            Some(Ok(side)) => side,
            Some(Err(_)) | None => Side::Original,
        };
        let runs_it = (side == Side::Copy) == assignment.runs_in_copy();
        if runs_it {
            if let Break(status) = self.run(assignment, streams)? {
                return Ok(Break(status));
            }
        } else {
            drop(streams);
            if side == Side::Copy {
                self.close_scripts_descriptors();
            }
        }
        if assignment.placement == Placement::Provisional
            && !matches!(Order::receive(&self.link), Ok((Order::Stay, _)))
        {
            return Ok(Break(0));
        }
        if runs_it {
            self.save_state();
        }
        Ok(Continue(()))
    }

    /// Returns in both processes. The copy is no child of the shell, so that no script can see it or wait for it.
    fn split(&mut self, link_of_copy: UnixStream, placement: Placement) -> Result<Side> {
        let side = match self.is_confined {
            true => supervision::split_sibling()?.map_or(Side::Copy, |_| Side::Original),
            false => split_orphan()?,
        };
        if side == Side::Original {
            return Ok(side);
        }
        detach();
        let copy = match placement {
            Placement::Aside => self.shell.clone_onto(Rc::new(NativeOs)),
            _ => self.shell.successor(Rc::new(NativeOs)),
        };
        self.shell = ManuallyDrop::new(copy);
        self.link = link_of_copy;
        let announced = (self.link.try_clone().map_err(from_io))
            .and_then(out_of_the_way)
            .and_then(|link| {
                self.link = link;
                writeln!(self.link, "{}", NativeOs.pid()).map_err(from_io)
            });
        if announced.is_err() {
            tellin_native_os::exit(1);
        }
        Ok(Side::Copy)
    }

    /// A copy that only stands by must not keep a pipe or a lock from closing.
    fn close_scripts_descriptors(&self) {
        for fd in supervision::open_descriptors() {
            if fd > STDERR && fd != self.link.as_raw_fd() {
                let _ = NativeOs.close(fd);
            }
        }
    }

    fn run(&mut self, assignment: &Assignment, streams: FarEnds) -> Result<ControlFlow<i32>> {
        attach(streams)?;
        if assignment.has_terminal {
            pty::take_control(STDIN)?;
        }
        tellin_agent::mark_output(&mut self.shell);
        // While the work runs, the only order that can come is to leave.
        let (link, verdict) = (self.link.as_raw_fd(), OnceCell::new());
        let is_set_aside = || {
            *verdict.get_or_init(|| match assignment.placement {
                Placement::Foreground => false,
                Placement::Provisional => is_any_readable([link]),
                Placement::Aside => true,
            })
        };
        let began = Instant::now();
        let outcome = complete(self.shell.serve(Request {
            script: &assignment.script,
            directory: assignment.directory.as_ref().map(|path| &path[..]),
            terminal_type: assignment.has_terminal.then_some(Terminal::TYPE),
            is_guarded: assignment.is_guarded,
            is_set_aside: &is_set_aside,
        }));
        let ending = (self.exported).ending(&self.shell, outcome.status, outcome.exited);
        if let Some(history) = &self.history {
            // A full filesystem must not cost the reply.
            let _ = history.append(&Entry {
                status: ending.status,
                duration: began.elapsed(),
                cwd: ending.cwd.as_bytes(),
                command: &assignment.script,
            });
        }
        if assignment.has_terminal {
            let _ = pty::give_up_control();
        }
        supervision::point_at_null(&[STDIN, STDOUT, STDERR])?;
        let line = [to_json(&ending), vec![b'\n']].concat();
        (&self.link).write_all(&line).map_err(from_io)?;
        Ok(if outcome.exited || is_set_aside() {
            Break(outcome.status)
        } else {
            Continue(())
        })
    }

    fn save_state(&mut self) {
        if self.spent_saving > SAVING_ALLOWANCE && self.is_quiet_for(self.spent_saving) {
            self.spent_saving = Duration::ZERO;
        }
        if self.spent_saving <= SAVING_ALLOWANCE {
            let began = Instant::now();
            self.note.write(&self.shell.dump_state());
            self.spent_saving += began.elapsed();
        }
    }

    fn is_quiet_for(&self, time: Duration) -> bool {
        let mut watches = [Watch::readable(self.link.as_raw_fd())];
        NativeOs.poll_ready(&mut watches, Some(NativeOs.monotonic() + time)) == Poll::Ready(Ok(0))
    }
}
