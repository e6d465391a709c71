use super::{ending::Ending, global::Global, selection_args::SelectionArgs};
use crate::{
    engine::{BuildRequest, Executor, Selection, Workspace},
    interop,
    model::{Event, Phase, Result},
    plan::Goal,
    run::Options,
    source::PinMode,
};

/// Build the dependencies, and write presets that use them into each project's
/// CMakeUserPresets.json
#[derive(clap::Args)]
#[command(after_help = "Examples:
  xtask export-presets --preset asan
  cmake --preset asan && cmake --build --preset asan && ctest --preset asan")]
pub struct ExportPresets {
    #[command(flatten)]
    selection_args: SelectionArgs,
}

impl ExportPresets {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let workspace = global.workspace()?;
        let mut selection = self.selection_args.selection()?;
        let variants = workspace.resolve(&selection)?;
        let needs = interop::needed_by_exports(&variants, &selection.overrides.only)?;
        if !needs.is_empty() {
            selection.overrides.only = needs;
            let ending = build_needs(global, &workspace, selection);
            if ending != Ending::Success {
                return Ok(ending);
            }
        }

        let events = global.events();
        let (workspace, plan) = self.selection_args.plan(global, Phase::Test, PinMode::Look)?;
        for problem in plan.variants.iter().flat_map(|variant| &variant.problems) {
            events(Event::Warning(problem.clone()));
        }
        interop::export_presets(workspace.run(&plan, &Options::default(), &events))?;
        Ok(Ending::Success)
    }
}

fn build_needs(global: &Global, workspace: &Workspace, selection: Selection) -> Ending {
    let reporter = global.reporter();
    let request = BuildRequest {
        selection,
        goal: Goal::Until(Phase::Install),
        executor: Executor::Local,
        options: Options {
            pin_mode: PinMode::Add,
            verbose: global.verbose,
            live: reporter.is_live(),
            ..Options::default()
        },
    };
    let result = workspace.build(&request, &|event| reporter.handle(event));
    reporter.finish(result.err()).failure_kind().into()
}
