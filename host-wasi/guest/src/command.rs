//! One run of the shell, with the runtime's arguments, environment and standard streams.

use crate::wasi::{self, Descriptor, Runtime, STDERR, STDIN};
use std::io::Read;
use std::rc::Rc;
use std::time::Duration;
use tellin_machine::Machine;
use tellin_machine::protocol::{Answer, Bytes, Call, Config, Event};
use tellin_session::{Input, Placement, Script, Work, WorkId};

const WORK: WorkId = 1;
const BUDGET: Duration = Duration::from_millis(20);

pub fn run() -> i32 {
    drive().unwrap_or_else(|message| {
        wasi::write_all(STDERR, format!("tellin: {message}\n").as_bytes());
        2
    })
}

fn drive() -> Result<i32, String> {
    let config = Config {
        env: wasi::environment().into_iter().map(Bytes::from).collect(),
        ..Config::default()
    };
    let mut machine = Machine::new(config, None, Rc::new(Runtime), Rc::new(Runtime))?;
    let args = [b"tellin".to_vec()]
        .into_iter()
        .chain(wasi::arguments().into_iter().skip(1));
    let script = Script::Main {
        args: args.map(Bytes::from).collect(),
        file: None,
    };
    let work = Work {
        script,
        placement: Placement::Foreground,
        directory: None,
        input: Input::Fed,
        terminal: None,
        is_merged: false,
    };
    let mut call = Call::Start(WORK, work);
    loop {
        call = match machine.call(call) {
            Answer::Failed(message) => return Err(message),
            Answer::Event(Event::Ended { survey, .. }) => return Ok(survey.ending.status),
            Answer::Event(Event::Pause {
                longest: None,
                starved,
            }) if starved.is_empty() => {
                return Err("deadlock: every process waits for another".into());
            }
            Answer::Event(Event::Pause { longest, starved })
                if longest != Some(Duration::ZERO)
                    && wasi::wait(starved.first().map(|_| (STDIN, false)), longest) =>
            {
                let mut bytes = vec![0; 64 << 10];
                let count = Descriptor(STDIN).read(&mut bytes).unwrap_or_default();
                Call::Feed(WORK, bytes[..count].to_vec().into())
            }
            _ => Call::Step { budget: BUDGET },
        };
    }
}
