//! How soon a wait for input is reported, and what jobs leave behind:
//! `cargo xtask build && cargo bench -p tellin-tests --bench jobs`.

use serde_json::{Value, json};
use std::time::{Duration, Instant};
use tellin_tests::{Client, Host, Server, Workspace};

const ROUNDS: usize = 100;
const JOBS: usize = 1000;

/// The median and the longest, of what `round` gives.
fn spread(mut round: impl FnMut() -> Duration) -> String {
    let mut times = Vec::from_iter((0..ROUNDS).map(|_| round()));
    times.sort();
    format!(
        "{:.1?} ({:.1?} at most)",
        times[ROUNDS / 2],
        times[ROUNDS - 1]
    )
}

/// From the end of a silent `pause` until the reply says that the prompt after it waits.
fn delay_after(client: &mut Client, pause: Duration) -> Duration {
    let command = format!("sleep {}; read answer", pause.as_secs_f64());
    let began = Instant::now();
    let reply = client.ask(json!({ "command": command, "tty": true }));
    let delay = began.elapsed() - pause;
    assert_eq!(reply["waiting_for_input"], true);
    end(client, json!({ "job": reply["job"], "stdin": "\n" }));
    delay
}

fn end(client: &mut Client, visit: Value) {
    let reply = client.ask(visit);
    assert!(reply["status"].is_number(), "{reply}");
}

/// Each kind of job in turn: one that is killed, one whose input ends, and one on a terminal.
fn run_jobs(client: &mut Client) {
    let kinds = [
        (
            json!({ "command": "sleep 100 | cat", "wait": 0 }),
            json!({ "signal": "KILL" }),
        ),
        (
            json!({ "command": "echo ready; cat", "until": "ready" }),
            json!({ "close_stdin": true }),
        ),
        (
            json!({ "command": "read line", "tty": true }),
            json!({ "stdin": "\n" }),
        ),
    ];
    for (request, visit) in kinds.iter().cycle().take(JOBS) {
        let mut visit = visit.clone();
        visit["job"] = client.ask(request.clone())["job"].take();
        end(client, visit);
    }
    client.run("sleep 0.5");
}

fn main() {
    for host in Host::selected() {
        let workspace = Workspace::default();
        let server = Server::start(&workspace, host);
        let client = &mut server.connect();
        println!("{}", host.name());
        for pause in [Duration::ZERO, Duration::from_millis(400)] {
            let delay = spread(|| delay_after(client, pause));
            println!("  waiting_for_input, after {pause:?} of silence: {delay}");
        }
        for done in [0, JOBS, 2 * JOBS] {
            if done > 0 {
                run_jobs(client);
            }
            println!("  after {done} more jobs: {:?}", server.holdings());
        }
    }
}
