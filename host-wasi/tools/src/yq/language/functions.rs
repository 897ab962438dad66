//! The functions that work on any node, and the list of all.

use super::evaluator::{Evaluator, Nodes};
use super::parser::{ATTRIBUTES, Expression};
use crate::yq::formats::yaml_reader;
use crate::yq::tree::{Answer, Content, Id, Origin};
use std::collections::BTreeSet;

/// By their number of arguments.
const NAMES: [&str; 3] = [
    "length keys key path parent not kind document_index file_index filename split_doc to_entries from_entries sort \
     reverse unique flatten min max any all upcase downcase trim to_string to_number to_json from_json to_yaml \
     from_yaml @json @yaml @csv @tsv @base64 @base64d",
    "select has del delpaths explode sort_keys error env strenv load load_str map map_values filter with_entries sort_by \
     unique_by group_by flatten any_c all_c contains pick omit join split test capture to_json to_yaml",
    "with setpath sub",
];
const DESCRIPTIONS: [&str; 8] = [
    "length",
    "has",
    "document_index",
    "file_index",
    "filename",
    "tag",
    "type",
    "kind",
];
const SYNONYMS: [(&str, &str); 10] = [
    ("di", "documentindex"),
    ("fi", "fileindex"),
    ("asciiupcase", "upcase"),
    ("asciidowncase", "downcase"),
    ("splitdocument", "splitdoc"),
    ("strload", "loadstr"),
    ("loadyaml", "load"),
    ("@yamld", "fromyaml"),
    ("@jsond", "fromjson"),
    ("tostr", "tostring"),
];

/// The call of a function, which may be spelled `to_json`, `tojson` or `toJson`.
pub fn checked(name: &str, arguments: Vec<Expression>) -> Answer<Expression> {
    let plain = |name: &str| name.replace('_', "").to_lowercase();
    let wanted = SYNONYMS
        .iter()
        .find(|(short, _)| *short == plain(name))
        .map_or(plain(name), |(_, long)| (*long).into());
    let attributes = ATTRIBUTES
        .into_iter()
        .filter(|&name| arguments.is_empty() && name != "comments");
    let mut known = NAMES
        .get(arguments.len())
        .into_iter()
        .flat_map(|names| names.split(' '))
        .chain(attributes);
    match known.find(|known| plain(known) == wanted) {
        Some(known) => Ok(Expression::Call(known.into(), arguments)),
        None => Err(format!(
            "'{name}' with {} arguments is not supported",
            arguments.len()
        )),
    }
}

impl Evaluator {
    pub(super) async fn call(
        &mut self,
        name: &str,
        arguments: &[Expression],
        nodes: &[Id],
    ) -> Nodes {
        self.tree.spend(nodes.len())?;
        match (name, arguments) {
            ("env" | "strenv", [Expression::Literal(Content::Scalar(_, variable))]) => {
                return self
                    .environment_value(variable, name == "env")
                    .await
                    .map(|value| vec![value]);
            }
            ("split_doc", []) => {
                nodes
                    .iter()
                    .enumerate()
                    .for_each(|(document, &node)| self.tree[node].origin.document = document);
                return Ok(nodes.to_vec());
            }
            _ => {}
        }
        let mut results = Vec::new();
        for &node in nodes {
            let more = self.call_on(name, arguments, node).await?;
            self.gather(&mut results, more).await?;
        }
        Ok(results)
    }

    async fn call_on(&mut self, name: &str, arguments: &[Expression], node: Id) -> Nodes {
        match (name, arguments) {
            ("select", [condition]) => Ok(Vec::from_iter(
                self.holds(condition, node).await?.then_some(node),
            )),
            ("min" | "max", []) if self.items(name, node)?.is_empty() => Ok(Vec::new()),
            ("key", []) => Ok(Vec::from_iter(self.tree.key_of(node))),
            ("parent", []) => Ok(Vec::from_iter(self.tree[node].parent)),
            ("del", [targets]) => {
                let targets = self.read(targets, &[node]).await?;
                Ok(self.delete(node, targets))
            }
            ("delpaths", [paths]) => {
                let paths = self.one(paths, node).await?;
                let targets = self.each(&self.tree.members(paths)?, |this, path| {
                    this.follow(node, path)
                })?;
                Ok(self.delete(node, targets))
            }
            ("load" | "load_str", [path]) => self.load(path, name == "load", node).await,
            _ => {
                let describes_root =
                    self.tree[node].parent.is_none() && DESCRIPTIONS.contains(&name);
                let result = self.function(name, arguments, node).await?;
                Ok(match describes_root || matches!(name, "keys" | "map") {
                    true => self.of_no_document(result),
                    false => vec![result],
                })
            }
        }
    }

    /// Those that have one result.
    async fn function(&mut self, name: &str, arguments: &[Expression], node: Id) -> Answer {
        let Origin { file, document } = self.tree[node].origin;
        let content: Content = match (name, arguments) {
            ("not", []) => (!self.tree.is_true(node)).into(),
            ("document_index", []) => document.into(),
            ("file_index", []) => file.into(),
            ("filename", []) => self.file_names.get(file).map_or("", String::as_str).into(),
            ("kind", []) => match self.tree[node].content {
                Content::Scalar(..) => "scalar".into(),
                Content::Alias(_) => "alias".into(),
                _ => self.tree.natural_tag(node)[2..].into(),
            },
            ("length", []) if self.tree.is_null(node) => 0.into(),
            ("length", []) => (self.tree.text(node).len() + self.tree.members(node)?.len()).into(),
            ("path", []) => {
                let lineage: Vec<Id> =
                    std::iter::successors(Some(node), |&id| self.tree[id].parent).collect();
                let keys: Vec<Id> = lineage
                    .into_iter()
                    .rev()
                    .filter_map(|id| self.tree.key_of(id))
                    .collect();
                let bare = |key| self.tree.derive(node, self.tree.content(key).clone());
                Content::Sequence(keys.into_iter().map(bare).collect())
            }
            ("error", [message]) => {
                return Err(self
                    .one(message, node)
                    .await
                    .and_then(|message| self.shown(message))?);
            }
            ("with" | "explode" | "sort_keys" | "setpath", _) => {
                return self.change(name, arguments, node).await.map(|()| node);
            }
            _ if ATTRIBUTES.contains(&name) => self.attribute(node, name).into(),
            _ => match self.collection_function(name, arguments, node).await? {
                Some(result) => return Ok(result),
                None => return self.string_function(name, arguments, node).await,
            },
        };
        Ok(self.tree.derive(node, content))
    }

    async fn change(&mut self, name: &str, arguments: &[Expression], node: Id) -> Answer<()> {
        let targets = match name {
            "setpath" => {
                let path = self.one(&arguments[0], node).await?;
                self.follow(node, path)?
            }
            _ => self.evaluate(&arguments[0], &[node]).await?,
        };
        for target in targets {
            match name {
                "with" => {
                    let target = self.tree.settle(target)?;
                    self.evaluate(&arguments[1], &[target]).await?;
                }
                "setpath" => {
                    let value = self.one(&arguments[1], node).await?;
                    self.tree.assign(target, value)?;
                }
                "explode" => {
                    let expanded = self.tree.expanded(target)?;
                    self.tree[target].content = self.tree[expanded].content.clone();
                    self.tree[target].anchor = "".into();
                    self.tree[target].style = self.tree[expanded].style;
                    self.tree.adopt(target);
                }
                _ => {
                    if let Content::Mapping(mut entries) = self.tree[target].content.clone() {
                        entries.sort_by_key(|&(key, _)| self.tree.text(key));
                        self.tree[target].content = Content::Mapping(entries);
                    }
                }
            }
            self.tree.pace.step().await;
        }
        Ok(())
    }

    fn follow(&mut self, node: Id, path: Id) -> Nodes {
        if self.tree.natural_tag(path) != "!!seq" {
            return Err(format!(
                "a path must be an array, not {}",
                self.tree.tag(path)
            ));
        }
        let keys = self.tree.members(path)?;
        self.tree.descend(keys.len())?;
        keys.into_iter().try_fold(vec![node], |nodes, key| {
            self.each(&nodes, |this, node| this.member_by(node, key))
        })
    }

    /// Gives `node`, unless that is itself deleted.
    fn delete(&mut self, node: Id, targets: Vec<Id>) -> Vec<Id> {
        let doomed = BTreeSet::from_iter(targets);
        for parent in doomed
            .iter()
            .filter_map(|&id| self.tree[id].parent)
            .collect::<BTreeSet<_>>()
        {
            match &mut self.tree[parent].content {
                Content::Sequence(items) => items.retain(|item| !doomed.contains(item)),
                Content::Mapping(entries) => {
                    entries.retain(|(key, value)| !doomed.contains(key) && !doomed.contains(value))
                }
                _ => {}
            }
        }
        Vec::from_iter(
            (!doomed.contains(&node) || self.tree[node].parent.is_some()).then_some(node),
        )
    }

    /// The first document of `text`, or else null.
    pub(super) async fn parsed(&mut self, text: &str) -> Answer {
        let first = yaml_reader::read(&mut self.tree, text, 0)
            .await?
            .first()
            .copied();
        Ok(first.unwrap_or_else(|| self.tree.add(().into(), Origin::default())))
    }

    async fn environment_value(&mut self, variable: &str, is_yaml: bool) -> Answer {
        match self.environment.get(variable).cloned().unwrap_or_default() {
            text if !is_yaml => Ok(self.tree.add(text.into(), Origin::default())),
            text if text.is_empty() => Err(format!(
                "value for env variable '{variable}' not provided in env()"
            )),
            text => self.parsed(&text).await,
        }
    }

    async fn load(&mut self, path: &Expression, is_yaml: bool, node: Id) -> Nodes {
        let path = self
            .one(path, node)
            .await
            .map(|path| self.tree.text(path))?;
        let text = self
            .files
            .get(path)
            .ok_or("loading a file that the document names is not supported")?
            .clone()?;
        if !is_yaml {
            return Ok(vec![self.tree.derive(node, text)]);
        }
        let mut documents = yaml_reader::read(&mut self.tree, &text, 0).await?;
        Ok(vec![match documents.len() {
            0 => self.tree.derive(node, ()),
            1 => documents.remove(0),
            _ => self.tree.derive(node, Content::Sequence(documents)),
        }])
    }
}
