/// The unread rest of a text.
pub(super) struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    pub fn is_done(&self) -> bool {
        self.0.is_empty()
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    /// Up to `most` digits, perhaps none.
    pub fn digits(&mut self, most: usize) -> &'a str {
        let digits;
        (digits, self.0) = self.0.split_at(self.0.bytes().take(most).take_while(u8::is_ascii_digit).count());
        digits
    }

    /// A number of `least` to `most` digits.
    pub fn number(&mut self, least: usize, most: usize) -> Option<i32> {
        Some(self.digits(most)).filter(|digits| digits.len() >= least)?.parse().ok()
    }

    /// The digits after a decimal point, as whole milliseconds.
    pub fn millis(&mut self, most: usize) -> i64 {
        self.digits(most).bytes().zip([100, 10, 1]).map(|(digit, weight)| i64::from(digit - b'0') * weight).sum()
    }
}
