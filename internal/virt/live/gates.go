package live

import (
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"
)

// The gates for hot-plugging volumes. Where both are on, the older one wins, and only addvolume and removevolume reach a guest.
const (
	DeclarativeGate = "DeclarativeHotplugVolumes"
	RequestGate     = "HotplugVolumes"
)

// Listed reports whether a feature gate has been turned on.
func (c Cluster) Listed(gate string) bool { return c.lists("featureGates", gate) }

func (c Cluster) lists(list, gate string) bool {
	return slices.Contains(c.KubeVirt.Strings("spec", "configuration", "developerConfiguration", list), gate)
}

// EmptyDrives reports whether a CD-ROM drive may have no medium.
func (c Cluster) EmptyDrives() bool {
	byDefault := !c.Before(9) || c.KubeVirt == nil
	return !c.Before(6) && (c.Listed(DeclarativeGate) || byDefault && !c.lists("disabledFeatureGates", DeclarativeGate))
}

// PlugsEdits reports whether an edit of a VM's hotpluggable volumes reaches its guest.
func (c Cluster) PlugsEdits() bool { return c.EmptyDrives() && !c.Listed(RequestGate) }

// Evicts reports whether KubeVirt stops a guest whose change needs a migration.
func (c Cluster) Evicts() bool {
	return !c.Migrates() && slices.Contains(c.KubeVirt.Strings("spec", "workloadUpdateStrategy", "workloadUpdateMethods"), string(kubevirtv1.WorkloadUpdateMethodEvict))
}
