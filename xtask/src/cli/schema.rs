use super::{ending::Ending, global::Global};
use crate::{config, model::Result};

/// Print the manifest's JSON Schema, for editors
#[derive(clap::Args)]
pub struct Schema;

impl Schema {
    pub fn run(self, global: &Global) -> Result<Ending> {
        global.print(format_args!("{:#}", config::schema()))
    }
}
