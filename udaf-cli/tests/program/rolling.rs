//! `--rolling`, `--where` and `--as`.

use crate::{Folder, file};

const EVENTS: &str = "user,time,x,paid / a,2026-01-09,4,true / b,2026-01-01,2,false / a,2026-01-02,1,true / a,2026-01-03,2.5,false";
const ROLLING: &str = "a.csv --by user --rolling time";

fn columns(folder: &Folder, flags: &str, first: usize) -> Vec<String> {
    let text = folder.csv(flags);
    text.lines().map(|line| line.split(',').skip(first).collect::<Vec<_>>().join(",")).collect()
}

#[test]
fn a_window_holds_for_the_aggregates_after_it() {
    let folder = file(EVENTS);
    let results = |flags: &str| columns(&folder, &format!("{ROLLING} {flags}"), 4);
    let week = ["sum(x)", "6.5", "2.0", "1.0", "3.5"];
    assert_eq!(results("--within 7~days --agg sum x"), week);
    assert_eq!(results("--agg sum x --within 7~days --memory 1M"), week);
    assert_eq!(results("--threads 2")[..2], ["count()", "3"]);
    assert_eq!(
        results(
            "--within all --agg count --as ever --within 1d --last 2 --agg sum x --last 1 --agg max x --as top"
        )[..2],
        ["ever,sum(x) within 1d,sum(x) last 2,top", "3,4.0,6.5,4.0"]
    );
    folder.refuses(
        &format!("{ROLLING} --agg sum x --last 1 --agg max x --last 2"),
        "before its --agg",
    );
    folder.refuses(&format!("{ROLLING} --agg sum x --last 1 --agg count"), "before its --agg");
    folder.refuses(&format!("{ROLLING} --within -1d"), "must be positive");
    folder.refuses(&format!("{ROLLING} --update s.state"), "cannot be used with");
    folder.refuses("a.csv --within 1d", "--rolling");
}

#[test]
fn labels_see_only_earlier_rows() {
    let folder =
        file(EVENTS).with("at.csv", "time;user / 2026-01-09 00:00:00;a / 2026-01-09 00:00:01;c");
    let flags = format!("{ROLLING} --at at.csv --within 7~days --agg sum x");
    assert_eq!(columns(&folder, &flags, 1), ["user,sum(x)", "a,3.5", "c,"]);
    assert_eq!(columns(&folder, &format!("{flags} --type x=decimal(3,2)"), 2)[1], "3.50");
    folder.refuses(&format!("{flags} --bucket time=day"), "back in time");
    folder.refuses(&format!("{flags} --output at.csv"), "is an input");
    folder.refuses(&format!("{ROLLING} --at 1.csv"), "`user`");
}

#[test]
fn rows_are_filtered_and_results_named() {
    let folder = file(EVENTS);
    let total = |flags: &str| folder.rows(&format!("a.csv {flags} --agg sum x"));
    assert_eq!(total("--where paid"), "5.0");
    assert_eq!(total("--where paid=FALSE"), "4.5");
    assert_eq!(total("--where x~>=~2.5"), "6.5");
    assert_eq!(total("--where User!='b' --where time<2026-01-09"), "3.5");
    assert_eq!(folder.rows("1.csv --where x>1.5 --agg sum x"), "7");
    assert_eq!(
        folder.csv("a.csv --agg sum x --as total --agg count --as n --sort n"),
        "total,n\n9.5,4\n"
    );
    folder.refuses("a.csv --where time>soon", "`time` is date");
    folder.refuses("a.csv --where user=a~AND~x>1", "repeat it");
    folder.refuses("a.csv --where cost>1", "`cost`");
    folder.refuses("a.csv --as total --agg count", "follows an --agg");
}

#[test]
fn text_is_not_compared_in_place_of_numbers_or_dates() {
    let folder = file("cost,weight,day / $9.50,9 kg,28.02.23 / $10.00,10 kg,01.03.23");
    assert_eq!(folder.rows("a.csv --where cost>9.75"), "1");
    assert_eq!(folder.rows("a.csv --where weight>'9'"), "1");
    folder.refuses("a.csv --where weight>2", "`weight`");
    folder.refuses("a.csv --where day>2023-03-01", "`day`");
}

#[test]
fn a_state_remembers_its_condition() {
    let folder = Folder::new();
    assert_eq!(folder.rows("1.csv --where x>1 --agg sum x --update s.state"), "7");
    folder.refuses("2.csv --where x>2 --agg sum x --update s.state", "above(x, 1)");
    assert_eq!(folder.rows("2.csv --where x>1 --agg sum x --update s.state"), "14");
    folder.refuses("--state s.state --where x>1", "a state has none");
}
