//! The `fhenode` binary, with the built-in contracts.

fn main() -> std::process::ExitCode {
    fhenode::main_with(fhenode::Registry::builtin())
}
