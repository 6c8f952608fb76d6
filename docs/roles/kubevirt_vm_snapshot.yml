# Optional: list on events adds recent warnings to a failed wait.
# Optional: list on pods, and get on pods/log and on VMIs, add console_log to a failed wait for a guest.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-vm-snapshot
rules:
  # delete is only for keep_last and state: absent. Without watch, a wait polls.
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinesnapshots]
    verbs: [get, list, watch, create, delete]
  # The content tells whether a volume that was left out is a persistent one.
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinesnapshotcontents]
    verbs: [get]
  # patch is only for state: restored.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get, list, watch, patch]
  # list shows who needs a snapshot. The others, and the next two rules, are for state: restored.
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinerestores]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [get, list, watch]
  # To bring back a VM that was paused, or that its run strategy does not start.
  - apiGroups: [subresources.kubevirt.io]
    resources: [virtualmachines/start, virtualmachineinstances/pause]
    verbs: [update]
  # To see who needs a snapshot that is deleted, or a disk that a restore deletes. Without these the task warns and goes on.
  - apiGroups: [clone.kubevirt.io]
    resources: [virtualmachineclones]
    verbs: [list]
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  # list is for the same. get and patch keep a restored disk independent of its VM; without them the task warns.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, patch]
