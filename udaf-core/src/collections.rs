//! Sets and maps with a fast seeded hash. They are the standard ones, and are stored as those are.
//!
//! Make one with `default()`. The hash resists accidents and blind attacks, but not an attacker who
//! can watch the order of iteration.

use std::hash::{BuildHasher, Hasher};

/// A `HashSet` whose hash is several times as fast as the default one.
pub type HashSet<T> = std::collections::HashSet<T, FastState>;

/// A `HashMap` whose hash is several times as fast as the default one.
pub type HashMap<K, V> = std::collections::HashMap<K, V, FastState>;

/// Makes the hashers of one set or map, with a random seed.
#[derive(Clone, Debug, Default)]
pub struct FastState(foldhash::fast::RandomState);

/// The hasher of a [`FastState`]. Its values differ from run to run.
pub struct FastHasher(foldhash::fast::FoldHasher<'static>);

impl BuildHasher for FastState {
    type Hasher = FastHasher;

    #[inline(always)]
    fn build_hasher(&self) -> FastHasher {
        FastHasher(self.0.build_hasher())
    }
}

macro_rules! forward {
    ($($method:ident($type:ty)),*) => {$(
        #[inline(always)]
        fn $method(&mut self, value: $type) {
            self.0.$method(value);
        }
    )*};
}

impl Hasher for FastHasher {
    forward!(
        write(&[u8]),
        write_u8(u8),
        write_u16(u16),
        write_u32(u32),
        write_u64(u64),
        write_u128(u128),
        write_usize(usize)
    );

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0.finish()
    }
}
