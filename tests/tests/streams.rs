//! The filters give the real ones' results on input of several blocks, which is where their fast paths work.
//!
//! `TELLIN_SEED` tries other commands, and `TELLIN_TRIALS` more of them.

use tellin_tests::trials::{Dice, compare_some};

/// Writes more than a block to `long`: short and long lines, in several alphabets, with the last one perhaps unfinished.
fn long_input(dice: &mut Dice) -> String {
    let lines = dice.some(6, "", |dice| {
        let words = dice.some(12, "", |dice| {
            dice.pick(r"a¦the¦The¦ ¦ ¦  ¦\t¦,¦,¦7¦1.50¦é¦語¦x_y¦0123456789abcdefghij")
                .into()
        });
        words + dice.pick(r"\n¦\n¦\n¦\n\n¦ ¦\r\n")
    });
    let ending = dice.pick(r"¦zebra¦zebra\n");
    let part = format!(r"{lines}\n999\n1005\n");
    let half = format!("printf '{part}%.0s' {{1..{}}}", 50_000 / part.len());
    format!("{{ {half}; echo rare zebra; {half}; printf '{ending}'; }} > long")
}

fn filter(dice: &mut Dice) -> String {
    let pattern =
        dice.pick(r"the¦zebra¦^$¦^a¦7$¦[0-9]+,¦the|é|rare¦\bx_y\b¦^ *[a-z]+¦(.)a¦1.*5¦\w+語¦(a|the) *(,|7|é)¦[A-Z][a-z]*¦a|a,|a,7");
    let address = |dice: &mut Dice| match dice.below(3) {
        0 => format!("/{pattern}/"),
        _ => dice.pick("3¦1001¦2500¦$¦/zebra/¦/rare/¦/1005/").to_owned(),
    };
    match dice.below(4) {
        0 => {
            let options = dice.some(2, " ", |dice| dice.pick("¦-v¦-c¦-i¦-w¦-n¦-o¦-b¦-x¦-A1").into());
            format!("grep -E {options} '{pattern}'")
        }
        1 => {
            let script = dice.some(2, "; ", |dice| {
                let place = match dice.below(3) {
                    0 => format!("{},{}", address(dice), address(dice)),
                    _ => address(dice),
                };
                match dice.pick("p¦d¦=¦N¦{N;s/a/b/g}¦y/at/ta/¦!d¦s") {
                    "s" => format!("s/{pattern}/<&>/{}", dice.pick("¦g¦p")),
                    action => place + action,
                }
            });
            format!("sed -E {} '{script}'", dice.pick("¦-n"))
        }
        _ => dice
            .pick(concat!(
                "cat -A¦cat -sn¦cut -d, -f2,4-¦cut -sd' ' -f1-2,9 --output-delimiter=::¦cut -c3-40¦fold -sw9¦fold -w30¦",
                "tr -s ' a'¦tr -cs a-z _¦tr -d ,7¦tr a-y b-z¦wc -lwm¦wc -L¦wc -c¦uniq -c¦nl¦tac¦rev¦expand -t3¦expand -i¦",
                "unexpand -at3¦paste -sd,:¦paste - long -¦head -n 1500¦tail -n 1500¦head -n -900¦base64¦base32 -w50¦",
                "base64 | base64 -d¦cksum¦tr z Z | cmp - long¦sort -k2,3¦sort -t, -k3 -k1,1n¦sort -V¦iconv -t UTF-16BE¦",
                "sort -h¦sort -c¦sort -m - long¦sha1sum¦b2sum -l 200¦fmt -w30 -p 'a '¦fmt -tw20¦tr -d '\\r\\t' | sed 's/^ *//; /^$/d' | fmt¦awk '{ print NR / 7 }'¦",
                "awk -F'[ ,]+' '{ print $2 }'¦sed 's/$/;/'¦seq 0 7 70000 | factor¦cat -n | join -a1 - <(cat -n long | sed 3~5d)¦",
                "sort | comm - <(sort -u long)¦sort | join -t, -v2 - <(sort -u long)¦",
                "grep -Eo -f <(printf '%s\\n' {a,the,7,é}{.,' +',x?,'(a|,)'}{a,1,_,})¦",
                "xxd -g3¦od -tx1z¦gzip -1 | gunzip¦shuf --random-source=long¦awk '{ print NF, $2 }'",
            ))
            .into(),
    }
}

#[test]
fn replacements_and_differences_agree_on_long_input() {
    compare_some(8, |dice| {
        let mut script = long_input(dice);
        for _ in 0..3 {
            let pattern = |dice: &mut Dice| {
                dice.pick("^¦$¦ *$¦a¦,¦the|é¦(a|7) +¦[0-9]+¦zebra")
                    .to_owned()
            };
            let steps = dice.some(3, "; ", |dice| {
                format!(
                    "s/{}/{}/{}",
                    pattern(dice),
                    dice.pick(r"¦x¦<&>¦\n"),
                    dice.pick("¦g¦2")
                )
            });
            script += &format!(
                "\nsed -E {} '{steps}' long long | md5sum",
                dice.pick("¦¦-s¦-z")
            );
            script += &format!(
                "\nawk '{{ print gsub(/{}/, \"{}\"), $0 }}' long | md5sum",
                pattern(dice),
                dice.pick("¦xy¦<&>")
            );
            let (options, edit) = (
                dice.pick("¦-U2¦-q¦-i¦-qi"),
                dice.pick("1d¦$d¦700p¦/rare/d¦s/rare/RARE/¦"),
            );
            script += &format!("\nsed '{edit}' long | diff -L a -L b {options} long - | md5sum");
        }
        script
    });
}

#[test]
fn filters_agree_on_long_input() {
    compare_some(24, |dice| {
        let mut script = long_input(dice);
        for _ in 0..5 {
            script += &format!("\n{{ {}; }} < long | md5sum", filter(dice));
        }
        script
    });
}
