//! Carries out a client's calls.

use super::link::Link;
use super::read_log::Logs;
use super::{Greeting, draft, schemas, wording};
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};
use tellin_session::DEFAULT_WAIT;
use tokio::sync::{Mutex, RwLock};

/// Where a result has the reply itself, for programs. Clients do not show it to the model.
const REPLY_KEY: &str = "tellin/reply";
const PROGRESS_EVERY: Duration = Duration::from_secs(1);
const MOST_UNHEARD: usize = 32;

type Context = RequestContext<RoleServer>;

/// The reply to a call that was cancelled, which its client has therefore dropped.
struct Unheard {
    /// What the `job` tool gives it for.
    id: String,
    reply: Value,
    is_announced: bool,
}

pub struct Tools {
    link: Link,
    list: Vec<Tool>,
    logs: Logs,
    draft: Option<draft::Terms>,
    /// Every call of the shell shares it, and an apply has it alone.
    calls: RwLock<()>,
    unheard: Mutex<VecDeque<Unheard>>,
}

/// Never ends.
async fn report_progress(context: &Context) -> std::convert::Infallible {
    let (token, started) = (context.meta.get_progress_token(), Instant::now());
    let Some(token) = token else {
        return std::future::pending().await;
    };
    loop {
        tokio::time::sleep(PROGRESS_EVERY).await;
        let seconds = started.elapsed().as_secs_f64();
        let progress = ProgressNotificationParam::new(token.clone(), seconds);
        if !context.ct.is_cancelled() {
            // A client that has gone is noticed elsewhere.
            let message = format!("running for {seconds:.0} s");
            let _ = context
                .peer
                .notify_progress(progress.with_message(message))
                .await;
        }
    }
}

fn result_for(reply: Value, text: String) -> CallToolResult {
    let content = vec![ContentBlock::text(text)];
    let mut result = if reply["status"].is_null() || reply["status"] == 0 {
        CallToolResult::success(content)
    } else {
        CallToolResult::error(content)
    };
    result.meta = Some(MetaObject(JsonObject::from_iter([(
        REPLY_KEY.into(),
        reply,
    )])));
    result
}

impl Tools {
    pub fn new(link: Link, greeting: Greeting, time_limit: Option<Duration>, logs: Logs) -> Self {
        Self {
            link,
            list: schemas::tools(&greeting, time_limit),
            logs,
            draft: greeting.draft,
            calls: RwLock::default(),
            unheard: Mutex::default(),
        }
    }

    /// The arguments are fields of the socket's protocol, which checks their types. Only those of the schema may pass.
    fn fields_for(&self, tool: &str, mut arguments: JsonObject) -> Result<Value, String> {
        let tool = self.list.iter().find(|listed| listed.name == tool);
        let schema = tool
            .map(|tool| Value::Object((*tool.input_schema).clone()))
            .unwrap_or_default();
        arguments.retain(|_, value| !value.is_null());
        let known = schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| &name[..]);
        let known = Vec::from_iter(known);
        if let Some(name) = arguments.keys().find(|name| !known.contains(&&name[..])) {
            return Err(format!(
                "unknown argument {name:.80?}; the arguments are {}",
                known.join(", ")
            ));
        }
        let mut required = schema["required"].as_array().into_iter().flatten();
        if let Some(name) =
            required.find(|name| !arguments.contains_key(name.as_str().unwrap_or_default()))
        {
            return Err(format!("the argument {name} is missing"));
        }
        arguments.remove("description");
        Ok(arguments.into())
    }

    async fn bash(
        &self,
        arguments: JsonObject,
        context: Context,
    ) -> Result<CallToolResult, String> {
        let mut message = self.fields_for("bash", arguments)?;
        if message["wait"].is_null() {
            message["wait"] = DEFAULT_WAIT.as_secs().into();
            // Nobody is expecting a job, so a command that reads its input must find the end of it.
            if message["close_stdin"].is_null() && message["tty"] != true {
                message["close_stdin"] = true.into();
            }
        }
        (message["plain"], message["guarded"]) = (true.into(), true.into());
        self.call(message, String::new(), context).await
    }

    async fn job(&self, arguments: JsonObject, context: Context) -> Result<CallToolResult, String> {
        let mut message = self.fields_for("job", arguments)?;
        message["job"] = message["id"].take();
        if message["wait"].is_null() {
            message["wait"] = DEFAULT_WAIT.as_secs().into();
        }
        let mut unheard = self.unheard.lock().await;
        let place = unheard
            .iter()
            .position(|unheard| message["job"] == unheard.id);
        let earlier = place
            .and_then(|place| unheard.remove(place))
            .map(|unheard| unheard.reply);
        drop(unheard);
        match earlier {
            Some(reply) if reply["job"].is_null() => {
                let text = wording::readable(&reply);
                Ok(result_for(reply, text))
            }
            earlier => {
                let output = earlier.as_ref().and_then(|reply| reply["stdout"].as_str());
                self.call(message, output.unwrap_or_default().into(), context)
                    .await
            }
        }
    }

    /// `earlier_output` is that of the same job, from a call that was cancelled.
    async fn call(
        &self,
        message: Value,
        earlier_output: String,
        context: Context,
    ) -> Result<CallToolResult, String> {
        let (_running, visited) = (self.calls.read().await, message["job"].clone());
        let reply = tokio::select! {
            reply = self.link.ask(message, context.ct.cancelled()) => reply,
            never = report_progress(&context) => match never {},
        };
        let mut reply = reply.map_err(|error| format!("the shell has stopped: {error}"))?;
        reply["id"] = json!(context.id);
        reply["stdout"] = (earlier_output + reply["stdout"].as_str().unwrap_or_default()).into();
        for log in ["stdout_log", "stderr_log"]
            .iter()
            .filter_map(|field| reply[field].as_str())
        {
            self.logs.allow(log);
        }
        let mut unheard = self.unheard.lock().await;
        if context.ct.is_cancelled() {
            let job = reply["job"].as_str().or(visited.as_str()).map(String::from);
            let id = job
                .unwrap_or_else(|| format!("call-{:010x}", RandomState::new().hash_one(()) >> 24));
            unheard.push_front(Unheard {
                id,
                reply,
                is_announced: !visited.is_null(),
            });
            unheard.truncate(MOST_UNHEARD);
            return Err("the call was cancelled".into());
        }
        let mut text = wording::readable(&reply);
        for call in unheard.iter_mut().filter(|call| !call.is_announced) {
            call.is_announced = true;
            text += &wording::cancelled_call(&call.id);
        }
        Ok(result_for(reply, text))
    }

    async fn apply_changes(
        &self,
        draft: draft::Terms,
        arguments: JsonObject,
    ) -> Result<CallToolResult, String> {
        // A caller that names paths must not get the whole draft applied.
        if !arguments.is_empty() {
            return Err("apply_changes takes no arguments".into());
        }
        let _no_call_runs = self.calls.write().await;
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
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.list.clone()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = call.arguments.unwrap_or_default();
        let result = match &*call.name {
            "bash" => self.bash(arguments, context).await,
            "job" => self.job(arguments, context).await,
            "read_log" => self
                .logs
                .read(arguments.into())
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
