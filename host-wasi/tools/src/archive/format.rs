//! The ways in which a whole file is compressed.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Gzip,
    Bzip2,
    Xz,
    Lzma,
    Zstd,
}

impl Format {
    pub const ALL: [Self; 5] = [Self::Gzip, Self::Bzip2, Self::Xz, Self::Lzma, Self::Zstd];

    /// How many bytes [`Format::of`] needs.
    pub const SIGNATURE: usize = 6;

    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Some(Self::Bzip2),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [0x5d, 0, 0, ..] => Some(Self::Lzma),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
            Self::Lzma => "lzma",
            Self::Zstd => "zstd",
        }
    }

    /// The endings of such files, the usual one first, each with what stands there once the file is expanded.
    pub fn suffixes(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Gzip => &[
                (".gz", ""),
                (".z", ""),
                ("-gz", ""),
                ("-z", ""),
                ("_z", ""),
                (".tgz", ".tar"),
                (".taz", ".tar"),
            ],
            Self::Bzip2 => &[
                (".bz2", ""),
                (".bz", ""),
                (".tbz2", ".tar"),
                (".tbz", ".tar"),
                (".tz2", ".tar"),
            ],
            Self::Xz => &[(".xz", ""), (".txz", ".tar")],
            Self::Lzma => &[(".lzma", ""), (".tlz", ".tar")],
            Self::Zstd => &[(".zst", ""), (".zstd", ""), (".tzst", ".tar")],
        }
    }

    /// What a file with one of those endings is called once it is expanded.
    pub fn expanded_name(self, path: &[u8]) -> Option<Vec<u8>> {
        self.suffixes().iter().find_map(|(suffix, plain)| {
            let stem = path
                .strip_suffix(suffix.as_bytes())
                .filter(|stem| !matches!(stem, [] | [.., b'/']))?;
            Some([stem, plain.as_bytes()].concat())
        })
    }
}
