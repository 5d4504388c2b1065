# What the scripts share. They source it from the repository's root.

mkdir -p "${CARGO_TARGET_DIR:=target}"
target=$(cd "$CARGO_TARGET_DIR" && pwd)
export CARGO_TARGET_DIR="$target"

# Activates a virtual environment that has the pinned packages, and any that are given.
use_python() {
    [ -x .venv/bin/pip ] || python3 -m venv .venv
    export VIRTUAL_ENV="$PWD/.venv" PATH="$PWD/.venv/bin:$PATH"
    pip install --quiet --disable-pip-version-check --requirement scripts/requirements.txt "$@"
}

has_java() {
    command -v java >/dev/null || [ -n "${JAVA_HOME:-}" ]
}

has_postgres() {
    [ -e "$("${PG_CONFIG:-pg_config}" --includedir-server 2>/dev/null)/postgres.h" ] &&
        [ -e "$("${PG_CONFIG:-pg_config}" --bindir)/postgres" ] &&
        { [ -n "${LIBCLANG_PATH:-}" ] || [ "$(uname)" = Darwin ] || /sbin/ldconfig -p | grep -q libclang; }
}

# Builds the example's extension and installs its wheel.
build_example() {
    cargo build --quiet -p udaf-cli
    EXAMPLE_EXTENSION=$(cd engines/example && "$target/debug/udaf" build duckdb --debug)
    export EXAMPLE_EXTENSION
    wheel=$(cd engines/example && "$target/debug/udaf" build python --debug)
    pip install --quiet --disable-pip-version-check --force-reinstall --no-deps "$wheel"
}

# Built with the whole workspace's features, so that no dependency is compiled again.
plugin="--quiet --workspace --example conformance --features udaf-plugin/sqlite"

build_programs() {
    cargo build $plugin --bin udaf
    export UDAF="$target/debug/udaf"
    mkdir -p "$target/python"
}

build_spark() {
    jar=$("$UDAF" build spark --debug -- $plugin,udaf-plugin/spark)
    ln -f "$jar" "$target/python"
}

# The tests run the install step that it prints.
build_postgres() {
    export CONFORMANCE_POSTGRES CONFORMANCE_POSTGRES_ADVICE="$target/postgres-advice"
    CONFORMANCE_POSTGRES=$("$UDAF" build postgres --debug -- $plugin,udaf-plugin/postgres 2>"$CONFORMANCE_POSTGRES_ADVICE") ||
        { cat "$CONFORMANCE_POSTGRES_ADVICE" >&2 && false; }
}

# One library is the Python module, and the extension of DuckDB and of SQLite.
build_module() {
    CONFORMANCE_EXTENSION=$("$UDAF" build duckdb --debug -- $plugin)
    export CONFORMANCE_EXTENSION PYTHONPATH="$target/python" CONFORMANCE_LIBRARY="$target/python/conformance.abi3.so"
    for library in "$target"/debug/examples/libconformance.so "$target"/debug/examples/libconformance.dylib; do
        [ ! -e "$library" ] || ln -f "$library" "$CONFORMANCE_LIBRARY"
    done
}
