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
use tellin_machine::wire::{Message, News, Order, Response, Stored};
use tellin_machine::{Stream, vfs};
use tellin_session::{Display, Input, Placement, Script};

/// Every enum has to be named, and the tracer says which one is not.
fn registry() -> Registry {
    let mut tracer = Tracer::new(TracerConfig::default());
    macro_rules! trace {
        ($($name:ty),*) => { $(tracer.trace_simple_type::<$name>().unwrap();)* };
    }
    trace!(Stream, Stored, vfs::Contents, vfs::Error, vfs::Kind, vfs::MountMode, vfs::State, Result<Bytes, String>);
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
    tracer.registry().unwrap()
}

#[test]
fn the_package_has_the_present_protocol() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../web/shell/src/wire.generated.ts");
    let expected = generator::module(&registry(), "Message", "Response");
    if std::env::var_os("TELLIN_UPDATE").is_some() {
        std::fs::write(&path, &expected).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap() == expected,
        "{} is stale: set TELLIN_UPDATE=1",
        path.display()
    );
}
