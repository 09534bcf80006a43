resources:
  - ../../base
  - disruption-budget.yaml
replicas:
  - name: web
    count: 3
