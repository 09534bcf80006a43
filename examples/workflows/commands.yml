# Plans and applies as deploy.yml does, and obeys comments such as `/fairlead rollback`.
name: Deploy
on:
  pull_request:
    types: [opened, reopened, synchronize, labeled, unlabeled]
  merge_group:
  push:
    branches: [main]
  issue_comment:
    types: [created]
permissions:
  contents: read
  pull-requests: write
  deployments: write
jobs:
  fairlead:
    if: github.event_name != 'issue_comment' || startsWith(github.event.comment.body, '/fairlead')
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2
      - uses: your-org/fairlead@v0
        with:
          kubeconfig: ${{ secrets.KUBECONFIG }}
          html: ${{ runner.temp }}/fairlead.html
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: report
          path: ${{ runner.temp }}/fairlead.html
