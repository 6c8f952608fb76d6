package status

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/kube/verdict"
)

func TestAddressesByNetworkAndWithoutMasqueradesOwn(t *testing.T) {
	t.Parallel()
	vmi := objecttest.Parse(t, `{spec: {networks: [{name: default, pod: {vmNetworkCIDR: 10.11.12.0/24}}, {name: lab}, {name: late}]},
  status: {phase: Running, conditions: [{type: Ready, status: "True"}], interfaces: [
    {name: default, ipAddresses: [10.0.2.2/24, "fd10:0:2::2", 10.11.12.2, 10.0.2.20]},
    {name: lab, infoSource: "domain, multus-status", ipAddress: 10.0.2.2}, {name: late}]}}`)
	assert.Equal(t, []string{"10.0.2.20"}, NetworkAddresses(vmi, "default"))
	assert.Equal(t, []string{"10.0.2.2"}, NetworkAddresses(vmi, "lab"))
	assert.Empty(t, Addresses(objecttest.Parse(t, `status: {interfaces: [{ipAddress: 10.0.2.2, infoSource: guest-agent}]}`)))

	for network, want := range map[string]verdict.State{"lab": verdict.Done, "late": verdict.Pending, "typo": verdict.Failed} {
		target := Target{NetworkName: network}
		assert.NoError(t, target.Settle())
		assert.Equal(t, want, target.Judge(vmi, vmi).State, network)
	}
}

func TestPodFault(t *testing.T) {
	t.Parallel()
	const missing = `{reason: FailedMount, message: 'secret "a" not found', lastTimestamp: "2025-01-01T00:00:05Z"}`
	for events, want := range map[string]bool{
		missing: true,
		missing + `, {reason: Pulling, lastTimestamp: "2025-01-01T00:00:09Z"}`:   false,
		missing + `, {reason: Scheduled, lastTimestamp: "2025-01-01T00:00:05Z"}`: true,
		`{reason: FailedMount, message: timed out waiting for the condition}`:    false,
		`{reason: FailedCreatePodSandBox, message: no such network}`:             true,
	} {
		_, found := PodFault(objecttest.Parse(t, "items: ["+events+"]").Items("items"))
		assert.Equal(t, want, found, events)
	}
}
