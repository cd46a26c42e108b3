//! What a column's heading says that the column holds.

/// Headings in two grades: those that leave no doubt, and those that yield to the first kind.
pub(crate) struct Vocabulary {
    sure: &'static [&'static str],
    likely: &'static [&'static str],
}

#[rustfmt::skip]
pub(crate) const ADDRESS: Vocabulary = Vocabulary {
    sure: &["url", "urls", "uri", "website", "websites", "homepage", "webpage", "pages", "page",
        "网址", "官网", "官方网站", "主页", "首页", "網址"],
    likely: &["domain", "domains", "host", "hostname", "link", "links", "address", "site", "sites", "web", "origin",
        "网站", "域名", "链接", "地址", "網站"],
};

#[rustfmt::skip]
pub(crate) const NAME: Vocabulary = Vocabulary {
    sure: &["name", "names", "名称", "校名", "名字", "名稱"],
    likely: &["university", "school", "college", "institution", "organization", "organisation", "title", "label", "site",
        "学校", "院校", "高校", "大学", "单位", "學校"],
};

/// Words that may stand beside a known one. With any other, "not a url" would be a heading.
const QUALIFIERS: &[&str] = &[
    "official", "home", "main", "full", "english", "chinese", "en", "zh", "cn", "of", "the",
];

impl Vocabulary {
    /// 2 for a sure heading, 1 for a likely one, 0 for any other text.
    pub(crate) fn grade(&self, heading: &str) -> u8 {
        let heading = heading.to_lowercase();
        let words: Vec<&str> = heading
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        // Chinese has no spaces: 院校名称 is a kind of 名称. Yet 北京大学 is a name, not a heading.
        let among = |known: &[&str], word: &str| {
            known.iter().any(|&known| {
                word == known || (!known.is_ascii() && known != "大学" && word.ends_with(known))
            })
        };
        let is_known = |word: &&str| {
            [
                ADDRESS.sure,
                ADDRESS.likely,
                NAME.sure,
                NAME.likely,
                QUALIFIERS,
            ]
            .iter()
            .any(|known| among(known, word))
        };
        if !words.iter().all(is_known) {
            0
        } else if words.iter().any(|word| among(self.sure, word)) {
            2
        } else {
            words.iter().any(|word| among(self.likely, word)).into()
        }
    }
}
