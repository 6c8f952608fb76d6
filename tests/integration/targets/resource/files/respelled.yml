---
apiVersion: kubevirt.io/v1
kind: VirtualMachineInstance
metadata: {name: bare}
spec:
  domain:
    memory: {guest: 0.125Gi}
    devices:
      disks: [{name: root}]
  volumes:
    - {name: root, containerDisk: {image: "quay.io/kubevirt/cirros-container-disk-demo"}}
    - {name: scratch, emptyDisk: {capacity: 1024Mi}}
---
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata: {name: respelled}
spec:
  runStrategy: Halted
  dataVolumeTemplates:
    - metadata: {name: templated}
      spec:
        source: {blank: {}}
        storage: {resources: {requests: {storage: 1024Mi}}}
  template:
    spec:
      domain:
        memory: {guest: 5120Mi}
        devices: {}
      volumes: [{name: root, dataVolume: {name: templated}}]
---
apiVersion: cdi.kubevirt.io/v1beta1
kind: DataVolume
metadata: {name: respelled}
spec:
  source: {blank: {}}
  storage: {resources: {requests: {storage: 1024Mi}}}
