/// A place in the source, counted as V8 counts: in UTF-16 units, with JavaScript's line breaks.
#[derive(Default)]
pub struct Cursor {
    bytes: usize,
    pub units: u32,
    pub line: u32,
    pub column: u32,
}

impl Cursor {
    pub fn advance_to(&mut self, source: &str, bytes: usize) {
        let mut after_return = false;
        for character in source[self.bytes..bytes].chars() {
            self.units += character.len_utf16() as u32;
            if matches!(character, '\n' | '\r' | '\u{2028}' | '\u{2029}') {
                self.line += u32::from(!(after_return && character == '\n'));
                self.column = 0;
            } else {
                self.column += character.len_utf16() as u32;
            }
            after_return = character == '\r';
        }
        self.bytes = bytes;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn counts_every_line_break_once_and_astral_characters_twice() {
        let source = "a\r\nb\rc\u{2028}é😀x";
        let mut cursor = super::Cursor::default();
        cursor.advance_to(source, source.len() - 1);
        assert_eq!((cursor.units, cursor.line, cursor.column), (10, 3, 3));
    }
}
