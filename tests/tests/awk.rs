//! Seeded random programs do in the emulated awk what they do in gawk.
//!
//! `TELLIN_SEED` tries other programs, and `TELLIN_TRIALS` more of them.

use tellin_tests::trials::{Dice, compare};

const FUNCTIONS: &str =
    "function id(v) { return v } function fill(a) { a[1] = 5 } function pass(a) { fill(a) }";

fn expression(dice: &mut Dice, depth: usize) -> String {
    if depth == 0 {
        return dice
            .pick(r#"$1¦$2¦$NF¦$7¦NF¦NR¦$0¦2¦9¦0.5¦"a"¦"10"¦""¦x¦y¦t[$1]¦parts[1]"#)
            .into();
    }
    let (a, b) = (expression(dice, depth - 1), expression(dice, depth - 1));
    match dice.below(10) {
        0 => format!("{}({a})", dice.pick("length¦int¦toupper¦!¦id¦+")),
        1 => format!(
            "substr({a}, {}, {})",
            dice.pick("-1¦0¦1¦2¦1.5"),
            dice.pick("0¦1¦2¦3¦2.5")
        ),
        2 => format!("({a} ? {b} : NR)"),
        3 => format!("(match({a}, /{}/) RLENGTH)", dice.regex(1)),
        4 => format!(
            "sprintf(\"{}\", {a})",
            dice.pick("%d¦%5s¦%-4.1s¦%.2f¦%g¦%03d¦%+.1e")
        ),
        5 => format!("split({a}, parts, {})", dice.pick("\" \"¦\",\"¦/a+/¦\"\"")),
        _ => format!("({a} {} {b})", dice.pick("+¦-¦*¦¦<¦<¦==¦>=¦&&¦||")),
    }
}

#[test]
fn values_have_the_types_that_they_have_in_gawk() {
    compare(|dice| {
        let statement = |dice: &mut Dice| match dice.below(8) {
            0..3 => format!(
                "{} {} {}",
                dice.pick("x¦y¦t[$1]¦$2¦$0"),
                dice.pick("=¦=¦+="),
                {
                    let depth = dice.below(2);
                    expression(dice, depth)
                }
            ),
            3 => format!(
                "print {}(/{}/, \"{}\"), $0",
                dice.pick("sub¦gsub"),
                dice.regex(2),
                dice.pick("<&>¦1¦")
            ),
            4 => dice
                .pick("NF = 1¦$1 = $1¦getline¦getline x¦getline $2¦OFS = \"\"¦FS = \",\"")
                .into(),
            _ => format!("print {}", expression(dice, 2)),
        };
        let program = dice.some(4, "; ", statement) + "; print ($0 < 9), (x < 9), !$0";
        // After an empty match, gawk goes on in the middle of a character.
        let input = if program.contains("gsub") {
            dice.input().replace('é', "e")
        } else {
            dice.input()
        };
        format!(
            "{input} | awk {} '{FUNCTIONS} {{ {program} }}'",
            dice.pick("¦¦-F,¦-v x=10")
        )
    });
}

/// Without parentheses, so that the grammar decides.
#[test]
fn operators_bind_as_they_do_in_gawk() {
    compare(|dice| {
        let operand = |dice: &mut Dice| {
            let plain = "1¦2¦i¦j¦$1¦$i¦$$1¦$i++¦$++i¦i++¦--j¦$NF¦a[i]¦(i)¦\"3\"¦length()";
            [dice.pick("¦¦¦¦!¦- ¦+ "), dice.pick(plain)].concat()
        };
        let mut text = operand(dice);
        for _ in 0..=dice.below(3) {
            text += &format!(
                " {} {}",
                dice.pick("+¦-¦*¦^¦¦¦<¦==¦&&¦||¦? 1 :¦~¦&& j ="),
                operand(dice)
            );
        }
        let start = dice.pick(
            r#"¦¦¦¦getline j < "left" > ¦"echo 4" | getline j + ¦"echo " 4 | getline > ¦$i = "#,
        );
        // gawk 5.2 garbles a record that has an infinite field.
        let start = if text.contains('^') {
            start.replace("$i = ", "")
        } else {
            start.into()
        };
        format!("echo 2 3 1 | awk '{{ i = 1; r = ({start}{text}); print r, i, j, $0 }}'")
    });
}

#[test]
fn a_variable_becomes_a_scalar_or_an_array_as_it_does_in_gawk() {
    compare(|dice| {
        let uses = concat!(
            "x = 1¦y = x¦x[1] = 2¦print x¦print (1 in x)¦for (k in x) print k¦delete x¦split(\"a\", x)¦id(x)¦fill(x)¦pass(x)",
            "¦fill(x[2])¦print isarray(x)¦print typeof(x)¦x++¦if (0) x[1]¦delete x[1]¦asort(x)",
        );
        format!(
            "awk '{FUNCTIONS} BEGIN {{ {}; print \"end\" }}'",
            dice.some(3, "; ", |dice| dice.pick(uses).into())
        )
    });
}

#[test]
fn files_are_read_as_they_are_by_gawk() {
    compare(|dice| {
        let rules = concat!(
            r#"BEGINFILE { print "begin", FILENAME }¦BEGINFILE { if (ERRNO) nextfile }¦ENDFILE { print "end", FNR }¦{ getline }"#,
            r#"¦BEGIN { getline; print }¦FNR == 2 { nextfile }¦NR == 5 { exit }¦{ print FNR, NR, x, $1 }¦/b/, /d/¦END { print NR, $0 }"#,
            r#"¦BEGIN { RS = "" }¦BEGIN { RS = "[bd] " }¦{ while ((getline x) > 0) n++; print n }"#,
        );
        let operands = dice.some(3, " ", |dice| {
            dice.pick("left¦right¦words¦x=1¦/dev/null¦missing¦tree")
                .into()
        });
        format!(
            "awk '{}' {operands}",
            dice.some(3, "\n", |dice| dice.pick(rules).into())
        )
    });
}
