//! Sorted tables, against the standard library's stable sort.

use rand::prelude::*;
use udaf::Result;
use udaf::functions::count;
use udaf::prelude::*;

use crate::support::{batch, column, frame, lines, results};

#[derive(Row, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    text: Option<String>,
    number: Option<i64>,
}

type Shape = fn(i64) -> Key;

#[test]
fn keys_of_any_shape_are_sorted_on_any_number_of_threads() -> Result<()> {
    let mut random = StdRng::seed_from_u64(12);
    let shapes: [(usize, Shape); 5] = [
        (70_000, |n| Key { text: None, number: (n % 50 != 0).then_some(n) }),
        (70_000, |n| Key {
            text: (n % 9 > 0).then(|| "ab".repeat(n as usize % 7)),
            number: Some(n % 3),
        }),
        (40_000, |_| Key { text: Some(String::new()), number: None }),
        (2000, |n| Key { text: Some(format!("{}{n}", "/".repeat(200))), number: Some(n) }),
        (1, |n| Key { text: None, number: Some(n) }),
    ];
    for (rows, shape) in shapes {
        let mut keys: Vec<Key> = (0..rows).map(|_| shape(random.random())).collect();
        let (texts, numbers) =
            (keys.iter().map(|key| key.text.clone()), keys.iter().map(|key| key.number));
        let whole = frame([("text", column(texts)), ("number", column(numbers))]).collect()?;
        let parts = whole.batches().iter().flat_map(|batch| {
            let rows = batch.num_rows();
            (0..rows).step_by(9001).map(move |start| batch.slice(start, 9001.min(rows - start)))
        });
        let rows = Frame::from_batches(parts)?;
        keys.sort();
        for threads in [1, 3] {
            assert!(rows.threads(threads).collect()?.sorted()?.rows::<Key>()? == keys);
            for count in [0, 1, 70, keys.len() / 2].into_iter().filter(|own| *own <= keys.len()) {
                let table =
                    rows.threads(threads).collect()?.sort_by(["number"])?.sort_by(["text"])?;
                assert!(table.head(count).rows::<Key>()? == keys[..count]);
            }
        }
    }
    Ok(())
}

#[test]
fn the_first_rows_of_a_sort_keep_the_order_of_their_ties() -> Result<()> {
    let parts = (0..9).map(|part| {
        let rows = part * 2000..(part + 1) * 2000;
        batch([("k", column(rows.clone().map(|row| row % 997))), ("row", column(rows))])
    });
    let table = Frame::from_batches(parts)?.threads(3).collect()?.sort_by_desc(["k"])?;
    let mut expected: Vec<(i64, i64)> = (0..18_000).map(|row| (row % 997, row)).collect();
    expected.sort_by_key(|(key, _)| -key);
    let expected: Vec<_> = expected.iter().map(|(key, row)| format!("{key}|{row}")).collect();
    assert_eq!(lines(&table.head(25)), expected[..25]);
    assert!(lines(&table) == expected);
    assert_eq!(lines(&table.head(25)), expected[..25]);
    Ok(())
}

#[test]
fn results_follow_their_keys_and_no_rows_stay_none() -> Result<()> {
    for groups in [0, 70_000i64] {
        let keys = (0..groups).rev().flat_map(|key| vec![key; 1 + key as usize % 2]);
        let query = frame([("k", column(keys))]).group_by(["k"]).agg([count().of([])]).threads(2);
        let expected = (0..groups).map(|key| format!("{key}|{}", 1 + key % 2));
        assert!(results(&query).into_iter().eq(expected));
    }
    Ok(())
}
