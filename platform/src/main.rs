//! The `goosy-platform` program.

/// The engine spends a tenth less time with it than with glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    goosy_platform::run()
}
