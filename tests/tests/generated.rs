//! Seeded random scripts must do the same on every host as in bash. `TELLIN_SEEDS=A..B` chooses other seeds.

use fastrand::Rng;
use tellin_tests::{Host, Process, Workspace};

const PRELUDE: &str = r#"show() { printf '<%s>' "$@"; echo; }; a='one two' b= c='x*y:z' n=3; list=(p 'q r' '' s); declare -A map=([k]=v)
set -- first 'second one' ''; f() { :; }; g() { :; }
"#;

/// In a form, `%` and a letter stand for a random piece of that kind. The first few forms of a kind end the nesting.
#[rustfmt::skip]
const GRAMMAR: &[(char, usize, &[&str])] = &[
    ('V', 6, &["a", "b", "c", "n", "unset", "1"]),
    ('X', 3, &["a", "b", "c"]),
    ('P', 9, &["*", "?", "o*", "*e", "[a-o]", "' '", "\\*", "*:", "[!x]?", "\"$%V\"", "$%V"]),
    ('E', 6, &["0", "1", "7", "n", "${#a}", "$#", "%E + %E", "%E * %E", "(%E - %E)", "!(%E)", "(%E) % 3", "%E < %E", "(%E ? %E : %E)", "(n += 1)", "(%E && n++)"]),
    ('W', 14, &[
        "word", "''", "'a b'", "\\?", "$%V", "\"$%V\"", "\"$@\"", "$*", "\"$*\"", "\"${list[@]}\"", "${list[*]}", "$?", "${#%V}", "\"${!list[*]}\"",
        "{x,y}", "%W%W", "${%V:-%W}", "\"${%V+$%V}\"", "${%V#%P}", "\"${%V%%%P}\"", "${%V//%P/-}", "\"${%V:1:2}\"", "${%V^^}", "$((%E))",
        "\"${list[%E]}\"", "\"${list[@]:1:2}\"", "\"${list[@]/%P/.}\"", "\"${%V@Q}\"", "$( %C)", "\"$( %C; %C)\"", "${map[k]}",
    ]),
    ('T', 6, &[
        "true", "false", "[ -n \"$%V\" ]", "[ $n -lt 5 ]", "[[ $%V == %P ]]", "((%E))", "[ \"$%V\" = \"$%V\" ]", "[[ $%V =~ ^o(.) && -v %X ]]", "{ ! { %T; }; }", "{ %C; }",
    ]),
    ('C', 10, &[
        "show %W", "show %W %W", "echo %W", "%X=%W", "%X+=\"$%V.\"", "%X=\"$%X-$n\"", "list+=(%W)", "n=$(((%E) % 50))", "read -r a b <<< \"$%V\"", "%T",
        "%C; %C", "%T && { %C; } || { %C; }", "if %T; then %C; else %C; fi", "for c in %W x; do %C; %T && continue; %T && break; done",
        "for ((i = 0; i < 2; i++)); do show $i %W; done", "case \"$%V\" in %P) %C;; %P|%P) %C;& *) %C;; esac", "( %C; exit $((%E)) )",
        "{ %C; } | while read -r line; do show \"$line\"; done", "{ %C; } > file; cat file", "( IFS=:; %C )", "( set -e; %C; %C )",
        "f() { local a=\"$1\" n=2; %C; return $((%E)); }", "g() { show \"$@\" \"$a\"; b=$#; }", "%X=temporary g %W", "(f() { :; }; g %W)",
        "map[k]=%W", "unset 'list[1]'", "set -- %W %W", "shift", "eval 'show \"$%V\"'", "cat <<< \"$( %C)\"", "printf -v %X '%s|' %W",
    ]),
];

fn generate(random: &mut Rng, form: &str, depth: u32, out: &mut String) {
    let mut characters = form.chars().peekable();
    while let Some(character) = characters.next() {
        match GRAMMAR.iter().find(|kind| character == '%' && characters.peek() == Some(&kind.0)) {
            Some(&(_, leaves, forms)) => {
                characters.next();
                let chosen = forms[random.usize(..if depth == 0 { leaves } else { forms.len() })];
                generate(random, chosen, depth.saturating_sub(1), out);
            }
            None => out.push(character),
        }
    }
}

#[test]
fn random_scripts_do_what_they_do_in_bash() {
    let seeds = std::env::var("TELLIN_SEEDS").unwrap_or("0..40".into());
    let (first, end) = seeds.split_once("..").expect("TELLIN_SEEDS is A..B");
    let (workspace, mut failures) = (Workspace::default(), Vec::new());
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let (mut random, mut script) = (Rng::with_seed(seed), PRELUDE.to_owned());
        (0..12).for_each(|line| {
            generate(&mut random, &format!("%C\necho line {line} $?; f %W; : > file\n"), 4, &mut script)
        });
        let script = format!(": > file\n{script}");
        let expected = Process::run(workspace.command("/bin/bash").args(["-c", &script]));
        assert!(
            expected.stdout.contains("line 11"),
            "seed {seed} gives a script that bash does not finish:\n{script}\n{}",
            expected.stderr
        );
        for host in Host::selected() {
            let found = workspace.run(host, &["-c", &script]);
            if (&found.stdout, found.status) != (&expected.stdout, expected.status) {
                let same = found
                    .stdout
                    .lines()
                    .zip(expected.stdout.lines())
                    .take_while(|(ours, theirs)| ours == theirs)
                    .count();
                let line = expected.stdout.lines().take(same).filter(|line| line.starts_with("line ")).count();
                let [ours, theirs] = [&found, &expected].map(|output| output.stdout.lines().nth(same));
                let near: Vec<_> = script.lines().skip(2 + 2 * line).take(2).collect();
                failures.push(format!(
                    "seed {seed} on {}: {ours:?}, not {theirs:?}, near\n{}",
                    host.name(),
                    near.join("\n")
                ));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
