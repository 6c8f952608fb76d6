package lifecycle

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/resource"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

func TestLauncherLabels(t *testing.T) {
	long := strings.Repeat("a", 64)
	for _, tc := range []struct{ name, hostname, wantName, wantID string }{
		{"web", "", "web", "web"},
		{"web.example", "", "web", "web.example"},
		{"web", "front", "front", "web"},
		{long, "", long[:63], long[:54] + "-0098ba82"},
	} {
		vmi := &virt.VMI{}
		vmi.Name, vmi.UID, vmi.Spec.Hostname = tc.name, "0123456789", tc.hostname
		vmi.Spec.Domain = v1.DomainSpec{CPU: &v1.CPU{}, Memory: &v1.Memory{Guest: resource.NewQuantity(1<<30, resource.BinarySI)}}
		labels := LauncherPod(vmi).Labels
		assert.Equal(t, tc.wantName, labels["vm.kubevirt.io/name"])
		assert.Equal(t, tc.wantID, labels["vmi.kubevirt.io/id"])
	}
}
