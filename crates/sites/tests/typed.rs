//! Lists as people type them: in sentences, in Markdown, and with no quotation marks.

use proptest::{prelude::*, test_runner::RngSeed};
use sites::Hints;

/// Each site as `name url`.
fn read(list: &str) -> Vec<String> {
    let read = sites::parse(list.as_bytes(), &Hints::default());
    let sites = read
        .unwrap_or_else(|problem| panic!("{list}: {problem}"))
        .sites;
    sites
        .iter()
        .map(|site| format!("{} {}", site.name, site.url))
        .collect()
}

fn site(name: &str, address: &str) -> String {
    format!("{name} {}", url::Url::parse(address).unwrap())
}

/// `N` stands for the name and `U` for the address.
#[rustfmt::skip]
const FORMS: &[&str] = &[
    "N：U。", "N，U；", "N U！", "N：U？", "N（U）", "N（U）是一所很好的大学。", "【N】U", "N【U】", "《N》：U",
    "N《U》", "「N」「U」", "“N”：“U”。", "N (U).", "N [U]", "N: <U>", "N 'U'", "N \"U\"", "N - U", "N: U,",
    "U，N", "U N", "U\tN", "N,U。", "<U> N", "[N](U)", "- [N](U)", "* [N](U \"title\") - a long note, with a comma", "1. [**N**](<U>)",
    "- N: U", "• N U", "1、N：U", "(1) N U", "1.N U", "- **N**: `U`", "N: [U](U)", "N\tU。", "N\t<U>",
    "| N | U |", "| N | <U> |", "| N | [官网](U) |", "| [N](U) | 备注 |",
];

fn fill(form: &str, name: &str, address: &str) -> String {
    form.replace('N', name).replace('U', address)
}

#[test]
fn the_name_and_the_whole_address_are_found_among_any_punctuation() {
    let addresses = [
        "http://a.test/",
        "https://a.test",
        "http://[::1]:8080/x.html",
        "http://a.test/wiki/Rust_(language)",
        "http://a.test/招生/简章",
        "http://a.test/wiki/大学（北京）",
        "http://a.test/?ids=1,2;b[]=3",
    ];
    let mut wrong = Vec::new();
    for form in FORMS {
        for address in addresses {
            for name in ["甲大学", "乙大学（华东）"] {
                let list = fill(form, name, address);
                if read(&list) != [site(name, address)] {
                    wrong.push(format!("{list} => {:?}", read(&list)));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn only_marks_that_are_no_part_of_the_address_are_removed() {
    for (list, name, address) in [
        ("甲 http://a.test/x.html.", "甲", "http://a.test/x.html"),
        ("甲 http://a.test/page.", "甲", "http://a.test/page"),
        (
            "甲 http://a.test/Apple_Inc.",
            "甲",
            "http://a.test/Apple_Inc.",
        ),
        ("甲 http://a.test/smile)", "甲", "http://a.test/smile)"),
        (
            "甲,http://a.test/你好，世界",
            "甲",
            "http://a.test/你好，世界",
        ),
        ("甲,http://a.test/（主站）", "甲", "http://a.test/"),
        ("http://a.test/（甲）", "甲", "http://a.test/"),
        ("甲 http://www。a。test。", "甲", "http://www.a.test/"),
        ("甲（www.a.test）。", "甲", "http://www.a.test/"),
        ("甲：www.a.test。", "甲", "http://www.a.test/"),
        (
            "甲 a.test/?to=http://b.test/",
            "甲",
            "http://a.test/?to=http://b.test/",
        ),
        ("163.test", "163.test", "http://163.test/"),
        ("10.0.0.1", "10.0.0.1", "http://10.0.0.1/"),
    ] {
        assert_eq!(read(list), [site(name, address)], "{list}");
    }
}

#[test]
fn a_markdown_table_and_a_sentence_give_all_their_sites() {
    for list in [
        "# 高校\n\n| 名称 | 网址 |\n|:--|---|\n| 甲 | http://a.test/ |\n| 乙 | <http://b.test/> |\n",
        "## 高校\n- [甲](http://a.test/)\n\n---\n1. 乙：http://b.test/\n",
        "甲：http://a.test/；乙（http://b.test/）。",
    ] {
        assert_eq!(
            read(list),
            ["甲 http://a.test/", "乙 http://b.test/"],
            "{list}"
        );
    }
}

#[test]
fn a_delimiter_in_the_query_of_the_last_column_is_kept() {
    for query in [
        "ids=1,2",
        "a=1;b=2",
        "tags=a,b&c=d;e",
        "c=US,CN",
        "q=北京,上海",
    ] {
        let address = format!("http://a.test/?{query}");
        for (form, name) in [
            ("U", "a.test"),
            ("U\nU", "a.test"),
            ("url\nU", "a.test"),
            ("N,U", "甲"),
            ("N;U", "甲"),
            ("name,url\nN,U", "甲"),
            ("N,U\n乙,http://b.test/", "甲"),
        ] {
            let list = fill(form, "甲", &address);
            assert_eq!(read(&list)[0], site(name, &address), "{list}");
        }
    }
}

#[test]
fn a_column_after_a_query_stays_a_column() {
    for (list, name) in [
        ("http://a.test/?id=1,甲", "甲"),
        ("http://a.test/?id=1,MIT", "MIT"),
        ("http://a.test/?id=1,the school", "the school"),
        ("url,name\nhttp://a.test/?id=1,mit", "mit"),
        ("\"http://a.test/?id=1\",mit", "mit"),
        ("甲,http://a.test/?id=1,2\n乙,http://b.test/,3", "甲"),
    ] {
        assert_eq!(read(list)[0], site(name, "http://a.test/?id=1"), "{list}");
    }
    let guessed = sites::parse(b"http://a.test/?id=1,mit", &Hints::default());
    assert!(guessed.unwrap().doubts[0].contains("line 1: took ','"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_list_in_one_form_comes_back_whole(
        form in prop::sample::select(FORMS),
        paths in prop::collection::vec("([a-z招生]{1,4}/){0,2}([a-z]\\([a-z]\\)|[a-z]\\.html)?(\\?a=[0-9](,[0-9]){0,2})?", 1..6),
    ) {
        let sites = (1..).zip(&paths).map(|(n, path)| (format!("第{n}中学"), format!("http://s.test/{path}")));
        let (lines, expected): (Vec<_>, Vec<_>) = sites.map(|(name, address)| (fill(form, &name, &address), site(&name, &address))).unzip();
        prop_assert_eq!(read(&lines.join("\n")), expected);
    }
}
