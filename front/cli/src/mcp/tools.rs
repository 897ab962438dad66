//! The tools that a client sees.

use super::read_log::Logs;
use super::{Greeting, draft};
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Deserialize;
use serde_json::{Value, json};
use std::io;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::Mutex;

const BASH: &str = "Runs a bash script in a persistent shell: the directory, variables, functions and background jobs \
carry over between calls. Nothing can prompt, and there is no terminal. Long output keeps its two ends, and names a log \
that read_log pages through. `cmd &` writes to a log and returns at once. Added commands: `search PATTERN [PATH]`, \
`replace FILE OLD NEW` (OLD must occur once), `write-file [-p] FILE`, `read-file FILE --lines A:B`, `explain 'SCRIPT'` \
(shows what would run), `timeout`. For builds and tests, set smart.";

const READ_LOG: &str =
    "Pages through a log that a bash result named, which holds the whole of its output.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BashArguments {
    command: String,
    timeout: Option<f64>,
    stdin: Option<String>,
    smart: Option<bool>,
}

struct Link {
    replies: Lines<BufReader<OwnedReadHalf>>,
    requests: OwnedWriteHalf,
}

pub struct Tools {
    link: Mutex<Link>,
    list: Vec<Tool>,
    time_limit: Duration,
    logs: Logs,
    draft: Option<draft::Terms>,
}

fn tool(name: &'static str, description: String, required: &[&str], properties: Value) -> Tool {
    let schema = [
        ("type", json!("object")),
        ("properties", properties),
        ("required", json!(required)),
    ];
    Tool::new(
        name,
        description,
        JsonObject::from_iter(schema.map(|(key, value)| (key.into(), value))),
    )
}

impl Link {
    async fn send(&mut self, message: Value) -> io::Result<()> {
        self.requests
            .write_all(format!("{message}\n").as_bytes())
            .await
    }

    async fn ask(
        &mut self,
        request: Value,
        cancelled: impl Future<Output = ()>,
    ) -> io::Result<Value> {
        let id = request["id"].clone();
        self.send(request).await?;
        let line = tokio::select! {
            line = self.replies.next_line() => line,
            () = cancelled => {
                self.send(json!({ "cancel": true, "id": id })).await?;
                self.replies.next_line().await
            }
        };
        Ok(serde_json::from_str(
            &line?.ok_or(io::ErrorKind::UnexpectedEof)?,
        )?)
    }
}

/// A reply as a model reads it best: the output, and then whatever was out of the ordinary.
fn readable(reply: &Value) -> String {
    let (status, mut text) = (&reply["status"], String::new());
    let mut add = |heading: &str, body: &str| {
        if !body.is_empty() {
            text.extend([heading, body, if body.ends_with('\n') { "" } else { "\n" }]);
        }
    };
    add("", reply["stdout"].as_str().unwrap_or_default());
    add("[stderr]\n", reply["stderr"].as_str().unwrap_or_default());
    if reply["timed_out"] == true {
        text += &format!("[timed out: exit status {status}]\n");
    } else if *status != 0 || text.is_empty() {
        text += &format!("[exit status {status}]\n");
    }
    text + &draft::changes_of_call(reply)
}

impl Tools {
    pub fn new(
        link: UnixStream,
        Greeting { description, draft }: Greeting,
        time_limit: Duration,
        logs: Logs,
    ) -> Self {
        let bash = json!({
            "command": { "type": "string", "description": "The script to run" },
            "timeout": { "type": "number", "default": time_limit.as_secs_f64(), "description": "Seconds until it is stopped" },
            "stdin": { "type": "string", "description": "Its standard input, which is otherwise empty" },
            "smart": { "type": "boolean", "description": "Give a verdict and the failures first, and fold the rest" },
        });
        let read_log = json!({
            "path": { "type": "string", "description": "The log's path" },
            "offset": { "type": "integer", "minimum": 0, "default": 0, "description": "How many lines to skip" },
            "limit": { "type": "integer", "minimum": 1, "default": 400, "description": "How many lines to show" },
            "skip_bytes": { "type": "integer", "minimum": 0, "description": "To go on inside a very long line" },
        });
        let mut list = vec![
            tool("bash", format!("{BASH} {description}"), &["command"], bash),
            tool("read_log", READ_LOG.into(), &["path"], read_log)
                .annotate(ToolAnnotations::new().read_only(true)),
        ];
        if draft.as_ref().is_some_and(|draft| draft.may_apply) {
            let marks = ToolAnnotations::new().read_only(false).destructive(true);
            list.push(
                tool("apply_changes", draft::APPLY_CHANGES.into(), &[], json!({})).annotate(marks),
            );
        }
        let (replies, requests) = link.into_split();
        Self {
            link: Mutex::new(Link {
                replies: BufReader::new(replies).lines(),
                requests,
            }),
            list,
            time_limit,
            logs,
            draft,
        }
    }

    async fn bash(
        &self,
        arguments: Value,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResult, String> {
        let BashArguments {
            command,
            timeout,
            stdin,
            smart,
        } = serde_json::from_value(arguments).map_err(|error| error.to_string())?;
        let timeout = timeout.unwrap_or(self.time_limit.as_secs_f64());
        let request = json!({ "id": context.id, "command": command, "timeout": timeout, "stdin": stdin, "smart": smart });
        let mut link = self.link.lock().await;
        if context.ct.is_cancelled() {
            return Err("the call was cancelled before it started".into());
        }
        let reply = link.ask(request, context.ct.cancelled()).await;
        let reply = reply.map_err(|error| format!("the shell has stopped: {error}"))?;
        ["stdout_log", "stderr_log"]
            .iter()
            .filter_map(|field| reply[field].as_str())
            .for_each(|log| self.logs.allow(log));
        let content = vec![ContentBlock::text(readable(&reply))];
        let mut result = if reply["status"] == 0 {
            CallToolResult::success(content)
        } else {
            CallToolResult::error(content)
        };
        result.structured_content = Some(reply);
        Ok(result)
    }

    async fn apply_changes(
        &self,
        draft: draft::Terms,
        arguments: Value,
    ) -> Result<CallToolResult, String> {
        // A caller that names paths must not get the whole draft applied.
        if arguments != json!({}) {
            return Err("apply_changes takes no arguments".into());
        }
        let _no_call_runs = self.link.lock().await;
        let applied = tokio::task::spawn_blocking(move || draft.apply())
            .await
            .map_err(|error| error.to_string())?;
        Ok(CallToolResult::success(vec![ContentBlock::text(applied?)]))
    }
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        let config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("tellin", env!("CARGO_PKG_VERSION")));
        match &self.draft {
            Some(draft) => config.with_instructions(draft.instructions()),
            None => config,
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.list.clone()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = Value::Object(call.arguments.unwrap_or_default());
        let result = match &*call.name {
            "bash" => self.bash(arguments, context).await,
            "read_log" => self
                .logs
                .read(arguments)
                .map(|page| CallToolResult::success(vec![ContentBlock::text(page)])),
            "apply_changes"
                if let Some(draft) = self.draft.clone().filter(|draft| draft.may_apply) =>
            {
                self.apply_changes(draft, arguments).await
            }
            other => {
                return Err(ErrorData::invalid_params(
                    format!("there is no tool {other:?}"),
                    None,
                ));
            }
        };
        Ok(result
            .unwrap_or_else(|message| CallToolResult::error(vec![ContentBlock::text(message)]))
            .into())
    }
}
