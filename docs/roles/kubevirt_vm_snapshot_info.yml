# A search without a namespace needs this rule in a ClusterRole.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-vm-snapshot-info
rules:
  # The content tells whether a volume that was left out is a persistent one.
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinesnapshots, virtualmachinesnapshotcontents]
    verbs: [get, list]
