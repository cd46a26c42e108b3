//! The flags with which a user corrects what the reader guesses.

use encoding_rs::Encoding;

/// Answers the questions that a list leaves open.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Reading the list", about = None, long_about = None)]
pub struct Hints {
    /// The list's encoding, such as gbk or utf-16le [default: detected]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,
    /// The column of addresses: its heading, or its number from 1
    #[arg(long, value_name = "COLUMN")]
    pub url_column: Option<String>,
    /// The column of names: its heading, or its number from 1
    #[arg(long, value_name = "COLUMN")]
    pub name_column: Option<String>,
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("not a known encoding; try utf-8, gbk, big5 or utf-16le")
}
