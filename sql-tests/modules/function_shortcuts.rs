//! Functions give the same results with and without shortcuts, on texts drawn to reach them.

use fastrand::Rng;

use super::Test;
use crate::harness::Sandbox;

pub const TESTS: &[Test] = tests![of_texts, of_json, of_times, of_collections, of_numbers];

const ROWS: usize = 400;

/// Fills `t` with texts `s` and `p`, and a small number `n`, and evaluates each line on it.
fn compare(expressions: &str, text: fn(&mut Rng) -> Vec<u8>) {
    let mut random = Rng::with_seed(1);
    let rows = Vec::from_iter((0..ROWS).map(|id| {
        let [s, p] = [(); 2].map(|()| match random.u8(..20) {
            0 => "zz".into(),
            _ => String::from_iter(text(&mut random).iter().map(|byte| format!("{byte:02x}"))),
        });
        format!("({id}, '{s}', '{p}', {})", random.i8(-2..6))
    }));
    let mut sandbox = Sandbox::new();
    let mut lines = |script: &str| {
        let printed = sandbox.run(script);
        assert!(printed.failure.is_none(), "{script:.200}: {:?}", printed.failure);
        printed.lines
    };
    lines(&format!(
        "CREATE TABLE drawn (id INT, s STRING, p STRING, n INT); INSERT INTO drawn VALUES {};
         CREATE TABLE t STORED AS PARQUET AS
         SELECT id, CAST(unhex(s) AS STRING) s, CAST(unhex(p) AS STRING) p, n FROM drawn",
        rows.join(", ")
    ));
    for expression in expressions.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let from = if expression.contains(" FROM ") { "" } else { "FROM t" };
        let [fast, plain] = ["", "all"].map(|off| {
            lines(&format!(
                "SET skep.shortcuts.off={off}; SELECT id, s, {expression} {from} ORDER BY id"
            ))
        });
        assert!(fast.len() >= ROWS && fast.len() == plain.len(), "{expression}");
        assert_eq!(
            fast.iter().zip(&plain).find(|(fast, plain)| fast != plain),
            None,
            "{expression}"
        );
    }
}

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn of_texts() {
    let text = |random: &mut Rng| {
        let pieces =
            ["a", "b", "ab", "B", "1", "23", ",", ",", ":", " ", "::", "é", "ß", "Σ", "語", "\r"];
        let pieces = &pieces[..if random.bool() { 11 } else { pieces.len() }];
        let most = if random.bool() { 8 } else { 70 };
        let text = String::from_iter((0..random.usize(..most)).map(|_| pick(random, pieces)));
        [text.as_bytes(), if random.u8(..30) == 0 { b"\xE8a" } else { b"" }].concat()
    };
    let expressions = r"
        upper(s), lower(s), initcap(s), length(s), md5(s), md5(repeat(s, 60)), levenshtein(s, p)
        translate(s, 'ab1', 'X,'), translate(s, 'aé', '語')
        split(s, ','), split(s, '::'), split(s, '[, ]+'), split(s, '[^ab]+'), split(s, 'a*'), split(s, '')
        split(s, ',')[1], split(s, '::')[n], split(s, '[, ]+')[n], split(s, 'b?')[n], size(split(s, ':'))
        str_to_map(s), str_to_map(s, ' +', '[0-9]'), str_to_map(s, substr(p, 1, 1))
        str_to_map(s)['a'], str_to_map(s, ' ')[''], str_to_map(s, ',', ':+')[substr(p, 1, n % 2)]
        s RLIKE 'a[0-9]+$', s RLIKE '^(a|b)+\\d', s RLIKE '(?i)\\bB.*é', s RLIKE concat('^', substr(p, 1, 1))
        regexp_extract(s, '(a|(b))+(\\d*)', 2), regexp_extract(s, ':(.*?),', 1), regexp_extract(s, '.{2,3}$', 0)
        regexp_replace(s, '[0-9]+', '#'), regexp_replace(s, '[^a]', p), regexp_replace(s, '^\\s+|\\s+$', '')
        regexp_replace(s, '(a)?(\\d)', '$2\\$$1'), regexp_replace(s, 'b*', '<$0>'), regexp_replace(s, 'ab', '$0$0')
    ";
    compare(expressions, text);
}

fn json(random: &mut Rng, depth: usize) -> String {
    let several = |random: &mut Rng, item: &dyn Fn(&mut Rng) -> String| {
        Vec::from_iter((0..random.usize(..5)).map(|_| item(random)))
            .join(pick(random, &[",", ", "]))
    };
    let names = ["a", "a", "b", "c", "\\u0061", "a name that is longer than a vector"];
    let member = |random: &mut Rng| {
        let (name, colon) = (pick(random, &names), pick(random, &[":", ":", " : "]));
        format!("\"{name}\"{colon}{}", json(random, depth + 1))
    };
    let leaves = ["1", "-0", "2.50", "0.001", "0.0001", "1e2", "null", "true", "\"x\"", "\"\\té\""];
    match random.usize(..3 + 2 * depth * depth) {
        0 | 1 => format!("{{{}}}", several(random, &member)),
        2 => format!("[{}]", several(random, &|random| json(random, depth + 1))),
        _ => pick(random, &leaves).into(),
    }
}

fn of_json() {
    let text = |random: &mut Rng| {
        // Half are alike, so that their shapes are used, and have values that are nearly valid.
        let leaves =
            ["7", "01", "1.", "2.5", "2.5E1", "nul", "false", "[1,2]", "[1,]", "{}", "\"\""];
        let [a, b] = [(); 2].map(|()| pick(random, &leaves));
        let last = pick(random, &["a", "b", "c"]);
        let alike = format!(r#"{{"a":{{"b":{a},"a":{}}},"{last}":{b}}}"#, json(random, 2));
        let mut text = if random.bool() { alike } else { json(random, 0) }.into_bytes();
        if random.u8(..8) == 0 {
            text.remove(random.usize(..text.len()));
        }
        text
    };
    let expressions = r"
        get_json_object(s, '$.a')
        get_json_object(s, '$.a.b'), get_json_object(p, '$.a.a.a')
        get_json_object(s, '$.a'), get_json_object(s, '$.a.a'), get_json_object(s, '$.b[1]'), get_json_object(s, '$.a[*].c')
        get_json_object(s, '$'), get_json_object(s, '$[0].a'), if(n > 0, get_json_object(s, 'no path'), '')
        v.* FROM t LATERAL VIEW json_tuple(s, 'a', 'c', 'a', 'a name that is longer than a vector') v AS w, x, y, z
    ";
    compare(expressions, text);
}

fn of_times() {
    let text = |random: &mut Rng| {
        let form = pick(random, &["2000-10-20 10:50:50", "20001020", "20/Mar/2000:10:50:50 +1050"]);
        let mut text =
            format!("{form}{}", pick(random, &["", "", ".000", "E1", "ch", " "])).into_bytes();
        for byte in text.iter_mut().filter(|byte| **byte == b'0') {
            *byte = if random.u8(..90) == 0 { b' ' } else { random.u8(b'0'..=b'9') };
        }
        text
    };
    let expressions = r#"
        unix_timestamp(s), unix_timestamp(s, 'yyyy-MM-dd'), unix_timestamp(s, 'yyyyMMdd'), unix_timestamp(s, 'yyyy-mm-HH')
        unix_timestamp(s, 'yyyy-MM-dd HH:mm:ss.SSS'), unix_timestamp(s, 'dd/MMM/yyyy:HH:mm:ss Z'), unix_timestamp(s, 'dd/MMM')
        CAST(s AS TIMESTAMP), to_date(s), hour(s), weekofyear(date_add('2020-12-20', n * 9))
        date_format(s, "yy-MM-dd'T'hh:mm:ss.SSS a"), date_format(s, 'EEE, dd MMM yyyy Z'), add_months(s, n)
        from_unixtime(id * 997 - 90000, 'yyyyMMddHH'), from_unixtime(id * 7, 'H:m'), from_unixtime(n * 99999999999)
        from_utc_timestamp(from_unixtime(1616880000 + id * 300), 'CET'), to_utc_timestamp(from_unixtime(1635610000 + id * 300), 'CET')
    "#;
    compare(expressions, text);
}

fn of_collections() {
    let text = |random: &mut Rng| {
        let members = [
            "",
            "1",
            "-2",
            "7.5",
            "a",
            "a\0",
            "fifteen bytes..",
            "fifteen bytes..a",
            "fifteen bytes..b",
        ];
        let most = if random.bool() { 6 } else { 40 };
        Vec::from_iter((0..random.usize(..most)).map(|_| pick(random, &members)))
            .join(",")
            .into_bytes()
    };
    let expressions = r"
        sort_array(split(s, ',')), array_distinct(split(s, ',')), array_min(split(s, ',')), greatest(s, p, '1')
        array_union(split(s, ','), split(p, ',')), array_intersect(split(s, ','), split(p, ',')), array_except(split(s, ','), split(p, ','))
        array_position(split(s, ','), split(p, ',')[0]), array_remove(split(s, ','), 'fifteen bytes..a'), field(s, p, '1', '')
        sort_array(array(n, id % 3, NULL, -n)), sort_array(array(CAST(split(s, ',')[0] AS DOUBLE), n / 2, -0.5D))
        array_contains(array(1, NULL, 3), nullif(n, 0)), array_position(array(9, 3, NULL, 8, 3, 1, 7, 6, -2, 0), nullif(n, 0))
        map('a', 1, '', 2, 'b', 3, 'c', 4, '1', 5, 'e', 6, 'f', 7, 'fifteen bytes..b', 8, 'g', 9)[split(s, ',')[0]], map(n, s, 1, p)
    ";
    compare(expressions, text);
}

fn of_numbers() {
    let text = |random: &mut Rng| {
        let (whole, places) = (random.i64(..) >> random.u32(..64), random.usize(..5));
        let text = format!("{whole}.{:04}", random.u32(..2000) * 5);
        text[..text.len() - places].into()
    };
    let expressions = r"
        CAST(s AS BIGINT) % 7, pmod(CAST(s AS BIGINT), 1000), CAST(s AS BIGINT) DIV 3, pmod(CAST(s AS INT), 1)
        s % p, s % 0.1D, (s * 3) % s, CAST(CAST(s AS DOUBLE) AS DECIMAL(30,3)), format_number(CAST(s AS DOUBLE), 2)
        round(CAST(s AS DECIMAL(17,4)), 3), bround(CAST(s AS DECIMAL(17,4)), 3), floor(CAST(s AS DECIMAL(17,4)))
    ";
    compare(expressions, text);
}
