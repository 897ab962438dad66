//! Seeded random scripts do in the emulated sed and ed what they do in the real ones.
//!
//! `TELLIN_SEED` tries other scripts, and `TELLIN_TRIALS` more of them.

use tellin_tests::trials::{Dice, compare};

fn sed_command(dice: &mut Dice) -> String {
    let address = |dice: &mut Dice| {
        dice.pick(r"1¦2¦3¦5¦$¦$¦/a/¦/^$/¦/B/I¦\,b,¦2~2¦0~3¦/a$/M")
            .to_owned()
    };
    let range = match dice.below(7) {
        0 | 1 => address(dice) + dice.pick("¦¦!"),
        2 => format!("{},{}{}", address(dice), address(dice), dice.pick("¦¦!")),
        3 => format!("{},{}", address(dice), dice.pick("+1¦+0¦~2")),
        4 if dice.below(3) == 0 => "0,/a/".into(),
        _ => String::new(),
    };
    let action = match dice.below(4) {
        0 => {
            let pattern = dice.pick(r"a¦a¦\(.\)\(.\)¦b\+¦^.¦.$¦\n¦[\t ]¦\t¦\x61¦a\|b¦\w\w¦[a/]¦\/¦¦\d097¦[^\n]a");
            let replacement = dice.pick(r"¦X¦<&>¦\U&x\Ey¦\u&¦\L\u&B¦\n¦\&¦\x26¦\t¦\\¦\/");
            format!("s/{pattern}/{replacement}/{}", dice.pick("¦¦g¦g¦2¦2g¦gp¦I¦Mg¦w out¦w /dev/stdout"))
        }
        1 => dice
            .pick(concat!(
                r"a after¦i before¦c changed¦a\  kept¦a one\ttwo¦i\¦r left¦r missing¦R left¦R bare¦r bare¦r out¦w out¦W out",
                r"¦w /dev/stdout¦e echo run¦s/^a.*/echo hi/e¦s/^a.*/echo hi/pe¦y/ab/ba/¦y/\n\\/,x/¦l 5¦l 0¦l 1¦q5¦Q¦F¦z",
            ))
            .into(),
        _ => dice.pick("p¦d¦h¦H¦g¦G¦x¦n¦N¦N¦P¦=¦l¦t¦T¦b¦q¦{N;P;d}¦{$!N;P;s/^.*\\n//;x;G;x}¦{s/a/b/;t end}").into(),
    };
    range + &action
}

#[test]
fn sed_agrees() {
    compare(|dice| {
        let script = dice.some(3, " ", |dice| format!("-e '{}'", sed_command(dice))) + " -e :end";
        let options = dice.some(2, " ", |dice| {
            dice.pick("¦¦¦-n¦-n¦-s¦-z¦-i¦-l 4¦--posix¦-u").into()
        });
        let files = dice.pick("in1¦in1¦in1 in2¦in1 missing in2");
        let (first, second) = (dice.untidy_input(), dice.untidy_input());
        // Strictly by POSIX, GNU sed buffers /dev/stdout apart, and text cannot go on in the next -e.
        let options = if script.contains("/dev/") || script.contains("i\\'") {
            options.replace("--posix", "")
        } else {
            options
        };
        // With -z a NUL ends a line, and M has a meaning that is left out.
        let (script, split) = if options.contains("-z") {
            (script.replace('M', ""), r"| tr , '\0'")
        } else {
            (script, "")
        };
        format!(
            "{first} {split} > in1; {second} > in2; printf 'x\\ny' > bare; : > out
            sed {options} {script} {files} | cat -v; echo \"=$?\"; cat -v out in1 in2"
        )
    });
}

fn ed_command(dice: &mut Dice, is_global: bool) -> String {
    let address = |dice: &mut Dice| {
        dice.pick("1¦1¦2¦2¦3¦4¦0¦9¦$¦$¦.¦-¦+¦$-1¦.+2¦/a/¦?b?¦/b/I+¦//¦'a")
            .to_owned()
    };
    let range = match dice.below(8) {
        0..3 => address(dice),
        3 => format!("{}{}{}", address(dice), dice.pick(",¦,¦;"), address(dice)),
        4 => dice.pick(",¦,¦%¦;¦2,¦,2¦1,2,3").into(),
        _ => String::new(),
    };
    let action = match dice.below(if is_global { 3 } else { 5 }) {
        0 => {
            let (pattern, replacement) =
                (dice.pick(r"a¦a¦.¦^¦$¦\(.\)\(.\)¦[/b]¦b*¦"), dice.pick(r"X¦¦<&>¦\2\1¦%¦\&\/"));
            format!("s/{pattern}/{replacement}{}", dice.pick("/¦/¦/g¦/2¦/p¦/gn¦/I¦/x¦"))
        }
        1 => dice.pick("d¦d¦j¦m0¦m$¦m2¦t.¦t0¦t$¦y¦x¦ka¦s¦sg¦sp¦sr").to_owned() + dice.pick("¦¦¦n"),
        2 => dice.pick("p¦n¦l¦pn¦=¦z2¦#note¦¦u¦o").into(),
        3 => match dice.below(3) {
            0 => format!("{}/{}/{}", dice.pick("g¦g¦v"), dice.pick("a¦^¦b$"), ed_command(dice, true)),
            1 => {
                dice.pick("g/a/a\\\nnew\\\n.\\\np¦g/b/s/b/1\\\n2/¦s/a/1\\\n2/¦G/a/\ns/a/Z/\n&\n\n&¦g/a/c\\\nnew").into()
            }
            _ => format!("{}\n{}.", dice.pick("a¦i¦c¦an"), dice.pick("¦one\n¦one\ntwo\n")),
        },
        _ => {
            let general = "u¦u¦f¦f other¦e more¦E more¦e !echo one¦h¦H¦P¦q¦!echo %\n!! again";
            if dice.below(2) == 0 {
                return dice.pick(general).into();
            }
            dice.pick("w¦w out¦W out¦wq¦w !cat¦r more¦r bare¦r missing¦r !echo one¦r").into()
        }
    };
    range + &action
}

#[test]
fn ed_agrees() {
    compare(|dice| {
        let script = dice.some(6, "\n", |dice| ed_command(dice, false))
            + dice.pick("\n.=\nw\nq¦\n.=\nw\nq¦\n,n\nQ¦");
        let command = format!(
            "ed {} {}",
            dice.pick("¦-s¦-s¦-v¦-l¦-p:"),
            dice.pick("in¦in¦in¦in¦in¦bare¦other¦")
        );
        let run = match dice.below(5) {
            0 => format!("cat > script <<'END'; {command} < script"),
            _ => format!("{command} <<'END'"),
        };
        format!(
            "{} > in; printf 'x\\ny' > bare; rm -f other missing; cp left more; : > out; {run}\n{script}\nEND\necho \"=$?\"; cat in bare out",
            dice.input()
        )
    });
}
