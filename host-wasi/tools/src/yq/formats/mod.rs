//! Documents from and to text.

mod comments;
pub mod json;
pub mod rows;
pub mod toml;
pub mod yaml_reader;
pub mod yaml_writer;
