//! Runs an expression.

use super::parser::Expression;
use crate::yq::formats::yaml_writer::{self, Indentation};
use crate::yq::scalars::Number;
use crate::yq::tree::{Answer, Content, Id, Origin, Tree};
use std::collections::BTreeMap;
use tellin_text::regex::Regex;

pub type Nodes = Answer<Vec<Id>>;

pub struct Evaluator {
    pub tree: Tree,
    pub indentation: Indentation,
    pub environment: BTreeMap<String, String>,
    pub file_names: Vec<String>,
    /// What `load` may ask for, with the contents or why there are none.
    pub files: BTreeMap<String, Answer<String>>,
    /// The documents of `eval-all`, on which an operator works all at once.
    pub together: Vec<Id>,
    pub(super) variables: Vec<(String, Id)>,
    pub(super) patterns: BTreeMap<String, Regex>,
    /// A missing member gives nothing, rather than a null that could be assigned to.
    only_reads: bool,
}

/// `*` and `?` are the wildcards.
pub fn fits(pattern: &str, text: &str) -> bool {
    if !pattern.contains(['*', '?']) {
        return pattern == text;
    }
    let (pattern, text): (Vec<char>, Vec<char>) =
        (pattern.chars().collect(), text.chars().collect());
    let (mut in_pattern, mut in_text, mut last_star) = (0, 0, None);
    while in_text < text.len() {
        match (pattern.get(in_pattern), &mut last_star) {
            (Some('*'), _) => {
                (last_star, in_pattern) = (Some((in_pattern + 1, in_text)), in_pattern + 1)
            }
            (Some(&letter), _) if letter == '?' || letter == text[in_text] => {
                (in_pattern, in_text) = (in_pattern + 1, in_text + 1);
            }
            (_, Some((after_star, taken))) => {
                *taken += 1;
                (in_pattern, in_text) = (*after_star, *taken);
            }
            (_, None) => return false,
        }
    }
    pattern[in_pattern..].iter().all(|&letter| letter == '*')
}

impl Evaluator {
    pub fn new(indentation: Indentation, environment: BTreeMap<String, String>) -> Self {
        let (file_names, files, together, variables, patterns, only_reads) = Default::default();
        Self {
            tree: Tree::new(),
            indentation,
            environment,
            file_names,
            files,
            together,
            variables,
            patterns,
            only_reads,
        }
    }

    pub fn evaluate(&mut self, expression: &Expression, nodes: &[Id]) -> Nodes {
        self.tree.spend(nodes.len())?;
        match expression {
            Expression::Identity => Ok(nodes.to_vec()),
            Expression::Literal(content) => Ok((0..nodes.len().max(1))
                .map(|_| self.tree.add(content.clone(), Origin::default()))
                .collect()),
            Expression::Variable(name) => {
                match self.variables.iter().rfind(|variable| variable.0 == *name) {
                    Some(&(_, value)) => Ok(vec![value]),
                    None => Err(format!("${name} is not defined")),
                }
            }
            Expression::Interpolation(parts) => {
                self.each(nodes, |this, node| this.interpolate(parts, node))
            }
            Expression::Descend { with_keys } => {
                self.each(nodes, |this, node| Ok(this.descendants(node, *with_keys)))
            }
            Expression::Field(name) => {
                self.each(nodes, |this, node| this.member(node, name, false))
            }
            Expression::Members => self.each(nodes, |this, node| this.tree.members(node)),
            Expression::Index(target, keys) => {
                self.each(nodes, |this, node| this.index(target, keys, node))
            }
            Expression::Slice(target, start, end) => {
                self.each(nodes, |this, node| this.slice(target, [start, end], node))
            }
            Expression::Pipe(stages) => self.pipe(stages, nodes.to_vec()),
            Expression::Union(parts) => Ok(parts
                .iter()
                .map(|part| self.evaluate(part, nodes))
                .collect::<Answer<Vec<_>>>()?
                .concat()),
            Expression::Binary(operator, left, right) => self.binary(operator, left, right, nodes),
            Expression::Collect(items) => {
                self.in_groups(nodes, |this, group| this.collect(items, group))
            }
            Expression::Object(entries) => {
                self.each(nodes, |this, node| this.object(entries, node))
            }
            Expression::Call(name, arguments) => self.call(name, arguments, nodes),
            Expression::Bind(..) => Err("'as' must be followed by a pipe".into()),
            Expression::Reduce {
                source,
                name,
                start,
                step,
            } => self.in_groups(nodes, |this, group| {
                let (start, items) = (
                    this.evaluate(start, &group[..group.len().min(1)])?,
                    this.evaluate(source, group)?,
                );
                items.into_iter().try_fold(start, |state, item| {
                    this.with(name, item, |this| this.evaluate(step, &state))
                })
            }),
            Expression::SetAttribute {
                target,
                name,
                is_relative,
                value,
            } => self
                .set_attribute(target, name, *is_relative, value, nodes)
                .map(|()| nodes.to_vec()),
        }
    }

    /// Evaluates what is not going to be assigned to.
    pub(super) fn read(&mut self, expression: &Expression, nodes: &[Id]) -> Nodes {
        self.reading(true, |this| this.evaluate(expression, nodes))
    }

    pub(super) fn reading(
        &mut self,
        only_reads: bool,
        run: impl FnOnce(&mut Self) -> Nodes,
    ) -> Nodes {
        let before = std::mem::replace(&mut self.only_reads, only_reads);
        let result = run(self);
        self.only_reads = before;
        result
    }

    /// The first result, or else null.
    pub(super) fn one(&mut self, expression: &Expression, node: Id) -> Answer {
        Ok(self
            .read(expression, &[node])?
            .first()
            .copied()
            .unwrap_or_else(|| self.tree.derive(node, ())))
    }

    pub(super) fn holds(&mut self, condition: &Expression, node: Id) -> Answer<bool> {
        Ok(self
            .read(condition, &[node])?
            .into_iter()
            .any(|result| self.tree.is_true(result)))
    }

    pub(super) fn each(
        &mut self,
        nodes: &[Id],
        mut results: impl FnMut(&mut Self, Id) -> Nodes,
    ) -> Nodes {
        let mut all = Vec::new();
        for &node in nodes {
            let more = results(self, node)?;
            self.tree.spend(more.len())?;
            all.extend(more);
        }
        Ok(all)
    }

    /// Like [`Evaluator::each`], but the documents of `eval-all` are one group, and so is nothing.
    pub(super) fn in_groups(
        &mut self,
        nodes: &[Id],
        mut results: impl FnMut(&mut Self, &[Id]) -> Nodes,
    ) -> Nodes {
        if nodes
            .iter()
            .all(|node| self.together.binary_search(node).is_ok())
        {
            return results(self, nodes);
        }
        self.each(nodes, |this, node| results(this, &[node]))
    }

    fn with(&mut self, name: &str, value: Id, run: impl FnOnce(&mut Self) -> Nodes) -> Nodes {
        self.variables.push((name.into(), value));
        let result = run(self);
        self.variables.pop();
        result
    }

    fn pipe(&mut self, mut stages: &[Expression], mut nodes: Vec<Id>) -> Nodes {
        while let [stage, rest @ ..] = stages {
            if let Expression::Bind(source, name) = stage {
                return self.in_groups(&nodes, |this, group| {
                    let mut values = this.read(source, group)?;
                    values.extend(
                        group
                            .first()
                            .filter(|_| values.is_empty())
                            .map(|&node| this.tree.derive(node, ())),
                    );
                    this.each(&values, |this, value| {
                        let copy = this.tree.copy(value)?;
                        this.with(name, copy, |this| this.pipe(rest, group.to_vec()))
                    })
                });
            }
            (nodes, stages) = (self.evaluate(stage, &nodes)?, rest);
        }
        Ok(nodes)
    }

    /// A scalar's text, or anything else as YAML.
    pub(super) fn shown(&self, id: Id) -> Answer<String> {
        match self.tree.scalar(id) {
            Some((_, text)) => Ok(text.into()),
            None => Ok(yaml_writer::write(&self.tree, id, self.indentation)?
                .trim_end_matches('\n')
                .into()),
        }
    }

    fn interpolate(&mut self, parts: &[Expression], node: Id) -> Nodes {
        let mut text = String::new();
        for part in parts {
            if let Some(&first) = self.evaluate(part, &[node])?.first() {
                text += &self.shown(first)?;
            }
        }
        self.tree.spend(text.len() / 64)?;
        Ok(vec![self.tree.derive(node, text)])
    }

    pub fn descendants(&self, node: Id, with_keys: bool) -> Vec<Id> {
        let (mut all, mut pending) = (Vec::new(), vec![node]);
        while let Some(next) = pending.pop() {
            all.push(next);
            pending.extend(self.tree.children(next, with_keys).into_iter().rev());
        }
        all
    }

    /// `is_number` says that the key was one, so that a null is taken for a sequence.
    pub(super) fn member(&mut self, node: Id, key: &str, is_number: bool) -> Nodes {
        let (node, index) = (self.tree.resolve(node), key.parse::<isize>());
        let absent = match (&self.tree[node].content, index) {
            (Content::Sequence(items), Ok(index)) => {
                let at = if index < 0 {
                    items.len().checked_add_signed(index)
                } else {
                    Some(index as usize)
                };
                let at = at.ok_or_else(|| {
                    format!(
                        "index [{index}] out of range, array size is {}",
                        items.len()
                    )
                })?;
                return Ok(vec![
                    items
                        .get(at)
                        .copied()
                        .unwrap_or_else(|| self.tree.vacancy(node, at)),
                ]);
            }
            (Content::Sequence(items), _) if key == "*" => return Ok(items.clone()),
            (Content::Sequence(_), _) => return Err(format!("cannot index array with '{key}'")),
            (Content::Mapping(_), _) => {
                let entries = self.tree.entries(node)?.into_iter();
                let found: Vec<Id> = entries
                    .filter(|entry| fits(key, self.tree.text(entry.0)))
                    .map(|entry| entry.1)
                    .collect();
                if !found.is_empty() {
                    return Ok(found);
                }
                true
            }
            _ => self.tree.is_null(node),
        };
        let key = key
            .parse::<usize>()
            .ok()
            .filter(|_| is_number)
            .map_or(Content::from(key), Content::from);
        Ok(Vec::from_iter(
            (absent && !self.only_reads).then(|| self.tree.vacancy(node, key)),
        ))
    }

    pub(super) fn member_by(&mut self, node: Id, key: Id) -> Nodes {
        let (text, is_number) = (
            self.tree.text(key).to_owned(),
            self.tree.number(key).is_some(),
        );
        self.member(node, &text, is_number)
    }

    fn index(&mut self, target: &Expression, keys: &Expression, node: Id) -> Nodes {
        let (targets, keys) = (self.evaluate(target, &[node])?, self.read(keys, &[node])?);
        self.each(&targets, |this, target| {
            this.each(&keys, |this, key| this.member_by(target, key))
        })
    }

    fn slice(
        &mut self,
        target: &Expression,
        bounds: [&Option<Box<Expression>>; 2],
        node: Id,
    ) -> Nodes {
        let mut given = [0, i128::MAX];
        for (place, bound) in given.iter_mut().zip(bounds) {
            let Some(bound) = bound else { continue };
            match self.one(bound, node).map(|bound| self.tree.number(bound))? {
                Some(Number::Whole(whole)) => *place = whole,
                _ => return Err("the bounds of a slice must be integers".into()),
            }
        }
        let range = |length: usize| {
            let [start, end] = given.map(|at| {
                (if at < 0 { at + length as i128 } else { at }).clamp(0, length as i128) as usize
            });
            start..end.max(start)
        };
        let targets = self.evaluate(target, &[node])?;
        self.each(&targets, |this, target| {
            let (letters, items): (Vec<char>, _) = (
                this.tree.text(target).chars().collect(),
                this.tree.members(target)?,
            );
            Ok(vec![match this.tree.natural_tag(target) {
                "!!str" => this
                    .tree
                    .derive(target, String::from_iter(&letters[range(letters.len())])),
                "!!seq" | "!!null" => this
                    .tree
                    .sequence(target, items[range(items.len())].to_vec())?,
                tag => return Err(format!("cannot slice {tag}")),
            }])
        })
    }

    fn collect(&mut self, items: &Expression, group: &[Id]) -> Nodes {
        let items = self.each(group, |this, node| this.evaluate(items, &[node]))?;
        let inner = group
            .first()
            .copied()
            .filter(|&node| self.tree[node].parent.is_some());
        let source = inner.unwrap_or_else(|| self.tree.add(().into(), Origin::default()));
        Ok(vec![self.tree.sequence(source, items)?])
    }

    /// yq prints no `---` between such results.
    pub(super) fn of_no_document(&mut self, result: Id) -> Vec<Id> {
        self.tree[result].origin = Origin::default();
        vec![result]
    }

    fn object(&mut self, entries: &[(Expression, Expression)], node: Id) -> Nodes {
        let mut objects: Vec<Vec<(Id, Id)>> = vec![Vec::new()];
        for (key, value) in entries {
            let (keys, values) = (self.evaluate(key, &[node])?, self.evaluate(value, &[node])?);
            self.tree.spend(
                objects
                    .len()
                    .saturating_mul(keys.len())
                    .saturating_mul(values.len()),
            )?;
            let pairs: Vec<_> = keys
                .iter()
                .flat_map(|&key| values.iter().map(move |&value| (key, value)))
                .collect();
            let extended =
                |object: &Vec<(Id, Id)>, pair| self.merged_entries([&object[..], &[pair]].concat());
            objects = objects
                .iter()
                .flat_map(|object| pairs.iter().map(|&pair| extended(object, pair)))
                .collect();
        }
        objects
            .into_iter()
            .map(|entries| self.tree.mapping(node, entries))
            .collect()
    }

    /// A repeated key keeps its first place and its last value.
    pub(super) fn merged_entries(&self, entries: Vec<(Id, Id)>) -> Vec<(Id, Id)> {
        let (mut merged, mut places) = (Vec::new(), BTreeMap::new());
        for (key, value) in entries {
            let place = *places.entry(self.tree.text(key)).or_insert(merged.len());
            merged.extend((place == merged.len()).then_some((key, value)));
            merged[place].1 = value;
        }
        merged
    }
}
