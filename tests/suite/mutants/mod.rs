//! Wrong aggregates that the law checker must catch with default options, and correct ones that it
//! must pass.

/// An aggregate whose zero is its `Default`. Its constants, in brackets, go to `reduce` and `merge`.
macro_rules! aggregate {
    (
        $name:ident $(($option:ident))? { $($(#[$attribute:meta])? $field:ident: $type:ty),* }
        $([$constant:ident: $constant_type:ty])?
        |$own:ident $(, $argument:ident: $argument_type:ty)*| $reduce:expr,
        |$other:ident| $merge:expr,
        $output:ty: $finish:expr
        $(, retract |$($old:ident: $old_type:ty),*| $retract:expr)?
        $(, { $($helper:tt)* })?
    ) => {
        #[derive(udaf::Udaf, Clone, Default)]
        struct $name { $($(#[$attribute])? $field: $type),* }

        #[udaf::aggregate($($option)?)]
        #[allow(unused_variables)]
        impl $name {
            #[reduce]
            fn add(&mut self, $($argument: $argument_type,)* $(#[param] $constant: $constant_type)?) {
                let $own = self;
                $reduce;
            }

            #[merge]
            fn combine(&mut self, $other: &Self, $(#[param] $constant: $constant_type)?) {
                let $own = self;
                $merge;
            }

            #[finish]
            fn result(&self) -> $output {
                let $own = self;
                $finish
            }

            $(#[retract]
            fn remove(&mut self, $($old: $old_type),*) {
                let $own = self;
                $retract;
            })?

            $($($helper)*)?
        }
    };
}
pub(crate) use aggregate;

/// Counts sessions. `reduce` starts one after more than the gap, and `merge` by the given test.
macro_rules! sessions {
    ($name:ident, $time:ty, $test:tt $gap:expr $(, [$constant:ident: $type:ty])?) => {
        aggregate!($name(ordered) { span: Option<($time, $time)>, breaks: i64 } $([$constant: $type])?
            |s, t: $time| {
                s.breaks += i64::from(s.span.is_some_and(|(_, last)| t - last > $gap));
                s.span = Some((s.span.map_or(t, |(first, _)| first), t));
            },
            |o| if let Some((start, end)) = o.span {
                s.breaks += o.breaks + i64::from(s.span.is_some_and(|(_, last)| start - last $test $gap));
                s.span = Some((s.span.map_or(start, |(first, _)| first), end));
            },
            i64: s.breaks + i64::from(s.span.is_some()));
    };
}

mod correct;
mod wrong;
