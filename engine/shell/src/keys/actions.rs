//! The functions of the line editor under readline's names, and the keys that they have at first.

macro_rules! actions {
    ($($action:ident $name:literal [$($editing:literal)*] [$($vi_command:literal)*])*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action {
            $($action),*
        }

        pub(super) const ACTIONS: &[Row] =
            &[$(Row { action: Action::$action, name: $name, editing: &[$($editing),*], vi_command: &[$($vi_command),*] }),*];
    };
}

pub(super) struct Row {
    pub action: Action,
    pub name: &'static str,
    /// Its keys in emacs mode. Vi's insert mode has those of them that do not take Escape for Meta.
    pub editing: &'static [&'static str],
    pub vi_command: &'static [&'static str],
}

actions! {
    Abort "abort" ["\x07"] ["\x07"]
    Accept "accept-line" ["\n" "\r"] ["\n" "\r"]
    BackwardChar "backward-char" ["\x02" "\x1b[D" "\x1bOD"] ["h" "\x08" "\x7f" "\x1b[D" "\x1bOD"]
    BackwardDeleteChar "backward-delete-char" ["\x08" "\x7f"] []
    BackwardKillLine "backward-kill-line" ["\x18\x7f"] []
    BackwardKillWord "backward-kill-word" ["\x1b\x08" "\x1b\x7f"] []
    BackwardWord "backward-word" ["\x1bb" "\x1b[1;3D" "\x1b[1;5D"] []
    BeginningOfHistory "beginning-of-history" ["\x1b<"] ["G"]
    BeginningOfLine "beginning-of-line" ["\x01" "\x1b[H" "\x1bOH" "\x1b[1~"] ["0" "\x1b[H" "\x1bOH" "\x1b[1~"]
    Paste "bracketed-paste-begin" ["\x1b[200~"] ["\x1b[200~"]
    CapitalizeWord "capitalize-word" ["\x1bc"] []
    ClearDisplay "clear-display" ["\x1b\x0c"] []
    ClearScreen "clear-screen" ["\x0c"] ["\x0c"]
    Complete "complete" ["\t"] []
    DeleteChar "delete-char" ["\x04" "\x1b[3~"] ["\x04" "\x1b[3~"]
    DigitArgument "digit-argument"
        ["\x1b0" "\x1b1" "\x1b2" "\x1b3" "\x1b4" "\x1b5" "\x1b6" "\x1b7" "\x1b8" "\x1b9"]
        ["1" "2" "3" "4" "5" "6" "7" "8" "9"]
    DowncaseWord "downcase-word" ["\x1bl"] []
    EditAndExecute "edit-and-execute-command" ["\x18\x05"] ["v"]
    EmacsMode "emacs-editing-mode" [] ["\x05"]
    EndOfHistory "end-of-history" ["\x1b>"] []
    EndOfLine "end-of-line" ["\x05" "\x1b[F" "\x1bOF" "\x1b[4~"] ["$" "\x1b[F" "\x1bOF" "\x1b[4~"]
    ExchangePointAndMark "exchange-point-and-mark" ["\x18\x18"] []
    ForwardChar "forward-char" ["\x06" "\x1b[C" "\x1bOC"] ["l" " " "\x1b[C" "\x1bOC"]
    ForwardSearch "forward-search-history" ["\x13"] ["\x13" "?"]
    ForwardWord "forward-word" ["\x1bf" "\x1b[1;3C" "\x1b[1;5C"] []
    ExpandHistory "history-expand-line" ["\x1b^"] []
    PrefixSearchBackward "history-search-backward" [] []
    PrefixSearchForward "history-search-forward" [] []
    SubstringSearchBackward "history-substring-search-backward" [] []
    SubstringSearchForward "history-substring-search-forward" [] []
    InsertComment "insert-comment" ["\x1b#"] ["#"]
    InsertLastArgument "insert-last-argument" [] []
    KillLine "kill-line" ["\x0b"] ["D" "\x0b"]
    KillRegion "kill-region" [] []
    KillWholeLine "kill-whole-line" [] []
    KillWord "kill-word" ["\x1bd" "\x1b[3;5~"] []
    MagicSpace "magic-space" [] []
    MenuComplete "menu-complete" [] []
    MenuCompleteBackward "menu-complete-backward" ["\x1b[Z"] []
    NextHistory "next-history" ["\x0e" "\x1b[B" "\x1bOB"] ["j" "+" "\x0e" "\x1b[B" "\x1bOB"]
    PossibleCompletions "possible-completions" ["\x1b?" "\x1b="] ["="]
    PreviousHistory "previous-history" ["\x10" "\x1b[A" "\x1bOA"] ["k" "-" "\x10" "\x1b[A" "\x1bOA"]
    QuotedInsert "quoted-insert" ["\x16"] []
    Redraw "redraw-current-line" [] []
    ReverseSearch "reverse-search-history" ["\x12"] ["\x12" "/"]
    RevertLine "revert-line" ["\x1br"] ["U"]
    SelfInsert "self-insert" [] []
    SetMark "set-mark" ["\0" "\x1b "] []
    ShellBackwardKillWord "shell-backward-kill-word" [] []
    ShellBackwardWord "shell-backward-word" ["\x1b\x02"] []
    ShellForwardWord "shell-forward-word" ["\x1b\x06"] []
    ShellKillWord "shell-kill-word" ["\x1b\x04"] []
    TabInsert "tab-insert" [] []
    TransposeChars "transpose-chars" ["\x14"] []
    TransposeWords "transpose-words" ["\x1bt"] []
    Undo "undo" ["\x1f" "\x18\x15"] ["u"]
    FilenameRubout "unix-filename-rubout" [] []
    LineDiscard "unix-line-discard" ["\x15"] ["\x15"]
    WordRubout "unix-word-rubout" ["\x17"] ["\x17"]
    UpcaseWord "upcase-word" ["\x1bu"] []
    ViAppendAtEnd "vi-append-eol" [] ["A"]
    ViAppend "vi-append-mode" [] ["a"]
    ViChangeCase "vi-change-case" [] ["~"]
    ViChangeChar "vi-change-char" [] ["r"]
    ViChangeTo "vi-change-to" [] ["c" "C"]
    ViCharSearch "vi-char-search" [] ["f" "F" "t" "T" ";" ","]
    ViDelete "vi-delete" [] ["x"]
    ViDeleteTo "vi-delete-to" [] ["d"]
    ViMode "vi-editing-mode" [] []
    ViEndWord "vi-end-word" [] ["e" "E"]
    ViFirstPrint "vi-first-print" [] ["^"]
    ViInsertAtStart "vi-insert-beg" [] ["I"]
    ViInsert "vi-insertion-mode" [] ["i"]
    ViCommandMode "vi-movement-mode" [] ["\x1b"]
    ViNextWord "vi-next-word" [] ["w" "W"]
    ViPreviousWord "vi-prev-word" [] ["b" "B"]
    ViPut "vi-put" [] ["p" "P"]
    ViRedo "vi-redo" [] ["."]
    ViRubout "vi-rubout" [] ["X"]
    ViSubstitute "vi-subst" [] ["s" "S"]
    ViYankTo "vi-yank-to" [] ["y" "Y"]
    Yank "yank" ["\x19"] []
    YankLastArgument "yank-last-arg" ["\x1b." "\x1b_"] []
    YankNthArgument "yank-nth-arg" ["\x1b\x19"] []
    YankPop "yank-pop" ["\x1by"] []
}

impl Action {
    pub fn all() -> impl Iterator<Item = Self> {
        ACTIONS.iter().map(|row| row.action)
    }

    pub fn named(name: &[u8]) -> Option<Self> {
        Self::all().find(|action| action.name().as_bytes().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        ACTIONS[self as usize].name
    }
}
