//! What the process does at a panic.

/// Stops panics from printing, unless `RUST_BACKTRACE` is set. Their errors then name the source line.
pub fn silence_panics() {
    let wants_backtrace = std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0");
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        skep_session::note_panic(panic);
        if wants_backtrace {
            print(panic);
        }
    }));
}
