# Keeps one issue open for as long as a cluster differs from its last release.
name: Drift
on:
  schedule:
    - cron: "17 * * * *"
permissions:
  contents: read
  issues: write
concurrency: drift
jobs:
  drift:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: your-org/fairlead@v0
        with:
          command: drift
          kubeconfig: ${{ secrets.KUBECONFIG }}
