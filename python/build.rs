//! On macOS, the interpreter's symbols have to be left for it to supply.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
}
