//! What the lines of tools' output mean. To teach the summariser a tool, add rules here.
//!
//! A pattern is tried at the start of each line, and can look a few lines ahead through `\n`. The first rule that
//! matches wins, so the general ones come last. `{FILE}` stands for any file name, and `{PLACE}` for a name with an
//! extension and a line number. The group `name` picks out a test's name.

use super::python;
use super::rules::Extent::{Indented, Paragraph, Spaced, Traceback, Unfamiliar, Until};
use super::rules::Role::*;
use super::rules::{Lead, Rule, rule};

pub const FILE: &str = r"(?:[A-Za-z]:)?[^\s:(\[][^:\n(]*";
pub const PLACE: &str = r"(?:[A-Za-z]:)?[\w./\\@~+\x80-\xff-]*\.[A-Za-z]\w*(?::\d+(?::\d+)?|\(\d+(?:, ?\d+)*\)|:\[\d+,\d+\])";

/// Lines that belong to the diagnostic before them, however they are indented.
pub const CONTINUATION: &str = concat!(
    r" *\d* *(\||│|:)( |$)|> *\d+ \||.*\n[ \t]*[~^][~^ -]*$|[ \t]*[~^][~^ -]*$|(note|help|hint|Hint|Caused by)\b",
    r"|{FILE}(:\d+)+: (note|info): |In file included from .*(\n +from .*)*\n.*: note: ",
    r"|\[(ERROR|WARNING)\] {2,}\S|>>> |compilation terminated",
);

/// A line shortly before a failure that names the test or step which it belongs to.
pub const CAPTION: &str = r"# \S.*\nnot ok|[ \[=*#>-]*(?i:test( ?case)?|scenario|running|executing|starting|step)\b.*[\w\]]";

/// Lines of a failure that say nothing.
pub const FILLER: &str = concat!(
    r"[ \t]*$|E? *(([-=_~*#]|⎯|─) ?){20,}$|E *$| *\|$| *(---|\.\.\.)$| *--- PASS|=== (RUN|PAUSE|CONT|NAME)| *duration_ms:",
    r"|note: (run with `RUST_BACKTRACE|Some details are omitted)| *= help: for further information",
    r"|In file included from | +from \S+:\d+[:,]$",
);

/// Frames and notes in other people's code. What is indented under them goes too.
pub const FOREIGN: &str = concat!(
    r#" *File "(<frozen |[^"\n]*/(site-packages|dist-packages|lib/python[\d.]+)/)"#,
    r"|(<frozen |\S*/(site-packages|dist-packages|lib/python[\d.]+)/).*: in \S+$",
    r"|[ \t]*(at |❯ )?.*(\bnode:[a-z_/]+|/node_modules/\S*):\d+:\d+\)?( \{)?$| *at .*\((<anonymous>|native)\)$",
    r"|[ \t]+at (java\.base/|java\.|jdk[.\w]*[./]|sun\.|org\.junit\.|org\.apache\.maven\.|org\.gradle\.|junit\.)",
    r"| +\d+: +(0x\w+ - )?<?(std::|core::|test::|alloc::|__rust|rust_begin)|(testing|runtime)[./]\S*\(.*\n\t|created by testing",
    r"|/(usr/(local/)?(include|lib)|Library|Applications)/\S*: +(note:|required from|In instantiation|In substitution)",
);

pub const RULES: &[Rule] = &[
    // Tests that passed and steps that went well, whatever their names say.
    rule(Outcome, r"ok +\t\S|OK( \(.*\))?$|# (pass|tests) \d|ℹ (pass|tests) \d"),
    rule(Routine, r".* \.\.\. +(ok|ignored|skipped|expected failure)\b|\S+::.* (PASSED|SKIPPED|XFAIL|XPASS)( |$)"),
    rule(Routine, r" *(✓|✔|√|○|↓|﹣|▶|ok|PASS|PASSED|SKIP|SKIPPED|XFAIL)[ :]| *not ok .*# (?i:todo|skip)| *# Subtest"),
    rule(Routine, r" *(=== (RUN|PAUSE|CONT|NAME)|--- (PASS|SKIP))|\[ +(RUN|OK|(?i:pass(ed)?)) +\] \S+( \(|$)|\[(OK|PASS)\]"),
    rule(Routine, r" *Start +\d+: | *\d+/\d+ Test +#\d+: .*(Passed|\*\*\*Skipped|\(Disabled\)) +[\d.]+ sec"),
    rule(Routine, r" +(Compiling|Checking|Downloaded|Downloading|Fresh|CC|CXX|LD|AR) +\S|\[[ \d/%]+\] (Building|Linking|Built) "),
    rule(Routine, r"(\S*[/-])?(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-\d+)? +-|make(\[\d+\])?: (Entering|Leaving) "),
    // rustc, cargo and whatever prints as they do.
    rule(Consequence, r"error: (could not compile|(doc)?test (run )?failed|aborting due|\d+ targets? failed|build failed)"),
    rule(Routine, r"warning: (.* generated \d+ warning|\d+ warnings? emitted|build failed)|For more information about"),
    rule(Error, r"error(\[.*\])?: .*\n *(-->|┌─) ").through(Paragraph),
    rule(Warning, r"warning(\[.*\])?: .*\n *(-->|┌─) ").through(Paragraph),
    rule(Located, r"\S.*\n *(-->|┌─) {PLACE}").through(Paragraph),
    rule(Test, r"---- .+ std(out|err) ----$").through(Until(r"---- .+ ----$|failures:$")),
    rule(Mention, r"test (?P<name>.+) \.\.\. FAILED"),
    rule(Mention, r" +FAIL \[.*\] .* (?P<name>\S+)$"),
    rule(Total, r"test result: "),
    rule(Crash, r" *thread '.*' .*(panicked at|has overflowed)").through(Until(r"$|test |thread '|FAILED$")),
    // pytest.
    rule(Routine, r"=+ PASSES =+$").through(Until(r"=+ .* =+$")),
    rule(Routine, r"_+ coverage: |=+ (FAILURES|ERRORS|warnings summary|short test summary info) =+$"),
    rule(Test, r"_+ [^_ \n].* _+$").through(Until(r"(_+ [^_ \n].* _+|=+ .* =+)$|\d+ (failed|passed).* in [\d.]+s"))
        .condensed(python::condense_pytest),
    rule(Mention, r"(FAILED|ERROR) \S+\.py(::\w+)*?(::(?P<name>\w+(\[.*\])?))?( - .*)?$"),
    rule(Mention, r"\S+::(?P<name>[^:\s].*?) (FAILED|ERROR)( |$)"),
    rule(Total, r"(=+ )?\d+ (failed|passed|errors?)\b.* in [\d.]+s"),
    rule(Warning, r"(.* \.\.\. [.sxEF]*| *)\S+:\d+: \w*Warning: ").through(Indented),
    // unittest and Python.
    rule(Test, r"={20,}\n(FAIL|ERROR|UNEXPECTED SUCCESS): ").through(Until(r"={20,}$|-{20,}\nRan \d"))
        .condensed(python::without_carets),
    rule(Mention, r" *(?P<name>\S+).* \.\.\. (FAIL|ERROR)$"),
    rule(Total, r"FAILED \((failures|errors)="),
    rule(Crash, r"[ +]*(Exception Group )?Traceback \(most recent call last\):").through(Traceback)
        .condensed(python::without_carets),
    rule(Context, r#"  File ".*", line \d+$"#).through(Indented),
    // jest, vitest and Node's own runner.
    rule(Routine, r" *● Console$|✖ failing tests:|(⎯)+ Failed "),
    rule(Test, r" *● \S").through(Until(r" {0,2}\S")),
    rule(Test, r" FAIL  .* (>|\[) ").through(Until(r"⎯| FAIL | Test Files")),
    rule(Test, r"test at {PLACE}\n✖ ").through(Until(r"test at |[\w>#$]")),
    rule(Total, r"Tests: +\d| +Tests +\d|(#|ℹ) fail \d"),
    rule(Tally, r"✖ \d+ problems?"),
    rule(Error, r"(✘|X) \[ERROR\] ").through(Spaced),
    rule(Warning, r"▲ \[WARNING\] ").through(Spaced),
    rule(Mention, r" *(✕|×|✗|✘|✖) +(.* > )?(?P<name>.+?)( \(?[\d.]+ ?m?s\)?)?$").through(Spaced),
    rule(Context, r"(file://)?{PLACE}\n.*\n[ \t]*\^+\n\n?\w*Error").through(Until(r"\w*Error")),
    // TAP, and Perl's diagnostics.
    rule(Routine, r" *not ok .*(\n +.*){1,5}failureType: 'subtestsFailed'").through(Indented),
    rule(Test, r" *not ok\b").through(Until(r" *(ok\b|not ok\b|# Subtest|1\.\.\d|# (tests|Looks like) )|[^\s#]")),
    rule(Crash, r" *# +Failed test\b").through(Until(r" *([^\s#]|# +Failed test\b|# Looks like)")),
    // Go.
    rule(Test, r"--- FAIL: ").through(Until(r"\S")).after(Lead::Since(r"--- |ok |FAIL|PASS|panic")).parts(r" +--- FAIL: "),
    rule(Crash, r"(panic|fatal error): ").through(Until(r"FAIL|exit status|ok  |goroutine \d+ \[(chan|select|sleep|IO)")),
    rule(Error, r"(vet: )?\S+\.go:\d+:\d+: ").through(Indented),
    rule(Crash, r"WARNING: DATA RACE").through(Until(r"={10}")),
    rule(Consequence, r"FAIL(\t.*| +\S+( \(.*s\))?)?$|exit status \d+$"),
    // CTest, GoogleTest, CMake and make.
    rule(Test, r" *\d+/\d+ Test +#\d+: .*\*\*\*").through(Until(r" +Start +\d+:| *\d+/\d+ Test|\d+% tests")),
    rule(Mention, r"\t *\d+ - (?P<name>\S+) \((Failed|SEGFAULT|Timeout|Subprocess|Not Run|ILLEGAL|NUMERICAL)"),
    rule(Total, r"\d+% tests passed"),
    rule(Plain, r"{PLACE}: Failure$"),
    rule(Test, r"\[  FAILED  \] .* \(\d+ ms\)$").after(Lead::Since(r"\[ RUN ")),
    rule(Mention, r"\[  FAILED  \] (?P<name>\S+\.[^\s,]+)"),
    rule(Error, r"CMake Error\b").through(Spaced),
    rule(Warning, r"CMake (Deprecation )?Warning\b").through(Spaced),
    rule(Consequence, r"g?make(\[\d+\])?: (\*\*\* \[|Target .* not remade)|ninja: build stopped|FAILED: \S+\.o\b"),
    rule(Crash, r"g?make(\[\d+\])?: \*\*\* |\S+:\d+: \*\*\* "),
    rule(Mention, r"(FAIL|ERROR|XPASS): (?P<name>\S+)( - .*)?$"),
    // JUnit under Maven and Gradle.
    rule(Test, r"(\[ERROR\] )?.*Time elapsed: [\d.]+ s(ec)? +<<< (FAILURE|ERROR)!$").through(Until(r"\[[A-Z]+\]|Results")),
    rule(Total, r"(\[\w+\] )?Tests run: \d+, +Failures: \d+(, Errors: \d+, Skipped: \d+)?$"),
    rule(Consequence, r"\[ERROR\] *($|Failed to execute goal|-> \[Help|To see the full|Re-run Maven|For more inf|\[Help)"),
    rule(Test, r"\S+ > .+ FAILED$").through(Indented),
    // Linkers and sanitizers.
    rule(Consequence, r"collect2: error|\S+: error: linker command failed|cc1\S*: (all|some) warnings being treated"),
    rule(Context, r"\S*ld: .*: in function "),
    rule(Error, r".*: (undefined reference to|multiple definition of) |\S*ld(\.\w+)?: (cannot find|error:) ").through(Indented),
    rule(Error, r"Undefined symbols for architecture|duplicate symbol ").through(Indented),
    rule(Crash, r"(==\d+==(ERROR|WARNING)|WARNING): \w+Sanitizer").through(Until(r"SUMMARY: |Shadow bytes")),
    rule(Outcome, r"SUMMARY: \w+Sanitizer").through(Until(r"[^ \nS]|==\d+==")),
    rule(Crash, r"==\d+== (Invalid |Conditional jump|Use of uninit|Mismatched |Syscall param|.* lost in loss record)")
        .through(Until(r"==\d+== *$")),
    // eslint and others that list problems under a file's name.
    rule(Error, r" +\d+:\d+ +(error|✖|×) ").after(Lead::Heading),
    rule(Warning, r" +\d+:\d+ +(warning|⚠|‼) ").after(Lead::Heading),
    // gcc, clang, tsc, javac, mypy and others that put a place before a severity.
    rule(Hint, r"{FILE}: In substitution of ").through(Until(r"$|.*: note: |In file|g?make|.*: (In|At) ")),
    rule(Context, r"{FILE}: (In|At) .*:$|{FILE}(:\d+)+: +(required|recursively required|in (constexpr )?expansion) "),
    rule(Context, r"In file included from | +(inlined )?from .*:\d+[:,]$|# \S+/\S+( \[.*\])?$"),
    rule(Error, r" *{FILE}((:\d+)+|\(\d+(, ?\d+)*\)) ?:? +(- |\[)?(?i:(fatal |syntax |parse |runtime )?error)\b").through(Spaced),
    rule(Warning, r" *{FILE}((:\d+)+|\(\d+(, ?\d+)*\)) ?:? +(- |\[)?(?i:warning)\b").through(Spaced),
    rule(Error, r"(\[(?i:error)\]|e:|ERROR:?|ERROR in|(?i:error):) +(file://)?{PLACE}|error TS\d+: ").through(Indented),
    rule(Warning, r"(\[(?i:warn|warning)\]|w:|WARNING:?) +(file://)?{PLACE}").through(Indented),
    // General rules, for tools that nothing above knows.
    rule(Located, r"In {FILE} line \d+:$").through(Paragraph),
    rule(Located, r"Diff in {FILE}(:\d+| at line \d+):$").through(Until(r"[^ +\n-]")),
    rule(Plain, r"{FILE}(:\d+)+: (note|info): |{PLACE}:? +(?i:.*\b(pass|passed|ok))$"),
    rule(Routine, r"{PLACE}: +(?i:success|pass|passed|ok)\b").through(Indented),
    rule(Located, r"{PLACE}(: *| +)\S").through(Indented),
    rule(Crash, r"  \d+\) \S").through(Until(r" {0,2}\d+\)? \S|[A-Za-z>]")),
    rule(Crash, r"(Exception in thread |Uncaught |Unhandled )|([a-z_]\w*\.)*\w*(Error|Exception)( \[\w+\])?: ").through(Spaced),
    rule(Tally, r"(?i).{0,60}\b(\d+ (tests? |checks? |specs? |examples? )?(failed|failing|failures?|errors?|passed|passing)|(failed|failures|errors|passed) *[:=] *\d+)\b"),
    rule(Crash, r" *(\S+: )?(?i:(fatal )?error|fatal)(\[.*\])?: ").through(Unfamiliar),
    rule(Warning, r" *(\S+: |\(node:\d+\) (\[\w+\] )?)?(warning|\w*Warning|WARNING)(\[.*\])?: ").through(Indented),
    rule(Crash, r"\[error\] ").through(Until(r"[^\[]|\[[^e]")),
    rule(Plain, r".{0,40}\b(INFO|DEBUG|TRACE|NOTICE)\b"),
    rule(Alarm, r".*(\b(FAIL|FAILED|FAILURE|ERROR|FATAL|PANIC|CRITICAL|CRASH|CRASHED|MISMATCH|TIMEOUT)\b|ERR!|❌|\b(?i:level)\W+(?i:error|fatal)\b)").through(Unfamiliar),
    rule(Alarm, r".*(Segmentation fault|core dumped|Assertion .* failed|command not found)").through(Unfamiliar),
    rule(Notice, r"\[warn(ing)?\] |.*\b(WARN|WARNING|npm warn|(?i:deprecated))\b").through(Indented),
    rule(Hint, r"--- .*\n\+\+\+ ").through(Until(r"[^ +@\n\\-]|--- .*\n\+\+\+ ")),
    rule(Hint, r"\d+\) \S|[ \t]+{PLACE}(:| +)|.* at \S+ line \d+").through(Unfamiliar),
    rule(
        Hint,
        concat!(
            r"(?i)(.*[\s\[(:])?(error|fail|fails|failed|failure|fatal|panic|exception|aborted|assertion|denied|refused",
            r"|not found|no such|cannot|can't|could not|unable to|timed out|mismatch|expected|undefined|invalid|killed)",
            r"([\s\]):,!]|\.?$)",
        ),
    )
    .through(Unfamiliar),
];
