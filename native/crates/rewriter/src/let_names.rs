//! Outside strict mode `let` can name a variable. The parser takes most statements that start with one for broken
//! declarations, so it is given the source with another name in those places.

/// The reserved words that can follow a statement or an operand. No declaration starts with one.
const RESERVED: &str = "break case class const continue debugger default delete do else false for function if import \
    in instanceof new null return super switch this throw true try typeof var void while with";

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "$_\\".contains(character) || !(character.is_ascii() || is_space(character))
}

fn is_space(character: char) -> bool {
    character.is_whitespace() || character == '\u{feff}'
}

fn after_spaces_and_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_space);
        let rest = match text.get(..2) {
            Some("/*") => text[2..].split_once("*/"),
            Some("//") => text.split_once(['\n', '\r', '\u{2028}', '\u{2029}']),
            _ => return text,
        };
        text = rest.map_or("", |(_, rest)| rest);
    }
}

fn starts_with_binding(text: &str) -> bool {
    let word = text.split(|character| !is_in_name(character)).next().unwrap_or_default();
    let is_name = word.starts_with(|first: char| !first.is_ascii_digit()) && !RESERVED.split(' ').any(|it| it == word);
    is_name || text.starts_with(['[', '{'])
}

/// The source with each `let` that declares nothing renamed, if it has any. Offsets stay as they are, so it does no
/// harm that those in strings and comments are renamed too.
pub fn renamed(source: &str) -> Option<String> {
    let mut copy = None;
    for (start, word) in source.match_indices("let") {
        let end = start + word.len();
        let is_word = !source[..start].ends_with(is_in_name) && !source[end..].starts_with(is_in_name);
        if is_word && !starts_with_binding(after_spaces_and_comments(&source[end..])) {
            copy.get_or_insert_with(|| source.to_owned()).replace_range(start..end, "lot");
        }
    }
    copy
}
