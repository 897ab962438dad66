//! The utilities of the virtual host. Each is a [`Program`] that streams, takes any bytes, and gives the results of its
//! GNU namesake.

mod archive;
mod awk;
mod compare;
mod data;
mod files;
mod jq;
mod search;
mod sed;
mod support;
mod system;
mod text;

pub use compare::edits;

use tellin_os::Program;

pub struct Tool {
    pub name: &'static str,
    /// One sentence.
    pub summary: &'static str,
    pub program: Program,
}

macro_rules! tools {
    ($($name:literal => $utility:path,)*) => {
        &[$(Tool { name: $name, summary: $utility.summary(), program: |call| $utility.start($name, call) }),*]
    };
}

/// Every utility, in the order of their names.
pub static TOOLS: &[Tool] = tools! {
    "arch" => system::identity::ARCH,
    "awk" => awk::AWK,
    "b2sum" => data::digest::B2SUM,
    "base32" => data::encode::BASE32,
    "base64" => data::encode::BASE64,
    "basename" => files::names::BASENAME,
    "basenc" => data::encode::BASENC,
    "bc" => data::bc::BC,
    "cat" => files::cat::CAT,
    "chgrp" => files::attributes::CHGRP,
    "chmod" => files::attributes::CHMOD,
    "chown" => files::attributes::CHOWN,
    "cksum" => data::digest::CKSUM,
    "clear" => system::trivial::CLEAR,
    "cmp" => compare::diff::CMP,
    "column" => text::column::COLUMN,
    "comm" => text::combine::COMM,
    "cp" => files::copy::cp::CP,
    "csplit" => files::csplit::CSPLIT,
    "cut" => text::cut::CUT,
    "date" => data::date::DATE,
    "dd" => files::pieces::DD,
    "df" => files::usage::DF,
    "diff" => compare::diff::DIFF,
    "dirname" => files::names::DIRNAME,
    "du" => files::usage::DU,
    "egrep" => search::grep::EGREP,
    "env" => system::env::ENV,
    "envsubst" => text::envsubst::ENVSUBST,
    "expand" => text::margins::EXPAND,
    "expr" => data::expr::EXPR,
    "false" => system::trivial::FALSE,
    "fgrep" => search::grep::FGREP,
    "file" => files::identify::FILE,
    "find" => files::find::FIND,
    "flock" => system::launch::FLOCK,
    "fmt" => text::fmt::FMT,
    "fold" => text::margins::FOLD,
    "gawk" => awk::GAWK,
    "getconf" => system::identity::GETCONF,
    "getopt" => system::getopt::GETOPT,
    "grep" => search::grep::GREP,
    "groups" => system::identity::GROUPS,
    "gunzip" => archive::gzip::GUNZIP,
    "gzip" => archive::gzip::GZIP,
    "hd" => data::dump::hexdump::HD,
    "head" => text::ends::HEAD,
    "hexdump" => data::dump::hexdump::HEXDUMP,
    "hostname" => system::identity::HOSTNAME,
    "iconv" => text::iconv::ICONV,
    "id" => system::identity::ID,
    "install" => files::copy::install::INSTALL,
    "join" => text::combine::JOIN,
    "jq" => jq::JQ,
    "less" => files::cat::LESS,
    "ln" => files::copy::ln::LN,
    "ls" => files::ls::LS,
    "md5sum" => data::digest::MD5SUM,
    "mkdir" => files::create::MKDIR,
    "mkfifo" => files::create::MKFIFO,
    "mktemp" => files::create::MKTEMP,
    "more" => files::cat::MORE,
    "mv" => files::copy::mv::MV,
    "nice" => system::launch::NICE,
    "nl" => text::margins::NL,
    "nohup" => system::launch::NOHUP,
    "nproc" => system::identity::NPROC,
    "numfmt" => data::numfmt::NUMFMT,
    "od" => data::dump::od::OD,
    "paste" => text::combine::PASTE,
    "patch" => compare::patch::PATCH,
    "pgrep" => system::processes::PGREP,
    "pkill" => system::processes::PKILL,
    "printenv" => system::env::PRINTENV,
    "ps" => system::processes::PS,
    "readlink" => files::names::READLINK,
    "realpath" => files::names::REALPATH,
    "rev" => text::reorder::REV,
    "rg" => search::rg::RG,
    "rm" => files::remove::RM,
    "rmdir" => files::remove::RMDIR,
    "sed" => sed::SED,
    "seq" => data::seq::SEQ,
    "setsid" => system::launch::SETSID,
    "sha1sum" => data::digest::SHA1SUM,
    "sha224sum" => data::digest::SHA224SUM,
    "sha256sum" => data::digest::SHA256SUM,
    "sha384sum" => data::digest::SHA384SUM,
    "sha512sum" => data::digest::SHA512SUM,
    "shasum" => data::digest::SHASUM,
    "shuf" => text::reorder::SHUF,
    "sleep" => system::trivial::SLEEP,
    "sort" => text::sort::SORT,
    "split" => files::pieces::SPLIT,
    "stat" => files::stat::STAT,
    "stdbuf" => system::launch::STDBUF,
    "strings" => data::strings::STRINGS,
    "sync" => system::trivial::SYNC,
    "tac" => text::reorder::TAC,
    "tail" => text::ends::TAIL,
    "tar" => archive::tar::TAR,
    "tee" => files::pieces::TEE,
    "touch" => files::attributes::TOUCH,
    "tput" => system::trivial::TPUT,
    "tr" => text::tr::TR,
    "tree" => files::tree::TREE,
    "true" => system::trivial::TRUE,
    "truncate" => files::create::TRUNCATE,
    "tsort" => text::reorder::TSORT,
    "tty" => system::identity::TTY,
    "uname" => system::identity::UNAME,
    "unexpand" => text::margins::UNEXPAND,
    "uniq" => text::uniq::UNIQ,
    "unlink" => files::remove::UNLINK,
    "unzip" => archive::zip::UNZIP,
    "wc" => text::wc::WC,
    "which" => system::launch::WHICH,
    "whoami" => system::identity::WHOAMI,
    "xargs" => files::xargs::XARGS,
    "xxd" => data::dump::xxd::XXD,
    "yes" => system::trivial::YES,
    "zcat" => archive::gzip::ZCAT,
    "zgrep" => search::grep::ZGREP,
    "zip" => archive::zip::ZIP,
};
