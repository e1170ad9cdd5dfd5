#!/usr/bin/env bash
# Deploys the site.
set -euo pipefail

readonly TARGET="web1"
RETRIES=3 # before giving up

# Prints to standard error.
log::warn() {
  echo "$*" >&2
}

function usage {
  cat <<EOF
# not a comment
}
EOF
}

# Runs in a subshell.
function build-site() (
  cd site && make
) >build.log 2>&1

up() { start; }; down() { stop; }

if ! command -v realpath >/dev/null; then
  realpath() { readlink -f "$1"; }
fi

build-site "$@"
