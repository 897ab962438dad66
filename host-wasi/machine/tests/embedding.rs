//! The embedding API in this process. `host-wasi/sandbox` runs `shared` under wasmtime.

mod shared;

use tellin_machine::{Builder, Result, Shell};

fn open(builder: Builder) -> Result<Shell> {
    builder.build()
}

#[test]
fn a_clone_has_the_same_files_state_and_commands_and_then_its_own() -> Result<()> {
    let mut first = open(Shell::builder().file("sub/file", "shared\n"))?;
    first.register("seven", "", async |_| Ok(7))?;
    first.run("cd sub; x=1; umask 077; sleep 100 &")?;
    let mut second = first.clone();
    first.run("x=2; echo first > file")?;
    assert_eq!(
        second
            .run("seven; echo $? $x; cat file; umask; jobs; rm file; kill -0 $$")?
            .stdout,
        b"7 1\nshared\n0077\n"
    );
    assert_eq!(first.run("cat file")?.stdout, b"first\n");
    Ok(())
}
