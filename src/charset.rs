//! The character set of a script or of a server: named as isql's `-J` names it, or else guessed.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use oem_cp::code_table::{DECODING_TABLE_CP437, DECODING_TABLE_CP850};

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
    /// One of DOS's code pages, as the characters of its upper half.
    CodePage(&'static [char; 128]),
    /// A name with no table here, such as `roman8`. Most scripts are ASCII, and still run.
    Unknown(String),
}

impl Charset {
    pub fn named(name: &str) -> Self {
        if name.is_empty() {
            return Charset::Guessed;
        }
        match name.to_ascii_lowercase().as_str() {
            "cp437" => return Charset::CodePage(&DECODING_TABLE_CP437),
            "cp850" => return Charset::CodePage(&DECODING_TABLE_CP850),
            _ => {}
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

    pub fn is_known(&self) -> bool {
        matches!(self, Charset::Known(_) | Charset::CodePage(_))
    }

    pub fn is_utf8(&self) -> bool {
        matches!(self, Charset::Known(encoding) if *encoding == UTF_8)
    }

    /// `None` if the set lacks one of the characters.
    pub fn encode(&self, text: &str) -> Option<Vec<u8>> {
        match self {
            _ if text.is_ascii() => Some(text.into()),
            Charset::Guessed => Some(text.into()),
            Charset::Known(encoding) => {
                let (bytes, _, had_errors) = encoding.encode(text);
                (!had_errors).then(|| bytes.into_owned())
            }
            Charset::CodePage(upper_half) => {
                let byte = |character: char| match character.is_ascii() {
                    true => Some(character as u8),
                    false => Some(128 + upper_half.iter().position(|&it| it == character)? as u8),
                };
                text.chars().map(byte).collect()
            }
            Charset::Unknown(_) => None,
        }
    }

    /// With a question mark for each character that the set lacks.
    pub fn encode_lossily(&self, text: &str) -> Vec<u8> {
        let one = |character: char| self.encode(&character.to_string()).unwrap_or(vec![b'?']);
        self.encode(text)
            .unwrap_or_else(|| text.chars().flat_map(one).collect())
    }

    /// With the replacement character for whatever cannot be read.
    pub fn decode_lossily(&self, bytes: &[u8]) -> String {
        self.decode(bytes).unwrap_or_else(|_| match self {
            Charset::Known(encoding) => encoding.decode_without_bom_handling(bytes).0.into_owned(),
            _ => String::from_utf8_lossy(bytes).into_owned(),
        })
    }

    /// The error completes "line 3 ...".
    pub fn decode(&self, line: &[u8]) -> Result<String, String> {
        let encoding = match (self, str::from_utf8(line)) {
            (Charset::Guessed, Ok(text)) => return Ok(text.to_owned()),
            (_, Ok(text)) if text.is_ascii() => return Ok(text.to_owned()),
            (Charset::Guessed, Err(_)) => return Ok(as_windows_1252(line)),
            (Charset::Known(encoding), _) => encoding,
            (Charset::CodePage(upper_half), _) => {
                return Ok(oem_cp::decode_string_complete_table(line, upper_half));
            }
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
