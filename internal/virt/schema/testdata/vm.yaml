---
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata:
  name: web
  namespace: shop
  labels: {app: web, tier: 1}
spec:
  runStrategy: Always
  dataVolumeTemplates:
    - metadata: {name: web-root}
      spec:
        source:
          pvc: {namespace: images, name: fedora}
        storage:
          accessModes: [ReadWriteOnce]
          resources:
            requests: {storage: 30Gi}
  template:
    metadata:
      labels: {app: web}
    spec:
      domain:
        cpu: {cores: "2"}
        memory: {guest: 2048Mi}
        devices:
          disks:
            - {name: root, bootOrder: 1, disk: {bus: virtio}}
            - {name: init, disk: {bus: virtio, readonly: false}}
          interfaces:
            - {name: default, masquerade: {}}
            - {name: lan, bridge: {}, macAddress: "02:00:00:aa:00:01"}
      networks:
        - {name: default, pod: {}}
        - {name: lan, multus: {networkName: lan}}
      volumes:
        - {name: root, dataVolume: {name: web-root}}
        - name: init
          cloudInitNoCloud:
            userData:
              user: fedora
              packages: [nginx]
