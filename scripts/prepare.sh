#!/bin/sh
# Builds the CLI and the worker when npm packs this repository or installs it from git.
set -eu
set -- --workspace apps/cli --workspace apps/worker

# For a global install from git, npm installs the clone itself globally in place of its dependencies.
if [ "${npm_config_global:-}" = true ] && [ ! -d node_modules ]; then
  if [ "${npm_config_install_links:-}" != true ]; then
    echo "Add --install-links to a global install from git, or npm leaves only a link to its temporary clone." >&2
    exit 1
  fi
  npm ci --global=false --ignore-scripts --include=dev --no-audit --no-fund --include-workspace-root "$@"
fi
npm run build --global=false "$@"
