//! JSON, by way of jq's values.

use crate::jq::json::{Printer, Style, parse_at_pace};
use crate::jq::number;
use crate::jq::value::{Map, Value};
use crate::yq::scalars::{Kind, Number};
use crate::yq::tree::{Answer, Content, Id, Origin, Tree};

fn node_of(tree: &mut Tree, value: &Value, origin: Origin, depth: usize) -> Answer {
    let depth = tree.descend(depth)?;
    let mut child = |value: &Value| node_of(tree, value, origin, depth);
    let content = match value {
        Value::Text(text) => text.as_str().into(),
        Value::Array(items) => Content::Sequence(items.iter().map(child).collect::<Answer<_>>()?),
        Value::Object(map) => {
            let entries = map
                .entries()
                .iter()
                .map(|(key, value)| Ok((child(&Value::Text(key.clone()))?, child(value)?)));
            Content::Mapping(entries.collect::<Answer<_>>()?)
        }
        _ => Content::Scalar(Kind::of(&value.to_string()), value.to_string()),
    };
    let id = tree.add(content, origin);
    if value.text() == Some("<<") {
        tree[id].style = crate::yq::tree::Style::Double;
    }
    Ok(id)
}

pub async fn read(tree: &mut Tree, text: &str, file: usize) -> Answer<Vec<Id>> {
    let (values, fault) = parse_at_pace(text.as_bytes(), &tree.pace).await;
    fault.map_or(Ok(()), Err)?;
    let mut roots = Vec::new();
    for (document, value) in values.iter().enumerate() {
        roots.push(node_of(tree, value, Origin { file, document }, 0)?);
        tree.pace.step().await;
    }
    Ok(roots)
}

pub fn value_of(tree: &Tree, id: Id, depth: usize) -> Answer<Value> {
    let depth = tree.descend(depth)?;
    Ok(match (tree.content(id), tree.number(id)) {
        (_, Some(Number::Whole(whole))) => {
            number::parse(whole.to_string().as_bytes()).unwrap_or_default()
        }
        (_, Some(Number::Real(real))) if real.is_finite() => real.into(),
        (Content::Scalar(Kind::Int | Kind::Float, text), _) => {
            return Err(format!("JSON has no number {text}"));
        }
        (Content::Scalar(Kind::Null, _), _) => Value::Null,
        (Content::Scalar(Kind::Bool, _), _) => tree.is_true(id).into(),
        (Content::Scalar(_, text), _) => {
            tree.spend(text.len() / 64).map(|()| text.as_str().into())?
        }
        (Content::Sequence(items), _) => items
            .iter()
            .map(|&item| value_of(tree, item, depth))
            .collect::<Answer<_>>()?,
        _ => {
            let entry = |(key, value)| match tree.scalar(key) {
                Some((_, name)) => {
                    Ok((Value::from(name).into_text(), value_of(tree, value, depth)?))
                }
                None => Err(format!("JSON cannot have a {} as a key", tree.tag(key))),
            };
            tree.entries(id)?
                .into_iter()
                .map(entry)
                .collect::<Answer<Map>>()?
                .into()
        }
    })
}

/// Without a final newline.
pub fn write(tree: &Tree, id: Id, indent: usize) -> Answer<String> {
    let (style, mut text) = (
        Style {
            indent: (indent > 0).then(|| " ".repeat(indent)),
            ..Style::COMPACT
        },
        Vec::new(),
    );
    Printer::new(&value_of(tree, id, 0)?, &style).write(&mut text, usize::MAX);
    Ok(String::from_utf8(text).unwrap_or_default())
}
