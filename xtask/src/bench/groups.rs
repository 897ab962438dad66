//! One group of workloads on every shell, and how much faster tellin is.

use super::tellin;
use super::timing::{Shell, median, medians, workloads};
use crate::shell::Result;
use std::collections::HashMap;

const ROUNDS: usize = 5;
const STARTS: usize = 301;
/// Another shell gets so many seconds for a workload, and is timed again only if it took under `WORTH_REPEATING`.
const PATIENCE: &str = "10";
const WORTH_REPEATING: f64 = 1.0;

/// The seconds of one workload, by the names of the shells that can run it.
type Row = HashMap<String, f64>;

fn own_shells(group: &str) -> [Shell; 4] {
    let tellin = tellin();
    let mut sandbox = vec![&tellin[..], "--sandbox"];
    if group == "real" {
        sandbox.extend(["--mount", "/usr/share:/usr/share:ro"]);
    }
    [
        Shell::new("bash", ["bash"]),
        Shell::new("dash", ["dash"]),
        Shell::new("native", [&tellin[..]]),
        Shell::new("sandbox", sandbox),
    ]
}

fn measure(
    own: &[Shell],
    others: &[Shell],
    name: &str,
    script: &str,
    rounds: usize,
) -> Result<Row> {
    let expected = own[0].run(&["-c", script])?.output;
    let can_run = |shell: &&Shell| shell.name != "dash" || !name.ends_with(".bash");
    let (mut able, mut row) = (Vec::from_iter(own.iter().filter(can_run)), Row::new());
    for other in others {
        let limited = other.under(&["timeout", "--signal=KILL", PATIENCE]);
        match limited.time(script, &expected) {
            Ok(seconds) if seconds < WORTH_REPEATING => able.push(other),
            Ok(seconds) => _ = row.insert(other.name.clone(), seconds),
            Err(_) => {}
        }
    }
    let times = medians(&able, script, &expected, rounds)?;
    row.extend(able.iter().map(|shell| shell.name.clone()).zip(times));
    Ok(row)
}

fn summarise(rows: &[Row], ours: &str, theirs: &str) {
    let gain = |row: &Row| Some(row.get(theirs)? / row[ours]);
    let mut gains = Vec::from_iter(rows.iter().filter_map(gain));
    if gains.is_empty() {
        return;
    }
    let (middle, count) = (median(&mut gains), gains.len());
    let mean = (gains.iter().map(|gain| gain.ln()).sum::<f64>() / count as f64).exp();
    let (least, most) = (gains[0], gains[count - 1]);
    println!(
        "  {ours} to {theirs}: median {middle:.2}, from {least:.2} to {most:.2}, geometric mean {mean:.2}, of {count}"
    );
}

pub fn bench(group: &str, others: &[Shell]) -> Result {
    let own = own_shells(group);
    let (scripts, rounds) = match group {
        "startup" => (vec![("-c true".into(), "true".into())], STARTS),
        _ => (workloads(group)?, ROUNDS),
    };
    let names = || own.iter().chain(others).map(|shell| &shell.name);
    let heading = String::from_iter(names().map(|name| format!("{name:>11}")));
    println!("\n{:22}{heading}", format!("{group}, in ms"));
    let mut rows = Vec::new();
    for (name, script) in scripts {
        let row = measure(&own, others, &name, &script, rounds)?;
        let cell = |shell| match row.get(shell) {
            Some(seconds) => format!("{:11.2}", seconds * 1e3),
            None => format!("{:>11}", "-"),
        };
        println!("{name:22}{}", String::from_iter(names().map(cell)));
        rows.push(row);
    }
    for (ours, theirs) in [("native", "dash"), ("native", "bash"), ("sandbox", "bash")] {
        summarise(&rows, ours, theirs);
    }
    for other in others {
        summarise(&rows, "native", &other.name);
        summarise(&rows, "sandbox", &other.name);
    }
    Ok(())
}
