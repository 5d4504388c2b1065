//! A derived average beside SQLite's own, on a million rows in memory.

use std::time::Instant;

use rusqlite::Connection;
use udaf::prelude::*;

const ROUNDS: usize = 21;

#[derive(Udaf, Clone, Default)]
struct Average {
    sum: f64,
    count: i64,
}

#[udaf::aggregate]
impl Average {
    #[reduce]
    fn add(&mut self, x: f64) {
        self.sum += x;
        self.count += 1;
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.sum += other.sum;
        self.count += other.count;
    }

    #[finish]
    fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let connection = Connection::open_in_memory()?;
    udaf_sqlite::register(&connection, &Registry::new().with::<Average>()?)?;
    connection.execute_batch(
        "CREATE TABLE t AS WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s LIMIT 1000000)
         SELECT abs(random() % 100000) AS k, random() / 1e18 AS x FROM s",
    )?;
    let queries = [
        ("no key", "f(x) AS y FROM t"),
        ("100 groups", "f(x) AS y FROM t GROUP BY k % 100"),
        ("100,000 groups", "f(x) AS y FROM t GROUP BY k"),
        ("a frame of 100 rows", "f(x) OVER (ROWS 99 PRECEDING) AS y FROM t"),
    ];
    for (title, query) in queries {
        let run = |name: &str| {
            let sql = format!("SELECT sum(y) FROM (SELECT {})", query.replacen('f', name, 1));
            let start = Instant::now();
            let total: f64 = connection.query_one(&sql, [], |row| row.get(0))?;
            Ok::<_, rusqlite::Error>((start.elapsed().as_secs_f64(), total))
        };
        let (mut times, mut ratios) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let ((theirs, expected), (ours, found)) = (run("avg")?, run("average")?);
            assert!((found - expected).abs() < 1e-6, "{title}: {found} is not {expected}");
            times.push(theirs);
            ratios.push(ours / theirs);
        }
        println!(
            "{title:<20} built-in {:.3} s, derived {:.2} of it",
            median(times),
            median(ratios)
        );
    }
    Ok(())
}
