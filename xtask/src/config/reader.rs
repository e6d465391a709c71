//! Typed values out of a tree, with substitution, and errors that point at the value.

use super::{
    scalars::{self, TestJobs},
    shape::Shape,
    substitute::Scope,
    view::View,
};
use crate::{
    files,
    model::{Error, Origin, Result, Slot, Template, Word},
};
use camino::Utf8PathBuf;
use std::{collections::BTreeMap, time::Duration};

/// A reader stands on one value. The methods that take a key step into a table, and the others
/// convert the value itself. So `reader.one("timeout.total", Reader::duration)` reads a setting.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub view: View<'a>,
    pub scope: Scope<'a>,
}

impl<'a> Reader<'a> {
    /// Returns a reader of another value, in the same scope.
    pub fn on(self, view: View<'a>) -> Self {
        Self { view, ..self }
    }

    pub fn origin(self) -> &'a Origin {
        self.view.origin()
    }

    /// Converts this value, and points any error at it.
    fn read<T>(self, convert: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        convert(self).map_err(|error| error.at(self.origin()))
    }

    /// Reads a key's value, if it is written.
    pub fn one<T>(self, key: &str, convert: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        match self.view.get(key) {
            Some(value) => Ok(Some(self.on(value).read(convert)?)),
            None => Ok(None),
        }
    }

    /// Reads each item of a key's list.
    pub fn many<T, C: FromIterator<T>>(
        self,
        key: &str,
        convert: impl Fn(Self) -> Result<T>,
    ) -> Result<C> {
        self.view.list(key).into_iter().map(|item| self.on(item).read(&convert)).collect()
    }

    /// Reads a list in which a repeated item adds nothing.
    pub fn distinct<T: PartialEq>(
        self,
        key: &str,
        convert: impl Fn(Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let all: Vec<T> = self.many(key, convert)?;
        let mut distinct = Vec::new();
        for item in all {
            if !distinct.contains(&item) {
                distinct.push(item);
            }
        }
        Ok(distinct)
    }

    pub fn flag(self, key: &str) -> Option<bool> {
        self.view.flag(key)
    }

    /// Reads a key's table of environment variables.
    pub fn env(self, key: &str) -> Result<BTreeMap<String, Template>> {
        let mut env = BTreeMap::new();
        for (name, value) in self.view.entries(key) {
            if name.is_empty() || name.starts_with('-') || name.contains(['=', '\0']) {
                let message = format!("`{name}` can't be the name of an environment variable");
                return Err(Error::input(message)
                    .at(value.origin())
                    .help("use letters, digits and `_`"));
            }
            env.insert(name.clone(), self.on(value).template()?);
        }
        Ok(env)
    }

    /// Converts the value and keeps its origin, for an error that can only be found later.
    pub fn with_origin<T>(self, convert: impl FnOnce(Self) -> Result<T>) -> Result<(T, Origin)> {
        Ok((convert(self)?, self.origin().clone()))
    }

    /// Converts each item of this list.
    pub fn items<T>(self, convert: impl Fn(Self) -> Result<T>) -> Result<Vec<T>> {
        self.view.items().into_iter().map(|item| self.on(item).read(&convert)).collect()
    }

    /// Returns text that may hold any slot, even `${out}`.
    pub fn expanded(self) -> Result<Template> {
        self.scope.expand(self.view.node)
    }

    /// Returns text that may hold any slot but `${out}`.
    pub fn template(self) -> Result<Template> {
        let template = self.expanded()?;
        if template.slots().any(|slot| *slot == Slot::Out) {
            return Err(Error::input("`${out}` is known only in a `fetch-command`")
                .at(self.origin())
                .help("use `${build}` or `${prefix}` for a place to write to"));
        }
        Ok(template)
    }

    /// Returns text that is needed before anything is built, and so may hold no slot.
    pub fn text(self) -> Result<String> {
        let template = self.expanded()?;
        if let Some(slot) = template.slots().next() {
            let message = format!("`{slot}` is not known yet where this value is needed");
            return Err(Error::input(message).at(self.origin()).help(
                "here you can use `${root}`, `${variant}`, `${build-type}`, `${vars.NAME}` and \
                 `${env.NAME}`",
            ));
        }
        Ok(template.literal().unwrap_or_default().into())
    }

    pub fn lowercase(self) -> Result<String> {
        Ok(self.text()?.to_lowercase())
    }

    pub fn path(self) -> Result<Utf8PathBuf> {
        Ok(files::user_path(self.scope.root, &self.text()?))
    }

    /// A bare name stays, to be found on PATH. One with a `/` is a path from the root.
    fn locate(self, program: &str) -> String {
        if program.contains('/') {
            files::user_path(self.scope.root, program).into()
        } else {
            program.into()
        }
    }

    /// Returns a name to find on PATH, or an absolute path.
    pub fn program(self) -> Result<String> {
        Ok(self.locate(&self.text()?))
    }

    /// This is like `program`, but the program may also lie in a package's folder.
    pub fn program_template(self) -> Result<Template> {
        let template = self.template()?;
        match template.literal() {
            Some(program) => Ok(self.locate(program).into()),
            None => Ok(template),
        }
    }

    /// Returns a command that runs before any package has a folder.
    pub fn command(self) -> Result<Vec<String>> {
        let mut argv = self.items(Self::text)?;
        if let Some(program) = argv.first_mut() {
            *program = self.locate(program);
        }
        Ok(argv)
    }

    pub fn word<W: Word>(self) -> Result<W> {
        let text = self.text()?;
        W::from_word(&text).ok_or_else(|| Error::unknown("value", &text, W::WORDS))
    }

    pub fn duration(self) -> Result<Duration> {
        scalars::duration(&self.text()?)
    }

    pub fn size(self) -> Result<u64> {
        scalars::size(&self.text()?)
    }

    pub fn count(self) -> Result<usize> {
        scalars::count(&self.text()?)
    }

    pub fn jobs(self) -> Result<TestJobs> {
        scalars::jobs(&self.text()?)
    }

    pub fn regex(self) -> Result<String> {
        let text = self.text()?;
        scalars::check(&text, Shape::Regex)?;
        Ok(text)
    }
}
