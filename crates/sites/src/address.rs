//! Whether a cell is a web address, and which.

use url::{Host, Url};

/// Longer than any server accepts, and short enough for a child's command line.
const MAX_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadAddress {
    #[error("the row has no address")]
    Missing,
    #[error("not a web address")]
    Malformed,
    #[error("only http and https addresses are fetched")]
    Scheme,
    #[error("the address has a user name or password in it; remove them")]
    Credentials,
    #[error("the address is longer than 16 KiB")]
    TooLong,
}

/// The address in `cell`, normalised. With no scheme it is `http://`, as in curl.
pub fn parse_address(cell: &str) -> Result<Url, BadAddress> {
    let cell = trim(cell);
    if cell.is_empty() {
        return Err(BadAddress::Missing);
    }
    let mut url = if has_scheme(cell) {
        Url::parse(cell).map_err(|_| BadAddress::Malformed)?
    } else {
        parse_bare(cell)?
    };
    if !matches!(url.scheme(), "http" | "https") {
        return Err(BadAddress::Scheme);
    }
    if url.password().is_some() || !url.username().is_empty() {
        return Err(BadAddress::Credentials);
    }
    // The URL standard lets a host hold punctuation that no name server would know, and drops
    // tabs and line breaks, which would join two addresses into one.
    let odd_host = url.domain().is_some_and(|name| {
        name.bytes()
            .any(|byte| !byte.is_ascii_alphanumeric() && !b"-._".contains(&byte))
    });
    if odd_host || cell.bytes().any(|byte| byte.is_ascii_control()) {
        return Err(BadAddress::Malformed);
    }
    url.set_fragment(None);
    if url.as_str().len() > MAX_BYTES {
        Err(BadAddress::TooLong)
    } else {
        Ok(url)
    }
}

/// Any word parses as a host, so with no scheme it must also look like one.
fn parse_bare(cell: &str) -> Result<Url, BadAddress> {
    let cell = cell.strip_prefix("//").unwrap_or(cell);
    let authority = cell.split(['/', '?', '#']).next().unwrap_or(cell);
    let is_mailbox = authority
        .split_once('@')
        .is_some_and(|(user, _)| !user.contains(':') || user == "mailto:");
    if is_mailbox
        || cell.contains(char::is_whitespace)
        || !(authority.contains(['.', ':']) || authority == "localhost")
    {
        return Err(BadAddress::Malformed);
    }
    let url = Url::parse(&format!("http://{cell}")).map_err(|_| BadAddress::Malformed)?;
    let plausible = match url.host() {
        Some(Host::Domain(name)) => match name.trim_end_matches('.').rsplit_once('.') {
            Some((_, last)) => {
                last.len() > 1
                    && (last.starts_with("xn--")
                        || last.bytes().all(|byte| byte.is_ascii_alphabetic()))
            }
            None => name == "localhost" || url.port().is_some(),
        },
        Some(Host::Ipv4(_)) => authority.matches('.').count() >= 3,
        host => host.is_some(),
    };
    if plausible {
        Ok(url)
    } else {
        Err(BadAddress::Malformed)
    }
}

pub(crate) fn has_scheme(cell: &str) -> bool {
    trim(cell).split_once(':').is_some_and(|(scheme, rest)| {
        rest.starts_with("//") && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
}

/// Whether the writer meant the cell as an address, usable or not.
pub(crate) fn is_address(cell: &str) -> bool {
    (has_scheme(cell) && !trim(cell).contains(char::is_whitespace))
        || matches!(parse_address(cell), Ok(_) | Err(BadAddress::Credentials))
}

/// Also takes off the invisible characters that come with text pasted from a page.
pub(crate) fn trim(cell: &str) -> &str {
    cell.trim_matches(|c: char| {
        c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}')
    })
}
