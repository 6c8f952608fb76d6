package service

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestMergePorts(t *testing.T) {
	t.Parallel()
	const ssh = `{name: ssh, port: 22, targetPort: 22, protocol: TCP, nodePort: 30022, appProtocol: ssh}`
	tcp := func(port int) Port { return Port{Port: port, Protocol: "TCP"} }
	for name, test := range map[string]struct {
		wanted       []Port
		stored, want string
	}{
		"what others gave stays":    {[]Port{tcp(22)}, ssh, ssh},
		"a lone port stays unnamed": {[]Port{tcp(22)}, `{port: 22, targetPort: 22, protocol: TCP}`, `{port: 22, targetPort: 22, protocol: TCP}`},
		"several ports need names": {
			[]Port{tcp(22), {Port: 22, Protocol: "UDP"}}, `{port: 22, targetPort: 22, protocol: TCP}`,
			`{name: tcp-22, port: 22, targetPort: 22, protocol: TCP}, {name: udp-22, port: 22, targetPort: 22, protocol: UDP}`,
		},
		"a named port keeps its node port under another number": {
			[]Port{{Name: "ssh", Port: 2222, TargetPort: 22, Protocol: "TCP"}}, ssh,
			`{name: ssh, port: 2222, targetPort: 22, protocol: TCP, nodePort: 30022, appProtocol: ssh}`,
		},
		"a node port moves to the port that asks for it": {
			[]Port{tcp(22), {Port: 80, NodePort: 30022, Protocol: "TCP"}}, ssh,
			`{name: ssh, port: 22, targetPort: 22, protocol: TCP, appProtocol: ssh}, {name: tcp-80, port: 80, targetPort: 80, protocol: TCP, nodePort: 30022}`,
		},
	} {
		lists := objecttest.Parse(t, "{stored: ["+test.stored+"], want: ["+test.want+"]}")
		assert.Equal(t, lists.Items("want"), mergePorts(test.wanted, lists.Items("stored")), name)
	}
}

func TestUnreachable(t *testing.T) {
	t.Parallel()
	const onPod = `networks: [{name: default, pod: {}}], domain: {devices: {interfaces: [{name: default, masquerade: {}, ports: `
	for spec, want := range map[string]string{
		``: "",
		`domain: {devices: {autoattachPodInterface: false}}`:  "it is not on the pod network",
		`networks: [{name: lan, multus: {networkName: lan}}]`: "it is not on the pod network",
		onPod + `[{port: 22}]}]}}`:                            "",
		onPod + `[{port: 22, protocol: UDP}]}]}}`:             "its interface default lets in only the ports that it lists, and TCP 22 is not one",
	} {
		vm := objecttest.Parse(t, "spec: {template: {spec: {"+spec+"}}}")
		assert.Equal(t, want, unreachable(vm, []Port{{Port: 2222, TargetPort: 22, Protocol: "TCP"}}), spec)
	}
}
