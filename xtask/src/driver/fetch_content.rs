//! The requests that our hook makes in FetchContent's place, and the answers to them.

use super::cmake::{self, CacheEntry};
use crate::{
    files,
    model::{Content, ContentForm, Digest, Repository, Unpacking, cmake_syntax::quote},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{collections::BTreeMap, io};

/// These start a new option. Every other argument is a value of the option before it.
const KEYWORDS: &str = "
    __DIRECT_POPULATION BINARY_DIR BUILD_ALWAYS BUILD_BYPRODUCTS BUILD_COMMAND BUILD_IN_SOURCE
    CMAKE_ARGS CMAKE_CACHE_ARGS CMAKE_CACHE_DEFAULT_ARGS CMAKE_GENERATOR CONFIGURE_COMMAND
    CVS_MODULE CVS_REPOSITORY CVS_TAG DEPENDS DOWNLOAD_COMMAND DOWNLOAD_DIR
    DOWNLOAD_EXTRACT_TIMESTAMP DOWNLOAD_NAME DOWNLOAD_NO_EXTRACT DOWNLOAD_NO_PROGRESS
    EXCLUDE_FROM_ALL EXTERNALPROJECT_INTERNAL_ARGUMENT_SEPARATOR GIT_CONFIG GIT_PROGRESS
    GIT_REMOTE_NAME GIT_REMOTE_UPDATE_STRATEGY GIT_REPOSITORY GIT_SHALLOW GIT_SUBMODULES
    GIT_SUBMODULES_RECURSE GIT_TAG HG_REPOSITORY HG_TAG HTTP_HEADER HTTP_PASSWORD HTTP_USERNAME
    INACTIVITY_TIMEOUT INSTALL_COMMAND INSTALL_DIR LIST_SEPARATOR LOG_BUILD LOG_CONFIGURE LOG_DIR
    LOG_DOWNLOAD LOG_INSTALL LOG_MERGED_STDOUTERR LOG_OUTPUT_ON_FAILURE LOG_PATCH LOG_UPDATE NETRC
    NETRC_FILE OVERRIDE_FIND_PACKAGE PATCH_COMMAND PREFIX QUIET SOURCE_DIR SOURCE_SUBDIR STAMP_DIR
    SUBBUILD_DIR SVN_PASSWORD SVN_REPOSITORY SVN_REVISION SVN_TRUST_CERT SVN_USERNAME SYSTEM
    TEST_COMMAND TIMEOUT TLS_CAINFO TLS_VERIFY TLS_VERSION TMP_DIR UPDATE_COMMAND
    UPDATE_DISCONNECTED URL URL_HASH URL_MD5 USES_TERMINAL_DOWNLOAD USES_TERMINAL_PATCH
    USES_TERMINAL_UPDATE";
/// With a value for one of these, only FetchContent itself knows what it would fetch.
const UNSUPPORTED: [&str; 7] = [
    "CVS_REPOSITORY",
    "DOWNLOAD_COMMAND",
    "HG_REPOSITORY",
    "HTTP_HEADER",
    "HTTP_USERNAME",
    "SVN_REPOSITORY",
    "UPDATE_COMMAND",
];

/// The folder through which the hook and we talk. The hook asks only while this exists.
pub struct Mailbox(Utf8PathBuf);

pub struct Request {
    /// The name is in lower case.
    pub name: String,
    /// The answer goes into a file of this name.
    id: Digest,
    /// Relative folders start here.
    current_folder: Utf8PathBuf,
    options: BTreeMap<String, Vec<String>>,
}

pub enum Wanted {
    /// The declaration names a folder that is there already.
    Nothing,
    /// These are mirrors of the same content, to be tried in order.
    OneOf(Vec<Content>),
    /// The text says why we can't fetch it.
    Unsupported(String),
}

impl Mailbox {
    pub fn open(build: &Utf8Path) -> io::Result<Self> {
        let folder = build.join("CMakeFiles/xtask");
        files::make_empty_folder(&folder)?;
        fs_err::write(folder.join("listening"), "")?;
        Ok(Self(folder))
    }

    /// The hook withdraws a request that nobody takes, so it is taken by renaming it.
    pub fn take(&self) -> Option<Request> {
        let taken = self.0.join("taken");
        std::fs::rename(self.0.join("request"), &taken).ok()?;
        Some(Request::parse(&files::read_lossy(&taken).unwrap_or_default()))
    }

    /// An answer is CMake code. An empty one leaves the request to FetchContent.
    pub fn answer(&self, request: &Request, code: &str) -> io::Result<()> {
        let file = self.0.join(request.id.as_str());
        // On a full disk, an empty file at least ends the hook's wait.
        files::write_atomically(&file, code).inspect_err(|_| drop(std::fs::File::create(&file)))
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        let _ = files::remove(&self.0.join("listening"));
    }
}

impl Request {
    fn parse(text: &str) -> Self {
        let decode = |line| String::from_utf8_lossy(&hex::decode(line).unwrap_or_default()).into();
        let mut words = text.split('\n').map(decode);
        let current_folder: String = words.next().unwrap_or_default();
        let name = words.next().unwrap_or_default();
        let mut options: BTreeMap<String, Vec<String>> = BTreeMap::new();
        let mut option = String::new();
        for word in words {
            if KEYWORDS.split_whitespace().any(|keyword| keyword == word) {
                options.insert(word.clone(), Vec::new());
                option = word;
            } else if let Some(values) = options.get_mut(&option) {
                values.push(word);
            }
        }
        Self { name, id: Digest::of(text), current_folder: current_folder.into(), options }
    }

    /// Returns an option's values that aren't empty. A value may itself be a list.
    fn values(&self, option: &str) -> Vec<&str> {
        let values = self.options.get(option).into_iter().flatten();
        values.flat_map(|value| value.split(';')).filter(|value| !value.is_empty()).collect()
    }

    fn value(&self, option: &str) -> Option<&str> {
        self.values(option).first().copied()
    }

    fn switch(&self, option: &str) -> Option<bool> {
        self.value(option).map(|value| !cmake::same_value(value, "OFF"))
    }

    fn folder(&self, option: &str) -> Utf8PathBuf {
        files::normalize(&self.current_folder.join(self.value(option).unwrap_or_default()))
    }

    pub fn source_folder(&self) -> Utf8PathBuf {
        self.folder("SOURCE_DIR")
    }

    /// Returns the folder inside the source that the project will add.
    pub fn subdir(&self) -> &str {
        self.value("SOURCE_SUBDIR").unwrap_or_default()
    }

    /// In these folders FetchContent notes that it has fetched and patched, and so needn't again.
    pub fn stamp_folders(&self, build: &Utf8Path) -> Vec<Utf8PathBuf> {
        let mut folders = vec![build.join("CMakeFiles/fc-stamp").join(&self.name)];
        folders.extend(self.value("SUBBUILD_DIR").map(|_| self.folder("SUBBUILD_DIR")));
        folders
    }

    pub fn wanted(&self) -> Wanted {
        if let Some(option) = UNSUPPORTED.iter().find(|option| self.value(option).is_some()) {
            return Wanted::Unsupported(format!("it has {option}"));
        }
        match (self.value("GIT_REPOSITORY"), self.value("URL")) {
            (Some(url), _) => self.wanted_from_git(url),
            (None, Some(_)) => self.wanted_download(),
            (None, None) => Wanted::Nothing,
        }
    }

    fn wanted_from_git(&self, url: &str) -> Wanted {
        if self.value("GIT_SUBMODULES").is_some()
            || self.switch("GIT_SUBMODULES_RECURSE") == Some(false)
        {
            return Wanted::Unsupported("it takes only some of its submodules".into());
        }
        if self.values("GIT_CONFIG").iter().any(|setting| !setting.starts_with("advice.")) {
            return Wanted::Unsupported("it has GIT_CONFIG".into());
        }
        let tag = self.value("GIT_TAG").unwrap_or("master");
        let remote = format!("{}/", self.value("GIT_REMOTE_NAME").unwrap_or("origin"));
        let is_shallow = self.switch("GIT_SHALLOW") == Some(true);
        let form = ContentForm::Git {
            reference: tag.strip_prefix(&remote).unwrap_or(tag).into(),
            // An empty list means none.
            submodules: !self.options.contains_key("GIT_SUBMODULES"),
            repository: if is_shallow { Repository::Shallow } else { Repository::Whole },
        };
        Wanted::OneOf(vec![Content { name: self.name.clone(), url: url.into(), form }])
    }

    fn wanted_download(&self) -> Wanted {
        let md5 = self.value("URL_MD5").map(|hash| format!("md5={hash}"));
        let hash = self.value("URL_HASH").map(String::from).or(md5).map(|hash| hash.to_lowercase());
        if hash.as_ref().is_some_and(|hash| hash.starts_with("sha3_")) {
            return Wanted::Unsupported("its hash is of the SHA-3 family".into());
        }
        let mut mirrors = Vec::new();
        for url in self.values("URL") {
            let mut unpacking = Unpacking::LikeCmake;
            if self.switch("DOWNLOAD_NO_EXTRACT") == Some(true) {
                let path = self.value("DOWNLOAD_NAME").or(url.split(['?', '#']).next());
                let name = Utf8Path::new(path.unwrap_or_default()).file_name();
                unpacking = Unpacking::KeptAs(name.unwrap_or("download").into());
            }
            let form = ContentForm::Download { hash: hash.clone(), unpacking };
            let url = url.strip_prefix("file://").unwrap_or(url).into();
            mirrors.push(Content { name: self.name.clone(), url, form });
        }
        Wanted::OneOf(mirrors)
    }

    /// Returns the answer that `source` has been filled. FetchContent is left to run the patch, so
    /// that its shell operators and placeholders keep their meaning.
    pub fn filled(&self, source: &Utf8Path, with_patch: bool) -> String {
        let binary = self.folder("BINARY_DIR");
        let mut patch = Vec::new();
        if with_patch && self.value("PATCH_COMMAND").is_some() {
            patch = vec![&self.name, "SOURCE_DIR", source.as_str(), "BINARY_DIR", binary.as_str()];
            for option in ["__DIRECT_POPULATION", "SUBBUILD_DIR", "LIST_SEPARATOR", "PATCH_COMMAND"]
            {
                if let Some(values) = self.options.get(option) {
                    patch.push(option);
                    patch.extend(values.iter().map(String::as_str));
                }
            }
        }
        let patch: Vec<String> = patch.into_iter().map(quote).collect();
        let (source, binary) = (quote(source.as_str()), quote(binary.as_str()));
        format!(
            "set(${{contentName}}_SOURCE_DIR {source})\n\
             set(${{contentName}}_BINARY_DIR {binary})\n\
             file(MAKE_DIRECTORY {binary})\n\
             set(xtask_patch {})\n",
            quote(&patch.join(" "))
        )
    }

    /// The cause is told by xtask itself, after CMake has ended.
    pub fn refused(&self) -> String {
        format!("message(FATAL_ERROR {})\n", quote(&format!("xtask can't provide {}", self.name)))
    }
}

/// Yields the names that FetchContent populated by their declarations, in lower case. It offers
/// an option for each.
pub fn populated_names(cache: &BTreeMap<String, CacheEntry>) -> impl Iterator<Item = String> {
    let names = cache.keys().filter_map(|it| it.strip_prefix("FETCHCONTENT_UPDATES_DISCONNECTED_"));
    names.map(str::to_lowercase)
}

/// Says whether CMake code may use FetchContent or CPM.
pub fn is_mentioned_in(code: &str) -> bool {
    let code = code.to_lowercase();
    ["fetchcontent", "cpmaddpackage", "cpmfindpackage"].iter().any(|word| code.contains(word))
}
