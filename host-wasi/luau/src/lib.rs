//! The Luau `shell` module: a global table with which scripts run shell lines, and the commands `run` and `luau`, with
//! which shell lines run scripts.
//!
//! ```
//! use std::time::Duration;
//! use tellin_luau::{FrameLoop, Scripting, mlua::Lua};
//! use tellin_machine::Shell;
//!
//! let lua = Lua::new();
//! let frames = FrameLoop::install(&lua)?;
//! let scripting = Scripting::install(&lua, Shell::builder().build()?, frames.clone())?;
//!
//! frames.spawn(lua.load(r#"answer = shell.run("luau -e 'print(6 * 7)' | tr 2 3").stdout"#).into_function()?, ())?;
//! while !frames.is_idle() {
//!     scripting.step(Duration::from_millis(2))?;
//!     frames.step()?;
//! }
//! assert_eq!(lua.globals().get::<String>("answer")?, "43\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bindings;
mod frame_loop;
mod jobs;
mod lines;
mod script;
mod streams;

pub use frame_loop::FrameLoop;
pub use mlua;

use bindings::Bindings;
use jobs::Jobs;
use lines::Lines;
use mlua::{Function, Lua};
use std::cell::{RefCell, RefMut};
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};
use tellin_machine::{Command, InProcess, Runner, Shell};

/// The contents of `shell.d.luau`, for an engine to hand to its users' editors.
pub const TYPE_DEFINITIONS: &str = include_str!("../shell.d.luau");

/// An engine's promises. [`FrameLoop`] is one, for an engine that has none.
pub trait Scheduler {
    /// Makes a promise, and returns its ID.
    fn promise(&self) -> String;
    /// Called from [`Scripting::step`] only, so it may resume a waiting coroutine at once.
    fn resolve(&self, promise: &str, value: String) -> mlua::Result<()>;
    /// The engine's `task.await`: takes an ID, yields until that promise is resolved, and returns its value.
    fn awaiter(&self) -> Function;
}

struct Core<R> {
    /// No Luau runs while it is borrowed, since Luau may call `shell.run`.
    shell: RefCell<Shell<R>>,
    lines: RefCell<Lines>,
    jobs: Jobs,
    scripts: script::Settings,
}

/// A shell that is joined to a Luau state.
pub struct Scripting<R = InProcess> {
    core: Rc<Core<R>>,
}

impl<R: Runner + 'static> Scripting<R> {
    /// Sets the global `shell`, and adds `run` and `luau` to the shell.
    pub fn install(
        lua: &Lua,
        shell: Shell<R>,
        scheduler: impl Scheduler + 'static,
    ) -> mlua::Result<Self> {
        let (lines, jobs, scripts) = Default::default();
        let core = Rc::new(Core {
            shell: RefCell::new(shell),
            lines,
            jobs,
            scripts,
        });
        Bindings::install(lua, &core, Rc::new(scheduler), None)?;
        script::register(&core).map_err(mlua::Error::external)?;
        Ok(Self { core })
    }

    /// Call it once a frame. It runs lines, and the commands that they wait for, for about `budget`.
    pub fn step(&self, budget: Duration) -> mlua::Result<()> {
        let (core, start) = (&self.core, Instant::now());
        core.jobs.begin_frame(start, budget);
        loop {
            let left = budget.saturating_sub(start.elapsed());
            let is_busy = core.advance(left / 2)?.is_zero() | core.jobs.poll();
            let settled = core.lines.borrow_mut().take_settled();
            settled.into_iter().try_for_each(lines::Settled::announce)?;
            if !is_busy || start.elapsed() >= budget {
                return Ok(());
            }
        }
    }

    /// Adds a command that runs on the frame loop, where it may call Luau and through it `shell.run`. In all else it is
    /// like one from [`Shell::register`].
    pub fn register<F>(
        &self,
        name: &str,
        summary: &str,
        handler: impl Fn(Command) -> F + 'static,
    ) -> tellin_machine::Result<()>
    where
        F: Future<Output = io::Result<i32>> + 'static,
    {
        jobs::register(&self.core, name, summary, handler)
    }

    /// Each script that `run` or `luau` starts has a Luau state of its own. `prepare` adds the engine's API to it.
    pub fn prepare_scripts(&self, prepare: impl Fn(&Lua) -> mlua::Result<()> + 'static) {
        self.core.scripts.prepare.replace(Some(Rc::new(prepare)));
    }

    /// The bytes that all such scripts may hold together. The default is 64 MiB.
    pub fn limit_script_memory(&self, bytes: usize) {
        self.core.scripts.most_memory.set(bytes);
    }

    /// For its files and snapshots. Start lines from Luau only, and drop this before any Luau runs.
    pub fn shell(&self) -> RefMut<'_, Shell<R>> {
        self.core.shell.borrow_mut()
    }
}
