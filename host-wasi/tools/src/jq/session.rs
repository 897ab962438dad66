//! Runs a filter among the other processes, and does for it what needs the outside.

use super::builtins::Library;
use super::inputs::Inputs;
use super::language::{Machine, Program, Request, Stop};
use super::value::{Map, Value};
use crate::support::pace::Pace;
use crate::support::prelude::*;

pub enum Produced {
    Result(Value),
    Finished,
    Failed(Value),
}

pub struct Session<'a> {
    pub machine: Machine<'a>,
    pub inputs: Inputs<'a>,
}

/// `$ENV`, as a start for the filter's variables.
pub fn environment(cx: &Context) -> Map {
    let pairs = cx
        .invocation
        .env
        .iter()
        .map(|pair| pair.as_bytes())
        .filter_map(|pair| {
            let (name, value) = pair.split_at(memchr::memchr(b'=', pair)?);
            Some((
                Value::from_bytes(name).into_text(),
                Value::from_bytes(&value[1..]),
            ))
        });
    Map::from_iter([(
        Value::from("ENV").into_text(),
        pairs.collect::<Map>().into(),
    )])
}

impl<'a> Session<'a> {
    pub async fn new(cx: &Context, program: &'a Program, inputs: Inputs<'a>) -> Self {
        Self {
            machine: Machine::new(
                program,
                Library::new(cx.time_zone().await, Pace::new(&cx.os)),
            ),
            inputs,
        }
    }

    pub async fn next_product(&mut self, cx: &mut Context) -> Outcome<Produced> {
        loop {
            match self.machine.run() {
                Stop::Result(value) => return Ok(Produced::Result(value)),
                Stop::Finished => return Ok(Produced::Finished),
                Stop::Failed(error) => return Ok(Produced::Failed(error)),
                Stop::Asks(request, value) => self.serve(cx, request, value).await?,
                Stop::Awaits(task) => self.machine.answer(task.await),
                Stop::Paused => {
                    cx.out.flush().await?;
                    cx.os.yield_now().await;
                }
            }
        }
    }

    async fn serve(&mut self, cx: &mut Context, request: Request, value: Value) -> Outcome {
        let answer = match request {
            Request::Input => self
                .inputs
                .next(cx)
                .await?
                .map(Value::from_iter)
                .map_err(Value::from),
            Request::FileName => Ok(self.inputs.name.clone()),
            Request::LineNumber => Ok(self.inputs.line().into()),
            Request::Now => {
                let now = cx.os.now();
                Ok((now.seconds as f64 + f64::from(now.nanoseconds / 1000) / 1e6).into())
            }
            Request::Report => {
                cx.out.diagnose(value.text().unwrap_or_default().into());
                cx.out.spill().await?;
                Ok(value)
            }
            Request::Halt => {
                return Err(Failure::Status(
                    value.number().unwrap_or_default().max(0.0) as i32 & 0xff,
                ));
            }
        };
        self.machine.answer(answer);
        Ok(())
    }
}
