//! Random yq commands, on documents that all have about the same keys.

use tellin_tests::trials::Dice;

const DOCUMENTS: [&str; 4] = [
    "# top\nname: web # the name\nn: 3\nlist:\n- b\n# middle\n- \"a\"\n- b\nmap:\n    x: 1\n    k-y: [1, 2]\nrows:\n  - {id: 2, v: p}\n  - id: 1\n    v: q\n",
    "---\nname: \"é 1\"\nn: 0x10\nlist: []\nmap: {}\nrows:\n  - id: 1\n    v: |\n      one\n      two\non: yes\n",
    "name: a\nn: 1.5\nlist: [3, 1, 2]\nmap:\n  # about x\n  x: 2\n  deep:\n    t: true\nrows: []\n",
    "n: -1\nname: web\nmap: {x: 7}\nlist:\n  - 10\n  - 9\nrows:\n  - {id: 1, v: r}\n  - {id: 1, v: s}\n",
];

const TARGETS: &str = r#".name¦.n¦.map.x¦.map.new¦.new.a.b¦.list[0]¦.list[]¦.rows[].v¦(.rows[] | select(.id == 1) | .v)¦.map["k-y"]¦.map¦.list¦(.map.x, .n)"#;

const VALUES: &str = r#"1¦2.5¦"x"¦"1"¦"a: b"¦"true"¦""¦"l1\nl2"¦" x"¦"*"¦true¦null¦[]¦{}¦[1, "a"]¦{"k": [{"a": 1, "b": 2}]}¦.n¦"<" + .name¦.n + 1¦strenv(V)¦env(V)¦(.rows | length)¦"v\(.n)""#;

const QUERIES: &str = r#".¦.name¦.n¦.map¦.list¦.rows¦.missing¦.map.missing.x¦.list[]¦.list[1:]¦.rows[].id¦.map.*¦keys¦.map | keys¦.list | length¦.list | sort¦.list | unique¦.list | reverse¦.list | join(",")¦.list | contains(["a"])¦.rows | sort_by(.id)¦.rows | group_by(.id)¦.rows | unique_by(.id)¦.rows |= map(.v)¦.rows | any_c(.id == 2)¦.rows[] | select(.id > 1)¦.rows[] | {"k": .id}¦.rows[] | [.id, .v] | @tsv¦.rows | @csv¦[.name, .n]¦{"a": .name, "b": .list}¦.map | has("x")¦.missing // "default"¦.name | upcase¦.name | test("^w")¦.name | sub("(e)", "<${1}>")¦.name | split(" ")¦.name == "w*"¦.n * 3 + 2¦.n > 1 and .name != "a"¦select(.name == "web")¦select(has("on") | not) | .name¦.n | type¦.map | to_json(0)¦.map | to_entries | .[].key¦.map.x | path¦[.. | select(tag == "!!int")]¦.n as $n | .rows[] | .id + $n¦.rows[] as $row ireduce (0; . + $row.id)¦pick(["n", "name"])¦.name | line_comment¦document_index"#;

const EDITS: &str = r#"del(.n)¦del(.list[0])¦del(.rows[] | select(.id == 1))¦del(.map.x, .missing)¦.list += ["z"]¦.list += 5¦.list -= ["b"]¦.n += 1¦.n |= . * 3¦.map += {"y": 1}¦.map *= {"deep": {"u": 1}}¦. * {"n": 9, "map": {"z": [1]}}¦. *+ {"list": [0]}¦.list |= sort¦sort_keys(..)¦.map |= with_entries(.key |= "p_" + .)¦with(.map; .a = 1 | .b = 2)¦.name style="single"¦.rows style="flow"¦.n tag="!!str"¦.n line_comment="note"¦... comments=""¦(.. | select(tag == "!!str")) |= upcase¦.rows[].id |= . + 10"#;

fn edit(dice: &mut Dice) -> String {
    match dice.below(2) {
        0 => dice.pick(EDITS).into(),
        _ => format!("{} = {}", dice.pick(TARGETS), dice.pick(VALUES)),
    }
}

pub fn command(dice: &mut Dice) -> String {
    let first = *dice.one_of(&DOCUMENTS);
    let input = if dice.below(4) == 0 {
        format!("{first}---\n{}", dice.one_of(&DOCUMENTS[2..]))
    } else {
        first.into()
    };
    let expression = if dice.below(2) == 0 {
        dice.pick(QUERIES).into()
    } else {
        edit(dice)
    };
    let options = dice.pick("¦¦¦¦-o json -I0¦-oj¦-P¦-I4¦-N¦-e¦-c");
    format!(
        "V=12 yq {options} '{expression}' <<< '{}'",
        input.trim_end()
    )
}
