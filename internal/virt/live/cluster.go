package live

import (
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
)

// Cluster is how KubeVirt treats edits. The zero value stands for the newest version with its defaults.
type Cluster struct {
	// Minor is the 9 of v1.9.0, or 0 if it is unknown.
	Minor int
	// KubeVirt is the resource that holds the configuration, or nil if it cannot be read.
	KubeVirt object.Object
}

// Before reports whether KubeVirt is known to be older than 1.minor.
func (c Cluster) Before(minor int) bool { return c.Minor != 0 && c.Minor < minor }

// Migrates reports whether KubeVirt itself migrates a guest whose change needs that. By default it does not.
func (c Cluster) Migrates() bool {
	return slices.Contains(c.KubeVirt.Strings("spec", "workloadUpdateStrategy", "workloadUpdateMethods"), string(kubevirtv1.WorkloadUpdateMethodLiveMigrate))
}

// FlagsHotplug reports whether KubeVirt asks for a restart even after it has plugged or unplugged a volume.
func (c Cluster) FlagsHotplug(vmi object.Object) bool { return c.Before(7) && !c.UpdatesLive(vmi) }

// UpdatesLive reports whether the rollout strategy is LiveUpdate.
func (c Cluster) UpdatesLive(vmi object.Object) bool {
	configuration := c.KubeVirt.Map("spec", "configuration")
	if strategy := configuration.String("vmRolloutStrategy"); strategy != "" {
		gated := c.Before(5) && !c.Listed("VMLiveUpdateFeatures")
		return strategy == string(kubevirtv1.VMRolloutStrategyLiveUpdate) && !gated
	}
	// Only under LiveUpdate does a VMI get room for more sockets, but for ARM, where it never does.
	cpu := vmi.Map("spec", "domain", "cpu")
	switch {
	case cpu.Int("sockets") > 0 && cpu.Int("maxSockets") == 0 && vmi.String("spec", "architecture") != "arm64":
		return false
	default:
		return !c.Before(6) || c.KubeVirt == nil && cpu.Int("maxSockets") > 0
	}
}
