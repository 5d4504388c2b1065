//! Sets and maps with a fast seeded hash. They are the standard ones, and are stored as those are.
//!
//! Make one with `default()`. The hash resists accidents and blind attacks, but not an attacker who
//! can watch the order of iteration.

/// A `HashSet` whose hash is several times as fast as the default one.
pub type HashSet<T> = std::collections::HashSet<T, FastState>;

/// A `HashMap` whose hash is several times as fast as the default one.
pub type HashMap<K, V> = std::collections::HashMap<K, V, FastState>;

/// Makes the hashers of one set or map, with a random seed.
pub type FastState = foldhash::fast::RandomState;

/// The hasher of a [`FastState`]. Its values differ from run to run.
pub type FastHasher = foldhash::fast::FoldHasher<'static>;
