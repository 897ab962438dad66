//! `declare`, `typeset`, `local`, `export` and `readonly`.

use super::flags::Flags;
use super::for_each;
use crate::compile::Assigned;
use crate::expand::Element;
use crate::flow::{Flow, Result};
use crate::functions::Function;
use crate::options::Opt;
use crate::values::{Associative, Str, Value};
use crate::variables::{Attributes, Place, Symbol, split_reference};
use crate::{Shell, complain, quote, reject};
use std::rc::Rc;
use tellin_syntax::{name_length, printer};

const CASES: Attributes = Attributes::LOWER.union(Attributes::UPPER).union(Attributes::CAPITALIZED);

/// What to do to each name.
#[derive(Default)]
struct Change {
    on: Attributes,
    off: Attributes,
    /// `a` or `A`.
    kind: Option<u8>,
    drops_array: bool,
    scope: Scope,
    inherits: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Scope {
    #[default]
    Visible,
    Local(u32),
    Global,
}

enum Given {
    Nothing,
    Text(Str),
    Array(Vec<Element>),
}

struct Operand<'a> {
    name: &'a [u8],
    subscript: Option<&'a [u8]>,
    append: bool,
    value: Given,
}

fn attributes(letters: &[u8]) -> Attributes {
    letters
        .iter()
        .filter_map(|letter| Attributes::LETTERS.iter().find(|entry| entry.0 == *letter))
        .map(|entry| entry.1)
        .collect()
}

impl Change {
    fn of(flags: &Flags, scope: Scope) -> Self {
        if flags.on.is_empty() && flags.off.is_empty() {
            return Self { scope, ..Self::default() };
        }
        let (mut on, mut off) = (attributes(&flags.on), attributes(&flags.off));
        if on.intersects(CASES) {
            off |= CASES;
        }
        on -= attributes(&flags.off) | if (on & CASES).bits().count_ones() > 1 { CASES } else { Attributes::empty() };
        let kind = if flags.has(b'A') { Some(b'A') } else { flags.last_of(b"a") };
        let drops_array = flags.off.iter().any(|letter| letter.eq_ignore_ascii_case(&b'a'));
        Self { on, off: off - on, kind, drops_array, scope, inherits: flags.has(b'I') }
    }
}

pub fn declare(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let arrays = std::mem::take(&mut shell.scratch.arrays);
    let flags = shell.flags(args, "+aAcfFgiIlnprtux")?;
    let function_scope = shell.variables.function_scope();
    let scope = if flags.has(b'g') { Scope::Global } else { function_scope.map_or(Scope::Visible, Scope::Local) };
    let change = Change::of(&flags, scope);
    if flags.has(b'f') || flags.has(b'F') {
        return shell.declare_functions(&flags, &change);
    }
    if flags.operands.is_empty() {
        match &args[0][..] {
            b"local" => shell.list_declarations(&change, function_scope),
            _ if flags.on.is_empty() => shell.list_everything(),
            _ => shell.list_declarations(&change, None),
        }
        return Ok(0);
    }
    if flags.has(b'p') {
        return for_each(flags.operands, |name| {
            match shell.symbols.find(name).filter(|&symbol| shell.variables.get(symbol).exists()) {
                Some(symbol) => {
                    let line = shell.declaration(symbol);
                    shell.print_line(&[&line]);
                    Ok(())
                }
                None => reject!(shell, "{name}: not found"),
            }
        });
    }
    shell.scratch.arrays = arrays;
    shell.declare_all(args, flags.operands, &change)
}

pub fn local(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    match shell.variables.function_scope() {
        Some(scope) if shell.scratch.arrays.is_empty() && args.len() > 1 => {
            // Most are a plain name, with or without a value.
            for (index, text) in args.iter().enumerate().skip(1) {
                let (name, rest) = text.split_at(name_length(text));
                let symbol = shell.symbols.find(name).filter(|&symbol| {
                    let outer = shell.variables.get(symbol);
                    matches!(rest, [] | [b'=', ..])
                        && (outer.attributes - Attributes::UNASSIGNED).is_empty()
                        && outer.scope < scope
                });
                let Some(symbol) = symbol.filter(|_| !name.is_empty() && !shell.options.has(Opt::LOCALVAR_INHERIT))
                else {
                    let change = Change { scope: Scope::Local(scope), ..Change::default() };
                    return if index == 1 {
                        declare(shell, args)
                    } else {
                        shell.declare_all(args, &args[index..], &change)
                    };
                };
                shell.make_local(symbol, scope)?;
                if let [_, value @ ..] = rest {
                    shell.assign(symbol, value.into())?;
                }
            }
            Ok(0)
        }
        Some(_) => declare(shell, args),
        None => {
            shell.scratch.arrays.clear();
            reject!(shell, "can only be used in a function")
        }
    }
}

/// `export` and `readonly`.
pub fn export(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let arrays = std::mem::take(&mut shell.scratch.arrays);
    let flags = shell.flags(args, "aAfnp")?;
    let attribute = if args[0][0] == b'e' { Attributes::EXPORTED } else { Attributes::READONLY };
    let mut change = Change { kind: flags.last_of(b"aA"), ..Change::default() };
    *(if flags.has(b'n') { &mut change.off } else { &mut change.on }) = attribute;
    change.off -= Attributes::READONLY;
    if flags.has(b'f') {
        return shell.declare_functions(&flags, &change);
    }
    if flags.operands.is_empty() {
        shell.list_declarations(&Change { on: attribute, ..change }, None);
        return Ok(0);
    }
    shell.scratch.arrays = arrays;
    shell.declare_all(args, flags.operands, &change)
}

/// Splits `name[subscript]+=value`.
fn split_operand(text: &[u8]) -> Option<Operand<'_>> {
    let (name, mut rest) = text.split_at(Some(name_length(text)).filter(|&length| length > 0)?);
    let mut subscript = None;
    if rest.starts_with(b"[") {
        let mut depth = 0;
        let end = rest.iter().position(|&byte| {
            depth += i32::from(byte == b'[') - i32::from(byte == b']');
            depth == 0
        })?;
        (subscript, rest) = (Some(&rest[1..end]), &rest[end + 1..]);
    }
    match rest {
        [] => Some(Operand { name, subscript, append: false, value: Given::Nothing }),
        [b'=', value @ ..] | [b'+', b'=', value @ ..] => {
            Some(Operand { name, subscript, append: rest[0] == b'+', value: Given::Text(value.into()) })
        }
        _ => None,
    }
}

impl Shell {
    fn declare_all(&mut self, args: &[Str], operands: &[Str], change: &Change) -> Result<i32> {
        // Arrays are expanded before any of the names is made local.
        let mut arrays = Vec::new();
        for (position, assignment) in std::mem::take(&mut self.scratch.arrays) {
            let Assigned::Array(items) = &assignment.value else { continue };
            let symbol = self.place_to_read(assignment.variable)?.map_or(assignment.variable, |place| place.symbol);
            let is_new =
                matches!(change.scope, Scope::Local(scope) if self.variables.get(assignment.variable).scope != scope);
            let associative = change.kind == Some(b'A') || (!is_new && self.is_associative(symbol));
            arrays.push((position, assignment.append, self.expand_array(items, associative)?));
        }
        let is_export = matches!(&args[0][..], b"export" | b"readonly");
        for_each((args.len() - operands.len()..).zip(operands), |(position, text)| {
            if text == "-" && matches!(change.scope, Scope::Local(_)) {
                self.keep_options_local();
                return Ok(());
            }
            let Some(mut operand) = split_operand(text).filter(|operand| !is_export || operand.subscript.is_none())
            else {
                return self.not_a_name(text);
            };
            if let Some(at) = arrays.iter().position(|array| array.0 == position) {
                let (_, append, elements) = arrays.swap_remove(at);
                (operand.append, operand.value) = (append, Given::Array(elements));
            }
            if let (true, Given::Text(value)) = (is_export && self.options.has(Opt::XTRACE), &operand.value) {
                let shown = if value.is_empty() { Vec::new() } else { quote::traced(value, self.variables.utf8()) };
                self.trace(&[&text[..text.len() - value.len()], &shown].concat());
            }
            let symbol = self.symbols.intern(operand.name);
            if change.scope != Scope::Global {
                return self.declare_one(symbol, operand, change, is_export);
            }
            self.variables.swap_global(symbol);
            let result = self.declare_one(symbol, operand, change, is_export);
            self.variables.swap_global(symbol);
            result
        })
    }

    fn declare_one(&mut self, symbol: Symbol, operand: Operand, change: &Change, is_export: bool) -> Result<()> {
        if let Scope::Local(scope) = change.scope {
            let inherited = change.inherits.then(|| self.variables.get(symbol).clone());
            self.make_local(symbol, scope)?;
            if let Some(outer) = inherited.filter(|outer| outer.exists()) {
                let local = self.variables.edit(symbol);
                (local.value, local.attributes) = (outer.value, outer.attributes - Attributes::REFERENCE);
            }
        }
        if change.on.contains(Attributes::REFERENCE) {
            return self.declare_reference(symbol, operand, change);
        }
        let is_bare =
            change.on.is_empty() && change.off.is_empty() && change.kind.is_none() && operand.subscript.is_none();
        let is_unreferencing = change.off.contains(Attributes::REFERENCE) && matches!(operand.value, Given::Nothing);
        let mut place = if is_unreferencing { symbol.into() } else { self.place_of(symbol)? };
        let (target, assigns) = (place.symbol, !matches!(operand.value, Given::Nothing));
        let variable = self.variables.get(target);
        if variable.has(Attributes::READONLY) && (assigns || change.off.contains(Attributes::READONLY)) {
            let prefix = if is_export || matches!(operand.value, Given::Array(_)) {
                String::new()
            } else {
                self.builtin_prefix()
            };
            crate::report!(self, "{prefix}{}: readonly variable", self.symbols.name(target));
            return Err(if matches!(operand.value, Given::Array(_)) { Flow::Abort(1) } else { Flow::Failed });
        }
        if variable.value.is_array() && change.drops_array {
            return reject!(self, "{}: cannot destroy array variables in this way", self.symbols.name(target));
        }
        let was_array = variable.value.is_array();
        if !variable.exists() && (change.off.is_empty() || !is_export) {
            self.variables.add_attributes(target, Attributes::UNASSIGNED);
        }
        if !is_bare {
            let kind = change.kind.or(operand.subscript.filter(|_| !was_array).map(|_| b'a'));
            self.make_array(target, kind.filter(|_| assigns || !is_export))?;
            let lasts = self.variables.is_for_command(self.variables.get(target))
                && change.on.intersects(Attributes::EXPORTED | Attributes::READONLY);
            self.variables.edit(target).attributes -= change.off;
            self.variables.edit(symbol).attributes -= change.off & Attributes::REFERENCE;
            self.variables.add_attributes(
                target,
                (change.on - Attributes::READONLY) | if lasts { Attributes::LASTING } else { Attributes::empty() },
            );
        }
        if let Some(subscript) = operand.subscript.filter(|_| assigns) {
            place.key = Some(self.key_from_text(target, subscript)?);
        }
        let is_array = change.kind.is_some() || (was_array && !is_export);
        match operand.value {
            Given::Nothing => {}
            Given::Array(elements) => self.assign_array(target, elements, operand.append)?,
            Given::Text(text) if is_array && place.key.is_none() && matches!(text[..], [b'(', .., b')']) => {
                let elements = self.expand_array_text(&text, self.is_associative(target))?;
                self.assign_array(target, elements, operand.append)?;
            }
            Given::Text(text) => self.assign_place(place, text.into(), operand.append)?,
        }
        if change.on.contains(Attributes::READONLY) {
            self.variables.add_attributes(target, Attributes::READONLY);
        }
        Ok(())
    }

    fn make_array(&mut self, symbol: Symbol, kind: Option<u8>) -> Result<()> {
        let (name, old) = (self.symbols.name(symbol), &self.variables.get(symbol).value);
        let value = match (kind, old) {
            (Some(b'a'), Value::Associative(_)) => {
                return reject!(self, "{name}: cannot convert associative to indexed array");
            }
            (Some(b'A'), Value::Indexed(_)) => {
                return reject!(self, "{name}: cannot convert indexed to associative array");
            }
            (None, _) | (_, Value::Indexed(_) | Value::Associative(_)) => return Ok(()),
            (Some(b'a'), _) => Value::list(old.items()),
            _ => {
                let mut array = Associative::default();
                old.items().into_iter().for_each(|item| *array.entry("0".into()) = item);
                Value::Associative(Rc::new(array))
            }
        };
        self.variables.edit(symbol).value = value;
        Ok(())
    }

    fn declare_reference(&mut self, symbol: Symbol, operand: Operand, change: &Change) -> Result<()> {
        let (name, variable) = (self.symbols.name(symbol), self.variables.get(symbol));
        if variable.has(Attributes::READONLY) {
            return reject!(self, "{name}: readonly variable");
        }
        let target = match operand.value {
            _ if variable.value.is_array() || operand.subscript.is_some() => {
                return reject!(self, "{name}: reference variable cannot be an array");
            }
            Given::Array(_) => return reject!(self, "{name}: reference variable cannot be an array"),
            Given::Text(text) if operand.append => {
                Some([self.variables.text(symbol).unwrap_or_default(), text].concat().into())
            }
            Given::Text(text) => Some(text),
            Given::Nothing => self.variables.text(symbol),
        };
        match target.as_ref().map(|target| (target, split_reference(target))) {
            Some((target, None)) if target.is_empty() => return self.not_a_name(target),
            Some((target, None)) => return reject!(self, "`{target}': invalid variable name for name reference"),
            Some((_, Some((referred, _)))) if *referred == *name => match change.scope {
                Scope::Local(_) => complain!(self, "warning: {name}: circular name reference"),
                _ => return reject!(self, "{name}: nameref variable self references not allowed"),
            },
            _ => {}
        }
        self.variables.edit(symbol).attributes -= change.off | Attributes::INTEGER | CASES;
        self.variables.add_attributes(symbol, change.on - Attributes::READONLY - Attributes::INTEGER);
        if let Some(target) = target {
            self.assign_place(Place::from(symbol), target.into(), false)?;
        }
        self.variables.add_attributes(symbol, change.on & Attributes::READONLY);
        Ok(())
    }

    /// Those that have what `change` would give, and with `scope` are local to it.
    fn list_declarations(&mut self, change: &Change, scope: Option<u32>) {
        for (_, symbol) in self.sorted_variables() {
            let variable = self.variables.get(symbol);
            let is_wanted = (change.on.is_empty() || variable.has(change.on))
                && change.kind.is_none_or(|kind| self.attribute_letters(symbol).contains(&kind))
                && scope.is_none_or(|scope| variable.scope == scope);
            if is_wanted {
                let line = match self.builtin {
                    "export" | "readonly" if self.options.has(Opt::POSIX) => {
                        [self.builtin.as_bytes(), b" ", &self.assignment_text(symbol, quote::double)].concat()
                    }
                    _ => self.declaration(symbol),
                };
                self.print_line(&[&line]);
            }
        }
    }

    /// What `set` prints.
    pub(super) fn list_everything(&mut self) {
        for (_, symbol) in self.sorted_variables() {
            if self.has_value(symbol) {
                let line = self.assignment_text(symbol, quote::if_needed);
                self.print_line(&[&line]);
            }
        }
        for function in self.all_functions().iter().filter(|_| !self.options.has(Opt::POSIX)).collect::<Vec<_>>() {
            self.print_line(&[&printer::function(&function.name, &function.body)]);
        }
    }

    fn declare_functions(&mut self, flags: &Flags, change: &Change) -> Result<i32> {
        if flags.operands.is_empty() {
            for function in self.all_functions() {
                if change.on.is_empty() || function_attributes(&function).intersects(change.on) {
                    self.print_function(&function, flags.has(b'F'), true);
                }
            }
            return Ok(0);
        }
        for_each(flags.operands, |name| {
            let Some(function) = self.function_named(name).cloned() else {
                return match self.builtin {
                    "export" | "readonly" => reject!(self, "{name}: not a function"),
                    _ if name.contains(&b'=') => reject!(self, "cannot use `-f' to make functions"),
                    _ if flags.has(b'p') => reject!(self, "{name}: not found"),
                    _ => Err(Flow::Failed),
                };
            };
            if function.readonly && change.off.contains(Attributes::READONLY) {
                return reject!(self, "{name}: readonly function");
            } else if !change.on.is_empty() || !change.off.is_empty() {
                let now = (function_attributes(&function) | change.on) - change.off;
                let function = Rc::make_mut(self.function_slot(name).insert(function));
                [function.exported, function.readonly, function.traced] =
                    [Attributes::EXPORTED, Attributes::READONLY, Attributes::TRACED].map(|one| now.contains(one));
                self.variables.forget_environment();
            } else if !flags.has(b'F') || flags.has(b'p') {
                self.print_function(&function, flags.has(b'F'), flags.has(b'p'));
            } else if self.options.has(Opt::EXTDEBUG) {
                self.print_line(&[name, format!(" {} ", function.line).as_bytes(), &function.file]);
            } else {
                self.print_line(&[name]);
            }
            Ok(())
        })
    }

    fn print_function(&mut self, function: &Function, name_only: bool, with_attributes: bool) {
        let attributes = function_attributes(function);
        if !name_only {
            self.print_line(&[&printer::function(&function.name, &function.body)]);
        }
        if name_only || (with_attributes && !attributes.is_empty()) {
            let letters: Vec<_> =
                Attributes::LETTERS.iter().filter(|entry| attributes.contains(entry.1)).map(|entry| entry.0).collect();
            self.print_line(&[b"declare -f", &letters, b" ", &function.name]);
        }
    }
}

fn function_attributes(function: &Function) -> Attributes {
    let all = [
        (function.exported, Attributes::EXPORTED),
        (function.readonly, Attributes::READONLY),
        (function.traced, Attributes::TRACED),
    ];
    all.into_iter().filter(|entry| entry.0).map(|entry| entry.1).collect()
}
