name: Fairlead
description: Shows on a pull request what a merge will do to every Kubernetes cluster, then does exactly that.
branding:
  icon: anchor
  color: blue

inputs:
  command:
    description: >-
      render, plan, apply, rollback, resume, pause, promote, abort, destroy, releases, validate, graph,
      drift, unlock, migrate or report.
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
  oidc-audience:
    description: "Contexts of `kubeconfig` with no credentials sign in with the job's OIDC token, for this audience."
  github-token:
    description: Reads pull requests, and writes comments and deployments.
    default: ${{ github.token }}
  args:
    description: One NAME=VALUE a line. Values are read as YAML.
  images:
    description: One NAME=REF a line. NAME is an image without its tag.
  update-images:
    description: Gives each image that has a versionFilter the highest tag that the filter admits.
    default: "false"
  deploy-mode:
    description: "full-deploy, or poke-images to change only the images of the last release. Default: full-deploy."
  promote:
    description: The result file of an apply. Its commit and images are used in place of the checkout's.
  expect:
    description: The result file of a plan. An apply refuses any change that it does not show.
  include-tags:
    description: Only steps with one of these tags or names, separated by commas or lines.
  exclude-tags:
    description: No steps with one of these tags or names.
  include-deployment-dirs:
    description: Only steps whose source is in one of these folders of the project.
  exclude-deployment-dirs:
    description: No steps whose source is in one of these folders.
  affected-only:
    description: On a pull request, skip the targets that it cannot change.
    default: "true"
  max-parallel:
    description: "How many targets are written to at once. Default: 64."
  base:
    description: A commit that still has removed targets. With destroy, they are destroyed, and no others.
  preview:
    description: Applies each project's preview template for the pull request, and destroys it when that closes.
    default: "false"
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
  comment:
    description: Whether to write comments and the drift issue. Turn it off in jobs that feed a report.
    default: "true"
  comment-key:
    description: Jobs with different keys keep different comments.
    default: ${{ toJSON(matrix) }}
  html:
    description: A file to write the whole report to, as one self-contained page.
  results:
    description: For report, the result files to merge. One path or glob pattern a line.
  matrix:
    description: For report, the matrix output that started the jobs. It fails if a job left no result.

outputs:
  changed:
    description: "`true` when something would be written, or was; otherwise `false`."
  result-file:
    description: The path of the result, as the JSON that the CLI prints with `--json`.
  matrix:
    description: For strategy.matrix, a name, path, target and environment for each target. A plan leaves out those that need nothing.

runs:
  using: node24
  main: actions/fairlead/dist/main.mjs
