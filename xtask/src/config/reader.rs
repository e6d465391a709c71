//! Typed values out of a tree, with substitution, and errors that point at the value.

use super::{TestJobs, substitute::Scope, tree::Node, vocabulary::Shape};
use crate::{
    files,
    model::{Error, Result, Template, Word},
};
use camino::Utf8PathBuf;
use std::{collections::BTreeMap, time::Duration};

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub node: &'a Node,
    pub scope: Scope<'a>,
}

impl<'a> Reader<'a> {
    pub fn on(self, node: &'a Node) -> Self {
        Self { node, ..self }
    }

    pub fn one<T>(self, key: &str, read: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        self.node
            .find(key)
            .map(|node| read(self.on(node)).map_err(|error| error.at(&node.origin)))
            .transpose()
    }

    pub fn many<T, C: FromIterator<T>>(
        self,
        key: &str,
        read: impl Fn(Self) -> Result<T>,
    ) -> Result<C> {
        self.node
            .list(key)
            .iter()
            .map(|node| read(self.on(node)).map_err(|error| error.at(&node.origin)))
            .collect()
    }

    /// A list in which a repeated item adds nothing.
    pub fn distinct<T: PartialEq>(
        self,
        key: &str,
        read: impl Fn(Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for item in self.many::<T, Vec<T>>(key, read)? {
            if !items.contains(&item) {
                items.push(item);
            }
        }
        Ok(items)
    }

    pub fn env(self, key: &str) -> Result<BTreeMap<String, Template>> {
        let variable = |(name, node): (&String, &'a Node)| {
            if name.is_empty() || name.starts_with('-') || name.contains(['=', '\0']) {
                let error =
                    Error::input(format!("`{name}` can't be the name of an environment variable"));
                return Err(error.at(&node.origin).help("use letters, digits and `_`"));
            }
            Ok((name.clone(), self.on(node).template()?))
        };
        self.node.map(key).iter().map(variable).collect()
    }

    /// Text that may hold any slot but `${out}`.
    pub fn template(self) -> Result<Template> {
        let template = self.scope.expand(self.node)?;
        if template.slots().any(|slot| *slot == crate::model::Slot::Out) {
            let error = Error::input("`${out}` is known only in a `fetch-command`");
            return Err(error
                .at(&self.node.origin)
                .help("use `${build}` or `${prefix}` for a place to write to"));
        }
        Ok(template)
    }

    /// Text that is needed before anything is built.
    pub fn text(self) -> Result<String> {
        let template = self.scope.expand(self.node)?;
        match (template.literal(), template.slots().next()) {
            (None, Some(slot)) => Err(Error::input(format!("`{slot}` is not known yet where this value is needed"))
                .at(&self.node.origin)
                .help("here you can use `${root}`, `${variant}`, `${build-type}`, `${vars.NAME}` and `${env.NAME}`")),
            (text, _) => Ok(text.unwrap_or_default().into()),
        }
    }

    pub fn path(self) -> Result<Utf8PathBuf> {
        Ok(files::user_path(self.scope.root, &self.text()?))
    }

    /// A name to find on PATH, or a path from the root.
    pub fn program(self) -> Result<Template> {
        let template = self.template()?;
        Ok(match template.literal() {
            Some(text) if text.contains('/') => {
                files::user_path(self.scope.root, text).as_str().into()
            }
            _ => template,
        })
    }

    /// A command that runs before any package has a folder. Its program is found as `program` says.
    pub fn command(self) -> Result<Vec<String>> {
        let mut argv: Vec<String> =
            self.node.items().iter().map(|item| self.on(item).text()).collect::<Result<_>>()?;
        if let Some(program) = argv.first_mut().filter(|program| program.contains('/')) {
            *program = files::user_path(self.scope.root, program).into();
        }
        Ok(argv)
    }

    pub fn word<W: Word>(self) -> Result<W> {
        let text = self.text()?;
        W::from_word(&text).ok_or_else(|| Error::unknown("value", &text, W::WORDS))
    }

    pub fn duration(self) -> Result<Duration> {
        duration(&self.text()?)
    }

    pub fn size(self) -> Result<u64> {
        size(&self.text()?)
    }

    pub fn count(self) -> Result<usize> {
        count(&self.text()?)
    }

    pub fn jobs(self) -> Result<TestJobs> {
        jobs(&self.text()?)
    }

    pub fn regex(self) -> Result<String> {
        let text = self.text()?;
        check_text(&text, Shape::Regex).map(|()| text)
    }
}

pub fn check_text(text: &str, shape: Shape) -> Result<()> {
    match shape {
        Shape::Count => count(text).map(drop),
        Shape::Jobs => jobs(text).map(drop),
        Shape::Duration => duration(text).map(drop),
        Shape::Size => size(text).map(drop),
        Shape::Regex => regex_lite::Regex::new(text).map(drop).map_err(|cause| {
            Error::input(format!("`{text}` is not a regular expression: {cause}"))
                .help("it is no glob: write `.*` for any text")
        }),
        Shape::Choice(words) if !words.iter().any(|word| word.eq_ignore_ascii_case(text)) => {
            Err(Error::unknown("value", text, words))
        }
        _ => Ok(()),
    }
}

fn count(text: &str) -> Result<usize> {
    let count = text.parse::<u16>().map(usize::from);
    count.map_err(|_| {
        Error::input(format!("`{text}` is not a count")).help("write a whole number such as 4")
    })
}

fn jobs(text: &str) -> Result<TestJobs> {
    match count(text) {
        Ok(jobs) if jobs > 0 => Ok(TestJobs::AtMost(jobs)),
        _ if text.eq_ignore_ascii_case("auto") => Ok(TestJobs::Auto),
        _ => Err(Error::input(format!("`{text}` is not a number of jobs"))
            .help("write \"auto\", or a number from 1 up")),
    }
}

fn duration(text: &str) -> Result<Duration> {
    const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
    let duration = humantime::parse_duration(text)
        .ok()
        .filter(|duration| !duration.is_zero() && *duration < CENTURY);
    duration.ok_or_else(|| {
        Error::input(format!("`{text}` is not a time limit"))
            .help("write a number and a unit, such as \"90s\", \"10m\" or \"2h\"")
    })
}

pub fn size(text: &str) -> Result<u64> {
    let size = text
        .trim()
        .parse::<bytesize::ByteSize>()
        .ok()
        .filter(|_| text.contains(char::is_alphabetic));
    size.map(|size| size.as_u64()).ok_or_else(|| {
        Error::input(format!("`{text}` is not a size"))
            .help("write a number and a unit, such as \"500MiB\" or \"25GiB\"")
    })
}
