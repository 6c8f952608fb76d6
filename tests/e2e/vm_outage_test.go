package e2e

import (
	"testing"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

func TestVMWaitOutlastsAnOutageAfterItsAction(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run(vmModule, vmTask(h, "running: false")).Changed()
	proxy := h.Proxy()
	// One request gives up after five of these.
	proxy.Inject(faultproxy.Rule{Path: vmActions}, faultproxy.After(func() {
		for _, path := range []string{"/virtualmachines/web$", "/virtualmachines$"} {
			proxy.Inject(faultproxy.Rule{Method: "GET", Path: path, Times: 5}, faultproxy.Status(500))
		}
	}))
	vmRun(h, "state: started, wait: true", harness.Through(proxy)).Changed().Equal("result.status.ready", true)
}
