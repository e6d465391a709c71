//! Reading gzip and bzip2 files that hold several streams, or that end in padding.
//!
//! `tar` pads what it writes to a pipe or a tape with zeros, which the decoders' own readers of
//! several streams would take for a damaged one.

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use std::io::{self, BufRead, Read};

pub struct Members<R, D> {
    /// This decodes the current stream. There is none after the last.
    decoder: Option<D>,
    open: fn(R) -> D,
    close: fn(D) -> R,
}

impl<R: BufRead> Members<R, GzDecoder<R>> {
    pub fn gzip(input: R) -> Self {
        Self {
            decoder: Some(GzDecoder::new(input)),
            open: GzDecoder::new,
            close: GzDecoder::into_inner,
        }
    }
}

impl<R: BufRead> Members<R, BzDecoder<R>> {
    pub fn bzip2(input: R) -> Self {
        Self {
            decoder: Some(BzDecoder::new(input)),
            open: BzDecoder::new,
            close: BzDecoder::into_inner,
        }
    }
}

impl<R: BufRead, D: Read> Read for Members<R, D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut decoder) = self.decoder.take() {
            let length = decoder.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                self.decoder = Some(decoder);
                return Ok(length);
            }
            let mut input = (self.close)(decoder);
            if input.fill_buf()?.first().is_some_and(|byte| *byte != 0) {
                self.decoder = Some((self.open)(input));
            }
        }
        Ok(0)
    }
}
