# What the cases of edits.yml need in their namespace, and last the VM that each starts from.
- apiVersion: instancetype.kubevirt.io/v1beta1
  kind: VirtualMachineInstancetype
  metadata: {name: small}
  spec: {cpu: {guest: 1}, memory: {guest: 1Gi}}
- apiVersion: instancetype.kubevirt.io/v1beta1
  kind: VirtualMachineInstancetype
  metadata: {name: medium}
  spec: {cpu: {guest: 2}, memory: {guest: 2Gi}}
- apiVersion: instancetype.kubevirt.io/v1beta1
  kind: VirtualMachineInstancetype
  metadata: {name: large}
  spec: {cpu: {guest: 4}, memory: {guest: 4Gi}}
- apiVersion: instancetype.kubevirt.io/v1beta1
  kind: VirtualMachineInstancetype
  metadata: {name: overcommitted}
  spec: {cpu: {guest: 4}, memory: {guest: 4Gi, overcommitPercent: 50}}
- apiVersion: instancetype.kubevirt.io/v1beta1
  kind: VirtualMachinePreference
  metadata: {name: virtio}
  spec: {devices: {preferredInterfaceModel: virtio}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: iso}
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
- apiVersion: kubevirt.io/v1
  kind: VirtualMachine
  spec:
    runStrategy: Always
    template:
      spec:
        terminationGracePeriodSeconds: 0
        domain:
          cpu: {sockets: 2}
          memory: {guest: 2Gi}
          devices:
            disks: [{name: root, disk: {bus: virtio}}]
            interfaces: [{name: default, masquerade: {}}]
        networks: [{name: default, pod: {}}]
        volumes: [{name: root, containerDisk: {image: quay.io/kubevirt/cirros-container-disk-demo}}]
