#!/usr/bin/env bash
# Installs the pinned tools and the npm packages, builds, and runs the given command with all of them on its PATH.
# What is already done is skipped. It is a shell script because it runs before anything is installed.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

conda_client() {
  for client in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    command -v "$client" && return
  done
  cat >&2 <<'TEXT'
The tests and the demo run a real Kubernetes control plane, which is installed from conda-forge.
Install micromamba (https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html),
mamba or conda, and run this again.
TEXT
  return 1
}

# A prefix keeps a copy of the file that it was made from, written last, so an interrupted install starts over.
install_tools() {
  local file=$root/$1 prefix=$2 client
  cmp -s "$file" "$prefix/.installed" && return
  client=$(conda_client)
  echo "Installing the programs of $1 into $prefix" >&2
  rm -rf "$prefix"
  "$client" env create --yes --quiet --prefix "$prefix" --file "$file" >&2
  cp "$file" "$prefix/.installed"
}

install_packages() {
  # npm writes its own record of node_modules after the lock file.
  [[ -f node_modules/.package-lock.json && ! package-lock.json -nt node_modules/.package-lock.json ]] && return
  echo "Installing npm packages" >&2
  npm ci --no-audit --no-fund --loglevel=error
}

[[ -n ${FAIRLEAD_TOOLS:-} ]] || install_tools environment.yml "$root/.tools/current"
[[ -n ${FAIRLEAD_OLDEST_TOOLS:-} ]] || install_tools environment.oldest.yml "$root/.tools/oldest"
export PATH=${FAIRLEAD_TOOLS:-$root/.tools/current}/bin:$root/node_modules/.bin:$PATH

(
  cd "$root"
  install_packages
  npm run --silent build
) >&2
exec "$@"
