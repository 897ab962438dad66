//! Seeded random sequences of edits and commands give the output, the index, the files and the object names of the real
//! git. A sequence ends where ours refuses a command by name.
//!
//! `TELLIN_SEED` tries other sequences, and `TELLIN_TRIALS` more of them.

use tellin_tests::Host;
use tellin_tests::cases::Shell;
use tellin_tests::trials::{self, Dice, choose, setting};

const PRELUDE: &str = include_str!("prelude.sh");
const GRAMMAR: &str = include_str!("steps.grammar");
const FILES: &str = "‹a¦a¦b.txt¦d/a¦d/e/f.py¦new¦d/new¦'sp ace'¦é›";
const STEPS: usize = 50;
const END_OF_STEP: &str = "=end of step=\n";

fn sequence(dice: &mut Dice) -> Vec<String> {
    let forms_of = |paragraph: &'static str| {
        Vec::from_iter(paragraph.lines().filter(|line| !line.starts_with('#')))
    };
    let paragraphs: Vec<_> = GRAMMAR.split("\n\n").map(forms_of).collect();
    let mut steps = Vec::new();
    if dice.below(8) > 0 {
        steps.push("git add . && git commit -m first && git branch side".into());
    }
    while steps.len() < STEPS {
        let kind = dice.below(paragraphs.len());
        let form = dice.one_of(&paragraphs[kind]).replace("FILE", FILES);
        steps.push(choose(dice, &form));
        steps.extend((kind == 1).then(|| "state".into()));
    }
    steps
}

fn script(steps: &[String]) -> String {
    let calls = steps
        .iter()
        .map(|step| format!("step '{}'\n", step.replace('\'', r"'\''")));
    PRELUDE.to_owned() + &calls.collect::<String>()
}

#[test]
fn sequences_agree() {
    let mut dice = Dice::new(setting("TELLIN_SEED", 1));
    let sequences: Vec<_> = (0..setting("TELLIN_TRIALS", 120).div_ceil(8))
        .map(|_| sequence(&mut dice))
        .collect();
    let scripts: Vec<_> = sequences.iter().map(|steps| script(steps)).collect();
    let expected = trials::run(Shell::Bash, &scripts);
    for host in Host::selected_virtual() {
        let (mut compared, mut differences) = (0, String::new());
        for ((steps, real), ours) in sequences
            .iter()
            .zip(&expected)
            .zip(trials::run(Shell::Tellin(host), &scripts))
        {
            assert_eq!(
                ours.stdout.matches(END_OF_STEP).count(),
                steps.len(),
                "{ours}"
            );
            for (index, (real, ours)) in real
                .stdout
                .split(END_OF_STEP)
                .zip(ours.stdout.split(END_OF_STEP))
                .take(steps.len())
                .enumerate()
            {
                let is_refused = ours.contains("[refused]");
                if is_refused && steps.get(index + 1).is_some_and(|next| next == "state") {
                    break;
                } else if !is_refused && ours != real {
                    let history: Vec<_> = steps[..=index]
                        .iter()
                        .filter(|step| *step != "state")
                        .cloned()
                        .collect();
                    differences += &format!(
                        "=== {}\n--- real\n{real}--- ours\n{ours}",
                        history.join("\n")
                    );
                    break;
                }
                compared += usize::from(!is_refused);
            }
        }
        assert!(differences.is_empty(), "on {}:\n{differences}", host.name());
        assert!(
            4 * compared > 3 * STEPS * sequences.len(),
            "only {compared} steps were not refused"
        );
    }
}
