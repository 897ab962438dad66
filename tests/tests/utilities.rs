//! Seeded random commands give the same output from the emulated utilities as from the real ones.
//!
//! `TELLIN_SEED` tries other commands.

use std::time::Duration;
use tellin_tests::{Host, Process, Workspace};

const COMMANDS: usize = 120;
const MARK: &str = "=====";

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    /// One of the choices, which have `¦` between them.
    fn pick(&mut self, choices: &'static str) -> &'static str {
        let choices: Vec<_> = choices.split('¦').collect();
        choices[self.below(choices.len())]
    }

    /// From one to `most` results of `make`, joined.
    fn some(&mut self, most: usize, separator: &str, make: impl Fn(&mut Self) -> String) -> String {
        (0..=self.below(most)).map(|_| make(self)).collect::<Vec<_>>().join(separator)
    }

    /// A command that prints a few short lines.
    fn input(&mut self) -> String {
        let word = |dice: &mut Self| dice.pick("a¦b¦ab¦ba¦aab¦B¦é¦1¦10¦-2¦2.5¦1e2¦3K¦x,y¦,¦").into();
        format!("printf '%s\\n' {}", self.some(8, " ", |dice| format!("'{}'", dice.some(4, " ", word))))
    }

    /// An extended regular expression.
    fn regex(&mut self, depth: usize) -> String {
        let piece = |dice: &mut Self| match dice.below(8) {
            0 if depth > 0 => format!("({}){}", dice.regex(depth - 1), dice.pick("¦¦*¦?")),
            _ => format!("{}{}", dice.pick("a¦b¦ ¦.¦é¦1¦[ab]¦[^a ]¦[[:digit:]]¦\\w"), dice.pick("¦¦¦*¦+¦?¦{2}¦{1,2}")),
        };
        let anchors = if depth == 2 { (self.pick("¦¦¦^"), self.pick("¦¦¦$")) } else { ("", "") };
        format!("{}{}{}", anchors.0, self.some(2, "|", |dice| dice.some(3, "", piece)), anchors.1)
    }

    fn sed_command(&mut self) -> String {
        let address = |dice: &mut Self| match dice.below(3) {
            0 => format!("/{}/", dice.regex(0)),
            _ => dice.pick("1¦2¦3¦5¦$").into(),
        };
        let range = match self.below(5) {
            0 => address(self) + self.pick("¦!"),
            1 => format!("{},{}", address(self), address(self)),
            2 => format!("{},+1", address(self)),
            _ => String::new(),
        };
        match self.below(3) {
            0 => format!("{range}s/{}/{}/{}", self.regex(2), self.pick("¦X¦<&>¦\\U&¦\\n"), self.pick("¦g¦2¦gp¦I")),
            _ => range + self.pick("p¦d¦h¦H¦g¦G¦x¦n¦N¦P¦=¦l¦t¦y/ab/ba/¦a after¦i before¦c changed¦{N;P;d}"),
        }
    }

    fn awk_expression(&mut self, depth: usize) -> String {
        if depth == 0 {
            return self.pick("$1¦$2¦$NF¦NF¦NR¦$0¦2¦0.5¦\"a\"¦\"10\"¦\"\"¦x¦t[$1]").into();
        }
        let (a, b) = (self.awk_expression(depth - 1), self.awk_expression(depth - 1));
        match self.below(9) {
            0 => format!("{}({a})", self.pick("length¦int¦toupper¦!")),
            1 => format!("substr({a}, {}, {})", self.below(4), self.below(4)),
            2 => format!("({a} ? {b} : NR)"),
            3 => format!("(match({a}, /{}/) RLENGTH)", self.regex(1)),
            4 => format!("sprintf(\"{}\", {a})", self.pick("%d¦%5s¦%-4.1s¦%.2f¦%g¦%03d")),
            5 => format!("split({a}, parts, {})", self.pick("\" \"¦\",\"¦/a+/")),
            _ => format!("({a} {} {b})", self.pick("+¦-¦*¦¦<¦==¦>=¦&&¦||")),
        }
    }
}

/// Runs many commands from `generate` under bash and on each virtual host.
fn compare(generate: fn(&mut Dice) -> String) {
    let mut dice = Dice(std::env::var("TELLIN_SEED").map_or(1, |seed| seed.parse().expect("TELLIN_SEED is a number")));
    let commands: Vec<String> = (0..COMMANDS).map(|_| generate(&mut dice)).collect();
    let script: String = commands.iter().map(|command| format!("{command}\necho \"status $? {MARK}\"\n")).collect();
    let run = |host: Option<Host>| {
        let workspace = Workspace::default();
        let mut shell = host.map_or_else(|| workspace.command("bash"), |host| workspace.tellin(host));
        let output = Process::start(shell.arg("-c").arg(&script)).finish_within(Duration::from_secs(300));
        let results: Vec<String> = output.stdout.split(MARK).map(String::from).collect();
        assert_eq!(results.len(), COMMANDS + 1, "{host:?} stopped early: {}", output.stderr);
        results
    };
    let expected = run(None);
    for host in Host::selected().into_iter().filter(|host| *host != Host::Native) {
        for ((command, expected), actual) in commands.iter().zip(&expected).zip(run(Some(host))) {
            assert_eq!(actual, *expected, "on {host:?}: {command}");
        }
    }
}

#[test]
fn sed_agrees() {
    compare(|dice| {
        let script = dice.some(4, " ", |dice| format!("-e '{}'", dice.sed_command()));
        format!("{} | sed -E {} {script}", dice.input(), dice.pick("¦¦-n"))
    });
}

#[test]
fn grep_agrees() {
    compare(|dice| {
        let options = dice.pick("¦-v¦-c¦-o¦-ob¦-i¦-x¦-n -A1¦-vn -B1¦-m2");
        format!("{} | grep -E {options} '{}'", dice.input(), dice.regex(2))
    });
}

#[test]
fn sort_agrees() {
    compare(|dice| {
        let key = |dice: &mut Dice| {
            format!("{}{}", dice.pick("-k1¦-k2,2¦-k1,1¦-k2.2¦-k1.2,2.1"), dice.pick("¦n¦r¦nr¦f¦b¦g¦h¦V"))
        };
        let keys = if dice.below(3) == 0 { dice.pick("¦-n¦-f¦-h¦-V").into() } else { dice.some(2, " ", key) };
        format!("{} | sort {} {} {keys}", dice.input(), dice.pick("¦-r¦-u¦-s"), dice.pick("¦¦-t,¦-t' '"))
    });
}

#[test]
fn cut_agrees() {
    compare(|dice| {
        let list = dice.some(3, ",", |dice| dice.pick("1¦2¦4¦-2¦2-3¦3-").into());
        let options = dice.pick("¦--complement¦--output-delimiter=::");
        format!("{} | cut {options} {} {list} | od -An -c", dice.input(), dice.pick("-b¦-d' ' -f¦-d, -f¦-sd, -f"))
    });
}

#[test]
fn tr_agrees() {
    compare(|dice| {
        let set = |dice: &mut Dice| dice.some(3, "", |dice| dice.pick("a¦b¦ ¦,¦a-c¦0-9¦\\n¦A-Z").into());
        let (from, to) = (set(dice) + dice.pick("¦[:digit:]¦[:alpha:]"), set(dice));
        let arguments = match dice.pick("¦-s¦-t¦-ds¦-d¦-cd¦-cs") {
            options @ ("-d" | "-cd") => format!("{options} '{from}'"),
            "-cs" => format!("-cs '{from}' _"),
            options => format!("{options} '{from}' '{to}'"),
        };
        format!("{} | tr {arguments}", dice.input())
    });
}

#[test]
fn printf_agrees() {
    compare(|dice| {
        let (conversion, values) = match dice.below(3) {
            0 => (dice.pick("s¦b"), "a¦abcdef¦''¦'a\\tb'"),
            1 => (dice.pick("d¦i¦u¦x¦X¦o"), "0¦7¦-12¦0x1f¦010¦123456789012"),
            _ => (dice.pick("f¦e¦g¦G"), "0¦0.5¦-2.25¦1024¦0.0009765625¦1e10"),
        };
        let flags = dice.pick(if conversion == "s" { "¦-" } else { "¦-¦+¦ ¦0" });
        let size = format!("{flags}{}{}", dice.pick("¦3¦12"), dice.pick("¦.0¦.3"));
        let values = dice.some(3, " ", |dice| dice.pick(values).into());
        format!("env printf '[%{}{conversion}]\\n' {values}", if conversion == "b" { "" } else { &size })
    });
}

#[test]
fn awk_agrees() {
    compare(|dice| {
        let statement = |dice: &mut Dice| match dice.below(6) {
            0 => format!("{} {} {}", dice.pick("x¦t[$1]¦$2"), dice.pick("=¦+="), dice.awk_expression(1)),
            1 => format!("print {}(/{}/, \"<&>\"), $0", dice.pick("sub¦gsub"), dice.regex(2)),
            _ => format!("print {}", dice.awk_expression(2)),
        };
        format!("{} | awk {} '{{ {} }}'", dice.input(), dice.pick("¦¦-F,"), dice.some(3, "; ", statement))
    });
}

#[test]
fn patch_applies_what_diff_wrote() {
    compare(|dice| {
        let mut file = || {
            format!("printf '{}{}'", dice.some(30, "\\n", |dice| dice.pick("a¦b¦c¦d¦").into()), dice.pick("\\n¦\\n¦z"))
        };
        let (old, new) = (file(), file());
        let context = dice.pick("-u¦-u¦-U1¦-U0");
        format!(
            "{old} > a; {new} > b; cp a c; diff {context} a b > p; patch -s c p; cmp c b && patch -sR c p && cmp c a"
        )
    });
}
