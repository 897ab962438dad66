//! What the last command left: `$?`, `$_` and `PIPESTATUS`.

use crate::values::Str;

#[derive(Clone)]
pub struct LastCommand {
    pub status: i32,
    pub argument: Str,
    /// The status of the last substitution in the command that is running.
    pub substitution: Option<i32>,
    /// Empty if the last pipeline had one stage, whose status is `lone_stage`.
    stages: Vec<i32>,
    /// Negative until a command has run.
    lone_stage: i32,
}

impl LastCommand {
    pub const NONE: Self = Self {
        status: 0,
        argument: Str::EMPTY,
        substitution: None,
        stages: Vec::new(),
        lone_stage: -1,
    };

    /// For a pipeline of one command.
    #[inline(always)]
    pub fn ended_with(&mut self, status: i32) {
        (self.status, self.lone_stage) = (status, status);
        self.stages.clear();
    }

    pub fn set_stage_statuses(&mut self, statuses: Vec<i32>) {
        self.stages = statuses;
    }

    pub fn stage_statuses(&self) -> impl Iterator<Item = i32> {
        let lone = (self.stages.is_empty() && self.lone_stage >= 0).then_some(self.lone_stage);
        self.stages.iter().copied().chain(lone)
    }
}
