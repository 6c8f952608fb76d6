# Optional: list on events, list on pods and get on pods/log add warnings and console_log to a failed wait.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-vm-credentials
rules:
  # list finds the other VMs that use a Secret, such as clones, before it is changed.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get, list, watch, patch]
  # What the running guest has. Without list and watch, a wait polls.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, patch]
  # Only for restart_if_required.
  - apiGroups: [subresources.kubevirt.io]
    resources: [virtualmachines/restart]
    verbs: [update]
