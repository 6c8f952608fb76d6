# Optional: list on pods recognises a guest that was started before KubeVirt was upgraded to 1.7,
# and list on events adds recent warnings to a failed wait.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-vm-service
rules:
  # list and watch are for the wait for a load balancer, delete for state: absent.
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, patch, delete]
  # list is only needed before KubeVirt 1.7, to see that no other VM has the same host name.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get, list]
