package move

import (
	"cmp"
	"time"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// Reasons of a move that has not begun to copy.
const (
	// NotTakenUp is a move that the VMI does not show. KubeVirt may yet ignore it.
	NotTakenUp verdict.Reason = "NotTakenUp"
	// Refused is a move that KubeVirt has answered with RestartRequired.
	Refused verdict.Reason = "Refused"
	// AwaitsMigration is a move that lacks nothing but a live migration.
	AwaitsMigration verdict.Reason = "AwaitsMigration"
)

// Patience is how long KubeVirt gets to take up a move to disks that are ready. It usually takes a few milliseconds.
const Patience = 15 * time.Second

// Judge follows the moves of one guest.
type Judge struct {
	// Start is the VM and its VMI before the edit, or when the task found the moves under way.
	Start power.Pair
	Moves []Move
	// Copied is set once a migration has been seen to succeed. If the guest then ends, nothing else tells that it did.
	Copied bool
}

// Lost reports whether the guest that was to be moved has ended.
func (j *Judge) Lost(p power.Pair) bool { return p.LiveUID() == "" || p.LiveUID() != j.Start.LiveUID() }

// Judge takes the next observation.
func (j *Judge) Judge(p power.Pair) verdict.Verdict {
	if p.VM == nil {
		return verdict.Failedf("the VM has been deleted")
	}
	arrived := p.VMI != nil && p.VMI.UID() == j.Start.VMI.UID()
	for _, m := range j.Moves {
		arrived = arrived && GuestDisk(p.VMI, m.Volume) == m.To
	}
	state, earlier := p.VMI.Map("status", "migrationState"), j.Start.VMI.Map("status", "migrationState")
	// A migration that had ended at the start says nothing of these moves.
	recent := Copying(j.Start.VMI) || earlier.String("migrationUid") != state.String("migrationUid")
	j.Copied = j.Copied || arrived && (TakenUp(p.VMI) == nil || recent && state.Bool("completed") && !state.Bool("failed"))
	switch migratable := p.VMI.Condition(string(kubevirtv1.VirtualMachineInstanceIsMigratable)); {
	case j.Lost(p):
		return verdict.Failedf("the guest ended before its storage migration did")
	case arrived && TakenUp(p.VMI) == nil:
		return verdict.Donef("the guest is on its new disks")
	case !arrived:
		return j.notTakenUp(p)
	case j.Copied:
		return verdict.Pendingf("the data is copied, and KubeVirt is finishing the storage migration").At("copied")
	case Copying(p.VMI):
		return verdict.Pendingf("the storage migration is copying the data").At("copying")
	case state.Bool("failed") && recent:
		return verdict.Failedf("the storage migration failed: %s", cmp.Or(state.String("failureReason"), "KubeVirt gives no reason"))
	case migratable.False():
		return verdict.Stuckf("the guest is not live-migratable (%s)", migratable.Cause())
	default:
		return verdict.Verdict{Summary: "the storage migration awaits a live migration", Reason: AwaitsMigration, Milestone: "taken up"}
	}
}

func (j *Judge) notTakenUp(p power.Pair) verdict.Verdict {
	restart := func(vm object.Object) object.Condition {
		return vm.Condition(string(kubevirtv1.VirtualMachineRestartRequired))
	}
	summary := "KubeVirt has not begun the storage migration"
	change := p.VMI.Condition(string(kubevirtv1.VirtualMachineInstanceVolumesChange))
	switch now := restart(p.VM); {
	case TakenUp(p.VMI) != nil:
	case vmspec.RestartRequired(p.VM) && now != restart(j.Start.VM):
		return verdict.Verdict{State: verdict.Failed, Summary: "KubeVirt refuses the storage migration: " + now.Cause(), Reason: Refused}
	case now.True():
		summary += ", because the VM needs a restart (" + now.Cause() + ")"
	case change.False() && change.Message != "":
		summary += " (" + change.Message + ")"
	default:
		summary += "; it does so only under vmRolloutStrategy: LiveUpdate"
	}
	return verdict.Verdict{Summary: summary, Reason: NotTakenUp}
}
