# Optional: list and watch on datavolumes show an import's progress, and list on events adds
# recent warnings to a failed wait.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-vm-disk
rules:
  # patch is for a stopped machine, and for check mode. Without watch, a wait polls.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get, list, watch, patch]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [get, list, watch]
  # For a running machine.
  - apiGroups: [subresources.kubevirt.io]
    resources: [virtualmachines/addvolume, virtualmachines/removevolume]
    verbs: [update]
  # To see that the disk exists, and which of the two it is.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes]
    verbs: [get]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get]
