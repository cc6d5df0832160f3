apiVersion: v1
kind: ServiceAccount
metadata: {name: zkoperator, namespace: system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: zkoperator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: zkoperator}
subjects:
- {kind: ServiceAccount, name: zkoperator, namespace: system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: zkoperator, namespace: system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: zkoperator}
subjects:
- {kind: ServiceAccount, name: zkoperator, namespace: system}
