//! What a job's `runs-on` labels say of its machine, and the system packages to install there.

use crate::{
    config::{CompilerName, Machine, Manifest, Overrides, Settings, Variant},
    model::{Result, shell_join},
};
use std::collections::{BTreeMap, BTreeSet};

/// The machine that a job will run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runner {
    MacOs,
    Ubuntu,
    OtherLinux,
}

impl Runner {
    fn from_labels(labels: &[String]) -> Self {
        let mentions = |word: &str| labels.iter().any(|label| label.to_lowercase().contains(word));
        if mentions("macos") {
            Self::MacOs
        } else if mentions("ubuntu") {
            Self::Ubuntu
        } else {
            Self::OtherLinux
        }
    }

    /// Lists the package managers that it may have.
    fn package_managers(self) -> &'static [PackageManager] {
        match self {
            Self::MacOs => &[PackageManager::Brew],
            Self::Ubuntu => &[PackageManager::Apt],
            Self::OtherLinux => &[PackageManager::Apt, PackageManager::Dnf],
        }
    }
}

impl Machine for Runner {
    fn os(&self) -> &str {
        match self {
            Self::MacOs => "macos",
            Self::Ubuntu | Self::OtherLinux => "linux",
        }
    }

    /// A runner's compilers can't be asked from here.
    fn cxx_compiler(&self, _: &Settings) -> Option<CompilerName> {
        None
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum PackageManager {
    Apt,
    Brew,
    Dnf,
}

impl PackageManager {
    /// Gives its key in `requires.packages`.
    fn name(self) -> &'static str {
        match self {
            Self::Apt => "apt",
            Self::Brew => "brew",
            Self::Dnf => "dnf",
        }
    }

    /// The script asks before it installs, so a runner that has all the packages needs no sudo.
    fn install_script(self, packages: &BTreeSet<String>) -> String {
        let (is_present, query, install) = match self {
            Self::Apt => (
                "command -v apt-get >/dev/null",
                "dpkg-query --status",
                "sudo apt-get update\n  sudo apt-get install --yes",
            ),
            Self::Brew => (r#"[ "$RUNNER_OS" = macOS ]"#, "brew list --versions", "brew install"),
            Self::Dnf => (
                "command -v dnf >/dev/null",
                "rpm --query --whatprovides",
                "sudo dnf install --assumeyes",
            ),
        };
        let names = shell_join(packages);
        format!(
            "if {is_present} && ! {query} {names} >/dev/null 2>&1; then\n  {install} {names}\nfi\n"
        )
    }
}

/// A variant's system packages, for each package manager that its runners may have.
pub struct SystemPackages(BTreeMap<PackageManager, BTreeSet<String>>);

impl SystemPackages {
    /// `name` is the variant as the user wrote it. It is resolved again for each runner, since the
    /// runner decides `os` conditions.
    pub fn of(manifest: &Manifest, name: &str, variant: &Variant) -> Result<Self> {
        let mut by_manager = BTreeMap::new();
        for labels in [&variant.ci.runs_on, &variant.ci.fork_runs_on] {
            if labels.is_empty() {
                continue;
            }
            let runner = Runner::from_labels(labels);
            let on_runner = manifest.resolve(name, &Overrides::default(), &runner)?;
            let mut required = on_runner.system_packages(&[]);
            for manager in runner.package_managers() {
                let packages = required.remove(manager.name()).unwrap_or_default();
                if !packages.is_empty() {
                    by_manager.insert(*manager, packages);
                }
            }
        }
        Ok(Self(by_manager))
    }

    /// There is no script if there is nothing to install.
    pub fn install_script(&self) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        Some(self.0.iter().map(|(manager, packages)| manager.install_script(packages)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_label_can_name_the_system_in_any_case() {
        assert_eq!(Runner::from_labels(&["self-hosted".into(), "macOS".into()]), Runner::MacOs);
        assert_eq!(Runner::from_labels(&["ubuntu-24.04".into()]), Runner::Ubuntu);
    }

    #[test]
    fn a_runner_of_no_known_system_may_have_apt_or_dnf() {
        let managers = Runner::from_labels(&["gpu".into()]).package_managers();
        assert!(managers == [PackageManager::Apt, PackageManager::Dnf]);
    }
}
