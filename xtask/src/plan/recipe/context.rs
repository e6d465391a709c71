//! All that is known of a package when its recipe is written.

use crate::{
    config::{Package, Settings},
    driver::cmake,
    ecosystem,
    model::{Environment, Place, Template},
    plan::{
        compilers::Compilers,
        requirements::{Need, Tools},
    },
};

#[derive(Clone, Copy)]
pub struct PackageContext<'a> {
    pub ecosystem: ecosystem::Context<'a>,
    pub compilers: &'a Compilers,
    pub tools: &'a Tools,
    /// These are all the packages that it needs, directly or not.
    pub needs: &'a [Need<'a>],
}

impl<'a> PackageContext<'a> {
    pub fn package(&self) -> &'a Package {
        self.ecosystem.package
    }

    pub fn settings(&self) -> &'a Settings {
        &self.package().settings
    }

    pub fn environment(&self) -> &'a Environment {
        self.ecosystem.environment
    }

    /// Returns the configuration to name on CMake's command lines, if the generator has several.
    pub fn multi_config(&self) -> Option<&'a str> {
        let config = cmake::config(&self.settings().build_type);
        self.tools.generator.is_multi_config().then_some(config)
    }

    /// Returns the install prefixes of the needed packages that `is_wanted` picks.
    pub fn prefixes(&self, is_wanted: impl Fn(&Need) -> bool) -> Vec<Template> {
        let wanted = self.needs.iter().filter(|need| is_wanted(need));
        wanted.map(|need| Template::folder(Place::Prefix, Some(need.name))).collect()
    }
}
