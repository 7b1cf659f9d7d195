# Sourced by the scripts that build for other systems, from the project's root.
# Everything goes under target/cross, or under CROSS_DIR, so that work trees can share the tools.
cross=${CROSS_DIR:-$PWD/target/cross}
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cross/build}
# These builds are made once and are large, so what incremental building saves is never used.
export CARGO_INCREMENTAL=0

# install_conda FOLDER ARGUMENT...: installs conda-forge's packages there, unless it has been done.
install_conda() {
  local prefix=$cross/$1
  shift
  [[ -f $prefix/installed && $(<"$prefix/installed") == "$*" ]] && return
  command -v micromamba >/dev/null || { echo "micromamba must be on PATH, to install: $*" >&2; exit 1; }
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@" >&2
  echo "$*" >"$prefix/installed"
}

# rustup_has TARGET...: whether the toolchain in use has the standard library of each.
rustup_has() {
  local target
  for target; do
    [[ -d $(rustc --print target-libdir --target "$target") ]] || return 1
  done
}

# Puts first on PATH a Rust that has the standard library for macOS and Windows, and its source.
use_conda_rust() {
  # Its dependencies are a second C toolchain, which nothing here needs.
  install_conda rust --no-deps rust=1.96.0 rust-src=1.96.0 \
    "rust-std-$(uname -m)-unknown-linux-gnu=1.96.0" \
    rust-std-aarch64-apple-darwin=1.96.0 rust-std-x86_64-pc-windows-msvc=1.96.0
  PATH=$cross/rust/bin:$PATH
}
