# Gives each pull request an environment of its own, until it closes.
name: Preview
on:
  pull_request:
    types: [opened, reopened, synchronize, closed]
permissions:
  contents: read
  pull-requests: write
  deployments: write
concurrency: preview-${{ github.event.number }}
jobs:
  preview:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: your-org/fairlead@v0
        with:
          preview: true
          kubeconfig: ${{ secrets.PREVIEW_KUBECONFIG }}
