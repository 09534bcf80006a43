const ACTION = "your-org/fairlead@v0";

function job(path: string, inputs: string[]): string {
  const lines = [...(path === "." ? [] : [`path: ${JSON.stringify(path)}`]), ...inputs];
  return `jobs:
  fairlead:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: ${ACTION}
        with:
${lines.map((line) => `          ${line}\n`).join("")}`;
}

export function deployWorkflow(path: string, branch: string): string {
  const kubeconfig =
    "kubeconfig: ${{ github.event_name == 'push' && secrets.KUBECONFIG || secrets.PLAN_KUBECONFIG || secrets.KUBECONFIG }}";
  return `# Comments on each pull request with its plan, and applies it on the merge.
name: Deploy
on:
  pull_request:
  merge_group:
  push:
    branches: [${JSON.stringify(branch)}]
permissions:
  contents: read
  pull-requests: write
  deployments: write
concurrency:
  group: \${{ github.workflow }}-\${{ github.ref }}
  cancel-in-progress: \${{ github.event_name == 'pull_request' }}
${job(path, [kubeconfig])}`;
}

export function dispatchWorkflow(path: string): string {
  const inputs = ["command", "target", "revision"].map((name) => `${name}: \${{ inputs.${name} }}`);
  return `# Rolls back, resumes or inspects targets from the Actions tab.
name: Operate
on:
  workflow_dispatch:
    inputs:
      command:
        type: choice
        options: [plan, apply, rollback, resume, pause, promote, abort, drift, releases]
      target:
        description: A regular expression for whole target names
        required: true
      revision:
        description: For rollback. Default is the previous succeeded release
permissions:
  contents: read
  pull-requests: write
  deployments: write
${job(path, [...inputs, "kubeconfig: ${{ secrets.KUBECONFIG }}"])}`;
}
