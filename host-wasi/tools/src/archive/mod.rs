//! Compressed files and archives.

pub mod compress;
mod decode;
mod deflate;
mod encode;
pub mod format;
pub mod tar;
mod unpack;
pub mod zip;
