//! The tools as a client lists them.

use super::{Greeting, draft};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};
use std::time::Duration;
use tellin_session::{DEFAULT_WAIT, MOST_JOBS};

const BASH: &str = "Runs a bash script in a persistent shell: the directory, variables, functions and background jobs \
carry over between calls, but `exit` and `set -e`, `-u`, `-x` and `pipefail` reach no further than the call. The result has \
stdout and stderr in the order written. Long output keeps its two ends, and names a log that read_log pages through. \
A script that outlasts `wait` is not stopped: it goes on as a job, as if in parentheses, and the result gives its id for \
the job tool. Start a server with wait 0. For a prompt, a REPL, a debugger or an editor, set tty. For builds and tests, set \
smart. Added commands: `search PATTERN [PATH]`, `replace FILE OLD NEW` (OLD must occur once), `write-file [-p] FILE`, \
`read-file FILE --lines A:B`, `explain 'SCRIPT'` (shows what would run), `timeout`.";

const READ_LOG: &str =
    "Pages through a log that a result named, which holds the whole of a command's output.";

const UNTIL: &str = "A regular expression. The result comes as soon as new output matches it";

fn tool(name: &'static str, description: String, required: &[&str], properties: Value) -> Tool {
    let schema = [
        ("type", json!("object")),
        ("properties", properties),
        ("required", json!(required)),
        ("additionalProperties", json!(false)),
    ];
    let schema = JsonObject::from_iter(schema.map(|(key, value)| (key.into(), value)));
    Tool::new(name, description, schema)
}

fn seconds(description: &str, default: Option<Duration>) -> Value {
    let mut schema = json!({ "type": "number", "minimum": 0, "description": description });
    if let Some(default) = default {
        schema["default"] = default.as_secs_f64().into();
    }
    schema
}

fn text(description: &str) -> Value {
    json!({ "type": "string", "description": description })
}

fn flag(description: &str) -> Value {
    json!({ "type": "boolean", "description": description })
}

fn bash(greeting: &Greeting, time_limit: Option<Duration>) -> Tool {
    let properties = json!({
        "command": text("The script to run"),
        "wait": seconds("Seconds until it becomes a job. If this is given, its input stays open", Some(DEFAULT_WAIT)),
        "until": text(UNTIL),
        "timeout": seconds("Seconds until it is killed, even as a job; 0 for never", time_limit),
        "cwd": text("The directory for this call alone"),
        "stdin": text("Its standard input, which is otherwise empty"),
        "close_stdin": flag("No input follows stdin"),
        "tty": flag("Give it a terminal. The result then comes as soon as it waits for input"),
        "smart": flag("Give a verdict and the failures first, and fold the rest"),
        "description": text("Ignored"),
    });
    tool(
        "bash",
        format!("{BASH} {}", greeting.description),
        &["command"],
        properties,
    )
}

fn job() -> Tool {
    let description = format!(
        "Gives a job's output since the last result, and its exit status once it has ended. It can first send the job \
         input or a signal. For a full-screen program it gives the screen. At most {MOST_JOBS} jobs run at once. An id \
         is valid until the exit status has been given, or this server ends, which stops every job."
    );
    let properties = json!({
        "id": text("The job's id, from an earlier result"),
        "wait": seconds("The most seconds to wait for it to end or to ask for input", Some(DEFAULT_WAIT)),
        "until": text(UNTIL),
        "stdin": text("Input to send. End a line with \\n. On a terminal, \\u0003 is Ctrl-C and \\u001b is Escape"),
        "close_stdin": flag("End its input"),
        "signal": text("A signal for all its processes, such as INT, TERM or KILL"),
        "description": text("Ignored"),
    });
    tool("job", description, &["id"], properties)
}

fn read_log() -> Tool {
    let properties = json!({
        "path": text("The log's path"),
        "offset": { "type": "integer", "minimum": 0, "default": 0, "description": "How many lines to skip" },
        "limit": { "type": "integer", "minimum": 1, "default": 400, "description": "How many lines to show" },
        "skip_bytes": { "type": "integer", "minimum": 0, "description": "To go on inside a very long line" },
    });
    tool("read_log", READ_LOG.into(), &["path"], properties)
}

pub fn tools(greeting: &Greeting, time_limit: Option<Duration>) -> Vec<Tool> {
    let acts = |title: &str| {
        let marks = ToolAnnotations::with_title(title).read_only(false);
        marks.destructive(true).idempotent(false)
    };
    let reads = ToolAnnotations::with_title("Read a log").read_only(true);
    let mut list = vec![
        bash(greeting, time_limit)
            .annotate(acts("Run a script").open_world(greeting.is_open_world)),
        job().annotate(acts("Follow a job").open_world(greeting.is_open_world)),
        read_log().annotate(reads.open_world(false)),
    ];
    if greeting.draft.as_ref().is_some_and(|draft| draft.may_apply) {
        let apply = tool("apply_changes", draft::APPLY_CHANGES.into(), &[], json!({}));
        list.push(apply.annotate(acts("Apply the changes").open_world(false)));
    }
    list
}
