//! Random jq commands.

use tellin_tests::trials::Dice;

const INPUTS: &str = r#"{"a":[1,2,{"b":null}],"b":"héllo, wörld","c":{"a":1.50,"d":false}}¦{"a":3,"b":2}¦[3,1,2,1]¦[[1,2],[3,[4]],[]]¦[{"a":2,"b":"x"},{"a":1,"b":"y"},{"a":2}]¦["b","a,é","",10]¦"a1 bb22 é"¦-2.5¦null¦[{"key":"k","value":1}]¦{"a":{"a":{"a":9007199254740993}},"b":[]}¦[0,null,true,1e2,"1"]"#;

const ATOMS: &str = r#".¦.¦.a¦.b¦.a?¦.[]¦.[]?¦.[]?¦..¦.[0]?¦.[-1]?¦.[1:]?¦.[:1]?¦.c?.a?¦$v¦f¦1¦2¦0¦-1¦0.5¦"a"¦"é"¦null¦true¦false¦[]¦{}¦[1,2]¦{"a":1}¦(1,2)¦("a","b")¦empty"#;

const PLAIN_FUNCTIONS: &str = r#"length¦type¦keys¦keys_unsorted¦add¦any¦all¦not¦sort¦unique¦min¦max¦reverse¦flatten¦flatten(1)¦to_entries¦from_entries¦tostring¦tojson¦fromjson¦tonumber¦explode¦implode¦ascii_upcase¦trim¦floor¦sqrt¦abs¦first¦last¦paths¦tostream¦fromstream(tostream)¦transpose¦combinations¦values¦scalars¦iterables¦numbers¦strings¦error¦utf8bytelength¦toboolean¦@csv¦@tsv¦@sh¦@html¦@uri¦@base64¦(@base64 | @base64d)¦@json¦todate¦gmtime¦isnan¦range(3)¦range(5;0;-2)¦getpath(["a",0])¦delpaths([["a"],[0]])"#;

const UNARY_FUNCTIONS: &str = "map¦select¦map_values¦with_entries¦sort_by¦group_by¦unique_by¦min_by¦max_by¦any¦all¦add¦first¦last¦isempty¦has¦in¦contains¦inside¦indices¦index¦rindex¦join¦split¦ltrimstr¦rtrimstr¦startswith¦endswith¦walk¦paths¦IN¦INDEX¦error¦bsearch¦nth";

const PATTERNS: &str = r#""a"¦"[a-z]+"¦"(?<x>\\d)(\\d)?"¦"\\w+"¦"^|$"¦"l*"¦"(é)|(b)"¦", *"¦"\\s"¦"(?<x>.)\\k<x>"¦"\\bb"¦"A""#;

fn path(dice: &mut Dice, depth: usize) -> String {
    match if depth == 0 { 0 } else { dice.below(12) } {
        0..5 => dice
            .pick(".a¦.b¦.[0]¦.[-1]¦.[]¦.[]?¦.[1:]¦.[0,2]¦.c.d¦.a[]?¦.a[1]?¦..¦.¦first¦getpath([\"c\",\"a\"])")
            .into(),
        5 | 6 => format!("({} | {})", path(dice, depth - 1), path(dice, depth - 1)),
        7 => format!("({} {} {})", path(dice, depth - 1), dice.pick(",¦,¦//"), path(dice, depth - 1)),
        8 | 9 => format!("({} | select({}))", path(dice, depth - 1), filter(dice, 1)),
        10 => format!("{}{})", dice.pick("first(¦limit(2; ¦(try "), path(dice, depth - 1)),
        _ => format!("(if {} then {} else {} end)", filter(dice, 0), path(dice, depth - 1), path(dice, depth - 1)),
    }
}

fn matching(dice: &mut Dice) -> String {
    let (pattern, flags) = (dice.pick(PATTERNS), dice.pick(r#"null¦"g"¦"gi"¦"x"¦"gn""#));
    let call = match dice.below(3) {
        0 => format!(
            "{}({pattern}; {})",
            dice.pick("sub¦gsub"),
            dice.pick(r#""-"¦"<\(.x)>"¦("1","2")¦"""#)
        ),
        _ => format!(
            "{}({pattern}; {flags})",
            dice.pick("test¦match¦capture¦scan¦split¦splits")
        ),
    };
    // After an empty match, jq goes on from the middle of a character.
    format!(
        "(tostring | {} | {call})",
        if pattern.contains(['*', '^']) {
            "@uri"
        } else {
            "."
        }
    )
}

fn filter(dice: &mut Dice, depth: usize) -> String {
    if depth == 0 {
        return dice.pick(ATOMS).into();
    }
    let [a, b, c] = [(); 3].map(|()| {
        let depth = dice.below(depth).max(dice.below(depth));
        filter(dice, depth)
    });
    let operator = dice.pick("+¦+¦-¦*¦/¦%¦==¦!=¦<¦>=¦and¦or¦//¦,¦|");
    let pattern = dice.pick("$v¦$v¦$v¦[$v]¦{a: $v}¦{$v}¦[$v] ?// $v");
    match dice.below(24) {
        0..3 => format!("({a} | {})", dice.pick(PLAIN_FUNCTIONS)),
        3..5 => dice.pick(PLAIN_FUNCTIONS).into(),
        5..8 => format!("{}({a})", dice.pick(UNARY_FUNCTIONS)),
        8 | 9 => format!("({a} {operator} {b})"),
        10 => format!("({a} {operator} {b} {} {c})", dice.pick("+¦*¦//¦and¦,¦|")),
        11 => format!("[{a}, {b}]"),
        12 => format!(
            "{{a: {a}, {}: {b}}}",
            dice.pick("b¦a¦\"k\\(1,2)\"¦(\"x\",\"y\")")
        ),
        13 => format!("\"\\({a})-\\({b})\""),
        14 => format!("(if {a} then {b} else {c} end)"),
        15 => format!("(try {a} catch {b})"),
        16 => format!("({a} as {pattern} | {b}, $v)"),
        // From a second start, jq folds over null in place of its input.
        17 => format!(
            "({} {a} as $v ([{b}][0]; {c}))",
            dice.pick("reduce¦foreach")
        ),
        18 => format!("(def {}: {a}; [{b}] | g({c}))", dice.pick("g(f)¦g($v)")),
        19 => format!("(label $out | {a}, break $out, {b})"),
        20 | 21 => format!(
            "({} {} {a})",
            path(dice, depth),
            dice.pick("=¦|=¦|=¦+=¦*=¦//=")
        ),
        22 => format!("{}({})", dice.pick("del¦del¦path¦pick"), path(dice, depth)),
        _ => matching(dice),
    }
}

/// Text that is often not quite JSON.
fn reading(dice: &mut Dice) -> String {
    let pieces = r#"[¦[¦]¦]¦{¦}¦,¦,¦:¦ ¦ ¦"a":¦"a"¦"\u00e9\n"¦"\ud83d\ude00"¦"\x"¦"¦1¦-0¦1.10¦1e5¦0.0000001¦012¦1e-400¦12345678901234567890¦nan¦null¦tru¦[1,2]¦{"b":[]}"#;
    let text = dice.some(7, "", |dice| dice.pick(pieces).into());
    let command = dice
        .pick("-c .¦-c .¦-sc .¦-c '., (numbers | -., . + 0, length)'¦-Rc 'try fromjson catch .'");
    format!("printf '%s\\n' '{text}' | jq {command}")
}

pub fn command(dice: &mut Dice) -> String {
    if dice.below(6) == 0 {
        return reading(dice);
    }
    let input = dice.some(2, " ", |dice| dice.pick(INPUTS).into());
    let options = dice.pick("-c¦-c¦-c¦-c¦-c¦-c¦-ce¦-cs¦-r¦-j¦-acS¦--tab¦-Cc¦-C¦-cR¦-c --stream");
    let filter = filter(dice, 3);
    format!("echo '{input}' | jq {options} --argjson v 1 'def f: .a?; {filter}'")
}
