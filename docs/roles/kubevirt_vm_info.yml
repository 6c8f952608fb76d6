# A search without a namespace needs this rule in a ClusterRole.
# Optional: list on events adds recent warnings to a failed wait.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-vm-info
rules:
  # get reads by name, list by selector. Without watch, a wait polls.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get, list, watch]
