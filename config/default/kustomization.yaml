namespace: zkensemble-system
resources:
- namespace.yaml
- ../crd
- ../rbac
- ../manager
