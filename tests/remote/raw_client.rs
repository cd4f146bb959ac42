//! A TDS 5.0 client in either byte order, which knows just the tokens that our server sends.

use std::net::TcpStream;
use std::time::Duration;

use crate::support::{PASSWORD, Site};
use crate::wire;

/// Only turns a hang into a failure.
const DEADLINE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Little,
    Big,
}

pub struct RawClient {
    pub socket: TcpStream,
    order: Order,
}

#[derive(Debug, Default)]
pub struct Answer {
    pub is_logged_in: bool,
    pub packet_size: Option<String>,
    /// Each value as the shell prints it.
    pub rows: Vec<Vec<String>>,
    /// The numbers of the errors.
    pub errors: Vec<u32>,
    /// The text of the errors and the messages.
    pub text: String,
    pub counts: Vec<u64>,
    pub acknowledges_attention: bool,
}

pub fn connect(site: &Site) -> TcpStream {
    let socket = TcpStream::connect(site.address()).unwrap();
    socket.set_read_timeout(Some(DEADLINE)).unwrap();
    socket
}

pub fn login_record(order: Order, user: &str, password: &str, packet_size: &str) -> Vec<u8> {
    let mut record = vec![0; 568];
    for (offset, room, text) in [(31, 30, user), (62, 30, password), (557, 6, packet_size)] {
        record[offset..][..text.len()].copy_from_slice(text.as_bytes());
        record[offset + room] = text.len() as u8;
    }
    let (formats, short_formats) = match order {
        Order::Little => ([0x03, 0x01, 0x06, 0x0a, 0x09], [0x0d, 0x11]),
        Order::Big => ([0x02, 0x00, 0x06, 0x04, 0x08], [0x0c, 0x10]),
    };
    record[124..129].copy_from_slice(&formats);
    record[478..480].copy_from_slice(&short_formats);
    record[458] = 5;

    // Language commands, and integers of eight bytes.
    let requests = [1, 7, 0x08, 0, 0, 0, 0, 0, 0x02];
    record.push(0xe2);
    record.extend(order.bytes(requests.len() as u64, 2));
    record.extend(requests);
    record
}

impl RawClient {
    pub fn open(site: &Site, order: Order) -> Self {
        let socket = connect(site);
        RawClient { socket, order }
    }

    /// A session of a user whose password is `PASSWORD`.
    #[track_caller]
    pub fn logged_in(site: &Site, user: &str) -> Self {
        let mut client = RawClient::open(site, Order::Little);
        let answer = client.log_in(user, PASSWORD);
        assert!(answer.is_logged_in, "{answer:?}");
        client
    }

    pub fn log_in(&mut self, user: &str, password: &str) -> Answer {
        let record = login_record(self.order, user, password, "512");
        self.exchange(wire::LOGIN, &record)
    }

    pub fn run(&mut self, batch: impl AsRef<[u8]>) -> Answer {
        self.send(batch);
        self.read_answer()
    }

    pub fn exchange(&mut self, kind: u8, payload: &[u8]) -> Answer {
        wire::write_message(&mut self.socket, kind, payload).unwrap();
        self.read_answer()
    }

    pub fn send(&mut self, batch: impl AsRef<[u8]>) {
        let text = batch.as_ref();
        let length = self.order.bytes(1 + text.len() as u64, 4);
        let tokens = [&[0x21], &length[..], &[0], text].concat();
        wire::write_message(&mut self.socket, wire::TOKENS, &tokens).unwrap();
    }

    pub fn answers_within(&self, time: Duration) -> bool {
        self.socket.set_read_timeout(Some(time)).unwrap();
        let has_answer = self.socket.peek(&mut [0]).is_ok();
        self.socket.set_read_timeout(Some(DEADLINE)).unwrap();
        has_answer
    }

    /// Sends an attention, and returns all that comes up to its acknowledgement.
    pub fn cancel(&mut self) -> Answer {
        wire::write_message(&mut self.socket, wire::ATTENTION, &[]).unwrap();
        let mut answer = Answer::default();
        while !answer.acknowledges_attention {
            self.read_into(&mut answer);
        }
        answer
    }

    pub fn read_answer(&mut self) -> Answer {
        let mut answer = Answer::default();
        self.read_into(&mut answer);
        answer
    }

    fn read_into(&mut self, answer: &mut Answer) {
        let (kind, payload) = wire::read_message(&mut self.socket).unwrap();
        assert_eq!(kind, wire::REPLY);
        let mut input = Input {
            rest: &payload,
            order: self.order,
        };
        let mut types = Vec::new();
        while !input.rest.is_empty() {
            match input.number(1) {
                0xad => answer.is_logged_in = input.body(2).number(1) == 5,
                0xe2 => drop(input.text(2)),
                0xe3 => answer.note_change(input.body(2)),
                0xe5 => answer.note_message(input.body(2)),
                0xee => types = input.body(2).column_types(),
                0xd1 => answer
                    .rows
                    .push(types.iter().map(|&it| input.value(it)).collect()),
                0xfd => answer.note_done(&mut input),
                other => panic!("the token 0x{other:02x} is not for this client"),
            }
        }
    }
}

impl Answer {
    fn note_change(&mut self, mut body: Input<'_>) {
        if body.number(1) == 4 {
            self.packet_size = Some(body.text(1));
        }
    }

    fn note_message(&mut self, mut body: Input<'_>) {
        let (number, _state, severity) = (body.number(4), body.number(1), body.number(1));
        let (_sql_state, _flags) = (body.text(1), body.take(3));
        if severity > 10 {
            self.errors.push(number as u32);
        }
        self.text.push_str(&(body.text(2) + "\n"));
    }

    fn note_done(&mut self, input: &mut Input<'_>) {
        let (status, _transaction) = (input.number(2) as u16, input.number(2));
        let count = input.number(4);
        self.acknowledges_attention = status & wire::DONE_ATTENTION != 0;
        if status & wire::DONE_COUNT != 0 {
            self.counts.push(count);
        }
    }
}

impl Order {
    fn bytes(self, value: u64, width: usize) -> Vec<u8> {
        match self {
            Order::Little => value.to_le_bytes()[..width].to_vec(),
            Order::Big => value.to_be_bytes()[8 - width..].to_vec(),
        }
    }
}

struct Input<'a> {
    rest: &'a [u8],
    order: Order,
}

impl<'a> Input<'a> {
    fn take(&mut self, count: usize) -> &'a [u8] {
        self.rest.split_off(..count).expect("a token is cut short")
    }

    fn number(&mut self, width: usize) -> u64 {
        let mut bytes = self.take(width).to_vec();
        if self.order == Order::Little {
            bytes.reverse();
        }
        bytes
            .iter()
            .fold(0, |sum, &byte| sum << 8 | u64::from(byte))
    }

    fn body(&mut self, width: usize) -> Input<'a> {
        let length = self.number(width) as usize;
        Input {
            rest: self.take(length),
            order: self.order,
        }
    }

    fn text(&mut self, width: usize) -> String {
        String::from_utf8_lossy(self.body(width).rest).into_owned()
    }

    fn column_types(&mut self) -> Vec<u8> {
        let mut types = Vec::new();
        for _ in 0..self.number(2) {
            let (_name, _flags_and_user_type) = (self.text(1), self.take(5));
            let code = self.number(1) as u8;
            let (_length, _locale) = (self.number(length_width(code)), self.text(1));
            types.push(code);
        }
        types
    }

    fn value(&mut self, code: u8) -> String {
        let mut value = self.body(length_width(code));
        match (code, value.rest.len()) {
            (_, 0) => "NULL".to_owned(),
            (0x26, 4) => (value.number(4) as i32).to_string(),
            (0x26, 8) => (value.number(8) as i64).to_string(),
            (0x6d, 8) => format!("{:?}", f64::from_bits(value.number(8))),
            (0x27 | 0xaf, _) => String::from_utf8(value.rest.to_vec()).unwrap(),
            (0x25 | 0xe1, _) => format!("0x{}", hexadecimal(value.rest)),
            other => panic!("no value has this type and length: {other:x?}"),
        }
    }
}

fn length_width(code: u8) -> usize {
    match code {
        0xaf | 0xe1 => 4,
        _ => 1,
    }
}

pub fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
