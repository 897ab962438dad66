//! A command's streams as Luau sees them. Luau writes to buffers, which the command's future then empties.

use crate::Scheduler;
use mlua::{Lua, LuaString, Table};
use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use tellin_machine::Command;

/// The most that may wait to be written, and the most that is read.
const MOST_HELD: usize = 64 << 20;

pub struct Streams {
    pub command: Command,
    /// Each piece with whether it is for standard error.
    output: RefCell<Vec<(bool, Vec<u8>)>>,
    held: Cell<usize>,
    /// The promises of those who wait for the input.
    readers: RefCell<Vec<String>>,
    input: RefCell<Vec<u8>>,
    /// Set when the Luau has ended.
    pub status: Cell<Option<i32>>,
}

impl Streams {
    pub fn new(command: Command) -> Rc<Self> {
        let (output, held, readers, input, status) = Default::default();
        Rc::new(Self {
            command,
            output,
            held,
            readers,
            input,
            status,
        })
    }

    pub fn write(&self, is_error: bool, bytes: &[u8]) -> mlua::Result<()> {
        if self.held.get() + bytes.len() > MOST_HELD {
            return Err(mlua::Error::runtime(format!(
                "more than {} MiB of output in one frame",
                MOST_HELD >> 20
            )));
        }
        self.held.update(|held| held + bytes.len());
        let mut output = self.output.borrow_mut();
        match output.last_mut() {
            Some((last, piece)) if *last == is_error => piece.extend_from_slice(bytes),
            _ => output.push((is_error, bytes.into())),
        }
        Ok(())
    }

    /// Does what Luau has asked for since the last call. Returns whether a reader can go on.
    pub async fn serve(&self, scheduler: &dyn Scheduler) -> io::Result<bool> {
        self.held.set(0);
        for (is_error, piece) in self.output.take() {
            if is_error {
                self.command.write_error(piece).await
            } else {
                self.command.write(piece).await
            }?;
        }
        let readers = self.readers.take();
        while !readers.is_empty() {
            let piece = self.command.read().await?;
            if piece.is_empty() {
                break;
            }
            if self.input.borrow().len() + piece.len() > MOST_HELD {
                return Err(io::Error::other(format!(
                    "the input is longer than {} MiB",
                    MOST_HELD >> 20
                )));
            }
            self.input.borrow_mut().extend(piece);
        }
        readers
            .iter()
            .try_for_each(|promise| scheduler.resolve(promise, String::new()))
            .map_err(to_io)?;
        Ok(!readers.is_empty())
    }

    pub fn has_output(&self) -> bool {
        self.held.get() > 0
    }

    /// The raw material of a `ShellCommand`, which `shell.luau` finishes.
    pub fn table(self: &Rc<Self>, lua: &Lua, scheduler: &Rc<dyn Scheduler>) -> mlua::Result<Table> {
        let table = lua.create_table()?;
        let args = self.command.args.iter().map(|arg| lua.create_string(arg));
        table.set("args", args.collect::<mlua::Result<Vec<_>>>()?)?;
        table.set("cwd", lua.create_string(&self.command.cwd)?)?;
        for (name, is_error) in [("write", false), ("writeError", true)] {
            let streams = self.clone();
            table.set(
                name,
                lua.create_function(move |_, text: LuaString| {
                    streams.write(is_error, &text.as_bytes())
                })?,
            )?;
        }
        let (streams, scheduler) = (self.clone(), scheduler.clone());
        let ask = move |_: &Lua, ()| {
            let promise = scheduler.promise();
            streams.readers.borrow_mut().push(promise.clone());
            Ok(promise)
        };
        table.set("askForInput", lua.create_function(ask)?)?;
        let streams = self.clone();
        table.set(
            "takeInput",
            lua.create_function(move |lua, ()| lua.create_string(streams.input.take()))?,
        )?;
        let streams = self.clone();
        let finish = move |_: &Lua, status: i32| {
            streams.status.set(Some(status));
            Ok(())
        };
        table.set("finish", lua.create_function(finish)?)?;
        Ok(table)
    }
}

/// Without the traceback, which says nothing of use to someone at a shell.
pub fn to_io(error: mlua::Error) -> io::Error {
    match error {
        mlua::Error::CallbackError { cause, .. } => to_io(mlua::Error::clone(&cause)),
        mlua::Error::MemoryError(_) => {
            io::Error::other("not enough memory (the limit on the memory of Luau scripts)")
        }
        mlua::Error::RuntimeError(message) | mlua::Error::SyntaxError { message, .. } => {
            io::Error::other(
                message
                    .split("\nstack traceback:")
                    .next()
                    .unwrap_or_default(),
            )
        }
        other => io::Error::other(other.to_string()),
    }
}
