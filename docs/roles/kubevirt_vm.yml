# Optional: list on events, and get, list and watch on datavolumes.cdi.kubevirt.io, let a wait name a missing
# Secret or the importer's own error, and add recent warnings to a failure.
# Cloning a disk from another namespace needs the permission to do so there.
# Get on nodes, in a ClusterRole, tells whether the guest's node meets a new nodeSelector or affinity; without it, a rule
# that the guest was not placed under counts as pending. List on nodes, and on pods for pod affinity, checks a migration beforehand.
# Optional: list on pods, and get on pods/log and on VMIs, add console_log to a failed wait for a guest.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-vm
rules:
  # update is only for force, delete only for state: absent. Without list and watch, a wait polls.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get, list, watch, create, patch, update, delete]
  # For wait_for: ip, and for ip_address, node and pending_changes in the result. Without this rule the VirtualMachine's status decides.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [get, list, watch]
  # Only for the power states, restart_if_required, and starting a described VM under Manual or RerunOnFailure.
  # running and run_strategy need none of these.
  - apiGroups: [subresources.kubevirt.io]
    resources:
      - virtualmachines/start
      - virtualmachines/stop
      - virtualmachines/restart
      - virtualmachineinstances/pause
      - virtualmachineinstances/unpause
      - virtualmachineinstances/softreboot
    verbs: [update]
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
  # Only for template, in the template's namespace.
  - apiGroups: [template.openshift.io]
    resources: [templates]
    verbs: [get]
  - apiGroups: [template.kubevirt.io]
    resources: [virtualmachinetemplates]
    verbs: [get]
  # Only to warn when a VM loses a persistent TPM or EFI store that such a preference gave it.
  - apiGroups: [instancetype.kubevirt.io]
    resources: [virtualmachinepreferences]
    verbs: [get]
  # Only to tell what another instancetype or preference means for a running guest. It changes nothing.
  - apiGroups: [subresources.kubevirt.io]
    resources: [expand-vm-spec]
    verbs: [update]
  # Only for migrate_if_required, and for a wait to finish a storage migration that KubeVirt does not start.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstancemigrations]
    verbs: [get, list, watch, create]
