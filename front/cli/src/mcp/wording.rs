//! A reply as a model reads it best: the output, and then whatever was out of the ordinary.

use super::draft;
use serde_json::Value;

pub fn readable(reply: &Value) -> String {
    let mut text = String::new();
    // The streams are merged, so only tellin's own refusals are in the second.
    for output in ["stdout", "stderr"].map(|field| reply[field].as_str().unwrap_or_default()) {
        text += output;
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
    }
    let (status, is_of_job) = (&reply["status"], reply["waiting_for_input"].is_boolean());
    if let Some(job) = reply["job"].as_str() {
        text += &if reply["waiting_for_input"] == true {
            format!("[waiting for input: answer with the job tool, id {job}, and stdin]\n")
        } else {
            let seconds = reply["duration_ms"].as_u64().unwrap_or(0) / 1000;
            format!("[still running after {seconds} s: follow it with the job tool, id {job}]\n")
        };
    } else if reply["timed_out"] == true {
        text += &format!("[timed out: exit status {status}]\n");
    } else if *status != 0 || text.is_empty() || is_of_job {
        text += &format!("[exit status {status}]\n");
    }
    text + &draft::changes_of_call(reply)
}

pub fn cancelled_call(id: &str) -> String {
    format!("[a call was cancelled: the job tool gives its output, with id {id}]\n")
}
