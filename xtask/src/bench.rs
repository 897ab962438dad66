//! Times the workloads on tellin beside bash and dash. The shells take turns, so a busy machine slows them alike.

use crate::provision;
use crate::shell::{self, Result, cargo, target_folder};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use tellin_guest_builder::workspace;

const ROUNDS: usize = 5;
const STARTS: usize = 300;
const SCALES: [&str; 2] = ["10000", "100000"];

/// A name, and the command that a script's arguments follow.
type Shell = (&'static str, Vec<String>);

fn shells() -> [Shell; 4] {
    let tellin = target_folder().join("release/tellin").display().to_string();
    [
        ("bash", vec!["bash".into()]),
        ("dash", vec!["dash".into()]),
        ("native", vec![tellin.clone()]),
        ("sandbox", vec![tellin, "--sandbox".into()]),
    ]
}

fn workloads(group: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(workspace().join("xtask/workloads").join(group))?;
    let mut paths = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

/// The seconds that it took, its output, and its errors.
fn run(words: &[String], args: &[&str]) -> Result<(f64, Vec<u8>, String)> {
    let folder = std::env::temp_dir().join(format!("tellin-bench-{}", std::process::id()));
    fs::create_dir_all(&folder)?;
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .args(args)
        .current_dir(&folder)
        .env("LC_ALL", "C.UTF-8")
        .env_remove("LD_LIBRARY_PATH");
    let start = Instant::now();
    let output = command.output()?;
    let (seconds, errors) = (
        start.elapsed().as_secs_f64(),
        String::from_utf8_lossy(&output.stderr).into_owned(),
    );
    fs::remove_dir_all(&folder)?;
    if output.status.success() {
        Ok((seconds, output.stdout, errors))
    } else {
        Err(format!("{command:?} failed: {errors}").into())
    }
}

/// The median seconds of each shell. All must print what the first does.
fn medians(shells: &[&Shell], args: &[&str], rounds: usize) -> Result<Vec<f64>> {
    let (mut times, mut expected) = (vec![Vec::new(); shells.len()], None);
    for _ in 0..rounds {
        for (shell, times) in shells.iter().zip(&mut times) {
            let (seconds, output, _) = run(&shell.1, args)?;
            if *expected.get_or_insert(output.clone()) != output {
                return Err(format!("{} gives a wrong result for {args:?}", shell.0).into());
            }
            times.push(seconds);
        }
    }
    Ok(times
        .into_iter()
        .map(|mut times| *times.select_nth_unstable_by(rounds / 2, f64::total_cmp).1)
        .collect())
}

fn compare(group: &str, all: &[Shell; 4]) -> Result {
    println!(
        "\n{group:16}{}",
        all.iter()
            .map(|shell| format!("{:>10}", shell.0))
            .collect::<String>()
    );
    let mut rows = Vec::new();
    let paths = if group == "startup" {
        vec![PathBuf::from("-c true")]
    } else {
        workloads(group)?
    };
    for path in paths {
        let (text, is_posix) = (
            path.display().to_string(),
            path.extension().is_none_or(|kind| kind == "sh"),
        );
        let (args, rounds) = if group == "startup" {
            (vec!["-c", "true"], STARTS)
        } else {
            (vec![&text[..]], ROUNDS)
        };
        let able: Vec<_> = all
            .iter()
            .filter(|shell| is_posix || shell.0 != "dash")
            .collect();
        let mut times: Vec<_> = medians(&able, &args, rounds)?
            .into_iter()
            .map(Some)
            .collect();
        if !is_posix {
            times.insert(1, None);
        }
        let cell = |time: &Option<f64>| {
            time.map_or(format!("{:>10}", "-"), |time| {
                format!("{:>7.1} ms", time * 1e3)
            })
        };
        println!(
            "{:16}{}",
            name(&path),
            times.iter().map(cell).collect::<String>()
        );
        rows.push(times);
    }
    for (ours, theirs) in [(2, 1), (2, 0), (3, 0)] {
        let logarithms: Vec<_> = rows
            .iter()
            .filter_map(|row| Some((row[theirs]? / row[ours]?).ln()))
            .collect();
        let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
        println!(
            "  {}: {mean:.2} times as fast as {}",
            all[ours].0, all[theirs].0
        );
    }
    Ok(())
}

/// Peak memory is as GNU time reports it.
fn scale(shells: &[Shell]) -> Result {
    println!("\nten times the work, as multiples of the time and the memory");
    for path in workloads("scaling")? {
        print!("{:16}", name(&path));
        for shell in shells {
            let measured: Vec<_> = ["time", "-f", "%M"]
                .into_iter()
                .map(String::from)
                .chain(shell.1.clone())
                .collect();
            let mut least = [[f64::MAX; 2]; 2];
            for index in [0, 1, 0, 1, 0, 1] {
                let (seconds, _, report) =
                    run(&measured, &[&path.display().to_string(), SCALES[index]])?;
                least[index] = [least[index][0].min(seconds), report.trim().parse()?];
            }
            print!(
                "{:>10}: {:>5.1} {:>5.1}",
                shell.0,
                least[1][0] / least[0][0],
                least[1][1] / least[0][1]
            );
        }
        println!();
    }
    Ok(())
}

/// It needs sessions and an unprivileged user, so it is written with the tests' tools.
fn confine() -> Result {
    provision::bubblewrap()?;
    println!("\nconfine");
    shell::run(cargo().args([
        "bench",
        "--quiet",
        "--package",
        "tellin-tests",
        "--bench",
        "confine",
    ]))
}

/// With `groups`, only those.
pub fn bench(groups: &[String]) -> Result {
    const GROUPS: [&str; 7] = [
        "language", "spawn", "tools", "startup", "scaling", "git", "confine",
    ];
    if let Some(unknown) = groups
        .iter()
        .find(|group| !GROUPS.contains(&group.as_str()))
    {
        return Err(format!(
            "there is no group {unknown}; there are {}",
            GROUPS.join(", ")
        )
        .into());
    }
    let shells = shells();
    let mut chosen = GROUPS
        .into_iter()
        .filter(|group| groups.is_empty() || groups.iter().any(|wanted| wanted == group));
    chosen.try_for_each(|group| match group {
        "scaling" => scale(&shells[2..]),
        "git" => crate::git_bench::bench(),
        "confine" => confine(),
        _ => compare(group, &shells),
    })
}
