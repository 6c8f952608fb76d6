package live

import (
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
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

// IgnoresVolumes says why an edit of a VM's hotpluggable volumes does not reach its guest. It is "" if it does, or nothing tells.
func (c Cluster) IgnoresVolumes(vm object.Object) string {
	const remedy = "use kubevirt_vm_disk or state: restarted"
	switch {
	case c.Before(6):
		return "KubeVirt plugs a declared volume only from version 1.6; " + remedy
	case c.Listed(RequestGate):
		return "KubeVirt plugs no declared volume while the feature gate " + RequestGate + " is on; " + remedy
	case !c.PlugsEdits():
		return "KubeVirt plugs no declared volume while the feature gate " + DeclarativeGate + " is off; use state: restarted"
	case migratesVolumes(vm):
		return "KubeVirt plugs no declared volume while the VM has updateVolumesStrategy: Migration; remove that, or use state: restarted"
	default:
		return ""
	}
}

// MovesNICs reports whether a migration puts a NIC on another Multus network.
func (c Cluster) MovesNICs() bool {
	return !c.Before(9) || !c.Before(8) && c.Listed("LiveUpdateNADRef")
}

// Evicts reports whether KubeVirt stops a guest whose change needs a migration.
func (c Cluster) Evicts() bool {
	return !c.Migrates() && slices.Contains(c.KubeVirt.Strings("spec", "workloadUpdateStrategy", "workloadUpdateMethods"), string(kubevirtv1.WorkloadUpdateMethodEvict))
}
