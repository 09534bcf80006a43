# The oldest versions that Fairlead supports. `npm test` installs them into .tools/oldest.
name: fairlead-oldest
channels: [conda-forge, nodefaults]
dependencies:
  - nodejs=20.19.6
  - kubernetes-helm=3.19.0
