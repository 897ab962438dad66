#![no_main]

mod utility;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    utility::run(
        "eval 'declare -A m; a=(1 2) x=$(<data) e=$(<program); let \"$e\"; : $((e)) ${a[e]} ${x:e:e}'",
        input,
    );
});
