//! Finds a server among its addresses, and logs in to it with TDS 5.0.

use std::io;

use super::login::{Login, PASSWORD_BYTES_MAX, Protection, USER_BYTES_MAX};
use super::packet::kind;
use super::tls::Trust;
use super::token::{INFORMATION_SEVERITY, Notice, Token, verdict};
use super::types::Raw;
use super::{Address, Client, Limit, PRODUCT, Replies, Stream, is_cancellation, password};
use crate::charset::Charset;
use crate::error::{Code, Error, Origin, Result};

const DEFAULT_CHARSET: &str = "utf8";
const DEFAULT_PACKET_BYTES: usize = 2048;

#[derive(Clone, Default)]
pub struct Credentials {
    pub server_name: String,
    pub user: String,
    pub password: String,
    pub encrypts_password: bool,
    pub application: String,
    pub host: Option<String>,
    pub language: Option<String>,
    pub charset: Option<String>,
    pub packet_bytes: Option<usize>,
}

#[derive(Default)]
struct Answer {
    verdict: Option<u8>,
    challenge: Option<(u16, Vec<Raw>)>,
    error: Option<Error>,
}

impl Answer {
    /// A server may give the reason in one message, and the refusal in the next.
    fn note(&mut self, error: Error) {
        self.error = Some(match self.error.take() {
            Some(first) => first.with_detail(format!("Msg {}: {}", error.number, error.text)),
            None => error,
        });
    }
}

impl Client {
    /// Tries each address until one answers. A server that refuses the login ends the search.
    pub fn connect(
        addresses: &[Address],
        credentials: &Credentials,
        limit: &Limit,
    ) -> Result<Self> {
        let name = &credentials.server_name;
        let charset_name = credentials.charset.as_deref().unwrap_or(DEFAULT_CHARSET);
        let charset = Charset::named(charset_name);
        let login = login_record(credentials, charset_name, &charset)?;

        let mut failures = Vec::new();
        for address in addresses {
            let security = address.security.as_ref();
            let trust = security.map(|it| Trust::load(it, name)).transpose()?;
            let attempt = || {
                let stream = Stream::new(address.connect(limit)?, limit.clone())?;
                if let Some(trust) = &trust {
                    trust.connect(&stream, &address.host)?;
                }
                Client::new(stream, charset.clone()).log_in(&login)
            };
            match attempt() {
                Ok(outcome) => return outcome,
                Err(cause) if is_cancellation(&cause) => return Err(Error::cancelled()),
                Err(cause) => failures.push(format!("At {address}: {cause}.")),
            }
        }
        let text = format!("Could not connect to server '{name}'.");
        Err(Error::new(Code::Unreachable, text).with_detail(failures.join("\n")))
    }

    /// The outer error is the network's, and the inner one the server's.
    fn log_in(mut self, login: &Login) -> io::Result<Result<Self>> {
        self.output.send_message(&login.encode())?;
        let mut answer = self.read_answer()?;
        if let (Some(verdict::NEGOTIATE), Some((id, challenge))) =
            (answer.verdict, &answer.challenge)
        {
            let tokens = password::answer(*id, challenge, &login.password)?;
            self.output.kind = kind::TOKENS;
            self.output.send_message(&tokens)?;
            answer = self.read_answer()?;
        }

        if answer.verdict == Some(verdict::ACCEPTED) {
            return Ok(Ok(self));
        }
        let refusal = || Error::new(Code::LoginRefused, "The server refused the login.");
        Ok(Err(answer.error.unwrap_or_else(refusal)))
    }

    fn read_answer(&mut self) -> io::Result<Answer> {
        let (mut answer, mut product) = (Answer::default(), Vec::new());
        let mut replies = Replies::new(self, None);
        loop {
            match replies.next() {
                Ok(Some(Token::LoginAck {
                    verdict,
                    product: name,
                })) => {
                    (answer.verdict, product) = (Some(verdict), name);
                }
                Ok(Some(Token::Message { id, parameters })) => {
                    answer.challenge = Some((id, parameters));
                }
                Ok(Some(Token::Notice(notice))) if notice.severity > INFORMATION_SEVERITY => {
                    answer.note(notice.to_error(replies.charset()));
                }
                Ok(Some(_)) => {}
                Ok(None) => break,
                // A server may hang up as soon as it has said why.
                Err(_) if answer.error.is_some() && answer.verdict != Some(verdict::ACCEPTED) => {
                    break;
                }
                Err(cause) => return Err(cause),
            }
        }
        self.product = self.charset.decode_lossily(&product);
        Ok(answer)
    }
}

impl Notice {
    pub fn text(&self, charset: &Charset) -> String {
        let text = charset.decode_lossily(&self.text);
        text.strip_suffix('\n').unwrap_or(&text).to_owned()
    }

    pub fn to_error(&self, charset: &Charset) -> Error {
        let origin = Origin {
            state: self.state,
            server: charset.decode_lossily(&self.server),
            procedure: charset.decode_lossily(&self.procedure),
            line: self.line.into(),
        };
        Error::from_server(self.number, self.severity, self.text(charset), origin)
    }
}

fn login_record(credentials: &Credentials, charset_name: &str, charset: &Charset) -> Result<Login> {
    let whole = |what: &str, text: &str, bytes_max: usize| {
        let bytes = charset
            .encode(text)
            .filter(|bytes| bytes.len() <= bytes_max);
        bytes.ok_or_else(|| {
            let text = format!("The {what} must fit in {bytes_max} bytes of {charset_name}.");
            Error::new(Code::BadValue, text)
        })
    };
    let this_host = || {
        rustix::system::uname()
            .nodename()
            .to_string_lossy()
            .into_owned()
    };
    let host = credentials.host.clone().unwrap_or_else(this_host);
    Ok(Login {
        user: whole("user name", &credentials.user, USER_BYTES_MAX)?,
        password: whole("password", &credentials.password, PASSWORD_BYTES_MAX)?,
        host: charset.encode_lossily(&host),
        application: charset.encode_lossily(&credentials.application),
        server: charset.encode_lossily(&credentials.server_name),
        library: PRODUCT.into(),
        language: credentials.language.clone().unwrap_or_default().into(),
        charset: charset_name.into(),
        packet_bytes: credentials.packet_bytes.unwrap_or(DEFAULT_PACKET_BYTES),
        protection: match credentials.encrypts_password {
            true => Protection::Rsa,
            false => Protection::Clear,
        },
        ..Login::default()
    })
}
