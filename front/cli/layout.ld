/* Keeps what a native shell runs apart from the utilities and servers, so that a start maps fewer pages. */
SECTIONS {
    .text.start : {
        *(.text.main .text._ZN6tellin[0-9]* .text._ZN12tellin_agent5entry* .text.*tellin_native*)
        *(.text.*7raw_vec* .text.*7CString* .text.*slice..Concat* .text.*foldhash* .text.*6memchr4arch* .text.*memchr?*memmem*)
        *(.text.*3std3env* .text.*3std3sys* .text.*std_detect* .text.*core_arch*)
        *(.text.*tellin_shell* .text.*tellin_syntax*)
    }
} INSERT BEFORE .text;
