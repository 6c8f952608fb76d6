# Optional: with list and watch on VMIs, a wait does not poll. list on pods and get on pods/log add console_log to a failed wait.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-vm-guest-info
rules:
  # The VM tells a stopped guest from a missing one.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances, virtualmachines]
    verbs: [get]
  - apiGroups: [subresources.kubevirt.io]
    resources: [virtualmachineinstances/guestosinfo, virtualmachineinstances/userlist, virtualmachineinstances/filesystemlist]
    verbs: [get]
