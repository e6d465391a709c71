use super::{Ending, Global};
use crate::{
    engine::Selection,
    model::{Event, Result, count},
    run,
};

/// Remove variants' build folders; the cache stays
#[derive(clap::Args)]
pub struct Clean {
    /// Only this variant's folder
    #[arg(short, long = "preset", value_name = "VARIANT")]
    presets: Vec<String>,
    /// Only the folders of this matrix's variants
    #[arg(short, long = "matrix", value_name = "NAME")]
    matrices: Vec<String>,
}

impl Clean {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let (workspace, events) = (global.workspace()?, global.events());
        let is_everything = self.presets.is_empty() && self.matrices.is_empty();
        let selection =
            Selection { presets: self.presets, matrices: self.matrices, ..Selection::default() };
        let variants = if is_everything { Vec::new() } else { workspace.resolve(&selection)? };
        let folders: Vec<String> = variants.into_iter().map(|variant| variant.folder).collect();
        let removed = run::clean(&workspace.build_root, &folders, &events, &global.cancel)?;
        let size = bytesize::ByteSize(removed.iter().map(|(_, size)| size).sum());
        events(Event::status(
            "Removed",
            format!("{} from {}, {size}", count(removed.len(), "variant"), workspace.build_root),
        ));
        Ok(None)
    }
}
