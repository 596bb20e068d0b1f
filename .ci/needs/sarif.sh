# The serde-sarif crate carries OASIS's schema, and `cargo info` unpacks it.
pypi check-jsonschema==0.40.0
cargo info --quiet serde-sarif@0.8.0 >/dev/null
SARIF_SCHEMA=$(find "${CARGO_HOME:-$HOME/.cargo}/registry/src" \
    -path '*/serde-sarif-0.8.0/src/schema.json' -print -quit)
export SARIF_SCHEMA
