# Optional: get on secrets lets the task mask the values of the VM's Secrets where the guest prints them.
# With list and watch on VMIs, it sees a guest start without polling.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-vm-console
rules:
  # The VM tells a stopped guest from a missing one.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances, virtualmachines]
    verbs: [get]
  - apiGroups: [subresources.kubevirt.io]
    resources: [virtualmachineinstances/console]
    verbs: [get]
