# The programs that the tests and the demo run. `npm test` installs them into .tools/current.
name: fairlead
channels: [conda-forge, nodefaults]
dependencies:
  - nodejs=24.13.0
  - bun=1.3.11
  - deno=2.8.0
  - etcd=3.4.16
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - kubernetes-helm=4.2.0
  - kustomize=5.8.1
  - opentofu=1.11.5
  - terraform-provider-random=3.9.0
  - terraform-provider-local=2.9.0
  - terraform-provider-aws=6.46.0
  - act=0.2.87
  - actionlint=1.7.12
  - flux=2.8.8
  - time=1.10
  - openssl=3.6.5
  - go-sops=3.13.1
  - vault=2.0.1
  - minio-server=2025.01.20.14.49.07
  - moto=5.1.22
  - prometheus=2.34.0
  - postgresql=18.1
