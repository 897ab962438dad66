//! `memcmp`, which comparing slices calls. The one that Rust supplies takes a byte at a time.
#![allow(unsafe_code, reason = "this is the guest's ABI")]

const WORD: usize = size_of::<u64>();

/// # Safety
///
/// Both must point to `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, len: usize) -> i32 {
    let mut at = 0;
    // SAFETY: every read lies within the first `len` bytes.
    unsafe {
        let word = |start: *const u8, at| start.add(at).cast::<u64>().read_unaligned();
        while len - at >= WORD && word(left, at) == word(right, at) {
            at += WORD;
        }
        while at < len {
            let difference = i32::from(*left.add(at)) - i32::from(*right.add(at));
            if difference != 0 {
                return difference;
            }
            at += 1;
        }
    }
    0
}
