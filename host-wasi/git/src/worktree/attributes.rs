//! `.gitattributes` and its relatives.

use crate::paths::{base_name, folders_of};
use crate::prelude::*;
use crate::repository::read_optional;
use gix_attributes::search::{MetadataCollection, Outcome as Found};
use gix_attributes::{Search, StateRef};
use gix_glob::pattern::Case;
use std::cell::RefCell;
use std::rc::Rc;

const FILE_NAME: &str = ".gitattributes";
const BUILT_IN: &[u8] = b"[attr]binary -diff -merge -text";

#[derive(Clone, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Unspecified,
    Set,
    Unset,
    Value(String),
}

#[derive(Default)]
pub struct AttributeCache {
    /// By the absolute path of their file.
    lists: RefCell<Map<Vec<u8>, Option<Rc<Search>>>>,
    /// The names and macros of them all.
    names: RefCell<MetadataCollection>,
}

impl AttributeCache {
    /// Call it when the file at `path` has changed.
    pub fn forget_if_about(&self, path: &[u8]) {
        if is_attributes_file(path) {
            self.lists.take();
            self.names.take();
        }
    }

    fn parse(&self, text: &[u8], has_macros: bool) -> Option<Rc<Search>> {
        let (mut list, names) = (Search::default(), &mut self.names.borrow_mut());
        let added = list.add_patterns_buffer(text, FILE_NAME.into(), None, names, has_macros);
        added.ok().map(|()| Rc::new(list))
    }
}

pub fn is_attributes_file(path: &[u8]) -> bool {
    base_name(path) == FILE_NAME.as_bytes()
}

#[derive(Default)]
pub struct Attributes(Map<String, State>);

impl Attributes {
    pub fn get(&self, name: &str) -> State {
        self.0.get(name).cloned().unwrap_or_default()
    }

    pub fn has_value(&self, name: &str, value: &str) -> bool {
        matches!(self.0.get(name), Some(State::Value(own)) if own == value)
    }
}

impl Repository {
    async fn attribute_list(&self, file: Vec<u8>, has_macros: bool) -> Option<Rc<Search>> {
        let cache = &self.attributes;
        if let Some(known) = cache.lists.borrow().get(&file) {
            return known.clone();
        }
        if cache.lists.borrow().is_empty() {
            cache.parse(BUILT_IN, true);
        }
        let text = read_optional(&*self.os, &file).await.ok().flatten();
        let list = text.and_then(|text| cache.parse(&text, has_macros));
        cache.lists.borrow_mut().insert(file, list.clone());
        list
    }

    /// Those that speak of `path`, the weakest first, each with the length of its folder's path.
    async fn attribute_lists(&self, path: &[u8]) -> Vec<(Rc<Search>, usize)> {
        let users = self.config.path(self, "core.attributesfile");
        let users =
            users.unwrap_or_else(|| self.config.user.expand(b"", b"~/.config/git/attributes"));
        let starts = folders_of(path).map(|folder| folder.len() + 1);
        let in_folder = |start| (joined!(self.top, path[..start], FILE_NAME), start);
        let mut files = vec![(users, 0), in_folder(0)];
        files.extend(starts.map(in_folder));
        files.push((joined!(self.common, "info/attributes"), 0));
        let mut lists = Vec::new();
        for (file, start) in files {
            let list = self.attribute_list(file, start == 0).await;
            lists.extend(list.map(|list| (list, start)));
        }
        lists
    }

    pub async fn attributes_of(&self, path: &[u8]) -> Outcome<Attributes> {
        if !self.is_present() {
            return Ok(Attributes::default());
        }
        let lists = self.attribute_lists(path).await;
        let case = match self.config.flag("core.ignorecase", false) {
            true => Case::Fold,
            false => Case::Sensitive,
        };
        let mut found = Found::default();
        found.initialize(&self.attributes.names.borrow());
        for (list, start) in lists.iter().rev() {
            list.pattern_matching_relative_path(
                path[*start..].into(),
                case,
                Some(false),
                &mut found,
            );
        }
        let states = found.iter().map(|matched| {
            let state = match matched.assignment.state {
                StateRef::Set => State::Set,
                StateRef::Unset => State::Unset,
                StateRef::Value(value) => State::Value(show(value.as_bstr())),
                StateRef::Unspecified => State::Unspecified,
            };
            (matched.assignment.name.as_str().into(), state)
        });
        Ok(Attributes(states.collect()))
    }
}
