//! The words that the prompt answers by itself.

/// What needs no `;`, in the spellings of other databases' prompts too.
pub enum Shortcut<'a> {
    Quit,
    Help(&'a str),
}

impl<'a> Shortcut<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let text = text.trim().trim_end_matches(';');
        let (word, topic) = text.split_once(' ').unwrap_or((text, ""));
        match word.to_ascii_lowercase().as_str() {
            "quit" | "exit" | "\\q" | ".quit" | ".exit" | "!quit" | "!q" => Some(Self::Quit),
            "help" | "?" | "\\?" | ".help" | "!help" => Some(Self::Help(topic.trim())),
            _ => None,
        }
    }
}
