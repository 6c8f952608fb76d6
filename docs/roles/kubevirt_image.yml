# Optional: list and watch on events, and get on pods, add causes to a failed wait.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-image
rules:
  # Without watch, a wait polls.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datasources]
    verbs: [get, list, watch, create, patch]
  # delete is only for keep_last. patch, here and on PVCs, changes the labels or size of a version that exists.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, patch]
  # The source, and whether a guest uses it or a version that is pruned.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get, list]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [list]
  # Only for a snapshot as the source.
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinesnapshots, virtualmachinesnapshotcontents]
    verbs: [get]
  # The rest shows who else uses a version that keep_last would delete. Without it the task warns and goes on.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinerestores]
    verbs: [list]
  - apiGroups: [clone.kubevirt.io]
    resources: [virtualmachineclones]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubevirt-image
rules:
  # Only for keep_last: other namespaces may still be cloning a version. Without it the task warns and goes on.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes, datasources]
    verbs: [list]
