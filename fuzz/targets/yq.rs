#![no_main]

mod utility;

libfuzzer_sys::fuzz_target!(|input: &[u8]| utility::run("yq --from-file program data", input));
