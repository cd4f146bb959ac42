//! A number that is written in decimal digits, compared exactly however many there are.

use std::cmp::Ordering;

/// The value is `0.DIGITS` times ten to the `exponent`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decimal {
    is_negative: bool,
    exponent: i64,
    /// With no zero at either end. Empty for zero.
    digits: Vec<u8>,
}

impl Decimal {
    /// Takes a sign, digits with or without a point, and an exponent.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = std::str::from_utf8(text).ok()?.trim();
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = [whole, fraction].concat();
        let exponent = i64::from(exponent.parse::<i32>().ok()?);
        if all.is_empty() || !all.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }

        let significant = all.trim_start_matches('0');
        if significant.is_empty() {
            return Some(Decimal::default());
        }
        Some(Decimal {
            is_negative: mantissa.starts_with('-'),
            exponent: exponent + significant.len() as i64 - fraction.len() as i64,
            digits: significant.trim_end_matches('0').into(),
        })
    }

    /// The shortest decimal that reads back as this float. `None` unless it is finite.
    pub fn of_real(number: f64) -> Option<Self> {
        Decimal::parse(format!("{number:e}").as_bytes())
    }

    /// Whether rounding to so many places after the point would leave it as it is.
    pub fn fits_scale(&self, scale: i64) -> bool {
        self.digits.is_empty() || self.digits.len() as i64 - self.exponent <= scale
    }

    fn sign(&self) -> i8 {
        match (self.digits.is_empty(), self.is_negative) {
            (true, _) => 0,
            (false, true) => -1,
            (false, false) => 1,
        }
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let size = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        let among_same_sign = if self.is_negative {
            size.reverse()
        } else {
            size
        };
        self.sign().cmp(&other.sign()).then(among_same_sign)
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_ordered_by_value_and_not_by_spelling() {
        let parse = |text: &str| Decimal::parse(text.as_bytes());
        let ascending = [
            "-10",
            "-9.5",
            "-1e-30",
            "0",
            "1e-30",
            ".5",
            "9",
            "9007199254740993",
        ];
        for pair in ascending.windows(2) {
            assert!(
                parse(pair[0]).unwrap() < parse(pair[1]).unwrap(),
                "{pair:?}"
            );
        }
        assert_eq!(parse("+001.500e2"), parse("150"));
        assert_eq!(parse("-0.00"), parse("0"));
        for text in ["", ".", "NaN", "1e", "1.2.3", "--1"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
