# A search without a namespace needs these rules in a ClusterRole.
# Optional: list on events lets a wait name a missing Secret, and adds recent warnings to a failure.
# Optional: list on pods, and get on pods/log and on VMIs, add console_log to a failed wait for a guest.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vmi-info
rules:
  # get reads by name, list by selector. Without watch, a wait polls.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [get, list, watch]
  # Only for guest_info.
  - apiGroups: [subresources.kubevirt.io]
    resources:
      - virtualmachineinstances/guestosinfo
      - virtualmachineinstances/userlist
      - virtualmachineinstances/filesystemlist
    verbs: [get]
