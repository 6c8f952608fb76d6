---
# Bind this in the appliance's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: appliance
rules:
  - apiGroups: [""]
    resources: [secrets, configmaps, persistentvolumeclaims]
    verbs: [get, create, patch]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get, create, patch, list, watch]
---
# Bind this in KubeVirt's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: appliance-sees-kubevirt
rules:
  - apiGroups: [kubevirt.io]
    resources: [kubevirts]
    verbs: [list, watch]
