resources:
- bases/zkensemble.io_zkensembles.yaml
