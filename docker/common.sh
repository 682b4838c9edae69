# shellcheck shell=bash
# What the scripts in an image share.
#
# The official entrypoints start their server by name, so a wrapper of that name in /usr/local/bin gets every start,
# whatever the CMD and whatever is mounted. It runs after the init scripts, and so sees the settings that they made.

set -euo pipefail

home=/opt/query-audit

# Prints the mounted configuration, if there is one. A folder counts too: that is what Docker makes of a
# mistyped path, and the server then reports it.
mounted_configuration() {
  local path
  for path in /etc/query_audit.toml /etc/query_audit/query_audit.toml /query_audit.toml; do
    if [[ -e $path ]]; then
      echo "$path"
      return
    fi
  done
  return 1
}

# Prints the folder of the server's real programs.
server_bin() { readlink "$home/server-bin"; }

# wrap_server PROGRAM: notes where that is, and checks that the command and the library can run on this base.
wrap_server() {
  local program
  program=$(readlink -f "$(command -v "$1")")
  ln -s "${program%/*}" "$home/server-bin"
  # The checkout's umask is not the server's concern.
  chmod -R a+rX "$home"
  "$home/bin/query-audit" --version
  if ldd "$home"/lib/*/query_audit.so 2>&1 | grep 'not found'; then return 1; fi
  wrap query-audit query-audit
}

# wrap NAME WRAPPER
wrap() {
  ln -s "$home/$2" "/usr/local/bin/$1"
  hash -r
  [[ $(command -v "$1") == "/usr/local/bin/$1" ]] || { echo "the base's PATH hides /usr/local/bin/$1" >&2 && return 1; }
}
