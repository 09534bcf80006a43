modules:
  app:
    configs:
      default: { registry: registry.example }
  network:
    configs:
      default:
        ingress: { className: nginx }
  postgres:
    configs:
      default: { version: "17", size: 5 }
  cache:
    path: ../modules/cache.ts
    version: 1.0.0
    configs:
      default: { memoryMiB: 64 }
      large: { projectSelector: [orders], memoryMiB: 256 }
