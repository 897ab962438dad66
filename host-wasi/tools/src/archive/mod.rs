//! Compressed files and archives.

mod deflate;
pub mod gzip;
pub mod tar;
mod unpack;
pub mod zip;
