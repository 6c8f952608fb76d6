package model

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"virtgo.kubevirt/tests/harness"
)

// awaitRest returns the state once no controller has work left, the garbage collector included.
// It polls the API server's cache, which is cheap. A second look that is current, and the same, shows that all kinds are of one moment.
func awaitRest(t *testing.T, h *harness.Harness) state {
	const patience = time.Minute
	pause := wait.Backoff{Duration: 150 * time.Millisecond, Factor: 2, Steps: 3}
	for deadline := time.Now().Add(patience); ; time.Sleep(pause.Step()) {
		cached := look(t, h, metav1.ListOptions{ResourceVersion: "0"})
		work := cached.workLeft()
		if work == nil && cached.equals(look(t, h, metav1.ListOptions{})) {
			return cached
		}
		if time.Now().After(deadline) {
			t.Fatalf("the cluster does not come to rest:\n%s", strings.Join(work, "\n"))
		}
	}
}

func (s state) equals(other state) bool {
	return maps.EqualFunc(s, other, func(a, b []object) bool {
		return slices.EqualFunc(a, b, func(a, b object) bool {
			return a.Text("metadata.resourceVersion") == b.Text("metadata.resourceVersion")
		})
	})
}

// busy says, for each kind, whether a controller is still going to act on an object.
var busy = map[harness.Kind]func(state, object) bool{
	harness.VM:         state.vmIsBusy,
	harness.VMI:        state.guestIsBusy,
	harness.DataVolume: state.dataVolumeIsBusy,
	harness.PVC:        state.pvcIsBusy,
	harness.Clone:      state.cloneIsBusy,
	harness.Restore: func(_ state, o object) bool {
		return !o.Bool("status.complete") && !holds(o, "Failure")
	},
	harness.Snapshot: func(_ state, snapshot object) bool {
		return !snapshot.Bool("status.readyToUse") && !hasPhase(snapshot, "Failed")
	},
	harness.Migration: func(_ state, migration object) bool {
		return !hasPhase(migration, "Succeeded", "Failed") || migration.Has("metadata.finalizers")
	},
}

func (s state) workLeft() (work []string) {
	for _, kind := range kinds {
		for _, o := range s[kind] {
			switch title := o.Text("kind") + " " + nameOf(o); {
			case o.Has("metadata.deletionTimestamp"):
				work = append(work, title+" is being deleted")
			case slices.ContainsFunc(o.Objects("metadata.ownerReferences"), s.ownerIsGone):
				work = append(work, title+" awaits the garbage collector")
			case busy[kind](s, o):
				work = append(work, title+" is busy:\n"+o.Map("status").YAML())
			}
		}
	}
	return work
}

func (s state) ownerIsGone(reference object) bool {
	return !slices.ContainsFunc(kinds, func(kind harness.Kind) bool { return s.withUID(kind, reference.Text("uid")) != nil })
}

func hasPhase(o object, phases ...string) bool {
	return slices.Contains(phases, o.Text("status.phase"))
}

func (s state) vmIsBusy(vm object) bool {
	for _, field := range []string{"snapshotInProgress", "restoreInProgress", "volumeRequests", "stateChangeRequests"} {
		if vm.Has("status." + field) {
			return true
		}
	}
	for _, template := range vm.Objects("spec.dataVolumeTemplates") {
		if !s.owns(vm, nameOf(template)) && !s.get(harness.DataVolume, nameOf(template)).Has("metadata.ownerReferences[controller=true]") {
			return true
		}
	}
	vmi := s.get(harness.VMI, nameOf(vm))
	runs := vm.Text("spec.runStrategy") == "Always" && !holds(vm, "ManualRecoveryRequired")
	if !runs {
		return vmi != nil || vm.Bool("status.created") || !vm.Has("status.printableStatus")
	}
	return vm.Text("status.printableStatus") != "Running" || !vm.Bool("status.ready") || vmi == nil ||
		vm.Get("status.desiredGeneration") != vm.Get("metadata.generation") || holds(vm, "VolumesChange") != holds(vmi, "VolumesChange")
}

func (s state) guestIsBusy(vmi object) bool {
	for _, status := range vmi.Objects("status.volumeStatus") {
		if status.Has("hotplugVolume") && status.Text("phase") != "Ready" || !vmi.Has("spec.volumes[name="+status.Text("name")+"]") {
			return true
		}
	}
	for volume := range disksOf(vmi) {
		if !vmi.Has("status.volumeStatus[name=" + volume + "]") {
			return true
		}
	}
	return !holds(vmi, "Ready")
}

func (s state) dataVolumeIsBusy(volume object) bool {
	pvc := s.get(harness.PVC, nameOf(volume))
	return !pvc.Has("metadata.ownerReferences") ||
		!hasPhase(volume, "Succeeded") && (hasPhase(pvc, "Bound") || !hasPhase(volume, "PendingPopulation", "WaitForFirstConsumer"))
}

func (s state) pvcIsBusy(pvc object) bool {
	const annotations = "metadata.annotations"
	awaitsConsumer := pvc.Text("spec.storageClassName") == lateClass && !pvc.Has(annotations+"[volume.kubernetes.io/selected-node]") &&
		!pvc.Has(annotations+"[cdi.kubevirt.io/storage.bind.immediate.requested]")
	isCDIs := strings.HasPrefix(nameOf(pvc), "prime-") || strings.HasPrefix(nameOf(pvc), "tmp-")
	return isCDIs || !hasPhase(pvc, "Bound") && !awaitsConsumer
}

// cloneIsBusy minds that a clone keeps its temporary objects until its disks are bound.
func (s state) cloneIsBusy(order object) bool {
	if !hasPhase(order, "Succeeded") || !order.Has("status.restoreName") {
		return !hasPhase(order, "Succeeded", "Failed")
	}
	return !slices.ContainsFunc(s.get(harness.Restore, order.Text("status.restoreName")).Objects("status.restores"), func(restored object) bool {
		return !hasPhase(s.get(harness.PVC, restored.Text("persistentVolumeClaim")), "Bound")
	})
}
