package snapshot

import (
	"context"
	"fmt"
	"strings"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/daytwo"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vm"
)

// Gap is a persistent disk that a snapshot leaves out.
type Gap struct {
	Volume string
	// Claim is empty for a volume that KubeVirt adds by itself, such as the one for TPM and EFI state.
	Claim string
	// Reason is empty if KubeVirt gives none.
	Reason string
}

// Gaps are all that one snapshot leaves out.
type Gaps []Gap

func (g Gaps) String() string {
	texts := make([]string, len(g))
	for i, gap := range g {
		texts[i] = "the volume " + gap.Volume
		if gap.Claim != "" {
			texts[i] = fmt.Sprintf("the disk %s of %s", gap.Claim, texts[i])
		}
		if gap.Reason != "" {
			texts[i] += " (" + gap.Reason + ")"
		}
	}
	return strings.Join(texts, " and ")
}

func (g Gaps) volumes() []string {
	names := make([]string, len(g))
	for i, gap := range g {
		names[i] = gap.Volume
	}
	return names
}

// ForeseenGaps returns the disks that KubeVirt already says it cannot snapshot. Its other reasons, such as a
// claim that has yet to be made, may pass.
func ForeseenGaps(machine object.Object) Gaps {
	var gaps Gaps
	for _, status := range machine.Items("status", "volumeSnapshotStatuses") {
		name, reason := status.String("name"), status.String("reason")
		if claim := vm.ClaimOf(vm.Volume(machine, name)); claim != "" && strings.Contains(reason, "No VolumeSnapshotClass") {
			gaps = append(gaps, Gap{name, claim, reason})
		}
	}
	return gaps
}

// ReadGaps returns the persistent disks that a finished snapshot lacks.
func ReadGaps(ctx context.Context, task *daytwo.Task, snapshot object.Object) (Gaps, error) {
	if excluded(snapshot) == nil {
		return nil, nil
	}
	captured, err := readCaptured(ctx, task, snapshot)
	if err != nil {
		return nil, err
	}
	return gapsOf(snapshot, captured), nil
}

// gapsOf judges by the VM as it was captured: the list of excluded volumes also has cloud-init and
// container disks, and the PartialSnapshot indication is newer than KubeVirt 1.6.
func gapsOf(snapshot, captured object.Object) Gaps {
	var gaps Gaps
	for _, name := range excluded(snapshot) {
		if volume := vm.Volume(captured, name); volume == nil || vm.ClaimOf(volume) != "" {
			gaps = append(gaps, Gap{Volume: name, Claim: vm.ClaimOf(volume)})
		}
	}
	return gaps
}

func excluded(snapshot object.Object) []string {
	return snapshot.Strings("status", "snapshotVolumes", "excludedVolumes")
}

// readCaptured returns the VirtualMachine as a finished snapshot holds it.
func readCaptured(ctx context.Context, task *daytwo.Task, snapshot object.Object) (object.Object, error) {
	contents := cluster.Resource{APIVersion: cluster.Snapshots.APIVersion, Kind: "VirtualMachineSnapshotContent", Plural: "virtualmachinesnapshotcontents"}
	ref := contents.Named(snapshot.Namespace(), snapshot.String("status", "virtualMachineSnapshotContentName"))
	content, err := task.Client.Get(ctx, ref)
	if content == nil && err == nil {
		err = fmt.Errorf("%s has lost its content, %s", snapshot.Title(), ref.Name)
	}
	return content.Map("spec", "source", "virtualMachine"), err
}
