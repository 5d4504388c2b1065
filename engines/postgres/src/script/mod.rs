//! The extension's SQL script. Every function in it is one of a few in the library, which finds
//! the aggregate by the name that it is called by.

mod overloads;
mod types;

use std::collections::BTreeMap;
use std::fmt::Write;

use udaf::engine::error;
use udaf::{AggregateFunction, Registry, Result, ScalarFunction};

use self::overloads::Overload;
use self::types::Composites;

/// Stands between a function's name and the job of one that supports it.
pub(crate) const SEPARATOR: &str = "__";
/// PostgreSQL cuts a longer name short.
const MOST_NAME_BYTES: usize = 63 - "__final".len();

pub(super) fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// PostgreSQL replaces these words anywhere in a script, so they are spelled with escapes.
fn literal(text: &str) -> String {
    let text = text
        .replace('\\', "\\\\")
        .replace('\'', "''")
        .replace(['\0', '\r'], " ")
        .replace('\n', "\\n");
    format!("E'{}'", text.replace('@', "\\x40").replace("MODULE_PATHNAME", "\\x4dODULE_PATHNAME"))
}

pub(crate) struct Script<'a> {
    extension: &'a str,
    composites: Composites,
    functions: String,
    /// For each function that is left out in part or whole, the first reason.
    pub(crate) warnings: BTreeMap<String, String>,
}

impl<'a> Script<'a> {
    pub(crate) fn new(extension: &'a str, registry: &Registry) -> Self {
        let mut script = Self {
            extension,
            composites: Composites::default(),
            functions: String::new(),
            warnings: BTreeMap::new(),
        };
        script.check_names(registry);
        let stages = [
            ("combine", "internal, internal", "internal", ""),
            ("serialize", "internal", "bytea", "STRICT "),
            ("deserialize", "bytea, internal", "internal", "STRICT "),
        ];
        for (job, parameters, result, strict) in stages {
            let name = identifier(&format!("{extension}{SEPARATOR}{job}"));
            script.function(&name, parameters, result, job, &format!("{strict}IMMUTABLE"));
        }
        for function in registry.aggregates_with_companions() {
            let is_asked_for = registry.aggregates().any(|own| own.name() == function.name());
            let overloads = overloads::of_aggregate(&function, &mut script.composites);
            for overload in script.kept(function.name(), overloads, is_asked_for) {
                script.aggregate(&function, &overload);
            }
        }
        for function in registry.scalars_with_companions() {
            let overloads = overloads::of_scalar(&function, &mut script.composites);
            for overload in script.kept(function.name(), overloads, function.finishes().is_none()) {
                script.scalar(&function, &overload);
            }
        }
        script
    }

    /// A companion is left out without a word where the manual says that it is.
    fn kept(&mut self, name: &str, overloads: Vec<Result<Overload>>, warns: bool) -> Vec<Overload> {
        let is_too_long = name.len() > MOST_NAME_BYTES;
        let keep = |overload: Result<Overload>| {
            let overload = overload.and_then(|own| match is_too_long {
                true => Err(error!(Plan, "its name has over {MOST_NAME_BYTES} bytes")),
                false => Ok(own),
            });
            if let (Err(reason), true) = (&overload, warns || is_too_long) {
                let warning = || format!("`{name}` is left out where {reason}");
                self.warnings.entry(name.to_owned()).or_insert_with(warning);
            }
            overload.ok()
        };
        overloads.into_iter().filter_map(keep).collect()
    }

    /// A built-in function is found first, and would be called in place of ours without a word.
    fn check_names(&mut self, registry: &Registry) {
        let names = registry.aggregates().map(AggregateFunction::name);
        let names: Vec<_> =
            names.chain(registry.scalars().map(ScalarFunction::name)).map(literal).collect();
        let _ = writeln!(
            self.functions,
            "DO $$ DECLARE taken name; BEGIN
    SELECT proname INTO taken FROM pg_catalog.pg_proc
    WHERE pronamespace = 'pg_catalog'::regnamespace AND proname = ANY (ARRAY[{}]::name[]);
    IF FOUND THEN
        RAISE 'PostgreSQL already has a function named `%`; give yours another name, or a prefix with `Registry::prefixed`', taken;
    END IF;
END $$;",
            names.join(", ")
        );
    }

    fn function(&mut self, name: &str, parameters: &str, result: &str, job: &str, options: &str) {
        let _ = writeln!(
            self.functions,
            "CREATE FUNCTION {name}({parameters}) RETURNS {result}
    AS 'MODULE_PATHNAME', 'udaf_{job}' LANGUAGE c {options} PARALLEL SAFE;"
        );
    }

    fn comment(&mut self, kind: &str, head: &str, doc: &str) {
        let _ = writeln!(self.functions, "COMMENT ON {kind} {head} IS {};\n", literal(doc));
    }

    fn aggregate(&mut self, function: &AggregateFunction, overload: &Overload) {
        let support = |owner: &str, job: &str| identifier(&format!("{owner}{SEPARATOR}{job}"));
        let with_state = [&["internal".to_owned()], &overload.parameters[..]].concat().join(", ");
        let jobs = ["step", "enter", "leave", "final", "frame"];
        let [step, enter, leave, last, frame] = jobs.map(|job| {
            let (name, gives_result) =
                (support(function.name(), job), matches!(job, "final" | "frame"));
            let result = if gives_result { &overload.result } else { "internal" };
            self.function(&name, &with_state, result, job, volatility(function.is_volatile()));
            name
        });
        let [combine, serialize, deserialize] =
            ["combine", "serialize", "deserialize"].map(|job| support(self.extension, job));
        let parameters = overload.parameters.join(", ");
        let parameters = if parameters.is_empty() { "*" } else { &parameters };
        let head = format!("{}({parameters})", identifier(function.name()));
        let _ = writeln!(
            self.functions,
            "CREATE AGGREGATE {head} (
    STYPE = internal, SSPACE = 128, SFUNC = {step}, FINALFUNC = {last}, FINALFUNC_EXTRA,
    MSTYPE = internal, MSFUNC = {enter}, MINVFUNC = {leave}, MFINALFUNC = {frame}, MFINALFUNC_EXTRA,
    COMBINEFUNC = {combine}, SERIALFUNC = {serialize}, DESERIALFUNC = {deserialize}, PARALLEL = SAFE
);"
        );
        self.comment("AGGREGATE", &head, function.doc());
    }

    fn scalar(&mut self, function: &ScalarFunction, overload: &Overload) {
        let (name, parameters) = (identifier(function.name()), overload.parameters.join(", "));
        let job = if function.finishes().is_some() { "finish" } else { "scalar" };
        self.function(
            &name,
            &parameters,
            &overload.result,
            job,
            volatility(function.is_volatile()),
        );
        self.comment("FUNCTION", &format!("{name}({parameters})"), function.doc());
    }

    pub(crate) fn text(&self) -> String {
        let name = self.extension;
        let guard = format!("\\echo Use \"CREATE EXTENSION {name}\" to load this file. \\quit");
        format!("{guard}\n\n{}\n{}", self.composites.statements, self.functions)
    }
}

fn volatility(is_volatile: bool) -> &'static str {
    if is_volatile { "VOLATILE" } else { "IMMUTABLE" }
}
