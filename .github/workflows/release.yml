# A tag vVERSION publishes a release. Started by hand, this only tests and packs.
# For npm too, set the variable NPM_PUBLISHER to a scope of yours, and the secret NPM_TOKEN.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  GOOSY_OFFLINE: "1"
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      # The fixtures' line endings are part of what is tested.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo test --locked --workspace --no-fail-fast

  build:
    strategy:
      matrix:
        include:
          # In a container, so that the program needs no newer glibc than Debian 12's.
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, image: "rust:1.95-bookworm" }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, image: "rust:1.95-bookworm" }
          - { target: x86_64-apple-darwin, runner: macos-15 }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          # Without this, it would need Visual C++'s redistributable.
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, flags: -C target-feature=+crt-static }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.image }}
    env:
      TARGET: ${{ matrix.target }}
      RUSTFLAGS: ${{ matrix.flags }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: cargo build --release --locked --package goosy-mcp --target "$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: |
            target/${{ matrix.target }}/release/goosy-mcp
            target/${{ matrix.target }}/release/goosy-mcp.exe
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          pattern: "*-*-*"
          path: programs
      - env:
          PUBLISHER: ${{ vars.NPM_PUBLISHER }}
          TAG: ${{ github.event_name == 'push' && github.ref_name || '' }}
        run: |
          programs=()
          for program in programs/*/*; do
            programs+=("$(basename "$(dirname "$program")")=$program")
          done
          python3 .release/pack.py --repository "$GITHUB_REPOSITORY" --publisher "$PUBLISHER" \
            --tag "$TAG" --out dist "${programs[@]}"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  publish:
    if: github.event_name == 'push'
    needs: [test, pack]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: dist
      - env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: >
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
          --prerelease="$PRERELEASE" ./*.tgz ./*.mcpb server.json SHA256SUMS
      - if: vars.NPM_PUBLISHER != ''
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
          CHANNEL: ${{ contains(github.ref_name, '-') && 'next' || 'latest' }}
        # The launcher goes last, since it pins the others.
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          for package in ./npm/goosy-mcp-*.tgz ./npm/goosy-mcp.tgz; do
            npm publish "$package" --access public --tag "$CHANNEL"
          done
