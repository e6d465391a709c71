//! A command as data: what is spawned and what is printed come from the same value.

use camino::Utf8PathBuf;
use std::{borrow::Cow, collections::BTreeMap};

/// Each variable is set in an inherited environment, or with `None` removed from it.
pub type EnvChanges = BTreeMap<String, Option<String>>;

/// A wrapper runs the command given as its last arguments, perhaps somewhere else.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wrapper {
    pub argv: Vec<String>,
    pub cwd: Utf8PathBuf,
    /// The wrapper itself is started with these changes.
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
        if let Some(place) = self.run_verb_at()
            && let Some(wrapper) = &mut self.wrapper
        {
            wrapper.argv.insert(place + 1, option.into());
        }
        self
    }

    /// Returns another command for the same Docker or Podman.
    pub fn to_engine(&self, arguments: &[&str]) -> Option<Self> {
        let wrapper = self.wrapper.as_ref()?;
        let place = self.run_verb_at()?;
        Some(Self {
            env: wrapper.env.clone(),
            ..Self::new(&wrapper.argv[..place]).args(arguments).cwd(&wrapper.cwd)
        })
    }

    fn run_verb_at(&self) -> Option<usize> {
        self.wrapper.as_ref()?.container.as_ref()?.run_verb_at
    }

    /// Returns the same command with its wrapper in `argv`. A wrapper may drop the environment and
    /// the folder, so they cross it as arguments.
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
        let mut words = vec!["env".to_owned()];
        // `env` takes its options before the first assignment.
        for (name, value) in &self.env {
            if value.is_none() {
                words.extend(["-u".into(), name.clone()]);
            }
        }
        for (name, value) in &self.env {
            if let Some(value) = value {
                words.push(format!("{name}={value}"));
            }
        }
        words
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
