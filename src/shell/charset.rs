//! The character set of a script: named as isql's `-J` names it, or else guessed.

use encoding_rs::{Encoding, WINDOWS_1252};

/// isql's names, where they differ from the standard labels.
const ISQL_NAMES: &[(&str, &str)] = &[
    ("ascii_8", "iso-8859-1"),
    ("iso_1", "iso-8859-1"),
    ("iso15", "iso-8859-15"),
    ("cp874", "windows-874"),
    ("tis620", "windows-874"),
    ("cp932", "shift_jis"),
    ("eucjis", "euc-jp"),
    ("cp936", "gbk"),
    ("eucgb", "gbk"),
    ("cp949", "euc-kr"),
    ("eucksc", "euc-kr"),
    ("cp950", "big5"),
];

#[derive(Clone, Debug, Default)]
pub enum Charset {
    /// UTF-8 for a line that is valid as such, else Windows-1252, which includes Latin-1.
    #[default]
    Guessed,
    Known(&'static Encoding),
    /// A name with no table here, such as `roman8`. Most scripts are ASCII, and still run.
    Unknown(String),
}

impl Charset {
    pub fn named(name: &str) -> Self {
        if name.is_empty() {
            return Charset::Guessed;
        }
        let label = ISQL_NAMES
            .iter()
            .find(|(isql_name, _)| name.eq_ignore_ascii_case(isql_name))
            .map_or(name, |(_, label)| label);

        match Encoding::for_label(label.as_bytes()) {
            Some(encoding) if encoding.is_ascii_compatible() => Charset::Known(encoding),
            _ => Charset::Unknown(name.to_owned()),
        }
    }

    /// The error completes "line 3 ...".
    pub(super) fn decode(&self, line: &[u8]) -> Result<String, String> {
        let encoding = match (self, str::from_utf8(line)) {
            (Charset::Guessed, Ok(text)) => return Ok(text.to_owned()),
            (_, Ok(text)) if text.is_ascii() => return Ok(text.to_owned()),
            (Charset::Guessed, Err(_)) => return Ok(as_windows_1252(line)),
            (Charset::Known(encoding), _) => encoding,
            (Charset::Unknown(name), _) => {
                return Err(format!(
                    "is not ASCII, and repsh does not know the character set '{name}'"
                ));
            }
        };
        match encoding.decode_without_bom_handling_and_without_replacement(line) {
            Some(text) => Ok(text.into_owned()),
            None => Err(format!("is not valid {}, as -J says", encoding.name())),
        }
    }
}

fn as_windows_1252(line: &[u8]) -> String {
    // A line that was added to a file by an older editor may stand behind UTF-8's mark.
    let (text, _) = WINDOWS_1252
        .decode_without_bom_handling(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line));
    text.into_owned()
}
