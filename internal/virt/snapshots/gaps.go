package snapshots

import (
	"fmt"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// Gap is a persistent disk that a snapshot leaves out.
type Gap struct {
	Volume string
	// PVC is empty for a volume that KubeVirt adds by itself, such as the one for TPM and EFI state.
	PVC string
	// Reason is empty if KubeVirt gives none.
	Reason string
}

// Gaps are all that one snapshot leaves out.
type Gaps []Gap

func (g Gaps) String() string {
	texts := make([]string, len(g))
	for i, gap := range g {
		texts[i] = "the volume " + gap.Volume
		if gap.PVC != "" {
			texts[i] = fmt.Sprintf("the disk %s of %s", gap.PVC, texts[i])
		}
		if gap.Reason != "" {
			texts[i] += " (" + gap.Reason + ")"
		}
	}
	return strings.Join(texts, " and ")
}

// Volumes names them. The list is never nil.
func (g Gaps) Volumes() []string {
	names := make([]string, len(g))
	for i, gap := range g {
		names[i] = gap.Volume
	}
	return names
}

// ForeseenGaps returns the disks that KubeVirt already says it cannot snapshot. Its other reasons, such as a
// PVC that has yet to be made, may pass.
func ForeseenGaps(vm object.Object) Gaps {
	var gaps Gaps
	for _, status := range vm.Items("status", "volumeSnapshotStatuses") {
		name, reason := status.String("name"), status.String("reason")
		if pvc := vmspec.PVCOf(vmspec.Volume(vm, name)); pvc != "" && virt.NoSnapshotClass.In(reason) {
			gaps = append(gaps, Gap{name, pvc, reason})
		}
	}
	return gaps
}

// GapsOf judges by the VM as it was captured: the list of excluded volumes also has cloud-init and
// container disks, and the PartialSnapshot indication is newer than KubeVirt 1.6.
func GapsOf(snapshot, captured object.Object) Gaps {
	var gaps Gaps
	for _, name := range Excluded(snapshot) {
		if volume := vmspec.Volume(captured, name); volume == nil || vmspec.PVCOf(volume) != "" {
			gaps = append(gaps, Gap{Volume: name, PVC: vmspec.PVCOf(volume)})
		}
	}
	return gaps
}

// Excluded names all volumes that a snapshot leaves out, persistent or not.
func Excluded(snapshot object.Object) []string {
	return snapshot.Strings("status", "snapshotVolumes", "excludedVolumes")
}
