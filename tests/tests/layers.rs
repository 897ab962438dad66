//! The modules of the engine import one way: each only from those that its crate's `lib.rs` declares before it.

use std::fs;
use std::path::Path;

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The first name of each path in `Name` or `{Name, module::Name}`.
fn first_names(tree: &str) -> Vec<&str> {
    let first = |path| str::split(path, |character| !is_in_name(character)).next();
    match tree.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
        Some((list, _)) => list.split(',').map(str::trim).filter_map(first).collect(),
        None => Vec::from_iter(first(tree)),
    }
}

/// The code of a module's file, or of all in its folder.
fn code_of(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .map(|entry| code_of(&entry.unwrap().path()))
            .collect(),
        Err(_) => {
            let text = fs::read_to_string(path.with_extension("rs")).unwrap();
            let code = text
                .lines()
                .filter(|line| !line.trim_start().starts_with("//"));
            code.collect::<Vec<_>>().join("\n")
        }
    }
}

/// Each import that points at a later module, or at something that `lib.rs` itself defines.
fn imports_that_point_up(folder: &str) -> Vec<String> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("..")
        .join(folder);
    let root = code_of(&source.join("lib"));
    let declared =
        |line| str::strip_prefix(str::trim_start_matches(line, "pub "), "mod ")?.strip_suffix(';');
    let modules: Vec<&str> = root.lines().filter_map(declared).collect();
    assert!(modules.len() > 10, "{modules:?}");
    let layer_of = |name: &str| {
        let exports = |statement: &str| {
            let (module, names) = statement.split_once("use ")?.1.split_once("::")?;
            first_names(names)
                .contains(&name)
                .then(|| module.to_owned())
        };
        let module = root.split(';').find_map(exports).unwrap_or(name.into());
        modules.iter().position(|known| *known == module)
    };
    let mut faults = Vec::new();
    for (layer, module) in modules.iter().enumerate() {
        for name in code_of(&source.join(module))
            .split("crate::")
            .skip(1)
            .flat_map(first_names)
        {
            if layer_of(name).is_none_or(|other| other > layer) {
                faults.push(format!("{module} uses {name}"));
            }
        }
    }
    faults
}

#[test]
fn the_shell_is_in_layers() {
    assert_eq!(imports_that_point_up("engine/shell/src"), [""; 0]);
}

#[test]
fn the_added_commands_are_in_layers() {
    assert_eq!(imports_that_point_up("engine/agent/src"), [""; 0]);
}
