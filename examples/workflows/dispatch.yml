# Runs a command from the Actions tab, such as a rollback.
name: Operate
on:
  workflow_dispatch:
    inputs:
      command:
        description: What to do
        type: choice
        options: [plan, apply, releases, rollback, resume, pause, promote, abort, destroy]
      target:
        description: A regular expression for whole target names
        required: true
        default: staging
      args:
        description: Overrides of the project's args, as name=value
      revision:
        description: The revision that a rollback restores (default, the one before)
permissions:
  contents: read
  deployments: write
jobs:
  fairlead:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: your-org/fairlead@v0
        with:
          command: ${{ inputs.command }}
          target: ${{ inputs.target }}
          args: ${{ inputs.args }}
          revision: ${{ inputs.revision }}
          kubeconfig: ${{ secrets.KUBECONFIG }}
