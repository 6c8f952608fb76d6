# Optional: list on events adds recent warnings to a failed wait.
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
  # The rest is only for state: restored. delete removes this module's earlier restores.
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinerestores]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [get, list, watch]
  # To bring back a machine that was paused, or that its run strategy does not start.
  - apiGroups: [subresources.kubevirt.io]
    resources: [virtualmachines/start, virtualmachineinstances/pause]
    verbs: [update]
