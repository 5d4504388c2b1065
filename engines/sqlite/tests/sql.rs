//! Our aggregates in a linked SQLite.

use rand::prelude::*;
use rusqlite::types::Value as Stored;
use rusqlite::{Connection, params_from_iter};
use serde_json::{Value as Json, json};
use udaf::arrow::datatypes::DataType;
use udaf::chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use udaf::{Decimal, Registry, ScalarFunction};
use udaf_conformance::{cases, registry};
use udaf_sqlite::register;

fn connect(registry: &Registry) -> Connection {
    let connection = Connection::open_in_memory().unwrap();
    register(&connection, registry).unwrap();
    connection
}

/// Text that holds a JSON array or object is read as one.
fn rows(connection: &Connection, sql: &str) -> Result<Vec<Vec<Json>>, String> {
    let cell = |value| match value {
        Stored::Null => Json::Null,
        Stored::Integer(number) => number.into(),
        Stored::Real(number) => number.into(),
        Stored::Text(text) if text.starts_with(['[', '{']) => text.parse().unwrap(),
        Stored::Text(text) => text.into(),
        Stored::Blob(bytes) => bytes.into(),
    };
    let run = || {
        let mut statement = connection.prepare(sql)?;
        let width = statement.column_count();
        let rows =
            statement.query_map([], |row| (0..width).map(|at| row.get(at).map(cell)).collect());
        rows?.collect::<rusqlite::Result<_>>()
    };
    run().map_err(|error| error.to_string())
}

fn one(connection: &Connection, sql: &str) -> Json {
    rows(connection, sql).unwrap_or_else(|error| panic!("{sql}: {error}")).remove(0).into()
}

#[track_caller]
fn assert_refused(connection: &Connection, sql: &str, words: &str) {
    let message = rows(connection, sql).expect_err(sql);
    assert!(message.contains(words), "{sql}: {message}");
}

fn series(last: usize) -> String {
    format!("WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {last})")
}

#[test]
fn conformance() {
    let connection = connect(&registry());
    for case in cases().iter().filter(|case| !case.unlike.contains_key("sqlite")) {
        let (fields, table) = case.table();
        let column = |field: &udaf::arrow::datatypes::Field| match field.data_type() {
            DataType::Float32 | DataType::Float64 | DataType::Decimal128(..) => {
                format!("{} REAL", field.name())
            }
            _ => field.name().clone(),
        };
        let columns = fields.iter().map(column).collect::<Vec<_>>().join(", ");
        connection
            .execute_batch(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t({columns})"))
            .unwrap();
        let insert =
            format!("INSERT INTO t VALUES ({})", vec!["? ->> '$'"; fields.len()].join(", "));
        for row in table {
            connection.execute(&insert, params_from_iter(row.iter().map(Json::to_string))).unwrap();
        }
        case.check_rows("SQLite", rows(&connection, &case.sql("t")));
        assert_eq!(one(&connection, "SELECT u_sum(2)"), json!([2]));
    }
}

#[test]
fn groups_and_frames_of_mixed_classes_agree_with_the_built_ins() {
    let connection = connect(&registry());
    connection.execute_batch("CREATE TABLE t(i INTEGER PRIMARY KEY, x NUMERIC)").unwrap();
    let mut random = StdRng::seed_from_u64(1);
    for row in 0..5000 {
        // Nulls lead, integers follow, and reals come after the first batch.
        let quarters = random.random_range(-400..400) * if row < 3000 { 4 } else { 1 };
        let x = (row > 1500 && random.random_bool(0.9)).then(|| f64::from(quarters) / 4.0);
        connection.execute("INSERT INTO t(x) VALUES (?)", [x]).unwrap();
    }
    let calls = |over: &str| {
        let pair = |name| format!("u_{name}(x) {over} IS {name}(x) {over}");
        ["sum", "avg", "min", "max", "count"].map(pair).join(" AND ")
    };
    let groups = ["", "GROUP BY i % 7", "GROUP BY i / 3"]
        .map(|rest| format!("{} AS ok FROM t {rest}", calls("")));
    let frames = [
        "",
        "ORDER BY i",
        "PARTITION BY i % 2 ORDER BY i ROWS BETWEEN 300 PRECEDING AND 2 PRECEDING",
        "ORDER BY i ROWS BETWEEN 2 FOLLOWING AND 5 FOLLOWING",
        "ORDER BY i ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
        "PARTITION BY i / 50 ORDER BY i / 5 RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE GROUP",
    ];
    let frames =
        frames.map(|frame| format!("{} AS ok FROM t WINDOW w AS ({frame})", calls("OVER w")));
    for query in groups.iter().chain(&frames) {
        assert_eq!(
            one(&connection, &format!("SELECT min(ok) FROM (SELECT {query})")),
            json!([1]),
            "{query}"
        );
    }
}

#[test]
fn a_value_that_would_be_guessed_is_an_error() {
    let connection = connect(&registry());
    for (call, values, words) in [
        ("u_avg(column1)", "(1), ('n/a')", "but a row has the string \"n/a\""),
        ("u_avg(column1)", "('1')", "string"),
        ("u_var_pop(column1)", "(1.5), ('')", "the argument `x` takes double"),
        ("null_count(column1)", "(1), (1.5)", "takes long, but a row has the real 1.5"),
        ("u_bool_and(column1)", "(1), (2)", "takes boolean"),
        ("u_max(column1)", "(9007199254740993), (0.5)", "more digits than a double holds"),
        ("u_max(column1)", "(0.5), (9007199254740993)", "the integer 9007199254740993"),
        ("u_max(column1)", "(1), ('a')", "aggregate `u_max`"),
        ("u_max(column1)", "('a'), (CAST(x'ff' AS TEXT))", "takes string"),
        ("u_top_k(1, column1)", "(1), (2)", "constants must be the same"),
        ("weighted_mean(column1)", "('{\"value\": 1}')", "as JSON text"),
        ("words(column1)", "(1)", "function `words`"),
    ] {
        assert_refused(&connection, &format!("SELECT {call} FROM (VALUES {values})"), words);
    }
    let mixed = "SELECT u_count(column1) FROM (VALUES (NULL), (1), ('a'), (x'00'), (1.5))";
    assert_eq!(one(&connection, mixed), json!([4]));
}

#[test]
fn types_that_sqlite_lacks_are_text() {
    type Nested = (Vec<Option<f64>>, std::collections::BTreeMap<i64, Vec<u8>>, bool, Decimal<2>);
    let scalars = [
        ScalarFunction::new("day", |x: NaiveDate| x),
        ScalarFunction::new("local", |x: NaiveDateTime| x),
        ScalarFunction::new("instant", |x: DateTime<Utc>| x),
        ScalarFunction::new("price", |x: Decimal<2>| x),
        ScalarFunction::new("huge", |x: u64| x),
        ScalarFunction::new("nested", |x: Option<Nested>| x),
    ];
    let connection =
        connect(&scalars.into_iter().try_fold(Registry::new(), Registry::with_scalar).unwrap());
    let nested = r#"{"_1":[0.1,null,"-Infinity"],"_2":{"7":"00FF"},"_3":true,"_4":1.50}"#;
    for (call, expected) in [
        ("day('2026-01-02')", "2026-01-02"),
        ("local('2026-01-02T03:04')", "2026-01-02 03:04:00"),
        ("local('2026-01-02 03:04:05.678')", "2026-01-02 03:04:05.678"),
        ("instant('2026-01-02T03:04:05+02:00')", "2026-01-02 01:04:05+00:00"),
        ("instant(datetime(0, 'unixepoch'))", "1970-01-01 00:00:00+00:00"),
        ("json_array(price(19.99), price(2), price('0.5'))", "[19.99,2.0,0.5]"),
        ("huge('18446744073709551615')", "18446744073709551615"),
        (&format!("nested('{nested}')"), nested),
    ] {
        let found: String =
            connection.query_one(&format!("SELECT {call}"), [], |row| row.get(0)).unwrap();
        assert_eq!(found, expected);
    }
    for call in [
        "day('01/02/2026')",
        "day(0)",
        "local('2026-01-02 03:04:05+02:00')",
        "price(0.125)",
        "huge(-1)",
        "huge('1')",
    ] {
        assert_refused(&connection, &format!("SELECT {call}"), "takes");
    }
}

#[test]
fn state_values_say_their_own_types() {
    let connection = connect(&registry());
    let states = "SELECT u_sum_state(x) AS total, u_max_by_state('#' || x, x / 2.0) AS best,
                         u_top_k_state(x, 2) AS top
                  FROM (SELECT column1 AS k, column2 AS x FROM (VALUES (0, NULL), (1, 5), (2, 7), (2, 1)))
                  GROUP BY k";
    let merges =
        "u_sum_merge(total), u_sum_merge(total, NULL), u_max_by_merge(best), u_top_k_merge(top, 2)";
    assert_eq!(
        one(&connection, &format!("SELECT {merges} FROM ({states})")),
        json!([13, 13, "#7", [7, 5]])
    );
    assert_refused(
        &connection,
        &format!("SELECT u_median_merge(total) FROM ({states})"),
        "made by `sum`",
    );
    assert_refused(&connection, "SELECT u_sum_merge(x'00')", "damaged");
    assert_refused(&connection, "SELECT u_sum_merge(1)", "takes binary");
}

#[test]
fn what_needs_rows_that_are_no_longer_held_is_refused() {
    let connection = connect(&registry());
    let (rows, text) = (series(3000), "printf('%08000d', i)");
    assert_eq!(one(&connection, &format!("{rows} SELECT u_max({text}) + 0 FROM s")), json!([3000]));
    let frame = "ORDER BY i ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING";
    assert_refused(
        &connection,
        &format!("{rows} SELECT u_max({text}) OVER ({frame}) FROM s"),
        "first 16 MB",
    );
    let late_real = format!("{rows} SELECT u_max_by({text}, iif(i < 3000, i, 0.5)) FROM s");
    assert_refused(&connection, &late_real, "cast it to one type");
}

#[test]
fn a_panic_anywhere_leaves_the_connection_usable() {
    let connection = connect(&udaf_conformance::brittle());
    let sliding = |faults| {
        format!("{} SELECT brittle(i, '{faults}') OVER (ROWS 2 PRECEDING) FROM s", series(9))
    };
    for faults in ["clone", "merge", "merge, payload", "merge, drop"] {
        assert_refused(&connection, &sliding(faults), "aggregate `brittle`");
    }
    assert_eq!(one(&connection, "SELECT brittle(1, 'drop')"), json!([1]));
}

#[test]
fn a_name_that_is_taken_is_refused() {
    let connection = Connection::open_in_memory().unwrap();
    let message = register(&connection, &udaf::functions::registry()).unwrap_err().to_string();
    assert!(message.contains("SQLite already has a function named `avg`"), "{message}");
    assert_refused(&connection, "SELECT kurtosis(1)", "no such function");
}

#[test]
fn a_state_is_read_with_any_number_of_its_defaults_left_out() {
    let connection = connect(&registry());
    let states = r#"(SELECT json_sum_state('{"n": 2}') AS s)"#;
    for (constants, total) in [("", 2), (", 3", 6), (", 3, 1", 7)] {
        for call in [
            format!("json_sum_merge(s{constants})"),
            format!("json_sum_finish(s{constants})"),
            format!("json_sum_finish(json_sum_merge_state(s{constants}){constants})"),
        ] {
            let sql = format!("SELECT CAST({call} AS INTEGER) FROM {states}");
            assert_eq!(one(&connection, &sql), json!([total]), "{call}");
        }
    }
}
