//! The sandbox as a library.

#[path = "../../machine/tests/shared/mod.rs"]
mod shared;
#[path = "../build/short_copies.rs"]
mod short_copies;

use std::cell::Cell;
use std::rc::Rc;
use tellin_sandbox::vfs::{self, Backend, BackendFile, Disk};
use tellin_sandbox::{Builder, Limits, Result, Sandbox, Sandboxed, Shell};

fn open(builder: Builder) -> Result<Shell<Sandboxed>> {
    Sandbox::load()?.open(builder)
}

#[test]
fn sessions_on_many_threads_share_nothing() {
    let session = |name: usize| {
        let mut shell = open(Shell::builder()).unwrap();
        shell.run(format!("touch {name}; x+={name}")).unwrap();
        assert_eq!(
            shell.run("echo * $x").unwrap().stdout,
            format!("{name} {name}\n").as_bytes()
        );
    };
    std::thread::scope(|scope| (0..8).for_each(|name| drop(scope.spawn(move || session(name)))));
}

#[test]
fn a_new_guest_has_the_files_variables_and_commands_of_the_last_finished_request() -> Result<()> {
    let limits = Limits {
        memory: 48 << 20,
        ..Limits::default()
    };
    let mut shell = open(
        Shell::builder()
            .limits(limits)
            .env("GIVEN", "g")
            .file("given", "f\n"),
    )?;
    shell.register("seven", "", async |_| Ok(7))?;
    // Enough is written for the checkpoints to be replaced by a snapshot more than once.
    for round in 1..=20 {
        let lost = shell.run("rm -f *; n=lost; s=x; while :; do s+=$s; done")?;
        assert_eq!(lost.status, 137);
        let output = shell.run("seven; echo $? $GIVEN $((++n)); cat given; echo $n >> log; wc -l < log; head -c 99999 /dev/urandom > noise")?;
        assert_eq!(
            String::from_utf8_lossy(&output.stdout),
            format!("7 g {round}\nf\n{round}\n")
        );
    }
    Ok(())
}

#[test]
fn a_request_that_changes_only_one_thing_in_the_shell_is_checkpointed() -> Result<()> {
    let limits = Limits {
        memory: 24 << 20,
        ..Limits::default()
    };
    let mut shell = open(Shell::builder().limits(limits))?;
    shell.run("text=a; ((number = 1)); list=(a); declare -A map=([k]=a); f() { :; }")?;
    let describe = "declare -p ${!text@} number list map; declare -pf; alias; set +o; umask; pwd";
    for change in [
        "text=b",
        "((number++))",
        "list[0]=b",
        "map[k]=b",
        "export text",
        "text2=",
        "unset text2",
        "f() { true; }",
        "readonly -f f",
        "alias a=b",
        "set -o noclobber",
        "umask 077",
        "cd /tmp",
    ] {
        let before = shell.run(describe)?.stdout;
        let changed = shell.run(format!("{change}; {describe}"))?.stdout;
        assert_ne!(before, changed, "{change}");
        assert_eq!(shell.run("s=x; while :; do s+=$s; done")?.status, 137);
        assert_eq!(shell.run(describe)?.stdout, changed, "{change}");
    }
    Ok(())
}

#[test]
fn a_program_outlives_its_guest_and_needs_the_sandbox() -> Result<()> {
    let module = r#"(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (memory (export "memory") 1) (func (export "_start") (call $exit (i32.const 7))))"#;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("seven.wasm");
    std::fs::write(&file, wat::parse_str(module).unwrap()).unwrap();
    // So that the test leaves nothing in its user's cache.
    Sandbox::compile_programs(folder.path())?;
    let limits = Limits {
        memory: 48 << 20,
        ..Limits::default()
    };
    let mut shell = open(Shell::builder().limits(limits).programs(folder.path()))?;
    assert_eq!(shell.run("seven")?.status, 7);
    assert_eq!(shell.run("s=x; while :; do s+=$s; done")?.status, 137);
    assert_eq!(shell.run("seven")?.status, 7);
    let refusal = Shell::builder().program("seven", &file).build().err();
    assert!(refusal.unwrap().to_string().contains("only the sandbox"));
    Ok(())
}

#[test]
fn short_copies_and_fills_do_what_the_instructions_do() -> wasmtime::Result<()> {
    let wasm = wat::parse_str(
        r#"(module
            (memory (export "memory") 1)
            (func (export "copy") (param i32 i32 i32) (memory.copy (local.get 0) (local.get 1) (local.get 2)))
            (func (export "fill") (param i32 i32 i32) (memory.fill (local.get 0) (local.get 1) (local.get 2))))"#,
    )?;
    let mut store = wasmtime::Store::<()>::default();
    let module = wasmtime::Module::from_binary(store.engine(), &short_copies::rewrite(&wasm)?)?;
    let instance = wasmtime::Instance::new(&mut store, &module, &[])?;
    let memory = instance.get_memory(&mut store, "memory").unwrap();
    let copy = instance.get_typed_func::<(u32, u32, u32), ()>(&mut store, "copy")?;
    let fill = instance.get_typed_func::<(u32, u32, u32), ()>(&mut store, "fill")?;
    let before = Vec::from_iter((0..600_u32).map(|at| (at % 251) as u8));
    for length in 0..200 {
        for source in [0, 137, 190, 199, 200, 201, 207, 260, 400] {
            let mut expected = before.clone();
            memory.write(&mut store, 0, &before)?;
            copy.call(&mut store, (200, source as u32, length as u32))?;
            expected.copy_within(source..source + length, 200);
            assert_eq!(memory.data(&store)[..600], expected);
            fill.call(&mut store, (source as u32, 0x1fe, length as u32))?;
            expected[source..source + length].fill(0xfe);
            assert_eq!(memory.data(&store)[..600], expected);
        }
    }
    assert!(copy.call(&mut store, (65_530, 0, 7)).is_err());
    assert!(copy.call(&mut store, (0, 65_530, 7)).is_err());
    Ok(())
}

/// Counts the calls that reach a folder and its open files, but for closing.
struct Counted<T>(T, Rc<Cell<usize>>);

impl<T> Counted<T> {
    fn called(&self) -> &T {
        self.1.update(|count| count + 1);
        &self.0
    }
}

impl Backend for Counted<Disk> {
    fn metadata(&self, path: &[u8]) -> vfs::Result<vfs::Metadata> {
        self.called().metadata(path)
    }

    fn read_dir(&self, path: &[u8]) -> vfs::Result<Vec<vfs::Entry>> {
        self.called().read_dir(path)
    }

    fn open(&self, path: &[u8], intent: vfs::Intent) -> vfs::Result<Box<dyn BackendFile>> {
        let file = self.called().open(path, intent)?;
        Ok(Box::new(Counted(file, self.1.clone())))
    }

    fn fetch(&self, path: &[u8]) -> Option<vfs::Fetched> {
        let fetched = self.called().fetch(path)?;
        let file = Box::new(Counted(fetched.file, self.1.clone()));
        Some(vfs::Fetched { file, ..fetched })
    }
}

impl BackendFile for Counted<Box<dyn BackendFile>> {
    fn metadata(&self) -> vfs::Result<vfs::Metadata> {
        self.called().metadata()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> vfs::Result<usize> {
        self.called().read_at(offset, buffer)
    }
}

#[test]
fn a_small_mounted_file_is_found_and_read_in_one_call() -> Result<()> {
    const FILES: usize = 200;
    let (folder, calls) = (tempfile::tempdir().unwrap(), Rc::default());
    for file in 0..FILES {
        std::fs::write(folder.path().join(file.to_string()), "one\ntwo\n").unwrap();
    }
    let disk = Counted(Disk::read_only(folder.path()).unwrap(), Rc::clone(&calls));
    let mut shell = open(Shell::builder().mount("/data", disk, vfs::MountMode::CopyOnWrite))?;
    assert_eq!(shell.run("grep -r two /data | wc -l")?.stdout, b"200\n");
    // A turn can end between the opening and the reading, after which the disk is asked again.
    assert!(calls.get() < 2 * FILES, "{calls:?}");
    Ok(())
}
