package credentials

import (
	"context"
	"fmt"
	"slices"
	"time"

	"virtgo.kubevirt/internal/flow/console"
	"virtgo.kubevirt/internal/flow/vm"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt/access"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
)

// deliver follows the credentials into the guest as far as KubeVirt shows them. earlier is the VMI from before the writes.
func (j *job) deliver(ctx context.Context, earlier object.Object) error {
	pair := power.Pair{VM: j.vm, VMI: earlier}
	if pair.Heading() == power.Stopped {
		j.report(access.NeedsStart)
		return nil
	}
	j.report(access.OnItsWay)
	vmi, outgoing := earlier, ""
	if !pair.Staying() || pair.Queued() {
		vmi, outgoing = nil, earlier.UID()
	}
	for restarted := false; ; {
		if vmi != nil && access.Lacks(vmi, j.grants) {
			if restarted {
				j.report(access.NeedsRestart)
				return fmt.Errorf("%s was restarted, and its new VMI lacks the credentials too; check what else changes its accessCredentials", j.ref)
			}
			if err := j.restart(ctx, vmi); err != nil || j.out.RestartRequired {
				return err
			}
			vmi, outgoing, restarted = nil, vmi.UID(), true
		}
		if !j.Waits() {
			break
		}
		var err error
		if vmi, err = j.awaitSync(ctx, vmi, outgoing); err != nil {
			j.out.Delivery, j.out.Evidence = "", console.Gather(ctx, j.Task, j.vm).Evidence
			return err
		}
		// A VMI that was being made during the writes can have missed them.
		if !access.Lacks(vmi, j.grants) {
			break
		}
	}

	unconfirmed := slices.ContainsFunc(j.secrets, func(secret apply.Outcome) bool {
		return secret.Changed && vmi.UID() == earlier.UID() || !access.Confirmed(vmi, secret.Object, time.Now())
	})
	if access.FirstSync(vmi).State == verdict.Done && !unconfirmed {
		j.report(access.Synchronized)
	}
	return nil
}

// restart replaces a VMI that lacks a Secret, if the task allows that.
func (j *job) restart(ctx context.Context, vmi object.Object) error {
	j.report(access.NeedsRestart)
	if !j.opts.RestartIfRequired {
		j.Warn(j.out.Msg + "; use restart_if_required: true, or kubevirt_vm with state: restarted")
		return nil
	}
	control := vm.NewControl(j.Task, j.ref, nil)
	defer control.Close()
	err := control.Power(ctx, power.Goal{State: power.Started, Outgoing: vmi.UID()})
	if err == nil {
		j.report(access.OnItsWay)
	}
	return err
}

func (j *job) awaitSync(ctx context.Context, known object.Object, outgoing string) (object.Object, error) {
	return j.Until(ctx, j.vmiRef(), known, "get the credentials", func(vmi object.Object) verdict.Verdict {
		switch {
		case vmi == nil || vmi.Deleting():
			return status.VMIReady(vmi)
		case vmi.UID() == outgoing:
			return verdict.Pendingf("the earlier VMI is still there")
		case access.Lacks(vmi, j.grants):
			return verdict.Donef("the VMI was made without them")
		default:
			return access.FirstSync(vmi)
		}
	})
}

func (j *job) report(delivery access.Delivery) {
	meaning := map[access.Delivery]string{
		access.NeedsStart:   "reach the guest when the VM starts",
		access.NeedsRestart: "reach the guest only after a restart",
		access.OnItsWay:     "are on their way to the guest; a change takes a minute or two, and KubeVirt does not say when it has arrived",
		access.Synchronized: "have been written by the guest agent",
	}[delivery]
	j.out.Delivery, j.out.RestartRequired = delivery, delivery == access.NeedsRestart
	j.out.Msg = fmt.Sprintf("the credentials of %s in %s %s", j.grants[0].User, j.ref, meaning)
}
