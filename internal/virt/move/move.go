// Package move knows KubeVirt's storage migration, which moves the disks of a running guest to other PVCs.
//
// One edit points the VM at blank disks and sets updateVolumesStrategy. KubeVirt then notes the move in the
// VMI, and the next live migration copies the data. If it does not, the next start gets the blank disks.
package move

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/live"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

const strategyKey = "updateVolumesStrategy"

// Enabled reports whether KubeVirt answers a change of a VM's disks with a storage migration.
func Enabled(vm object.Object) bool {
	return vm.String("spec", strategyKey) == string(kubevirtv1.UpdateVolumesStrategyMigration)
}

// Enable sets the strategy.
func Enable(vm object.Object) {
	vm.Set(string(kubevirtv1.UpdateVolumesStrategyMigration), "spec", strategyKey)
}

// Disable clears the strategy, under which KubeVirt hot-plugs nothing by edits.
func Disable(vm object.Object) { vm.Remove("spec", strategyKey) }

// Move is one volume's way from one PVC to another.
type Move struct{ Volume, From, To string }

func (m Move) String() string {
	return fmt.Sprintf("the volume %s from %s to %s", m.Volume, m.From, m.To)
}

// Between returns the volumes that an edit puts on other PVCs.
func Between(before, after object.Object) []Move {
	return differences(vmspec.Volumes(before), after)
}

func differences(old []object.Object, vm object.Object) []Move {
	var moves []Move
	for _, volume := range old {
		name := volume.String("name")
		if from, to := vmspec.PVCOf(volume), vmspec.PVCOf(vmspec.Volume(vm, name)); from != "" && to != "" && from != to {
			moves = append(moves, Move{name, from, to})
		}
	}
	return moves
}

// Unfinished returns the moves whose data is not yet on the new PVC.
func Unfinished(p power.Pair) []Move {
	switch {
	case p.LiveUID() != "" && !p.Estimated():
		if moves := TakenUp(p.VMI); moves != nil || !Enabled(p.VM) {
			return moves
		}
		return differences(p.VMI.Items("spec", "volumes"), p.VM)
	case virt.MidMove(p.VM):
		return Recorded(p.VM)
	default:
		return nil
	}
}

// Witnessed reports whether the guest that runs is the one for which a copy was made. Only then does a move that
// no longer shows as unfinished prove that the data was copied: if the guest ends midway and its run strategy
// starts another, that one gets the incomplete copy, and KubeVirt drops the conditions that said so.
func Witnessed(p power.Pair, copied object.Object) bool {
	return p.LiveUID() != "" && p.VMI.CreationTimestamp() <= copied.CreationTimestamp() && p.VMI.Bool("status", "migrationState", "completed")
}

// TakenUp returns the moves that a VMI's next migration, or the one under way, carries out.
func TakenUp(vmi object.Object) []Move { return listed(vmi.Map("status")) }

// Recorded returns a VM's last moves, finished or not. They show for as long as it has the strategy.
func Recorded(vm object.Object) []Move {
	return listed(vm.Map("status", "volumeUpdateState", "volumeMigrationState"))
}

func listed(state object.Object) []Move {
	var moves []Move
	for _, volume := range state.Items("migratedVolumes") {
		moves = append(moves, Move{volume.String("volumeName"), volume.String("sourcePVCInfo", "claimName"), volume.String("destinationPVCInfo", "claimName")})
	}
	return moves
}

// Copying reports whether a live migration of a VMI has begun, and not ended.
func Copying(vmi object.Object) bool {
	state := vmi.Map("status", "migrationState")
	return state != nil && !state.Bool("completed") && !state.Bool("failed")
}

// GuestDisk returns the PVC that a VMI's spec has for a volume, or "".
func GuestDisk(vmi object.Object, name string) string {
	return vmspec.PVCOf(vmi.Item(name, "spec", "volumes"))
}

// Two of the obstacles, which a flow can find by other means too.
var (
	ErrMigrating    = errors.New("another migration is under way")
	ErrNeedsRestart = errors.New("it has changes that need a restart, and KubeVirt applies no others until then")
)

// Obstacle says why KubeVirt would not copy a volume of a running guest, or returns nil.
func Obstacle(p power.Pair, name string, cluster live.Cluster) error {
	return cmp.Or(guestObstacle(p, cluster), clusterObstacle(p.VMI, cluster), diskObstacle(p, name, cluster))
}

func clusterObstacle(vmi object.Object, cluster live.Cluster) error {
	switch off := slices.DeleteFunc([]string{"VMLiveUpdateFeatures", "VolumesUpdateStrategy", "VolumeMigration"}, cluster.Listed); {
	case cluster.Before(5) && cluster.KubeVirt != nil && len(off) > 0:
		return fmt.Errorf("on KubeVirt 1.4 a storage migration needs vmRolloutStrategy: LiveUpdate, and feature gates that are off: %s", strings.Join(off, ", "))
	case !cluster.UpdatesLive(vmi):
		return errors.New("it runs under the rollout strategy Stage, and a storage migration needs vmRolloutStrategy: LiveUpdate in the KubeVirt resource")
	case cluster.Evicts():
		return errors.New("KubeVirt would evict it, because its workloadUpdateMethods have Evict and not LiveMigrate")
	default:
		return nil
	}
}

func guestObstacle(p power.Pair, cluster live.Cluster) error {
	migratable := p.VMI.Condition(string(kubevirtv1.VirtualMachineInstanceIsStorageLiveMigratable))
	// An earlier move leaves that condition once the strategy is cleared. From 1.8 it goes when the strategy is back,
	// unless another change keeps it.
	passing := !cluster.Before(8) && slices.ContainsFunc(vmspec.Volumes(p.VM), func(volume object.Object) bool { return vmspec.IsMoved(vmspec.PVCOf(volume)) }) &&
		!slices.ContainsFunc(live.Pending(live.Facts{VM: p.VM, VMI: p.VMI, RestartRequired: true}), func(change live.Change) bool {
			return change.Needs == live.Restart && strings.HasPrefix(change.Field, "spec.")
		})
	switch {
	case p.VMI == nil || p.VMI.Finished():
		return errors.New("it is about to start")
	case !p.Staying() || status.Phase(p.VMI) != kubevirtv1.Running || status.Paused(p.VMI):
		return fmt.Errorf("it is %s", p.Power())
	case Copying(p.VMI) || TakenUp(p.VMI) != nil:
		return ErrMigrating
	case vmspec.RestartRequired(p.VM) && !passing, differences(p.VMI.Items("spec", "volumes"), p.VM) != nil:
		return ErrNeedsRestart
	case migratable.False():
		return fmt.Errorf("it is not live-migratable (%s)", migratable.Cause())
	case p.VMI.String("spec", "nodeSelector", corev1.LabelHostname) != "":
		return errors.New("its nodeSelector ties it to one node, and a storage migration needs another")
	default:
		return nil
	}
}

func diskObstacle(p power.Pair, name string, cluster live.Cluster) error {
	devices := p.VMI.Map("spec", "domain", "devices")
	switch disk := devices.Item(name, "disks"); {
	case GuestDisk(p.VMI, name) == "":
		return errors.New("the guest does not have the volume yet")
	case disk["lun"] != nil, disk.Bool("shareable"), devices.Item(name, "filesystems") != nil:
		return errors.New("KubeVirt does not migrate a LUN, a shareable disk or a virtiofs volume")
	case disk["cdrom"] != nil, disk.Bool("disk", "readonly"):
		return errors.New("a live migration does not copy a CD-ROM or a read-only disk")
	case cluster.Before(5) && vmspec.Hotpluggable(vmspec.Volume(p.VM, name)):
		return errors.New("KubeVirt migrates a hotpluggable volume only from version 1.5")
	}
	for _, volume := range p.VMI.Items("status", "volumeStatus") {
		other, pvc := volume.String("name"), volume.Map("persistentVolumeClaimInfo")
		// The PVC of a persistent TPM or EFI store has a status but no volume, and KubeVirt sees to it.
		if other != name && GuestDisk(p.VMI, other) != "" && pvc != nil && !slices.Contains(pvc.Strings("accessModes"), string(corev1.ReadWriteMany)) {
			return fmt.Errorf("its volume %s is not ReadWriteMany, so the guest cannot go to another node without it", other)
		}
	}
	return nil
}
