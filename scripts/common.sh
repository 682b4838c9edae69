# shellcheck shell=bash
# What the scripts share. The Makefile runs them, from the project's root, and sets their variables.

set -euo pipefail
shopt -s inherit_errexit

# Debian keeps mariadbd in a folder that only root has on its PATH.
PATH=$PWD/target/venv/bin:$PATH:/usr/sbin:$PWD/target/actionlint/bin

say() { printf '==> %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

failed_checks=()

# check NAME COMMAND...: a failure waits for `conclude`, so that one run shows them all.
check() {
  say "$1"
  "${@:2}" || failed_checks+=("$1")
}

conclude() { ((${#failed_checks[@]} == 0)) || fail "$(printf '\n  failed: %s' "${failed_checks[@]}")"; }

has() { command -v "$1" >/dev/null; }

project_version() { sed -nE 's/^version = "(.*)"$/\1/p' Cargo.toml; }

# Prints the folder of each PostgreSQL server: only PG_CONFIG's if that is set, or else the PATH's and the packages'.
all_postgres_bindirs() {
  local candidates pg_config bindir
  if [[ -n ${PG_CONFIG:-} ]]; then
    "$PG_CONFIG" --bindir
    return
  fi
  mapfile -t candidates < <(printf '%s\n' /usr/lib/postgresql/*/bin/pg_config /usr/pgsql-*/bin/pg_config | sort -rV)
  # A client library brings a pg_config too, with no server beside it.
  for pg_config in pg_config "${candidates[@]}"; do
    if bindir=$("$pg_config" --bindir 2>/dev/null) && [[ -x $bindir/postgres ]]; then echo "$bindir"; fi
  done | awk '!seen[$0]++'
}

# Prints the folder of the PostgreSQL server to build for, or fails if there is none.
postgres_bindir() { all_postgres_bindirs | sed -n 1p | grep .; }

is_supported() { (($1 >= 14 && $1 <= 18)); }

postgres_major() { "$1/pg_config" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'; }

has_postgres_headers() { [[ -f $("$1/pg_config" --includedir-server)/postgres.h ]]; }

mariadb_bindir() { has mariadbd && dirname "$(command -v mariadbd)"; }

# MariaDB installs a mysqld too.
mysql_bindir() { has mysqld && [[ $(mysqld --version) != *MariaDB* ]] && dirname "$(command -v mysqld)"; }

# cargo_for BINDIR COMMAND [ARGUMENT...]: runs cargo on the workspace, with the extension set to that PostgreSQL.
# Cargo keeps pgrx's bindings for each major apart, and reuses them for as long as these variables stay the same.
cargo_for() {
  local bindir=$1 command=$2 major variables
  shift 2
  major=$(postgres_major "$bindir")
  is_supported "$major" || fail "PostgreSQL $major is not supported: set PG_CONFIG to one of 14 to 18"
  variables=("PGRX_PG_CONFIG_PATH=$bindir/pg_config")
  if grep -qx '#define HAVE_XLOCALE_H 1' "$("$bindir/pg_config" --includedir-server)/pg_config.h"; then
    variables+=("BINDGEN_EXTRA_CLANG_ARGS=-idirafter '$PWD/scripts/include' ${BINDGEN_EXTRA_CLANG_ARGS:-}")
  fi
  env "${variables[@]}" cargo "$command" --locked --workspace --features "query_audit_postgres/pg$major" "$@"
}

# Prints the PostgreSQL folders of PG_MAJORS or QUERY_AUDIT_TEST_SERVERS, or else the one to build for, if any.
postgres_bindirs() {
  local server major
  if [[ -n ${PG_MAJORS:-} ]]; then
    for major in $PG_MAJORS; do echo "/usr/lib/postgresql/$major/bin"; done
    return
  fi
  if [[ -z ${QUERY_AUDIT_TEST_SERVERS:-} ]]; then
    postgres_bindir || [[ -z ${PG_CONFIG:-} ]]
    return
  fi
  for server in $QUERY_AUDIT_TEST_SERVERS; do
    if [[ $server == postgres=* ]]; then echo "${server#*=}"; fi
  done
}
