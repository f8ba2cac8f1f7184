//! The classes that Java names with `\p{...}`.

use super::members::{NOTHING, range};

/// Each with its members, and those under the flag `U`.
const POSIX: &[(&str, &str, &str)] = &[
    ("Lower", "a-z", r"\p{Lowercase}"),
    ("Upper", "A-Z", r"\p{Uppercase}"),
    ("ASCII", r"\x00-\x7F", r"\x00-\x7F"),
    ("Alpha", "a-zA-Z", r"\p{Alphabetic}"),
    ("Digit", "0-9", r"\d"),
    ("Alnum", "a-zA-Z0-9", r"\p{Alphabetic}\d"),
    ("Punct", r"\x21-\x2F\x3A-\x40\x5B-\x60\x7B-\x7E", r"\p{P}"),
    ("Graph", r"\x21-\x7E", r"[^\s\p{Cc}\p{Cn}]"),
    ("Print", r"\x20-\x7E", r"[^\p{Zl}\p{Zp}\p{Cc}\p{Cn}]"),
    ("Blank", r"\x20\t", r"\t\p{Zs}"),
    ("Cntrl", r"\x00-\x1F\x7F", r"\p{Cc}"),
    ("XDigit", "0-9a-fA-F", r"\d\p{Hex_Digit}"),
    ("Space", r"\x20\t-\r", r"\s"),
];

/// After `Is`, these are as under the flag `U`.
const ALWAYS_UNICODE: &[&str] = &["Digit", "Alnum", "Graph", "Print", "Blank"];

const IGNORABLE: &str = r"\x00-\x08\x0E-\x1B\x7F-\x{9F}\p{Cf}";

/// Java's own names, each with the parts of its members.
const JAVA: &[(&str, &[&str])] = &[
    ("LD", &[r"\p{L}\d"]),
    ("L1", &[r"\x00-\x{FF}"]),
    ("all", &[r"\x00-\x{10FFFF}"]),
    ("Cs", &[NOTHING]),
    ("Word", &[r"\w"]),
    ("Titlecase", &[r"\p{Lt}"]),
    ("javaLowerCase", &[r"\p{Lowercase}"]),
    ("javaUpperCase", &[r"\p{Uppercase}"]),
    ("javaTitleCase", &[r"\p{Lt}"]),
    ("javaAlphabetic", &[r"\p{Alphabetic}"]),
    ("javaIdeographic", &[r"\p{Ideographic}"]),
    ("javaLetter", &[r"\p{L}"]),
    ("javaDigit", &[r"\d"]),
    ("javaLetterOrDigit", &[r"\p{L}\d"]),
    ("javaDefined", &[r"\P{Cn}"]),
    ("javaSpaceChar", &[r"\p{Z}"]),
    ("javaWhitespace", &[r"\t-\r\x1C-\x1F[\p{Z}&&[^\x{A0}\x{2007}\x{202F}]]"]),
    ("javaISOControl", &[r"\p{Cc}"]),
    ("javaMirrored", &[r"\p{Bidi_Mirrored}"]),
    ("javaIdentifierIgnorable", &[IGNORABLE]),
    ("javaJavaIdentifierStart", &[r"\p{L}\p{Nl}\p{Sc}\p{Pc}"]),
    ("javaJavaIdentifierPart", &[r"\p{L}\p{Nl}\p{Sc}\p{Pc}\d\p{Mc}\p{Mn}", IGNORABLE]),
    ("javaUnicodeIdentifierStart", &[r"\p{L}\p{Nl}"]),
    ("javaUnicodeIdentifierPart", &[r"\p{L}\p{Nl}\p{Pc}\d\p{Mc}\p{Mn}", IGNORABLE]),
];

/// The members of a named class, for use in brackets.
pub fn members(name: &str, is_unicode: bool) -> Option<String> {
    if let Some((key, value)) = name.split_once('=') {
        return match key.to_ascii_lowercase().as_str() {
            "blk" | "block" => block(value),
            "sc" | "script" => unicode_property(&format!("sc={value}")),
            "gc" | "general_category" => members(value, false),
            _ => None,
        };
    }
    if let Some(name) = name.strip_prefix("In") {
        return block(name);
    }
    let (name, is_unicode) = match name.strip_prefix("Is") {
        Some(name) => (name, ALWAYS_UNICODE.iter().any(|known| known.eq_ignore_ascii_case(name))),
        None => (name, is_unicode),
    };
    let posix = POSIX.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name));
    let java = || JAVA.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    posix
        .map(|&(_, ascii, unicode)| if is_unicode { unicode } else { ascii }.into())
        .or_else(|| java().map(|(_, parts)| parts.concat()))
        .or_else(|| unicode_property(name))
}

/// A category, a script or a property such as Alphabetic.
fn unicode_property(name: &str) -> Option<String> {
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "_=".contains(c));
    Some(format!(r"\p{{{name}}}")).filter(|class| is_name && regex_syntax::parse(class).is_ok())
}

fn block(name: &str) -> Option<String> {
    let plain = |name: &str| name.replace([' ', '_', '-'], "").to_ascii_lowercase();
    let name = plain(name);
    let name = match name.as_str() {
        // Java also has the names that these blocks once had.
        "greek" => "greekandcoptic",
        "cyrillicsupplementary" => "cyrillicsupplement",
        "combiningmarksforsymbols" => "combiningdiacriticalmarksforsymbols",
        "highsurrogates" | "highprivateusesurrogates" | "lowsurrogates" | "surrogatesarea" => {
            return Some(NOTHING.into());
        }
        name => name,
    };
    // Every block starts at a multiple of 16.
    let starts = ('\0'..=char::MAX).step_by(16);
    let mut blocks = starts.filter_map(|start| {
        unicode_blocks::find_unicode_block(start).filter(|block| block.start() == u32::from(start))
    });
    let block = blocks.find(|block| plain(block.name()) == name)?;
    Some(range(block.start(), block.end()))
}
