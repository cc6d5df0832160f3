resources:
- manager.yaml
configurations:
- images.yaml
