use udaf::prelude::*;

#[derive(Udaf, Clone)]
#[udaf(verison = 2, version = "2")]
struct Buffer {
    #[udaf(serd, default = 1)]
    a: i64,
    #[udaf(heap_size = size_of_val, rename = "a")]
    b: i64,
    #[udaf]
    c: i64,
    #[udaf(rename)]
    d: i64,
}

#[derive(Row)]
#[udaf(version = 2)]
struct Input;

#[derive(Column)]
struct Newtype(#[udaf(default)] i64);

fn main() {}
