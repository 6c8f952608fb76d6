# Recorded by TestRecordedEdits from KubeVirt v1.9.0, under its default rollout strategy. Do not edit.
cdrom:
- guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=2
- guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  maxGuest=8Gi; maxSockets=8; sockets=2
first-sockets:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  maxGuest=8Gi; maxSockets=4; sockets=1
immovable:
- HotVCPUChange; guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=3
- HotVCPUChange; RestartRequired=memory updated in template spec. Memory-hotplug is
  only available for migratable VMs; guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=3
labels:
- guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=2
larger-instancetype:
- HotMemoryChange; HotVCPUChange; guest=4Gi; maxGuest=8Gi; maxSockets=8; sockets=4
- guest=4Gi; maxGuest=8Gi; maxSockets=8; sockets=4
link-state:
- VM NIC={"masquerade":{},"name":"default","state":"down"}; VMI NIC={"masquerade":{},"name":"default","state":"down"};
  guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=2
memory:
- HotMemoryChange; guest=3Gi; maxGuest=8Gi; maxSockets=8; sockets=2
- guest=3Gi; maxGuest=8Gi; maxSockets=8; sockets=2
- RestartRequired=memory updated in template spec to a value lower than what the VM
  started with; guest=3Gi; maxGuest=8Gi; maxSockets=8; sockets=2
nic:
- MigrationRequired; VM NIC={"bridge":{},"name":"office"}; VMI NIC={"bridge":{},"name":"office"};
  guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=2
- VM NIC={"bridge":{},"name":"office"}; VMI NIC={"bridge":{},"name":"office"}; guest=2Gi;
  maxGuest=8Gi; maxSockets=8; sockets=2
- MigrationRequired; VM NIC={"bridge":{},"name":"office","state":"absent"}; VMI NIC={"bridge":{},"name":"office","state":"absent"};
  guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=2
- guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=2
other-network:
- MigrationRequired; VM NIC={"bridge":{},"name":"office"}; VMI NIC={"bridge":{},"name":"office"};
  guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=2
- VM NIC={"bridge":{},"name":"office"}; VMI NIC={"bridge":{},"name":"office"}; guest=2Gi;
  maxGuest=8Gi; maxSockets=8; sockets=2
other-series:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  maxGuest=8Gi; maxSockets=8; sockets=2
placement:
- guest=2Gi; maxGuest=8Gi; maxSockets=8; nodeSelector={"kubernetes.io/os":"linux"};
  sockets=2
- guest=2Gi; maxGuest=8Gi; maxSockets=8; nodeSelector={"example.org/rack":"none","kubernetes.io/os":"linux"};
  sockets=2
preferred-nic:
- MigrationRequired; RestartRequired=a non-live-updatable field was changed in the
  template spec; VM NIC={"bridge":{},"name":"office"}; VMI NIC={"bridge":{},"name":"office"};
  guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=2
removal:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  maxGuest=8Gi; maxSockets=8; sockets=2
small-guest:
- RestartRequired=memory updated in template spec. Memory-hotplug is not available
  for this VM configuration; guest=512Mi; maxSockets=8; sockets=2
smaller-instancetype:
- RestartRequired=Reduction of CPU socket count requires a restart; guest=2Gi; maxGuest=8Gi;
  maxSockets=8; sockets=2
sockets:
- HotVCPUChange; guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=3
- 'Failure=Error encountered while handling CPU change request: another CPU hotplug
  is in progress; HotVCPUChange; guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=3'
- HotVCPUChange; guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=4
- guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=4
- RestartRequired=Reduction of CPU socket count requires a restart; guest=2Gi; maxGuest=8Gi;
  maxSockets=8; sockets=4
sockets-beside-cores:
- RestartRequired=CPU sockets updated in template spec to a value higher than what's
  available; guest=2Gi; maxGuest=8Gi
too-many-sockets:
- RestartRequired=CPU sockets updated in template spec to a value higher than what's
  available; guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=2
undo:
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  maxGuest=8Gi; maxSockets=8; sockets=2
- RestartRequired=a non-live-updatable field was changed in the template spec; guest=2Gi;
  maxGuest=8Gi; maxSockets=8; sockets=2
- guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=2
undone-resize:
- HotVCPUChange; guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=3
- 'Failure=Error encountered while handling CPU change request: another CPU hotplug
  is in progress; HotVCPUChange; guest=2Gi; maxGuest=8Gi; maxSockets=8; sockets=3'
- RestartRequired=Reduction of CPU socket count requires a restart; guest=2Gi; maxGuest=8Gi;
  maxSockets=8; sockets=3
