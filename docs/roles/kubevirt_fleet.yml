# Optional: list on events, and list and watch on datavolumes.cdi.kubevirt.io, add recent warnings and the importer's
# own error to a failed wait. Bind the Role in each namespace of the fleet; all_namespaces needs its rules cluster-wide.
# Optional: list on pods, and get on pods/log and on VMIs, add console_log to a failed wait for a guest.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-fleet
rules:
  # A selector needs only get, list and watch, and patch for state: patched. update is only for force, delete only for state: absent.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get, list, watch, create, patch, update, delete]
  # For started_before, migrations, wait_for: ip, and the addresses and nodes in the result.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [get, list, watch]
  # Only for the power states, restart_if_required and on_unmigratable: stop.
  - apiGroups: [subresources.kubevirt.io]
    resources:
      - virtualmachines/start
      - virtualmachines/stop
      - virtualmachines/restart
      - virtualmachineinstances/pause
      - virtualmachineinstances/unpause
      - virtualmachineinstances/softreboot
    verbs: [update]
  # Only to tell what another instancetype or preference means for a running guest. It changes nothing.
  - apiGroups: [subresources.kubevirt.io]
    resources: [expand-vm-spec]
    verbs: [update]
  # Only for state: migrated and migrate_if_required.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstancemigrations]
    verbs: [get, list, watch, create]
  # Only to keep disks safe: to see who owns and uses them before a VM is deleted or gets a disk. Without these the task goes on, and warns.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes]
    verbs: [list]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, pods]
    verbs: [list]
  - apiGroups: [snapshot.kubevirt.io]
    resources: [virtualmachinerestores, virtualmachinesnapshotcontents]
    verbs: [list]
  - apiGroups: [clone.kubevirt.io]
    resources: [virtualmachineclones]
    verbs: [list]
  # Only to remove a disk with state: absent, or to delete a VM that owns a disk which something else uses.
  # OpenShift also asks for delete to change an owner.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, patch]
---
# Only for source_node. Without it, the task warns that it cannot tell whether the node exists and is cordoned.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubevirt-fleet
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
