//! Seeded random regular expressions match what they match in the real grep, sed and awk, and in bash.
//!
//! `TELLIN_SEED` tries other patterns, and `TELLIN_TRIALS` more of them.

use tellin_tests::trials::{Dice, compare};

/// The pieces of one syntax, each list with `¦` between its choices.
struct Dialect {
    atoms: &'static str,
    /// What cannot be repeated.
    anchors: &'static str,
    repeats: &'static str,
    groups: &'static str,
    close: &'static str,
    or: &'static str,
}

const BASIC: Dialect = Dialect {
    atoms: r"a¦a¦b¦b¦ ¦.¦é¦1¦,¦+¦?¦|¦(¦{¦\.¦\*¦[ab]¦[^a ]¦[]a]¦[a\]¦[a-]¦[[:digit:]]¦[^[:alpha:]]¦[[:upper:],]¦[[.a.]]¦[&&]¦\w¦\W¦\s¦\S",
    anchors: r"\<¦\>¦\b",
    repeats: r"¦¦¦¦*¦*¦\+¦\?¦\{2\}¦\{1,2\}¦\{,1\}¦\{2,\}",
    groups: r"\(",
    close: r"\)",
    or: r"\|",
};

const EXTENDED: Dialect = Dialect {
    atoms: r"a¦a¦b¦b¦ ¦.¦é¦1¦,¦\+¦\|¦\(¦}¦\.¦[ab]¦[^a ]¦[]a]¦[a-]¦[[:digit:]]¦[^[:alpha:]]¦[[:upper:],]¦[[=a=]]¦[&&]¦\w¦\W¦\s¦\S",
    anchors: r"\<¦\>",
    repeats: "¦¦¦¦*¦*¦+¦?¦{2}¦{1,2}¦{,1}¦{2,}¦+?",
    groups: "(",
    close: ")",
    or: "|",
};

const PERL: Dialect = Dialect {
    atoms: concat!(
        r"a¦a¦a¦b¦b¦ ¦.¦é¦1¦,¦B¦\<¦\.¦{¦x{,2}¦]¦#¦\d¦\w¦\W¦\s¦\S¦\h¦\H¦\V¦\N¦\R¦\x61¦\x{e9}¦\142¦\o{61}¦\Q.a\E¦\pL¦\p{Lu}¦\P{Ll}",
        r"¦\p{Latin}¦[ab]¦[^a ]¦[]a]¦[&&a]¦[a--b]¦[[a]¦[\d,]¦[^\W\d]¦[\h-]¦[[:alpha:]]¦[[:^lower:]]¦[\Qa-c\E]¦[A-Z]¦[à-ü]",
        r"¦\1¦\g{-1}¦\k<n>¦a(?1)¦b(?&n)¦(?:a(?R)?b)",
    ),
    anchors: r"^¦$¦\b¦\B¦\A¦\z¦\Z¦\K¦(?i)¦(?-i)¦(?x)¦(?U)¦(?#c)¦(?<=a)¦(?<!b|a )¦(?<=\d.)¦(?<=a+)¦(*SKIP)(*F)¦(*PRUNE)",
    repeats: "¦¦¦¦¦*¦+¦?¦{2}¦{1,2}¦*?¦+?¦??¦*+¦++¦{1,2}?",
    groups: "(¦(¦(¦(?:¦(?:¦(?>¦(?=¦(?!¦(?<n>¦(?|¦(?i:¦(?(1)¦(?(?=a)",
    close: ")",
    or: "|",
};

impl Dialect {
    fn piece(&self, dice: &mut Dice, depth: usize) -> String {
        match dice.below(10) {
            0 | 1 if depth > 0 => {
                let (open, body) = (dice.pick(self.groups), self.pattern(dice, depth - 1));
                [open, &body, self.close, dice.pick(self.repeats)].concat()
            }
            // The C library mistakes an anchor in a repeated group.
            2 if depth == 2 => dice.pick(self.anchors).into(),
            _ => [dice.pick(self.atoms), dice.pick(self.repeats)].concat(),
        }
    }

    fn pattern(&self, dice: &mut Dice, depth: usize) -> String {
        dice.some(2, self.or, |dice| {
            dice.some(3, "", |dice| self.piece(dice, depth))
        })
    }

    /// With anchors, and perhaps a back-reference.
    fn posix_pattern(&self, dice: &mut Dice) -> String {
        let body = match dice.below(5) {
            0 => [
                self.groups,
                &self.pattern(dice, 0),
                self.close,
                &self.piece(dice, 0),
                r"\1",
            ]
            .concat(),
            _ => self.pattern(dice, 2),
        };
        [dice.pick("¦¦¦^"), &body, dice.pick("¦¦¦$")].concat()
    }
}

#[test]
fn grep_reads_posix_patterns() {
    compare(|dice| {
        let (flag, dialect) = *dice.one_of(&[("-G", &BASIC), ("-E", &EXTENDED)]);
        let options = dice.pick("-ob¦-ob¦-n¦-oi¦-x¦-c");
        format!(
            "{} | grep {flag} {options} '{}'",
            dice.input(),
            dialect.posix_pattern(dice)
        )
    });
}

#[test]
fn sed_reads_posix_patterns() {
    compare(|dice| {
        let (flag, dialect) = *dice.one_of(&[("", &BASIC), ("-E", &EXTENDED)]);
        let (input, pattern) = (dice.input().replace('é', "e"), dialect.posix_pattern(dice));
        format!(
            "{input} | sed {flag} '{}s/{pattern}/<&>/{}'",
            dice.pick("¦¦N;"),
            dice.pick("¦g¦g¦2¦gI¦gM")
        )
    });
}

#[test]
fn awk_reads_posix_patterns() {
    compare(|dice| {
        let pattern =
            EXTENDED.pattern(dice, 1) + dice.pick(r"¦¦\y¦\141¦\x62\52¦\303\251¦[\]\142]¦\/");
        format!(
            "{} | awk '{{ print match($0, /{pattern}/), RLENGTH }}'",
            dice.input()
        )
    });
}

#[test]
fn doubtful_patterns_are_refused_where_they_are_by_the_originals() {
    compare(|dice| {
        let piece = r"a¦a¦b¦*¦+¦{1}¦{1¦{}¦{2,1}¦\{1\}¦\{¦\+¦(¦)¦\(¦\)¦|¦\|¦^¦$¦[a-c-e]¦[:a:]¦[[:a:]]¦[[:digit:]-z]¦\1";
        let (pattern, text) = (
            dice.some(4, "", |dice| dice.pick(piece).into()),
            "'aab{1} *a+(b)'",
        );
        match dice.below(3) {
            0 => format!("grep -o '{pattern}' <<< {text}"),
            1 => format!("sed {} 's/{pattern}/<&>/' <<< {text}", dice.pick("¦-E")),
            _ => {
                format!("r='{pattern}'; [[ {text} =~ $r ]] 2> /dev/null; echo $? \"$BASH_REMATCH\"")
            }
        }
    });
}

#[test]
fn grep_reads_perl_patterns() {
    compare(|dice| {
        let (options, start) = (
            dice.pick("-ob¦-ob¦-ob¦-n¦-oi¦-x¦-ow"),
            dice.pick("¦¦(a|b)¦(?<n>.)"),
        );
        let (input, pattern) = (dice.input(), PERL.pattern(dice, 2));
        // PCRE2 10.42 wrongly keeps these two from matching anything beyond ASCII.
        let input = if pattern.contains(r"\W") || pattern.contains(r"\S") {
            input.replace('é', "e")
        } else {
            input
        };
        format!("{input} | grep -P {options} '{start}{pattern}'")
    });
}
