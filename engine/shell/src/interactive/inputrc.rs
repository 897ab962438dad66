//! Reads `~/.inputrc`, and keeps the editing mode in step with `set -o vi`.

use crate::Shell;
use crate::keys::Bindings;
use crate::options::Opt;
use bstr::ByteSlice;
use std::rc::Rc;
use tellin_text::encoding::without_byte_order_mark;

/// This ends a file that includes itself.
const MOST_INCLUDES: usize = 20;
const READLINE_VERSION: f64 = 8.2;

fn holds(condition: &[u8], bindings: &Bindings, terminal: &[u8]) -> bool {
    let (name, rest) =
        condition.split_at(condition.find_byteset(" \t=!<>").unwrap_or(condition.len()));
    let rest = rest.trim_ascii();
    let (operator, value) = rest.split_at(rest.find_not_byteset("=!<>").unwrap_or(rest.len()));
    let (name, value) = (name.to_str_lossy().to_lowercase(), value.trim_ascii());
    let is_equal = match &name[..] {
        _ if operator.is_empty() => return name == "bash" || name == "tellin",
        "mode" => value == bindings.setting("editing-mode"),
        "term" => value == terminal || terminal.split_str("-").next() == Some(value),
        "version" => {
            let other: f64 = value.to_str_lossy().parse().unwrap_or(0.0);
            if operator != b"!=" && other != READLINE_VERSION {
                return operator.starts_with(if READLINE_VERSION < other { b"<" } else { b">" });
            }
            other == READLINE_VERSION && operator.ends_with(b"=")
        }
        _ => bindings.setting(&name).eq_ignore_ascii_case(value),
    };
    is_equal != (operator == b"!=")
}

impl Shell {
    /// The first call reads the user's file.
    pub async fn key_bindings(&mut self) -> Rc<Bindings> {
        let is_first = self.bindings.is_none();
        let mut bindings = self.bindings.take().unwrap_or_default();
        if bindings.is_vi() != self.options.has(Opt::VI) {
            let mode: &[u8] = if self.options.has(Opt::VI) {
                b"vi"
            } else {
                b"emacs"
            };
            let _ = Rc::make_mut(&mut bindings).set(b"editing-mode", mode);
        }
        if is_first {
            let named = self.get(b"INPUTRC").filter(|path| !path.is_empty());
            for path in [named.as_deref().unwrap_or(b"~/.inputrc"), b"/etc/inputrc"] {
                if self
                    .read_inputrc(Rc::make_mut(&mut bindings), path)
                    .await
                    .is_ok()
                {
                    break;
                }
            }
        }
        self.keep_bindings(bindings.clone());
        bindings
    }

    pub(crate) fn keep_bindings(&mut self, bindings: Rc<Bindings>) {
        if bindings.is_vi() != self.options.has(Opt::VI) {
            self.options.set(Opt::EMACS, !bindings.is_vi());
            self.options.set(Opt::VI, bindings.is_vi());
        }
        self.bindings = Some(bindings);
    }

    /// The lines of a file, last first.
    async fn inputrc_lines(&mut self, path: &[u8]) -> tellin_os::Result<Vec<Vec<u8>>> {
        let path = match path.strip_prefix(b"~/") {
            Some(rest) => [&self.home().unwrap_or_default()[..], b"/", rest].concat(),
            None => path.to_vec(),
        };
        let text = self.os.read_file(&path).await?;
        Ok(without_byte_order_mark(&text)
            .lines()
            .rev()
            .map(|line| line.trim_ascii().to_vec())
            .collect())
    }

    pub(crate) async fn read_inputrc(
        &mut self,
        bindings: &mut Bindings,
        path: &[u8],
    ) -> tellin_os::Result<()> {
        let mut lines = self.inputrc_lines(path).await?;
        let (mut conditions, mut includes) = (Vec::new(), 0..MOST_INCLUDES);
        let terminal = self.get(b"TERM").unwrap_or_default();
        while let Some(line) = lines.pop() {
            let (directive, rest) = line.split_at(line.find_byteset(" \t").unwrap_or(line.len()));
            match directive {
                b"$if" => conditions.push(holds(rest.trim_ascii(), bindings, &terminal)),
                b"$else" => conditions
                    .last_mut()
                    .into_iter()
                    .for_each(|holds| *holds = !*holds),
                b"$endif" => _ = conditions.pop(),
                _ if conditions.contains(&false) => {}
                b"$include" if includes.next().is_none() => {}
                b"$include" => lines.extend(
                    self.inputrc_lines(rest.trim_ascii())
                        .await
                        .unwrap_or_default(),
                ),
                _ => {
                    if let Err(message) = bindings.apply(&line) {
                        self.print_error(
                            format!("readline: {}: {message}\n", path.as_bstr()).as_bytes(),
                        );
                    }
                }
            }
        }
        // A `set keymap` lasts only to the end of the file.
        let mode = bindings.setting("editing-mode").to_vec();
        let _ = bindings.set(b"editing-mode", &mode);
        Ok(())
    }
}
