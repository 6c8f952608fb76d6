# The permissions follow the kinds in the task: list yours under resources. Namespaces,
# CustomResourceDefinitions and other cluster-wide kinds need the same verbs in a ClusterRole.
# Optional, for a wait: list on events adds recent warnings to a failure; list and watch on
# a workload's pods, VMs or VMIs name the one that holds it up.
# Optional: list and watch on a pool's VMs or a replica set's VMIs, to wait until they are gone;
# get on an owner that a manifest names, to see that it exists. Without them the task warns.
# Optional: get and watch on VMIs, and the Role of kubevirt_vm_migrate, let a wait see a storage migration through.
# label_selectors and delete_all need list when they stand in for a name.
# Optional: list on pods, and get on pods/log and on VMIs, add console_log to a failed wait for a guest.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-resource
rules:
  # update is only for force, and delete for state: absent. Without list and watch, a wait polls.
  - apiGroups: [""]
    resources: [configmaps, secrets, persistentvolumeclaims]
    verbs: [get, create, patch, update, delete, list, watch]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get, create, patch, update, delete, list, watch]
  # Only for status and conditions.
  - apiGroups: [example.org]
    resources: [nodeagents]
    verbs: [get]
  - apiGroups: [example.org]
    resources: [nodeagents/status]
    verbs: [patch]
  # Only to keep disks safe: to see who owns and uses them before a VM is deleted or gets a disk. Without these the task goes on, and warns.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes]
    verbs: [list]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinerestores, virtualmachinesnapshotcontents]
    verbs: [list]
  - apiGroups: [clone.kubevirt.io]
    resources: [virtualmachineclones]
    verbs: [list]
  # Only to delete a VM that owns a disk which something else uses. OpenShift also asks for delete to change an owner.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubevirt-resource
rules:
  # Only to wait for a PVC whose class binds on first use.
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get]
