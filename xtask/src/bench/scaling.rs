//! How time and memory grow with the size of the work.

use super::tellin;
use super::timing::{Shell, workloads};
use crate::shell::Result;

const SIZES: [&str; 2] = ["10000", "100000"];
const ROUNDS: usize = 3;

/// The least seconds, and the least peak memory as GNU time reports it.
fn cost(shell: &Shell, script: &str, size: &str) -> Result<(f64, f64)> {
    let (measured, mut least) = (shell.under(&["time", "-f", "%M"]), (f64::MAX, f64::MAX));
    for _ in 0..ROUNDS {
        let run = measured.run(&["-c", script, "tellin", size])?;
        let memory = run.errors.trim().parse()?;
        least = (least.0.min(run.seconds), least.1.min(memory));
    }
    Ok(least)
}

pub fn bench() -> Result {
    let tellin = tellin();
    let shells = [
        Shell::new("native", [&tellin[..]]),
        Shell::new("sandbox", [&tellin[..], "--sandbox"]),
    ];
    println!("\nten times the work, as multiples of the time and the memory");
    for (name, script) in workloads("scaling")? {
        print!("{name:22}");
        for shell in &shells {
            let [small, large] = [
                cost(shell, &script, SIZES[0])?,
                cost(shell, &script, SIZES[1])?,
            ];
            let (time, memory) = (large.0 / small.0, large.1 / small.1);
            print!("{:>10}: {time:5.1} {memory:5.1}", shell.name);
        }
        println!();
    }
    Ok(())
}
