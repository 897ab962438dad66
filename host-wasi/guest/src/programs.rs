//! The programs' instances live in the runner.

use crate::session::{receive, send_to};
use crate::wasi;
use tellin_machine::wasi::{Order, ProgramRunner, Report};
use tellin_machine::wire::PROGRAMS;

pub struct RemotePrograms;

impl ProgramRunner for RemotePrograms {
    fn obey(&self, order: Order) -> Report {
        send_to(PROGRAMS, &order);
        wasi::yield_to_runner();
        postcard::from_bytes(&receive()).expect("the runner has sent a report")
    }
}
