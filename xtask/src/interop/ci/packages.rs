//! The system packages that a job installs.

use super::runner::{Runner, RunnerSystem};
use crate::{
    config::{Manifest, Overrides, Settings},
    model::{Result, words},
};
use std::collections::{BTreeMap, BTreeSet};

impl RunnerSystem {
    /// Lists the package managers that it may have.
    fn package_managers(self) -> &'static [PackageManager] {
        match self {
            Self::MacOs => &[PackageManager::Brew],
            Self::Ubuntu => &[PackageManager::Apt],
            Self::OtherLinux => &[PackageManager::Apt, PackageManager::Dnf],
        }
    }
}

words!(
    /// Each word is a key of `requires.packages`.
    PackageManager { Apt = "apt", Brew = "brew", Dnf = "dnf" }
);

impl PackageManager {
    /// A job has its packages in this variable.
    fn variable(self) -> &'static str {
        match self {
            Self::Apt => "XTASK_CI_APT",
            Self::Brew => "XTASK_CI_BREW",
            Self::Dnf => "XTASK_CI_DNF",
        }
    }

    /// The script asks before it installs, so a runner that has all the packages needs no sudo.
    fn install_script(self) -> String {
        let (program, query, install) = match self {
            Self::Apt => (
                "apt-get",
                "dpkg-query --status",
                "$sudo apt-get update\n  \
                 $sudo env DEBIAN_FRONTEND=noninteractive apt-get install --yes",
            ),
            Self::Brew => ("brew", "brew list --versions", "brew install"),
            Self::Dnf => ("dnf", "rpm --query --whatprovides", "$sudo dnf install --assumeyes"),
        };
        let names = self.variable();
        format!(
            "# shellcheck disable=SC2086\n\
             if [ -n \"${names}\" ] && command -v {program} >/dev/null && \
             ! {query} ${names} >/dev/null 2>&1; then\n  {install} ${names}\nfi\n"
        )
    }
}

/// A job's system packages, for each package manager that its runners may have.
#[derive(Default)]
pub struct SystemPackages(BTreeMap<PackageManager, BTreeSet<String>>);

impl SystemPackages {
    /// The variant is resolved again for each runner, since the runner decides `os` conditions.
    pub fn of(manifest: &Manifest, variant: &str, runner: &Runner) -> Result<Self> {
        let mut systems = vec![RunnerSystem::from_labels(&runner.labels)];
        if !runner.fork_labels.is_empty() {
            systems.push(RunnerSystem::from_labels(&runner.fork_labels));
        }
        if runner.image.is_some() {
            systems = vec![RunnerSystem::OtherLinux];
        }
        let mut all = Self::default();
        for system in systems {
            for package in manifest.resolve(variant, &Overrides::default(), &system)?.packages {
                // What is built in a container that xtask starts must find its packages there.
                if package.settings.container.is_none() {
                    all.add(system, &package.settings);
                }
            }
        }
        Ok(all)
    }

    fn add(&mut self, system: RunnerSystem, settings: &Settings) {
        for manager in system.package_managers() {
            for name in settings.requires.packages.get(&manager.to_string()).into_iter().flatten() {
                self.0.entry(*manager).or_default().insert(name.clone());
            }
        }
    }

    /// A package's name holds no character that a shell would act on.
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, String)> {
        let join = |names: &BTreeSet<String>| Vec::from_iter(names.iter().cloned()).join(" ");
        self.0.iter().map(move |(manager, names)| (manager.variable(), join(names)))
    }

    /// Returns one script that serves all these jobs, or none if they have nothing to install.
    pub fn install_script<'a>(of_jobs: impl Iterator<Item = &'a Self>) -> Option<String> {
        let managers: BTreeSet<_> = of_jobs.flat_map(|packages| packages.0.keys()).collect();
        let mut script = String::new();
        if managers.iter().any(|manager| **manager != PackageManager::Brew) {
            script += "sudo=$([ \"$(id -u)\" = 0 ] || echo sudo)\n";
        }
        script.extend(managers.iter().map(|manager| manager.install_script()));
        (!managers.is_empty()).then_some(script)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_label_can_name_the_system_in_any_case() {
        let labels = ["self-hosted".into(), "macOS".into()];
        assert_eq!(RunnerSystem::from_labels(&labels), RunnerSystem::MacOs);
        assert_eq!(RunnerSystem::from_labels(&["ubuntu-24.04".into()]), RunnerSystem::Ubuntu);
    }

    #[test]
    fn a_runner_of_no_known_system_may_have_apt_or_dnf() {
        let managers = RunnerSystem::from_labels(&["gpu".into()]).package_managers();
        assert!(managers == [PackageManager::Apt, PackageManager::Dnf]);
    }
}
