//! A depth-first walk over `needs`, which puts each package after those that it needs.

use super::{
    layers::Layers,
    package::Package,
    resolver::{Resolved, Resolver},
};
use crate::model::{Error, Origin, Result, Role};
use std::collections::{BTreeMap, BTreeSet};

const MAX_DEPTH: usize = 1_000;

pub struct BuildOrder {
    pub packages: Vec<Package>,
    /// These projects are left out. Each name leads to the reason.
    pub skipped: BTreeMap<String, String>,
}

/// Reads the named projects, and all that they need.
pub fn build_order(
    resolver: &Resolver,
    layers: &Layers,
    projects: &[String],
) -> Result<BuildOrder> {
    let mut walk = Walk {
        resolver,
        layers,
        order: BuildOrder { packages: Vec::new(), skipped: BTreeMap::new() },
        included: BTreeSet::new(),
        chain: Vec::new(),
    };
    for project in projects {
        walk.visit(project, None)?;
    }
    Ok(walk.order)
}

struct Walk<'a, 'b> {
    resolver: &'a Resolver<'b>,
    layers: &'a Layers<'a>,
    order: BuildOrder,
    /// This names the packages in `order`.
    included: BTreeSet<String>,
    /// These packages' needs are being visited. Each needs the next.
    chain: Vec<String>,
}

impl Walk<'_, '_> {
    /// This recurses `MAX_DEPTH` deep, so work that takes much stack is kept out of line.
    fn visit(&mut self, name: &str, needed_at: Option<&Origin>) -> Result<()> {
        if self.included.contains(name) || self.order.skipped.contains_key(name) {
            return Ok(());
        }
        let first_new = self.order.packages.len();
        let mut resolved = self.read(name, needed_at)?;
        if let Resolved::Included(package) = &resolved
            && let Some(reason) = self.visit_needs(package)?
        {
            resolved = Resolved::Skipped { reason };
        }
        self.finish(name, resolved, first_new);
        Ok(())
    }

    /// Returns why the package must be skipped, if one of its needs is.
    fn visit_needs(&mut self, package: &Package) -> Result<Option<String>> {
        let mut reason = None;
        self.chain.push(package.name.clone());
        for (need, origin) in &package.needs {
            self.visit(need, Some(origin))?;
            if !self.included.contains(need) {
                reason = Some(format!("it needs `{need}`, which is skipped"));
                break;
            }
        }
        self.chain.pop();
        Ok(reason)
    }

    #[inline(never)]
    fn read(&self, name: &str, needed_at: Option<&Origin>) -> Result<Resolved> {
        self.check_chain(name).map_err(|error| error.at(needed_at))?;
        let own = self.resolver.manifest.package(name).map_err(|error| error.at(needed_at))?;
        let merged = self.layers.package(name, own)?;
        let resolved = self.resolver.package(name, own.role, &merged)?;
        if let Resolved::Included(package) = &resolved
            && package.role == Role::Dependency
        {
            self.check_needs_no_project(package)?;
        }
        Ok(resolved)
    }

    /// The packages from `first_new` on were added for this one's sake.
    #[inline(never)]
    fn finish(&mut self, name: &str, resolved: Resolved, first_new: usize) {
        match resolved {
            Resolved::Included(package) => {
                self.included.insert(name.into());
                self.order.packages.push(*package);
            }
            Resolved::Skipped { reason } => {
                self.order.skipped.insert(name.into(), reason);
                // What only this package needs must not be built.
                for unneeded in self.order.packages.drain(first_new..) {
                    self.included.remove(&unneeded.name);
                }
            }
        }
    }

    fn check_chain(&self, name: &str) -> Result<()> {
        if let Some(start) = self.chain.iter().position(|known| known == name) {
            let circle = self.chain[start..].join(" -> ");
            let message = format!("packages need each other in a circle: {circle} -> {name}");
            return Err(Error::input(message).help(
                "remove one of these needs; using `${prefix.NAME}` in a setting is a need too",
            ));
        }
        if self.chain.len() >= MAX_DEPTH {
            let message = format!("packages need each other more than {MAX_DEPTH} deep");
            return Err(Error::input(message).help("shorten the chain"));
        }
        Ok(())
    }

    fn check_needs_no_project(&self, dependency: &Package) -> Result<()> {
        let name = &dependency.name;
        for (need, origin) in &dependency.needs {
            let needed = self.resolver.manifest.packages.get(need);
            if needed.is_some_and(|needed| needed.role == Role::Project) {
                let message = format!("the dependency `{name}` can't need the project `{need}`");
                let help =
                    format!("make `{name}` a project, or `{need}` a dependency with a `path`");
                return Err(Error::input(message).at(origin).help(help));
            }
        }
        Ok(())
    }
}
