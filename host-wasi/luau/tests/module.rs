//! The module as an engine and its scripts use it.

use mlua::{Function, Lua, Thread};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;
use tellin_luau::{FrameLoop, Scheduler, Scripting, TYPE_DEFINITIONS};
use tellin_machine::{Limits, Shell};

const BUDGET: Duration = Duration::from_millis(2);
const PRELUDE: &str = r#"
    function same(actual, expected) if actual ~= expected then error(`{actual} is not {expected}`, 2) end end
    function has(text, part) if not string.find(text, part, 1, true) then error(`{text} lacks {part}`, 2) end end
    added = {}
    shell.register("zm", "Change the scene.", function(command)
        task.wait()
        table.insert(added, command.args[2])
        print("added", command.args[2])
    end)
"#;

struct Engine {
    lua: Lua,
    frames: FrameLoop,
    scripting: Scripting,
}

impl Engine {
    fn new() -> Self {
        Self::with(Limits::default())
    }

    fn with(limits: Limits) -> Self {
        let lua = Lua::new();
        let shell = Shell::builder()
            .limits(limits)
            .file("/zero/source/main.luau", "print('main', ...)")
            .build()
            .unwrap();
        let frames = FrameLoop::install(&lua).unwrap();
        let scripting = Scripting::install(&lua, shell, frames.clone()).unwrap();
        lua.load(PRELUDE).exec().unwrap();
        Self {
            lua,
            frames,
            scripting,
        }
    }

    /// Returns how many frames it took.
    fn in_coroutine(&self, code: &str) -> usize {
        self.frames
            .spawn(
                self.lua
                    .load(code)
                    .set_name("=test")
                    .into_function()
                    .unwrap(),
                (),
            )
            .unwrap();
        let frames = (0..).take_while(|_| !self.frames.is_idle()).inspect(|_| {
            self.scripting.step(BUDGET).unwrap();
            self.frames.step().unwrap();
        });
        frames.count()
    }

    fn on_main_thread(&self, code: &str) {
        self.lua.load(code).set_name("=test").exec().unwrap();
    }
}

#[test]
fn run_returns_a_result_without_yielding() {
    let code = r#"
        local r = shell.run("ls /zero/source")
        same(r.stdout, "main.luau\n"); same(r.stderr, ""); same(r.exitCode, 0); same(r.ok, true)
        r = shell.run("printf 'a\\0\\xff'; cat missing")
        same(r.stdout, "a\0\xff"); same(r.exitCode, 1); same(r.ok, false); has(r.stderr, "missing")
        shell.run("cd /zero; x=5")
        same(_G.shell.run("echo $PWD $x").stdout, "/zero 5\n")
    "#;
    Engine::new().on_main_thread(code);
    assert_eq!(Engine::new().in_coroutine(code), 0);
}

#[test]
fn run_async_resolves_to_json() {
    Engine::new().in_coroutine(
        r#"
        local promise = shell.runAsync("find /zero -name '*.luau'")
        same(type(promise), "string")
        same(task.await(promise), [[{"stdout":"/zero/source/main.luau\n","stderr":"","exitCode":0,"ok":true}]])
        local first, second = shell.runAsync("zm add a; x=1"), shell.runAsync("echo $x")
        has(task.await(second), [["stdout":"1\n"]]); has(task.await(first), "added")
    "#,
    );
}

#[test]
fn a_mixed_line_suspends_and_runs_each_command_once() {
    let frames = Engine::new().in_coroutine(
        r#"
        local r = shell.run("echo start >> log; zm add x | tr a-z A-Z; echo done >> log; cat log")
        same(r.stdout, "ADDED\tX\nstart\ndone\n"); same(table.concat(added), "x")
    "#,
    );
    assert!(frames > 0);
}

#[test]
fn a_plain_coroutine_is_resumed_too() {
    let engine = Engine::new();
    engine.on_main_thread(
        r#"coroutine.wrap(function() result = shell.run("zm add y").stdout end)()"#,
    );
    engine.in_coroutine(r#"repeat task.wait() until result; same(result, "added\ty\n")"#);
}

#[test]
fn a_thread_that_cannot_yield_stops_at_the_command() {
    let engine = Engine::new();
    engine.on_main_thread(
        r#"
        local r = shell.run("x=1; echo start >> log; zm add x || echo failed >> log; echo done >> log")
        same(r.ok, false); has(r.stderr, "shell.runAsync")
        same(shell.run("cat log; echo $x").stdout, "start\n1\n")
    "#,
    );
    engine.in_coroutine("task.wait(); task.wait(); same(#added, 0)");
}

#[test]
fn a_thread_that_cannot_yield_can_run_lines_while_another_is_suspended() {
    let engine = Engine::new();
    engine.on_main_thread(
        r#"
        shell.run("x=5")
        task.spawn(shell.run, "zm add x")
        same(shell.run("echo $x").stdout, "5\n")
        has(shell.run("zm add y").stderr, "shell.runAsync")
    "#,
    );
    engine.in_coroutine(r#"shell.run(":"); same(table.concat(added), "x")"#);
}

#[test]
fn scripts_print_to_their_command_and_fail_with_a_status() {
    Engine::new().in_coroutine(
        r#"
        same(shell.run("run /zero/source/main.luau a b").stdout, "main\ta\tb\n")
        same(shell.run("luau /zero/source/main.luau > out; cat out").stdout, "main\n")
        same(shell.run([[echo hi | luau -e 'task.wait(); command.write(command.read():upper())']]).stdout, "HI\n")
        same(shell.run([[printf '\xef\xbb\xbf#!/bin/luau\r\nprint(1)\r\n' > s; run s]]).stdout, "1\n")
        local r = shell.run([[luau -e 'print(1); warn(2); error("boom")']])
        same(r.stdout, "1\n"); same(r.stderr, "2\nluau: -e:1: boom\n"); same(r.exitCode, 1)
        has(shell.run("luau -e 'if'").stderr, "-e:1:")
        has(shell.run("run nowhere").stderr, "nowhere: No such file")
        same(shell.run("luau").exitCode, 2)
    "#,
    );
}

#[test]
fn commands_and_scripts_can_run_lines_of_their_own() {
    Engine::new().in_coroutine(
        r#"
        shell.register("here", "", function() print(shell.run("pwd; zm add z").stdout); return 3 end)
        local r = shell.run("cd /zero; here")
        same(r.stdout, "/zero\nadded\tz\n\n"); same(r.exitCode, 3)
        same(shell.run([[cd source; luau -e 'print(shell.run("run main.luau").stdout)']]).stdout, "main\n\n")
        shell.register("broken", "", function() error("no", 0) end)
        same(shell.run("broken").stderr, "broken: no\n")
    "#,
    );
}

#[test]
fn an_engine_registers_commands_from_rust_and_prepares_scripts() {
    let engine = Engine::new();
    let lua = engine.lua.clone();
    let zero = move |command: tellin_machine::Command| {
        let count: usize = lua.load("#added").eval().unwrap();
        async move {
            command
                .write(format!("{count} objects\n"))
                .await
                .map(|()| 0)
        }
    };
    engine
        .scripting
        .register("zero", "Describe the scene.", zero)
        .unwrap();
    engine
        .scripting
        .prepare_scripts(|lua| lua.globals().set("GRAVITY", 9));
    engine.in_coroutine(
        r#"
        same(shell.run("zm add a > /dev/null; zero; luau -e 'print(GRAVITY, added)'").stdout, "1 objects\n9\tnil\n")
        local help = shell.run("help").stdout
        for _, name in { "zm", "zero", "luau", "awk", "cd" } do has(help, name) end
        has(shell.run("awk --help").stdout, "gsub")
    "#,
    );
}

#[test]
fn scripts_obey_the_deadline() {
    Engine::with(Limits {
        time: Some(Duration::from_millis(200)),
        ..Limits::default()
    })
    .in_coroutine(
        r#"
        for _, code in {
            "while true do end",
            "while true do pcall(function() while true do end end) end",
            "while true do task.wait() end",
            "coroutine.wrap(function() while true do end end)()",
            "table.sort({1, 2, 3}, function() while true do end end)",
            'print(string.find(string.rep("a", 9999), string.rep("a*", 20) .. "b"))',
            'shell.run("while :; do :; done")',
        } do
            same(shell.run(`luau -e '{code}'`).exitCode, 124)
        end
    "#,
    );
}

#[test]
fn a_busy_script_shares_the_frames_and_can_be_killed() {
    Engine::new().in_coroutine(
        r#"
        same(shell.run("timeout 0.1 luau -e 'while true do end'").exitCode, 124)
        same(shell.run("luau -e 'while true do print(1) end' | head -n 2").stdout, "1\n1\n")
        shell.register("forever", "", function() while true do task.wait() end end)
        same(shell.run("timeout 0.05 forever").exitCode, 124)
    "#,
    );
}

#[test]
fn scripts_have_limited_memory_and_no_real_files() {
    let engine = Engine::new();
    engine.scripting.limit_script_memory(4 << 20);
    engine.in_coroutine(
        r#"
        has(shell.run([[luau -e 'local s = "x"; while true do s ..= s end']]).stderr, "not enough memory")
        has(shell.run([[luau -e 'local t = {}; while true do t = {t} end']]).stderr, "not enough memory")
        same(shell.run([[luau -e 'print(require, io, loadstring, os.execute)']]).stdout, "nil\tnil\tnil\tnil\n")
    "#,
    );
}

/// Resumes a waiting coroutine as soon as its promise is resolved.
struct Eager {
    awaiter: Function,
    waiting: Rc<RefCell<BTreeMap<String, Option<Thread>>>>,
}

impl Scheduler for Eager {
    fn promise(&self) -> String {
        let promise = self.waiting.borrow().len().to_string();
        self.waiting.borrow_mut().insert(promise.clone(), None);
        promise
    }

    fn resolve(&self, promise: &str, value: String) -> mlua::Result<()> {
        let thread = self.waiting.borrow()[promise]
            .clone()
            .expect("it is awaited");
        thread.resume(value)
    }

    fn awaiter(&self) -> Function {
        self.awaiter.clone()
    }
}

#[test]
fn an_engine_can_bring_its_own_scheduler() -> mlua::Result<()> {
    let (lua, waiting) = (Lua::new(), Rc::<RefCell<BTreeMap<_, _>>>::default());
    let parked = waiting.clone();
    let park = lua.create_function(move |lua, id: String| {
        Ok(parked
            .borrow_mut()
            .insert(id, Some(lua.current_thread()))
            .is_some())
    })?;
    let awaiter = lua
        .load("local park = ...; return function(id) park(id); return coroutine.yield() end")
        .call(park)?;
    let scripting = Scripting::install(
        &lua,
        Shell::builder().build().unwrap(),
        Eager { awaiter, waiting },
    )?;
    let body = lua.load(r#"done = shell.run("luau -e 'print(1)'").stdout .. shell.run("luau -e 'print(2)'").stdout"#);
    let thread = lua.create_thread(body.into_function()?)?;
    thread.resume::<()>(())?;
    while thread.is_resumable() {
        scripting.step(BUDGET)?;
    }
    assert_eq!(lua.globals().get::<String>("done")?, "1\n2\n");
    Ok(())
}

#[test]
fn the_type_definitions_name_everything() {
    let engine = Engine::new();
    let names = "local names = {}; for _, t in { shell, task, shell.run(':') } do for name in t do table.insert(names, name) end end; return names";
    let names: Vec<String> = engine.lua.load(names).eval().unwrap();
    assert_eq!(names.len(), 10);
    names
        .iter()
        .for_each(|name| assert!(TYPE_DEFINITIONS.contains(&format!("\t{name}: ")), "{name}"));
}
