//! Small closed vocabularies, each with the spelling that users see.

/// The values of such an enum are written as fixed words in manifests, flags and reports.
pub trait Word: Copy + 'static {
    const ALL: &'static [Self];
    const WORDS: &'static [&'static str];

    fn from_word(word: &str) -> Option<Self> {
        Self::WORDS
            .iter()
            .position(|known| known.eq_ignore_ascii_case(word))
            .map(|index| Self::ALL[index])
    }
}

macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant),+
        }

        impl $crate::model::Word for $name {
            const ALL: &'static [Self] = &[$(Self::$variant),+];
            const WORDS: &'static [&'static str] = &[$($word),+];
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $word),+ })
            }
        }
    };
}
pub(crate) use words;

words!(Phase {
    Fetch = "fetch",
    Configure = "configure",
    Build = "build",
    Install = "install",
    Test = "test",
});
words!(Role { Dependency = "dependency", Project = "project" });
words!(Language { C = "c", Cxx = "cxx", Cuda = "cuda", Hip = "hip", Fortran = "fortran" });

impl Language {
    pub fn cmake_name(self) -> &'static str {
        match self {
            Self::C => "C",
            Self::Cxx => "CXX",
            Self::Cuda => "CUDA",
            Self::Hip => "HIP",
            Self::Fortran => "Fortran",
        }
    }

    pub fn compiler_variable(self) -> &'static str {
        match self {
            Self::C => "CC",
            Self::Cxx => "CXX",
            Self::Cuda => "CUDACXX",
            Self::Hip => "HIPCXX",
            Self::Fortran => "FC",
        }
    }

    pub fn flags_variable(self) -> &'static str {
        match self {
            Self::C => "CFLAGS",
            Self::Cxx => "CXXFLAGS",
            Self::Cuda => "CUDAFLAGS",
            Self::Hip => "HIPFLAGS",
            Self::Fortran => "FFLAGS",
        }
    }
}

/// Counts in words, as in "1 test", "2 tests" and "2 entries".
pub fn count(number: usize, noun: &str) -> String {
    if number == 1 {
        return format!("1 {noun}");
    }
    match noun.strip_suffix('y') {
        Some(stem) if !stem.ends_with('a') => format!("{number} {stem}ies"),
        _ => format!("{number} {noun}s"),
    }
}

/// Rounds up, for systems that take a limit in minutes.
pub fn whole_minutes(limit: std::time::Duration) -> u64 {
    limit.as_secs().div_ceil(60).max(1)
}
