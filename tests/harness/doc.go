// Package harness runs the built executable, or Ansible with the installed collection, against a running sandbox.
// It imports nothing of the product, so what it reads from the cluster is a second opinion.
//
//	func TestStop(t *testing.T) {
//		t.Parallel()
//		h := harness.New(t)
//		runs := h.FourRuns("kubevirt_vm", `
//			name: web
//			state: stopped`)
//		runs.Real.Equal("result.spec.runStrategy", "Halted")
//		h.WaitFor(harness.VM, "web", "status.printableStatus", "Stopped")
//		h.Run("kubevirt_vm", harness.Args{"name": "a?b"}).Failed("name")
//	}
//
// Arguments, objects and patches are maps or YAML text. Text may be indented, and $NS in it is the test's namespace.
// [Object.Get] describes paths. A failed assertion ends the test and shows the whole output.
//
// These variables say where things are. `make e2e` sets them, and the defaults are under the repository's root.
//
//	VIRTGO_EXECUTABLE       build/bin/virtgo_kubevirt
//	VIRTGO_COLLECTIONS      build/collections
//	VIRTGO_ANSIBLE_NEWEST   .tools/ansible-newest/bin
//	VIRTGO_ANSIBLE_OLDEST   .tools/ansible-oldest/bin
//	VIRTGO_ANSIBLE_PEER     .tools/ansible-peer/bin
//	VIRTGO_SANDBOX          build/bin/sandbox
//	SANDBOX_KUBECONFIG      .sandbox/kubeconfig
//
// TOOLS moves .tools, as it does for make.
package harness
