use super::{Ending, Global, arguments::SelectionArgs};
use crate::{
    engine::Executor,
    interop,
    model::{Event, Phase, Result},
    run::Options,
    source::PinMode,
};

/// Build the dependencies, and write presets that use them into each project's
/// CMakeUserPresets.json
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  xtask export-presets --preset asan\n  cmake --preset asan && cmake --build --preset asan && ctest --preset asan"
)]
pub struct ExportPresets {
    #[command(flatten)]
    selection_args: SelectionArgs,
}

impl ExportPresets {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let (workspace, mut selection) = (global.workspace()?, self.selection_args.selection()?);
        let needs =
            interop::needed_by_exports(&workspace.resolve(&selection)?, &selection.overrides.only)?;
        if !needs.is_empty() {
            selection.overrides.only = needs;
            let reporter = global.reporter();
            let options = Options {
                verbose: global.verbose,
                live: reporter.is_live(),
                ..Options::until(Phase::Install)
            };
            let ending = workspace
                .build(&selection, &options, PinMode::Add, Executor::Local, &|event| {
                    reporter.handle(event)
                })
                .err();
            if let Some(kind) = reporter.finish(ending).failure_kind() {
                return Ok(Some(kind));
            }
        }
        let (options, events) = (Options::until(Phase::Test), global.events());
        let (workspace, plan) = self.selection_args.look(global, &options)?;
        plan.variants
            .iter()
            .flat_map(|variant| &variant.problems)
            .for_each(|problem| events(Event::Warning(problem.clone())));
        interop::export_presets(workspace.run(&plan, &options, &events)).map(|()| None)
    }
}
