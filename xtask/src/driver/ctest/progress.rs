//! Which tests are running, from what CTest prints meanwhile.

use std::time::Instant;

#[derive(Default)]
pub struct RunningTests {
    /// Each has CTest's number, its name and its start. The oldest comes first.
    running: Vec<(String, String, Instant)>,
}

impl RunningTests {
    /// A test starts with `Start 3: name`, and ends with `1/9 Test #3: name ... Passed`.
    pub fn read_line(&mut self, line: &str, now: Instant) {
        let Some((head, rest)) = line.split_once(": ") else { return };
        let is_number = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
        if let Some(number) = head.trim().strip_prefix("Start ").map(str::trim) {
            if is_number(number) {
                self.running.push((number.into(), rest.into(), now));
            }
        } else if let Some((_, number)) = head.rsplit_once(" #") {
            self.running.retain(|(known, ..)| known != number);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Instant)> {
        self.running.iter().map(|(_, name, started)| (name.as_str(), *started))
    }
}
