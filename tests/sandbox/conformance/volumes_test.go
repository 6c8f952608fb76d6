package conformance

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func (c cluster) createClaim(name, class string) {
	c.must(http.MethodPost, c.path("v1", "persistentvolumeclaims"), `{metadata: {name: `+name+`},
		spec: {storageClassName: `+class+`, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
}

func imported(name, class, image string) []string {
	return []string{
		strategy("Always"), spec("volumes: [{name: root, dataVolume: {name: " + name + "}}]"),
		`spec: {dataVolumeTemplates: [{metadata: {name: ` + name + `}, spec: {source: {http: {url: "https://images.example/` + image + `"}},
			storage: {storageClassName: ` + class + `, resources: {requests: {storage: 1Gi}}}}}]}`,
	}
}

func plugged(claim string) string {
	return "{name: data, disk: {disk: {bus: scsi}}, volumeSource: {persistentVolumeClaim: {claimName: " + claim + "}}}"
}

func TestVolumes(t *testing.T) {
	c := newCluster(t)
	for _, class := range []string{"standard", "late", "late-populator"} {
		c.run("template on "+class, func(c cluster, name string) {
			c.start(name, imported(name, class, "a.qcow2")...)
			vm := c.get(c.virt(vms, name))
			assert.Equal(c.t, "AllDVsReady", vm.text("status.conditions.DataVolumesReady.reason"))
			assert.Equal(c.t, "DisksNotLiveMigratable", vm.text("status.conditions.LiveMigratable.reason"))
			c.must(http.MethodDelete, c.virt(vms, name), "")
			c.await(c.path("v1", "persistentvolumeclaims", name), "code", "404")
		})
	}

	c.run("failing import", func(c cluster, name string) {
		c.create(name, imported(name, "standard", "corrupt.qcow2")...)
		c.awaitState(name, "DataVolumeError/VMINotExists")
	})

	c.run("the claim appears", func(c cluster, name string) {
		c.create(name, strategy("Always"), spec("volumes: [{name: root, persistentVolumeClaim: {claimName: "+name+"}}]"))
		c.awaitState(name, "ErrorPvcNotFound/PodNotExists")
		c.createClaim(name, "late")
		c.awaitState(name, "Running ready")
		assert.Equal(c.t, c.get(c.virt(vmis, name)).text("status.nodeName"),
			c.get(c.path("v1", "persistentvolumeclaims", name)).text("metadata.annotations.volume|kubernetes|io/selected-node"))
	})

	c.run("unbound claim", func(c cluster, name string) {
		c.createClaim(name, "absent")
		c.create(name, strategy("Always"), spec("volumes: [{name: root, persistentVolumeClaim: {claimName: "+name+"}}]"))
		vm := c.await(c.virt(vms, name), "status.conditions.PodScheduled.message", "0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims. not found")
		assert.Equal(c.t, "ErrorUnschedulable/GuestNotRunning", state(vm))
	})

	c.run("hotplug", func(c cluster, name string) {
		c.createClaim(name, "late")
		c.start(name)
		c.act(vms, name, "addvolume", plugged(name))
		vmi := c.await(c.virt(vmis, name), "status.volumeStatus.data.phase", "Ready")
		assert.Equal(c.t, "sda", vmi.text("status.volumeStatus.data.target"))
		vm := c.get(c.virt(vms, name))
		assert.Equal(c.t, "true", vm.text("spec.template.spec.volumes.data.persistentVolumeClaim.hotpluggable"))
		assert.Empty(c.t, vm.text("status.conditions.RestartRequired"))

		const conflict = `409 Operation cannot be fulfilled on virtualmachine.kubevirt.io "hotplug": `
		for _, tc := range []struct{ resource, action, body, want string }{
			{vms, "addvolume", plugged(name), conflict + "Unable to add volume [data] because volume with that name already exists"},
			{vms, "addvolume", "name: other", "400 AddVolumeOptions requires disk to not be nil"},
			{vmis, "addvolume", plugged(name), "400 VMI " + c.namespace + "/hotplug is owned by a VM"},
			{vms, "removevolume", "name: root", conflict + "Unable to remove volume [root] because it is not hotpluggable"},
			{vms, "removevolume", "name: data", accepted},
			{vms, "removevolume", "name: data", conflict + "Unable to remove volume [data] because it does not exist"},
		} {
			assert.Equal(c.t, tc.want, c.send(http.MethodPut, c.action(tc.resource, name, tc.action), tc.body).String())
		}
		c.await(c.virt(vmis, name), "status.volumeStatus.data", "")
	})
}

func TestOlderSettings(t *testing.T) {
	c := newCluster(t, "annotations: {"+knob+"feature-gates: -DeclarativeHotplugVolumes, "+knob+"rollout-strategy: Stage}")
	c.start("vm")
	addVolume := c.action(vms, "vm", "addvolume")
	assert.Equal(t, "400 Enable DeclarativeHotplugVolumes or HotplugVolumes feature gate to use this API.", c.send(http.MethodPut, addVolume, plugged("a")).String())

	c.must(http.MethodPatch, "/api/v1/namespaces/"+c.namespace, turn("feature-gates", "HotplugVolumes"))
	assert.Eventually(t, func() bool { return c.send(http.MethodPut, addVolume, plugged("a")).code == http.StatusAccepted }, patience, pollInterval)
	c.await(c.virt(vmis, "vm"), "spec.volumes.data.persistentVolumeClaim.claimName", "a")
	c.await(c.virt(vms, "vm"), "status.volumeRequests", "")

	c.patch(vms, "vm", spec("nodeSelector: {kubernetes.io/os: linux}"))
	c.await(c.virt(vms, "vm"), "status.conditions.RestartRequired.status", "True")
}
