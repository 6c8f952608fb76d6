// Package snapshots knows what a VM's snapshot holds, what restoring it does to the disks, and what a copy must not inherit.
package snapshots

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// RequestedAt marks the snapshots, restores and image versions that we made. Its time orders those of one second.
const RequestedAt = "virtgo.kubevirt/requested-at"

// ClonedFrom is the annotation that names the source of a clone, as in VirtualMachine/web. On an image's version a slash and the volume follow.
const ClonedFrom = "virtgo.kubevirt/cloned-from"

// Marked returns the beginning of an object that is ours.
func Marked(now time.Time) object.Object {
	const sortable = "2006-01-02T15:04:05.000000Z"
	fields := object.Object{}
	fields.Set(now.UTC().Format(sortable), "metadata", "annotations", RequestedAt)
	return fields
}

// IsOurs reports whether an object was [Marked].
func IsOurs(o object.Object) bool { return o.Annotation(RequestedAt) != "" }

// NewestFirst goes by the server's clock, since those of clients may differ. Every task gets the same order.
func NewestFirst(a, b object.Object) int {
	return cmp.Or(
		cmp.Compare(b.CreationTimestamp(), a.CreationTimestamp()),
		cmp.Compare(b.Annotation(RequestedAt), a.Annotation(RequestedAt)),
		cmp.Compare(b.Name(), a.Name()))
}

// IsOf reports whether a snapshot is of this very VM, and not of an earlier one of its name. The UID
// does not settle that: KubeVirt overwrites it with that of whichever VM has the name now.
func IsOf(snapshot, vm object.Object) bool {
	taken := snapshot.String("status", "creationTime")
	// The controller's clock may be behind the API server's. Such timestamps sort as text.
	predates := taken != "" && max(taken, snapshot.String("metadata", "creationTimestamp")) < vm.String("metadata", "creationTimestamp")
	return Fits(snapshot, vm) && !predates
}

// Fits reports whether KubeVirt would restore a snapshot onto a VM.
func Fits(snapshot, vm object.Object) bool {
	uid := snapshot.String("status", "sourceUID")
	return snapshot.String("spec", "source", "name") == vm.Name() && (uid == "" || uid == vm.UID())
}

// Temporary reports a snapshot that KubeVirt took for a clone, and is going to delete.
func Temporary(snapshot object.Object) bool { return snapshot.Owner(virt.Clones.Kind) != nil }

// Doubt returns the indication by which KubeVirt says that the guest's file systems were not frozen throughout, or "".
// KubeVirt 1.8 renamed it.
func Doubt(snapshot object.Object) string {
	for _, indication := range snapshot.Strings("status", "indications") {
		if indication == "QuiesceFailed" || indication == "QuiesceTimeout" {
			return indication
		}
	}
	return ""
}

// AwaitsStart reports whether a disk stays empty until a guest uses it. Either object may be missing.
// A restore ends with an unbound PVC only on storage that binds on first use, and then calls its DataVolume filled.
func AwaitsStart(dataVolume, pvc object.Object) bool {
	return virt.AwaitsConsumer(dataVolume) || virt.MadeByRestore(pvc) && pvc.String("status", "phase") == string(corev1.ClaimPending)
}

// KeepsState reports whether a VM has persistent TPM or EFI state that KubeVirt snapshots. It does not look at the preference.
func KeepsState(vm object.Object) bool { return vmspec.Preferred{VM: vm}.HasStores() }

// ReportsState reports whether KubeVirt has seen the PVC for a VM's state, which it makes at the first start.
func ReportsState(vm object.Object) bool {
	return slices.ContainsFunc(vm.Items("status", "volumeSnapshotStatuses"), func(status object.Object) bool {
		return strings.HasPrefix(status.String("name"), virt.StateLabel)
	})
}
