//! Writes a tree back as source, laid out as bash does for `declare -f`.

use crate::parser::unquote;
use crate::tree::*;
use crate::{Dialect, Parser, Text};

/// `name () { .. }`.
pub fn function(name: &[u8], body: &Command) -> Vec<u8> {
    Printer::run(|printer| printer.function(name, body))
}

/// `() { .. }`, as it goes into the environment.
pub fn exported_function(body: &Command) -> Vec<u8> {
    let text = Printer::run(|printer| {
        printer.is_flat = true;
        printer.function(b"", body);
    });
    [b"() { ", &text[" () \n{ \n".len()..]].concat()
}

/// A command as `jobs` and `BASH_COMMAND` show it.
pub fn command(command: &Command) -> Vec<u8> {
    Printer::run(|printer| printer.command(command))
}

/// The commands of a substitution, which keep their lines.
pub fn list(list: &List) -> Vec<u8> {
    Printer::run(|printer| {
        printer.respells = true;
        printer.list(list);
    })
}

pub fn pipeline(pipeline: &Pipeline) -> Vec<u8> {
    Printer::run(|printer| printer.pipeline(pipeline))
}

/// Without its `&`.
pub fn chain(chain: &Chain) -> Vec<u8> {
    Printer::run(|printer| printer.chain(chain))
}

/// The commands in `text`, or nothing if it does not parse.
pub fn script(text: &[u8]) -> Vec<u8> {
    let parsed = Parser::new(&mut Text(text), &Printed, 1).whole_script();
    parsed.map_or_else(|_| Vec::new(), |commands| list(&commands))
}

#[derive(Default)]
struct Printer {
    out: Vec<u8>,
    indent: usize,
    in_function: bool,
    respells: bool,
    /// Indents by one space, however deep.
    is_flat: bool,
    /// Bash leaves out the first `;` after a here document.
    follows_document: bool,
    /// Here documents to write when the line ends.
    documents: Vec<u8>,
}

/// For text that is only shown, in which aliases stay as they are.
pub(crate) struct Printed;

impl Dialect for Printed {
    fn extglob(&self) -> bool {
        true
    }

    fn alias(&self, _: &[u8]) -> Option<&[u8]> {
        None
    }

    fn adds_command(&self, _: &str) -> bool {
        true
    }
}

impl Printer {
    fn run(print: impl FnOnce(&mut Self)) -> Vec<u8> {
        let mut printer = Self::default();
        print(&mut printer);
        printer.flush_documents();
        printer.out
    }

    fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.out.extend_from_slice(text.as_ref());
        self
    }

    fn flush_documents(&mut self) -> bool {
        let any = !self.documents.is_empty();
        if any {
            self.out.push(b'\n');
            self.out.append(&mut self.documents);
        }
        any
    }

    fn new_line(&mut self) -> &mut Self {
        self.flush_documents();
        self.put(format!(
            "\n{:1$}",
            "",
            if self.is_flat {
                self.indent.min(1)
            } else {
                self.indent
            }
        ))
    }

    fn semicolon(&mut self) -> &mut Self {
        let flushed = self.flush_documents();
        let ends_block = [&b"fi"[..], b"done", b"esac"]
            .iter()
            .any(|end| self.out.ends_with(end));
        let is_omitted = std::mem::replace(&mut self.follows_document, flushed)
            && ends_block
            && self.in_function;
        if !flushed && !is_omitted && !self.out.ends_with(b" &") {
            self.put(";");
        }
        self
    }

    /// Writes `list` on lines of its own, one level in.
    fn block(&mut self, list: &List) -> &mut Self {
        self.indent += 4;
        self.new_line().list(list);
        self.indent -= 4;
        self
    }

    /// In a function, bash lays out the commands of a substitution afresh, and writes `$'..'` in plain quotes.
    fn word(&mut self, word: &Word) -> &mut Self {
        let source = word.source();
        if !self.respells
            || !source
                .windows(2)
                .any(|pair| matches!(pair, b"$(" | b"<(" | b">(" | b"$'"))
        {
            return self.put(source);
        }
        let mut lines = Text(source);
        let mut parser = Parser::new(&mut lines, &Printed, 1);
        parser.respellings = Some(Vec::new());
        parser.word_parts();
        let mut done = 0;
        for (range, text) in parser
            .respellings
            .into_iter()
            .flatten()
            .filter(|_| parser.buffer == source)
        {
            // Text that proved not to be arithmetic was read twice.
            if range.start >= done {
                self.put(&source[done..range.start]).put(text);
                done = range.end;
            }
        }
        self.put(&source[done..])
    }

    fn words(&mut self, words: &[Word], separator: &str) -> &mut Self {
        for (index, word) in words.iter().enumerate() {
            self.put(if index > 0 { separator } else { "" }).word(word);
        }
        self
    }

    fn list(&mut self, list: &List) -> &mut Self {
        for (index, chain) in list.0.iter().enumerate() {
            if index > 0 && list.0[index - 1].background {
                self.put(" ");
            } else if index > 0 && self.in_function {
                self.semicolon().new_line();
            } else if index > 0 && self.respells && list.0[index - 1].ends_line {
                self.flush_documents();
                self.put("\n");
            } else if index > 0 {
                self.semicolon().put(" ");
            }
            self.chain(chain);
            self.put(if chain.background { " &" } else { "" });
        }
        self
    }

    fn chain(&mut self, chain: &Chain) {
        self.pipeline(&chain.first);
        for (connector, pipeline) in &chain.rest {
            self.put(if *connector == Connector::And {
                " && "
            } else {
                " || "
            })
            .pipeline(pipeline);
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline) {
        self.put(pipeline.timed.map_or("", |timing| {
            if timing == Timing::Posix {
                "time -p "
            } else {
                "time "
            }
        }));
        self.put(if pipeline.negated { "! " } else { "" });
        for (index, stage) in pipeline.stages.iter().enumerate() {
            self.put(if index > 0 { " | " } else { "" }).command(stage);
        }
    }

    fn command(&mut self, command: &Command) {
        let start = self.out.len();
        self.kind(&command.kind);
        for redirect in &command.redirects {
            self.put(if self.out.len() > start { " " } else { "" })
                .redirect(redirect);
        }
    }

    fn kind(&mut self, kind: &CommandKind) -> &mut Self {
        match kind {
            CommandKind::Simple { words, .. } => self.words(words, " "),
            CommandKind::Group(body) if self.in_function => {
                self.put("{ ").block(body).new_line().put("}")
            }
            CommandKind::Group(body) => self.put("{ ").list(body).semicolon().put(" }"),
            CommandKind::Subshell(body) => {
                self.put("( ").list(body).flush_documents();
                self.put(" )")
            }
            CommandKind::If {
                branches,
                otherwise,
            } => self.branches(branches, otherwise.as_ref()),
            CommandKind::While {
                until,
                condition,
                body,
            } => self
                .put(if *until { "until " } else { "while " })
                .list(condition)
                .semicolon()
                .put(" ")
                .loop_body(body),
            CommandKind::For {
                select,
                name,
                words,
                body,
            } => {
                self.put(if *select { "select " } else { "for " })
                    .put(name)
                    .put(" in ");
                match words {
                    Some(words) => self.words(words, " "),
                    None => self.put("\"$@\""),
                };
                self.put(";").new_line().loop_body(body)
            }
            CommandKind::ArithmeticFor { clauses, body } => {
                let texts = clauses.each_ref().map(|clause| {
                    if clause.source().is_empty() {
                        b"1"
                    } else {
                        clause.source()
                    }
                });
                self.put("for ((")
                    .put(texts.join(&b"; "[..]))
                    .put("))")
                    .new_line()
                    .loop_body(body)
            }
            CommandKind::Case { subject, arms } => self.case(subject, arms),
            CommandKind::Arithmetic(expression) => {
                self.put("((").put(expression.source()).put("))")
            }
            CommandKind::Test(test) => self.put("[[ ").test(test).put(" ]]"),
            CommandKind::Function { name, body } => {
                self.put("function ").function(name.source(), body);
                self
            }
            CommandKind::Coprocess { name, body } => {
                self.put("coproc ");
                if !matches!(body.kind, CommandKind::Simple { .. }) {
                    self.put(name).put(" ");
                }
                self.command(body);
                self
            }
        }
    }

    fn loop_body(&mut self, body: &List) -> &mut Self {
        self.put("do")
            .block(body)
            .semicolon()
            .new_line()
            .put("done")
    }

    /// Bash writes `elif` as an `if` inside `else`. A long chain stays flat, so that it can be read back.
    fn branches(&mut self, branches: &[(List, List)], otherwise: Option<&List>) -> &mut Self {
        let nests = branches.len() <= 100;
        for (index, (condition, body)) in branches.iter().enumerate() {
            if index > 0 && nests {
                self.new_line().put("else").indent += 4;
                self.new_line();
            } else if index > 0 {
                self.new_line().put("el");
            }
            self.put("if ")
                .list(condition)
                .semicolon()
                .put(" then")
                .block(body)
                .semicolon();
        }
        if let Some(body) = otherwise {
            self.new_line().put("else").block(body).semicolon();
        }
        for _ in 1..if nests { branches.len() } else { 1 } {
            self.new_line().put("fi;").indent -= 4;
        }
        self.new_line().put("fi")
    }

    fn case(&mut self, subject: &Word, arms: &[CaseArm]) -> &mut Self {
        self.put("case ").word(subject).put(" in ").indent += 4;
        for arm in arms {
            self.new_line().put(if arm.patterns[0].source() == b"esac" {
                "("
            } else {
                ""
            });
            self.words(&arm.patterns, " | ").put(")");
            if arm.body.0.is_empty() {
                self.put("\n");
            } else {
                self.block(&arm.body);
            }
            self.new_line().put(match arm.end {
                CaseEnd::Break => ";;",
                CaseEnd::FallThrough => ";&",
                CaseEnd::Retest => ";;&",
            });
        }
        self.indent -= 4;
        self.new_line().put("esac")
    }

    fn function(&mut self, name: &[u8], body: &Command) {
        let was_in_function = std::mem::replace(&mut self.in_function, true);
        self.respells = true;
        self.put(name).put(" () ").new_line();
        if let CommandKind::Group(_) = body.kind {
            self.command(body);
        } else {
            self.put("{ ").indent += 4;
            self.new_line().command(body);
            self.indent -= 4;
            self.new_line().put("}");
        }
        self.in_function = was_in_function;
    }

    fn test(&mut self, test: &Test) -> &mut Self {
        match test {
            Test::Any(terms) | Test::All(terms) => {
                let connector = if matches!(test, Test::Any(_)) {
                    " || "
                } else {
                    " && "
                };
                for (index, term) in terms.iter().enumerate() {
                    self.put(if index > 0 { connector } else { "" }).test(term);
                }
                self
            }
            Test::Not(inner) => self.put("! ").test(inner),
            Test::Group(inner) => self.put("( ").test(inner).put(" )"),
            Test::Unary(letter, operand) => self.put([b'-', *letter, b' ']).word(operand),
            Test::Binary(left, operator, right) => {
                self.word(left).put(" ").put(operator).put(" ").word(right)
            }
        }
    }

    fn redirect(&mut self, redirect: &Redirect) {
        let Redirect {
            descriptor,
            operator,
            target,
            document,
        } = redirect;
        let duplicates = matches!(
            operator,
            RedirectOperator::DupInput | RedirectOperator::DupOutput
        );
        let default = operator.default_descriptor();
        let names_descriptor = target
            .source()
            .iter()
            .all(|byte| byte.is_ascii_digit() || *byte == b'-');
        match descriptor {
            Descriptor::Variable(name) => self.put("{").put(name).put("}"),
            Descriptor::Number(number) if duplicates || *number != default => {
                self.put(number.to_string())
            }
            Descriptor::Default if duplicates && names_descriptor => self.put(default.to_string()),
            _ => self,
        };
        self.put(operator.spelling());
        let Some(document) = document else {
            self.put(if duplicates { "" } else { " " }).word(target);
            return;
        };
        let delimiter = unquote(target.source());
        if delimiter == target.source() || delimiter.contains(&b'\'') {
            self.put(target.source());
        } else {
            self.put("'").put(&delimiter).put("'");
        }
        self.documents
            .extend(document.get().map_or(&[][..], |body| body.source()));
        self.documents.extend(delimiter);
        self.documents.push(b'\n');
    }
}
