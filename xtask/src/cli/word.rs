//! Flags whose value is one of a few words.

use crate::model::Word;
use clap::builder::{PossibleValuesParser, TypedValueParser};

pub fn word<W: Word + Send + Sync>() -> impl TypedValueParser<Value = W> {
    PossibleValuesParser::new(W::WORDS)
        .try_map(|word| W::from_word(&word).ok_or("it is not one of the choices"))
}
