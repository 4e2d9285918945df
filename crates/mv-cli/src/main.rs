//! The `multiverse` binary.

fn main() -> std::process::ExitCode {
    mv_cli::run(std::env::args_os().collect()).into()
}
