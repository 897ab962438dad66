//! `run` and `luau`. A script is not trusted, so it gets a Luau state of its own, a share of each frame, and no way to
//! the real disk.

use crate::bindings::Bindings;
use crate::streams::{Streams, to_io};
use crate::{Core, FrameLoop, Scheduler, jobs};
use mlua::chunk::ChunkMode;
use mlua::{Lua, MultiValue, Value, VmState};
use std::cell::{Cell, RefCell};
use std::io;
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant};
use tellin_machine::{Command, Runner};
use tellin_text::encoding::{Utf16, without_byte_order_mark};

/// How long a script may run where it cannot be paused: in a metamethod, a sort or a coroutine of its own.
pub const LONGEST_STRETCH: Duration = Duration::from_secs(1);
/// What a script gets of a frame that is already spent.
const SHORTEST_SLICE: Duration = Duration::from_micros(200);
/// Luau interrupts at every call and loop, which is too often to read the clock.
const INTERRUPTS_PER_CHECK: u32 = 16;
/// The compiler is outside the limit on memory.
const LARGEST_SOURCE: usize = 4 << 20;

type Prepare = dyn Fn(&Lua) -> mlua::Result<()>;

pub struct Settings {
    pub prepare: RefCell<Option<Rc<Prepare>>>,
    pub most_memory: Cell<usize>,
    /// What all running scripts hold.
    memory: Rc<Cell<usize>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            prepare: RefCell::default(),
            most_memory: Cell::new(64 << 20),
            memory: Rc::default(),
        }
    }
}

pub fn register<R: Runner + 'static>(core: &Rc<Core<R>>) -> tellin_machine::Result<()> {
    for (name, usage) in [
        ("run", "run FILE [ARG...]"),
        ("luau", "luau (-e CODE | FILE) [ARG...]"),
    ] {
        let weak = Rc::downgrade(core);
        let summary = format!("Run Luau on the frame loop: {usage}");
        jobs::register(core, name, &summary, move |command| {
            run(weak.clone(), command, name == "luau", usage)
        })?;
    }
    Ok(())
}

async fn run<R: Runner + 'static>(
    core: Weak<Core<R>>,
    mut command: Command,
    takes_code: bool,
    usage: &str,
) -> io::Result<i32> {
    let usage = format!("usage: {usage}\n");
    let (name, source, used) = match &command.args[..] {
        [flag, code, ..] if takes_code && flag == b"-e" => ("-e".into(), code.clone(), 2),
        [flag] if flag == b"--help" => return command.write(usage).await.map(|()| 0),
        [path, ..] if !path.starts_with(b"-") => {
            let name = String::from_utf8_lossy(path).into_owned();
            let source = command
                .read_file(path)
                .await
                .map_err(|error| io::Error::other(format!("{name}: {error}")))?;
            (name, source, 1)
        }
        _ => return command.write_error(usage).await.map(|()| 2),
    };
    command.args.drain(..used);
    let source = readable(&source).map_err(|cause| io::Error::other(format!("{name}: {cause}")))?;
    let streams = Streams::new(command);
    let (script, frame) = {
        let core = core.upgrade().ok_or(io::ErrorKind::BrokenPipe)?;
        (
            Script::new(&core, &streams).map_err(to_io)?,
            core.jobs.frame.clone(),
        )
    };
    let mut result = script.slice(frame.end.get(), || {
        let body = script
            .lua
            .load(source)
            .set_name(format!("={name}"))
            .set_mode(ChunkMode::Text)
            .into_function()?;
        let args = streams
            .command
            .args
            .iter()
            .map(|arg| script.lua.create_string(arg).map(Value::String));
        script
            .frames
            .spawn(body, args.collect::<mlua::Result<MultiValue>>()?)
    });
    loop {
        let has_input = streams.serve(&script.frames).await?;
        result.map_err(to_io)?;
        if script.frames.is_idle() {
            return Ok(0);
        }
        if !has_input {
            frame.next().await;
        }
        result = script.slice(frame.end.get(), || script.frames.step());
    }
}

/// The source as Luau's compiler wants it, with its lines where they were.
fn readable(source: &[u8]) -> Result<&[u8], String> {
    match without_byte_order_mark(source) {
        _ if source.len() > LARGEST_SOURCE => Err(format!(
            "a script can be at most {} MiB long",
            LARGEST_SOURCE >> 20
        )),
        _ if Utf16::of(source).is_some() => Err("the file is in UTF-16; save it as UTF-8".into()),
        text @ [b'#', b'!', ..] => Ok(&text[text
            .iter()
            .position(|&byte| byte == b'\n')
            .unwrap_or(text.len())..]),
        text => Ok(text),
    }
}

struct Script {
    lua: Lua,
    frames: FrameLoop,
    slice_end: Rc<Cell<Instant>>,
    most_memory: usize,
    /// What all scripts hold, and this one's part of it.
    memory: (Rc<Cell<usize>>, Cell<usize>),
}

impl Script {
    fn new<R: Runner + 'static>(core: &Rc<Core<R>>, streams: &Rc<Streams>) -> mlua::Result<Self> {
        let lua = Lua::new();
        // The one function of a Luau state that reads real files.
        lua.globals().set("require", mlua::Nil)?;
        // Its compiler would be outside the limits.
        lua.globals().set("loadstring", mlua::Nil)?;
        let frames = FrameLoop::install(&lua)?;
        let scheduler: Rc<dyn Scheduler> = Rc::new(frames.clone());
        Bindings::install(
            &lua,
            core,
            scheduler.clone(),
            Some(streams.table(&lua, &scheduler)?),
        )?;
        let prepare = core.scripts.prepare.borrow().clone();
        prepare.map_or(Ok(()), |prepare| prepare(&lua))?;

        let slice_end = Rc::new(Cell::new(Instant::now()));
        let stretch = core
            .shell
            .borrow()
            .limits()
            .time
            .map_or(LONGEST_STRETCH, |time| time.min(LONGEST_STRETCH));
        let (end, own_frames, countdown) = (slice_end.clone(), frames.clone(), Cell::new(0));
        lua.set_interrupt(move |lua| {
            if countdown.get() > 0 {
                countdown.update(|left| left - 1);
                return Ok(VmState::Continue);
            }
            match Instant::now().checked_duration_since(end.get()) {
                None => countdown.set(INTERRUPTS_PER_CHECK),
                Some(over) if over > stretch => {
                    return Err(mlua::Error::runtime(format!(
                        "the script ran for {stretch:?} where it cannot be paused"
                    )));
                }
                Some(_) if own_frames.preempt(lua.current_thread()) => return Ok(VmState::Yield),
                Some(_) => {}
            }
            Ok(VmState::Continue)
        });
        let memory = (core.scripts.memory.clone(), Cell::new(0));
        Ok(Self {
            lua,
            frames,
            slice_end,
            most_memory: core.scripts.most_memory.get(),
            memory,
        })
    }

    fn slice(
        &self,
        frame_end: Option<Instant>,
        work: impl FnOnce() -> mlua::Result<()>,
    ) -> mlua::Result<()> {
        let now = Instant::now();
        self.slice_end.set(
            frame_end
                .unwrap_or(now)
                .clamp(now + SHORTEST_SLICE, now + LONGEST_STRETCH),
        );
        let (all, own) = &self.memory;
        let others = all.get() - own.get();
        // Zero would lift the limit.
        self.lua
            .set_memory_limit(self.most_memory.saturating_sub(others).max(1))?;
        let result = work();
        own.set(self.lua.used_memory());
        all.set(others + own.get());
        result
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        self.memory.0.update(|all| all - self.memory.1.get());
    }
}
