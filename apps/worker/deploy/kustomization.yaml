resources: [resources.yaml]
# Its name changes with its content, which restarts the worker.
configMapGenerator:
  - { name: fairlead-worker, files: [worker.yaml] }
