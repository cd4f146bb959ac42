use std::process::ExitCode;

fn main() -> ExitCode {
    repsh::run()
}
