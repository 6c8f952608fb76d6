# A clone from another namespace also needs create on datavolumes/source (cdi.kubevirt.io) there.
# Optional: list and watch on events let a wait see an import that keeps failing, and add recent warnings to a failure.
# Optional: get, list and watch on pods name the pod that holds a deleted PVC.
# With delete too, a wait removes the finished launcher pod that a migration has left on it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-pvc
rules:
  # create is only for plain PVCs. Without list and watch, a wait polls.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, delete]
  # Only for cdi_source, and to delete a PVC that has a DataVolume.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes]
    verbs: [get, list, watch, create, patch, delete]
  # Only for state: absent, which refuses a PVC that a VM uses. Not needed where KubeVirt is not installed.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines, virtualmachineinstances]
    verbs: [list]
  # Only for state: absent, to see the other users of a PVC. Without these the task goes on, and warns.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinerestores]
    verbs: [list]
  - apiGroups: [clone.kubevirt.io]
    resources: [virtualmachineclones]
    verbs: [list]
  # Only to see whether a disk that is to be deleted is a published image.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datasources]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubevirt-pvc
rules:
  # Tells a wait that a plain PVC binds on first use. Its events tell that too.
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get]
