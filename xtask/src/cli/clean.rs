use super::{ending::Ending, global::Global};
use crate::{
    engine::Selection,
    model::{Event, Result, count},
    run,
};

/// Remove variants' build directories; the cache stays
#[derive(clap::Args)]
pub struct Clean {
    /// Only this variant's directory
    #[arg(short, long = "preset", value_name = "VARIANT")]
    presets: Vec<String>,
    /// Only the directories of this matrix's variants
    #[arg(short, long = "matrix", value_name = "NAME")]
    matrices: Vec<String>,
}

impl Clean {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let workspace = global.workspace()?;
        let events = global.events();
        let selection =
            Selection { presets: self.presets, matrices: self.matrices, ..Selection::default() };
        let mut folders = Vec::new();
        if !selection.is_empty() {
            folders
                .extend(workspace.resolve(&selection)?.into_iter().map(|variant| variant.folder));
        }
        let sizes = run::clean(&workspace.build_root, &folders, &events, &global.cancel)?;
        let variants = count(sizes.len(), "variant");
        let size = bytesize::ByteSize(sizes.iter().sum());
        events(Event::status(
            "Removed",
            format!("{variants} from {}, {size}", workspace.build_root),
        ));
        Ok(Ending::Success)
    }
}
