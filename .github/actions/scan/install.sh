#!/usr/bin/env bash
# Gets goosy-mcp from the release VERSION of REPOSITORY, or else builds the source around this action.
set -euo pipefail

folder=$(mktemp -d "$RUNNER_TEMP/goosy.XXXXXX")

if [[ ! $VERSION =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]]; then
    echo "No release is named, so goosy-mcp is built from source."
    cargo install --locked --path "$GITHUB_ACTION_PATH/../../.." --root "$folder"
    echo "program=$folder/bin/goosy-mcp" >>"$GITHUB_OUTPUT"
    exit
fi

case $RUNNER_OS-$RUNNER_ARCH in
Linux-X64) target=x86_64-unknown-linux-gnu ;;
Linux-ARM64) target=aarch64-unknown-linux-gnu ;;
macOS-X64) target=x86_64-apple-darwin ;;
macOS-ARM64) target=aarch64-apple-darwin ;;
Windows-X64) target=x86_64-pc-windows-msvc ;;
*)
    echo "::error::No release is built for $RUNNER_OS on $RUNNER_ARCH. Install goosy-mcp, and set the input 'program'."
    exit 2
    ;;
esac

archive=goosy-mcp-$target.tgz
cd "$folder"
for file in "$archive" SHA256SUMS; do
    curl --silent --show-error --fail --location --retry 3 --output "$file" \
        "$GITHUB_SERVER_URL/$REPOSITORY/releases/download/$VERSION/$file"
done
sum=(sha256sum)
command -v sha256sum >/dev/null || sum=(shasum -a 256)
actual=$("${sum[@]}" <"$archive")
if ! grep -qxF "${actual%% *}  $archive" SHA256SUMS; then
    echo "::error::$archive does not match its release's checksum."
    exit 2
fi
tar -xzf "$archive"
echo "program=$folder/goosy-mcp-$target/goosy-mcp" >>"$GITHUB_OUTPUT"
