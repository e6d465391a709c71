//! SHA-256, for keys, checksums and file contents.

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use std::{
    fmt,
    io::{self, BufRead},
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    pub fn of_json(value: &impl Serialize) -> Self {
        Self::of(serde_json::to_vec(value).unwrap_or_default())
    }

    /// Lengths go in too, so that no two lists hash alike.
    pub fn of_parts<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update((part.as_ref().len() as u64).to_le_bytes());
            hasher.update(part);
        }
        Self(hex::encode(hasher.finalize()))
    }

    pub fn of_reader(reader: impl io::Read) -> io::Result<Self> {
        let mut reader = io::BufReader::with_capacity(1 << 16, reader);
        let mut hasher = Sha256::new();
        loop {
            let chunk = reader.fill_buf()?;
            if chunk.is_empty() {
                break;
            }
            let length = chunk.len();
            hasher.update(chunk);
            reader.consume(length);
        }
        Ok(Self(hex::encode(hasher.finalize())))
    }

    /// Sixteen digits are enough to tell things apart in folder names and messages.
    pub fn short(&self) -> &str {
        &self.0[..16]
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Digest {
    type Error = String;

    fn try_from(mut text: String) -> Result<Self, String> {
        // A run reads thousands of these, and counting is quicker than stopping at the first fault.
        let digits = text.bytes().filter(u8::is_ascii_hexdigit).count();
        if text.len() != 64 || digits != 64 {
            return Err(format!("`{text}` is not a SHA-256 checksum of 64 hexadecimal digits"));
        }
        text.make_ascii_lowercase();
        Ok(Self(text))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}
