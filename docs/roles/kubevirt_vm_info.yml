# A search without a namespace needs this rule in a ClusterRole.
# Optional: list on events lets a wait name a missing Secret, and adds recent warnings to a failure.
# List on nodes, in a ClusterRole, lets a summary tell whether a guest's node meets a new nodeSelector or affinity.
# Optional: list on pods, and get on pods/log and on VMIs, add console_log to a failed wait for a guest.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-vm-info
rules:
  # get reads by name, list by selector. Without watch, a wait polls.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get, list, watch]
  # The rest is only for summary. Without one of these, the task warns of what the summary lacks.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [list]
  - apiGroups: [instancetype.kubevirt.io]
    resources: [virtualmachineinstancetypes]
    verbs: [list]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [list]
