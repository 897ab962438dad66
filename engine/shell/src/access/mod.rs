//! Reads and assigns variables by the shell's rules: through references, with attributes, and computed.

mod assign;
mod computed;
mod describe;
mod environment;
mod references;
mod switches;
