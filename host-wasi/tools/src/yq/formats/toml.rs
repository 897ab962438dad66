//! TOML. A document is written by changing the text that it was read from, so all else in that stays.

use super::json::value_of;
use crate::yq::scalars::{Kind, Number};
use crate::yq::tree::{Answer, Content, Id, Origin, Tree};
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike, Value};

struct Reader<'a> {
    tree: &'a mut Tree,
    origin: Origin,
}

impl Reader<'_> {
    fn table(&mut self, table: &dyn TableLike) -> Id {
        let entries = table
            .iter()
            .map(|(key, item)| (self.tree.add(key.into(), self.origin), self.item(item)));
        let entries = entries.collect();
        self.tree.add(Content::Mapping(entries), self.origin)
    }

    fn item(&mut self, item: &Item) -> Id {
        let content = match item {
            Item::Value(value) => return self.value(value),
            Item::Table(table) => return self.table(table),
            Item::ArrayOfTables(tables) => {
                Content::Sequence(tables.iter().map(|table| self.table(table)).collect())
            }
            Item::None => ().into(),
        };
        self.tree.add(content, self.origin)
    }

    fn value(&mut self, value: &Value) -> Id {
        let content = match value {
            Value::InlineTable(table) => return self.table(table),
            Value::Array(items) => {
                Content::Sequence(items.iter().map(|item| self.value(item)).collect())
            }
            scalar => scalar_content(scalar),
        };
        self.tree.add(content, self.origin)
    }
}

fn scalar_content(value: &Value) -> Content {
    match value {
        Value::String(text) => text.value().as_str().into(),
        Value::Boolean(truth) => (*truth.value()).into(),
        Value::Integer(whole) => Content::Scalar(Kind::Int, whole.display_repr().into()),
        Value::Float(real) if real.value().is_finite() => {
            Content::Scalar(Kind::Float, real.display_repr().into())
        }
        Value::Float(real) => Number::Real(*real.value()).into(),
        Value::Datetime(time) => Content::Scalar(Kind::Time, time.display_repr().into()),
        _ => ().into(),
    }
}

pub fn read(tree: &mut Tree, text: &str, file: usize) -> Answer<(Id, DocumentMut)> {
    let source: DocumentMut = text
        .parse()
        .map_err(|error| format!("{error}").trim_end().to_owned())?;
    Ok((
        Reader {
            tree,
            origin: Origin { file, document: 0 },
        }
        .table(source.as_table()),
        source,
    ))
}

struct Writer<'a>(&'a Tree);

impl Writer<'_> {
    fn is_mapping(&self, id: Id) -> bool {
        matches!(self.0.content(id), Content::Mapping(_))
    }

    fn scalar(&self, id: Id) -> Answer<Value> {
        let text = self.0.text(id);
        Ok(
            match (self.0.scalar(id).map(|(kind, _)| kind), self.0.number(id)) {
                (_, Some(Number::Whole(whole))) => i64::try_from(whole)
                    .map_err(|_| format!("{text} is too large for TOML"))?
                    .into(),
                (_, Some(Number::Real(real))) => real.into(),
                (Some(Kind::Null), _) => {
                    return Err("TOML has no null; delete the key instead".into());
                }
                (Some(Kind::Bool), _) => self.0.is_true(id).into(),
                (Some(Kind::Time), _) => text.parse().unwrap_or_else(|_| text.into()),
                _ => text.into(),
            },
        )
    }

    /// Pairs each item with what it was before. After an insertion or a deletion, those at the end are still paired.
    fn pair_up<T: Clone>(
        &self,
        items: &[Id],
        old: Vec<T>,
        as_item: fn(T) -> Item,
    ) -> Answer<Vec<(Id, Option<T>)>> {
        let mut scratch = Tree::new(self.0.pace.clone());
        let mut is_same = |id: Id, old: &T| {
            let old = Reader {
                tree: &mut scratch,
                origin: Origin::default(),
            }
            .item(&as_item(old.clone()));
            value_of(self.0, id, 0)
                .is_ok_and(|new| value_of(&scratch, old, 0).is_ok_and(|old| old == new))
        };
        let keeps_places = items.len() == old.len();
        let (mut rest, mut pairs) = (&old[..], Vec::new());
        for (index, &id) in items.iter().enumerate() {
            let surplus = (rest.len() + index).saturating_sub(items.len());
            let found = if keeps_places {
                Some(0)
            } else {
                rest.iter()
                    .take(surplus + 1)
                    .position(|old| is_same(id, old))
            };
            // What is new is paired only if no old item would otherwise be left without a place.
            let at = found.or((rest.len() + index >= items.len()).then_some(0));
            pairs.push((id, at.map(|at| rest[at].clone())));
            rest = &rest[at.map_or(0, |at| at + 1)..];
        }
        Ok(pairs)
    }

    fn value(&self, id: Id, old: Option<Value>, depth: usize) -> Answer<Value> {
        let (depth, decor) = (
            self.0.descend(depth)?,
            old.as_ref().map(|old| old.decor().clone()),
        );
        let mut new = match (self.0.content(id), old) {
            (Content::Scalar(kind, text), old) => {
                let is_same = |old: &Value| matches!(scalar_content(old), Content::Scalar(was, written) if was == *kind && written == *text);
                old.filter(|old| *kind != Kind::Null && is_same(old))
                    .map_or_else(|| self.scalar(id), Ok)?
            }
            (Content::Sequence(items), old) => {
                let array = if let Some(Value::Array(array)) = old {
                    array
                } else {
                    Array::new()
                };
                self.array(items, array, depth)?.into()
            }
            (_, old) => {
                let mut table = if let Some(Value::InlineTable(table)) = old {
                    table
                } else {
                    InlineTable::new()
                };
                let count = table.len();
                self.fill(id, &mut table, true, depth)?;
                if table.len() != count {
                    table.fmt();
                }
                table.into()
            }
        };
        *new.decor_mut() = decor.unwrap_or_default();
        Ok(new)
    }

    fn array(&self, items: &[Id], mut array: Array, depth: usize) -> Answer<Array> {
        let old: Vec<Value> = array.iter().cloned().collect();
        let before_last = old
            .last()
            .and_then(|last| last.decor().prefix()?.as_str())
            .unwrap_or_default();
        let line_start = before_last
            .rfind('\n')
            .map(|newline| before_last[newline..].to_owned());
        let is_resized = old.len() != items.len();
        array.clear();
        for (id, old) in self.pair_up(items, old, Item::Value)? {
            let (is_new, mut value) = (old.is_none(), self.value(id, old, depth)?);
            match &line_start {
                Some(line_start) if is_new => value.decor_mut().set_prefix(line_start),
                None if is_resized => value.decor_mut().clear(),
                _ => {}
            }
            array.push_formatted(value);
        }
        Ok(array)
    }

    fn table(&self, id: Id, old: Option<Table>, depth: usize) -> Answer<Table> {
        let is_new = old.is_none();
        let mut table = old.unwrap_or_default();
        self.fill(id, &mut table, false, self.0.descend(depth)?)?;
        if is_new || table.is_empty() {
            // A table that holds only tables needs no header.
            table.set_implicit(!table.is_empty());
            table.set_dotted(false);
        }
        Ok(table)
    }

    fn item(&self, id: Id, old: Item, depth: usize) -> Answer<Item> {
        let are_tables =
            |items: &[Id]| !items.is_empty() && items.iter().all(|&item| self.is_mapping(item));
        Ok(match (self.0.content(id), old) {
            (_, Item::Value(old)) => Item::Value(self.value(id, Some(old), depth)?),
            (Content::Mapping(_), old) => {
                Item::Table(self.table(id, old.into_table().ok(), depth)?)
            }
            (Content::Sequence(items), old) if are_tables(items) => {
                let old: Vec<Table> = old.into_array_of_tables().into_iter().flatten().collect();
                let tables = self.pair_up(items, old, Item::Table)?.into_iter();
                Item::ArrayOfTables(
                    tables
                        .map(|(id, old)| self.table(id, old, depth))
                        .collect::<Answer<ArrayOfTables>>()?,
                )
            }
            _ => Item::Value(self.value(id, None, depth)?),
        })
    }

    fn fill(&self, id: Id, table: &mut dyn TableLike, is_inline: bool, depth: usize) -> Answer<()> {
        let entries = self.0.entries(id)?;
        let names: std::collections::BTreeSet<&str> =
            entries.iter().map(|&(key, _)| self.0.text(key)).collect();
        let gone: Vec<String> = table
            .iter()
            .map(|(name, _)| name)
            .filter(|name| !names.contains(name))
            .map(From::from)
            .collect();
        gone.iter().for_each(|name| _ = table.remove(name));
        for (name, value) in entries
            .into_iter()
            .map(|(key, value)| (self.0.text(key), value))
        {
            let named = |error| format!("{name}: {error}");
            match table.get_mut(name) {
                Some(item) => {
                    *item = self
                        .item(value, std::mem::take(item), depth)
                        .map_err(named)?
                }
                None if is_inline => {
                    _ = table.insert(
                        name,
                        Item::Value(self.value(value, None, depth).map_err(named)?),
                    )
                }
                None => _ = table.insert(name, self.item(value, Item::None, depth).map_err(named)?),
            }
        }
        Ok(())
    }
}

pub fn write(tree: &Tree, id: Id, source: Option<&DocumentMut>) -> Answer<String> {
    let (writer, mut document) = (Writer(tree), source.cloned().unwrap_or_default());
    if !writer.is_mapping(id) {
        return Err("a TOML document must be a map; add -oy or -oj to print this".into());
    }
    writer.fill(id, document.as_table_mut(), false, 0)?;
    Ok(document.to_string())
}
