//! Fields in a line with tabs between them.

/// Appends `field` so that it holds no tab or line end.
pub fn escape(field: &[u8], out: &mut Vec<u8>) {
    for &byte in field {
        match byte {
            b'\\' => out.extend(br"\\"),
            b'\t' => out.extend(br"\t"),
            b'\n' => out.extend(br"\n"),
            b'\r' => out.extend(br"\r"),
            _ => out.push(byte),
        }
    }
}

pub fn unescape(field: &[u8]) -> Vec<u8> {
    let (mut bytes, mut plain) = (field.iter().copied(), Vec::with_capacity(field.len()));
    while let Some(byte) = bytes.next() {
        plain.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
            Some(b't') => b'\t',
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            escaped => escaped.unwrap_or(byte),
        });
    }
    plain
}
