# Edits of a running VM. Each case starts vm.yml with the patch `start`, and then takes its steps in turn. A step is a
# merge patch of the VM's spec, or `migrate`. A case with `since` is left out on older versions.
# What real KubeVirt did is in v*.yml; docs/contributing/real-cluster.md says how to record it.
sockets:
  steps:
    - template: {spec: {domain: {cpu: {sockets: 3}}}}
    - template: {spec: {domain: {cpu: {sockets: 4}}}}
    - migrate
    - migrate
    - template: {spec: {domain: {cpu: {sockets: 2}}}}
too-many-sockets:
  steps:
    - template: {spec: {domain: {cpu: {sockets: 9}}}}
first-sockets:
  start: {template: {spec: {domain: {cpu: null}}}}
  steps:
    - template: {spec: {domain: {cpu: {sockets: 2}}}}
sockets-beside-cores:
  start: {template: {spec: {domain: {cpu: {sockets: null, cores: 2}}}}}
  steps:
    - template: {spec: {domain: {cpu: {sockets: 2}}}}
memory:
  steps:
    - template: {spec: {domain: {memory: {guest: 3Gi}}}}
    - migrate
    - template: {spec: {domain: {memory: {guest: 1Gi}}}}
small-guest:
  start: {template: {spec: {domain: {memory: {guest: 512Mi}}}}}
  steps:
    - template: {spec: {domain: {memory: {guest: 1Gi}}}}
immovable:
  start: {template: {spec: {networks: null, domain: {devices: {interfaces: null}}}}}
  steps:
    - template: {spec: {domain: {cpu: {sockets: 3}}}}
    - template: {spec: {domain: {memory: {guest: 3Gi}}}}
undo:
  steps:
    - template: {spec: {hostname: other, domain: {cpu: {cores: 2}}}}
    - template: {spec: {hostname: null}}
    - template: {spec: {domain: {cpu: {cores: null}}}}
removal:
  start: {template: {spec: {hostname: first}}}
  steps:
    - template: {spec: {hostname: null}}
placement:
  steps:
    - template: {spec: {nodeSelector: {kubernetes.io/os: linux}}}
    - template: {spec: {nodeSelector: {example.org/rack: none}}}
labels:
  steps:
    - template: {metadata: {labels: {tier: web}}}
larger-instancetype:
  start: &sized
    instancetype: {kind: VirtualMachineInstancetype, name: medium}
    template: {spec: {domain: {cpu: null, memory: null}}}
  steps:
    - instancetype: {name: large, revisionName: null}
    - migrate
smaller-instancetype:
  start: *sized
  steps:
    - instancetype: {name: small, revisionName: null}
other-series:
  start: *sized
  steps:
    - instancetype: {name: overcommitted, revisionName: null}
nic:
  steps:
    - &office
      template:
        spec:
          networks: [{name: default, pod: {}}, {name: office, multus: {networkName: office}}]
          domain: {devices: {interfaces: [{name: default, masquerade: {}}, {name: office, bridge: {}}]}}
    - migrate
    - template: {spec: {domain: {devices: {interfaces: [{name: default, masquerade: {}}, {name: office, bridge: {}, state: absent}]}}}}
    - migrate
other-network:
  start: *office
  steps:
    - template: {spec: {networks: [{name: default, pod: {}}, {name: office, multus: {networkName: lab}}]}}
    - migrate
undone-resize:
  steps:
    - template: {spec: {domain: {cpu: {sockets: 3}}}}
    - template: {spec: {domain: {cpu: {sockets: 2}}}}
    - migrate
preferred-nic:
  start: {preference: {kind: VirtualMachinePreference, name: virtio}}
  steps: [*office]
link-state:
  steps:
    - template: {spec: {domain: {devices: {interfaces: [{name: default, masquerade: {}, state: down}]}}}}
cdrom:
  since: "1.9"
  start:
    template: {spec: {domain: {devices: {disks: [{name: root, disk: {bus: virtio}}, {name: iso, cdrom: {bus: sata}}]}}}}
  steps:
    - template: {spec: {volumes: [&root {name: root, containerDisk: {image: quay.io/kubevirt/cirros-container-disk-demo}},
                                  {name: iso, persistentVolumeClaim: {claimName: iso, hotpluggable: true}}]}}
    - template: {spec: {volumes: [*root]}}
    - template: {spec: {domain: {devices: {disks: [{name: root, disk: {bus: virtio}}]}}}}
