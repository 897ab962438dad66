//! A fast path for the guest's `memory.copy` and `memory.fill`.
//!
//! wasmtime leaves the guest for each of them, which costs several times what a word or a line takes to copy. So each
//! becomes a call of a function that does short ones itself. It does copies the size of a pipe too: the C library's
//! `rep movsb` is several times slower than a loop on some processors, unless both buffers are aligned alike.

use std::convert::Infallible;
use wasm_encoder::reencode::{Error, Reencode, utils};
use wasm_encoder::{
    BlockType, CodeSection, Function, FunctionSection, Instruction, InstructionSink, MemArg,
    Module, TypeSection, ValType,
};
use wasmparser::{
    CodeSectionReader, FunctionSectionReader, ImportSectionReader, Operator, Parser, TypeRef,
    TypeSectionReader,
};

type Result<T> = std::result::Result<T, Error<Infallible>>;

/// A span of between one and two of these is covered from both its ends, with an overlap in the middle.
const WIDTHS: [u32; 7] = [64, 32, 16, 8, 4, 2, 1];
const VECTOR: u32 = 16;
/// Beyond this, the C library gains by going round the cache.
const LONGEST_LOOP: u32 = 1 << 20;

// The parameters of both functions, which are the operands of both instructions.
const TARGET: u32 = 0;
const SOURCE: u32 = 1;
const LENGTH: u32 = 2;

#[derive(Clone, Copy)]
enum Operation {
    Copy,
    Fill,
}

/// As much of a span as one instruction moves.
#[derive(Clone, Copy)]
struct Piece {
    /// How far before the span's end it is counted from, if not from the start.
    before_end: Option<u32>,
    offset: u32,
    size: u32,
}

impl Piece {
    fn covering(width: u32) -> Vec<Self> {
        let size = width.min(VECTOR);
        let from = |before_end| {
            (0..width / size).map(move |index| Self {
                before_end,
                offset: index * size,
                size,
            })
        };
        from(None).chain(from(Some(width))).collect()
    }

    fn place(self) -> MemArg {
        MemArg {
            offset: self.offset.into(),
            align: 0,
            memory_index: 0,
        }
    }

    fn push_address(self, code: &mut InstructionSink, span: u32) {
        code.local_get(span);
        if let Some(distance) = self.before_end {
            code.local_get(LENGTH).i32_add();
            code.i32_const(distance.cast_signed()).i32_sub();
        }
    }

    fn load(self, code: &mut InstructionSink) {
        self.push_address(code, SOURCE);
        match self.size {
            1 => code.v128_load8_splat(self.place()),
            2 => code.v128_load16_splat(self.place()),
            4 => code.v128_load32_zero(self.place()),
            8 => code.v128_load64_zero(self.place()),
            _ => code.v128_load(self.place()),
        };
    }

    fn store(self, code: &mut InstructionSink) {
        match self.size {
            1 => code.v128_store8_lane(self.place(), 0),
            2 => code.v128_store16_lane(self.place(), 0),
            4 => code.v128_store32_lane(self.place(), 0),
            8 => code.v128_store64_lane(self.place(), 0),
            _ => code.v128_store(self.place()),
        };
    }
}

impl Operation {
    /// Every piece is loaded before any is stored, since the spans may overlap.
    fn cover(self, code: &mut InstructionSink, pieces: &[Piece]) {
        for piece in pieces {
            piece.push_address(code, TARGET);
            match self {
                Self::Copy => piece.load(code),
                Self::Fill => _ = code.local_get(SOURCE).i8x16_splat(),
            }
        }
        pieces.iter().rev().for_each(|piece| piece.store(code));
    }

    /// Copies from the front until a short span is left, unless the span is huge or that would overwrite its source.
    fn shorten_copy(code: &mut InstructionSink) {
        let step = WIDTHS[0].cast_signed();
        let mut pieces = Piece::covering(WIDTHS[0]);
        pieces.retain(|piece| piece.before_end.is_none());

        code.local_get(TARGET).local_get(SOURCE).i32_sub();
        code.local_get(LENGTH).i32_lt_u();
        code.local_get(LENGTH).i32_const(LONGEST_LOOP.cast_signed());
        code.i32_gt_u().i32_or().if_(BlockType::Empty);
        code.local_get(TARGET).local_get(SOURCE).local_get(LENGTH);
        code.memory_copy(0, 0).return_().end();

        code.loop_(BlockType::Empty);
        Self::Copy.cover(code, &pieces);
        for (local, change) in [(TARGET, step), (SOURCE, step), (LENGTH, -step)] {
            code.local_get(local).i32_const(change).i32_add();
            code.local_set(local);
        }
        code.local_get(LENGTH).i32_const(2 * step).i32_ge_u();
        code.br_if(0).end();
    }

    fn function(self) -> Function {
        let mut function = Function::new([]);
        let code = &mut function.instructions();
        let if_at_least = |code: &mut InstructionSink, length: u32| {
            code.local_get(LENGTH).i32_const(length.cast_signed());
            code.i32_ge_u().if_(BlockType::Empty);
        };
        if_at_least(code, 2 * WIDTHS[0]);
        match self {
            Self::Copy => Self::shorten_copy(code),
            Self::Fill => {
                code.local_get(TARGET).local_get(SOURCE).local_get(LENGTH);
                code.memory_fill(0).return_();
            }
        }
        code.end();
        for width in WIDTHS {
            if_at_least(code, width);
            self.cover(code, &Piece::covering(width));
            code.return_().end();
        }
        code.end();
        function
    }
}

/// The two functions and their type come after all others, so no index changes.
#[derive(Default)]
struct Rewriter {
    type_count: u32,
    function_count: u32,
}

impl Reencode for Rewriter {
    type Error = Infallible;

    fn parse_type_section(&mut self, new: &mut TypeSection, old: TypeSectionReader) -> Result<()> {
        self.type_count = old.count();
        utils::parse_type_section(self, new, old)?;
        new.ty().function([ValType::I32; 3], []);
        Ok(())
    }

    fn parse_import_section(
        &mut self,
        new: &mut wasm_encoder::ImportSection,
        old: ImportSectionReader,
    ) -> Result<()> {
        for import in old.clone() {
            self.function_count += u32::from(matches!(import?.ty, TypeRef::Func(_)));
        }
        utils::parse_import_section(self, new, old)
    }

    fn parse_function_section(
        &mut self,
        new: &mut FunctionSection,
        old: FunctionSectionReader,
    ) -> Result<()> {
        self.function_count += old.count();
        utils::parse_function_section(self, new, old)?;
        new.function(self.type_count).function(self.type_count);
        Ok(())
    }

    fn parse_code_section(&mut self, new: &mut CodeSection, old: CodeSectionReader) -> Result<()> {
        utils::parse_code_section(self, new, old)?;
        new.function(&Operation::Copy.function());
        new.function(&Operation::Fill.function());
        Ok(())
    }

    fn instruction<'a>(&mut self, old: Operator<'a>) -> Result<Instruction<'a>> {
        let operation = match old {
            Operator::MemoryCopy { .. } => Operation::Copy,
            Operator::MemoryFill { .. } => Operation::Fill,
            _ => return utils::instruction(self, old),
        };
        Ok(Instruction::Call(self.function_count + operation as u32))
    }
}

/// For a module with one memory.
pub fn rewrite(wasm: &[u8]) -> Result<Vec<u8>> {
    let mut module = Module::new();
    Rewriter::default().parse_core_module(&mut module, Parser::new(0), wasm)?;
    Ok(module.finish())
}
