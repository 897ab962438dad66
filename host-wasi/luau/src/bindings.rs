//! The Rust half of the `shell` table. `shell.luau` is the other.

use crate::lines::{Caller, LineId};
use crate::script::LONGEST_STRETCH;
use crate::streams::{Streams, to_io};
use crate::{Core, Scheduler, jobs};
use mlua::{Function, IntoLuaMulti, Lua, LuaString, MultiValue, Table, Thread, WeakLua};
use std::io;
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant};
use tellin_machine::{Command, Output, Runner};

/// How long the shell runs before `shell.run` looks at its line again.
const TURN: Duration = Duration::from_millis(1);

pub struct Bindings<R> {
    core: Weak<Core<R>>,
    scheduler: Rc<dyn Scheduler>,
    /// Whether the state is that of a script, which must not hold up the frame.
    is_script: bool,
}

type Method<R, A, T> = fn(&Bindings<R>, &Lua, &Rc<Core<R>>, A) -> mlua::Result<T>;

fn result_table(lua: &Lua, output: &Output) -> mlua::Result<Table> {
    let table = lua.create_table()?;
    table.set("stdout", lua.create_string(&output.stdout)?)?;
    table.set("stderr", lua.create_string(&output.stderr)?)?;
    table.set("exitCode", output.status)?;
    table.set("ok", output.status == 0)?;
    Ok(table)
}

impl<R: Runner + 'static> Bindings<R> {
    /// `script` is the command that the whole state runs, if it is a script's.
    pub fn install(
        lua: &Lua,
        core: &Rc<Core<R>>,
        scheduler: Rc<dyn Scheduler>,
        script: Option<Table>,
    ) -> mlua::Result<()> {
        let awaiter = scheduler.awaiter();
        let own = Rc::new(Self {
            core: Rc::downgrade(core),
            scheduler,
            is_script: script.is_some(),
        });
        let native = lua.create_table()?;
        native.set("run", own.bind(lua, Self::run)?)?;
        native.set("runAsync", own.bind(lua, Self::run_async)?)?;
        native.set("takeResult", own.bind(lua, Self::take_result)?)?;
        native.set("register", own.bind(lua, Self::register)?)?;
        let (shell, print, warn, become_script): (Table, Function, Function, Function) = lua
            .load(include_str!("shell.luau"))
            .set_name("=shell")
            .call((native, awaiter))?;
        let globals = lua.globals();
        globals.set("shell", shell)?;
        globals.set("print", print)?;
        globals.set("warn", warn)?;
        script.map_or(Ok(()), |raw| {
            globals.set("command", become_script.call::<Table>(raw)?)
        })
    }

    fn bind<A: mlua::FromLuaMulti + 'static, T: IntoLuaMulti + 'static>(
        self: &Rc<Self>,
        lua: &Lua,
        method: Method<R, A, T>,
    ) -> mlua::Result<Function> {
        let own = self.clone();
        lua.create_function(move |lua, args| {
            let core = own
                .core
                .upgrade()
                .filter(|core| core.shell.try_borrow_mut().is_ok());
            let why =
                "the shell is gone, or is in the middle of the command or mount that called this";
            method(
                &own,
                lua,
                &core.ok_or_else(|| mlua::Error::runtime(why))?,
                args,
            )
        })
    }

    fn start(
        &self,
        core: &Core<R>,
        line: &LuaString,
        directory: Option<LuaString>,
        caller: Caller,
    ) -> mlua::Result<LineId> {
        let (directory, shell) = (
            directory.as_ref().map(LuaString::as_bytes),
            &mut core.shell.borrow_mut(),
        );
        let started = core.lines.borrow_mut().start(
            shell,
            &line.as_bytes(),
            directory.as_deref(),
            caller,
            &self.scheduler,
        );
        started.map_err(mlua::Error::external)
    }

    /// Returns the result, or else nil, the line's ID and a promise to wait for.
    fn run(
        &self,
        lua: &Lua,
        core: &Rc<Core<R>>,
        (line, directory, can_yield): (LuaString, Option<LuaString>, bool),
    ) -> mlua::Result<MultiValue> {
        let id = self.start(
            core,
            &line,
            directory,
            if can_yield {
                Caller::Coroutine
            } else {
                Caller::Blocked
            },
        )?;
        let start = Instant::now();
        loop {
            let pause = core.advance(TURN)?;
            let result = core.lines.borrow_mut().take_result(id);
            if let Some(output) = result {
                return result_table(lua, &output)?.into_lua_multi(lua);
            }
            let is_waiting = !pause.is_zero() || !core.lines.borrow().is_self_sufficient(id);
            if can_yield && (is_waiting || self.is_script) {
                let promise = self.scheduler.promise();
                core.lines.borrow_mut().suspend(id, promise.clone());
                return (mlua::Nil, id, promise).into_lua_multi(lua);
            }
            if self.is_script && start.elapsed() > LONGEST_STRETCH {
                let why = "shell.run took too long where it cannot yield. Use shell.runAsync.\n";
                core.lines.borrow_mut().refuse(id, why.into());
            }
            std::thread::sleep(pause);
        }
    }

    fn run_async(
        &self,
        _: &Lua,
        core: &Rc<Core<R>>,
        (line, directory): (LuaString, Option<LuaString>),
    ) -> mlua::Result<String> {
        let promise = self.scheduler.promise();
        self.start(core, &line, directory, Caller::Promised(promise.clone()))
            .map(|_| promise)
    }

    fn take_result(&self, lua: &Lua, core: &Rc<Core<R>>, id: LineId) -> mlua::Result<Table> {
        let result = core.lines.borrow_mut().take_result(id);
        result_table(
            lua,
            &result.ok_or_else(|| {
                mlua::Error::runtime("shell.run was resumed before its line had finished")
            })?,
        )
    }

    fn register(
        &self,
        lua: &Lua,
        core: &Rc<Core<R>>,
        (name, summary, body): (String, String, Function),
    ) -> mlua::Result<()> {
        let handler = Rc::new(Handler {
            lua: lua.weak(),
            body,
            scheduler: self.scheduler.clone(),
            frame: core.jobs.frame.clone(),
        });
        jobs::register(core, &name, &summary, move |command| {
            handler.clone().run(command)
        })
        .map_err(mlua::Error::external)
    }
}

/// A command that is written in the engine's own Luau. Whatever it yields to resumes it.
struct Handler {
    lua: WeakLua,
    body: Function,
    scheduler: Rc<dyn Scheduler>,
    frame: Rc<jobs::Frame>,
}

/// Ends the coroutine of a command that was killed.
struct Coroutine(Lua, Thread);

impl Drop for Coroutine {
    fn drop(&mut self) {
        if self.1.is_resumable() {
            // The scheduler may still resume it, so it is left with something harmless to do.
            let _ = self
                .0
                .create_function(|_, ()| Ok(()))
                .and_then(|nothing| self.1.reset(nothing));
        }
    }
}

impl Handler {
    async fn run(self: Rc<Self>, command: Command) -> io::Result<i32> {
        let lua = self
            .lua
            .try_upgrade()
            .ok_or_else(|| io::Error::other("its Luau state is gone"))?;
        let streams = Streams::new(command);
        let coroutine = Coroutine(
            lua.clone(),
            lua.create_thread(self.body.clone()).map_err(to_io)?,
        );
        streams
            .table(&lua, &self.scheduler)
            .and_then(|raw| coroutine.1.resume::<()>(raw))
            .map_err(to_io)?;
        loop {
            streams.serve(&*self.scheduler).await?;
            match streams.status.get() {
                _ if streams.has_output() => {}
                Some(status) => return Ok(status),
                None if coroutine.1.is_resumable() => self.frame.next().await,
                None => return Err(io::Error::other("its coroutine was closed")),
            }
        }
    }
}
