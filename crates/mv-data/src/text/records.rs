//! Lines of cells, borrowed from the text.
//!
//! The `csv` crate does not split at runs of spaces, and lets one stray quote in a title swallow the file.

use std::borrow::Cow;

const COMMENT_MARKS: [&str; 4] = ["#", "%", "//", ";;"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Separator {
    Tab,
    Semicolon,
    Comma,
    /// Any run of spaces and tabs.
    Spaces,
}

impl Separator {
    pub fn name(self) -> &'static str {
        match self {
            Self::Tab => "tabs",
            Self::Semicolon => "semicolons",
            Self::Comma => "commas",
            Self::Spaces => "spaces",
        }
    }

    fn bytes(self) -> [u8; 2] {
        match self {
            Self::Tab => *b"\t\t",
            Self::Semicolon => *b";;",
            Self::Comma => *b",,",
            Self::Spaces => *b" \t",
        }
    }
}

/// One row. Its cells are trimmed and unquoted, and the last is never empty.
#[derive(Clone, Default)]
pub(crate) struct Record<'a> {
    /// Where it starts, counting from 1.
    pub line: usize,
    pub cells: Vec<Cow<'a, str>>,
}

impl Record<'_> {
    /// Cells past the end are empty.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell)
    }

    /// Whether it starts as a comment does. So may a row whose label is `#1`.
    pub fn has_comment_mark(&self) -> bool {
        COMMENT_MARKS.iter().any(|mark| self.cell(0).starts_with(mark))
    }
}

#[derive(Clone)]
pub(crate) struct Records<'a> {
    rest: &'a str,
    line: usize,
    separator: Separator,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, separator: Separator) -> Self {
        // Old DOS programs end a file with Ctrl-Z.
        Self { rest: text.trim_end_matches('\x1a'), line: 1, separator }
    }

    /// Overwrites `record` with the next row that is not empty, if there is one.
    pub fn read(&mut self, record: &mut Record<'a>) -> bool {
        record.cells.clear();
        while record.cells.is_empty() && !self.rest.is_empty() {
            record.line = self.line;
            loop {
                self.read_plain_cells(&mut record.cells);
                if !self.read_cell(&mut record.cells) {
                    break;
                }
            }
            while record.cells.pop_if(|cell| cell.is_empty()).is_some() {}
        }
        !record.cells.is_empty()
    }

    /// The fast path: cells of visible ASCII, with no quotes, that a separator follows.
    fn read_plain_cells(&mut self, cells: &mut Vec<Cow<'a, str>>) {
        let (text, [separator, _]) = (self.rest, self.separator.bytes());
        let mut start = 0;
        for (at, byte) in text.bytes().enumerate() {
            if byte == separator && at > start {
                cells.push(Cow::Borrowed(&text[start..at]));
                start = at + 1;
            } else if byte == separator || !(b'#'..=b'~').contains(&byte) {
                break;
            }
        }
        self.rest = &text[start..];
    }

    /// Returns whether the row goes on.
    fn read_cell(&mut self, cells: &mut Vec<Cow<'a, str>>) -> bool {
        let start = self.rest.bytes().take_while(|&byte| self.is_padding(byte)).count();
        self.rest = &self.rest[start..];
        cells.push(self.take_quoted().unwrap_or_else(|| {
            let end = self.rest.bytes().position(|byte| self.ends_cell(byte)).unwrap_or(self.rest.len());
            let (cell, rest) = self.rest.split_at(end);
            self.rest = rest;
            Cow::Borrowed(trim(cell))
        }));
        let (length, goes_on) = match self.rest.as_bytes() {
            [] => (0, false),
            [b'\r', b'\n', ..] => (2, false),
            [b'\r' | b'\n', ..] => (1, false),
            _ => (1, true),
        };
        self.rest = &self.rest[length..];
        self.line += usize::from(!goes_on);
        goes_on
    }

    /// A quote that does not close at the end of a cell is ordinary text.
    fn take_quoted(&mut self) -> Option<Cow<'a, str>> {
        let inside = self.rest.strip_prefix('"')?;
        let mut end = inside.find('"')?;
        while inside[end + 1..].starts_with('"') {
            end += 2 + inside[end + 2..].find('"')?;
        }
        let (cell, after) = (&inside[..end], &inside[end + 1..]);
        let after = if self.separator == Separator::Spaces { after } else { after.trim_start_matches(' ') };
        if after.bytes().next().is_some_and(|byte| !self.ends_cell(byte)) {
            return None;
        }
        self.rest = after;
        self.line += cell.bytes().filter(|&byte| byte == b'\n').count();
        let cell = trim(cell);
        Some(if cell.contains('"') { cell.replace("\"\"", "\"").into() } else { cell.into() })
    }

    fn is_padding(&self, byte: u8) -> bool {
        byte == b' ' || (byte == b'\t' && self.separator != Separator::Tab)
    }

    fn ends_cell(&self, byte: u8) -> bool {
        let [first, second] = self.separator.bytes();
        byte == first || byte == second || byte == b'\n' || byte == b'\r'
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    fn next(&mut self) -> Option<Record<'a>> {
        let mut record = Record::default();
        self.read(&mut record).then_some(record)
    }
}

/// Joined files leave byte-order marks in the middle, and web pages leave zero-width spaces.
fn trim(cell: &str) -> &str {
    let is_plain = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
    if is_plain(cell.as_bytes().first()) && is_plain(cell.as_bytes().last()) {
        return cell;
    }
    cell.trim_matches(|letter: char| letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}'))
}
