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

# Builds the example's extension and installs its wheel. The argument may be `--release`.
build_example() {
    EXAMPLE_EXTENSION=$(cargo run --quiet -p udaf-duckdb -- -p my_aggregates --features duckdb "$@")
    export EXAMPLE_EXTENSION
    cargo build --quiet -p udaf-cli
    wheel=$(cd engines/example && "$target/debug/udaf" build python $([ $# -gt 0 ] || echo --debug))
    pip install --quiet --disable-pip-version-check --force-reinstall --no-deps "$wheel"
}
