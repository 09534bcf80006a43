url: https://fairlead.example.com
deployments:
  - name: shop
    sourceRef: { kind: GitRepository, name: acme/shop, branch: main }
    path: deploy
    targetPattern: "prod-.*"
    interval: 5m
