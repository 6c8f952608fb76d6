package e2e

import (
	"fmt"
	"testing"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

const (
	snapshotModule = "kubevirt_vm_snapshot"
	cloneModule    = "kubevirt_vm_clone"
	migrateModule  = "kubevirt_vm_migrate"
	diskModule     = "kubevirt_vm_disk"
	serviceModule  = "kubevirt_vm_service"
)

// serverTask is the kubevirt_vm task of a migratable VM. With a storage class, it boots from a templated disk of that class.
func serverTask(name, strategy, class string) string {
	volume, templates := "containerDisk: {image: fedora}", "[]"
	if class != "" {
		volume = fmt.Sprintf("dataVolume: {name: %s-root}", name)
		templates = fmt.Sprintf(`[{metadata: {name: %s-root}, spec: {source: {blank: {}},
			storage: {storageClassName: %s, resources: {requests: {storage: 1Gi}}}}}]`, name, class)
	}
	return fmt.Sprintf(`{name: %[1]s, run_strategy: %[2]s, wait: true, labels: {app: shop, kubevirt.io/domain: %[1]s}, data_volume_templates: %[4]s,
		spec: {domain: {memory: {guest: 128Mi}, devices: {interfaces: [{name: default, masquerade: {}, macAddress: "02:00:00:00:00:01"}]}},
		networks: [{name: default, pod: {}}], volumes: [{name: root, %[3]s}, {name: init, cloudInitNoCloud: {userData: "#cloud-config"}}]}}`,
		name, strategy, volume, templates)
}

// withServer makes the test parallel, and gives it a namespace with the VM web.
func withServer(t *testing.T, strategy, class string) *harness.Harness {
	t.Parallel()
	h := harness.New(t)
	h.Run("kubevirt_vm", serverTask("web", strategy, class)).Changed()
	if class != "" {
		awaitFilled(h, "web-root")
	}
	return h
}

// awaitFilled waits for CDI's last write to a DataVolume, which succeeds a moment before its PVC is bound.
func awaitFilled(h *harness.Harness, name string) {
	h.WaitFor(harness.DataVolume, name, "status.phase", "Succeeded")
	h.WaitFor(harness.DataVolume, name, "status.conditions[type=Bound].status", "True")
}

func turnServerKnob(h *harness.Harness, knob, value string) {
	h.Patch(harness.VM, "web", fmt.Sprintf(`metadata: {annotations: {sandbox.virtgo.kubevirt/%s: %q}}`, knob, value))
}

func setFeatureGates(h *harness.Harness, gates string) {
	h.Patch(harness.Namespace, h.Namespace, fmt.Sprintf(`metadata: {annotations: {sandbox.virtgo.kubevirt/feature-gates: %q}}`, gates))
}

// losingReply makes a run lose the reply to its first write to a path.
func losingReply(h *harness.Harness, path string) harness.Option {
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: faultproxy.Write, Path: path}, faultproxy.LoseReply())
	return harness.Through(proxy)
}

// killAfterWrite runs a module until the server has carried out its nth write. It reports false if there were fewer.
func killAfterWrite(h *harness.Harness, nth int, module, args string) bool {
	return h.RunUntilWrite(h.Proxy(), nth, module, args) == nil
}

func TestDayTwoModulesNameWhatIsMissing(t *testing.T) {
	h := withServer(t, "Always", "")
	h.Run(snapshotModule, `{vm: web, name: kept}`).Changed()
	h.Run("kubevirt_pvc", `{name: data, size: 1Gi}`).Changed()
	for module, args := range map[string]string{
		snapshotModule: "name: x", cloneModule: "name: x", migrateModule: "wait: true", diskModule: "name: data", serviceModule: "name: x, ports: [{port: 22}]",
	} {
		h.Run(module, "{vm: nobody, "+args+"}").Failed("VirtualMachine "+h.Namespace+"/nobody not found").Equal("changed", false)
		h.Run(module, "{vm: ../web, "+args+"}").Failed("not a valid name")
	}

	setFeatureGates(h, "-Snapshot,-DeclarativeHotplugVolumes")
	h.Eventually("the gates to close", func() bool { return h.Run(snapshotModule, `{vm: web, name: x}`, harness.Check).Bool("failed") })
	h.Run(snapshotModule, `{vm: web, name: x}`).Failed("turn on the feature gate Snapshot").Equal("changed", false)
	h.Run(cloneModule, `{vm: web, name: x}`).Failed("turn on the feature gate Snapshot").Equal("changed", false)
	h.Run(diskModule, `{vm: web, name: data}`).Failed("turn on the feature gate DeclarativeHotplugVolumes").Equal("changed", false)
	// The guest is not stopped for a restore that would be refused.
	h.Run(snapshotModule, `{name: kept, state: restored, stop_vm: true}`).Failed("turn on the feature gate Snapshot").Equal("changed", false)
}
