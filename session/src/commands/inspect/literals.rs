//! Text, written as a string of HiveQL or Java.

/// `${` is escaped too, or a script would take it for a variable.
pub(crate) fn literal(text: &str) -> String {
    format!("'{}'", escaped(text, '\'').replace("${", r"$\u007B"))
}

/// Text as it would stand between `quote`s in Java or HiveQL.
pub(super) fn escaped(text: &str, quote: char) -> String {
    let escape = |c: char| match c {
        '\n' => r"\n".into(),
        '\r' => r"\r".into(),
        '\t' => r"\t".into(),
        c if c == '\\' || c == quote => format!(r"\{c}"),
        c if c.is_ascii_control() => format!(r"\u{:04X}", c as u32),
        c => c.to_string(),
    };
    text.chars().map(escape).collect()
}
