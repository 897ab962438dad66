//! Finds the commands and words in a tree.

use std::rc::Rc;
use tellin_syntax::tree::*;

pub fn commands(list: &List) -> impl Iterator<Item = &Rc<Command>> {
    let pipelines = list.0.iter().flat_map(|chain| {
        [&chain.first]
            .into_iter()
            .chain(chain.rest.iter().map(|rest| &rest.1))
    });
    pipelines.flat_map(|pipeline| &pipeline.stages)
}

/// The lists directly within a command.
pub fn bodies(kind: &CommandKind) -> Vec<&List> {
    match kind {
        CommandKind::Group(body) | CommandKind::Subshell(body) => vec![body],
        CommandKind::For { body, .. } | CommandKind::ArithmeticFor { body, .. } => vec![body],
        CommandKind::While {
            condition, body, ..
        } => vec![condition, body],
        CommandKind::If {
            branches,
            otherwise,
        } => branches
            .iter()
            .flat_map(|branch| [&branch.0, &branch.1])
            .chain(otherwise)
            .collect(),
        CommandKind::Case { arms, .. } => arms.iter().map(|arm| &arm.body).collect(),
        _ => Vec::new(),
    }
}

/// The words that the command itself expands.
pub fn words(command: &Command) -> Vec<&Word> {
    let mut words: Vec<_> = match &command.kind {
        CommandKind::Simple { words, .. }
        | CommandKind::For {
            words: Some(words), ..
        } => words.iter().collect(),
        CommandKind::ArithmeticFor { clauses, .. } => clauses.iter().collect(),
        CommandKind::Case { subject, arms } => [subject]
            .into_iter()
            .chain(arms.iter().flat_map(|arm| &arm.patterns))
            .collect(),
        CommandKind::Arithmetic(expression) => vec![expression],
        CommandKind::Test(test) => operands(test),
        _ => Vec::new(),
    };
    words.extend(command.redirects.iter().map(target));
    words
}

/// The file of a redirection, or the text of its document.
pub fn target(redirect: &Redirect) -> &Word {
    redirect
        .document
        .as_ref()
        .and_then(|document| document.get())
        .unwrap_or(&redirect.target)
}

fn operands(test: &Test) -> Vec<&Word> {
    match test {
        Test::Any(tests) | Test::All(tests) => tests.iter().flat_map(operands).collect(),
        Test::Not(inner) | Test::Group(inner) => operands(inner),
        Test::Unary(_, operand) => vec![operand],
        Test::Binary(left, _, right) => vec![left, right],
    }
}

/// Appends every part of a word, at any depth, but not those of the commands within it.
pub fn parts_into<'a>(found: &mut Vec<&'a Part>, parts: &'a [Part]) {
    for part in parts {
        found.push(part);
        match part {
            Part::DoubleQuoted(inner) | Part::Arithmetic(inner) => parts_into(found, inner),
            Part::Array(elements) => elements
                .iter()
                .for_each(|element| parts_into(found, element.parts())),
            Part::Parameter(parameter) => {
                if let Some(Subscript::Key(key)) = &parameter.subscript {
                    parts_into(found, key);
                }
                let operands = match &parameter.operation {
                    Operation::Default { word: only, .. }
                    | Operation::Strip { pattern: only, .. }
                    | Operation::Case { pattern: only, .. } => [Some(only), None],
                    Operation::Replace {
                        pattern,
                        replacement,
                        ..
                    } => [Some(pattern), Some(replacement)],
                    Operation::Slice { offset, length } => [Some(offset), length.as_ref()],
                    _ => [None, None],
                };
                operands
                    .into_iter()
                    .flatten()
                    .for_each(|operand| parts_into(found, operand));
            }
            _ => {}
        }
    }
}

pub fn parts(command: &Command) -> Vec<&Part> {
    let mut found = Vec::new();
    words(command)
        .into_iter()
        .for_each(|word| parts_into(&mut found, word.parts()));
    found
}
