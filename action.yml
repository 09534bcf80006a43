name: Fairlead
description: Shows on a pull request what a merge will do to every Kubernetes cluster, then does exactly that.
branding:
  icon: anchor
  color: blue

inputs:
  command:
    description: >-
      render, plan, apply, rollback, resume, destroy, releases, validate, drift, unlock or migrate.
      Default: apply on a push to the default branch, and plan on any other event.
  path:
    description: A folder of the checkout. Every project at or below it takes part.
    default: "."
  target:
    description: "A regular expression for whole target names. Default: all targets."
  environment:
    description: >-
      The job's GitHub environment. The job then touches only the targets that name it.
      A target that names an environment is written to by no other job.
  kubeconfig:
    description: "A kubeconfig's content. Default: the files that kubectl would read."
  github-token:
    description: Reads pull requests, and writes comments and deployments.
    default: ${{ github.token }}
  args:
    description: One NAME=VALUE a line. Values are read as YAML.
  images:
    description: One NAME=REF a line. NAME is an image without its tag.
  revision:
    description: "For rollback, the revision to restore. Default: the previous succeeded release."
  wait:
    description: Whether to wait for hooks and readiness.
    default: "true"
  timeout:
    description: "How long each target may wait, as in 90s or 10m. Default: 5m."
  allow-delete:
    description: Approves deletions that take data with them, and mass deletions.
    default: "false"
  lock-ttl:
    description: "How long the lock of a killed run lasts. Default: 60s."
  full:
    description: Dry-runs every resource, even those that the last release shows to be unchanged.
    default: "false"

outputs:
  changed:
    description: "`true` when something would be written, or was; otherwise `false`."
  result-file:
    description: The path of the result, as the JSON that the CLI prints with `--json`.

runs:
  using: node24
  main: actions/fairlead/dist/main.mjs
