package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/harness"
)

func TestInfoSummary(t *testing.T) {
	t.Parallel()
	const module = "kubevirt_vm_info"
	h := harness.New(t)
	web := vmRun(h, movableVM).Changed()
	vmRun(h, socketsOption(2)+", wait_for: agent").Changed()
	stopped := func(name string) {
		h.Run(vmModule, "{name: "+name+`, state: stopped, instancetype: {name: u1.large},
  datavolumes: [{name: `+name+`-root, source: {blank: {}}, pvc: {storage: 2Gi, storageClassName: standard}}]}`).Changed()
		h.WaitUntil(harness.VM, name, func(vm harness.Object) bool { return vm.Has("status.instancetypeRef.controllerRevisionRef") })
	}
	stopped("db")

	proxy := h.Proxy()
	report := h.Run(module, harness.Args{"namespace": h.Namespace, "summary": true}, harness.Through(proxy)).Unchanged().NoWarnings()
	assert.Empty(t, report.List("resources"))
	report.Equal("vms[*].status", []string{h.Get(harness.VM, "db").Text("status.printableStatus"), "Running"}).
		Equal("vms[*].vcpus", []int{2, 1}).Equal("vms[*].guest_memory", []string{"8Gi", "1Gi"}).
		Equal("vms[0].disks[0].name", "db-root").Equal("vms[0].disks[0].storage_class_name", "standard").
		Equal("vms[1].node", web.Text("node")).Equal("vms[1].ip_addresses", web.Get("ip_addresses")).
		Equal("vms[1].guest_os", "Fedora Linux 41 (Cloud Edition)")
	assert.GreaterOrEqual(t, report.Int("vms[0].disks[0].size_bytes"), 2<<30)
	assert.Equal(t, "sockets:migration", pendingOf(report.Map("vms[1]")))

	few := len(proxy.Requests())
	stopped("db2")
	proxy.Forget()
	h.Run(module, harness.Args{"namespace": h.Namespace, "summary": true}, harness.Through(proxy)).Equal("vms[*].name", []string{"db", "db2", "web"})
	assert.Len(t, proxy.Requests(), few)

	h.Run(module, harness.Args{"namespace": h.Namespace, "summary": true}, harness.As(h.LeastPrivileged(module))).NoWarnings()
	vmsOnly := harness.As(h.ServiceAccount(harness.Allow("kubevirt.io", "virtualmachines", "list")))
	h.Run(module, harness.Args{"namespace": h.Namespace, "summary": true}, vmsOnly).Warned("virtualmachineinstances").Warned("persistentvolumeclaims").
		Equal("vms[0].vcpus", 2).Equal("vms[0].disks[0].size", "2Gi")
}
