#!/usr/bin/env bash
# Gates on a scan, puts its report in the job's summary, and with UPLOAD makes the SARIF of a full one.
set -euo pipefail

readonly MAX_SUMMARY_BYTES=1000000
folder=$(mktemp -d "$RUNNER_TEMP/goosy.XXXXXX")
# With no delimiter to find, `read` takes every line and then reports the end of its input.
read -r -d '' -a scan <<<"scan $ARGS" || true

code=0
"$PROGRAM" "${scan[@]}" ${BASE:+--base "$BASE"} ${FAIL_ON:+--fail-on "$FAIL_ON"} \
    --format markdown --output "$folder/goosy.md" -- "$SCAN_PATH" || code=$?
if [[ -f $folder/goosy.md ]]; then
    # GitHub drops a larger summary whole. The report's first lines have its verdict and totals.
    head -c "$MAX_SUMMARY_BYTES" "$folder/goosy.md" >>"$GITHUB_STEP_SUMMARY"
fi

if [[ $UPLOAD == true ]]; then
    if "$PROGRAM" "${scan[@]}" --fail-on never --format sarif --output "$folder/goosy.sarif" -- "$SCAN_PATH"; then
        echo "sarif=$folder/goosy.sarif" >>"$GITHUB_OUTPUT"
    else
        failure=$?
        ((code)) || code=$failure
        echo "::error::The full scan failed or has gaps, so nothing is uploaded."
    fi
fi

echo "exit-code=$code" >>"$GITHUB_OUTPUT"
exit "$code"
