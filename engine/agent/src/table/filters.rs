//! The commands that take a table and give one.

use super::condition::Condition;
use super::value::Kind;
use super::{Row, RowReader, RowWriter, Value};
use crate::call::{Call, Outcome, misuse, usage, whole_number};
use bstr::ByteSlice;
use std::cmp::Ordering;
use std::collections::VecDeque;
use tellin_os::{FileKind, STDIN, STDOUT};
use tellin_shell::Shell;
use tellin_text::options::{Arguments, Order};
use tellin_text::stream::Writer;

pub const WHERE: &str = "usage: where COLUMN OPERATOR VALUE [and|or COLUMN OPERATOR VALUE]...
Keeps the rows for which the condition holds. The operators are == != < <= > >= and, for extended regular
expressions, =~ and !~. After a |, the shell passes < and > to `where` rather than redirect.";
pub const SELECT: &str = "usage: select COLUMN...
Keeps those columns, in that order.";
pub const SORT_BY: &str = "usage: sort-by [-r] COLUMN...
Sorts the rows, numbers by value and text by bytes, with nulls last. Equal rows keep their order.
  -r, --reverse  largest first";
pub const FIRST: &str = "usage: first [COUNT]
Keeps the first row, or the first COUNT.";
pub const LAST: &str = "usage: last [COUNT]
Keeps the last row, or the last COUNT.";
pub const COUNT: &str = "usage: count
Prints the number of rows.";
pub const GET: &str = "usage: get COLUMN
Prints the values of one column, a line for each.";

/// The next row. If it may have to be waited for, the rows so far are passed on first.
async fn pull(input: &mut RowReader, output: &mut RowWriter) -> Outcome<Option<Row>> {
    if input.is_drained() {
        output.flush().await?;
    }
    input.next().await
}

async fn require_all(input: &mut RowReader, names: &[Vec<u8>], help: &str) -> Outcome<Vec<usize>> {
    let mut positions = Vec::new();
    for name in names {
        positions.push(input.require(name).await?);
    }
    if positions.is_empty() {
        Err(usage(help))
    } else {
        Ok(positions)
    }
}

pub async fn r#where(call: &Call) -> Outcome<i32> {
    let mut input = RowReader::open(call).await?;
    let condition = Condition::parse(&call.arguments.operands, &mut input).await?;
    let mut output = RowWriter::like(call, &input);
    while let Some(row) = pull(&mut input, &mut output).await? {
        output.grow(input.columns());
        if condition.holds(&row)? {
            output.row(row).await?;
        }
    }
    if let Some(mismatch) = condition.mismatch.get() {
        call.warn(format!(
            "some rows could not be compared, and were left out: {mismatch}"
        ))
        .await;
    }
    output.finish().await
}

async fn project(call: &Call, names: Vec<Vec<u8>>, help: &str) -> Outcome<i32> {
    let mut input = RowReader::open(call).await?;
    let positions = require_all(&mut input, &names, help).await?;
    let mut output = RowWriter::new(call, names, false);
    while let Some(row) = pull(&mut input, &mut output).await? {
        output
            .row(
                positions
                    .iter()
                    .map(|&position| row[position].clone())
                    .collect(),
            )
            .await?;
    }
    output.finish().await
}

pub async fn select(call: &Call) -> Outcome<i32> {
    project(call, call.arguments.operands.clone(), SELECT).await
}

pub async fn get(call: &Call) -> Outcome<i32> {
    let names = call.arguments.operands.clone();
    let [name] = &names[..] else {
        return Err(usage(GET));
    };
    if call.feeds_table() {
        return project(call, names, GET).await;
    }
    let mut input = RowReader::open(call).await?;
    let (position, mut out) = (input.require(name).await?, Writer::new(&call.os, STDOUT));
    while let Some(row) = input.next().await? {
        out.line(row[position].text());
        if input.is_drained() || out.is_full() {
            out.flush().await?;
        }
    }
    Ok(out.flush().await.map(|()| 0)?)
}

pub async fn sort_by(call: &Call) -> Outcome<i32> {
    let options = &call.arguments;
    let mut input = RowReader::open(call).await?;
    input.settle_columns().await?;
    let positions = require_all(&mut input, &options.operands, SORT_BY).await?;
    let mut rows = Vec::new();
    while let Some(row) = input.next().await? {
        rows.push((
            positions
                .iter()
                .map(|&position| row[position].number())
                .collect::<Vec<_>>(),
            row,
        ));
    }
    for (&position, name) in positions.iter().zip(&options.operands) {
        let first = |kind| {
            rows.iter()
                .map(|(_, row): &(_, Row)| &row[position])
                .find(|cell| cell.kind == kind)
        };
        if let (Some(_), Some(text)) = (first(Kind::Number), first(Kind::Text)) {
            let (name, text) = (name.as_bstr(), text.text().to_str_lossy());
            call.warn(format!(
                "{name} mixes numbers with text, such as '{text:.40}', which is sorted apart"
            ))
            .await;
        }
    }
    let reverse = options.has("-r");
    rows.sort_by(|(left_numbers, left), (right_numbers, right)| {
        let compare = |(index, &position): (usize, &usize)| {
            let (left, right): (&Value, &Value) = (&left[position], &right[position]);
            let order = match (left_numbers[index], right_numbers[index]) {
                (Some(left), Some(right)) => left.compare(right),
                _ => (left.kind, left.text()).cmp(&(right.kind, right.text())),
            };
            if reverse && left.kind != Kind::Null && right.kind != Kind::Null {
                order.reverse()
            } else {
                order
            }
        };
        positions
            .iter()
            .enumerate()
            .map(compare)
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    });
    let mut output = RowWriter::like(call, &input);
    for (_, row) in rows {
        output.row(row).await?;
    }
    output.finish().await
}

fn row_count(arguments: &Arguments, help: &str) -> Outcome<u64> {
    match &arguments.operands[..] {
        [] => Ok(1),
        [count] => whole_number(count, "the count"),
        _ => Err(usage(help)),
    }
}

pub async fn first(call: &Call) -> Outcome<i32> {
    let count = row_count(&call.arguments, FIRST)?;
    let mut input = RowReader::open(call).await?;
    let mut output = RowWriter::like(call, &input);
    for _ in 0..count {
        let Some(row) = pull(&mut input, &mut output).await? else {
            break;
        };
        output.grow(input.columns());
        output.row(row).await?;
    }
    output.finish().await
}

/// Without a table to read, or with arguments of another kind, it is the system's list of logins that is meant.
pub async fn last(shell: &mut Shell, call: &Call) -> Outcome<i32> {
    let words = &call.arguments.operands;
    let arguments = Arguments::parse(LAST, Order::Anywhere, words).map_err(misuse);
    let count = arguments.and_then(|arguments| row_count(&arguments, LAST));
    let has_table = call
        .os
        .fstat(STDIN)
        .is_ok_and(|input| input.kind != FileKind::CharDevice);
    if !(count.is_ok() && has_table)
        && let Some(path) = crate::call::find_program(shell, b"last")
    {
        return Ok(
            crate::monitor::become_command(shell, [&[path.to_vec()], &words[..]].concat()).await?,
        );
    }
    let count = count?;
    let (mut input, mut rows) = (RowReader::open(call).await?, VecDeque::new());
    while let Some(row) = input.next().await? {
        rows.push_back(row);
        if rows.len() as u64 > count {
            rows.pop_front();
        }
    }
    let mut output = RowWriter::like(call, &input);
    for row in rows {
        output.row(row).await?;
    }
    output.finish().await
}

pub async fn count(call: &Call) -> Outcome<i32> {
    if !call.arguments.operands.is_empty() {
        return Err(usage(COUNT));
    }
    let (mut input, mut count) = (RowReader::open(call).await?, 0u64);
    while input.next().await?.is_some() {
        count += 1;
    }
    Ok(call
        .os
        .write_all(STDOUT, format!("{count}\n").as_bytes())
        .await
        .map(|()| 0)?)
}
