//! The common part of Mike Farah's yq 4, for YAML, JSON and TOML.

mod formats;
mod language;
mod scalars;
mod tree;

use crate::support::edit::Edit;
use crate::support::pace::Pace;
use crate::support::prelude::*;
use formats::yaml_writer::{self, Indentation};
use formats::{json, rows, toml, yaml_reader};
use language::Evaluator;
use std::collections::BTreeMap;
use tellin_text::encoding::without_byte_order_mark;
use tree::{Answer, Content, Id, Origin, Style};

options! {
    mod opt;
    IN_PLACE = "-i, --inplace": "write the results to the first FILE",
    NULL_INPUT = "-n, --null-input": "run once, on null",
    INPUT_FORMAT = "-p, --input-format=FORMAT": "yaml, json or toml; by default the first FILE's extension, or yaml",
    OUTPUT_FORMAT = "-o, --output-format=FORMAT": "one of those, csv or tsv; by default the first FILE's extension, or yaml",
    INDENT = "-I, --indent=N": "indent by N; 0 puts JSON on one line",
    COMPACT_SEQUENCES = "-c, --yaml-compact-seq-indent": "count the '- ' of an item as indentation",
    PRETTY = "-P, --prettyPrint": "drop quotes and flow styles that are not needed",
    UNWRAP = "-r, --unwrapScalar[=BOOL]": "print a scalar as bare text, as is usual except in JSON",
    NO_SEPARATORS = "-N, --no-doc": "print no --- between documents",
    NUL_OUTPUT = "-0, --nul-output": "end each result with NUL",
    EXIT_STATUS = "-e, --exit-status": "fail if every result is false or null",
    EXPRESSION = "--expression=TEXT": "the expression, so that every operand is a FILE",
    FROM_FILE = "--from-file=FILE": "read it from FILE",
    VERSION = "-V, --version": "print the version of yq that this follows",
    @no_effect
    "-M, --no-colors": "there are never any",
    "--yaml-fix-merge-anchor-to-spec[=BOOL]": "<< always merges as the specification says",
}

pub const YQ: Utility = utility!(
    yq,
    "Usage: yq [eval | eval-all] [OPTION]... [EXPRESSION] [FILE]...
Query and edit YAML, JSON and TOML, keeping comments.
The expression runs on each document in turn, or with eval-all (ea) on all at once.",
    opt
)
.rewriting(|words| detach_values(words));

/// Go's flags may be written `-o=json`.
fn detach_values(words: &mut [Vec<u8>]) {
    for word in words.iter_mut().take_while(|word| *word != b"--") {
        match word[..] {
            [b'-', b'r', b'=', ..] => _ = word.splice(..2, *b"--unwrapScalar"),
            [b'-', b'o' | b'p' | b'I', b'=', ..] => _ = word.remove(2),
            _ => {}
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Yaml,
    Json,
    Toml,
    Rows(&'static str),
}

impl Format {
    /// `None` for `auto`.
    fn named(cx: &Context, name: &[u8]) -> Outcome<Option<Self>> {
        Ok(Some(match name {
            b"auto" | b"a" => return Ok(None),
            b"yaml" | b"yml" | b"y" => Self::Yaml,
            b"json" | b"j" => Self::Json,
            b"toml" => Self::Toml,
            b"csv" | b"c" => Self::Rows(","),
            b"tsv" | b"t" => Self::Rows("\t"),
            _ => return Err(cx.unsupported(format!("the format {}", quote(name)))),
        }))
    }

    /// For reading and for writing.
    fn chosen(cx: &Context, args: &Arguments, first_file: &[u8]) -> Outcome<(Self, Self)> {
        let given = |option| Self::named(cx, args.value(option).unwrap_or(b"auto"));
        let input = given(opt::INPUT_FORMAT)?;
        let usual = match &first_file
            .rsplit(|&byte| byte == b'.')
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase()[..]
        {
            extension @ (b"json" | b"toml" | b"csv" | b"tsv" | b"xml" | b"properties" | b"ini"
            | b"hcl" | b"tf" | b"lua")
                if input.is_none() && first_file.contains(&b'.') =>
            {
                Self::named(cx, extension)?
            }
            _ => None,
        };
        let usual = usual.unwrap_or(Self::Yaml);
        Ok((
            input.unwrap_or(usual),
            given(opt::OUTPUT_FORMAT)?.unwrap_or(usual),
        ))
    }
}

struct Job<'a> {
    args: &'a Arguments,
    evaluator: Evaluator,
    formats: (Format, Format),
    indent: usize,
    /// The text of each TOML document, by its root.
    toml_sources: BTreeMap<Id, toml_edit::DocumentMut>,
    last_origin: Option<Origin>,
    any_was_true: bool,
}

async fn text_of(cx: &Context, path: &[u8]) -> Answer<String> {
    let text = String::from_utf8(without_byte_order_mark(&cx.contents(path).await?).to_vec());
    text.map_err(|_| {
        format!(
            "{} is not in UTF-8: convert it with iconv",
            maybe_quote(path)
        )
    })
}

impl Job<'_> {
    async fn documents(&mut self, cx: &Context, path: &[u8]) -> Outcome<Vec<Id>> {
        let (text, file) = (text_of(cx, path).await?, self.evaluator.file_names.len());
        let tree = &mut self.evaluator.tree;
        self.evaluator.file_names.push(show(path));
        tree.allow_for(text.as_bytes());
        let roots = match self.formats.0 {
            Format::Yaml => yaml_reader::read(tree, &text, file).await,
            Format::Json => json::read(tree, &text, file).await,
            Format::Toml => toml::read(tree, &text, file).map(|(root, source)| {
                self.toml_sources.insert(root, source);
                vec![root]
            }),
            Format::Rows(_) => return Err(cx.unsupported("reading CSV or TSV")),
        };
        Ok(roots.map_err(|problem| format!("bad file {}: {problem}", quote(path)))?)
    }

    fn drop_styles(&mut self, result: Id) {
        for id in self.evaluator.descendants(result, true) {
            let tree = &mut self.evaluator.tree;
            if !scalars::is_old_boolean(tree.text(id)) && tree.text(id) != "<<" {
                tree[id].style = Style::Plain;
            }
        }
    }

    fn text(&self, result: Id) -> Answer<String> {
        let (tree, format) = (&self.evaluator.tree, self.formats.1);
        let unwraps = self
            .args
            .value(opt::UNWRAP)
            .map_or(format != Format::Json, |value| value != b"false");
        // A document that has only comments keeps them.
        let is_blank = tree.text(result).is_empty()
            && tree[result].parent.is_none()
            && !tree[result].comments.is_empty();
        match (tree.content(result), format) {
            (Content::Scalar(_, text), _) if unwraps && !is_blank => Ok(format!("{text}\n")),
            (_, Format::Yaml) => yaml_writer::write(tree, result, self.evaluator.indentation),
            (_, Format::Json) => json::write(tree, result, self.indent).map(|text| text + "\n"),
            (_, Format::Toml) => toml::write(tree, result, self.toml_sources.get(&result)),
            (_, Format::Rows(separator)) => {
                rows::write(tree, result, separator).map(|text| text + "\n")
            }
        }
    }

    async fn print(&mut self, cx: &mut Context, results: Vec<Id>) -> Outcome {
        let separates = self.formats.1 == Format::Yaml && !self.args.has(opt::NO_SEPARATORS);
        for result in results {
            if self.args.has(opt::PRETTY) {
                self.drop_styles(result);
            }
            let (mut text, origin) = (self.text(result)?, self.evaluator.tree[result].origin);
            let is_new_document = self
                .last_origin
                .replace(origin)
                .is_some_and(|last| last != origin);
            match text.starts_with("---\n") && self.evaluator.tree.scalar(result).is_none() {
                true if !separates => _ = text.drain(.."---\n".len()),
                false if separates && is_new_document => cx.out.line(b"---"),
                _ => {}
            }
            match self.args.has(opt::NUL_OUTPUT) {
                true => cx
                    .out
                    .record(text.strip_suffix('\n').unwrap_or(&text).as_bytes(), 0),
                false => cx.out.put(text.as_bytes()),
            }
            self.any_was_true |= self.evaluator.tree.is_true(result);
            cx.breathe().await?;
        }
        Ok(())
    }

    async fn run(
        &mut self,
        cx: &mut Context,
        source: &str,
        files: &[&[u8]],
        is_together: bool,
    ) -> Outcome {
        let (parsed, null) = (
            language::parse(source)?,
            self.evaluator.tree.add(().into(), Origin::default()),
        );
        let mut loaded = Vec::new();
        for name in &parsed.loads {
            loaded.extend(
                self.evaluator
                    .evaluate(name, &[null])
                    .await
                    .unwrap_or_default(),
            );
        }
        for name in loaded {
            let name = self.evaluator.tree.text(name).to_owned();
            let text = text_of(cx, name.as_bytes()).await;
            self.evaluator
                .tree
                .allow_for(text.as_deref().unwrap_or_default().as_bytes());
            self.evaluator.files.insert(name, text);
        }
        let mut roots = Vec::new();
        for path in files {
            roots.extend(self.documents(cx, path).await?);
        }
        if roots.is_empty() {
            roots.push(self.evaluator.tree.add(
                Content::Scalar(scalars::Kind::Null, String::new()),
                Origin::default(),
            ));
        }
        if is_together {
            self.evaluator.together.clone_from(&roots);
        }
        for group in roots.chunks(if is_together { roots.len() } else { 1 }) {
            let results = self.evaluator.evaluate(&parsed.expression, group).await?;
            self.print(cx, results).await?;
        }
        if self.args.has(opt::EXIT_STATUS) && !self.any_was_true {
            fail!("no matches found");
        }
        Ok(())
    }
}

async fn yq(cx: &mut Context, args: &Arguments) -> Outcome {
    if args.has(opt::VERSION) {
        cx.out
            .line(b"yq (tellin, after https://github.com/mikefarah/yq/) version v4.53.2");
        return Ok(());
    }
    let mut operands = &args.operands[..];
    let is_together = matches!(
        operands.first().map(|word| &word[..]),
        Some(b"ea" | b"eval-all")
    );
    if is_together || matches!(operands.first().map(|word| &word[..]), Some(b"e" | b"eval")) {
        operands = &operands[1..];
    }
    let names_file =
        |word: &[u8]| word == b"-" || cx.os.stat(word).is_ok_and(|found| !found.is_dir());
    let source = match (
        args.value(opt::FROM_FILE),
        args.value(opt::EXPRESSION),
        operands,
    ) {
        (Some(path), ..) => text_of(cx, path).await?,
        (_, Some(text), _) => show(text),
        (.., [first, rest @ ..]) if !names_file(first) => {
            operands = rest;
            show(first)
        }
        _ => String::new(),
    };
    let files = match (args.has(opt::NULL_INPUT), operands) {
        (true, []) => Vec::new(),
        (true, _) => usage!("cannot pass files in when using null-input flag"),
        (false, _) => inputs(operands),
    };
    let indent = count_option(args, opt::INDENT, "indentation")?
        .unwrap_or(2)
        .min(9);
    let indentation = Indentation {
        width: if indent == 0 { 4 } else { indent.max(2) },
        is_compact: args.has(opt::COMPACT_SEQUENCES),
    };
    let pairs = cx
        .invocation
        .env
        .iter()
        .filter_map(|pair| pair.to_str().ok()?.split_once('='));
    let mut job = Job {
        args,
        evaluator: Evaluator::new(
            Pace::new(&cx.os),
            indentation,
            pairs
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        ),
        formats: Format::chosen(cx, args, files.first().copied().unwrap_or_default())?,
        indent,
        toml_sources: BTreeMap::new(),
        last_origin: None,
        any_was_true: false,
    };
    if !args.has(opt::IN_PLACE) {
        return job.run(cx, &source, &files, is_together).await;
    }
    let Some(path) = files.first().filter(|path| **path != b"-") else {
        usage!("--inplace needs a file")
    };
    let path = cx
        .os
        .real_path(path)
        .map_err(|error| format!("{}: {error}", maybe_quote(path)))?;
    let edit = Edit::begin(cx, &path).await?;
    let outcome = job.run(cx, &source, &files, is_together).await;
    edit.conclude(cx, outcome, None).await
}
