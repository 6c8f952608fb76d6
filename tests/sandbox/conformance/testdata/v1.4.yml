# Recorded by TestRecordedEdits from KubeVirt v1.4.0, under its default rollout strategy. Do not edit.
first-sockets:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=1
immovable:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
labels:
- guest=2Gi; sockets=2
larger-instancetype:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
link-state:
- '422 admission webhook "virtualmachine-validator.kubevirt.io" denied the request:
  logical default interface state value is unsupported: down'
memory:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
nic:
- RestartRequired=a non-live-updatable field was changed in the template spec; VM
  NIC={"bridge":{},"name":"office"}; VMI NIC={"bridge":{},"name":"office"}; guest=2Gi;
  sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; VM
  NIC={"bridge":{},"name":"office"}; VMI NIC={"bridge":{},"name":"office"}; guest=2Gi;
  sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; VM
  NIC={"bridge":{},"name":"office","state":"absent"}; VMI NIC={"bridge":{},"name":"office","state":"absent"};
  guest=2Gi; sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
other-network:
- RestartRequired=a non-live-updatable field was changed in the template spec; VM
  NIC={"bridge":{},"name":"office"}; VMI NIC={"bridge":{},"name":"office"}; guest=2Gi;
  sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; VM
  NIC={"bridge":{},"name":"office"}; VMI NIC={"bridge":{},"name":"office"}; guest=2Gi;
  sockets=2
other-series:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
placement:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
preferred-nic:
- RestartRequired=a non-live-updatable field was changed in the template spec; VM
  NIC={"bridge":{},"name":"office"}; VMI NIC={"bridge":{},"name":"office"}; guest=2Gi;
  sockets=2
removal:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
small-guest:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=512Mi;
  sockets=2
smaller-instancetype:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
sockets:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
sockets-beside-cores:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi
too-many-sockets:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
undo:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
undone-resize:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  sockets=2
