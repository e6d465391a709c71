//! Zstandard streams of several frames, which ruzstd handles one at a time.

use rayon::prelude::*;
use ruzstd::{
    decoding::{BlockDecodingStrategy, FrameDecoder},
    encoding::{CompressionLevel, compress_to_vec},
};
use std::io::{self, BufRead, Read, Write};

const FRAME_SIZE: usize = 2 << 20;
const FRAMES_AT_ONCE: usize = 16;

pub struct ZstdReader<R> {
    input: R,
    decoder: FrameDecoder,
    is_in_frame: bool,
}

impl<R> ZstdReader<R> {
    pub fn new(input: R) -> Self {
        Self { input, decoder: FrameDecoder::new(), is_in_frame: false }
    }
}

impl<R: BufRead> Read for ZstdReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoder.can_collect() == 0 {
            if self.is_in_frame {
                let step = BlockDecodingStrategy::UptoBlocks(1);
                let is_frame_done =
                    self.decoder.decode_blocks(&mut self.input, step).map_err(io::Error::other)?;
                self.is_in_frame = !is_frame_done;
            } else if self.input.fill_buf()?.first().is_none_or(|byte| *byte == 0) {
                // No frame starts with a zero, so what is left is padding.
                return Ok(0);
            } else {
                self.decoder.reset(&mut self.input).map_err(io::Error::other)?;
                self.is_in_frame = true;
            }
        }
        self.decoder.read(buffer)
    }
}

/// The writer compresses on all cores. It must be flushed at the end.
pub struct ZstdWriter<W> {
    output: W,
    pending: Vec<u8>,
}

impl<W> ZstdWriter<W> {
    pub fn new(output: W) -> Self {
        Self { output, pending: Vec::new() }
    }
}

impl<W: Write> Write for ZstdWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= FRAME_SIZE * FRAMES_AT_ONCE {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let compress = |frame| compress_to_vec(frame, CompressionLevel::Fastest);
        let frames: Vec<Vec<u8>> = self.pending.par_chunks(FRAME_SIZE).map(compress).collect();
        self.pending.clear();
        for frame in frames {
            self.output.write_all(&frame)?;
        }
        self.output.flush()
    }
}
