//! Gives variables their attributes and values.

use super::{CASES, Change, Scope};
use crate::builtins::for_each;
use crate::code::Assigned;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::shell::GivenArray;
use crate::values::{Associative, Element, Str, Value};
use crate::variables::{Attributes, Place, Symbol, split_reference};
use crate::{Shell, complain, fail, quote, reject, report};
use std::rc::Rc;
use tellin_syntax::name_length;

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
        [] => Some(Operand {
            name,
            subscript,
            append: false,
            value: Given::Nothing,
        }),
        [b'=', value @ ..] | [b'+', b'=', value @ ..] => Some(Operand {
            name,
            subscript,
            append: rest[0] == b'+',
            value: Given::Text(value.into()),
        }),
        _ => None,
    }
}

impl Shell {
    /// Expands the arrays among the operands, before any of the names is made local. Each comes with its position.
    fn expand_given_arrays(
        &mut self,
        args: &[Str],
        given: &[GivenArray],
        change: &Change,
    ) -> Result<Vec<(usize, bool, Vec<Element>)>> {
        let mut arrays = Vec::new();
        for &GivenArray {
            position,
            assignment,
        } in given
        {
            let (Assigned::Array(items), name) = (&assignment.value, &args[position]) else {
                continue;
            };
            if let Some(subscript) = &assignment.subscript {
                return fail!(
                    self,
                    "{name}[{}]: cannot assign list to array member",
                    subscript.text
                )
                .map_err(Flow::abort);
            }
            let is_new = matches!(change.scope, Scope::Local(scope) if self.variables.get(assignment.variable).scope != scope);
            let existing = if is_new {
                None
            } else {
                self.place_to_read(assignment.variable)?
            };
            let associative = change.kind == Some(b'A')
                || existing.is_some_and(|place| self.is_associative(place.symbol));
            let elements = self.expand_array(items, associative)?;
            if self.options.has(Opt::XTRACE) {
                self.trace_array(name, assignment.append, &elements);
            }
            arrays.push((position, assignment.append, elements));
        }
        if !arrays.is_empty() && self.options.has(Opt::XTRACE) {
            self.trace_words(args);
        }
        Ok(arrays)
    }

    pub(super) fn declare_all(
        &mut self,
        args: &[Str],
        given: &[GivenArray],
        operands: &[Str],
        change: &Change,
    ) -> Result<i32> {
        let mut arrays = self.expand_given_arrays(args, given, change)?;
        let is_export = matches!(&args[0][..], b"export" | b"readonly");
        for_each(
            (args.len() - operands.len()..).zip(operands),
            |(position, text)| {
                if text == "-" && matches!(change.scope, Scope::Local(_)) {
                    self.keep_options_local();
                    return Ok(());
                }
                let Some(mut operand) =
                    split_operand(text).filter(|operand| !is_export || operand.subscript.is_none())
                else {
                    return self.not_a_name(text);
                };
                if let Some(at) = arrays.iter().position(|array| array.0 == position) {
                    let (_, append, elements) = arrays.swap_remove(at);
                    (operand.append, operand.value) = (append, Given::Array(elements));
                }
                if let (true, Given::Text(value)) =
                    (is_export && self.options.has(Opt::XTRACE), &operand.value)
                {
                    let shown = if value.is_empty() {
                        Vec::new()
                    } else {
                        quote::traced(value, self.variables.utf8())
                    };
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
            },
        )
    }

    fn declare_one(
        &mut self,
        symbol: Symbol,
        operand: Operand,
        change: &Change,
        is_export: bool,
    ) -> Result<()> {
        if let Scope::Local(scope) = change.scope {
            let inherited = change.inherits.then(|| self.variables.get(symbol).clone());
            self.make_local(symbol, scope)?;
            if let Some(outer) = inherited.filter(|outer| outer.exists()) {
                let local = self.variables.edit(symbol);
                (local.value, local.attributes) =
                    (outer.value, outer.attributes - Attributes::REFERENCE);
            }
        }
        if change.on.contains(Attributes::REFERENCE) {
            return self.declare_reference(symbol, operand, change);
        }
        let assigns = !matches!(operand.value, Given::Nothing);
        let is_unreferencing = change.off.contains(Attributes::REFERENCE) && !assigns;
        let place = if is_unreferencing {
            symbol.into()
        } else {
            self.place_of(symbol)?
        };
        let target = place.symbol;
        if is_export && place.key.is_some() {
            complain!(
                self,
                "`{}': not a valid identifier",
                self.place_name(&place)
            );
            return if let Given::Text(text) = operand.value {
                self.assign_place(place, text.into(), operand.append)
            } else {
                Ok(())
            };
        }
        // What a local reference names becomes local too, but for the global of its own name.
        if let (Scope::Local(scope), None) = (change.scope, &place.key)
            && self.symbols.name(target) != self.symbols.name(symbol)
        {
            self.make_local(target, scope)?;
        }
        self.check_declarable(target, &operand, change, is_export)?;
        let variable = self.variables.get(target);
        let is_array = change.kind.is_some() || (variable.value.is_array() && !is_export);
        if !variable.exists() && (change.off.is_empty() || !is_export) {
            let mut attributes = Attributes::UNASSIGNED;
            attributes.set(
                Attributes::EXPORTED,
                self.options.has(Opt::ALLEXPORT) && !is_array && operand.subscript.is_none(),
            );
            self.variables.add_attributes(target, attributes);
        }
        let kind = change
            .kind
            .or(operand.subscript.filter(|_| !is_array).map(|_| b'a'));
        let is_local = change.scope == Scope::Local(self.variables.get(target).scope);
        if kind.is_some()
            && is_local
            && !change.inherits
            && !self.options.has(Opt::LOCALVAR_INHERIT)
        {
            self.empty_local_scalar(target);
        }
        self.make_array(target, kind.filter(|_| assigns || !is_export))?;
        if !(change.on | change.off).is_empty() {
            self.change_attributes(symbol, target, change);
        }
        self.assign_given(place, operand, change, is_array)?;
        if change.on.contains(Attributes::READONLY) {
            self.variables.add_attributes(target, Attributes::READONLY);
        }
        if change.wants_both_kinds {
            self.make_array(target, Some(b'a'))?;
        }
        Ok(())
    }

    fn check_declarable(
        &mut self,
        symbol: Symbol,
        operand: &Operand,
        change: &Change,
        is_export: bool,
    ) -> Result<()> {
        let (variable, name) = (self.variables.get(symbol), || self.symbols.name(symbol));
        let drops_array = match variable.value {
            Value::Indexed(_) => change.drops_indexed,
            Value::Associative(_) => change.drops_associative,
            _ => false,
        };
        match operand.value {
            _ if drops_array => reject!(
                self,
                "{}: cannot destroy array variables in this way",
                name()
            ),
            _ if operand.subscript == Some(b"") => fail!(self, "{}[]: bad array subscript", name()),
            _ if !variable.has(Attributes::READONLY) => Ok(()),
            Given::Nothing if !change.off.contains(Attributes::READONLY) => Ok(()),
            Given::Array(_) => self.check_writable(symbol).map_err(Flow::abort),
            // The value is refused, but the attribute is given.
            _ if is_export => {
                self.change_attributes(symbol, symbol, change);
                self.check_writable(symbol)
            }
            _ => reject!(self, "{}: readonly variable", name()),
        }
    }

    /// All but `-r`, which has to wait for the value.
    fn change_attributes(&mut self, symbol: Symbol, target: Symbol, change: &Change) {
        let lasts = self.variables.is_for_command(self.variables.get(target))
            && change
                .on
                .intersects(Attributes::EXPORTED | Attributes::READONLY);
        let lasting = if lasts {
            Attributes::LASTING
        } else {
            Attributes::empty()
        };
        self.variables.edit(target).attributes -= change.off;
        self.variables.edit(symbol).attributes -= change.off & Attributes::REFERENCE;
        self.variables
            .add_attributes(target, (change.on - Attributes::READONLY) | lasting);
    }

    /// With `is_array`, text in parentheses is a list.
    fn assign_given(
        &mut self,
        mut place: Place,
        operand: Operand,
        change: &Change,
        is_array: bool,
    ) -> Result<()> {
        let text = match operand.value {
            Given::Nothing => return Ok(()),
            Given::Array(elements) => {
                return self.assign_array(place.symbol, elements, operand.append);
            }
            Given::Text(text) => text,
        };
        let looks_like_list = matches!(text[..], [b'(', .., b')']) && place.key.is_none();
        if looks_like_list && is_array && (operand.subscript.is_none() || change.kind.is_some()) {
            let elements = self.expand_array_text(&text, self.is_associative(place.symbol))?;
            return self.assign_array(place.symbol, elements, operand.append);
        }
        if let Some(subscript) = operand.subscript {
            if looks_like_list && !is_array {
                let element = [operand.name, b"[", subscript, b"]"].concat();
                report!(
                    self,
                    "warning: {}={text}: quoted compound array assignment deprecated",
                    Str::from(element)
                );
            }
            place.key = Some(self.key_from_argument(place.symbol, subscript)?);
        }
        self.assign_place(place, text.into(), operand.append)
    }

    /// A local that becomes an array keeps nothing, where a global keeps its value as the first element.
    fn empty_local_scalar(&mut self, symbol: Symbol) {
        if matches!(self.variables.get(symbol).value, Value::Scalar(_)) {
            self.variables.edit(symbol).value = Value::Unset;
        }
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
                old.items()
                    .into_iter()
                    .for_each(|item| *array.entry("0".into()) = item);
                Value::Associative(Rc::new(array))
            }
        };
        let variable = self.variables.edit(symbol);
        variable.value = value;
        variable.attributes -= Attributes::REFERENCE;
        Ok(())
    }

    fn declare_reference(
        &mut self,
        symbol: Symbol,
        operand: Operand,
        change: &Change,
    ) -> Result<()> {
        let (name, variable) = (self.symbols.name(symbol), self.variables.get(symbol));
        if variable.has(Attributes::READONLY) {
            return reject!(self, "{name}: readonly variable");
        }
        let target = match operand.value {
            _ if variable.value.is_array() || operand.subscript.is_some() => {
                return reject!(self, "{name}: reference variable cannot be an array");
            }
            Given::Array(_) => {
                return reject!(self, "{name}: reference variable cannot be an array");
            }
            Given::Text(text) if operand.append => Some(
                [self.variables.text(symbol).unwrap_or_default(), text]
                    .concat()
                    .into(),
            ),
            Given::Text(text) => Some(text),
            Given::Nothing => self.variables.text(symbol),
        };
        match target
            .as_ref()
            .map(|target| (target, split_reference(target)))
        {
            Some((target, None)) if target.is_empty() => return self.not_a_name(target),
            Some((target, None)) => {
                return reject!(self, "`{target}': invalid variable name for name reference");
            }
            Some((_, Some((referred, _)))) if *referred == *name => match change.scope {
                Scope::Local(_) => complain!(self, "warning: {name}: circular name reference"),
                _ => return reject!(self, "{name}: nameref variable self references not allowed"),
            },
            _ => {}
        }
        if target.is_none() {
            self.variables
                .add_attributes(symbol, Attributes::UNASSIGNED);
        }
        self.variables.edit(symbol).attributes -= change.off | Attributes::INTEGER | CASES;
        self.variables.add_attributes(
            symbol,
            change.on - Attributes::READONLY - Attributes::INTEGER,
        );
        if let Some(target) = target {
            self.assign_place(Place::from(symbol), target.into(), false)?;
        }
        self.variables
            .add_attributes(symbol, change.on & Attributes::READONLY);
        Ok(())
    }
}
