package model

import (
	"cmp"
	"regexp"
	"slices"

	"virtgo.kubevirt/tests/harness"
)

// contents stands for the bytes on a disk. Two disks have the same only if one is a copy of the other, and no guest has written since.
type contents int

// blank is the contents of a move's destination until the copy has ended.
const blank contents = 0

// ledger remembers what no object shows. Its keys are UIDs.
type ledger struct {
	contents map[string]contents
	newest   contents
	// disks is in the order in which they appeared.
	disks []string
	// independent holds, for a snapshot, the volumes whose disks would have outlived the VM.
	independent map[string][]string
}

func newLedger() *ledger {
	return &ledger{contents: map[string]contents{}, independent: map[string][]string{}}
}

func (l *ledger) contentsOf(pvc object) contents { return l.contents[uidOf(pvc)] }

func (l *ledger) write(pvc object) {
	l.newest++
	l.contents[uidOf(pvc)] = l.newest
}

// noteWrites lets each running guest write to all its disks.
func (l *ledger) noteWrites(now state) {
	for _, vmi := range now[harness.VMI] {
		for volume := range disksOf(vmi) {
			l.write(now.dataDisk(vmi, volume))
		}
	}
}

// noteCopies follows the data to the disks and snapshots that a step has filled.
func (l *ledger) noteCopies(e *event) {
	for _, disk := range inStableOrder(e.after.lacking(e.before, harness.PVC)) {
		pvc, volume := e.after.get(harness.PVC, disk), e.after.get(harness.DataVolume, disk)
		l.disks = append(l.disks, uidOf(pvc))
		if source := volume.Text("spec.source.pvc.name"); source != "" && hasPhase(volume, "Succeeded") {
			l.contents[uidOf(pvc)] = l.contentsOf(e.before.get(harness.PVC, source))
		} else if e.moves == "" {
			l.write(pvc)
		}
	}
	for _, vmi := range e.after[harness.VMI] {
		if earlier := e.before.withUID(harness.VMI, uidOf(vmi)); hasMigrated(earlier, vmi) {
			for volume, disk := range disksOf(vmi) {
				l.contents[uidOf(e.after.get(harness.PVC, disk))] = l.contentsOf(e.before.dataDisk(earlier, volume))
			}
		}
	}
	for _, name := range e.after.lacking(e.before, harness.Snapshot) {
		snapshot := e.after.get(harness.Snapshot, name)
		vm := e.before.get(harness.VM, snapshot.Text("spec.source.name"))
		for volume, disk := range disksOf(vm) {
			if !e.before.owns(vm, disk) && !vm.Has("spec.dataVolumeTemplates[metadata.name="+disk+"]") {
				l.independent[uidOf(snapshot)] = append(l.independent[uidOf(snapshot)], volume)
			}
		}
	}
}

func hasMigrated(earlier, vmi object) bool {
	migration := vmi.Map("status.migrationState")
	return earlier != nil && migration.Text("migrationUid") != earlier.Text("status.migrationState.migrationUid") &&
		migration.Bool("completed") && !migration.Bool("failed")
}

// generated matches what restores and moves put into a disk's name. It differs between two runs of a seed.
var generated = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4,12})*`)

func inStableOrder(disks []string) []string {
	return slices.SortedFunc(slices.Values(disks), func(a, b string) int {
		return cmp.Compare(generated.ReplaceAllString(a, ""), generated.ReplaceAllString(b, ""))
	})
}

// disksIn names the disks that exist, in an order that is the same in every run of a seed.
func (l *ledger) disksIn(now state) (names []string) {
	for _, uid := range l.disks {
		if pvc := now.withUID(harness.PVC, uid); pvc != nil {
			names = append(names, nameOf(pvc))
		}
	}
	return names
}
