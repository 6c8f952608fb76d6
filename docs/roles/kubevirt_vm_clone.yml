# Optional: list on events and get on virtualmachinerestores add causes to a failed wait.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-vm-clone
rules:
  # The module deletes its VirtualMachineClone at the end. Without watch, a wait polls.
  - apiGroups: [clone.kubevirt.io]
    resources: [virtualmachineclones]
    verbs: [get, list, watch, create, delete]
  # The source and the new machine, which KubeVirt itself creates.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get]
  # To see whether the new disks still need the temporary snapshot.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get]
  # Only for a snapshot as the source.
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinesnapshots, virtualmachinesnapshotcontents]
    verbs: [get]
