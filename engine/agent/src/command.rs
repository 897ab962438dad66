//! How an added command is declared, started and ended.

use crate::call::{Call, Failure, Outcome};
use crate::table::wire;
use tellin_os::{STDOUT, Task};
use tellin_shell::{Shell, Str};
use tellin_text::options::{Arguments, OptionError, Order};

type Body = for<'a> fn(&'a mut Shell, &'a Call) -> Task<'a, Outcome<i32>>;

pub struct AddedCommand {
    pub name: &'static str,
    /// A line of usage, a summary, and the lines that declare its options.
    pub help: &'static str,
    body: Body,
    order: Option<Order>,
    trouble: Option<i32>,
}

/// A name, its help, and a function of the call, or with `with_shell` of the shell and the call.
macro_rules! command {
    ($name:literal, $help:expr, with_shell $body:path) => {
        $crate::command::AddedCommand::new($name, $help, |shell, call| Box::pin($body(shell, call)))
    };
    ($name:literal, $help:expr, $body:path) => {
        $crate::command::AddedCommand::new($name, $help, |_, call| Box::pin($body(call)))
    };
}

pub(crate) use command;

impl AddedCommand {
    pub const fn new(name: &'static str, help: &'static str, body: Body) -> Self {
        Self {
            name,
            help,
            body,
            order: Some(Order::Anywhere),
            trouble: None,
        }
    }

    pub const fn options_first(self) -> Self {
        Self {
            order: Some(Order::OptionsFirst),
            ..self
        }
    }

    /// Every argument is an operand, except a lone `--help`.
    pub const fn unparsed(self) -> Self {
        Self {
            order: None,
            ..self
        }
    }

    /// The status for all its own errors, in place of 1, and 2 for a wrong call.
    pub const fn failing_with(self, trouble: i32) -> Self {
        Self {
            trouble: Some(trouble),
            ..self
        }
    }

    /// `words` leave out its name. Reports any failure, and gives the status either way.
    pub async fn run(&self, shell: &mut Shell, mut call: Call, words: &[Str]) -> i32 {
        let words: Vec<_> = words.iter().map(|word| word.to_vec()).collect();
        let parsed = match self.order {
            Some(order) => Arguments::parse(self.help, order, &words),
            None => Arguments::only_operands(words),
        };
        let outcome = match parsed {
            Ok(arguments) => {
                call.arguments = arguments;
                (self.body)(shell, &call).await
            }
            Err(OptionError::Help) => self.print_help(&call).await,
            Err(error) => Err(Failure::Usage(error.to_string())),
        };
        match outcome {
            Ok(status) => status,
            Err(failure) => self.report(&call, failure).await,
        }
    }

    async fn print_help(&self, call: &Call) -> Outcome<i32> {
        call.os
            .write_all(STDOUT, format!("{}\n", self.help).as_bytes())
            .await?;
        Ok(0)
    }

    async fn report(&self, call: &Call, failure: Failure) -> i32 {
        let (status, message) = match failure {
            Failure::Usage(message) => (self.trouble.unwrap_or(2), Some(message)),
            Failure::Fatal(message) => (self.trouble.unwrap_or(1), Some(message)),
            Failure::Status(status) => (status, None),
        };
        if let Some(message) = message {
            call.warn(message).await;
        }
        if call.feeds_table() {
            let _ = call
                .os
                .write_all(STDOUT, wire::failure_line(status).as_bytes())
                .await;
        }
        status
    }
}
