resources:
- bases/zkensemble.io_zkensembles.yaml
- bases/zkensemble.io_zkbackups.yaml
- bases/zkensemble.io_zkrecoveries.yaml
