# Builds the command and the wheel for each system, and tests what it built there.
# For a tag, it attaches them to a release. It publishes to no registry.
name: Build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

env:
  # The oldest that the project supports.
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    name: All tests (Linux)
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          # The last is the default.
          python-version: |
            3.9
            3.15
            3.11
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: scripts/test

  build:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
    env:
      TARGET: ${{ matrix.target }}
      # So that the command needs no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - name: Install the tools
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          python -m pip install maturin==1.16.0 -r tests/portable/requirements.txt

      # Zig links against an old glibc, so that both work on every distribution since RHEL 8.
      - name: Build for Linux
        if: runner.os == 'Linux'
        run: |
          python -m pip install cargo-zigbuild==0.24.1 ziglang==0.15.2
          cargo zigbuild --release --locked --target "$TARGET.2.28"
          maturin build --release --target "$TARGET" --zig --compatibility manylinux_2_28 --out dist
      # PowerShell, since under Git's bash its own `link` can hide Microsoft's linker.
      - name: Build for macOS or Windows
        if: runner.os != 'Linux'
        shell: pwsh
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          cargo build --release --locked --target $env:TARGET
          maturin build --release --target $env:TARGET --out dist

      - name: Pack the command
        run: |
          archive=$PWD/dist/protoagent-tools-$TARGET
          cp LICENSE-* "target/$TARGET/release"
          cd "target/$TARGET/release"
          if [[ $RUNNER_OS == Windows ]]; then
            7z a "$archive.zip" protoagent-tools.exe LICENSE-*
          else
            tar -czf "$archive.tar.gz" protoagent-tools LICENSE-*
          fi
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist/
          if-no-files-found: error

      - name: Test the command and the wheel
        env:
          PROTOAGENT_TOOLS: target/${{ matrix.target }}/release/protoagent-tools${{ runner.os == 'Windows' && '.exe' || '' }}
        run: |
          python -m pip install dist/*.whl
          python -m pytest tests/portable

  release:
    if: github.ref_type == 'tag'
    needs: [test, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - name: Attach them to a release
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- * >../SHA256SUMS
          # A tag that was made on GitHub's release page has its release already.
          gh release view "$GITHUB_REF_NAME" >/dev/null ||
            gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" --clobber -- * ../SHA256SUMS
