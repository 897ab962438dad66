//! Seeded random scripts must do the same on every host as in bash. `TELLIN_SEEDS=A..B` chooses other seeds.

use fastrand::Rng;
use tellin_tests::{Host, Process, Workspace};

const PRELUDE: &str = r#"show() { printf '<%s>' "$@"; echo; }; a='one two' b= c='x*y:z' n=3; list=(p 'q r' '' s); declare -A map=([k]=v)
set -- first 'second one' ''; f() { :; }; g() { :; }; state() { echo "$?"; declare -p a b r m list; }; : > file; echo 'echo "in $1"; false' > library
"#;
const MARK: &str = "=end=";

/// In a form, `%` and a letter stand for a random piece of that kind. The first few forms of a kind end the nesting.
type Grammar = &'static [(char, usize, &'static [&'static str])];

#[rustfmt::skip]
const COMMANDS: Grammar = &[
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

/// Attributes and references. `%S` is a step, and `state` prints the variables. A reference to an element has fewer
/// steps, `%U`, since bash loses track of it in the others.
#[rustfmt::skip]
const VARIABLES: Grammar = &[
    ('N', 5, &["a", "b", "r", "m", "list"]),
    ('R', 4, &["a", "b", "m", "list"]),
    ('E', 3, &["'list[1]'", "'m[k]'", "'list[n-2]'"]),
    ('U', 7, &["r=%W", "r+=%W", "read r <<< %W", "printf -v r %W", "unset r", "unset -n r", "show \"$r\" \"${!r}\" \"${r:-%W}\""]),
    ('W', 7, &["b", "5", "n+1", "'aB c'", "''", "list", "\"$%N\""]),
    ('A', 13, &["-i", "+i", "-l", "-u", "-c", "+u", "-x", "+x", "-t", "-a", "-A", "-r", "-g"]),
    ('S', 23, &[
        "%N=%W", "%N+=%W", "%N=(%W %W)", "%N+=(%W)", "%N[1]=%W", "declare %A %N", "declare %A %N=%W", "declare -x %A %N=%W",
        "declare -n r=%R", "declare -n r=%R", "unset %N", "unset -n r", "unset '%N[1]'", "export %N", "readonly %N",
        "read %N <<< %W", "printf -v %N %W", "((%N += 2))", "for %N in b list; do :; done", "declare %N=%W",
        "show \"$%N\" \"${%N[@]}\" \"${#%N}\" \"${%N@a}\"", "show \"${%N:=%W}\"", "[[ -v %N ]]; show $?",
    ]),
    ('C', 6, &[
        "declare -n r=%E; %U; %U; state", "declare -n r=%R; %S; declare +n r; %S; state",
        "%S; %S; %S; state", "declare -n r=%R; %S; %S; state", "%S; f() { %S; %S; state; }; f; state",
        "f() { local -n r=%R; %S; %S; state; }; f; state",
    ]),
];

/// The DEBUG, RETURN and ERR traps, and what they can see of the calls.
#[rustfmt::skip]
const TRAPS: Grammar = &[
    ('O', 8, &[":", ":", "set -T", "set -E", "set -ET", "shopt -s extdebug", "declare -ft f", "set -e"]),
    ('V', 5, &["$?", "$BASH_COMMAND", "${FUNCNAME[*]}", "$BASH_SUBSHELL", "$#"]),
    ('P', 4, &["trap 'echo \"debug %V\"' DEBUG", "trap 'echo \"return $? $# ${FUNCNAME[*]}\"' RETURN", "trap 'echo \"error %V\"' ERR", "trap 'echo \"exit %V\"' EXIT"]),
    ('B', 6, &[
        "true", "false", "x=1", "((0))", "[[ a ]]", "echo \"%V\"",
        "%B; %B", "( %B )", "{ %B; }", "! { %B; }", "{ %B; } && { %B; }", "x=$(false)", "if %B; then %B; fi", "for i in 1 2; do %B; done",
        "case a in a) %B;; esac", "for ((i = 0; i < 1; i++)); do %B; done", "eval 'false'", ". ./library one",
    ]),
    ('F', 6, &["%B", "%B; return 3", "%P; %B", "g x y; %B", "g || %B", "trap - DEBUG RETURN; %B"]),
    ('C', 2, &[
        "g() { %B; }; f() { %F; }; %O; %P; %P; f a; %B; trap",
        "shopt -s extdebug; g() { %B; }; f() { g x y; %B; }; trap 'echo \"${BASH_ARGV[*]}/${BASH_ARGC[*]}\"' DEBUG; f a; %B",
    ]),
];

/// `break` and `continue` wherever they can stand, the table of programs, and the escapes of `$'..'`.
#[rustfmt::skip]
const CORNERS: Grammar = &[
    ('J', 9, &["break", "continue", "break 2", "continue 2", "! break", "true", "false", "echo $i", "eval continue"]),
    ('L', 3, &[
        "while ((i++ < 3)) || break; %J; do echo body; %J; done", "until ((i++ > 3)) && break; %J; do echo body; %J; done",
        "for j in a b; do %J && %J; echo $j; done",
    ]),
    ('H', 13, &[
        "hash -p /bin/cat one", "hash -p /bin/ls two", "hash -d one", "hash -t one", "hash -t one two", "hash -l", "hash -r", "hash", "hash none",
        "one < /dev/null", "PATH=$PATH", "BASH_CMDS[two]=/bin/cat", "type one; show \"${!BASH_CMDS[@]}\"",
    ]),
    ('D', 8, &["0", "1", "4", "7", "9", "a", "F", "z"]),
    ('Q', 13, &["\\x%D%D", "\\%D%D%D", "\\u%D%Dz", "\\u21%D%D", "\\U1%D%Dz", "\\c%D", "\\c?", "\\c\\\\", "\\E", "\\?", "\\\"", "\\x{%D%D}", "\\x"]),
    ('C', 3, &["i=0; for k in 1 2; do %L; echo \"after $?\"; done", "hash -p /bin/cat three; %H; %H; %H; echo $?; %H; %H", "x=$'%Q%Q'; printf '%q\\n' \"$x\" \"${x@Q}\""]),
];

/// The forms that have a fast path, and their neighbours that must not take it.
#[rustfmt::skip]
const SHORTCUTS: Grammar = &[
    ('V', 9, &["a", "b", "c", "n", "unset", "1", "long", "op", "wide"]),
    ('X', 4, &["a", "b", "c", "long"]),
    ('P', 18, &[
        "*", "?", "o*", "*e", "*' '", "*:*", "[a-o]*", "*[!a-z]*", "*[é:]", "''", "\"$%V\"", "*\"$%V\"", "$%V*", "*\" $n\"*", "$c", "\\*", "*é*", "\"${%V#?}\"",
    ]),
    ('E', 9, &["0", "1", "-2", "140", "n", "$n", "unset", "list[2]", "${#long}", "%E + %E", "%E * (%E - %E)", "(%E) / 2", "(%E ? %E : %E)", "!(%E && %E)"]),
    ('W', 16, &[
        "word", "''", "$%V", "\"$%V\"", "x$%V", "\"x$%V\"", "$%V:$%V", "\"$@\"", "\"${list[@]}\"", "${#%V}", "$#", "\"${!name}\"", "\"${map[$n]-}\"",
        "${%V#%P}", "\"${%V%%%P}\"", "\"${%V##%P}${%V%%P}\"", "${%V:-%W}", "\"${%V:+$%V}\"", "${%V+'a b'}", "\"${%V: %E:3}\"", "\"${long: %E: -1}\"", "$((%E))", "\"${list[(%E) & 3]}\"",
    ]),
    ('T', 8, &[
        "\"$%V\" = \"$%V\"", "x$%V != x", "-z \"$%V\"", "-n $%V", "\"$%V\"", "$n -le $((%E))", "\"$%V\" -gt 2", "! \"$%V\" = \"$op\"", "%T -a %T", "%T -o %T", "! %T",
    ]),
    ('A', 13, &["w", "\\$%V", "\\${%V}", "\\\"\\$%V-\\\"", "'q r'", "\\${%V:-d}", "\\${%V-}", "\\$12", "\\\"'\\\"", ":~", "$n", "\\$?", "\\\\ ", "%A%A"]),
    ('J', 10, &["break", "continue", "return", "return 3", "shift", "shift 2", "false", ":", "show \\$_", ": \\$((1 / 0))"]),
    ('C', 15, &[
        "show %W %W", "show %W; show \"$_\"", "%X=%W", "%X=\"$%X${%V#%P}\"", "long=$long${long:=x}$((n++))", "%X+=%W", "[ %T ]; show $? \"$_\"", "test %T; show $?",
        "eval \"%X=%A\"; show \"$_\"", "set -- %W %W; show \"$_\" \"$@\"", "op=%O", "IFS=%I", "set -f", "set +f",
        "case %W in %P) show 1;; %P|%P) show 2;& %P) ;; *) false;; esac; show $?",
        "f() { local a=%W b c=\"$a\"; show \"$_\"; local b=%W a; %C; show \"$a\" \"${b-none}\" \"$c\"; }; f %W",
        "f() { for i in 1 2; do eval \"%J\"; show $? $#; ! eval \"eval '%J'\"; show $?; done; }; f 1 2 3; show $?",
        "( set -u; %C; %C )", "( set -e; eval false || %C; eval 'false; :'; show on )", "( export a; readonly b; %C; %C )", "( set -o posix; %C )",
        "( shopt -s nocasematch; a=ONE; %C )", "( shift() { show mine; }; shift; %C )", "%C; %C",
    ]),
    ('O', 6, &["!", "'('", "=", "-a", "-n", "7"]),
    ('I', 4, &[":", "' :'", "''", "3é"]),
];

/// Substitutions that start without a process and may come to need one, and builtins whose output is redirected.
#[rustfmt::skip]
const PROCESSES: Grammar = &[
    ('R', 8, &["> file", ">> file", "2> /dev/null", "> /dev/null", "2>&1", ">&2", "&> file", "> no/such", "%R %R"]),
    ('B', 6, &["echo $n $?", "printf '%s\\n' \"$a\"", "command -v g", "[ $n -lt 5 ]", "type -t show", "false"]),
    ('N', 9, &[
        "cat file", "cat <<< $n", "echo $a | cat", "( echo in $BASH_SUBSHELL )", "g() { echo new; }", "cd /; echo $PWD; cd - > /dev/null", "exec >> file", "trap 'echo bye $?' EXIT",
        "{ echo late & wait; }",
    ]),
    ('C', 15, &[
        "%B", "%B %R", "echo $n >&-", "%N", "a=$n", "n=$((n + 1))", "g", "unset a", "unset -f g", "exit 3", "set -e", "shift", "read -r b < file", "echo $BASH_SUBSHELL ${FUNCNAME-} $#", ": ${unset?}",
        "%C; %C", "%B; %N; %C", "eval '%B'; %C", "b=$(%B; %C); show $? \"$b\"", "show \"$(%C; %C)\" $?", "if %B; then %C; else %C; fi", "{ %C; } %R", "%B && { %C; } || { %C; }",
        "for c in 1 2; do %C; %B || break; done", "h() { local b=1; %C; return 4; }; eval h; %B", "case $(%B; %C) in *3*) %C;; *) %C;; esac",
    ]),
];

/// Text for `eval` that is expanded with no tree, arithmetic with names and operators from expansions, and long `case`s.
#[rustfmt::skip]
const TEXTS: Grammar = &[
    ('V', 9, &["a", "b", "c", "n", "unset", "1", "v_3", "op", "list"]),
    ('X', 7, &["a", "b", "c", "v_3", "n", "IFS", "list"]),
    ('E', 11, &[
        "1", "-2", "n", "$n", "v_$n", "${name}_3", "unset", "list[2]", "0x$n", "$#", "10#0$n", "%E + %E", "%E $op (%E)", "%E / n", "$((%E))", "(%E ? %E : %E)", "(v_$n += %E)",
    ]),
    ('W', 21, &[
        "word", "$%V", "${%V}", "\"$%V\"", "\"-$%V \\$\\a\"", "'q r'", "''", "\\'", "${%V:-d}", "${%V+x}", "\"${%V:+x}${%V-}\"", "\"$@\"", "$#", "${10}", "$12", "=", "!", "]", "~", "f*", "{x,y}",
        "%W%W", "$((%E))", "\"$((%E))\"", "${#%V}", "${%V:+$%V $%V}", "\"${%V:-${%V}:}\"", "${%V#%P}", "\"${%V##%P}\"", "\"${%V%%P}\"", "${%V%%%P}",
    ]),
    ('P', 12, &["", "*", "**", "* ", " *", "o", "*o*", ":*", "?", "\"$%V\"", "*\"${%V#o}\"", "$%V"]),
    ('S', 5, &[" ", ";", " ; ", "\n", ";\n\t"]),
    ('L', 12, &[
        "%X=%W", "%X=%W%S%X=%W%S", "%X=%W%S%X=$%X%S%X=%W", "%X=%W show %W", "%X=%W%S%X=%W%Sshow \"$a\"", "show %W  %W ", "set -- %W %W", "[ %W = %W ]", "$b show %W",
        "local %X=%W", "return $n", "! false",
    ]),
    ('J', 8, &["break", "continue", "return 3", "false", "show $i", "! break", "false && :", ""]),
    ('C', 5, &[
        "read -rd '' text <<'END'\n%L\nEND\nf() { eval \"$text\"; show $? \"$_\" \"$@\"; }; f \"$@\"",
        "read -rd '' text <<'END'\n%L\nEND\nf() { eval \"$text\"; }; ( trap 'show \"$BASH_COMMAND\"' EXIT; set -%O; f 1; show \"$a\"; eval false  $n; exit )",
        "show $((%E)) $((%E))", ": $((%E)); show \"$_\"",
        "f() { case $i in 1) %J;; 2) %J;& 3) %J;; a);; b);; c);; d);; e);; f);; g);; h);; *) %J;; esac; }; for i in 1 2 4; do f; show $?; ( set -e; f || show $?; f; show on ); done",
    ]),
    ('O', 4, &["e", "u", "f", "a"]),
];

/// Lists for `eval` that run with no tree, and the builtins that change variables and options by a shortcut.
#[rustfmt::skip]
const CHANGES: Grammar = &[
    ('X', 7, &["a", "b", "c", "unset", "g", "list", "IFS"]),
    ('W', 12, &[
        "word", "$%X", "\"$%X\"", "''", "x$n", "$((n + 1))", "${%X:-d}", "${%X:=$n}", "\"${%X=d}\"", "$((n += 2))x", "${%X:-$((n++))}", "\"$((b = n--))\"",
    ]),
    ('T', 9, &["[ \"$%X\" ]", "[ $n -lt 4 ]", "test -z %W", "[ %W = %W ]", "[ ! -f file ]", "[ \"$a\" -gt 1 ]", "true", "false", ": %W"]),
    ('S', 3, &[";", " ; ", "\n"]),
    ('L', 9, &[
        "%X=%W", "%X=%W %X=%W", "n=$((n + 1))", "%T", "%T", "unset %X %X", "tell %W", "return", "%X=%W tell",
        "%L%S%L", "%L%S%L", "! %T", "%T && %L", "%T||%L", "%L &&\n%L", "{ %L%S}", "{ %L; } || %L", "if %L%Sthen %L%Sfi", "if %T; then %L; elif %T; then %L; else %L; fi && %L",
    ]),
    ('F', 9, &["", "", "", "", "", ";", "; fi", " &&", "; }"]),
    ('O', 9, &["-e", "+e", "-f", "-u", "-a", "-fu", "+f -a", "-o pipefail", "+uo noglob"]),
    ('B', 11, &[
        "export %X", "export %X=%W %X=\"$a\"", "readonly %X=%W", "readonly %X", "unset %X", "unset -v %X %X", "set %O", "declare -i n", "local %X", "%X=%W %X+=x tell", "trap 'echo failed \"$_\"' ERR",
        "%B; %B", "%B; tell", "h() { %B; tell; }; h", "h() { %B; tell; }; %X=%W h; tell",
    ]),
    ('C', 2, &["%B; tell", "text=$(cat <<'END'\n%L%F\nEND\n); %B; eval \"$text\"; tell"]),
];

fn generate(grammar: Grammar, random: &mut Rng, form: &str, depth: u32, out: &mut String) {
    let mut characters = form.chars().peekable();
    while let Some(character) = characters.next() {
        match grammar
            .iter()
            .find(|kind| character == '%' && characters.peek() == Some(&kind.0))
        {
            Some(&(_, leaves, forms)) => {
                characters.next();
                let chosen = forms[random.usize(..if depth == 0 { leaves } else { forms.len() })];
                generate(grammar, random, chosen, depth.saturating_sub(1), out);
            }
            None => out.push(character),
        }
    }
}

/// Each script has twelve lines of the form `line`.
fn compare(grammar: Grammar, line: &str) {
    let seeds = std::env::var("TELLIN_SEEDS").unwrap_or("0..40".into());
    let (first, end) = seeds.split_once("..").expect("TELLIN_SEEDS is A..B");
    let (workspace, mut failures) = (Workspace::default(), Vec::new());
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let (mut random, mut lines) = (Rng::with_seed(seed), vec![String::new(); 12]);
        lines
            .iter_mut()
            .for_each(|out| generate(grammar, &mut random, line, 4, out));
        let script = format!(
            "{PRELUDE}{}",
            lines
                .iter()
                .map(|line| format!("{line}; echo {MARK}\n"))
                .collect::<String>()
        );
        let expected = Process::run(workspace.command("/bin/bash").args(["-c", &script]));
        assert!(
            expected.stdout.ends_with(&format!("{MARK}\n")),
            "bash does not finish:\n{script}\n{}",
            expected.stderr
        );
        for host in Host::selected() {
            let found = workspace.run(host, &["-c", &script]);
            let mut results = found
                .stdout
                .split(MARK)
                .zip(expected.stdout.split(MARK))
                .zip(&lines);
            if let Some(((ours, theirs), line)) = results.find(|((ours, theirs), _)| ours != theirs)
            {
                failures.push(format!(
                    "seed {seed} on {}: {line}\n  bash: {theirs:?}\n  ours: {ours:?}",
                    host.name()
                ));
            } else if (&found.stdout, found.status) != (&expected.stdout, expected.status) {
                failures.push(format!(
                    "seed {seed} on {} ends in another way:\n{script}",
                    host.name()
                ));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn words_and_commands_do_what_they_do_in_bash() {
    compare(COMMANDS, "%C\necho $?; f %W; : > file");
}

#[test]
fn attributes_and_references_do_what_they_do_in_bash() {
    compare(VARIABLES, "( declare -A m=([k]=v); unset b; %C ); echo $?");
}

#[test]
fn traps_do_what_they_do_in_bash() {
    compare(TRAPS, "( %C ); echo $?");
}

#[test]
fn rare_forms_do_what_they_do_in_bash() {
    compare(CORNERS, "( %C ); echo $?");
}

#[test]
fn fast_paths_do_what_bash_does() {
    let start = "LC_ALL=C.UTF-8 HOME=/h name=a op=-z wide='é à:é'; printf -v long 'né %s:' {1..40}; map[3]=three";
    compare(
        SHORTCUTS,
        &format!("( {start}; %C; %C; show \"$a\" \"$b\" \"$c\" \"$long\" ); echo $?"),
    );
}

#[test]
fn text_that_is_worked_out_does_what_it_does_in_bash() {
    let start = "HOME=/h name=v op=- v_3=5";
    compare(
        TEXTS,
        &format!("( {start}; %C; %C; declare -p a b c n v_3 list ); echo $?"),
    );
}

#[test]
fn changes_without_the_builtin_do_what_they_do_in_bash() {
    let tell = r#"tell() { show $? "$_" "${PIPESTATUS[*]}" "${-//[^aefu]}" "$@"; declare -p a b c n unset g list || declare -F g || :; }"#;
    compare(
        CHANGES,
        &format!("( {tell}; f() {{ :; %C; %C; }}; f; tell ); echo $?"),
    );
}

#[test]
fn subshells_without_a_process_do_what_bash_does() {
    // Without `return`, bash becomes the function's last program and loses the trap on EXIT.
    compare(
        PROCESSES,
        "( f() { %B; %C; %C; return; }; c=$(f 1 2); show $? \"$c\" \"$a\" $n; %B %R; show $?; cat file ) | sed 's/[a-z/]*: line [0-9]*: //'; : > file",
    );
}
