//! Writes CSV and TSV.

use crate::yq::tree::{Answer, Content, Id, Tree};

fn line(
    tree: &Tree,
    cells: impl IntoIterator<Item = Option<Id>>,
    separator: &str,
) -> Answer<String> {
    let cell = |cell: Option<Id>| match cell
        .map_or(Some(""), |cell| tree.scalar(cell).map(|(_, text)| text))
    {
        None => Err("a cell must be a scalar".into()),
        Some(text)
            if text.contains(separator)
                || text.contains(['"', '\n', '\r'])
                || text.starts_with(' ') =>
        {
            Ok(format!("\"{}\"", text.replace('"', "\"\"")))
        }
        Some(text) => Ok(text.to_owned()),
    };
    Ok(cells
        .into_iter()
        .map(cell)
        .collect::<Answer<Vec<_>>>()?
        .join(separator))
}

/// Takes a scalar, or a sequence of scalars, of sequences or of maps. Gives no final newline.
pub fn write(tree: &Tree, id: Id, separator: &str) -> Answer<String> {
    let rows = match tree.content(id) {
        Content::Sequence(rows) => rows,
        Content::Scalar(_, text) => return Ok(text.clone()),
        _ => {
            return Err(format!(
                "csv encoding only works for arrays, got: {}",
                tree.tag(id)
            ));
        }
    };
    let present = |cells: Vec<Id>| line(tree, cells.into_iter().map(Some), separator);
    let lines = match rows.first().map(|&first| (first, tree.content(first))) {
        None | Some((_, Content::Scalar(..))) => return present(rows.clone()),
        Some((_, Content::Sequence(_))) => rows
            .iter()
            .map(|&row| present(tree.members(row)?))
            .collect(),
        Some((first, _)) => {
            let names: Vec<Id> = tree
                .entries(first)?
                .into_iter()
                .map(|(key, _)| key)
                .collect();
            let cells = |row| {
                names
                    .iter()
                    .map(|&name| tree.field(row, tree.text(name)))
                    .collect::<Answer<Vec<_>>>()
            };
            let body = rows.iter().map(|&row| line(tree, cells(row)?, separator));
            [present(names.clone())]
                .into_iter()
                .chain(body)
                .collect::<Answer<Vec<_>>>()
        }
    };
    Ok(lines?.join("\n"))
}
