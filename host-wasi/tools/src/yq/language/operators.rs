//! The binary operators, assignments among them.

use super::evaluator::{Evaluator, Nodes, fits};
use super::parser::Expression;
use crate::yq::scalars::{Kind, Number};
use crate::yq::tree::{Answer, Content, Id, Origin, Style};
use std::cmp::Ordering;

fn calculate(operator: &str, left: Number, right: Number) -> Answer<Number> {
    let exact = match (operator, left, right) {
        ("/" | "%", ..) if right.real() == 0.0 => return Err("cannot divide by 0".into()),
        ("+", Number::Whole(left), Number::Whole(right)) => left.checked_add(right),
        ("-", Number::Whole(left), Number::Whole(right)) => left.checked_sub(right),
        ("*", Number::Whole(left), Number::Whole(right)) => left.checked_mul(right),
        ("%", Number::Whole(left), Number::Whole(right)) => left.checked_rem(right),
        _ => None,
    };
    let (left, right) = (left.real(), right.real());
    Ok(exact.map_or(
        Number::Real(match operator {
            "+" => left + right,
            "-" => left - right,
            "*" => left * right,
            "/" => left / right,
            _ => left % right,
        }),
        Number::Whole,
    ))
}

impl Evaluator {
    pub(super) async fn binary(
        &mut self,
        operator: &str,
        left: &Expression,
        right: &Expression,
        nodes: &[Id],
    ) -> Nodes {
        self.tree.spend(nodes.len())?;
        let mut results = Vec::new();
        for group in self.groups_of(nodes) {
            let more = match operator {
                "=" | "|=" | "+=" | "-=" | "*=" => self.assign(operator, left, right, group).await,
                "and" | "or" => self.logic(operator == "or", left, right, group).await,
                "//" => self.alternative(left, right, group).await,
                _ if group.is_empty() => Ok(Vec::new()),
                _ => self.on_each_pair(operator, left, right, group).await,
            };
            self.gather(&mut results, more?).await?;
        }
        Ok(results)
    }

    async fn alternative(&mut self, left: &Expression, right: &Expression, group: &[Id]) -> Nodes {
        let lefts = self.evaluate(left, group).await?;
        if lefts.is_empty() {
            return self.evaluate(right, group).await;
        }
        let mut results = Vec::new();
        for left in lefts {
            let more = if self.tree.is_true(left) {
                vec![left]
            } else {
                self.evaluate(right, group).await?
            };
            self.gather(&mut results, more).await?;
        }
        Ok(results)
    }

    async fn on_each_pair(
        &mut self,
        operator: &str,
        left: &Expression,
        right: &Expression,
        group: &[Id],
    ) -> Nodes {
        let lefts = self.operands(left, group).await?;
        let rights = self.operands(right, group).await?;
        let mut results = Vec::new();
        for left in lefts {
            for &right in &rights {
                let result = self.apply(operator, left, right)?;
                self.gather(&mut results, vec![result]).await?;
            }
        }
        Ok(results)
    }

    /// What has no result counts as null.
    async fn operands(&mut self, expression: &Expression, group: &[Id]) -> Nodes {
        let found = self.read(expression, group).await?;
        let origin = group
            .first()
            .map_or(Origin::default(), |&node| self.tree[node].origin);
        Ok(if found.is_empty() {
            vec![self.tree.add(().into(), origin)]
        } else {
            found
        })
    }

    async fn logic(
        &mut self,
        decided_by: bool,
        left: &Expression,
        right: &Expression,
        group: &[Id],
    ) -> Nodes {
        let mut results = Vec::new();
        for left in self.operands(left, group).await? {
            let deciders = if self.tree.is_true(left) == decided_by {
                vec![left]
            } else {
                self.operands(right, group).await?
            };
            let truth = |decider| self.tree.derive(left, self.tree.is_true(decider));
            let truths = deciders.into_iter().map(truth).collect();
            self.gather(&mut results, truths).await?;
        }
        Ok(results)
    }

    async fn assign(
        &mut self,
        operator: &str,
        left: &Expression,
        right: &Expression,
        group: &[Id],
    ) -> Nodes {
        let targets = self.reading(false, left, group).await?;
        if operator == "|=" {
            // Inner nodes come later in a descent, and must change before they are copied with their parents.
            for &target in targets.iter().rev() {
                let target = self.tree.settle(target)?;
                if let Some(&value) = self.evaluate(right, &[target]).await?.first() {
                    self.tree.assign(target, value)?;
                }
                self.tree.pace.step().await;
            }
            return Ok(group.to_vec());
        }
        let values = self
            .read(right, group)
            .await?
            .into_iter()
            .map(|value| self.tree.copy(value))
            .collect::<Nodes>()?;
        for target in targets {
            let target = self.tree.settle(target)?;
            for &value in &values {
                let value = if operator == "=" {
                    value
                } else {
                    self.apply(&operator[..1], target, value)?
                };
                self.tree.assign(target, value)?;
                self.tree.pace.step().await;
            }
        }
        Ok(group.to_vec())
    }

    /// What [`Evaluator::order`] can take: a scalar, or a copy that has no alias and so has an end.
    pub(super) fn comparable(&mut self, id: Id) -> Answer {
        if self.tree.scalar(id).is_some() {
            Ok(id)
        } else {
            self.tree.expanded(id)
        }
    }

    /// A total order, in which collections compare by their members.
    pub(super) fn order(&self, left: Id, right: Id) -> Ordering {
        let tree = &self.tree;
        let rank = |id| match (tree.content(id), tree.number(id)) {
            (_, Some(_)) => 3,
            (Content::Scalar(Kind::Null, _), _) => 0,
            (Content::Scalar(Kind::Bool, _), _) => 1 + u8::from(tree.is_true(id)),
            (Content::Scalar(..), _) => 4,
            (Content::Sequence(_), _) => 5,
            _ => 6,
        };
        rank(left).cmp(&rank(right)).then_with(|| {
            match (rank(left), tree.number(left).zip(tree.number(right))) {
                (_, Some((left, right))) => left.compare(right),
                (..=3, _) => Ordering::Equal,
                (4, _) => tree.text(left).cmp(tree.text(right)),
                _ => {
                    let [left, right] =
                        [left, right].map(|id| tree.children(tree.resolve(id), true));
                    let mut orders = left
                        .iter()
                        .zip(&right)
                        .map(|(&left, &right)| self.order(left, right));
                    orders
                        .find(|order| order.is_ne())
                        .unwrap_or(left.len().cmp(&right.len()))
                }
            }
        })
    }

    /// Scalars go by their text, and the right one may have wildcards.
    fn equals(&mut self, left: Id, right: Id) -> Answer<bool> {
        Ok(match (self.tree.scalar(left), self.tree.scalar(right)) {
            (Some(_), None) | (None, Some(_)) => false,
            (Some((left, text)), Some((right, pattern)))
                if left != Kind::Null && right != Kind::Null =>
            {
                fits(pattern, text)
            }
            _ => {
                let (left, right) = (self.comparable(left)?, self.comparable(right)?);
                self.order(left, right).is_eq()
            }
        })
    }

    fn compare(&self, left: Id, right: Id) -> Answer<Option<Ordering>> {
        let tree = &self.tree;
        let is_text = |id| matches!(tree.scalar(id), Some((Kind::Text | Kind::Time, _)));
        match (tree.is_null(left), tree.is_null(right)) {
            (true, true) => Ok(Some(Ordering::Equal)),
            (true, _) | (_, true) => Ok(None),
            _ if tree.number(left).and(tree.number(right)).is_some()
                || (is_text(left) && is_text(right)) =>
            {
                Ok(Some(self.order(left, right)))
            }
            _ => Err(format!(
                "cannot compare {} with {}",
                tree.tag(left),
                tree.tag(right)
            )),
        }
    }

    fn apply(&mut self, operator: &str, left: Id, right: Id) -> Answer {
        let holds = match operator {
            "==" => self.equals(left, right)?,
            "!=" => !self.equals(left, right)?,
            "<" => self.compare(left, right)?.is_some_and(Ordering::is_lt),
            "<=" => self.compare(left, right)?.is_some_and(Ordering::is_le),
            ">" => self.compare(left, right)?.is_some_and(Ordering::is_gt),
            ">=" => self.compare(left, right)?.is_some_and(Ordering::is_ge),
            _ => return self.combine(operator, left, right),
        };
        Ok(self.tree.derive(left, holds))
    }

    /// The result is a changed copy of `left`, with its style and comments.
    fn combine(&mut self, operator: &str, left: Id, right: Id) -> Answer {
        let (left, right, appends) = (
            self.tree.resolve(left),
            self.tree.resolve(right),
            operator == "*+",
        );
        let operator = &operator[..1];
        if self.tree.is_null(left) && matches!(operator, "+" | "-" | "*") {
            return self.tree.copy(right);
        }
        let (result, numbers) = (
            self.tree.copy(left)?,
            self.tree.number(left).zip(self.tree.number(right)),
        );
        let (own, others) = (
            self.tree.children(result, false),
            self.tree.children(right, false),
        );
        let content = match (
            operator,
            self.tree[left].content.clone(),
            self.tree[right].content.clone(),
            numbers,
        ) {
            (_, Content::Scalar(_, text), _, Some((left, right))) => {
                calculate(operator, left, right)?.spelled_like(&text)
            }
            ("+" | "*", _, Content::Scalar(Kind::Null, _), _) => return Ok(result),
            ("+", Content::Sequence(_), addition, _) => {
                let added = if let Content::Sequence(_) = addition {
                    others
                } else {
                    vec![right]
                };
                Content::Sequence(
                    [
                        own.clone(),
                        added
                            .into_iter()
                            .map(|item| self.tree.copy(item))
                            .collect::<Nodes>()?,
                    ]
                    .concat(),
                )
            }
            ("+", Content::Mapping(old), Content::Mapping(new), _) => {
                let merged = self
                    .tree
                    .mapping(left, self.merged_entries([old, new].concat()))?;
                self.tree[merged].content.clone()
            }
            ("+", Content::Scalar(kind, left), Content::Scalar(other, right), _)
                if kind != Kind::Time && kind.max(other) == Kind::Text =>
            {
                (left + &right).into()
            }
            ("-", Content::Sequence(_), Content::Sequence(_), _) => {
                let mut others = others
                    .into_iter()
                    .map(|other| self.comparable(other))
                    .collect::<Nodes>()?;
                others.sort_by(|&left, &right| self.order(left, right));
                Content::Sequence(self.each(&own, |this, item| {
                    let wanted = this.comparable(item)?;
                    Ok(Vec::from_iter(
                        others
                            .binary_search_by(|&other| this.order(other, wanted))
                            .is_err()
                            .then_some(item),
                    ))
                })?)
            }
            ("*", Content::Mapping(_), Content::Mapping(_), _)
            | ("*", Content::Sequence(_), Content::Sequence(_), _) => {
                return self.merge(result, right, appends, 0).map(|()| result);
            }
            ("*", Content::Scalar(Kind::Text, text), Content::Scalar(Kind::Int, _), _) => {
                let times = self
                    .tree
                    .number(right)
                    .and_then(Number::as_index)
                    .ok_or("cannot repeat a string so often")?;
                self.tree
                    .spend(text.len().saturating_mul(times) / 16)
                    .map(|()| text.repeat(times).into())?
            }
            ("/", Content::Scalar(Kind::Text, text), Content::Scalar(Kind::Text, separator), _) => {
                return Ok(self.split(left, &text, &separator));
            }
            _ => {
                return Err(format!(
                    "cannot compute {} {operator} {}",
                    self.tree.tag(left),
                    self.tree.tag(right)
                ));
            }
        };
        if own.is_empty() && self.tree.scalar(left).is_none() {
            self.tree[result].style = Style::Plain;
        }
        self.tree[result].content = content;
        self.tree.spend(self.tree.text(result).len() / 64)?;
        Ok(self.tree.adopt(result))
    }

    fn merge(&mut self, target: Id, source: Id, appends: bool, depth: usize) -> Answer<()> {
        let depth = self.tree.descend(depth)?;
        match (self.tree.natural_tag(target), self.tree.natural_tag(source)) {
            ("!!seq", "!!seq") if appends => self
                .combine("+", target, source)
                .and_then(|both| self.tree.assign(target, both)),
            ("!!map", "!!map") => {
                // What is shared through an alias or a merge key must not change with it.
                if let Content::Alias(_) = self.tree[target].content {
                    self.tree
                        .expanded(target)
                        .and_then(|own| self.tree.assign(target, own))?;
                }
                self.tree
                    .entries(source)?
                    .into_iter()
                    .try_for_each(|(key, value)| {
                        let present = self.tree.field(target, self.tree.text(key))?;
                        let own = match present
                            .filter(|&present| self.tree[present].parent == Some(target))
                        {
                            Some(own) => own,
                            None => self.add_entry(target, key, present)?,
                        };
                        self.merge(own, value, appends, depth)
                    })
            }
            // A map that is new is built key by key, and so as a block.
            ("!!null", "!!map") if self.tree[source].style == Style::Flow => {
                self.tree[target].content = Content::Mapping(Vec::new());
                self.merge(target, source, appends, depth)
            }
            _ => self.tree.assign(target, source),
        }
    }

    /// Gives the new value: a copy of `inherited`, or null.
    fn add_entry(&mut self, mapping: Id, key: Id, inherited: Option<Id>) -> Answer {
        let key = self.tree.copy(key)?;
        let value = match inherited {
            Some(inherited) => self.tree.expanded(inherited)?,
            None => self.tree.derive(mapping, ()),
        };
        let node = &mut self.tree[mapping];
        if let Content::Mapping(entries) = &mut node.content {
            node.style = if entries.is_empty() {
                Style::Plain
            } else {
                node.style
            };
            entries.push((key, value));
        }
        (self.tree[key].parent, self.tree[value].parent) = (Some(mapping), Some(mapping));
        Ok(value)
    }
}
