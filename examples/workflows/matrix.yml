# Plans each target in a job of its own, and merges the results into one comment.
name: Plan
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  targets:
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.render.outputs.matrix }}
    steps:
      - uses: actions/checkout@v6
      - id: render
        uses: your-org/fairlead@v0
        with:
          command: render
  plan:
    needs: targets
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.targets.outputs.matrix) }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - id: plan
        uses: your-org/fairlead@v0
        with:
          path: ${{ matrix.path }}
          target: ${{ matrix.target }}
          comment: false
          kubeconfig: ${{ secrets.KUBECONFIG }}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: result-${{ strategy.job-index }}
          path: ${{ steps.plan.outputs.result-file }}
          overwrite: true
  report:
    needs: [targets, plan]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: result-*
          path: results
      - uses: your-org/fairlead@v0
        with:
          command: report
          results: results/**/*.json
          matrix: ${{ needs.targets.outputs.matrix }}
