//! A small scheduler: coroutines that are resumed once a frame, and promises.

use crate::Scheduler;
use mlua::{Function, IntoLuaMulti, Lua, MultiValue, Table, Thread, WeakLua};
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::ffi::c_void;
use std::rc::Rc;

/// Supplies the global `task`, with `spawn`, `wait` and `await`. Its clones are the same loop.
#[derive(Clone)]
pub struct FrameLoop {
    lua: WeakLua,
    state: Rc<State>,
    awaiter: Function,
}

#[derive(Default)]
struct State {
    frame: Cell<u32>,
    waiting: RefCell<Vec<Thread>>,
    /// Those in `waiting`.
    listed: RefCell<HashSet<*const c_void>>,
    /// The thread that the loop itself resumed, and is running.
    resumed: Cell<Option<*const c_void>>,
    /// The thread that has asked for the next frame, and has yet to yield. Paused in between, it would spend that
    /// frame on the yield, and never be resumed again.
    about_to_yield: Cell<Option<*const c_void>>,
    failure: RefCell<Option<mlua::Error>>,
    promises: RefCell<HashMap<String, Option<String>>>,
    last_promise: Cell<u64>,
}

impl State {
    fn defer(&self, thread: Thread) {
        if self.listed.borrow_mut().insert(thread.to_pointer()) {
            self.waiting.borrow_mut().push(thread);
        }
    }

    fn resume(&self, thread: &Thread, args: impl IntoLuaMulti) {
        let outer = self.resumed.replace(Some(thread.to_pointer()));
        if let Err(error) = thread.resume::<()>(args) {
            self.failure.borrow_mut().get_or_insert(error);
        }
        self.resumed.set(outer);
        self.about_to_yield.set(None);
    }

    fn take(&self, promise: &str) -> mlua::Result<Option<String>> {
        let mut promises = self.promises.borrow_mut();
        match promises.get(promise) {
            Some(Some(_)) => Ok(promises.remove(promise).flatten()),
            Some(None) => Ok(None),
            None => Err(mlua::Error::runtime(format!(
                "{promise:?} is no promise, or has been awaited already"
            ))),
        }
    }
}

impl FrameLoop {
    pub fn install(lua: &Lua) -> mlua::Result<Self> {
        let (state, native) = (Rc::<State>::default(), lua.create_table()?);
        let own = state.clone();
        let defer = move |_: &Lua, thread: Thread| {
            own.about_to_yield.set(Some(thread.to_pointer()));
            own.defer(thread);
            Ok(())
        };
        native.set("defer", lua.create_function(defer)?)?;
        let own = state.clone();
        let resume = move |_: &Lua, (thread, args): (Thread, MultiValue)| {
            own.resume(&thread, args);
            Ok(())
        };
        native.set("resume", lua.create_function(resume)?)?;
        let own = state.clone();
        native.set(
            "take",
            lua.create_function(move |_, promise: String| own.take(&promise))?,
        )?;
        let own = state.clone();
        native.set(
            "frame",
            lua.create_function(move |_, ()| Ok(own.frame.get()))?,
        )?;
        let task: Table = lua
            .load(include_str!("task.luau"))
            .set_name("=task")
            .call(native)?;
        lua.globals().set("task", &task)?;
        Ok(Self {
            lua: lua.weak(),
            state,
            awaiter: task.get("await")?,
        })
    }

    /// Runs `body` in a coroutine until it first yields. Later frames run the rest.
    pub fn spawn(&self, body: Function, args: impl IntoLuaMulti) -> mlua::Result<()> {
        self.state
            .resume(&self.lua.upgrade().create_thread(body)?, args);
        self.take_failure()
    }

    /// Runs one frame. The error is the first that ended a coroutine; the others go on.
    pub fn step(&self) -> mlua::Result<()> {
        self.state.frame.update(|frame| frame.wrapping_add(1));
        self.state.listed.borrow_mut().clear();
        for thread in self
            .state
            .waiting
            .take()
            .iter()
            .filter(|thread| thread.is_resumable())
        {
            self.state.resume(thread, ());
        }
        self.take_failure()
    }

    /// Whether no coroutine waits for a frame or a promise.
    pub fn is_idle(&self) -> bool {
        !self.state.waiting.borrow().iter().any(Thread::is_resumable)
    }

    /// If `thread` is one that this loop resumed, arranges to resume it again, so that it can be made to yield.
    pub(crate) fn preempt(&self, thread: Thread) -> bool {
        let pointer = Some(thread.to_pointer());
        let can_pause =
            self.state.resumed.get() == pointer && self.state.about_to_yield.get() != pointer;
        if can_pause {
            self.state.defer(thread);
        }
        can_pause
    }

    fn take_failure(&self) -> mlua::Result<()> {
        self.state.failure.take().map_or(Ok(()), Err)
    }
}

impl Scheduler for FrameLoop {
    fn promise(&self) -> String {
        self.state.last_promise.update(|last| last + 1);
        let promise = format!("promise-{}", self.state.last_promise.get());
        self.state
            .promises
            .borrow_mut()
            .insert(promise.clone(), None);
        promise
    }

    fn resolve(&self, promise: &str, value: String) -> mlua::Result<()> {
        self.state
            .promises
            .borrow_mut()
            .insert(promise.into(), Some(value));
        Ok(())
    }

    fn awaiter(&self) -> Function {
        self.awaiter.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mlua::VmState;

    #[test]
    fn a_coroutine_that_waits_is_resumed_wherever_it_was_paused() {
        for period in 2..12 {
            let lua = Lua::new();
            let frames = FrameLoop::install(&lua).unwrap();
            let (own, count) = (frames.clone(), Cell::new(0));
            lua.set_interrupt(move |lua| {
                count.update(|count| count + 1);
                let pauses = count.get() % period == 0 && own.preempt(lua.current_thread());
                Ok(if pauses {
                    VmState::Yield
                } else {
                    VmState::Continue
                })
            });
            let body = lua.load("for _ = 1, 20 do task.wait() end done = true");
            frames.spawn(body.into_function().unwrap(), ()).unwrap();
            while !frames.is_idle() {
                frames.step().unwrap();
            }
            assert!(
                lua.globals().get::<bool>("done").unwrap(),
                "paused at one in {period}"
            );
        }
    }
}
