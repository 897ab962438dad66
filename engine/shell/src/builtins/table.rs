//! Every builtin, sorted by name.

use super::*;
use crate::shell::{Body, Builtin, Traits};

/// `informed` is `later` for a function that takes the [`Extras`].
macro_rules! body {
    (now $function:path) => {
        Body::Now($function)
    };
    (declaring $function:path) => {
        Body::Declaring($function)
    };
    (later $function:path) => {
        Body::Later(|shell, args, _| Box::pin($function(shell, args)))
    };
    (informed $function:path) => {
        Body::Later(|shell, args, extras| Box::pin($function(shell, args, extras)))
    };
}

macro_rules! builtins {
    ($($name:literal $kind:ident $function:path [$($flag:ident)*] $usage:literal $summary:literal)*) => {
        pub static BUILTINS: &[Builtin] = &[$(Builtin {
            name: $name,
            body: body!($kind $function),
            traits: Traits::empty()$(.union(Traits::$flag))*,
            usage: $usage,
            summary: $summary,
        }),*];
    };
}

builtins! {
    "." later control::source [SPECIAL] "filename [arguments]" "Run a file's commands in this shell."
    ":" now control::succeed [SPECIAL CONTAINED] "" "Do nothing, successfully."
    "[" now test::bracket [CONTAINED] "arg... ]" "Test files, text and numbers."
    "alias" now aliases::alias [] "[-p] [name[=value] ... ]" "Define or show aliases."
    "bg" now jobs::bg [] "[job_spec ...]" "Let stopped jobs go on in the background."
    "bind" later bind::bind []
        "[-lpsvPSVX] [-m keymap] [-f filename] [-q name] [-u name] [-r keyseq] [-x keyseq:shell-command] [keyseq:readline-function or readline-command]"
        "Show or change the keys and settings of the line editor."
    "break" now control::leave_loop [SPECIAL CONTAINED] "[n]" "Leave n enclosing loops."
    "builtin" informed lookup::builtin [] "[shell-builtin [arg ...]]" "Run a builtin, even if a function has its name."
    "caller" now control::caller [CONTAINED PRINTS] "[expr]" "Show where the running function was called."
    "cd" now directories::cd [MOVES PRINTS] "[-L|[-P [-e]] [-@]] [dir]" "Change the working directory."
    "command" informed lookup::command [] "[-pVv] command [arg ...]" "Run a builtin or program, or say what a name means."
    "compgen" later completion::compgen []
        "[-abcdefgjksuv] [-o option] [-A action] [-G globpat] [-W wordlist] [-F function] [-C command] [-X filterpat] [-P prefix] [-S suffix] [word]"
        "Print the completions of a word."
    "complete" now completion::complete []
        "[-abcdefgjksuv] [-pr] [-DEI] [-o option] [-A action] [-G globpat] [-W wordlist] [-F function] [-C command] [-X filterpat] [-P prefix] [-S suffix] [name ...]"
        "Say how a command's arguments are completed."
    "compopt" now completion::compopt [] "[-o|+o option] [-DEI] [name ...]" "Change the options of a completion."
    "continue" now control::leave_loop [SPECIAL CONTAINED] "[n]" "Start the next round of the nth enclosing loop."
    "declare" declaring declare::declare [CONTAINED PRINTS]
        "[-aAfFgiIlnrtux] [name[=value] ...] or declare -p [-aAfFilnrtux] [name ...]"
        "Set or show variables and their attributes."
    "dirs" now directories::dirs [CONTAINED PRINTS] "[-clpv] [+N] [-N]" "Show the directory stack."
    "disown" now jobs::disown [] "[-h] [-ar] [jobspec ... | pid ...]" "Remove jobs from the table."
    "echo" now printf::echo [CONTAINED PRINTS BRIEF] "[-neE] [arg ...]" "Print the arguments."
    "enable" now lookup::enable [] "[-a] [-dnps] [-f filename] [name ...]" "Turn builtins on, or with -n off."
    "eval" later control::eval [SPECIAL] "[arg ...]" "Run the arguments as a script."
    "exec" informed control::exec [SPECIAL] "[-cl] [-a name] [command [argument ...]] [redirection ...]"
        "Replace the shell with a program, or make redirections last."
    "exit" now control::exit [SPECIAL CONTAINED] "[n]" "End the shell with status n."
    "export" declaring declare::export [SPECIAL CONTAINED PRINTS] "[-fn] [name[=value] ...] or export -p"
        "Pass variables or functions to programs."
    "false" now control::fail [CONTAINED] "" "Do nothing, unsuccessfully."
    "fc" later history::fc [] "[-e ename] [-lnr] [first] [last] or fc -s [pat=rep] [command]"
        "List, edit or repeat earlier commands."
    "fg" later jobs::fg [] "[job_spec]" "Bring a job to the foreground."
    "getopts" now getopts::getopts [CONTAINED] "optstring name [arg ...]" "Read the next option of a script or function."
    "hash" now lookup::hash [] "[-lr] [-p pathname] [-dt] [name ...]" "Remember, show or forget where programs are."
    "help" now help::help [] "[-dms] [pattern ...]" "List the builtins, or describe some."
    "history" later history::history []
        "[-c] [-d offset] [n] or history -anrw [filename] or history -ps arg [arg...]"
        "Show or change the list of earlier commands. --table gives the command log as a table."
    "jobs" later jobs::jobs [] "[-lnprs] [jobspec ...] or jobs -x command [args]" "List the jobs."
    "kill" later signals::kill [] "[-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]"
        "Send a signal to processes or jobs."
    "let" now control::evaluate [CONTAINED] "arg [arg ...]" "Evaluate arithmetic. It fails if the last value is 0."
    "local" declaring declare::local [CONTAINED PRINTS] "[option] name[=value] ..." "Make variables that end with the function."
    "logout" now control::exit [] "[n]" "End a login shell."
    "mapfile" later mapfile::mapfile []
        "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] [array]"
        "Read lines into an array."
    "popd" now directories::popd [MOVES PRINTS] "[-n] [+N | -N]" "Remove a directory from the stack."
    "printf" now printf::printf [CONTAINED PRINTS BRIEF] "[-v var] format [arguments]" "Print the arguments in a format."
    "pushd" now directories::pushd [MOVES PRINTS] "[-n] [+N | -N | dir]" "Add a directory to the stack, or rotate it."
    "pwd" now directories::pwd [CONTAINED PRINTS] "[-LP]" "Print the working directory."
    "read" informed read::read [CONTAINED BLOCKS]
        "[-ers] [-a array] [-d delim] [-i text] [-n nchars] [-N nchars] [-p prompt] [-t timeout] [-u fd] [name ...]"
        "Read a line and split it into variables."
    "readarray" later mapfile::mapfile []
        "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] [array]"
        "Read lines into an array."
    "readonly" declaring declare::export [SPECIAL CONTAINED PRINTS] "[-aAf] [name[=value] ...] or readonly -p"
        "Stop variables or functions from changing."
    "return" now control::leave_function [SPECIAL CONTAINED] "[n]" "End a function or sourced file with status n."
    "set" now settings::set [SPECIAL CONTAINED PRINTS] "[-abefhkmnptuvxBCEHPT] [-o option-name] [--] [-] [arg ...]"
        "Set options and positional parameters, or list the variables."
    "shift" now settings::shift [SPECIAL CONTAINED] "[n]" "Drop the first n positional parameters."
    "shopt" now settings::shopt [CONTAINED PRINTS] "[-pqsu] [-o] [optname ...]" "Set or show the shell's further options."
    "source" later control::source [SPECIAL] "filename [arguments]" "Run a file's commands in this shell."
    "suspend" later signals::suspend [] "[-f]" "Stop this shell until it gets SIGCONT."
    "test" now test::test [CONTAINED] "[expr]" "Test files, text and numbers."
    "times" now limits::times [SPECIAL] "" "Show the processor time of the shell and its children."
    "trap" now signals::trap [SPECIAL] "[-lp] [[arg] signal_spec ...]" "Run a command on a signal, or on EXIT, ERR, DEBUG or RETURN."
    "true" now control::succeed [CONTAINED] "" "Do nothing, successfully."
    "type" now lookup::describe [CONTAINED PRINTS] "[-afptP] name [name ...]" "Say what names mean as commands."
    "typeset" declaring declare::declare [CONTAINED PRINTS]
        "[-aAfFgiIlnrtux] name[=value] ... or typeset -p [-aAfFilnrtux] [name ...]"
        "Set or show variables and their attributes."
    "ulimit" now limits::ulimit [] "[-SHabcdefiklmnpqrstuvxPRT] [limit]" "Show or set limits on resources."
    "umask" now limits::umask [] "[-p] [-S] [mode]" "Show or set the permissions that new files lack."
    "unalias" now aliases::unalias [] "[-a] name [name ...]" "Remove aliases."
    "unset" now unset::unset [SPECIAL] "[-f] [-v] [-n] [name ...]" "Remove variables, elements or functions."
    "wait" later wait::wait [] "[-fn] [-p var] [id ...]" "Wait for jobs to end."
}

#[test]
fn the_table_is_sorted_for_searching() {
    assert!(BUILTINS.is_sorted_by_key(|builtin| builtin.name));
}
