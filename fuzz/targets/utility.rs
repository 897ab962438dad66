//! Runs a utility in a fresh machine. The input is its program, a NUL, and its data.

pub fn run(command: &str, input: &[u8]) {
    let (program, data) = input.split_at(memchr::memchr(0, input).unwrap_or(input.len()));
    let builder = tellin_machine::Shell::builder()
        .file("program", program)
        .file("data", data.get(1..).unwrap_or(b"a b\n1 2\n"));
    // A utility that never yields outlives this, and the fuzzer reports a timeout.
    builder
        .build()
        .unwrap()
        .run(&*format!("timeout -s KILL 0.02 {command} > /dev/null 2>&1"))
        .unwrap();
}
