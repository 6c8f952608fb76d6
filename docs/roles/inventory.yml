# For an inventory file that names its namespaces. Without them, put these rules in a ClusterRole,
# or add list on namespaces there, and the inventory holds the namespaces that have this Role.
# Optional, on OpenShift: get on dnses.config.openshift.io discovers base_domain.
# Optional: get on namespaces gives a warning when the file names one that does not exist.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: inventory
rules:
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines, virtualmachineinstances]
    verbs: [list]
  # Not needed with use_service: false or network_name.
  - apiGroups: [""]
    resources: [services]
    verbs: [list]
  # Only for the SSH tunnel.
  - apiGroups: [subresources.kubevirt.io]
    resources: [virtualmachineinstances/portforward]
    verbs: [get]
  # Only for a tunnel whose credentials name the API server by another URL than the inventory's did.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [get]
