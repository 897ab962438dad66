//! Takes the data out of the guest, since the runner can put it in place more cheaply than wasmtime: see `src/image.rs`.

use std::error::Error;
use wasm_encoder::{Module, RawSection};
use wasmparser::{Data, DataKind, Operator, Parser, Payload};

/// WebAssembly's, which is a multiple of every system's.
const PAGE: usize = 1 << 16;

/// Whole pages of the initial memory. All others are zero.
pub struct Image {
    pub start: usize,
    pub bytes: Vec<u8>,
}

impl Image {
    fn of(segments: &[(usize, &[u8])]) -> Self {
        let first = segments.iter().map(|(at, _)| *at).min();
        let end = segments.iter().map(|(at, bytes)| at + bytes.len()).max();
        let start = first.unwrap_or_default() / PAGE * PAGE;
        let mut image = vec![0; end.unwrap_or_default().next_multiple_of(PAGE) - start];
        for (at, bytes) in segments {
            image[at - start..][..bytes.len()].copy_from_slice(bytes);
        }
        Self {
            start,
            bytes: image,
        }
    }
}

fn address_of(segment: &Data) -> Result<usize, Box<dyn Error>> {
    if let DataKind::Active { offset_expr, .. } = &segment.kind
        && let Operator::I32Const { value } = offset_expr.get_operators_reader().read()?
    {
        return Ok(value.cast_unsigned() as usize);
    }
    Err("the guest has data without a fixed address".into())
}

/// Returns the module without its data.
pub fn split_off(wasm: &[u8]) -> Result<(Vec<u8>, Image), Box<dyn Error>> {
    let (mut module, mut segments) = (Module::new(), Vec::new());
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::DataSection(section) => {
                for segment in section {
                    let segment = segment?;
                    segments.push((address_of(&segment)?, segment.data));
                }
            }
            Payload::DataCountSection { .. } => {}
            other => {
                if let Some((id, range)) = other.as_section() {
                    let data = &wasm[range];
                    module.section(&RawSection { id, data });
                }
            }
        }
    }
    Ok((module.finish(), Image::of(&segments)))
}
