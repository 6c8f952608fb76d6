package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"virtgo.kubevirt/tests/harness"
)

// The lists in a result that say what became of disks and snapshots.
const (
	deletedVolumes  = "deleted_volumes"
	releasedVolumes = "released_volumes"
	pruned          = "pruned"
)

var listKeys = []string{deletedVolumes, releasedVolumes, pruned}

// listed returns a list of a result, joined with those of its parts if the task had several VMs.
func listed(result *harness.Result, key string) (names []string) {
	for _, part := range slices.Concat([]object{result.Object}, result.Objects("vms"), result.Objects("result.results")) {
		names = append(names, part.Texts(key)...)
	}
	slices.Sort(names)
	return names
}

// trial holds one event against the rules.
type trial struct {
	*event
	ledger *ledger
	faults []string
}

func judge(e *event, l *ledger) []string {
	j := &trial{event: e, ledger: l}
	j.checkModePredicts()
	j.disksGoOnlyIfNamed()
	j.namedDisksGo()
	j.snapshotsGoOnlyIfNamed()
	j.disksOfVMsExist()
	j.unfilledDisksKeepTheirSnapshots()
	j.volumesKeepTheirData()
	j.blankDisksAreNotCopied()
	j.sharingIsAskedFor()
	j.independentDisksStaySo()
	return j.faults
}

func (j *trial) faultf(format string, args ...any) {
	j.faults = append(j.faults, fmt.Sprintf(format, args...))
}

// report is the result. A killed task has none, and may have done what check mode said.
func (j *trial) report() *harness.Result { return cmp.Or(j.result, j.predicted) }

func (j *trial) checkModePredicts() {
	if j.result == nil {
		return
	}
	for _, key := range []string{"failed", "changed"} {
		if predicted, got := j.predicted.Bool(key), j.result.Bool(key); predicted != got {
			j.faultf("check mode said %s: %t, and the task %t. %s", key, predicted, got, j.predicted.Msg())
		}
	}
	for _, key := range listKeys {
		if predicted, got := listed(j.predicted, key), listed(j.result, key); !slices.Equal(predicted, got) {
			j.faultf("check mode said %s: %v, and the task %v", key, predicted, got)
		}
	}
}

func (j *trial) disksGoOnlyIfNamed() {
	for _, disk := range j.before.lacking(j.after, harness.PVC) {
		named := disk == j.deletes || slices.Contains(listed(j.report(), deletedVolumes), disk)
		if !named && j.ledger.contentsOf(j.before.get(harness.PVC, disk)) != blank {
			j.faultf("the disk %s is gone, and no result has named it", disk)
		}
	}
}

// namedDisksGo lets a restore that rejoins a killed one name what that has deleted.
func (j *trial) namedDisksGo() {
	if j.result == nil {
		return
	}
	gone := j.before.lacking(j.after, harness.PVC)
	for _, disk := range listed(j.result, deletedVolumes) {
		rejoined := j.restores != "" && j.after.get(harness.PVC, disk) == nil
		if !slices.Contains(gone, disk) && !rejoined {
			j.faultf("%s has %s, which was not deleted", deletedVolumes, disk)
		}
	}
}

func (j *trial) snapshotsGoOnlyIfNamed() {
	for _, name := range j.before.lacking(j.after, harness.Snapshot) {
		ofAClone := j.before.get(harness.Snapshot, name).Has("metadata.ownerReferences")
		if !ofAClone && name != j.deletes && !slices.Contains(listed(j.report(), pruned), name) {
			j.faultf("the snapshot %s is gone, and no result has named it", name)
		}
	}
}

// disksOfVMsExist goes by UID, because KubeVirt makes a blank disk in place of a template's that is deleted.
func (j *trial) disksOfVMsExist() {
	for _, o := range slices.Concat(j.after[harness.VM], j.after[harness.VMI]) {
		for volume, disk := range disksOf(o) {
			had := j.before.get(harness.PVC, disk)
			if j.after.dataDisk(o, volume) == nil || j.after.get(harness.PVC, disk) == nil || had != nil && j.after.withUID(harness.PVC, uidOf(had)) == nil {
				j.faultf("the volume %s of the %s %s has lost its disk", volume, o.Text("kind"), nameOf(o))
			}
		}
	}
}

func (j *trial) unfilledDisksKeepTheirSnapshots() {
	for _, pvc := range j.after[harness.PVC] {
		source := pvc.Text("spec.dataSource.name")
		hasIt := func(snapshot object) bool { return strings.Contains(source, uidOf(snapshot)) }
		if pvc.Text("spec.dataSource.kind") == "VolumeSnapshot" && !hasPhase(pvc, "Bound") && !slices.ContainsFunc(j.after[harness.Snapshot], hasIt) {
			j.faultf("the disk %s can never be filled, because its snapshot is gone", nameOf(pvc))
		}
	}
}

// volumesKeepTheirData lets a move put a volume on another disk, if that has all its data.
func (j *trial) volumesKeepTheirData() {
	for _, vm := range j.after[harness.VM] {
		earlier := j.before.withUID(harness.VM, uidOf(vm))
		for volume := range disksOf(earlier) {
			was, is := j.before.dataDisk(earlier, volume), j.after.dataDisk(vm, volume)
			switch ours := nameOf(vm) == j.vm; {
			case uidOf(is) == uidOf(was), ours && slices.Contains(j.takes, volume):
			case is == nil:
				j.faultf("the VM %s has lost its volume %s", nameOf(vm), volume)
			case (!ours || volume != j.moves) && j.before.moveSource(nameOf(vm), volume) == "":
				j.faultf("the volume %s of the VM %s went from %s to %s", volume, nameOf(vm), nameOf(was), nameOf(is))
			case j.ledger.contentsOf(is) != j.ledger.contentsOf(was):
				j.faultf("the volume %s of the VM %s was moved to %s, which lacks the data of %s", volume, nameOf(vm), nameOf(is), nameOf(was))
			}
		}
	}
}

// blankDisksAreNotCopied minds that KubeVirt snapshots the disks that a VM names, also in the middle of a move.
func (j *trial) blankDisksAreNotCopied() {
	if !j.copies || j.after.lacking(j.before, harness.Snapshot) == nil && j.after.lacking(j.before, harness.VM) == nil {
		return
	}
	for volume, disk := range disksOf(j.before.get(harness.VM, j.vm)) {
		if source := j.before.moveSource(j.vm, volume); source != "" {
			j.faultf("the blank disk %s was copied, while the data is still on %s", disk, source)
		}
	}
}

// sharingIsAskedFor also accepts a warning that names the disk and says that another VM uses it.
func (j *trial) sharingIsAskedFor() {
	for _, disk := range j.after.names(harness.PVC) {
		users, earlier := j.after.usersOf(disk), j.before.usersOf(disk)
		gained := slices.ContainsFunc(users, func(vm string) bool { return !slices.Contains(earlier, vm) })
		warned := slices.ContainsFunc(j.report().Warnings(), func(warning string) bool {
			return strings.Contains(warning, disk) && strings.Contains(warning, "uses it")
		})
		if len(users) > 1 && gained && disk != j.attaches && !warned {
			j.faultf("the VMs %v share the disk %s unasked", users, disk)
		}
	}
}

func (j *trial) independentDisksStaySo() {
	if j.restores == "" || j.ending() != changed {
		return
	}
	vm := j.after.get(harness.VM, j.vm)
	for _, volume := range j.ledger.independent[uidOf(j.before.get(harness.Snapshot, j.restores))] {
		if disk := disksOf(vm)[volume]; j.after.owns(vm, disk) {
			j.faultf("the restore has given %s to the VM %s, although its original was independent", disk, j.vm)
		}
	}
}
