# Optional: list on events adds recent warnings to a failed wait. get on datavolumes.cdi.kubevirt.io lets the task
# refuse at once a disk that is filled only when its VM first starts.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-vm-export
rules:
  # Without list and watch, a wait polls.
  - apiGroups: [export.kubevirt.io]
    resources: [virtualmachineexports]
    verbs: [get, list, watch, create, delete]
  # The source, and the token that KubeVirt makes for the export.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, secrets]
    verbs: [get]
  # The export's server, and whether a guest or another pod uses the disk.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  # Only where KubeVirt's export proxy has no Ingress or Route. Kubernetes' versions differ in which verb they check.
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
  # Only for vm.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get]
  # Only for snapshot.
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinesnapshots, virtualmachinesnapshotcontents]
    verbs: [get]
