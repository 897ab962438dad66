//! Puts the guest's data in a new memory, sharing the pages that it does not write to.
//!
//! wasmtime would first copy all of it into a file in memory, which is a fifth of a short run. So the first guest of a
//! process is handed a spare copy straight from the binary, and only later ones need that file.

const START: usize = include!(concat!(env!("OUT_DIR"), "/image_start.rs"));

macro_rules! data {
    () => {
        *include_bytes!(concat!(env!("OUT_DIR"), "/image.bin"))
    };
}

static DATA: [u8; data!().len()] = data!();

/// `memory` is the whole of one that wasmtime has just made, as a mapping of its own.
pub fn place_in(memory: &mut [u8]) -> std::io::Result<()> {
    let place = &mut memory[START..][..DATA.len()];
    #[cfg(target_os = "linux")]
    if mapping::move_spare(place)? || mapping::map_shared(place)? {
        return Ok(());
    }
    place.copy_from_slice(&DATA);
    Ok(())
}

/// Each way returns whether the system offers it.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "system calls that load the guest")]
mod mapping {
    use super::DATA;
    use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
    use rustix::mm::{self, MapFlags, MremapFlags, ProtFlags};
    use std::fs::File;
    use std::io::{self, Write};
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicBool, Ordering};

    const PAGE: usize = 4096;

    #[repr(C, align(4096))]
    struct Aligned([u8; data!().len()]);

    /// Being mutable, it shares its address with nothing. No reference to it is ever made.
    static mut SPARE: Aligned = Aligned(data!());
    static IS_SPARE_TAKEN: AtomicBool = AtomicBool::new(false);

    pub fn move_spare(place: &mut [u8]) -> io::Result<bool> {
        if rustix::param::page_size() != PAGE || IS_SPARE_TAKEN.swap(true, Ordering::Relaxed) {
            return Ok(false);
        }
        let (spare, target, len) = (&raw mut SPARE, place.as_mut_ptr().cast(), place.len());
        // SAFETY: both are whole pages of that length. This is the only use of the spare, and `place` is borrowed
        // mutably and stays mapped for reading and writing.
        unsafe { mm::mremap_fixed(spare.cast(), len, len, MremapFlags::MAYMOVE, target) }?;
        Ok(true)
    }

    fn sealed_copy() -> io::Result<File> {
        let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
        let mut file = File::from(memfd_create("tellin-guest", flags)?);
        file.write_all(&DATA)?;
        fcntl_add_seals(
            &file,
            SealFlags::GROW | SealFlags::SHRINK | SealFlags::WRITE,
        )?;
        Ok(file)
    }

    pub fn map_shared(place: &mut [u8]) -> io::Result<bool> {
        static SHARED: LazyLock<io::Result<File>> = LazyLock::new(sealed_copy);
        let Ok(file) = &*SHARED else {
            return Ok(false);
        };
        let (target, len) = (place.as_mut_ptr().cast(), place.len());
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: `place` is whole pages, is borrowed mutably, and stays mapped for reading and writing.
        unsafe {
            mm::mmap(
                target,
                len,
                access,
                MapFlags::PRIVATE | MapFlags::FIXED,
                file,
                0,
            )
        }?;
        Ok(true)
    }
}
