//! Every function that a program may import, and the method of [`Process`] that answers it.

use super::Process;
use super::memory::{Address, Span};
use tellin_os::{Errno, Fd, Result};

pub struct Import {
    pub module: &'static str,
    pub name: &'static str,
    parameters: &'static [&'static [bool]],
}

impl Import {
    /// For each parameter, whether it is an `i64` rather than an `i32`.
    pub fn parameter_widths(&self) -> impl Iterator<Item = bool> {
        self.parameters.iter().copied().flatten().copied()
    }

    /// An errno, as an `i32`.
    pub fn has_result(&self) -> bool {
        self.name != "proc_exit"
    }
}

trait Argument: Sized {
    const WIDTHS: &[bool];
    fn take(args: &mut dyn Iterator<Item = u64>) -> Self;
}

macro_rules! numbers {
    ($($kind:ty),*) => {$(
        impl Argument for $kind {
            const WIDTHS: &[bool] = &[size_of::<$kind>() == 8];
            fn take(args: &mut dyn Iterator<Item = u64>) -> Self {
                args.next().unwrap_or_default() as Self
            }
        }
    )*};
}

numbers!(i32, u32, i64, u64);

impl Argument for Span {
    const WIDTHS: &[bool] = &[false, false];
    fn take(args: &mut dyn Iterator<Item = u64>) -> Self {
        Self {
            at: u32::take(args),
            len: u32::take(args),
        }
    }
}

macro_rules! imports {
    ($($module:literal { $($name:ident($($kind:ty),*) $(.$wait:tt)?;)* })*) => {
        pub const IMPORTS: &[Import] = &[$($(Import {
            module: $module,
            name: stringify!($name),
            parameters: &[$(<$kind>::WIDTHS),*],
        },)*)*];

        #[allow(non_camel_case_types, reason = "these are the imports' names")]
        #[derive(Clone, Copy)]
        enum Name {
            $($($name,)*)*
        }

        impl Process {
            pub(super) async fn dispatch(&mut self, import: u16, args: &[u64]) -> Result<()> {
                const NAMES: &[Name] = &[$($(Name::$name,)*)*];
                let args = &mut args.iter().copied();
                match NAMES.get(usize::from(import)).ok_or(Errno::Unsupported)? {
                    $($(Name::$name => self.$name($(<$kind>::take(args)),*) $(.$wait)?,)*)*
                }
            }
        }
    };
}

imports! {
    "wasi_snapshot_preview1" {
        args_get(Address, Address);
        args_sizes_get(Address, Address);
        environ_get(Address, Address);
        environ_sizes_get(Address, Address);
        clock_res_get(u32, Address);
        clock_time_get(u32, u64, Address);
        fd_advise(Fd, u64, u64, u32);
        fd_allocate(Fd, u64, u64);
        fd_close(Fd);
        fd_datasync(Fd);
        fd_fdstat_get(Fd, Address);
        fd_fdstat_set_flags(Fd, u32);
        fd_fdstat_set_rights(Fd, u64, u64);
        fd_filestat_get(Fd, Address);
        fd_filestat_set_size(Fd, u64);
        fd_filestat_set_times(Fd, u64, u64, u32);
        fd_pread(Fd, Span, u64, Address).await;
        fd_prestat_get(Fd, Address);
        fd_prestat_dir_name(Fd, Span);
        fd_pwrite(Fd, Span, u64, Address).await;
        fd_read(Fd, Span, Address).await;
        fd_readdir(Fd, Span, u64, Address);
        fd_renumber(Fd, Fd);
        fd_seek(Fd, i64, u32, Address);
        fd_sync(Fd);
        fd_tell(Fd, Address);
        fd_write(Fd, Span, Address).await;
        path_create_directory(Fd, Span);
        path_filestat_get(Fd, u32, Span, Address);
        path_filestat_set_times(Fd, u32, Span, u64, u64, u32);
        path_link(Fd, u32, Span, Fd, Span);
        path_open(Fd, u32, Span, u32, u64, u64, u32, Address).await;
        path_readlink(Fd, Span, Span, Address);
        path_remove_directory(Fd, Span);
        path_rename(Fd, Span, Fd, Span);
        path_symlink(Span, Fd, Span);
        path_unlink_file(Fd, Span);
        poll_oneoff(Address, Address, u32, Address).await;
        proc_exit(i32);
        proc_raise(u32);
        sched_yield();
        random_get(Span).await;
        sock_accept(Fd, u32, Address);
        sock_recv(Fd, Span, u32, Address, Address);
        sock_send(Fd, Span, u32, Address);
        sock_shutdown(Fd, u32);
    }
    // The header host-wasi/python/posix/include/tellin.h declares these.
    "tellin" {
        open(Fd, Span, u32, u32, Address).await;
        stat(Fd, Span, u32, Address);
        access(Fd, Span, u32);
        mkdir(Fd, Span, u32);
        mkfifo(Fd, Span, u32);
        chmod(Fd, Span, u32);
        chown(Fd, Span, u32, i32, i32);
        space(Fd, Span, Address);
        chdir(Fd, Span);
        getcwd(Span, Address);
        umask(u32, Address);
        list(Fd, Span, u64, Address);
        inherit_descriptors();
        pipe(Address);
        dup(Fd, Fd, Address);
        dup2(Fd, Fd);
        inheritable(Fd, i32, Address);
        lock_file(Fd, u32, u32).await;
        lock_range(Fd, Address, u32).await;
        terminal_size(Fd, Address);
        terminal_mode(Fd, i32, Address);
        identity(i32, Address);
        set_group(i32, i32);
        begin_child(Address);
        abandon_child();
        exec(Span, Span, Span);
        wait(i32, u32, Address).await;
        limit(u32, Address, Address);
        times(Address);
        kill(i32, i32);
        disposition(i32, i32, Address);
        take_signal(Address);
        flag_signals(Address, u32);
        alarm(Address, Address);
        zone(Span, i64, Address).await;
        system_name(u32, Span, Address);
        explain(u32, Span, Address);
    }
}
