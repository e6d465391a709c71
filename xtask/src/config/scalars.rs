//! Counts, durations, sizes and the like, from text.

use super::shape::Shape;
use crate::model::{Error, Result};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestJobs {
    Auto,
    AtMost(usize),
}

/// Refuses text that isn't of the given shape.
pub fn check(text: &str, shape: Shape) -> Result<()> {
    match shape {
        Shape::Count => {
            count(text)?;
        }
        Shape::Jobs => {
            jobs(text)?;
        }
        Shape::Duration => {
            duration(text)?;
        }
        Shape::Size => {
            size(text)?;
        }
        Shape::Regex => check_regex(text)?,
        Shape::Choice(words) => check_choice(text, words)?,
        _ => {}
    }
    Ok(())
}

fn check_regex(text: &str) -> Result<()> {
    if let Err(cause) = regex_lite::Regex::new(text) {
        return Err(Error::input(format!("`{text}` is not a regular expression: {cause}"))
            .help("it isn't a glob: write `.*` for any text"));
    }
    Ok(())
}

fn check_choice(text: &str, words: &[&str]) -> Result<()> {
    if words.iter().any(|word| word.eq_ignore_ascii_case(text)) {
        return Ok(());
    }
    Err(Error::unknown("value", text, words))
}

pub fn count(text: &str) -> Result<usize> {
    match text.parse::<u16>() {
        Ok(count) => Ok(count.into()),
        Err(_) => {
            Err(Error::input(format!("`{text}` is not a count"))
                .help("write a whole number such as 4"))
        }
    }
}

pub fn jobs(text: &str) -> Result<TestJobs> {
    if text.eq_ignore_ascii_case("auto") {
        return Ok(TestJobs::Auto);
    }
    match count(text) {
        Ok(jobs) if jobs > 0 => Ok(TestJobs::AtMost(jobs)),
        _ => Err(Error::input(format!("`{text}` is not a number of jobs"))
            .help("write \"auto\", or a number from 1 up")),
    }
}

pub fn duration(text: &str) -> Result<Duration> {
    const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
    match humantime::parse_duration(text) {
        Ok(duration) if !duration.is_zero() && duration < CENTURY => Ok(duration),
        _ => Err(Error::input(format!("`{text}` is not a time limit"))
            .help("write a number and a unit, such as \"90s\", \"10m\" or \"2h\"")),
    }
}

/// Returns a number of bytes.
pub fn size(text: &str) -> Result<u64> {
    let has_unit = text.contains(char::is_alphabetic);
    match text.trim().parse::<bytesize::ByteSize>() {
        Ok(size) if has_unit => Ok(size.as_u64()),
        _ => Err(Error::input(format!("`{text}` is not a size"))
            .help("write a number and a unit, such as \"500MiB\" or \"25GiB\"")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_needs_a_unit() {
        assert_eq!(size("2KiB").unwrap(), 2048);
        assert!(size("2048").is_err());
    }

    #[test]
    fn a_time_limit_lies_between_nothing_and_a_century() {
        assert_eq!(duration("2m").unwrap(), Duration::from_secs(120));
        assert!(duration("0s").is_err());
        assert!(duration("200years").is_err());
    }

    #[test]
    fn jobs_are_auto_or_at_least_one() {
        assert_eq!(jobs("Auto").unwrap(), TestJobs::Auto);
        assert_eq!(jobs("3").unwrap(), TestJobs::AtMost(3));
        assert!(jobs("0").is_err());
    }
}
