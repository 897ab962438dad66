//! Small languages that the shell and its utilities share.
