//! Functions on sequences and mappings.

use super::evaluator::{Evaluator, Nodes};
use super::parser::Expression;
use crate::yq::scalars::{Kind, Number};
use crate::yq::tree::{Answer, Content, Id};

impl Evaluator {
    /// `None` for any other name.
    pub(super) async fn collection_function(
        &mut self,
        name: &str,
        arguments: &[Expression],
        node: Id,
    ) -> Answer<Option<Id>> {
        let (node, argument) = (
            self.tree.resolve(node),
            arguments.first().unwrap_or(&Expression::Identity),
        );
        let items = match name {
            "keys" => self
                .pairs(name, node)?
                .into_iter()
                .map(|(key, _)| key)
                .collect(),
            "to_entries" => return self.entry_list(node).map(Some),
            "from_entries" => {
                return self
                    .items(name, node)
                    .and_then(|items| self.of_entries(node, items))
                    .map(Some);
            }
            "with_entries" => {
                let entries = self
                    .entry_list(node)
                    .and_then(|entries| self.tree.members(entries))?;
                let entries = self.evaluate_each(argument, &entries).await?;
                return self.of_entries(node, entries).map(Some);
            }
            "has" | "contains" | "any" | "all" | "any_c" | "all_c" => {
                let holds = self.question(name, argument, node).await?;
                return Ok(Some(self.tree.derive(node, holds)));
            }
            "map" => {
                self.evaluate_each(argument, &self.tree.members(node)?)
                    .await?
            }
            "map_values" => {
                let (members, update) = (Box::new(Expression::Members), Box::new(argument.clone()));
                return self
                    .binary("|=", &members, &update, &[node])
                    .await
                    .map(|_| Some(node));
            }
            "filter" => {
                let mut kept = Vec::new();
                for member in self.tree.members(node)? {
                    kept.extend(self.holds(argument, member).await?.then_some(member));
                }
                kept
            }
            "pick" | "omit" => return self.pick(name, argument, node).await.map(Some),
            "reverse" => self.items(name, node)?.into_iter().rev().collect(),
            "flatten" => {
                let levels = match arguments {
                    [] => usize::MAX,
                    _ => {
                        let levels = self.one(argument, node).await?;
                        let count = self.tree.number(levels).and_then(Number::as_index);
                        count.ok_or("flatten needs a count")?
                    }
                };
                self.flatten(self.items(name, node)?, levels, 0)?
            }
            "sort" | "sort_by" => self.groups(name, argument, node).await?.concat(),
            "min" => {
                return Ok(Some(
                    self.groups(name, argument, node)
                        .await?
                        .first()
                        .map_or(node, |group| group[0]),
                ));
            }
            "max" => {
                return Ok(Some(
                    self.groups(name, argument, node)
                        .await?
                        .last()
                        .map_or(node, |group| group[0]),
                ));
            }
            "unique" | "unique_by" | "group_by" => {
                let mut groups = self.groups(name, argument, node).await?;
                let places: std::collections::BTreeMap<Id, usize> =
                    self.items(name, node)?.into_iter().zip(0..).collect();
                groups.sort_by_key(|group| places[&group[0]]);
                let result = |group: Vec<Id>| {
                    if name == "group_by" {
                        self.tree.sequence(node, group)
                    } else {
                        Ok(group[0])
                    }
                };
                groups.into_iter().map(result).collect::<Nodes>()?
            }
            _ => return Ok(None),
        };
        let result = self.tree.sequence(node, items)?;
        if !matches!(name, "keys" | "group_by") {
            self.tree[result].style = self.tree[node].style;
        }
        Ok(Some(result))
    }

    pub(super) fn items(&self, function: &str, node: Id) -> Nodes {
        match self.tree.content(node) {
            Content::Sequence(items) => Ok(items.clone()),
            _ => Err(format!(
                "{function} works on arrays, not on {}",
                self.tree.tag(node)
            )),
        }
    }

    /// The keys or the indices, each with its member.
    fn pairs(&mut self, function: &str, node: Id) -> Answer<Vec<(Id, Id)>> {
        match self.tree.content(node).clone() {
            Content::Sequence(items) => Ok((0..)
                .zip(items)
                .map(|(index, item)| (self.tree.derive(node, index), item))
                .collect()),
            Content::Mapping(_) => self.tree.entries(node),
            _ => Err(format!(
                "{function} works on maps and arrays, not on {}",
                self.tree.tag(node)
            )),
        }
    }

    fn entry_list(&mut self, node: Id) -> Answer {
        let names = ["key", "value"].map(|name| self.tree.derive(node, name));
        let pairs = if self.tree.is_null(node) {
            Vec::new()
        } else {
            self.pairs("to_entries", node)?
        };
        let entries = pairs
            .into_iter()
            .map(|(key, value)| self.tree.mapping(node, names.into_iter().zip([key, value])));
        let entries = entries.collect::<Nodes>()?;
        Ok(self.tree.derive(node, Content::Sequence(entries)))
    }

    fn of_entries(&mut self, node: Id, entries: Vec<Id>) -> Answer {
        let part = |entry, name| {
            self.tree
                .field(entry, name)?
                .ok_or_else(|| format!("an entry has no '{name}'"))
        };
        let pairs = entries
            .into_iter()
            .map(|entry| Ok((part(entry, "key")?, part(entry, "value")?)));
        let pairs = self.merged_entries(pairs.collect::<Answer<_>>()?);
        self.tree.mapping(node, pairs)
    }

    async fn question(&mut self, name: &str, argument: &Expression, node: Id) -> Answer<bool> {
        if let "has" | "contains" = name {
            let given = self.one(argument, node).await?;
            return match self.tree.content(node) {
                _ if name == "contains" => self.contains(node, given, 0),
                Content::Sequence(items) => Ok(self
                    .tree
                    .number(given)
                    .and_then(Number::as_index)
                    .is_some_and(|at| at < items.len())),
                _ => Ok(self.tree.field(node, self.tree.text(given))?.is_some()),
            };
        }
        let decided_by = name.starts_with("any");
        for item in self.items(name, node)? {
            if self.holds(argument, item).await? == decided_by {
                return Ok(decided_by);
            }
        }
        Ok(!decided_by)
    }

    fn contains(&self, whole: Id, part: Id, depth: usize) -> Answer<bool> {
        let (tree, depth) = (&self.tree, self.tree.descend(depth)?);
        let in_any = |wholes: &[Id], part| {
            wholes.iter().try_fold(false, |is, &whole| {
                Answer::Ok(is || self.contains(whole, part, depth)?)
            })
        };
        match (tree.content(whole), tree.content(part)) {
            (Content::Scalar(Kind::Text, whole), Content::Scalar(Kind::Text, part)) => {
                Ok(whole.contains(part))
            }
            (Content::Scalar(..), Content::Scalar(..)) => Ok(self.order(whole, part).is_eq()),
            (Content::Sequence(wholes), Content::Sequence(parts)) => parts
                .iter()
                .try_fold(true, |is, &part| Ok(is && in_any(wholes, part)?)),
            (Content::Mapping(_), Content::Mapping(parts)) => {
                parts.iter().try_fold(true, |is, &(key, part)| {
                    Ok(is && in_any(tree.field(whole, tree.text(key))?.as_slice(), part)?)
                })
            }
            _ if depth > 1 => Ok(false),
            _ => Err(format!(
                "cannot check whether {} contains {}",
                tree.tag(whole),
                tree.tag(part)
            )),
        }
    }

    async fn pick(&mut self, name: &str, keys: &Expression, node: Id) -> Answer {
        let (keys, mut pairs) = (
            self.one(keys, node)
                .await
                .and_then(|keys| self.items(name, keys))?,
            self.pairs(name, node)?,
        );
        let texts = keys.iter().map(|&key| self.tree.text(key));
        let places: std::collections::BTreeMap<_, _> = texts.zip(0..keys.len()).rev().collect();
        let place = |&(key, _): &(Id, Id)| places.get(self.tree.text(key)).copied();
        pairs.retain(|pair| place(pair).is_some() == (name == "pick"));
        pairs.sort_by_key(place);
        let result = match self.tree.content(node) {
            Content::Mapping(_) => self.tree.mapping(node, pairs)?,
            _ => self
                .tree
                .sequence(node, pairs.into_iter().map(|(_, item)| item))?,
        };
        (self.tree[result].style, self.tree[result].comments) =
            (self.tree[node].style, self.tree[node].comments.clone());
        Ok(result)
    }

    fn flatten(&mut self, items: Vec<Id>, levels: usize, depth: usize) -> Nodes {
        let depth = self.tree.descend(depth)?;
        self.each(&items, |this, item| match this.items("flatten", item) {
            Ok(inner) if levels > 0 => this.flatten(inner, levels - 1, depth),
            _ => Ok(vec![item]),
        })
    }

    /// The items that have the same key, in the order of the keys.
    async fn groups(&mut self, function: &str, key: &Expression, node: Id) -> Answer<Vec<Vec<Id>>> {
        let mut keyed = Vec::new();
        for item in self.items(function, node)? {
            keyed.push((self.read(key, &[item]).await?, item));
        }
        for key in keyed.iter_mut().flat_map(|(keys, _)| keys) {
            *key = self.comparable(*key)?;
        }
        let order = |left: &&(Vec<Id>, Id), right: &&(Vec<Id>, Id)| {
            let mut orders = left
                .0
                .iter()
                .zip(&right.0)
                .map(|(&left, &right)| self.order(left, right));
            orders
                .find(|order| order.is_ne())
                .unwrap_or(left.0.len().cmp(&right.0.len()))
        };
        let mut keyed = Vec::from_iter(&keyed);
        self.tree.pace.sort(&mut keyed, 1, order).await;
        Ok(keyed
            .chunk_by(|left, right| order(left, right).is_eq())
            .map(|group| group.iter().map(|pair| pair.1).collect())
            .collect())
    }
}
