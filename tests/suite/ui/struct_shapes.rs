use udaf::prelude::*;

#[derive(Udaf, Clone)]
enum Choice {
    One,
}

#[derive(Udaf, Clone)]
struct Borrows<'a>(&'a str);

#[derive(Row)]
struct TwoLifetimes<'a, 'b>(&'a str, &'b str);

#[derive(Row)]
struct BorrowsWithSerde<'a>(&'a str, #[udaf(serde)] u8);

#[derive(Column)]
struct Pair(i64, i64);

fn main() {}
