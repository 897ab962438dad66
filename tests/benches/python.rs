//! The sandbox's Python beside a native one of the same version:
//! `cargo xtask programs && cargo bench -p tellin-tests --bench python`. `PYTHON` names it, if it is not `python3.13`.

use tellin_tests::measure::{command, compare, job};
use tellin_tests::{Host, Server, Workspace};

const LOOP: &str = "
def steps(n):
    count = 0
    while n > 1:
        n, count = n // 2 if n % 2 == 0 else 3 * n + 1, count + 1
    return count
print(max(range(1, 100_000), key=steps))";
const OBJECTS: &str = "
import collections, json, re
rows = [{'id': n, 'name': f'item {n % 977} of {n % 13}'} for n in range(200_000)]
words = collections.Counter(w for row in json.loads(json.dumps(rows)) for w in re.findall(r'\\w+', row['name']))
print(sorted(words.items())[0])";

fn main() {
    let python = std::env::var("PYTHON").unwrap_or_else(|_| "python3.13".into());
    let (workspace, bare) = (Workspace::with_programs(), Workspace::default());
    let install = [
        "-m",
        "pip",
        "install",
        "-q",
        "--target",
        ".",
        "sympy==1.13.3",
    ];
    let mut pip = command(&workspace, &[&[&python[..]], &install[..]].concat());
    assert!(pip.status().unwrap().success(), "{pip:?}");

    let server = Server::start_with(&workspace, Host::Sandbox, &["--mount", ".:ro"]);
    let mut client = server.connect();
    for (what, code, rounds) in [
        ("python -c pass", "pass", 101),
        ("import sympy", "import sympy", 11),
        ("a loop over integers", LOOP, 5),
        ("dictionaries, JSON and patterns", OBJECTS, 5),
    ] {
        workspace.write("code", code);
        let mut in_session = || assert_eq!(client.run(r#"python -c "$(< code)""#)["status"], 0);
        let mut natively = job(&workspace, &[&python, "-c", code]);
        compare(what, "native", rounds, [&mut in_session, &mut natively]);
    }
    let once = |workspace, script| job(workspace, &["tellin", "--sandbox", "-c", script]);
    let (mut whole, mut natively) = (
        once(&workspace, "python -c pass"),
        job(&workspace, &[&python, "-c", "pass"]),
    );
    compare(
        "python -c pass, with a new sandbox",
        "native",
        101,
        [&mut whole, &mut natively],
    );
    let (mut with, mut without) = (once(&workspace, "true"), once(&bare, "true"));
    compare(
        "--sandbox -c true",
        "no programs installed",
        301,
        [&mut with, &mut without],
    );
}
