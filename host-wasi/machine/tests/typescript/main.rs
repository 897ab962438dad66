//! The npm package's side of the guest's protocol is generated from the types here. After changing one, run
//! `TELLIN_UPDATE=1 cargo test -p tellin-machine --test typescript`.
#![allow(
    clippy::disallowed_methods,
    reason = "this checks a file of the repository"
)]

mod generator;

use serde_reflection::{Registry, Tracer, TracerConfig};
use std::path::Path;
use tellin_machine::protocol::{
    Action, Answer, Bytes, Call, CommandEvent, Event, FileOperation, HttpAnswer, HttpCall,
    HttpFault, OverlayOperation,
};
use tellin_machine::wire::{
    Message, MountAnswer, MountCall, News, OpenFileOperation, Order, PathOperation, Response,
    Sighting, Stored,
};
use tellin_machine::{Stream, vfs, wasi};
use tellin_session::{Display, Input, Placement, Script};

/// Every enum has to be named, and the tracer says which one is not.
fn registry() -> Registry {
    let mut tracer = Tracer::new(TracerConfig::default());
    macro_rules! trace {
        ($($name:ty),*) => { $(tracer.trace_simple_type::<$name>().unwrap();)* };
    }
    trace!(Stream, Stored, vfs::Contents, vfs::Error, vfs::Kind, vfs::MountMode, vfs::State, Result<Bytes, String>);
    trace!(
        vfs::Edit,
        vfs::Intent,
        vfs::Lock,
        vfs::Sight,
        Sighting,
        PathOperation,
        OpenFileOperation,
        MountCall,
        MountAnswer
    );
    trace!(
        HttpFault,
        HttpAnswer,
        HttpCall,
        Action,
        FileOperation,
        OverlayOperation,
        Script,
        Display,
        Input,
        Placement,
        Call,
        Order,
        Message,
        CommandEvent,
        Event,
        News,
        Answer,
        Response
    );
    trace!(
        wasi::Store,
        wasi::Step,
        wasi::Fault,
        wasi::Order,
        wasi::Report
    );
    tracer.registry().unwrap()
}

/// A program's calls go by their place in this list.
fn imports() -> String {
    let row = |import: &wasi::Import| format!("  [{:?}, {:?}],\n", import.module, import.name);
    let rows = String::from_iter(wasi::IMPORTS.iter().map(row));
    format!("\nexport const IMPORTS: [module: string, name: string][] = [\n{rows}];\n")
}

#[test]
fn the_package_has_the_present_protocol() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../web/shell/src/wire.generated.ts");
    let expected = generator::module(
        &registry(),
        &["Message", "MountAnswer", "ProgramOrder", "Report"],
        &["Response", "MountCall", "ProgramOrder"],
    ) + &imports();
    if std::env::var_os("TELLIN_UPDATE").is_some() {
        std::fs::write(&path, &expected).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap() == expected,
        "{} is stale: set TELLIN_UPDATE=1",
        path.display()
    );
}
