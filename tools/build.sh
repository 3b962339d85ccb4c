# shellcheck shell=bash
# Configures and builds with the CMake presets. Needs env.sh.

# Enters the build environment and the checkout, and configures the preset named $1 unless that is done.
configure() {
  local preset=$1 stamp=build/$1/configured-for
  use_env build
  cd "$ROOT" || exit
  export PENSTOCK_ENV=$ENV_PREFIX

  # Paths are hashed relative to the checkout and file times are ignored, so a fresh clone hits the cache.
  export CCACHE_DIR=${CCACHE_DIR:-$PENSTOCK_CACHE/ccache} CCACHE_BASEDIR=$ROOT CCACHE_NOHASHDIR=1
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime CCACHE_PCH_EXTSUM=1

  # CMake's cache remembers the compiler, the libraries and the checkout by path, and does not reread presets.
  local wanted
  wanted="$PENSTOCK_ENV $ROOT $(sha256sum <CMakePresets.json)"
  if [[ ! -f $stamp || $(<"$stamp") != "$wanted" ]]; then
    rm -f "$stamp"
    cmake --preset "$preset" --fresh --log-level=WARNING >&2
    printf '%s\n' "$wanted" >"$stamp"
  fi
}

# Brings build/release/compile_commands.json up to date without compiling anything.
refresh_compile_commands() (
  configure release
  cmake --build --preset release --target build.ninja >/dev/null
)

# build PRESET [TARGET...]
build() (
  configure "$1"
  targets=("${@:2}")
  cmake --build --preset "$1" ${2:+--target "${targets[@]}"} >&2
)
