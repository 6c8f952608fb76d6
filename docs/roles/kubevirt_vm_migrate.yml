# Optional: list on events adds recent warnings to a failed wait. get on nodes, in a ClusterRole,
# checks target_node beforehand, and is needed where a node's kubernetes.io/hostname label is not its name.
# List on nodes, and on pods for pod affinity, checks beforehand that some node can take the guest.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-vm-migrate
rules:
  # delete is only for state: cancelled. Without watch, a wait polls.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstancemigrations]
    verbs: [get, list, watch, create, delete]
  # Where the guest is and whether it can move; the VM tells a stopped VM from a missing one.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances, virtualmachines]
    verbs: [get]
