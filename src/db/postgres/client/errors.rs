//! PostgreSQL's errors as ours. The code says whether a stage tries again by itself.

use crate::error::{Code, Error, Native};

/// The fields of an error or a notice.
#[derive(Default)]
pub struct Report {
    pub state: String,
    pub text: String,
    detail: Option<String>,
    context: Option<String>,
    hint: Option<String>,
}

impl Report {
    pub fn parse(body: &[u8]) -> Self {
        let mut report = Report::default();
        for (&kind, value) in body
            .split(|&byte| byte == 0)
            .filter_map(<[u8]>::split_first)
        {
            let value = String::from_utf8_lossy(value).into_owned();
            match kind {
                b'C' => report.state = value,
                b'M' => report.text = value,
                b'D' => report.detail = Some(value),
                b'W' => report.context = Some(value),
                b'H' => report.hint = Some(value),
                _ => {}
            }
        }
        report
    }

    fn code(&self) -> Code {
        match (self.state.as_str(), self.state.get(..2)) {
            // A lock, or a slot, that another session has.
            ("55P03" | "55006", _) => Code::Busy,
            // The transaction was rolled back, or its statement cancelled: it can be run again.
            ("40001" | "40P01" | "57014", _) => Code::Moved,
            // The server is going down, is short of something, or has become a standby.
            ("25006", _) | (_, Some("08" | "53" | "57" | "58")) => Code::Unreachable,
            _ => Code::Database,
        }
    }

    pub fn into_error(self) -> Error {
        let code = self.code();
        self.into_error_with(code)
    }

    pub fn into_error_with(self, code: Code) -> Error {
        let text = format!("PostgreSQL says: {} (SQLSTATE {}).", self.text, self.state);
        let mut error = Error::new(code, text).with_native(Native::State(self.state));
        let details = Vec::from_iter(self.detail.into_iter().chain(self.context));
        if !details.is_empty() {
            error = error.with_detail(details.join(" "));
        }
        match self.hint {
            Some(hint) => error.with_hint(hint),
            None => error,
        }
    }
}

/// The SQLSTATE of an error that the server sent, or nothing.
pub fn state_of(error: &Error) -> &str {
    match &error.native {
        Some(Native::State(state)) => state,
        _ => "",
    }
}

pub fn garbled() -> Error {
    Error::new(
        Code::Unreachable,
        "The server's answer is not in PostgreSQL's protocol.",
    )
}

/// The encoder refuses a NUL in a statement, and a message of over 2 GB.
pub fn unsendable(cause: impl std::fmt::Display) -> Error {
    Error::new(
        Code::Database,
        format!("That cannot be sent to PostgreSQL: {cause}."),
    )
}
