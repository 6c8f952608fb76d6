# What installing KubeVirt leaves in a cluster.
apiVersion: v1
kind: Namespace
metadata:
  name: kubevirt
---
apiVersion: kubevirt.io/v1
kind: KubeVirt
metadata:
  name: kubevirt
  namespace: kubevirt
spec:
  configuration: {}
status:
  phase: Deployed
  observedGeneration: 1
  operatorVersion: v1.9.0
  observedKubeVirtVersion: v1.9.0
  targetKubeVirtVersion: v1.9.0
  defaultArchitecture: amd64
  conditions:
    - {type: Available, status: "True", reason: AllComponentsReady, message: All components are ready.}
    - {type: Progressing, status: "False", reason: AllComponentsReady, message: All components are ready.}
    - {type: Degraded, status: "False", reason: AllComponentsReady, message: All components are ready.}
    - {type: Created, status: "True", reason: AllResourcesCreated, message: All resources were created.}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubevirt.io:view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [kubevirt.io, instancetype.kubevirt.io, snapshot.kubevirt.io, clone.kubevirt.io, export.kubevirt.io, pool.kubevirt.io]
    resources: ["*"]
    verbs: [get, list, watch]
  - apiGroups: [subresources.kubevirt.io]
    resources:
      - virtualmachines/expand-spec
      - virtualmachineinstances/guestosinfo
      - virtualmachineinstances/userlist
      - virtualmachineinstances/filesystemlist
    verbs: [get]
  - apiGroups: [subresources.kubevirt.io]
    resources: [expand-vm-spec]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubevirt.io:edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines, virtualmachineinstances, virtualmachineinstancepresets, virtualmachineinstancereplicasets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [instancetype.kubevirt.io, snapshot.kubevirt.io, clone.kubevirt.io, export.kubevirt.io, pool.kubevirt.io]
    resources: ["*"]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [subresources.kubevirt.io]
    resources:
      - virtualmachines/portforward
      - virtualmachineinstances/portforward
      - virtualmachineinstances/console
      - virtualmachineinstances/vnc
      - virtualmachineinstances/vnc/screenshot
    verbs: [get]
  - apiGroups: [subresources.kubevirt.io]
    resources:
      - virtualmachines/start
      - virtualmachines/stop
      - virtualmachines/restart
      - virtualmachines/addvolume
      - virtualmachines/removevolume
      - virtualmachineinstances/pause
      - virtualmachineinstances/unpause
      - virtualmachineinstances/softreboot
      - virtualmachineinstances/reset
      - virtualmachineinstances/addvolume
      - virtualmachineinstances/removevolume
    verbs: [update]
---
# Namespace admins do not get this one: it has to be bound.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubevirt.io:migrate
rules:
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstancemigrations]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [subresources.kubevirt.io]
    resources: [virtualmachines/migrate]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubevirt.io:default
rules:
  - apiGroups: [kubevirt.io]
    resources: [kubevirts]
    verbs: [get, list]
  - apiGroups: [subresources.kubevirt.io]
    resources: [version]
    verbs: [get, list]
  - apiGroups: [instancetype.kubevirt.io]
    resources: [virtualmachineclusterinstancetypes, virtualmachineclusterpreferences]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubevirt.io:default
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "kubevirt.io:default"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
apiVersion: instancetype.kubevirt.io/v1beta1
kind: VirtualMachineClusterInstancetype
metadata:
  name: u1.small
spec:
  cpu: {guest: 1}
  memory: {guest: 2Gi}
---
apiVersion: instancetype.kubevirt.io/v1beta1
kind: VirtualMachineClusterInstancetype
metadata:
  name: u1.medium
spec:
  cpu: {guest: 1}
  memory: {guest: 4Gi}
---
apiVersion: instancetype.kubevirt.io/v1beta1
kind: VirtualMachineClusterInstancetype
metadata:
  name: u1.large
spec:
  cpu: {guest: 2}
  memory: {guest: 8Gi}
---
apiVersion: instancetype.kubevirt.io/v1beta1
kind: VirtualMachineClusterPreference
metadata:
  name: fedora
spec:
  devices: {preferredDiskBus: virtio, preferredInterfaceModel: virtio}
