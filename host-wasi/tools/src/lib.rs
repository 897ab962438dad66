//! The utilities of the virtual host. Each is a [`Program`] that streams, takes any bytes, and gives the results of its
//! GNU namesake.

mod archive;
mod awk;
mod compare;
mod data;
mod ed;
mod files;
mod jq;
mod search;
mod sed;
mod support;
mod system;
mod text;
mod yq;

pub use compare::edits;
/// For programs that are crates of their own.
pub use support::{dates::parse_date, options as declared};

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
    "bunzip2" => archive::compress::BUNZIP2,
    "bzcat" => archive::compress::BZCAT,
    "bzip2" => archive::compress::BZIP2,
    "cat" => files::cat::CAT,
    "chgrp" => files::attributes::CHGRP,
    "chmod" => files::attributes::CHMOD,
    "chown" => files::attributes::CHOWN,
    "cksum" => data::digest::CKSUM,
    "clear" => system::trivial::CLEAR,
    "cmp" => compare::cmp::CMP,
    "column" => text::column::COLUMN,
    "comm" => text::comm_join::COMM,
    "cp" => files::copy::cp::CP,
    "csplit" => files::csplit::CSPLIT,
    "cut" => text::cut::CUT,
    "date" => data::date::DATE,
    "dd" => files::dd::DD,
    "df" => files::df::DF,
    "diff" => compare::diff::DIFF,
    "diff3" => compare::diff3::DIFF3,
    "dirname" => files::names::DIRNAME,
    "du" => files::du::DU,
    "ed" => ed::ED,
    "egrep" => search::grep::EGREP,
    "env" => system::env::ENV,
    "envsubst" => text::envsubst::ENVSUBST,
    "expand" => text::tabs::EXPAND,
    "expr" => data::expr::EXPR,
    "factor" => data::factor::FACTOR,
    "false" => system::trivial::FALSE,
    "fgrep" => search::grep::FGREP,
    "file" => files::file::FILE,
    "find" => files::find::FIND,
    "flock" => system::launch::FLOCK,
    "fmt" => text::fmt::FMT,
    "fold" => text::fold::FOLD,
    "gawk" => awk::GAWK,
    "getconf" => system::identity::GETCONF,
    "getopt" => system::getopt::GETOPT,
    "grep" => search::grep::GREP,
    "groups" => system::identity::GROUPS,
    "gunzip" => archive::compress::GUNZIP,
    "gzip" => archive::compress::GZIP,
    "hd" => data::dump::hexdump::HD,
    "head" => text::head_tail::HEAD,
    "hexdump" => data::dump::hexdump::HEXDUMP,
    "hostname" => system::identity::HOSTNAME,
    "iconv" => text::iconv::ICONV,
    "id" => system::identity::ID,
    "install" => files::copy::install::INSTALL,
    "join" => text::comm_join::JOIN,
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
    "nl" => text::nl::NL,
    "nohup" => system::launch::NOHUP,
    "nproc" => system::identity::NPROC,
    "numfmt" => data::numfmt::NUMFMT,
    "od" => data::dump::od::OD,
    "paste" => text::paste::PASTE,
    "patch" => compare::patch::PATCH,
    "pgrep" => system::processes::PGREP,
    "pkill" => system::processes::PKILL,
    "pr" => text::pr::PR,
    "printenv" => system::env::PRINTENV,
    "ps" => system::processes::PS,
    "readlink" => files::names::READLINK,
    "realpath" => files::names::REALPATH,
    "rev" => text::rev::REV,
    "rg" => search::rg::RG,
    "rm" => files::remove::RM,
    "rmdir" => files::remove::RMDIR,
    "sdiff" => compare::sdiff::SDIFF,
    "sed" => sed::SED,
    "seq" => data::seq::SEQ,
    "setsid" => system::launch::SETSID,
    "sha1sum" => data::digest::SHA1SUM,
    "sha224sum" => data::digest::SHA224SUM,
    "sha256sum" => data::digest::SHA256SUM,
    "sha384sum" => data::digest::SHA384SUM,
    "sha512sum" => data::digest::SHA512SUM,
    "shasum" => data::digest::SHASUM,
    "shuf" => text::shuf::SHUF,
    "sleep" => system::trivial::SLEEP,
    "sort" => text::sort::SORT,
    "split" => files::split::SPLIT,
    "stat" => files::stat::STAT,
    "stdbuf" => system::launch::STDBUF,
    "strings" => data::strings::STRINGS,
    "sum" => data::digest::SUM,
    "sync" => system::trivial::SYNC,
    "tac" => text::tac::TAC,
    "tail" => text::head_tail::TAIL,
    "tar" => archive::tar::TAR,
    "tee" => files::tee::TEE,
    "time" => system::time::TIME,
    "touch" => files::attributes::TOUCH,
    "tput" => system::trivial::TPUT,
    "tr" => text::tr::TR,
    "tree" => files::tree::TREE,
    "true" => system::trivial::TRUE,
    "truncate" => files::create::TRUNCATE,
    "tsort" => text::tsort::TSORT,
    "tty" => system::identity::TTY,
    "uname" => system::identity::UNAME,
    "unexpand" => text::tabs::UNEXPAND,
    "uniq" => text::uniq::UNIQ,
    "unlink" => files::remove::UNLINK,
    "unxz" => archive::compress::UNXZ,
    "unzip" => archive::zip::unzip::UNZIP,
    "unzstd" => archive::compress::UNZSTD,
    "wc" => text::wc::WC,
    "which" => system::launch::WHICH,
    "whoami" => system::identity::WHOAMI,
    "xargs" => files::xargs::XARGS,
    "xxd" => data::dump::xxd::XXD,
    "xz" => archive::compress::XZ,
    "xzcat" => archive::compress::XZCAT,
    "yes" => system::trivial::YES,
    "yq" => yq::YQ,
    "zcat" => archive::compress::ZCAT,
    "zgrep" => search::grep::ZGREP,
    "zip" => archive::zip::add::ZIP,
    "zipinfo" => archive::zip::unzip::ZIPINFO,
    "zstd" => archive::compress::ZSTD,
    "zstdcat" => archive::compress::ZSTDCAT,
};
