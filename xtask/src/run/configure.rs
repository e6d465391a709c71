//! Configuring with CMake, and checking that it did what was asked. It often exits with 0 when it
//! didn't.

use super::{
    content::{self, Served},
    context::TaskResult,
    inference,
    job::Job,
    option_warnings::OptionReport,
};
use crate::{
    driver::{
        cmake::{self, CacheEntry},
        fetch_content,
        file_api::{self, Model},
        logs, trace,
    },
    files,
    model::{Compiler, Error, Event, Failure, Phase, Result, Role},
    plan::{Action, CMakeRequest},
    process::Exit,
};
use camino::Utf8Path;
use std::collections::BTreeMap;

pub struct Configured {
    pub model: Model,
    pub cache: BTreeMap<String, CacheEntry>,
    pub options: OptionReport,
    /// CMake never read these, whether they are the user's or ours.
    pub unread_options: Vec<String>,
}

impl Configured {
    /// Yields the libraries and programs that CMake found, each after its variable's name.
    pub fn found_files(&self) -> impl Iterator<Item = (&str, &Utf8Path)> {
        self.cache.iter().filter_map(|(name, entry)| {
            let path = Utf8Path::new(&entry.value);
            // Which Make or Ninja drives a build makes no difference to it.
            let is_found = entry.cache_type == "FILEPATH" && name != "CMAKE_MAKE_PROGRAM";
            (is_found && path.is_absolute()).then_some((name.as_str(), path))
        })
    }

    fn compile_flags(&self) -> impl Iterator<Item = &String> {
        let compilations = self.model.targets.iter().flat_map(|target| &target.compilations);
        compilations.flat_map(|(_, flags)| flags)
    }

    pub fn is_tuned_for_this_cpu(&self) -> bool {
        self.compile_flags().any(|flag| Compiler::NATIVE.iter().any(|mark| flag.ends_with(mark)))
    }

    pub fn uses_openmp(&self) -> bool {
        const FLAGS: [&str; 4] = ["-fopenmp", "-fiopenmp", "-qopenmp", "-mp"];
        self.compile_flags().any(|flag| FLAGS.contains(&flag.split('=').next().unwrap_or(flag)))
    }
}

/// Makes the ecosystems' checks that need the package's source.
pub fn check_source(job: &Job) -> TaskResult {
    for check in &job.unit.recipe.source_checks {
        if let Ok(text) = files::read_lossy(&job.bindings.own.source.join(check.file)) {
            (check.check)(&text)?;
        }
    }
    Ok(())
}

/// What CMake asked of FetchContent goes into `served`, however the configure ends.
pub fn configure(
    job: &mut Job,
    action: &Action,
    request: &CMakeRequest,
    served: &mut Served,
) -> TaskResult<Configured> {
    let result;
    (result, *served) = content::serve_during(job, |job| run_cmake(job, action, request))?;
    if let Some(error) = served.error.take() {
        let log = Some(job.log_of(Phase::Configure));
        return Err(Box::new(Failure { log, ..Failure::new(error.context(job.label())) }));
    }
    let configured = result?;
    warn_of_what_escaped(job, &configured, served);
    Ok(configured)
}

fn warn_of_what_escaped(job: &Job, configured: &Configured, served: &Served) {
    let label = job.label();
    if !configured.cache.contains_key(cmake::HOOK_MARK) {
        let option = cmake::HOOK_OPTION;
        let message = format!(
            "{label} sets {option}, and so may lack some of the variant's flags, its RPATH and its \
             pins"
        );
        let help = format!("make it include what {option} held before, too");
        return job.run.tell(Event::Warning(Error::input(message).help(help)));
    }
    for name in fetch_content::populated_names(&configured.cache) {
        if !served.names.contains(&name) {
            let message =
                format!("{label} fetches `{name}` by itself, so that is neither pinned nor stored");
            let help = "only what is fetched after the first project() call can be";
            job.run.tell(Event::Warning(Error::input(message).help(help)));
        }
    }
}

/// Where it can't be observed, CMake is asked for its trace.
fn run_cmake(job: &mut Job, action: &Action, request: &CMakeRequest) -> TaskResult<Configured> {
    let folders = job.bindings.own.clone();
    file_api::request(&folders.build)?;
    let mut tracing = Vec::new();
    if !job.can_observe() {
        tracing.extend(trace::arguments(&inference::trace_file(job)));
    }
    let mut attempt = job.attempt(action, &|command| command.args(&tracing))?;

    let has_failed = attempt.ended.exit != Exit::SUCCESS;
    if has_failed && attempt.ended.output().mentions(&[cmake::MINIMUM_TOO_OLD]) {
        let option = cmake::RAISE_MINIMUM;
        // The user can mend a project, but not a dependency.
        if job.unit.package.role == Role::Project {
            let mut failure = job.failure(action, &attempt.ended);
            failure.error.help =
                Some(format!("raise its cmake_minimum_required, or pass `{option}`"));
            return Err(failure);
        }
        job.run.tell(Event::Note(format!(
            "{} declares a CMake minimum below 3.5, so it is configured with {option}",
            job.label()
        )));
        cmake::forget_configuration(&folders.build)?;
        attempt = job.attempt(action, &|command| command.args(&tracing).args([option]))?;
    }
    let ended = attempt.ended;
    if ended.exit != Exit::SUCCESS {
        return Err(job.failure(action, &ended));
    }

    // CMake says nothing when it has no room for its description.
    let model = file_api::read(&folders.source, &folders.build).map_err(|error| {
        if files::is_disk_full(&folders.build) { error.help(Error::FULL_DISK) } else { error }
    })?;
    let cache = cmake::read_cache(&folders.build)?;
    let outcome = Outcome { job, request, model: &model, cache: &cache, jobs: attempt.jobs };
    if let Err(error) = outcome.check() {
        let failure = Failure::new(error);
        return Err(Box::new(Failure {
            log: Some(ended.log),
            command: Some(ended.shown),
            ..failure
        }));
    }
    let unread_options = cmake::unused_options(logs::lines(&ended.log));
    let mut unused = unread_options.clone();
    unused.retain(|name| outcome.is_users_option(name));
    let options = OptionReport { unused, overruled: outcome.overruled_options() };
    Ok(Configured { model, cache, options, unread_options })
}

/// What CMake did, beside what it was asked for.
struct Outcome<'a> {
    job: &'a Job<'a>,
    request: &'a CMakeRequest,
    model: &'a Model,
    cache: &'a BTreeMap<String, CacheEntry>,
    /// `${jobs}` stood for this number in the options.
    jobs: usize,
}

impl Outcome<'_> {
    fn check(&self) -> Result<()> {
        self.check_compilers()?;
        self.check_flags()?;
        self.check_packages()?;
        self.check_prefix()
    }

    fn check_compilers(&self) -> Result<()> {
        for (language, command) in &self.request.compilers {
            let language = language.cmake_name();
            let Some(used) = self.model.compilers.get(language) else { continue };
            let asked = self.job.bindings.bind(command, self.jobs);
            if used.as_str().is_empty() || cmake::is_same_compiler(used, &asked) {
                continue;
            }
            let label = self.job.label();
            let message =
                format!("{label} was to be compiled with {asked}, but CMake chose {used}");
            return Err(Error::failed(message).help(format!(
                "the project or a toolchain file sets CMAKE_{language}_COMPILER; remove that, or \
                 ask for no other"
            )));
        }
        Ok(())
    }

    fn check_flags(&self) -> Result<()> {
        for (language, required) in &self.request.required_flags {
            for target in &self.model.targets {
                for (compiled_language, flags) in &target.compilations {
                    if compiled_language != language.cmake_name() {
                        continue;
                    }
                    let Some(lost) = required.iter().find(|flag| !flags.contains(flag)) else {
                        continue;
                    };
                    let message = format!(
                        "the target `{}` of {} would be compiled without {lost}",
                        target.name,
                        self.job.label()
                    );
                    return Err(Error::failed(message).help(
                        "the project discards the flags that it is given; make it append to \
                         CMAKE_<LANG>_FLAGS, and leave CMAKE_PROJECT_INCLUDE_BEFORE alone",
                    ));
                }
            }
        }
        Ok(())
    }

    /// `find_package` falls back on the system's copy in silence, as when a version doesn't match.
    fn check_packages(&self) -> Result<()> {
        for (name, entry) in self.cache {
            if let Some(package) = name.strip_suffix("_DIR")
                && entry.cache_type == "PATH"
                && !self.request.options.contains_key(name)
            {
                self.check_package(package, Utf8Path::new(&entry.value))?;
            }
        }
        Ok(())
    }

    fn check_package(&self, package: &str, found_in: &Utf8Path) -> Result<()> {
        let lower = package.to_lowercase();
        let deps = self.job.context.received.deps.iter();
        let providers: Vec<_> = deps
            .filter(|(name, built)| {
                built.cmake_packages.contains(&lower) || name.to_lowercase() == lower
            })
            .collect();
        let Some((name, built)) = providers.first() else { return Ok(()) };

        let is_package_file = |file: &_| cmake::config_package(file).as_ref() == Some(&lower);
        let is_package =
            files::children(found_in).iter().any(|file| is_package_file(file.as_path()));
        let is_ours = found_in.starts_with(&self.job.bindings.own.build)
            || providers.iter().any(|(_, built)| found_in.starts_with(&built.folders.prefix));
        if !is_package || is_ours {
            return Ok(());
        }

        let help = if built.cmake_packages.contains(&lower) {
            format!(
                "check that `{name}` has the version that find_package asks for, and that no \
                 {package}_ROOT points elsewhere"
            )
        } else {
            let prefix = &built.folders.prefix;
            format!("`{name}` installs no {package}Config.cmake under {prefix}; check its options")
        };
        let label = self.job.label();
        let message =
            format!("{label} found {package} in {found_in}, and not the `{name}` that it needs");
        Err(Error::failed(message).help(help))
    }

    fn check_prefix(&self) -> Result<()> {
        let Some(entry) = self.cache.get("CMAKE_INSTALL_PREFIX") else { return Ok(()) };
        let prefix = Utf8Path::new(&entry.value);
        if !self.job.unit.package.settings.install || prefix == self.job.bindings.own.prefix {
            return Ok(());
        }
        let message = format!("{} forces its install prefix to {prefix}", self.job.label());
        Err(Error::failed(message).help(
            "make it do so only if CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT; for a project, \
             `install = false` will do",
        ))
    }

    fn is_users_option(&self, name: &str) -> bool {
        self.request.options.get(name).is_some_and(|option| option.origin.is_some())
    }

    /// Returns the options that the project forced to another value, each with that value.
    fn overruled_options(&self) -> Vec<(String, String)> {
        let mut overruled = Vec::new();
        for (name, option) in &self.request.options {
            let is_build_type = name == "CMAKE_BUILD_TYPE";
            let Some(entry) = self.cache.get(name) else { continue };
            // CMake itself rewrites a path, to make it absolute.
            if !(is_build_type || self.is_users_option(name)) || entry.cache_type.ends_with("PATH")
            {
                continue;
            }
            // A plain `set` of the build type leaves the cache alone, but shows in the model.
            let actual = match &self.model.build_type {
                Some(build_type) if is_build_type => build_type,
                _ => &entry.value,
            };
            let asked = self.job.bindings.bind(&option.value, self.jobs);
            let is_same = cmake::same_value(actual, &asked)
                || (is_build_type && actual.eq_ignore_ascii_case(&asked));
            if !is_same {
                overruled.push((name.clone(), actual.clone()));
            }
        }
        overruled
    }
}
