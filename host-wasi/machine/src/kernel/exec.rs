//! Starting programs. A utility is a small file that names it, so it can be copied and linked to like any other.

use super::{Body, Kernel, convert};
use crate::wasi::Hosting;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::CString;
use std::rc::Rc;
use tellin_os::{Command, Errno, Pid, Result};
use tellin_vfs::{
    self as vfs, Backend, BackendFile, Entry, Intent, Kind, Links, Location, Metadata, Opened,
};

pub const BIN: &str = "/usr/bin";
const MAGIC: &[u8] = b"\x7ftellin\0";
const LONGEST_FIRST_LINE: usize = 256;
const LONGEST_NAME: usize = LONGEST_FIRST_LINE - MAGIC.len();
const MOST_INTERPRETERS: usize = 4;
/// The WebAssembly programs that tellin's own recipe builds.
const SHIPPED: [&str; 4] = ["python", "python3", "python3.13", "sqlite3"];

/// A program that a process is about to become.
pub struct Started {
    /// Its name in [`Programs`], whatever it was called by.
    pub name: Vec<u8>,
    pub args: Vec<Vec<u8>>,
    pub env: Rc<[CString]>,
}

/// The contents of `/usr/bin`.
#[derive(Clone)]
pub struct Programs {
    /// Each with its summary.
    pub built_in: fn() -> Box<dyn Iterator<Item = (&'static str, &'static str)>>,
    pub position: fn(&[u8]) -> Option<usize>,
    pub registered: RefCell<Vec<Registered>>,
    pub hosting: OnceCell<Hosting>,
    /// Whether the runner has said that it runs WebAssembly programs.
    pub is_sandbox: Cell<bool>,
    /// Those that are installed, but that this machine's runner cannot run.
    pub out_of_reach: RefCell<Vec<String>>,
}

/// A command that the embedder has added.
#[derive(Clone)]
pub struct Registered {
    pub name: String,
    pub summary: String,
    /// For a WebAssembly program. The embedder runs any other itself.
    pub module: Option<u32>,
}

impl Programs {
    pub fn register(&self, command: Registered) -> std::result::Result<(), String> {
        let name = command.name.as_str();
        if matches!(name, "" | "." | "..")
            || name.len() > LONGEST_NAME
            || name.contains(['/', '\0'])
        {
            return Err(format!("{name:?} cannot be the name of a command"));
        }
        let mut registered = self.registered.borrow_mut();
        match registered.iter_mut().find(|known| known.name == name) {
            Some(entry) => *entry = command,
            None => registered.push(command),
        }
        Ok(())
    }

    pub fn registered_position(&self, name: &[u8]) -> Option<usize> {
        self.registered
            .borrow()
            .iter()
            .position(|known| known.name.as_bytes() == name)
    }

    pub fn module_of(&self, name: &[u8]) -> Option<u32> {
        self.registered.borrow()[self.registered_position(name)?].module
    }

    pub fn why_missing(&self, name: &[u8]) -> Option<&'static str> {
        let is_shipped = SHIPPED.iter().any(|known| known.as_bytes() == name);
        let is_out_of_reach = (self.out_of_reach.borrow().iter()).any(|it| it.as_bytes() == name);
        if self.registered_position(name).is_some() || !(is_shipped || is_out_of_reach) {
            None
        } else if self.is_sandbox.get() {
            Some(
                "command not found (it is not installed with this sandbox: tellin's release archive has it, \
                and in tellin's source `cargo xtask programs` builds it)",
            )
        } else {
            Some("command not found (it is a WebAssembly program, which needs --sandbox)")
        }
    }

    pub fn summaries(&self) -> BTreeMap<String, String> {
        let built_in = (self.built_in)().map(|(name, summary)| (name.into(), summary.into()));
        let registered = self.registered.borrow().clone().into_iter();
        built_in
            .chain(registered.map(|command| (command.name, command.summary)))
            .collect()
    }
}

fn contents(name: &[u8]) -> Vec<u8> {
    [MAGIC, name].concat()
}

impl Backend for Programs {
    fn metadata(&self, path: &[u8]) -> vfs::Result<Metadata> {
        const FIRST_REGISTERED: usize = 1 << 16;
        if path.is_empty() {
            return Ok(Metadata::new(Kind::Directory, 0o755, 4096, 1));
        }
        let registered = || self.registered_position(path);
        let index = (self.position)(path)
            .or_else(|| Some(FIRST_REGISTERED + registered()?))
            .ok_or(vfs::Error::NotFound)?;
        Ok(Metadata::new(
            Kind::File,
            0o755,
            (MAGIC.len() + path.len()) as u64,
            index as u64 + 2,
        ))
    }

    fn read_dir(&self, _: &[u8]) -> vfs::Result<Vec<Entry>> {
        Ok(self
            .summaries()
            .into_keys()
            .map(|name| Entry {
                name: name.into(),
                kind: Kind::File,
            })
            .collect())
    }

    fn open(&self, path: &[u8], _: Intent) -> vfs::Result<Box<dyn BackendFile>> {
        Ok(Box::new((self.metadata(path)?, contents(path))))
    }
}

impl Kernel {
    pub(super) fn spawn(&mut self, parent: Pid, command: &Command) -> Result<Pid> {
        let started = self.find_program(parent, command)?;
        let pid = self.fork(parent)?;
        self.become_program(pid, command, started)
            .inspect_err(|_| self.abort_start(pid))?;
        Ok(pid)
    }

    pub(super) fn exec(&mut self, pid: Pid, command: &Command) -> Result<()> {
        let started = self.find_program(pid, command)?;
        self.become_program(pid, command, started)
    }

    fn become_program(&mut self, pid: Pid, command: &Command, started: Started) -> Result<()> {
        command
            .dups
            .iter()
            .try_for_each(|&(from, to)| self.dup2(pid, from, to))?;
        let process = self.process_mut(pid)?;
        std::mem::take(&mut process.image).ended.set(true);
        process.catches = 0;
        process.args = started.args.iter().take(64).cloned().collect();
        process.group = command
            .group
            .map_or(process.group, |group| if group == 0 { pid } else { group });
        let slots = process.descriptors.iter_mut();
        let closed: Vec<_> = slots
            .filter_map(|slot| slot.take_if(|descriptor| descriptor.closes_on_exec))
            .collect();
        closed
            .into_iter()
            .for_each(|descriptor| self.release(descriptor.description));
        self.handovers
            .push_back((pid, Some(Body::Program(started))));
        Ok(())
    }

    /// Follows `#!` lines until it comes to a utility.
    fn find_program(&mut self, pid: Pid, command: &Command) -> Result<Started> {
        let mut args: Vec<Vec<u8>> = command
            .args
            .iter()
            .map(|arg| arg.to_bytes().to_vec())
            .collect();
        let mut path = command.path.to_vec();
        for _ in 0..=MOST_INTERPRETERS {
            let head = self.read_head(pid, &path).or_else(|error| {
                let stand_in = self.stand_in_for_python(pid, &path);
                stand_in.map(contents).ok_or(error)
            });
            let head = head.inspect_err(|&error| {
                if error == Errno::NotFound {
                    self.note_departure(|| {
                        format!(
                            "a command was not found: {}",
                            String::from_utf8_lossy(&path)
                        )
                    });
                }
            })?;
            if let Some(name) = head.strip_prefix(MAGIC) {
                return Ok(Started {
                    name: name.to_vec(),
                    args,
                    env: command.env.into(),
                });
            }
            if head.contains(&0) && !head.starts_with(b"#!") {
                self.note_departure(|| {
                    format!(
                        "a real program cannot run here: {}",
                        String::from_utf8_lossy(&path)
                    )
                });
            }
            let (interpreter, argument) = parse_first_line(&head).ok_or(Errno::ExecFormat)?;
            let script = std::mem::replace(&mut path, interpreter.to_vec());
            let front = [
                Some(path.clone()),
                argument.map(<[u8]>::to_vec),
                Some(script),
            ];
            args.splice(..args.len().min(1), front.into_iter().flatten());
        }
        Err(Errno::Loop)
    }

    /// A virtual environment's `python` is a link to an interpreter that the machine cannot see. Its own takes that place.
    fn stand_in_for_python(&self, pid: Pid, path: &[u8]) -> Option<&'static [u8]> {
        const PYTHON: &[u8] = b"python3";
        let (folder, name) = path.split_at(memchr::memrchr(b'/', path).map_or(0, |at| at + 1));
        let directory = &self.process(pid).ok()?.directory;
        let exists = |path: &[u8], links| {
            let location = Location { directory, path };
            self.fs.metadata(location, links).is_ok()
        };
        let is_meant = (name == b"python" || name.starts_with(PYTHON))
            && exists(path, Links::Keep)
            && !exists(path, Links::Follow)
            && exists(&[folder, b"../pyvenv.cfg"].concat(), Links::Follow);
        (is_meant && self.programs.module_of(PYTHON).is_some()).then_some(PYTHON)
    }

    fn read_head(&mut self, pid: Pid, path: &[u8]) -> Result<Vec<u8>> {
        let directory = self.process(pid)?.directory.clone();
        let location = Location {
            directory: &directory,
            path,
        };
        let found = self
            .fs
            .metadata(location, Links::Follow)
            .map_err(convert::errno)?;
        if found.kind != Kind::File || found.mode & 0o100 == 0 {
            return Err(Errno::PermissionDenied);
        }
        let opened = self
            .fs
            .open(location, vfs::OpenOptions::default())
            .map_err(|error| self.refusal_at(error, location))?;
        let Opened::File(handle) = opened else {
            return Err(Errno::PermissionDenied);
        };
        let mut head = vec![0; LONGEST_FIRST_LINE];
        let count = self.fs.read_at(&handle, 0, &mut head);
        self.fs.close(handle);
        head.truncate(count.map_err(convert::errno)?);
        Ok(head)
    }
}

/// The interpreter of a `#!` line, and the rest of the line as one argument. As on Linux, a carriage return is no space.
fn parse_first_line(head: &[u8]) -> Option<(&[u8], Option<&[u8]>)> {
    let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t');
    let trim = |text: &'_ [u8]| {
        Some(
            text.iter().position(|byte| !is_blank(byte))?
                ..=text.iter().rposition(|byte| !is_blank(byte))?,
        )
    };
    let line = head
        .strip_prefix(b"#!")?
        .split(|&byte| byte == b'\n' || byte == 0)
        .next()?;
    let mut parts = line[trim(line)?].splitn(2, is_blank);
    Some((
        parts.next()?,
        parts.next().and_then(|rest| Some(&rest[trim(rest)?])),
    ))
}
