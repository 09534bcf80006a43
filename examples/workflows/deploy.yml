# Comments on each pull request with its plan, and applies it on the merge.
name: Deploy
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
  pull-requests: write
  deployments: write
concurrency:
  group: deploy-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}
jobs:
  fairlead:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: your-org/fairlead@v0
        with:
          kubeconfig: ${{ secrets.KUBECONFIG }}
