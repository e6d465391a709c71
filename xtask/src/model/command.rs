//! A command as data: what is spawned and what is printed come from the same value.

use camino::Utf8PathBuf;
use std::{borrow::Cow, collections::BTreeMap};

/// Variables to set, or with `None` to remove, in an inherited environment.
pub type EnvChanges = BTreeMap<String, Option<String>>;

/// A program that runs the command given as its last arguments, perhaps somewhere else.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wrapper {
    pub argv: Vec<String>,
    pub cwd: Utf8PathBuf,
    /// What the wrapper itself is started with.
    pub env: EnvChanges,
    pub container: Option<super::ContainerSpec>,
}

#[derive(Clone, Debug, Default)]
pub struct Command {
    pub argv: Vec<String>,
    pub cwd: Option<Utf8PathBuf>,
    pub env: EnvChanges,
    pub wrapper: Option<Wrapper>,
}

impl Command {
    pub fn new<S: ToString>(argv: impl IntoIterator<Item = S>) -> Self {
        Self::default().args(argv)
    }

    pub fn args<S: ToString>(mut self, more: impl IntoIterator<Item = S>) -> Self {
        self.argv.extend(more.into_iter().map(|argument| argument.to_string()));
        self
    }

    pub fn cwd(mut self, folder: impl Into<Utf8PathBuf>) -> Self {
        self.cwd = Some(folder.into());
        self
    }

    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.env.insert(name.into(), Some(value.to_string()));
        self
    }

    /// Gives Docker's or Podman's `run` one more option. Any other command stays as it is.
    pub fn with_run_option(mut self, option: &str) -> Self {
        if let Some((place, wrapper)) = self.run_verb_at().zip(self.wrapper.as_mut()) {
            wrapper.argv.insert(place + 1, option.into());
        }
        self
    }

    /// Another command for the same Docker or Podman.
    pub fn to_engine(&self, arguments: &[&str]) -> Option<Self> {
        let (wrapper, place) = self.wrapper.as_ref().zip(self.run_verb_at())?;
        Some(Self {
            env: wrapper.env.clone(),
            ..Self::new(&wrapper.argv[..place]).args(arguments).cwd(&wrapper.cwd)
        })
    }

    fn run_verb_at(&self) -> Option<usize> {
        self.wrapper.as_ref()?.container.as_ref()?.run_verb_at
    }

    /// The same command with no wrapper field. A wrapper may drop the environment and the folder,
    /// so they cross it as arguments.
    pub fn flattened(&self) -> Cow<'_, Self> {
        let Some(wrapper) = &self.wrapper else { return Cow::Borrowed(self) };
        let mut argv = wrapper.argv.clone();
        if !self.env.is_empty() {
            argv.extend(self.env_words());
        }
        if let Some(cwd) = &self.cwd {
            argv.extend(["sh", "-c", r#"cd "$0" && exec "$@""#, cwd.as_str()].map(String::from));
        }
        argv.extend(self.argv.iter().cloned());
        Cow::Owned(Self {
            argv,
            cwd: Some(wrapper.cwd.clone()),
            env: wrapper.env.clone(),
            wrapper: None,
        })
    }

    /// Returns one line for a POSIX shell. What is shown must go through `Secrets::command_line`.
    pub fn to_shell(&self, quote: impl Fn(&str) -> String) -> String {
        let command = self.flattened();
        let env = if command.env.is_empty() { Vec::new() } else { command.env_words() };
        let words: Vec<String> = env.iter().chain(&command.argv).map(|word| quote(word)).collect();
        match &command.cwd {
            Some(cwd) => format!("(cd {} && {})", quote(cwd.as_str()), words.join(" ")),
            None => words.join(" "),
        }
    }

    fn env_words(&self) -> Vec<String> {
        let removed = self
            .env
            .iter()
            .filter(|(_, value)| value.is_none())
            .flat_map(|(name, _)| ["-u".into(), name.clone()]);
        let set =
            self.env.iter().filter_map(|(name, value)| Some(format!("{name}={}", value.as_ref()?)));
        std::iter::once("env".to_owned()).chain(removed).chain(set).collect()
    }
}

pub fn shell_quote(word: &str) -> Cow<'_, str> {
    // shlex also quotes `=`, `,` and `%`, which would put nearly every argument of a CMake line in
    // quotes.
    if !word.is_empty()
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=,:+@%".contains(c))
    {
        return word.into();
    }
    if !word.contains('\'') {
        return format!("'{word}'").into();
    }
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default()
}

pub fn shell_join<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    words
        .into_iter()
        .map(|word| shell_quote(word.as_ref()).into_owned())
        .collect::<Vec<_>>()
        .join(" ")
}
