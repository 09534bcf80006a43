# Ships each merge's image to staging, then exactly that commit and image to production, once it is approved.
name: Ship
on:
  push:
    branches: [main]
permissions:
  contents: read
  pull-requests: write
  deployments: write
jobs:
  staging:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      # Build and push the image here.
      - id: staging
        uses: your-org/fairlead@v0
        with:
          images: registry.example/web=registry.example/web:${{ github.sha }}
          kubeconfig: ${{ secrets.KUBECONFIG }}
      # Reviewers read this step's summary before they approve the next job.
      - id: plan
        uses: your-org/fairlead@v0
        with:
          command: plan
          environment: production
          promote: ${{ steps.staging.outputs.result-file }}
          kubeconfig: ${{ secrets.PLAN_KUBECONFIG }}
      - run: mkdir proof && cp "$STAGING" proof/staging.json && cp "$PLAN" proof/plan.json
        env:
          STAGING: ${{ steps.staging.outputs.result-file }}
          PLAN: ${{ steps.plan.outputs.result-file }}
      - uses: actions/upload-artifact@v6
        with:
          name: proof
          path: proof
  production:
    needs: staging
    environment: production
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          name: proof
          path: proof
      - uses: your-org/fairlead@v0
        with:
          environment: production
          promote: proof/staging.json
          expect: proof/plan.json
          kubeconfig: ${{ secrets.KUBECONFIG }}
