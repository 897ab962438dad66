//! `mapfile` and `readarray`.

use crate::flow::Result;
use crate::values::{Str, Value};
use crate::variables::{Key, Place};
use crate::{Shell, quote, reject};
use tellin_syntax::is_name;

pub async fn mapfile(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "d:n:O:s:tu:C:c:")?;
    let mut source = shell.line_source(&flags)?;
    let mut number = |letter: u8, what: &str| {
        flags
            .value(letter)
            .map(|text| shell.count::<i64>(text, what))
            .transpose()
    };
    let (most, origin) = (
        number(b'n', "line count")?.filter(|&most| most > 0),
        number(b'O', "array origin")?,
    );
    let (skipped, quantum) = (
        number(b's', "line count")?.unwrap_or(0),
        number(b'c', "callback quantum")?.unwrap_or(5000),
    );
    let name = flags.operands.first().cloned().unwrap_or("MAPFILE".into());
    if !is_name(&name) {
        return shell.not_a_name(&name);
    } else if quantum == 0 {
        return reject!(shell, "0: invalid callback quantum");
    }
    let symbol = shell.array_of(shell.symbols.intern(&name))?;
    if origin.is_none() || !matches!(shell.variables.get(symbol).value, Value::Indexed(_)) {
        let kept = shell
            .variables
            .get(symbol)
            .value
            .items()
            .into_iter()
            .filter(|_| origin.is_some())
            .collect();
        shell.assign_list(symbol, kept)?;
    }
    // With no line to stop at and nothing to run between lines, all the input can be read at once.
    let mut all = None;
    if most.is_none() && !flags.has(b'C') {
        let _ = shell
            .read_all(source.fd, all.insert(Vec::new()), usize::MAX)
            .await;
        shell.check_patience()?;
    }
    let delimiter = source.delimiter;
    let mut lines = all
        .as_ref()
        .map(|all| all.split_inclusive(|&byte| Some(byte) == delimiter));
    let mut buffer = Vec::new();
    for count in -skipped..most.unwrap_or(i64::MAX) {
        buffer.clear();
        if lines.is_none() && shell.read_line(&mut source, &mut buffer).await? == 0 {
            buffer.extend(source.delimiter);
        }
        let line = match lines
            .as_mut()
            .map_or(Some(&buffer[..]), |lines| lines.next())
        {
            None | Some([]) => break,
            Some(_) if count < 0 => continue,
            Some([line @ .., last]) if flags.has(b't') && Some(*last) == source.delimiter => line,
            Some(line) => line,
        };
        let (line, index) = (
            &line[..memchr::memchr(0, line).unwrap_or(line.len())],
            origin.unwrap_or(0).saturating_add(count),
        );
        if let Some(callback) = flags.value(b'C').filter(|_| (count + 1) % quantum == 0) {
            shell
                .eval(
                    &[
                        callback,
                        format!(" {index} ").as_bytes(),
                        &quote::single(line),
                    ]
                    .concat(),
                )
                .await?;
        }
        shell.assign_place(
            Place {
                symbol,
                key: Some(Key::Index(index)),
            },
            line.into(),
            false,
        )?;
    }
    Ok(0)
}
