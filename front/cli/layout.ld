/* The system maps code 64 KiB at a time, and each time costs a fault. So what every start runs comes first, then the rest
   of the shell, and the utilities and servers stay apart. A pattern that no longer matches only loses its gain. */
SECTIONS {
    .text.start : {
        *crt1.o(.text .text.*) *crtbegin*.o(.text .text.*)
        *(.text.main .text._ZN6tellin4main* .text._ZN6tellin3run* .text._ZN6tellin8dispatch* .text._ZN6tellin9arguments*)
        *(.text._ZN6tellin7sandbox* .text._ZN6tellin8settings* .text._ZN6tellin11native_host* .text._ZN6tellin*prompts* .text._ZN6tellin*is_command*)
        *(.text._ZN12tellin_agent5entry* .text._ZN12tellin_agent4mode* .text._ZN13tellin_native6worker4once* .text.*6worker9new_shell*)
        *(.text.*tellin_native_os* .text._ZN9tellin_os4file* .text.*finish_now* .text._ZN3nix3sys4stat* .text.*with_nix_path*)
        *(.text.*__rdl_* .text.*__rust_*alloc* .text.*7raw_vec* .text.*7CString* .text.*4CStr* .text.*slice..Concat* .text.*foldhash*)
        *(.text.*3std3env* .text.*3std3sys3env* .text.*3std3sys4args* .text.*thread_local*destructors* .text.*8Timespec* .text.*10SystemTime*)
        *(.text.*std_detect* .text.*core_arch* .text.*slice6memchr* .text._ZN6memchr4arch6x86_64*memchr*)
        *(.text.*tellin_text6string* .text.*tellin_text..string* .text.*tellin_text8encoding* .text.*tellin_text5bytes*)
        *(.text.*tellin_syntax6cursor* .text._ZN13tellin_syntax6parser* .text._ZN13tellin_syntax5words* .text.*tellin_syntax4tree*)
        *(.text.*drop_in_place*tellin_syntax* .text.*drop_in_place*tellin_shell..code* .text.*drop_in_place*tellin_shell..run*)
        *(.text.*tellin_syntax..cursor..Lines* .text.*tellin_syntax..cursor..Dialect* .text.*Surroundings* .text.*6Braces2of*)
        *(.text._ZN12tellin_shell7compile* .text._ZN12tellin_shell4code* .text._ZN12tellin_shell9variables* .text._ZN12tellin_shell7options*)
        *(.text.*tellin_shell12command_line* .text.*tellin_shell7startup* .text.*tellin_shell9embedding* .text.*tellin_shell11script_text*)
        *(.text.*tellin_shell3run6script* .text.*tellin_shell3run5traps* .text.*5go_on* .text.*run_without_waiting* .text.*9note_last*)
        *(.text.*tellin_shell5shell* .text.*tellin_shell6access8switches* .text.*tellin_shell6access11environment* .text.*assign_with_care*)
        *(.text.*8maintain* .text.*tellin_shell7process9directory* .text.*change_level* .text.*tellin_shell6values* .text.*looks_like_pattern*)

        *(.text.*tellin_shell* .text.*tellin_syntax* .text.*tellin_native* .text.*3std3sys* .text.*6memchr4arch* .text.*memchr?*memmem*)
    }
} INSERT BEFORE .text;
