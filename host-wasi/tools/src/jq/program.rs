//! Compiles a filter with jaq, after some changes to its tree.

use super::builtins::builtins;
use super::session::Host;
use jaq_core::load::lex::{Lexer, StrPart};
use jaq_core::load::parse::{BinaryOp, Def, Parser, Pattern, Term};
use jaq_core::load::{Arena, File, Loader};
use jaq_core::path::Part;
use jaq_core::{Compiler, Filter};

/// jaq recurses on brackets and on chains of operators alike.
const MAX_NESTING: usize = 100;
const MAX_OPERATORS: usize = 1000;
/// How many operators one that comes before its operand counts as.
const PREFIX_WEIGHT: usize = 5;
/// Stands for `..`, so that the guard sees it.
const DESCEND: &str = "def _descend: if . >= [] then ., (.[] | _descend) else . end;";

type Tree<'s> = Term<&'s str>;

fn children<'t, 's>(term: &'t mut Tree<'s>) -> Vec<&'t mut Tree<'s>> {
    match term {
        Term::Str(_, parts) => {
            parts.iter_mut().filter_map(|part| if let StrPart::Term(term) = part { Some(term) } else { None }).collect()
        }
        Term::Arr(Some(inner)) | Term::Neg(inner) | Term::Label(_, inner) => vec![inner],
        Term::Obj(members) => members.iter_mut().flat_map(|(key, value)| [key].into_iter().chain(value)).collect(),
        Term::BinOp(left, _, right) => vec![left, right],
        Term::Fold(_, source, _, rest) => [&mut **source].into_iter().chain(rest).collect(),
        Term::TryCatch(body, handler) => [&mut **body].into_iter().chain(handler.as_deref_mut()).collect(),
        Term::IfThenElse(branches, otherwise) => {
            branches.iter_mut().flat_map(|(test, body)| [test, body]).chain(otherwise.as_deref_mut()).collect()
        }
        Term::Def(definitions, rest) => {
            definitions.iter_mut().map(|definition| &mut definition.body).chain([&mut **rest]).collect()
        }
        Term::Call(_, arguments) => arguments.iter_mut().collect(),
        Term::Path(start, path) => {
            let parts = path.0.iter_mut().flat_map(|(part, _)| match part {
                Part::Index(index) => [Some(index), None],
                Part::Range(from, to) => [from.as_mut(), to.as_mut()],
            });
            parts.flatten().chain([&mut **start]).collect()
        }
        _ => Vec::new(),
    }
}

fn holds(term: &mut Tree, test: &dyn Fn(&Tree) -> bool) -> bool {
    test(term) || children(term).into_iter().any(|child| holds(child, test))
}

/// Whether it plainly gives several values.
fn branches(term: &Tree) -> bool {
    match term {
        Term::Path(_, path) => path.0.iter().any(|(part, _)| matches!(part, Part::Range(None, None))),
        _ => matches!(term, Term::BinOp(_, BinaryOp::Comma, _) | Term::Call("range", _)),
    }
}

/// `source as $! | rest`, with a name that no program can use.
fn bind<'s>(source: Tree<'s>, rest: Tree<'s>) -> Tree<'s> {
    Term::BinOp(Box::new(source), BinaryOp::Pipe(Some(Pattern::Var("$!"))), Box::new(rest))
}

fn calls(term: &mut Tree, names: &[&str]) -> bool {
    holds(term, &|term| matches!(term, Term::Call(name, _) if names.contains(name)))
}

/// Makes a recursive definition check the session's guard.
fn guard(definition: &mut Def<&str>) {
    if calls(&mut definition.body, &[definition.name]) {
        let body = std::mem::take(&mut definition.body);
        definition.body = Term::IfThenElse(vec![(Term::Call("_step", Vec::new()), body)], None);
    }
}

fn adapt(term: &mut Tree) {
    children(term).into_iter().for_each(adapt);
    match term {
        Term::Def(definitions, _) => definitions.iter_mut().for_each(guard),
        Term::Recurse => *term = Term::Call("_descend", Vec::new()),
        // jaq can find the paths of these, but not update through them.
        Term::BinOp(target, BinaryOp::Assign | BinaryOp::Update | BinaryOp::UpdateMath(_) | BinaryOp::UpdateAlt, _) => {
            let is_limited =
                |term: &Tree| matches!(term, Term::TryCatch(..) | Term::Call("first" | "last" | "limit" | "nth", _));
            let path = holds(target, &is_limited).then(|| Term::Call("path", vec![std::mem::take(target)]));
            path.into_iter().for_each(|path| **target = bind(path, Term::Call("getpath", vec![Term::Var("$!")])));
        }
        // In jq the right operand varies slowest.
        Term::BinOp(left, BinaryOp::Math(_) | BinaryOp::Cmp(_), right) => {
            let outer = (holds(left, &branches) && holds(right, &branches))
                .then(|| std::mem::replace(&mut **right, Term::Var("$!")));
            outer.into_iter().for_each(|outer| *term = bind(outer, std::mem::take(term)));
        }
        _ => {}
    }
}

/// Refuses a filter that would take jaq's parser too deep.
fn check_size(source: &str) -> Result<(), String> {
    // For each open bracket or string: whether it is a string, and the operators in it and around it.
    let (mut open, mut rest) = (vec![(false, 0)], source.as_bytes());
    while let (Some(&byte), Some((in_string, operators))) = (rest.split_off_first(), open.last_mut()) {
        let (in_string, inner) = (*in_string, *operators + 1);
        match byte {
            b'\\' if in_string => open.extend((rest.split_off_first() == Some(&b'(')).then_some((false, inner))),
            b'"' if in_string => _ = open.pop(),
            _ if in_string => {}
            b'#' => rest = &rest[memchr::memchr(b'\n', rest).unwrap_or(rest.len())..],
            b'(' | b'[' | b'{' | b'"' => {
                *operators += 1;
                open.push((byte == b'"', inner));
            }
            b')' | b']' | b'}' => _ = open.pop(),
            _ if byte.is_ascii_alphabetic() => {
                let tail = rest.split_off(..rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
                let is_keyword = |keyword: &str| keyword.as_bytes().split_first() == tail.map(|tail| (&byte, tail));
                *operators += PREFIX_WEIGHT * usize::from("if try def reduce foreach".split(' ').any(is_keyword));
                *operators += usize::from("elif and or".split(' ').any(is_keyword));
            }
            b'-' => *operators += PREFIX_WEIGHT,
            _ => *operators += usize::from(b"|,+*/%=<>?.".contains(&byte)),
        }
        if open.len() > MAX_NESTING || inner > MAX_OPERATORS {
            return Err(format!(
                "the filter has more than {MAX_NESTING} nested brackets or {MAX_OPERATORS} chained operators"
            ));
        }
    }
    Ok(())
}

fn parse(source: &str) -> Result<Tree<'_>, String> {
    let complain = |expected: &str, found: &str| {
        let at = (found.as_ptr().addr().wrapping_sub(source.as_ptr().addr())).min(source.len());
        let found = if at == source.len() {
            "end of file".into()
        } else {
            format!("'{}'", found.chars().take(20).collect::<String>())
        };
        format!(
            "syntax error, unexpected {found}, expecting {expected} at <top-level>, line {}:\n{source}",
            source[..at].matches('\n').count() + 1
        )
    };
    check_size(source)?;
    let tokens = Lexer::new(source).lex().map_err(|errors| complain(errors[0].0.as_str(), errors[0].1))?;
    if tokens.is_empty() {
        return Ok(Term::Id);
    }
    Parser::new(&tokens).parse(Parser::term).map_err(|errors| {
        complain(errors[0].0.as_str(), errors[0].1.map_or(&source[source.len()..], |token| token.as_str()))
    })
}

/// The filter, and whether it reads further inputs itself. `variables` are names with their `$`.
pub fn compile(source: &str, variables: &[String]) -> Result<(Filter<Host>, bool), String> {
    let mut main = parse(source)?;
    let reads = calls(&mut main, &["input", "inputs"]);
    let read = |text| jaq_core::load::parse(text, |parser| parser.defs()).unwrap_or_default();
    let definitions: Vec<Def<&str>> =
        read(DESCEND).into_iter().chain(jaq_core::defs()).chain(read(include_str!("prelude.jq"))).collect();
    // Only what the filter can reach is worth compiling.
    let mut reachable = vec![Def { name: "_main", args: Vec::new(), body: main }];
    let mut wanted = vec!["getpath", "_descend"];
    note_names(&mut reachable[0].body, &mut wanted);
    for mut definition in definitions.into_iter().rev() {
        if wanted.contains(&definition.name) {
            note_names(&mut definition.body, &mut wanted);
            reachable.push(definition);
        }
    }
    for definition in &mut reachable {
        adapt(&mut definition.body);
        guard(definition);
    }
    let arena = Arena::default();
    let modules = Loader::new(reachable.into_iter().rev())
        .load(&arena, File { code: "_main", path: () })
        .map_err(|_| "the filter cannot be loaded")?;
    let compiler = Compiler::default().with_funs(builtins()).with_global_vars(variables.iter().map(String::as_str));
    let filter =
        compiler.compile(modules).map_err(|errors| match errors.first().and_then(|(_, errors)| errors.first()) {
            Some((name, jaq_core::compile::Undefined::Filter(arity))) => {
                format!("{name}/{arity} is not defined at <top-level>, line 1:\n{source}")
            }
            other => {
                format!("{} is not defined at <top-level>, line 1:\n{source}", other.map_or("a name", |(name, _)| name))
            }
        })?;
    Ok((filter, reads))
}

fn note_names<'s>(term: &mut Tree<'s>, names: &mut Vec<&'s str>) {
    match term {
        Term::Call(name, _) | Term::Str(Some(name), _) => names.push(name),

        _ => {}
    }
    children(term).into_iter().for_each(|child| note_names(child, names));
}
