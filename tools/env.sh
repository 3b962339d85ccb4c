# shellcheck shell=bash
# Makes and enters conda environments. The caller sets ROOT to the checkout.

MICROMAMBA_VERSION=2.9.0-0
MICROMAMBA_RELEASES=${PENSTOCK_MICROMAMBA_RELEASES:-https://github.com/mamba-org/micromamba-releases/releases/download}

say() { printf 'dev: %s\n' "$*" >&2; }

die() {
  say "$*"
  exit 1
}

# Creates this user's cache and exports its path as PENSTOCK_CACHE.
#
# Conda packages have their prefix patched into scripts and compiler specs, where a space breaks them. Root's home
# will not do either: root runs the test servers as another user, who cannot enter it.
open_cache() {
  local plain='^/[[:alnum:]/._+@-]+$'
  if [[ -z ${PENSTOCK_CACHE:-} ]]; then
    PENSTOCK_CACHE=${XDG_CACHE_HOME:-${HOME:-}/.cache}/penstock
    if ((EUID == 0)) || [[ ! -w ${HOME:-} || ! $PENSTOCK_CACHE =~ $plain ]]; then
      PENSTOCK_CACHE=/var/tmp/penstock-$EUID
    fi
  fi
  [[ $PENSTOCK_CACHE =~ $plain ]] ||
    die "PENSTOCK_CACHE must be an absolute path without spaces or special characters, not '$PENSTOCK_CACHE'"
  (umask 022 && mkdir -p "$PENSTOCK_CACHE")
  # Programs are run from here, and anyone can take a name in /var/tmp.
  [[ -O $PENSTOCK_CACHE && $(stat -c %u "$PENSTOCK_CACHE") == "$EUID" ]] ||
    die "$PENSTOCK_CACHE belongs to another user; set PENSTOCK_CACHE to a directory of your own"
  export PENSTOCK_CACHE
}

# download URL FILE
download() {
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --retry 3 --output "$2" "$1"
  elif command -v wget >/dev/null; then
    wget --quiet --output-document "$2" "$1"
  else
    die "install curl or wget, or put micromamba, mamba or conda on PATH"
  fi
}

# Installs the pinned micromamba as the file $1, if it matches the hash that its makers publish.
fetch_micromamba() (
  case $(uname -sm) in
    'Linux x86_64') url=$MICROMAMBA_RELEASES/$MICROMAMBA_VERSION/micromamba-linux-64 ;;
    'Linux aarch64') url=$MICROMAMBA_RELEASES/$MICROMAMBA_VERSION/micromamba-linux-aarch64 ;;
    *) die "penstock builds on Linux for x86_64 and aarch64, not on $(uname -sm)" ;;
  esac
  scratch=$(mktemp -d "$PENSTOCK_CACHE/download.XXXXXX") || exit
  trap 'rm -rf "$scratch"' EXIT

  say "fetching $url"
  download "$url" "$scratch/program" || die "could not fetch $url; put micromamba, mamba or conda on PATH"
  download "$url.sha256" "$scratch/hash" || die "could not fetch $url.sha256, so the download cannot be checked"
  expected=$(head -c 64 "$scratch/hash")
  actual=$(sha256sum <"$scratch/program" | head -c 64)
  [[ $actual == "$expected" ]] || die "the download has SHA-256 $actual, but $url.sha256 says $expected"

  chmod +x "$scratch/program"
  mkdir -p "$(dirname "$1")"
  mv "$scratch/program" "$1"
)

# Runs whichever conda-compatible installer there is with the given arguments.
run_installer() {
  local installer
  for installer in micromamba mamba conda; do
    if type -P "$installer" >/dev/null; then
      command "$installer" "$@"
      return
    fi
  done
  installer=$PENSTOCK_CACHE/micromamba-$MICROMAMBA_VERSION/micromamba
  [[ -x $installer ]] || fetch_micromamba "$installer" || return
  MAMBA_ROOT_PREFIX=$PENSTOCK_CACHE/mamba "$installer" "$@"
}

# Prints the packages that an environment file lists, one a line. They are passed as arguments because that is the
# only form in which all three installers can be told to ignore the user's other channels.
package_specs() {
  sed -n "/^dependencies:/,\$ { s/ *#.*//; s/^ *- *//p }" "$1" | sed "s/^sysroot_linux-64/sysroot_linux-$(conda_arch)/"
}

conda_arch() {
  if [[ $(uname -m) == x86_64 ]]; then echo 64; else uname -m; fi
}

# Sets ENV_PREFIX to the environment named $1, which is made on first use. "build" is environment.yml; any other is
# tools/env/NAME.yml, plus the Python packages of tools/env/NAME.txt if that exists. The prefix is named after its
# contents, so clones share it and an edit makes a new one.
ensure_env() {
  local name=$1 file=$ROOT/tools/env/$1.yml requirements=$ROOT/tools/env/$1.txt specs key
  [[ $name != build ]] || file=$ROOT/environment.yml
  open_cache
  mapfile -t specs < <(package_specs "$file")
  ((${#specs[@]} > 0)) || die "$file lists no packages"
  key=$({
    printf '%s\n' "${specs[@]}"
    [[ ! -f $requirements ]] || grep -v '^#' "$requirements"
  } | sha256sum | head -c 12)
  ENV_PREFIX=$PENSTOCK_CACHE/envs/$name-$key
  [[ ! -f $ENV_PREFIX/.complete ]] || return 0

  (
    umask 022
    mkdir -p "$PENSTOCK_CACHE/envs"
    exec 9>"$PENSTOCK_CACHE/envs/.lock"
    flock 9
    [[ ! -f $ENV_PREFIX/.complete ]] || exit 0
    say "installing the $name environment in $ENV_PREFIX"
    rm -rf "$ENV_PREFIX"
    run_installer create --yes --quiet --prefix "$ENV_PREFIX" --override-channels --channel conda-forge \
      "${specs[@]}" >&2 || die "could not install the $name environment"
    if [[ -f $requirements ]]; then
      "$ENV_PREFIX/bin/python" -I -m pip install --quiet --root-user-action ignore --requirement "$requirements" >&2 ||
        die "could not install the packages of $requirements"
    fi
    touch "$ENV_PREFIX/.complete"
  )
}

# Puts the environment named $1 first on PATH, and keeps the user's own Python and libpq settings out of it.
use_env() {
  ensure_env "$1"
  export PATH=$ENV_PREFIX/bin:$PATH PYTHONNOUSERSITE=1
  unset PYTHONHOME PYTHONPATH "${!PG@}"
}

# Exports PENSTOCK_SPARK_ENV for tools/services/spark.py. If Spark cannot be installed it is empty, and whatever needs
# Spark says so.
offer_spark() {
  PENSTOCK_SPARK_ENV=$(ensure_env spark && echo "$ENV_PREFIX") || true
  export PENSTOCK_SPARK_ENV
}

# Exports PENSTOCK_MYSQL_ENV for tools/services/mysql.py, in the same way.
offer_mysql() {
  PENSTOCK_MYSQL_ENV=$(ensure_env mysql && echo "$ENV_PREFIX") || true
  export PENSTOCK_MYSQL_ENV
}

# Exports PENSTOCK_S3_ENV for tools/services/clouds.py, in the same way.
offer_s3() {
  PENSTOCK_S3_ENV=$(ensure_env s3 && echo "$ENV_PREFIX") || true
  export PENSTOCK_S3_ENV
}

# Exports PENSTOCK_ODBC_ENV for tools/services/odbc.py, in the same way.
offer_odbc() {
  PENSTOCK_ODBC_ENV=$(ensure_env odbc && echo "$ENV_PREFIX") || true
  export PENSTOCK_ODBC_ENV
}

# Exports PENSTOCK_JAVA_ENV for tools/services/maven.py, in the same way.
offer_java() {
  PENSTOCK_JAVA_ENV=$(ensure_env java && echo "$ENV_PREFIX") || true
  export PENSTOCK_JAVA_ENV
}
