# Optional: list on events adds recent warnings to a failed wait.
# The task reads the KubeVirt resource and storage profiles, which KubeVirt and CDI allow to every user.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-vm-disk
rules:
  # patch is for everything but hot-plug, and for check mode. Without watch, a wait polls.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get, list, watch, patch]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [get, list, watch]
  # For a running VM. The last two are only for a volume that the VM's spec has, or lacks, and that KubeVirt has not passed on.
  - apiGroups: [subresources.kubevirt.io]
    resources:
      - virtualmachines/addvolume
      - virtualmachines/removevolume
      - virtualmachineinstances/addvolume
      - virtualmachineinstances/removevolume
    verbs: [update]
  # get is enough to attach a disk that exists. The rest is for size, storage_class_name, cdi_source and delete_data.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, patch, delete]
  # Only to move the disk of a running guest. list is enough where KubeVirt starts the migration by itself.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstancemigrations]
    verbs: [get, list, watch, create, delete]
  # Only to see who else uses a disk, and whether a restore has replaced it. Without these the task goes on, and warns.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinerestores, virtualmachinesnapshotcontents]
    verbs: [list]
  - apiGroups: [clone.kubevirt.io]
    resources: [virtualmachineclones]
    verbs: [list]
  # Only to see whether a disk that is to be deleted is a published image.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datasources]
    verbs: [list]
