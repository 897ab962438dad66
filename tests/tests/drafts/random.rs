//! Seeded random scripts, beside real bash. `TELLIN_SEED` and `TELLIN_TRIALS` choose others and more.

use crate::{draft, edit, project, succeeds, tree};
use fastrand::Rng;
use tellin_tests::{Host, Process, Server, Workspace};

const PROJECT: &str = "
    mkdir -p a/a a/b b; for f in c a/c a/a/a a/a/b b/a; do echo old $f > $f; done; ln -s c d; chmod 600 a/c; chmod +x b/a";

fn seeds() -> impl Iterator<Item = Rng> {
    let number =
        |name, usual| std::env::var(name).map_or(usual, |text| text.parse::<u64>().unwrap());
    let first = number("TELLIN_SEED", 1) << 20;
    (first..first + number("TELLIN_TRIALS", 120) / 4).map(Rng::with_seed)
}

fn path(random: &mut Rng) -> String {
    let depth = [1, 1, 2, 2, 3][random.usize(..5)];
    Vec::from_iter((0..depth).map(|_| ["a", "b", "c", "d"][random.usize(..4)])).join("/")
}

/// Many fail, as they would on the real disk.
fn command(random: &mut Rng) -> String {
    let (first, second, word) = (path(random), path(random), random.u8(..));
    let command = match random.u8(..15) {
        0 | 1 => format!("echo {word} > {first}"),
        2 => format!("echo {word} >> {first}"),
        3 => format!("mkdir -p {first}"),
        4 => format!("rm -rf {first}"),
        5..=7 => format!("mv -fT {first} {second}"),
        8 => format!("[ -e {second} ] || cp -r {first} {second}-copy"),
        9 => format!("ln -sT {first} {second}"),
        10 => format!("[ -L {first} ] || ln -T {first} {second}"),
        11 => format!("chmod {} {first}", ["700", "755", "711"][random.usize(..3)]),
        12 => format!("sed -i s/old/{word}/ {first}"),
        13 => format!("truncate -s {} {first}", word % 9),
        _ => format!("mv -T {first} spare && {{ mv -T {second} {first}; mv -T spare {second}; }}"),
    };
    format!("{{ {command}; }} 2> /dev/null || :")
}

fn script(random: &mut Rng, most: usize) -> String {
    Vec::from_iter((0..random.usize(1..=most)).map(|_| command(random))).join("\n")
}

fn run_for_real(workspace: &Workspace, script: &str) {
    succeeds(Process::run(workspace.command("bash").args(["-c", script])));
}

#[test]
fn a_rehearsal_applies_what_bash_does_and_undo_restores_the_first_tree() {
    for (mut random, host) in seeds().zip(Host::selected_with_drafts().into_iter().cycle()) {
        let (script, real, ours) = (script(&mut random, 25), project(PROJECT), project(PROJECT));
        let first = tree(&ours, true);
        run_for_real(&real, &script);
        let output = ours.run(host, &["--apply", "--rehearse", &script]);
        assert_eq!(
            (output.status, tree(&ours, false)),
            (Some(0), tree(&real, false)),
            "{script}\n{output:?}"
        );
        if !output.stderr.contains("nothing to apply") {
            succeeds(draft(&ours, "undo"));
        }
        assert_eq!(tree(&ours, true), first, "{script}");
    }
}

#[test]
fn a_draft_that_is_continued_applied_and_undone_on_the_way_ends_as_bash_does() {
    for (index, (mut random, host)) in seeds()
        .zip(Host::selected_with_drafts().into_iter().cycle())
        .enumerate()
    {
        let (real, ours, mut story) = (project(PROJECT), project(PROJECT), String::new());
        let server = (index % 4 < 2)
            .then(|| Server::start_with(&ours, host, &["--mount", ".", "--draft", "d"]));
        let run = |script: &str| match &server {
            Some(server) => assert_eq!(server.connect().run(script)["stderr"], ""),
            None => drop(edit(&ours, host, script)),
        };
        for step in 0..6 {
            let script = format!("echo {step} > step\n{}", script(&mut random, 6));
            run_for_real(&real, &script);
            run(&script);
            story += &format!("{script}\n");
            let actions: &[&str] =
                [&[][..], &[], &["apply d"], &["apply d", "undo d"]][random.usize(..4)];
            for action in actions
                .iter()
                .chain((step == 5 && actions.len() != 1).then_some(&"apply d"))
            {
                story += &format!("# {action}\n");
                let output = draft(&ours, action);
                assert_eq!(output.status, Some(0), "{story}{output:?}");
            }
        }
        assert_eq!(tree(&ours, false), tree(&real, false), "{story}");
    }
}

#[test]
fn changes_undo_goes_back_through_each_request() {
    const LIST: &str = "find . -printf '%p %y %m %l\\n' -type f -exec cksum {} + | sort";
    for (mut random, host) in seeds()
        .zip(Host::selected_with_drafts().into_iter().cycle())
        .take(10)
    {
        let workspace = project(PROJECT);
        let server = Server::start_with(&workspace, host, &["--mount", "."]);
        let (mut client, mut history) = (server.connect(), Vec::new());
        for step in 0..20 {
            let script = format!("echo {step} > step\n{}", script(&mut random, 4));
            history.push((client.stdout(LIST), script.clone()));
            client.run(&script);
        }
        while !history.is_empty() {
            let count = random.usize(1..=history.len().min(3));
            let undone = history.split_off(history.len() - count);
            assert_eq!(client.run(&format!("changes --undo {count}"))["status"], 0);
            assert_eq!(client.stdout(LIST), undone[0].0, "{history:#?} {undone:#?}");
        }
        assert_eq!(draft(&workspace, "list --json").stdout, "[]\n");
    }
}
