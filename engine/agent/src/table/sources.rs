//! Tables that describe the machine.

use super::{RowWriter, Value};
use crate::call::{Call, Outcome, at, failure, usage};
use crate::history::CommandLog;
use crate::tabbed;
use std::collections::BTreeMap;
use tellin_os::{Errno, STDOUT};
use tellin_text::stream::Reader;

pub const PORTS: &str = "usage: ports
Lists listening TCP sockets, as the columns protocol, address, port, pid and process.";
pub const CHANGES: &str = "usage: changes [--diff | --undo [N]]
Lists how the copy-on-write mounts differ from the disk, as the columns path and state.
  --diff  print a diff that git apply accepts instead
  --undo  take back what the last N requests that changed these mounts did to them; by default 1";
pub const HISTORY: &str = "usage: history --table
Lists the requests that sessions have run, as the columns time, status, duration_ms, cwd and command.
  --table  without it, this is bash's own history";

const NO_MOUNTS: &str = "only --vfs and --sandbox have mounts to compare";

pub fn no_arguments(call: &Call, help: &'static str) -> Outcome {
    if call.arguments.operands.is_empty() {
        Ok(())
    } else {
        Err(usage(help))
    }
}

pub async fn ports(call: &Call) -> Outcome<i32> {
    no_arguments(call, PORTS)?;
    let mut listeners = call.os.listeners()?;
    listeners.sort_by_key(|listener| (listener.address.port(), listener.address.ip()));
    let mut output =
        RowWriter::with_columns(call, &["protocol", "address", "port", "pid", "process"]);
    for listener in listeners {
        let address = listener.address;
        let mut row = vec![
            Value::text_of(if address.is_ipv4() { "tcp" } else { "tcp6" }),
            Value::text_of(address.ip().to_string()),
            Value::integer(address.port()),
        ];
        row.extend(
            listener
                .process
                .into_iter()
                .flat_map(|(pid, name)| [Value::integer(pid), Value::text_of(name)]),
        );
        output.row(row).await?;
    }
    output.finish().await
}

/// The virtual machine supplies both forms as devices.
pub async fn changes(call: &Call) -> Outcome<i32> {
    let options = &call.arguments;
    match (
        options.has("--undo") && !options.has("--diff"),
        &options.operands[..],
    ) {
        (true, []) => return undo(call, b"1").await,
        (true, [count]) => return undo(call, count).await,
        (false, []) if !options.has("--undo") => {}
        _ => return Err(usage(CHANGES)),
    }
    let device: &[u8] = if options.has("--diff") {
        b"/dev/diff"
    } else {
        b"/dev/changes"
    };
    let text = match call.os.read_file(device).await {
        Err(Errno::NotFound) => return Err(failure(NO_MOUNTS)),
        text => text?,
    };
    if options.has("--diff") {
        call.os.write_all(STDOUT, &text).await?;
        return Ok(0);
    }
    let listed: Vec<BTreeMap<String, String>> = serde_json::from_slice(&text).map_err(failure)?;
    let mut output = RowWriter::with_columns(call, &["path", "state"]);
    for change in listed {
        output
            .row(change.into_values().map(Value::text_of).collect())
            .await?;
    }
    output.finish().await
}

async fn undo(call: &Call, count: &[u8]) -> Outcome<i32> {
    let count = str::from_utf8(count)
        .ok()
        .and_then(|count| count.parse::<usize>().ok())
        .filter(|&count| count > 0);
    let count = count.ok_or_else(|| usage(CHANGES))?;
    let requests = |count| {
        if count == 1 {
            "1 request".into()
        } else {
            format!("{count} requests")
        }
    };
    match call
        .os
        .undoable_requests()
        .map_err(|_| failure(NO_MOUNTS))?
    {
        0 => {
            return Err(failure(
                "no earlier request has changes that can be taken back",
            ));
        }
        most if most < count => {
            return Err(failure(format!(
                "only {} can be taken back",
                requests(most)
            )));
        }
        _ => (0..count).try_for_each(|_| call.os.take_back_request())?,
    }
    call.os
        .write_all(
            STDOUT,
            format!("took back the changes of {}\n", requests(count)).as_bytes(),
        )
        .await?;
    Ok(0)
}

pub async fn history(call: &Call) -> Outcome<i32> {
    no_arguments(call, HISTORY)?;
    let home = call
        .variable("HOME")
        .ok_or_else(|| failure("HOME is not set, so there is no command log"))?;
    let commands = CommandLog::new(call.os.clone(), &home, call.shell_name);
    let mut output =
        RowWriter::with_columns(call, &["time", "status", "duration_ms", "cwd", "command"]);
    for path in &[commands.old_path(), commands.path()] {
        let mut log = match Reader::open(&call.os, path).await {
            Err(Errno::NotFound) => continue,
            log => log.map_err(at(path))?,
        };
        while let Some(line) = log.next_line(b'\n').await.map_err(at(path))? {
            let cell = |(index, field)| match index {
                1 | 2 => Value::infer(field),
                _ => Value::text_of(tabbed::unescape(field)),
            };
            output
                .row(
                    line.split(|&byte| byte == b'\t')
                        .enumerate()
                        .map(cell)
                        .collect(),
                )
                .await?;
        }
    }
    output.finish().await
}
