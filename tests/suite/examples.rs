//! The examples print what Spark prints, and `summarize` behaves as a command should.

use crate::support::{Folder, example, output, udaf_summarize};

#[test]
fn employee_avg() {
    let rows = "\
+-------+------+
|   name|salary|
+-------+------+
|Michael|  3000|
|   Andy|  4500|
| Justin|  3500|
| Betral|  4000|
+-------+------+
";
    let expected = format!(
        "\
root
 |-- name: string (nullable = false)
 |-- salary: long (nullable = false)

{rows}
+-----------+
|aver_salary|
+-----------+
|     3750.0|
+-----------+

{rows}
"
    );
    assert_eq!(output(&mut example("employee_avg")), expected);
}

#[test]
fn the_others() {
    let medians = "\
|          class|udafmedian(petalWidth)|
+---------------+----------------------+
|    Iris-setosa|                   0.2|
|Iris-versicolor|                   1.3|
| Iris-virginica|                   2.0|
";
    let expected = [
        ("iris_median", medians),
        ("iris_median", "|Iris-setosa|[Iris-setosa]|"),
        ("untyped_average", "|average|\n+-------+\n|    3.0|"),
        ("weighted_mean", " 3.25|"),
        ("top_k", "[2.5, 2.5]|"),
        ("sketch", "quantile(petalLength, 0.9)"),
        ("average_of_averages", "breaks the law that merge is associative"),
        ("customer_profile", "|      c1|"),
        ("daily_rollup", "|2026-01-01|north|      18.60|"),
    ];
    for (name, text) in expected {
        let printed = output(&mut example(name));
        assert!(printed.contains(text), "{name} printed:\n{printed}");
    }
}

#[test]
fn summarize_prints_every_row_sorted_or_writes_a_file() {
    let folder = Folder::new();
    let rows: String = (0..30).rev().map(|key| format!("{key};{key},5\n")).collect();
    let input = folder.file("in.csv", format!("k;x\n{rows}"));
    let summarize = || {
        let mut command = udaf_summarize();
        command
            .arg(&input)
            .args("--decimal-comma --by k --agg percentile x 0.9 --agg count".split(' '));
        command
    };
    assert!(output(&mut summarize()).contains("| 28|              28.5|      1|\n| 29|"));
    assert_eq!(output(summarize().arg("--output").arg(folder.path("out.csv"))), "");
    let written = std::fs::read_to_string(folder.path("out.csv")).unwrap();
    assert!(
        written.starts_with("k,\"percentile(x, 0.9)\",count()\n0,0.5,1\n1,1.5,1\n"),
        "{written}"
    );
}

#[test]
fn summarize_fails_with_one_message_that_names_its_own_flag() {
    let folder = Folder::new();
    let input = folder.file("in.csv", "k,x\na,1\nb,NA\n");
    let failure = udaf_summarize().arg(input).args(["--agg", "sum", "x"]).output().unwrap();
    let message = String::from_utf8(failure.stderr).unwrap();
    assert_eq!((failure.status.code(), message.lines().count()), (Some(1), 1));
    assert!(message.contains("name it with --null") && failure.stdout.is_empty(), "{message}");
}
