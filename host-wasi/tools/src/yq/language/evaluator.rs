//! Runs an expression.

use super::parser::Expression;
use crate::support::pace::Pace;
use crate::yq::formats::yaml_writer::{self, Indentation};
use crate::yq::scalars::Number;
use crate::yq::tree::{Answer, Content, Id, Origin, Tree};
use std::collections::BTreeMap;
use tellin_os::Task;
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
    pub fn new(
        pace: Pace,
        indentation: Indentation,
        environment: BTreeMap<String, String>,
    ) -> Self {
        let (file_names, files, together, variables, patterns, only_reads) = Default::default();
        Self {
            tree: Tree::new(pace),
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

    pub fn evaluate<'a>(
        &'a mut self,
        expression: &'a Expression,
        nodes: &'a [Id],
    ) -> Task<'a, Nodes> {
        match expression {
            Expression::Pipe(stages) => self.pipe(stages, nodes.to_vec()),
            Expression::Binary(operator, left, right) => {
                Box::pin(self.binary(operator, left, right, nodes))
            }
            Expression::Call(name, arguments) => Box::pin(self.call(name, arguments, nodes)),
            Expression::Identity
            | Expression::Literal(_)
            | Expression::Variable(_)
            | Expression::Bind(..) => {
                Box::pin(std::future::ready(self.constant(expression, nodes)))
            }
            _ => Box::pin(self.compound(expression, nodes)),
        }
    }

    /// The expressions that have no parts to evaluate.
    fn constant(&mut self, expression: &Expression, nodes: &[Id]) -> Nodes {
        self.tree.spend(nodes.len())?;
        match expression {
            Expression::Literal(content) => Ok((0..nodes.len().max(1))
                .map(|_| self.tree.add(content.clone(), Origin::default()))
                .collect()),
            Expression::Variable(name) => {
                match self.variables.iter().rfind(|variable| variable.0 == *name) {
                    Some(&(_, value)) => Ok(vec![value]),
                    None => Err(format!("${name} is not defined")),
                }
            }
            Expression::Bind(..) => Err("'as' must be followed by a pipe".into()),
            _ => Ok(nodes.to_vec()),
        }
    }

    async fn compound(&mut self, expression: &Expression, nodes: &[Id]) -> Nodes {
        self.tree.spend(nodes.len())?;
        let mut results = Vec::new();
        match expression {
            Expression::Union(parts) => {
                for part in parts {
                    let more = self.evaluate(part, nodes).await?;
                    self.gather(&mut results, more).await?;
                }
            }
            Expression::Collect(items) => {
                for group in self.groups_of(nodes) {
                    results.push(self.collect(items, group).await?);
                }
            }
            Expression::Reduce {
                source,
                name,
                start,
                step,
            } => {
                for group in self.groups_of(nodes) {
                    let mut state = self.evaluate(start, &group[..group.len().min(1)]).await?;
                    for item in self.evaluate(source, group).await? {
                        self.variables.push((name.clone(), item));
                        let next = self.evaluate(step, &state).await;
                        self.variables.pop();
                        state = next?;
                        self.tree.pace.step().await;
                    }
                    self.gather(&mut results, state).await?;
                }
            }
            Expression::SetAttribute {
                target,
                name,
                is_relative,
                value,
            } => {
                self.set_attribute(target, name, *is_relative, value, nodes)
                    .await?;
                results.extend(nodes);
            }
            _ => {
                for &node in nodes {
                    let more = self.on_node(expression, node).await?;
                    self.gather(&mut results, more).await?;
                }
            }
        }
        Ok(results)
    }

    /// The expressions that take their nodes one at a time.
    async fn on_node(&mut self, expression: &Expression, node: Id) -> Nodes {
        match expression {
            Expression::Interpolation(parts) => self.interpolate(parts, node).await,
            Expression::Descend { with_keys } => Ok(self.descendants(node, *with_keys)),
            Expression::Field(name) => self.member(node, name, false),
            Expression::Members => self.tree.members(node),
            Expression::Index(target, keys) => self.index(target, keys, node).await,
            Expression::Slice(target, start, end) => self.slice(target, [start, end], node).await,
            Expression::Object(entries) => self.object(entries, node).await,
            _ => self.evaluate(expression, &[node]).await,
        }
    }

    /// Adds to a list of results, and lets other processes have their turn.
    pub(super) async fn gather(&self, results: &mut Vec<Id>, more: Vec<Id>) -> Answer<()> {
        self.tree.spend(more.len())?;
        results.extend(more);
        self.tree.pace.step().await;
        Ok(())
    }

    /// Evaluates what is not going to be assigned to.
    pub(super) async fn read(&mut self, expression: &Expression, nodes: &[Id]) -> Nodes {
        self.reading(true, expression, nodes).await
    }

    pub(super) async fn reading(
        &mut self,
        only_reads: bool,
        expression: &Expression,
        nodes: &[Id],
    ) -> Nodes {
        let before = std::mem::replace(&mut self.only_reads, only_reads);
        let result = self.evaluate(expression, nodes).await;
        self.only_reads = before;
        self.tree.pace.step().await;
        result
    }

    /// The first result, or else null.
    pub(super) async fn one(&mut self, expression: &Expression, node: Id) -> Answer {
        let first = self.read(expression, &[node]).await?.first().copied();
        Ok(first.unwrap_or_else(|| self.tree.derive(node, ())))
    }

    pub(super) async fn holds(&mut self, condition: &Expression, node: Id) -> Answer<bool> {
        let results = self.read(condition, &[node]).await?;
        Ok(results.into_iter().any(|result| self.tree.is_true(result)))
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

    /// Gives `expression` one node at a time.
    pub(super) async fn evaluate_each(&mut self, expression: &Expression, nodes: &[Id]) -> Nodes {
        let mut results = Vec::new();
        for &node in nodes {
            let more = self.evaluate(expression, &[node]).await?;
            self.gather(&mut results, more).await?;
        }
        Ok(results)
    }

    /// Each node by itself, but the documents of `eval-all` are one group, and so is nothing.
    pub(super) fn groups_of<'a>(&self, nodes: &'a [Id]) -> Vec<&'a [Id]> {
        let is_document = |node| self.together.binary_search(node).is_ok();
        if nodes.iter().all(is_document) {
            vec![nodes]
        } else {
            nodes.chunks(1).collect()
        }
    }

    fn pipe<'a>(&'a mut self, mut stages: &'a [Expression], mut nodes: Vec<Id>) -> Task<'a, Nodes> {
        Box::pin(async move {
            self.tree.spend(nodes.len())?;
            while let Some(stage) = stages.split_off_first() {
                if let Expression::Bind(source, name) = stage {
                    return self.bind(source, name, stages, &nodes).await;
                }
                nodes = self.evaluate(stage, &nodes).await?;
            }
            Ok(nodes)
        })
    }

    /// `source as $name | rest`.
    async fn bind(
        &mut self,
        source: &Expression,
        name: &str,
        rest: &[Expression],
        nodes: &[Id],
    ) -> Nodes {
        let mut results = Vec::new();
        for group in self.groups_of(nodes) {
            let mut values = self.read(source, group).await?;
            if let ([], [first, ..]) = (&values[..], group) {
                values.push(self.tree.derive(*first, ()));
            }
            for value in values {
                let copy = self.tree.copy(value)?;
                self.variables.push((name.into(), copy));
                let more = self.pipe(rest, group.to_vec()).await;
                self.variables.pop();
                self.gather(&mut results, more?).await?;
            }
        }
        Ok(results)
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

    async fn interpolate(&mut self, parts: &[Expression], node: Id) -> Nodes {
        let mut text = String::new();
        for part in parts {
            if let Some(&first) = self.evaluate(part, &[node]).await?.first() {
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
                self.tree.pace.count(entries.len());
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

    async fn index(&mut self, target: &Expression, keys: &Expression, node: Id) -> Nodes {
        let targets = self.evaluate(target, &[node]).await?;
        let keys = self.read(keys, &[node]).await?;
        let mut results = Vec::new();
        for target in targets {
            for &key in &keys {
                let members = self.member_by(target, key)?;
                self.gather(&mut results, members).await?;
            }
        }
        Ok(results)
    }

    async fn slice(
        &mut self,
        target: &Expression,
        bounds: [&Option<Box<Expression>>; 2],
        node: Id,
    ) -> Nodes {
        let mut given = [0, i128::MAX];
        for (place, bound) in given.iter_mut().zip(bounds) {
            let Some(bound) = bound else { continue };
            match self
                .one(bound, node)
                .await
                .map(|bound| self.tree.number(bound))?
            {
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
        let targets = self.evaluate(target, &[node]).await?;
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

    async fn collect(&mut self, items: &Expression, group: &[Id]) -> Answer {
        let items = self.evaluate_each(items, group).await?;
        let inner = group
            .first()
            .copied()
            .filter(|&node| self.tree[node].parent.is_some());
        let source = inner.unwrap_or_else(|| self.tree.add(().into(), Origin::default()));
        self.tree.sequence(source, items)
    }

    /// yq prints no `---` between such results.
    pub(super) fn of_no_document(&mut self, result: Id) -> Vec<Id> {
        self.tree[result].origin = Origin::default();
        vec![result]
    }

    async fn object(&mut self, entries: &[(Expression, Expression)], node: Id) -> Nodes {
        let mut objects: Vec<Vec<(Id, Id)>> = vec![Vec::new()];
        for (key, value) in entries {
            let keys = self.evaluate(key, &[node]).await?;
            let values = self.evaluate(value, &[node]).await?;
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
