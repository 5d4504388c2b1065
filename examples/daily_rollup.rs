//! Adds each day's file to a stored state, and rolls the days up to months without reading them again.

use udaf::arrow::datatypes::DataType;
use udaf::functions::{self, median, sum, time_bucket};
use udaf::prelude::*;
use udaf::{Aggregation, State};

const DAYS: [&str; 3] = [
    "day,shop,amount\n2026-01-30,north,10.50\n2026-01-30,south,4.25\n",
    "day,shop,amount\n2026-01-31,north,7.00\n2026-01-31,north,1.10\n",
    "day,shop,amount\n2026-02-01,north,3.00\n2026-02-01,south,9.99\n",
];

fn main() -> udaf::Result<()> {
    let folder = tempfile::tempdir()?;
    let (today, stored) = (folder.path().join("today.csv"), folder.path().join("sales.state"));
    let add_today = || {
        let sales =
            Frame::read(Csv::new(&today).column_type("amount", DataType::Decimal128(12, 2)))?;
        sales
            .group_by(["day", "shop"])
            .agg([sum().of(["amount"]), median().of(["amount"])])
            .update(&stored)
    };
    for day in DAYS {
        std::fs::write(&today, day)?;
        add_today()?;
    }
    if let Err(refusal) = add_today() {
        println!("A retry is refused: {refusal}\n");
    }

    let months = Aggregation::from_states([State::load(&stored)?], &functions::registry())
        .with_column("month", time_bucket().of(["day"]).constant("month"))
        .roll_up(["month", "shop"]);
    months.collect()?.sorted()?.show();
    Ok(())
}
