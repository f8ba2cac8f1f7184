//! What Java puts in the place of a match: text, and groups such as `$1` and `${name}`.

use skep_types::Result;
use skep_types::text::PaddedBuf;

use super::library::Library;

#[derive(Clone)]
pub enum Part {
    Text(PaddedBuf),
    Group(usize),
}

/// `groups` counts those of the pattern, with the whole match.
pub fn parse(replacement: &str, groups: usize, library: &Library) -> Result<Vec<Part>> {
    let invalid = || {
        let rule = "$ must name one of its groups, and \\ must precede a character";
        library.failure(format!("in the replacement '{replacement:.80}', {rule}"))
    };
    let (mut parts, mut text) = (Vec::new(), String::new());
    let text_part =
        |text: String| (!text.is_empty()).then(|| Part::Text(PaddedBuf::new(text.as_bytes())));
    let mut chars = replacement.chars().peekable();
    while let Some(c) = chars.next() {
        let group = match (c, if matches!(c, '$' | '\\') { chars.next() } else { Some(c) }) {
            ('$', Some('{')) => {
                let name: String = std::iter::from_fn(|| chars.next_if(|&c| c != '}')).collect();
                let mut names = library.usual()?.capture_names();
                chars.next().and(names.position(|known| known == Some(&name)))
            }
            ('$', Some(digit)) => digit.to_digit(10).map(|digit| {
                // Further digits count while they still name a group.
                let mut group = digit as usize;
                while let Some(digit) = chars.peek().and_then(|c| c.to_digit(10))
                    && group * 10 + (digit as usize) < groups
                {
                    group = group * 10 + digit as usize;
                    chars.next();
                }
                group
            }),
            (_, literal) => {
                text.push(literal.ok_or_else(invalid)?);
                continue;
            }
        };
        parts.extend(text_part(std::mem::take(&mut text)));
        parts.push(Part::Group(group.filter(|&group| group < groups).ok_or_else(invalid)?));
    }
    parts.extend(text_part(text));
    Ok(parts)
}
