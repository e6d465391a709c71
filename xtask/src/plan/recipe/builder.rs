//! The one way to put anything into a recipe.
//!
//! A recipe's commands can be reached only through a method that says how the key covers the
//! addition, so a setting goes into the command and into the inputs in one statement:
//!
//! ```text
//! builder.setting("build-type", value, Reconfigure).set_option("CMAKE_BUILD_TYPE", value);
//! builder.constant().set_option("BUILD_TESTING", "OFF");
//! builder.unkeyed().set_variable("CCACHE_DIR", folder);
//! ```

use super::action::Action;
use crate::{
    config::{CacheValue, Package},
    model::{ChangeCost, Input, InputValues, Inputs, Secrets, Template},
};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct RecipeBuilder {
    inputs: Inputs,
    settings: InputValues,
    commands: Commands,
}

/// All that decides what a package's commands are.
#[derive(Default)]
pub struct Commands {
    /// CMake's configure gets these as `-D` arguments.
    pub options: BTreeMap<String, CacheValue>,
    /// Every command gets these variables.
    pub env: BTreeMap<String, Template>,
    /// Every command has these words in front.
    pub prefix: Vec<String>,
    pub actions: Vec<Action>,
}

impl RecipeBuilder {
    /// Keys a value that the manifest or the command line gave.
    pub fn setting(&mut self, name: &str, value: impl ToString, cost: ChangeCost) -> &mut Commands {
        let value = value.to_string();
        self.note_setting(name, &value);
        self.fact(name, value, cost)
    }

    /// An empty value is the same as none, so that a new setting changes no key until it is used.
    pub fn setting_unless_empty(
        &mut self,
        name: &str,
        value: impl ToString,
        cost: ChangeCost,
    ) -> &mut Commands {
        let value = value.to_string();
        if value.is_empty() { &mut self.commands } else { self.setting(name, value, cost) }
    }

    /// Keys a value that depends on the machine, such as what a compiler's name leads to.
    pub fn fact(&mut self, name: &str, value: impl ToString, cost: ChangeCost) -> &mut Commands {
        self.inputs.insert(name, Input { value: value.to_string(), cost });
        &mut self.commands
    }

    /// Notes a setting that reaches the key only through the facts that follow from it, as
    /// `cuda.archs = ["native"]` does. `--no-build` compares settings alone, since it may run on a
    /// machine that has other facts.
    pub fn note_setting(&mut self, name: &str, value: impl ToString) {
        self.settings.set(name, value);
    }

    /// Notes one of the settings that machines often fill in from their own variables. If this
    /// package's do, they rightly differ between the machine that builds and the one that tests.
    pub fn note_setting_unless_from_environment(
        &mut self,
        package: &Package,
        name: &str,
        value: impl ToString,
    ) {
        if !package.reads_environment {
            self.note_setting(name, value);
        }
    }

    /// What is added through this follows from other inputs alone. `RECIPE_VERSION` covers it.
    pub fn constant(&mut self) -> &mut Commands {
        &mut self.commands
    }

    /// What is added through this can't change the result of a build, and stays out of the key.
    pub fn unkeyed(&mut self) -> &mut Commands {
        &mut self.commands
    }

    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    pub fn commands(&self) -> &Commands {
        &self.commands
    }

    pub fn finish(mut self, secrets: &Secrets) -> (Commands, Inputs, InputValues) {
        self.inputs.hide(secrets);
        self.settings.hide(secrets);
        (self.commands, self.inputs, self.settings)
    }
}

impl Commands {
    /// Sets an option of our own, which has no place in a manifest to blame.
    pub fn set_option(&mut self, name: &str, value: impl Into<Template>) {
        let option = CacheValue { value: value.into(), cache_type: None, origin: None };
        self.options.insert(name.into(), option);
    }

    pub fn set_variable(&mut self, name: &str, value: impl Into<Template>) {
        self.env.insert(name.into(), value.into());
    }
}
