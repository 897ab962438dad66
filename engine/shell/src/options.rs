//! The options of `set` and `shopt`.

/// Those of `set -o` come first.
#[rustfmt::skip]
const NAMES: [&str; 84] = [
    "allexport", "braceexpand", "emacs", "errexit", "errtrace", "functrace", "hashall", "histexpand", "history",
    "ignoreeof", "interactive-comments", "keyword", "monitor", "noclobber", "noexec", "noglob", "nolog", "notify",
    "nounset", "onecmd", "physical", "pipefail", "posix", "privileged", "verbose", "vi", "xtrace", "autocd",
    "assoc_expand_once", "cdable_vars", "cdspell", "checkhash", "checkjobs", "checkwinsize", "cmdhist", "compat31",
    "compat32", "compat40", "compat41", "compat42", "compat43", "compat44", "complete_fullquote", "direxpand",
    "dirspell", "dotglob", "execfail", "expand_aliases", "extdebug", "extglob", "extquote", "failglob",
    "force_fignore", "globasciiranges", "globskipdots", "globstar", "gnu_errfmt", "histappend", "histreedit",
    "histverify", "hostcomplete", "huponexit", "inherit_errexit", "interactive_comments", "lastpipe", "lithist",
    "localvar_inherit", "localvar_unset", "login_shell", "mailwarn", "no_empty_cmd_completion", "nocaseglob",
    "nocasematch", "noexpand_translation", "nullglob", "patsub_replacement", "progcomp", "progcomp_alias",
    "promptvars", "restricted_shell", "shift_verbose", "sourcepath", "varredir_close", "xpg_echo",
];
const SET_COUNT: usize = 27;

#[rustfmt::skip]
const DEFAULTS: [&str; 16] = [
    "braceexpand", "hashall", "interactive-comments", "checkwinsize", "cmdhist", "complete_fullquote", "extquote",
    "force_fignore", "globasciiranges", "globskipdots", "hostcomplete", "interactive_comments",
    "patsub_replacement", "progcomp", "promptvars", "sourcepath",
];

/// In the order of `$-`.
const LETTERS: [(u8, Opt); 19] = [
    (b'a', Opt::known("allexport")),
    (b'b', Opt::known("notify")),
    (b'e', Opt::known("errexit")),
    (b'f', Opt::known("noglob")),
    (b'h', Opt::known("hashall")),
    (b'k', Opt::known("keyword")),
    (b'm', Opt::known("monitor")),
    (b'n', Opt::known("noexec")),
    (b'p', Opt::known("privileged")),
    (b't', Opt::known("onecmd")),
    (b'u', Opt::known("nounset")),
    (b'v', Opt::known("verbose")),
    (b'x', Opt::known("xtrace")),
    (b'B', Opt::known("braceexpand")),
    (b'C', Opt::known("noclobber")),
    (b'E', Opt::known("errtrace")),
    (b'H', Opt::known("histexpand")),
    (b'P', Opt::known("physical")),
    (b'T', Opt::known("functrace")),
];

/// The version of bash that is followed unless `BASH_COMPAT` names an older one: 52 for 5.2.
pub const OWN_LEVEL: u8 = 52;
const LEVEL_OPTIONS: [(u8, Opt); 7] = [
    (31, Opt::known("compat31")),
    (32, Opt::known("compat32")),
    (40, Opt::known("compat40")),
    (41, Opt::known("compat41")),
    (42, Opt::known("compat42")),
    (43, Opt::known("compat43")),
    (44, Opt::known("compat44")),
];
/// The level is kept in the top byte of the options.
const LEVEL_SHIFT: u32 = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Set,
    Shopt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opt(usize);

impl Opt {
    pub const ALLEXPORT: Self = Self::known("allexport");
    pub const BRACEEXPAND: Self = Self::known("braceexpand");
    pub const EMACS: Self = Self::known("emacs");
    pub const VI: Self = Self::known("vi");
    pub const ERREXIT: Self = Self::known("errexit");
    pub const ERRTRACE: Self = Self::known("errtrace");
    pub const FUNCTRACE: Self = Self::known("functrace");
    pub const HASHALL: Self = Self::known("hashall");
    pub const HISTEXPAND: Self = Self::known("histexpand");
    pub const HISTORY: Self = Self::known("history");
    pub const IGNOREEOF: Self = Self::known("ignoreeof");
    pub const KEYWORD: Self = Self::known("keyword");
    pub const MONITOR: Self = Self::known("monitor");
    pub const NOCLOBBER: Self = Self::known("noclobber");
    pub const NOEXEC: Self = Self::known("noexec");
    pub const NOGLOB: Self = Self::known("noglob");
    pub const NOUNSET: Self = Self::known("nounset");
    pub const ONECMD: Self = Self::known("onecmd");
    pub const PHYSICAL: Self = Self::known("physical");
    pub const PIPEFAIL: Self = Self::known("pipefail");
    pub const POSIX: Self = Self::known("posix");
    pub const VERBOSE: Self = Self::known("verbose");
    pub const XTRACE: Self = Self::known("xtrace");
    pub const AUTOCD: Self = Self::known("autocd");
    pub const CDABLE_VARS: Self = Self::known("cdable_vars");
    pub const DOTGLOB: Self = Self::known("dotglob");
    pub const EXECFAIL: Self = Self::known("execfail");
    pub const EXPAND_ALIASES: Self = Self::known("expand_aliases");
    pub const EXTDEBUG: Self = Self::known("extdebug");
    pub const EXTGLOB: Self = Self::known("extglob");
    pub const EXTQUOTE: Self = Self::known("extquote");
    pub const FAILGLOB: Self = Self::known("failglob");
    pub const GLOBSKIPDOTS: Self = Self::known("globskipdots");
    pub const GLOBSTAR: Self = Self::known("globstar");
    pub const INHERIT_ERREXIT: Self = Self::known("inherit_errexit");
    pub const LASTPIPE: Self = Self::known("lastpipe");
    pub const LOCALVAR_INHERIT: Self = Self::known("localvar_inherit");
    pub const LOCALVAR_UNSET: Self = Self::known("localvar_unset");
    pub const LOGIN_SHELL: Self = Self::known("login_shell");
    pub const NOCASEGLOB: Self = Self::known("nocaseglob");
    pub const NOCASEMATCH: Self = Self::known("nocasematch");
    pub const NULLGLOB: Self = Self::known("nullglob");
    pub const PATSUB_REPLACEMENT: Self = Self::known("patsub_replacement");
    pub const PROMPTVARS: Self = Self::known("promptvars");
    pub const CHECKHASH: Self = Self::known("checkhash");
    pub const SHIFT_VERBOSE: Self = Self::known("shift_verbose");
    pub const SOURCEPATH: Self = Self::known("sourcepath");
    pub const VARREDIR_CLOSE: Self = Self::known("varredir_close");
    pub const ASSOC_EXPAND_ONCE: Self = Self::known("assoc_expand_once");
    pub const CDSPELL: Self = Self::known("cdspell");
    pub const CHECKJOBS: Self = Self::known("checkjobs");
    pub const GNU_ERRFMT: Self = Self::known("gnu_errfmt");
    pub const HUPONEXIT: Self = Self::known("huponexit");
    pub const PRIVILEGED: Self = Self::known("privileged");
    pub const RESTRICTED_SHELL: Self = Self::known("restricted_shell");
    const COMMENTS: [Self; 2] = [
        Self::known("interactive-comments"),
        Self::known("interactive_comments"),
    ];
    pub const XPG_ECHO: Self = Self::known("xpg_echo");

    /// Fails to compile if there is no such option.
    const fn known(name: &str) -> Self {
        let mut index = 0;
        while !NAMES[index].eq_ignore_ascii_case(name) {
            index += 1;
        }
        Self(index)
    }

    pub fn all(family: Family) -> impl Iterator<Item = Self> {
        if family == Family::Set {
            0..SET_COUNT
        } else {
            SET_COUNT..NAMES.len()
        }
        .map(Self)
    }

    pub fn named(family: Family, name: &[u8]) -> Option<Self> {
        Self::all(family).find(|option| option.name().as_bytes() == name)
    }

    pub fn lettered(letter: u8) -> Option<Self> {
        LETTERS
            .iter()
            .find(|entry| entry.0 == letter)
            .map(|entry| entry.1)
    }

    pub fn name(self) -> &'static str {
        NAMES[self.0]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options(u128);

impl Options {
    pub const DEFAULT: Self = {
        let (mut bits, mut index) = ((OWN_LEVEL as u128) << LEVEL_SHIFT, 0);
        while index < DEFAULTS.len() {
            bits |= 1 << Opt::known(DEFAULTS[index]).0;
            index += 1;
        }
        Self(bits)
    };

    #[inline]
    pub fn has(self, option: Opt) -> bool {
        self.0 >> option.0 & 1 == 1
    }

    pub fn set(&mut self, option: Opt, on: bool) {
        let was_on = self.has(option);
        self.set_bit(option, on);
        match option {
            _ if Opt::COMMENTS.contains(&option) => Opt::COMMENTS
                .into_iter()
                .for_each(|twin| self.set_bit(twin, on)),
            _ if let Some(&(level, _)) = LEVEL_OPTIONS
                .iter()
                .find(|entry| entry.1 == option && on != was_on) =>
            {
                self.set_level(if on { level } else { OWN_LEVEL });
            }
            Opt::EMACS if on => self.set(Opt::VI, false),
            Opt::VI if on => self.set(Opt::EMACS, false),
            Opt::POSIX if on => {
                for implied in [
                    Opt::EXPAND_ALIASES,
                    Opt::INHERIT_ERREXIT,
                    Opt::SHIFT_VERBOSE,
                ] {
                    self.set(implied, true);
                }
            }
            Opt::EXTDEBUG => [Opt::ERRTRACE, Opt::FUNCTRACE]
                .into_iter()
                .for_each(|implied| self.set(implied, on)),
            _ => {}
        }
    }

    /// As [`Self::set`], for an option that no other is tied to.
    #[inline]
    pub fn set_bit(&mut self, option: Opt, on: bool) {
        self.0 = self.0 & !(1 << option.0) | u128::from(on) << option.0;
    }

    #[inline]
    pub fn level(self) -> u8 {
        (self.0 >> LEVEL_SHIFT) as u8
    }

    pub fn set_level(&mut self, level: u8) {
        self.0 = self.0 & !(0xff << LEVEL_SHIFT) | u128::from(level) << LEVEL_SHIFT;
        LEVEL_OPTIONS
            .into_iter()
            .for_each(|(own, option)| self.set_bit(option, own == level));
    }

    pub fn letters(self) -> Vec<u8> {
        LETTERS
            .iter()
            .filter(|entry| self.has(entry.1))
            .map(|entry| entry.0)
            .collect()
    }

    /// As in `SHELLOPTS`.
    pub fn enabled_names(self, family: Family) -> String {
        Opt::all(family)
            .filter(|&option| self.has(option))
            .map(Opt::name)
            .collect::<Vec<_>>()
            .join(":")
    }
}
