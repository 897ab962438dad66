//! Seeded random commands give the same results from the emulated utilities as from the real ones.
//!
//! `TELLIN_SEED` tries other commands, and `TELLIN_TRIALS` more of them.

use tellin_tests::trials::{Dice, compare};

#[test]
fn sort_agrees() {
    compare(|dice| {
        let key = |dice: &mut Dice| {
            format!(
                "{}{}",
                dice.pick("-k1¦-k2,2¦-k1,1¦-k2.2¦-k1.2,2.1"),
                dice.pick("¦n¦r¦nr¦f¦b¦g¦h¦V")
            )
        };
        let keys = if dice.below(3) == 0 {
            dice.pick("¦-n¦-f¦-h¦-V").into()
        } else {
            dice.some(2, " ", key)
        };
        format!(
            "{} | sort {} {} {keys}",
            dice.input(),
            dice.pick("¦-r¦-u¦-s"),
            dice.pick("¦¦-t,¦-t' '")
        )
    });
}

#[test]
fn cut_agrees() {
    compare(|dice| {
        let list = dice.some(3, ",", |dice| dice.pick("1¦2¦4¦-2¦2-3¦3-").into());
        let options = dice.pick("¦--complement¦--output-delimiter=::");
        format!(
            "{} | cut {options} {} {list} | od -An -c",
            dice.input(),
            dice.pick("-b¦-d' ' -f¦-d, -f¦-sd, -f")
        )
    });
}

#[test]
fn tr_agrees() {
    compare(|dice| {
        let set =
            |dice: &mut Dice| dice.some(3, "", |dice| dice.pick("a¦b¦ ¦,¦a-c¦0-9¦\\n¦A-Z").into());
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
        let flags = dice.pick(if conversion == "s" {
            "¦-"
        } else {
            "¦-¦+¦ ¦0"
        });
        let size = format!("{flags}{}{}", dice.pick("¦3¦12"), dice.pick("¦.0¦.3"));
        let values = dice.some(3, " ", |dice| dice.pick(values).into());
        format!(
            "env printf '[%{}{conversion}]\\n' {values}",
            if conversion == "b" { "" } else { &size }
        )
    });
}

#[test]
fn patch_applies_what_diff_wrote() {
    compare(|dice| {
        let mut file = || {
            format!(
                "printf '{}{}'",
                dice.some(30, "\\n", |dice| dice.pick("a¦b¦c¦d¦").into()),
                dice.pick("\\n¦\\n¦z")
            )
        };
        let (old, new) = (file(), file());
        let context = dice.pick("-u¦-u¦-U1¦-U0");
        format!(
            "{old} > a; {new} > b; cp a c; diff {context} a b > p; patch -s c p; cmp c b && patch -sR c p && cmp c a"
        )
    });
}
