package virt

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/internal/kube/wording"
)

// What KubeVirt's webhooks and subresources say.
const (
	RunningDeprecated    wording.Phrase = "spec.running is deprecated"
	InstancetypeConflict wording.Phrase = "conflicts with selected instance type"
	RequestUnderway      wording.Phrase = "already underway"
	UnsupportedState     wording.Phrase = "interface state value is unsupported: "
	MigrationInFlight    wording.Phrase = "in-flight migration"
	EmptyDriveRefused    wording.Phrase = "cannot define an empty CD-ROM disk"
	// These are matched in lower case.
	gateOff         wording.Phrase = "feature gate"
	hotplugGate     wording.Phrase = "hotplugvolumes"
	declarativeGate wording.Phrase = "declarativehotplugvolumes"
	snapshotGate    wording.Phrase = "snapshot"
	exportGate      wording.Phrase = "vm export"
)

// What KubeVirt's controllers say. Snapshots, restores and clones explain themselves in prose, in the
// reason of a condition; one that is not listed here is waited for and quoted.
const (
	NoSnapshotClass   wording.Phrase = "No VolumeSnapshotClass"
	NoSnapshotSource  wording.Phrase = "Source does not exist"
	NoSnapshotSupport wording.Phrase = "does not support snapshots"
	missing           wording.Phrase = "does not exist"
	missingForClone   wording.Phrase = "doesnt exist"
)

// What KubeVirt 1.4 refuses, and later versions do.
const (
	NoStateSnapshots wording.Phrase = "needs backend storage, which is not yet supported"
	notHalted        wording.Phrase = "run strategy has to be Halted"
	notStopped       wording.Phrase = "is not stopped"
)

// OnlyNeedsHalt reports whether a restore was refused for no other cause than that its VM is not Halted.
func OnlyNeedsHalt(refusal metav1.Status) bool {
	if refusal.Details == nil || len(refusal.Details.Causes) != 1 {
		return false
	}
	cause := refusal.Details.Causes[0].Message
	return notHalted.In(cause) || notStopped.In(cause)
}

// SaysMissing reports whether a snapshot, restore or clone says that something it needs does not exist.
func SaysMissing(reason string) bool { return missing.In(reason) || missingForClone.In(reason) }

// MissingGate returns the feature gate that a refusal asks for, or "".
func MissingGate(refusal string) string {
	switch refusal = strings.ToLower(refusal); {
	case gateOff.In(refusal) && declarativeGate.In(refusal):
		return "DeclarativeHotplugVolumes"
	// Before 1.6 there is no other.
	case gateOff.In(refusal) && hotplugGate.In(refusal):
		return "HotplugVolumes"
	case gateOff.In(refusal) && snapshotGate.In(refusal):
		return "Snapshot"
	case gateOff.In(refusal) && exportGate.In(refusal):
		return "VMExport"
	default:
		return ""
	}
}
