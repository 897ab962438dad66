//! What drafts cost: `cargo xtask build && cargo bench -p tellin-tests --bench drafts`.

use std::time::{Duration, Instant};
use tellin_tests::measure::{compare, job, medians, peak_memory, serve_peak_memory};
use tellin_tests::{Client, Host, Server, Workspace};

fn request(client: &mut Client, script: &str) {
    client.write(format!("{script}\n"));
    assert!(client.receive_line().starts_with("{\"status\":0"));
}

fn requests(host: Host) {
    let workspaces: [Workspace; 3] = Default::default();
    let servers = [(0, "."), (1, "."), (2, ".:ro")]
        .map(|(index, mount)| Server::start_with(&workspaces[index], host, &["--mount", mount]));
    let [mut busy, mut fresh, mut without_draft] = servers.each_ref().map(Server::connect);
    request(
        &mut busy,
        "for d in {1..100}; do mkdir $d; for f in {1..1000}; do echo $d $f > $d/$f; done; done",
    );
    println!("{}, after 100,000 changes:", host.name());
    for script in ["true", "echo $((++n)) > f"] {
        compare(
            &format!("  {script}"),
            "a new session",
            1000,
            [&mut || request(&mut busy, script), &mut || {
                request(&mut fresh, script)
            }],
        );
    }
    let [with, without] = medians(
        1000,
        [&mut || request(&mut fresh, "true"), &mut || {
            request(&mut without_draft, "true")
        }],
    );
    println!("  true takes {with:.2?} with a draft, and {without:.2?} with a read-only mount");
}

fn large_file(host: Host) {
    let workspace = Workspace::default();
    workspace.bash("seq 20000000 | head -c 100000000 > large");
    let flag = format!("--{}", host.name());
    let peak = |args: &[&str]| peak_memory(&workspace, &[&["tellin"], args].concat()) / 1e8;
    let rehearsal = peak(&[&flag, "--rehearse", "sed -i 5000000s/^/x/ large"]);
    let (show, apply) = (peak(&["draft", "show"]), peak(&["draft", "apply"]));
    assert_eq!(workspace.bash("grep x large"), "x5000000\n");
    println!(
        "  memory for one line of 100 MB, in times its size: show {show:.2}, apply {apply:.2}, rehearsal {rehearsal:.2}"
    );
}

/// The median time to show and apply an edit to each of so many files.
fn many_files(count: usize) -> Duration {
    let workspace = Workspace::default();
    workspace.bash(&format!(
        "for d in $(seq {}); do mkdir $d; for f in {{1..100}}; do echo $d $f > $d/$f; done; done",
        count / 100
    ));
    job(
        &workspace,
        &[
            "tellin",
            "--vfs",
            "--rehearse",
            "for f in */*; do echo more >> $f; done",
        ],
    )();
    let run = |action| {
        job(
            &workspace,
            &["sh", "-c", "../bin/tellin draft $0 2> /dev/null", action],
        )()
    };
    let mut times = [(); 5].map(|()| {
        let start = Instant::now();
        ["show", "apply"].into_iter().for_each(run);
        let time = start.elapsed();
        run("undo");
        time
    });
    *times.select_nth_unstable(2).1
}

fn main() {
    serve_peak_memory();
    for host in Host::selected_virtual() {
        requests(host);
        large_file(host);
    }
    let [few, many] = [2000, 20_000].map(many_files);
    println!(
        "show and apply 20,000 files: {many:.2?}, {:.1} times 2,000 ({few:.2?})",
        many.as_secs_f64() / few.as_secs_f64()
    );
}
