package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

// awaitOnlyEndpoint waits until Kubernetes sends the Service's traffic to web's guest, and nowhere else.
func awaitOnlyEndpoint(h *harness.Harness, service string) {
	h.Eventually("the guest to be the only endpoint", func() bool {
		var addresses []any
		for _, slice := range h.List("discovery.k8s.io/v1/EndpointSlice", "kubernetes.io/service-name="+service) {
			addresses = append(addresses, slice.List("endpoints[*].addresses[0]")...)
		}
		return len(addresses) == 1 && addresses[0] == h.Get(harness.VMI, "web").Text("status.interfaces[0].ipAddress")
	})
}

func TestServiceFollowsExactlyItsMachine(t *testing.T) {
	h := withServer(t, "Always", "")
	least := harness.As(h.LeastPrivileged(serviceModule))
	created := h.FourRuns(serviceModule, `{vm: web, name: ssh, type: NodePort, ports: [{port: 22}], labels: {tier: 1}}`, least).Real.NoWarnings()
	service := h.Get(harness.Service, "ssh")
	nodePort := service.Int("spec.ports[0].nodePort")
	created.Equal("address", service.Text("spec.clusterIP")).Equal("result.metadata.labels.tier", "1").
		Equal("ports", []harness.Args{{"name": "tcp-22", "port": 22, "target_port": 22, "protocol": "TCP", "node_port": nodePort}})

	askInventory(h, `namespaces: [$NS]`).OK().Output.Shows(fmt.Sprintf(`"ansible_port":%d`, nodePort))

	h.Run(cloneModule, `{vm: web, name: copy}`).Changed()
	h.Run("kubevirt_vm", `{name: copy, spec: {hostname: web}, state: started, wait: true}`).Changed()
	awaitOnlyEndpoint(h, "ssh")
	h.Run(migrateModule, `vm: web`).Changed()
	awaitOnlyEndpoint(h, "ssh")
	h.Run("kubevirt_vm", `{name: web, state: restarted, wait: true}`).Changed()
	awaitOnlyEndpoint(h, "ssh")

	h.FourRuns(serviceModule, `{vm: web, name: ssh, ports: [{port: 53, protocol: UDP}, {port: 22, target_port: 2222}]}`, least).Real.
		Equal("ports[1].node_port", nodePort).Equal("result.spec.type", "NodePort")
	h.FourRuns(serviceModule, `{vm: web, name: ssh, type: ClusterIP}`, least).Real.Equal("ports[1].node_port", nil)
	h.Run(serviceModule, `{vm: copy, name: ssh, state: absent}`).Failed("is not for")
	h.FourRuns(serviceModule, `{vm: web, name: ssh, state: absent}`, least)
	assert.Nil(t, h.Find(harness.Service, "ssh"))
}

func TestServiceWaitsForALoadBalancer(t *testing.T) {
	h := withServer(t, "Halted", "")
	const balanced = `{vm: web, name: www, type: LoadBalancer, ports: [{port: 80}], wait_timeout: %d}`
	h.Run(serviceModule, fmt.Sprintf(balanced, 0), losingReply(h, "services")).Failed("no load balancer").Equal("changed", true)
	waiting := watching(h, serviceModule, fmt.Sprintf(balanced, 100))
	h.PatchStatus(harness.Service, "www", `loadBalancer: {ingress: [{hostname: lb.example.com}]}`)
	waiting.Result().Unchanged().Equal("address", "lb.example.com")
}

func TestServiceRefusals(t *testing.T) {
	h := withServer(t, "Halted", "")
	h.Create(`{apiVersion: v1, kind: Service, metadata: {name: database}, spec: {selector: {app: postgres}, ports: [{port: 5432}]}}`)
	h.Run(serviceModule, `{vm: web, name: database, ports: [{port: 22}]}`).Failed("serves something other")
	h.Run(serviceModule, `{vm: web, name: ssh}`).Failed("at least one entry in ports")
	h.Run(serviceModule, `{vm: web, name: ssh, ports: [{port: 22, node_port: 30022}]}`).Failed("node_port needs type")
	h.Run(serviceModule, `{vm: web, name: ssh, ports: [{port: 70000}]}`).Failed("65535")
}

func TestServiceOnKubeVirtWithoutInstanceIDs(t *testing.T) {
	h := withServer(t, "Halted", "")
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Path: "/version$", Times: faultproxy.Always}, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"gitVersion": "v1.6.2-14-gabcdef"}`))
	})
	const task = `{vm: web, name: ssh, ports: [{port: 22}]}`
	h.Run(serviceModule, task, harness.Through(proxy)).Changed().Equal("result.spec.selector", harness.Args{"vm.kubevirt.io/name": "web"})

	h.Run("kubevirt_vm", serverTask("web.backup", "Halted", "")).Changed()
	h.Run(serviceModule, task, harness.Through(proxy)).Failed("web.backup is also called web")
	h.Run(serviceModule, task).Changed().Equal("result.spec.selector", harness.Args{"vmi.kubevirt.io/id": "web"})
}
