//! A site, and a list of them.

use crate::address::BadAddress;

/// One row of a list.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub name: Box<str>,
    /// The normalised address or, where there is a `problem`, as much of the cell as is safe to show.
    pub url: Box<str>,
    pub line: u32,
    pub problem: Option<BadAddress>,
    /// Set only if the name cannot be the name of the file.
    pub(crate) file: Option<Box<str>>,
}

impl Site {
    /// A usable site. [`assign_files`](crate::assign_files) must see it before its page is saved.
    pub fn new(name: &str, url: &str, line: u32) -> Self {
        Self {
            name: name.into(),
            url: url.into(),
            line,
            problem: None,
            file: None,
        }
    }

    /// The name of the site's page, without an extension: safe, and its own within the list.
    pub fn file_stem(&self) -> &str {
        self.file.as_deref().unwrap_or(&self.name)
    }

    /// The address, if it is usable.
    pub fn parsed_url(&self) -> Option<url::Url> {
        self.problem.is_none().then(|| self.url.parse().ok())?
    }

    /// Why the site cannot be fetched, if it cannot.
    pub fn complaint(&self) -> Option<String> {
        self.problem
            .map(|problem| format!("line {}: {problem}", self.line))
    }
}

/// A list as it was read.
#[derive(Debug, Default)]
pub struct List {
    pub sites: Vec<Site>,
    /// What the reader decided, in words.
    pub chosen: Vec<String>,
    /// Guesses that the user should check, and rows that were taken for something other than sites.
    pub doubts: Vec<String>,
}
