# Optional: list on events and get on virtualmachinerestores add causes to a failed wait.
# Optional: list on datavolumes.cdi.kubevirt.io and persistentvolumeclaims refuses at once a source whose disk is still empty.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-vm-clone
rules:
  # The module deletes its VirtualMachineClone at the end. Without watch, a wait polls.
  - apiGroups: [clone.kubevirt.io]
    resources: [virtualmachineclones]
    verbs: [get, list, watch, create, delete]
  # The source and the new VM, which KubeVirt itself creates. patch is only for KubeVirt 1.4 and 1.5.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get, patch]
  # To see whether the new disks still need the temporary snapshot. patch removes the marks of Argo CD and the like; without it the task warns.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, patch]
  # Only for a snapshot as the source.
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinesnapshots, virtualmachinesnapshotcontents]
    verbs: [get]
