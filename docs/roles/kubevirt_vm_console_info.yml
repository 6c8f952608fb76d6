# Optional: get on secrets lets the task mask the values of the VM's Secrets where the guest prints them.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-vm-console-info
rules:
  # The VM tells a stopped guest from a missing one.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances, virtualmachines]
    verbs: [get]
  # These two are only for lines.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # Only for screenshot. Versions differ in which one they check, and the first also opens the screen over VNC.
  - apiGroups: [subresources.kubevirt.io]
    resources: [virtualmachineinstances/vnc, virtualmachineinstances/vnc/screenshot]
    verbs: [get]
