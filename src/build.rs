//! Links a debug build at a fixed address. Unoptimised, the program has a quarter of a million
//! pointers to relocate at each start, and the tests start it thousands of times. A release stays
//! position-independent, so that its addresses are random.

fn main() {
    println!("cargo::rerun-if-changed=src/build.rs");
    let is = |name, value| std::env::var(name).is_ok_and(|it| it == value);
    if is("PROFILE", "debug")
        && is("CARGO_CFG_TARGET_OS", "linux")
        && is("CARGO_CFG_TARGET_ENV", "gnu")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
