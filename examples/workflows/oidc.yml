# Signs in to the cluster with GitHub's OIDC token, so that no credential is stored.
name: Deploy
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
  pull-requests: write
  deployments: write
  id-token: write
jobs:
  fairlead:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: your-org/fairlead@v0
        with:
          oidc-audience: clusters
          kubeconfig: |
            clusters:
              - name: staging
                cluster:
                  server: ${{ vars.STAGING_SERVER }}
                  certificate-authority-data: ${{ vars.STAGING_CA }}
            contexts:
              - { name: staging, context: { cluster: staging } }
