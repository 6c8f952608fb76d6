package disks

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
)

// Features reads the KubeVirt resource for what can be done to the disks of a running guest.
// Where an edit is not supported, KubeVirt accepts it all the same and does nothing.
type Features struct {
	// KubeVirt is nil if it could not be read. Then nothing is known to be on, or off.
	KubeVirt object.Object
}

// Known reports whether the answers below are more than KubeVirt's newest defaults.
func (f Features) Known() bool { return f.KubeVirt != nil }

// Before reports whether KubeVirt is known to be older than 1.minor.
func (f Features) Before(minor uint) bool {
	installed, err := version.ParseGeneric(f.KubeVirt.String("status", "observedKubeVirtVersion"))
	return err == nil && installed.LessThan(version.MajorMinor(1, minor))
}

// Listed reports whether a feature gate has been turned on.
func (f Features) Listed(gate string) bool { return f.lists("featureGates", gate) }

func (f Features) lists(list, gate string) bool {
	return slices.Contains(f.KubeVirt.Strings("spec", "configuration", "developerConfiguration", list), gate)
}

// The gates for hot-plug. Where both are on, the older one wins, and only addvolume and removevolume reach a guest.
const (
	DeclarativeGate = "DeclarativeHotplugVolumes"
	RequestGate     = "HotplugVolumes"
)

// EmptyDrives reports whether a CD-ROM drive may have no medium.
func (f Features) EmptyDrives() bool {
	return !f.Before(6) && (f.Listed(DeclarativeGate) || !f.Before(9) && !f.lists("disabledFeatureGates", DeclarativeGate))
}

// PlugsEdits reports whether an edit of a VM's hotpluggable volumes reaches its guest.
func (f Features) PlugsEdits() bool { return f.EmptyDrives() && !f.Listed(RequestGate) }

// UpdatesLive reports whether a guest is under the rollout strategy LiveUpdate. Unless the
// resource names a strategy, the VMI has the word: only under that one does it get room for more sockets.
func (f Features) UpdatesLive(vmi object.Object) bool {
	if strategy := f.KubeVirt.String("spec", "configuration", "vmRolloutStrategy"); strategy != "" {
		return strategy == string(kubevirtv1.VMRolloutStrategyLiveUpdate)
	}
	hasRoom := vmi.Int("spec", "domain", "cpu", "maxSockets") > 0 || vmi.String("spec", "architecture") == "arm64"
	return hasRoom && !f.Before(6)
}

// UpdatesBy reports whether KubeVirt itself deals in that way with a guest whose change needs a migration.
func (f Features) UpdatesBy(method kubevirtv1.WorkloadUpdateMethod) bool {
	return slices.Contains(f.KubeVirt.Strings("spec", "workloadUpdateStrategy", "workloadUpdateMethods"), string(method))
}
