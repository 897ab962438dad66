//! A shell behind a wall. It is executed anew rather than forked, and nothing that it says is believed.

use super::{Link, Worker, once, serving};
use crate::Options;
use crate::streams::FarEnds;
use serde::{Deserialize, Serialize};
use std::ffi::CString;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::rc::Rc;
use tellin_native_os::{NativeOs, SharedNote, from_io, supervision};
use tellin_os::{Errno, Os, Pid, Result, STDERR};
use tellin_shell::Hooks;

/// As the only argument, it asks for [`run_launched`].
pub const LAUNCH_FLAG: &str = "--confined-shell";

/// Starts shells behind a wall, where processes have other numbers.
pub trait Launcher {
    /// Executes this program with [`LAUNCH_FLAG`], as a child of this process. It has `fds` after its standard ones.
    fn launch(&self, fds: &[BorrowedFd]) -> io::Result<Pid>;

    /// The process that adopts the orphans there.
    fn init(&self) -> Pid;

    /// A terminal that has a name there: the supervisor's side, and then the terminal itself.
    fn open_terminal(&self) -> io::Result<(OwnedFd, OwnedFd)>;
}

/// It comes as the first descriptor. The second is the note's, and then follow the link or the outputs.
#[derive(Serialize, Deserialize)]
struct Brief {
    env: Vec<CString>,
    agent: Option<String>,
    captured: bool,
    /// For a shell that runs once.
    args: Option<Vec<Vec<u8>>>,
    descriptors: usize,
}

pub struct Launching {
    pub launcher: Rc<dyn Launcher>,
    /// The file of the supervisor's note.
    pub note: OwnedFd,
}

impl Launching {
    fn launch(
        &self,
        options: &Options,
        args: Option<Vec<Vec<u8>>>,
        own: &[OwnedFd],
    ) -> Result<Pid> {
        let brief = Brief {
            env: options.env.clone(),
            agent: options.agent.map(String::from),
            captured: options.captured,
            args,
            descriptors: own.len(),
        };
        let brief = postcard::to_extend(&brief, Vec::new()).or(Err(Errno::Invalid))?;
        let brief = supervision::own(NativeOs.open_bytes(&brief)?);
        let fds = [&brief, &self.note].into_iter().chain(own).map(AsFd::as_fd);
        self.launcher.launch(&Vec::from_iter(fds)).map_err(from_io)
    }

    /// As [`Worker::for_main`].
    pub fn for_main(
        &self,
        options: &Options,
        args: Vec<Vec<u8>>,
        streams: FarEnds,
    ) -> Result<Worker> {
        self.launch(options, Some(args), &streams.outputs)
            .map(Worker::unlinked)
    }

    /// As [`Worker::for_requests`].
    pub fn for_requests(&self, options: &Options) -> Result<Worker> {
        let (link, far_end) = Link::new()?;
        Ok(Worker::linked(
            self.launch(options, None, &[far_end.into()])?,
            link,
        ))
    }
}

/// Makes this process the shell that a [`Launcher`] was asked for. `editor` gives the hooks of one that prompts.
pub fn run_launched(editor: impl FnOnce(&[Vec<u8>]) -> Option<Rc<dyn Hooks>>) -> Result<i32> {
    let mut numbers = STDERR + 1..;
    let mut next = || {
        let fd = numbers.next().ok_or(Errno::BadDescriptor)?;
        NativeOs.closes_on_exec(fd).map(|_| supervision::own(fd))
    };
    let mut bytes = Vec::new();
    File::from(next()?)
        .read_to_end(&mut bytes)
        .map_err(from_io)?;
    let brief: Brief = postcard::from_bytes(&bytes).or(Err(Errno::Invalid))?;
    let note = Rc::new(SharedNote::of_file(next()?)?);
    let mut outputs = (0..brief.descriptors)
        .map(|_| next())
        .collect::<Result<Vec<_>>>()?;
    let options = Options {
        env: brief.env,
        agent: brief
            .agent
            .map(|name| tellin_agent::own_name(name.as_bytes())),
        captured: brief.captured,
    };
    let Some(args) = brief.args else {
        let link = outputs.pop().ok_or(Errno::BadDescriptor)?;
        return serving::serve(&options, note, link.into(), true);
    };
    Ok(match editor(&args).filter(|_| !options.captured) {
        Some(hooks) => once::run_directly(&args, &options.env, Some(hooks)),
        None => once::run(
            &options,
            note,
            &args,
            FarEnds {
                input: None,
                outputs,
            },
        ),
    })
}
