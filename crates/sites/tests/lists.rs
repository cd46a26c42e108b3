use proptest::{prelude::*, test_runner::RngSeed};
use sites::{BadAddress, Hints, Problem, Site};
use std::{collections::HashSet, io::Write};

fn read_with(list: impl AsRef<[u8]>, hints: &Hints) -> Result<Vec<String>, Problem> {
    let shown = |site: &Site| {
        site.complaint()
            .unwrap_or_else(|| format!("{} {}", site.name, site.url))
    };
    Ok(sites::parse(list.as_ref(), hints)?
        .sites
        .iter()
        .map(shown)
        .collect())
}

fn read(list: impl AsRef<[u8]>) -> Vec<String> {
    read_with(list, &Hints::default()).unwrap()
}

const TWO: [&str; 2] = ["北京大学 http://pku.test/", "New York U http://nyu.test/"];

#[test]
fn every_form_of_the_same_table_gives_the_same_sites() {
    let forms = [
        "北京大学\thttp://pku.test/\nNew York U\thttp://nyu.test/",
        "http://pku.test/;北京大学\r\nhttp://nyu.test/;New York U\r\n",
        "北京大学,pku.test\rNew York U,nyu.test\r",
        "北京大学  http://pku.test/\nNew York U nyu.test\n",
        "北京大学\u{3000}http://pku.test/\nNew York U，http://nyu.test/\n",
        "1. 北京大学 http://pku.test/\n2. New York U http://nyu.test/\n",
        "名称 网址\n北京大学 http://pku.test/\nNew York U http://nyu.test/\n",
        "http://pku.test/ 北京大学\nhttp://nyu.test/ New York U\n",
        "北京大学\thttp://pku.test/\nNew York U http://nyu.test/\n",
        "# a comment, with \"one quote\n\n北京大学,http://pku.test/\n,,\n#old,http://old.test/\nNew York U,http://nyu.test/\n# last",
        "高校名单,,\nsource: http://moe.test/,,\n序号,学校名称,官方网站\n1,北京大学,http://pku.test/\n2,New York U,http://nyu.test/\n",
        "来源,http://moe.test/\n学校,网址\n北京大学,http://pku.test/\nNew York U,http://nyu.test/\n",
        "#,Name,URL\n#1,北京大学,http://pku.test/\n#N/A,New York U,http://nyu.test/\n",
        "#1 北京大学 http://pku.test/\n#2 New York U http://nyu.test/\n",
        "北京大学\t\t\thttp://pku.test/\nNew York U\thttp://nyu.test/\n",
        "\t# indented\n北京大学 http://pku.test/\n\u{3000}# so too\nNew York U http://nyu.test/\n",
        "sep=;\nName;Note;Web site\n北京大学;\"two\nlines\";http://pku.test/\nName;Note;Web site\nNew York U;x;http://nyu.test/\n",
        "CN, \"北京大学\" , http://pku.test/ \nUS,\"New York U\",\"HTTP://NYU.test:80/#top\"\n",
        "| name | url |\n| 北京大学 | http://pku.test/ |\n| New York U | http://nyu.test/ |\n",
        r#"[{"id": 1, "name": "北京大学", "web_pages": ["http://pku.test/", "http://x.test/"], "domains": ["a.test"]}, {"name": "New York U", "web_pages": ["http://nyu.test/"], "domains": ["b.test"]}]"#,
        r#"[["北京大学", "http://pku.test/"], ["New York U", "nyu.test"]]"#,
    ];
    for form in forms {
        assert_eq!(read(form), TWO, "{form:?}");
    }
}

#[test]
fn every_encoding_that_excel_saves_gives_the_same_sites() {
    let list = "北京大学,http://pku.test/\r\nNew York U,http://nyu.test/\r\n";
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    let marked = format!("\u{feff}{list}");
    for bytes in [
        marked.clone().into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        encoding_rs::GBK.encode(list).0.into(),
    ] {
        assert_eq!(read(bytes), TWO);
    }
    assert_eq!(
        read(
            encoding_rs::WINDOWS_1252
                .encode("Université de Genève;unige.test\nUniversität Köln;koeln.test\n")
                .0
        )[0],
        "Université de Genève http://unige.test/"
    );
    let bare = utf16(list, u16::to_le_bytes);
    assert!(
        read_with(&bare, &Hints::default())
            .unwrap_err()
            .to_string()
            .contains("--encoding utf-16le")
    );
    assert_eq!(
        read_with(
            bare,
            &Hints {
                encoding: Some(encoding_rs::UTF_16LE),
                ..Hints::default()
            }
        )
        .unwrap(),
        TWO
    );
}

#[test]
fn each_school_alone_in_gbk_keeps_its_name() {
    for name in [
        "清华大学",
        "复旦大学",
        "南开大学",
        "浙江大学",
        "武汉大学",
        "中山大学",
        "兰州大学",
        "同济大学",
        "北大",
    ] {
        assert_eq!(
            read(
                encoding_rs::GBK
                    .encode(&format!("{name},http://s.test/\n"))
                    .0
            ),
            [format!("{name} http://s.test/")]
        );
    }
}

fn workbook(sheets: &[&[[&str; 2]]]) -> Vec<u8> {
    workbook_sharing("", sheets)
}

/// A cell `text>address` is a link, and a cell `=` shows the `shared` text.
fn workbook_sharing(shared: &str, sheets: &[&[[&str; 2]]]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let mut add = |name: &str, content: String| {
        zip.start_file(name, zip::write::SimpleFileOptions::default())
            .map(|()| zip.write_all(content.as_bytes()).unwrap())
            .unwrap()
    };
    let each = |part: &dyn Fn(usize) -> String| (0..sheets.len()).map(part).collect::<String>();
    let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    add(
        "_rels/.rels",
        format!(
            r#"<Relationships><Relationship Id="w" Type="{kind}/officeDocument" Target="xl/workbook.xml"/></Relationships>"#
        ),
    );
    add(
        "xl/workbook.xml",
        format!(
            r#"<workbook xmlns:r="{kind}"><sheets>{}</sheets></workbook>"#,
            each(&|n| format!(r#"<sheet name="S{n}" sheetId="{n}" r:id="r{n}"/>"#))
        ),
    );
    add(
        "xl/_rels/workbook.xml.rels",
        format!(
            "<Relationships>{}</Relationships>",
            each(&|n| format!(
                r#"<Relationship Id="r{n}" Type="{kind}/worksheet" Target="worksheets/s{n}.xml"/>"#
            ))
        ),
    );
    add(
        "xl/sharedStrings.xml",
        format!("<sst><si><t>{shared}</t></si></sst>"),
    );
    for (number, rows) in sheets.iter().enumerate() {
        let cell = |column, row, text| match text {
            "=" => format!(r#"<c r="{column}{row}" t="s"><v>0</v></c>"#),
            _ => format!(r#"<c r="{column}{row}" t="inlineStr"><is><t>{text}</t></is></c>"#),
        };
        let links = || {
            rows.iter()
                .zip(3..)
                .filter_map(|([_, url], row)| Some((row, url.split_once('>')?.1)))
        };
        let anchors: String = links()
            .map(|(row, _)| format!(r#"<hyperlink ref="D{row}" r:id="h{row}"/>"#))
            .collect();
        let targets: String = links()
            .map(|(row, target)| {
                format!(r#"<Relationship Id="h{row}" Type="{kind}/hyperlink" Target="{target}"/>"#)
            })
            .collect();
        add(
            &format!("xl/worksheets/_rels/s{number}.xml.rels"),
            format!("<Relationships>{targets}</Relationships>"),
        );
        let rows: String = rows
            .iter()
            .zip(3..)
            .map(|([name, url], row)| {
                format!(
                    r#"<row r="{row}">{}{}</row>"#,
                    cell('B', row, *name),
                    cell('D', row, url.split('>').next().unwrap())
                )
            })
            .collect();
        add(
            &format!("xl/worksheets/s{number}.xml"),
            format!(
                r#"<worksheet xmlns:r="{kind}"><sheetData>{rows}</sheetData><hyperlinks>{anchors}</hyperlinks></worksheet>"#
            ),
        );
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_workbook_is_read_from_its_sheet_of_most_addresses() {
    let sheets: [&[[&str; 2]]; 3] = [
        &[["notes", "none"]],
        &[["来源", "http://moe.test/"]],
        &[
            ["学校", "网址"],
            ["北京大学", "pku.test"],
            ["New York U", "http://nyu.test/"],
            ["lost", "?"],
        ],
    ];
    assert_eq!(
        read(workbook(&sheets)),
        [TWO[0], TWO[1], "line 6: not a web address"]
    );
}

#[test]
fn a_row_with_no_usable_address_is_kept_with_its_line_and_without_its_password() {
    let list = "first,N/A\r\n\r\n# note\r\nok,http://ok.test/\r\nftp,ftp://x.test/\r\nsecret,https://me:hun,ter2@x.test/\r\nempty,\r\nme:hunter2@x.test,me:hunter2@x.test\r\nfine,b.test\r\n";
    let sites = sites::parse(list.as_bytes(), &Hints::default())
        .unwrap()
        .sites;
    let problems: Vec<_> = sites
        .iter()
        .filter_map(|site| Some((site.line, site.problem?)))
        .collect();
    assert_eq!(
        problems,
        [
            (1, BadAddress::Malformed),
            (5, BadAddress::Scheme),
            (6, BadAddress::Malformed),
            (7, BadAddress::Missing),
            (8, BadAddress::Credentials)
        ]
    );
    assert!(!format!("{sites:?}").contains("hun"));
}

#[test]
fn a_password_that_starts_like_a_port_is_not_shown() {
    for list in [
        "A,http://a.test/\nB,u:123/secret@b.test\n",
        "http://a.test/,A\nhttp://u:123,secret@b.test\n",
    ] {
        let sites = sites::parse(list.as_bytes(), &Hints::default())
            .unwrap()
            .sites;
        assert_eq!(sites[1].problem, Some(BadAddress::Credentials));
        assert!(!format!("{sites:?}").contains("secret"), "{sites:?}");
    }
}

#[test]
fn a_site_that_is_commented_out_is_named_by_its_line() {
    let list = sites::parse(b"# ours\nA,a.test\n#B,b.test\n", &Hints::default()).unwrap();
    assert_eq!(
        list.doubts,
        ["skipped as a comment, though it holds an address: line 3"]
    );
}

#[test]
fn the_links_of_a_workbook_serve_where_its_text_has_no_address() {
    assert_eq!(
        read(workbook(&[&[
            ["北京大学", "官网>http://pku.test/"],
            ["New York U", "官网>http://nyu.test/"]
        ]])),
        TWO
    );
}

#[test]
fn what_is_no_name_is_not_taken_for_one() {
    assert_eq!(
        read("1,a.test\n2,b.test\n"),
        ["a.test http://a.test/", "b.test http://b.test/"]
    );
    assert_eq!(
        read("http://a.test/\tisFeed=true\n"),
        ["a.test http://a.test/"]
    );
    assert_eq!(
        read("http://a.test/x,y\nhttp://b.test/\nhttp://c.test/\n")[0],
        "a.test http://a.test/x,y"
    );
}

#[test]
fn flags_settle_the_columns_and_a_tie_is_told() {
    let list = "Hochschule,Alt,Neu\nA,http://old.test/,http://new.test/\n";
    let hints = |url: &str, name: &str| Hints {
        url_column: Some(url.into()),
        name_column: Some(name.into()),
        encoding: None,
    };
    assert_eq!(
        read_with(list, &hints("neu", "1")).unwrap(),
        ["A http://new.test/"]
    );
    assert!(
        read_with(list, &hints("neu", "9"))
            .unwrap_err()
            .to_string()
            .contains("1 (Hochschule), 2 (Alt), 3 (Neu)")
    );
    assert!(
        sites::parse(list.as_bytes(), &Hints::default())
            .unwrap()
            .doubts[0]
            .contains("--url-column")
    );
}

#[test]
fn what_is_no_list_is_refused_with_its_cause() {
    let cases: [(&[u8], &str); 8] = [
        (b"", "empty"),
        (b"# only\n\n", "empty"),
        (b"name,url\n", "addresses"),
        (b"<!DOCTYPE html>\n<a href=http://a.test/>", "web page"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not text"),
        (b"PK\x03\x04junk", "xlsx"),
        (br#"[{"url": "a.test"},"#, "line 1"),
        (
            b"a,http://a.test/\n\"b,http://b.test/\nc,http://c.test/\n",
            "line 2 is not closed",
        ),
    ];
    for (list, cause) in cases {
        let message = read_with(list, &Hints::default()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(513 << 20).unwrap();
    assert!(matches!(
        sites::read(huge.path(), &Hints::default())
            .unwrap_err()
            .problem,
        Problem::TooLarge
    ));
}

#[test]
fn a_workbook_that_repeats_a_huge_text_is_refused() {
    let rows = [["=", "http://a.test/"]; 5000];
    assert_eq!(
        read(workbook_sharing("甲", &[&rows[..1]])),
        ["甲 http://a.test/"]
    );
    for (bytes, cause) in [
        (1 << 20, "line 3 is 1 MiB"),
        (500_000, "repeat so much text"),
    ] {
        let list = workbook_sharing(&"x".repeat(bytes), &[&rows]);
        let message = read_with(list, &Hints::default()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn an_endless_line_is_refused_but_json_may_be_one_long_line() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(b"http://a.test/\n").unwrap();
    file.as_file().set_len(400_000_000).unwrap();
    let error = sites::read(file.path(), &Hints::default()).unwrap_err();
    assert!(matches!(error.problem, Problem::LongRow(2)), "{error}");

    std::fs::write(
        &file,
        format!("[\"a.test\",{}\"b.test\"]", " ".repeat(3 << 20)),
    )
    .unwrap();
    assert_eq!(
        sites::read(file.path(), &Hints::default())
            .unwrap()
            .sites
            .len(),
        2
    );

    let long = "x".repeat(1 << 20);
    for list in [format!("[\"{long}\"]"), format!("{long} a.test")] {
        assert!(matches!(
            read_with(list, &Hints::default()),
            Err(Problem::LongRow(1))
        ));
    }
}

/// Only a new process can be given its own standard input, so this test runs itself again.
#[test]
fn a_dash_is_standard_input() {
    if std::env::var_os("LIST_IS_PIPED").is_some() {
        let list = sites::read("-".as_ref(), &Hints::default()).unwrap();
        return println!("found {}", list.sites[0].url);
    }
    let (input, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"A,a.test\n").unwrap();
    drop(writer);
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["a_dash_is_standard_input", "--nocapture"])
        .env("LIST_IS_PIPED", "1")
        .stdin(input)
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("found http://a.test/"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(500) })]

    #[test]
    fn no_bytes_make_the_reader_panic(pieces in prop::collection::vec(prop_oneof!["[\t,;\" \r\n#|\\[\\]{}@:]", "https?://[a-c]\\.test/?", "[。，（）《》“”<>()*.?=]|\\]\\(|- |1\\.", "name|url|名称|\\PC{0,3}"], 0..30), tail: Vec<u8>) {
        for list in [pieces.concat().into_bytes(), [pieces.concat().as_bytes(), &tail].concat()] {
            if let Ok(list) = sites::parse(&list, &Hints::default()) {
                prop_assert!(list.sites.iter().all(|site| site.problem.is_some() != site.parsed_url().is_some() && !site.name.contains(char::is_control)));
            }
        }
    }

    #[test]
    fn a_table_with_a_header_comes_back_whole(names in prop::collection::vec("[a-z北京=<][a-z大学 ,;\"'|]{0,8}[a-z]", 1..12), delimiter in prop::sample::select(&b",;\t"[..])) {
        let mut csv = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        csv.write_record(["url", "name"]).unwrap();
        names.iter().enumerate().for_each(|(n, name)| csv.write_record([&format!("http://s{n}.test/"), name]).unwrap());
        let expected: Vec<String> = names.iter().enumerate().map(|(n, name)| format!("{name} http://s{n}.test/")).collect();
        prop_assert_eq!(read(csv.into_inner().unwrap()), expected);
    }

    #[test]
    fn file_names_are_safe_and_never_collide(names in prop::collection::vec("[aA./\\\\ -]{0,3}(-[1-9])?|con|NUL\\.x|é|e\u{301}|长{60,110}|\\PC{0,4}", 1..30)) {
        let mut sites: Vec<Site> = names.iter().map(|name| Site::new(name, "http://s.test/", 1)).collect();
        sites::assign_files(&mut sites);
        let stems = || sites.iter().map(Site::file_stem);
        prop_assert_eq!(stems().map(|stem| stem.to_lowercase().replace("e\u{301}", "é")).collect::<HashSet<_>>().len(), names.len());
        prop_assert!(stems().all(|stem| (1..240).contains(&stem.len()) && !stem.contains(['/', '\\']) && !stem.starts_with(['.', '-']) && !stem.eq_ignore_ascii_case("con")));
    }
}
