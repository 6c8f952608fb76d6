package vm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	kubevirtv1 "kubevirt.io/api/core/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/internal/flow/migration"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/live"
	"virtgo.kubevirt/internal/virt/move"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// uptakePatience is how long KubeVirt gets to carry a change from the VM to the VMI, or from a migration to the VMI's
// status. It usually takes milliseconds; only a change that it is not going to take up waits this out.
const uptakePatience = 5 * time.Second

// refuseStranding fails before the write if the task would then need a migration that cannot be done.
func (r *run) refuseStranding(ctx context.Context) error {
	stored, err := r.stored(ctx)
	if err != nil || !vmspec.HasGuest(stored) {
		return err
	}
	write, merged, err := r.job.Wanted(stored).Plan(r.ref, stored)
	if write == nil || err != nil {
		return nil //nolint:nilerr // the write reports it
	}
	// A guest on a disk that is not shared can migrate once KubeVirt has taken up the move of that disk.
	if move.Enabled(merged.Object) && move.Between(stored, merged.Object) != nil {
		return nil
	}
	r.see(power.FromStatus(stored), vmRead)
	vmi := r.runningVMI(ctx)
	if !r.pair.Staying() || !r.willRun(vmi) {
		return nil
	}
	restarts := r.predictRestart(ctx, stored, merged.Object)
	if restarts && r.job.RestartIfRequired || status.RunStrategy(merged.Object) == kubevirtv1.RunStrategyHalted {
		return nil
	}
	changes, err := r.compare(ctx, live.Facts{VM: merged.Object, VMI: vmi, Before: stored, RestartRequired: restarts})
	if err != nil || changes.Needing(live.Migration) == nil {
		return err
	}
	if !restarts {
		vmi = live.AsWanted(r.expand(ctx, merged.Object), vmi)
	}
	if err = migration.Check(ctx, r.Task, vmi); err == nil {
		err = migration.CheckPermission(ctx, r.Task, r.ref)
	}
	if err != nil {
		return fmt.Errorf("%s was not changed, since %s would need a migration, and %w", r.ref, phrase.SomeOf(changes.Needing(live.Migration)), err)
	}
	return nil
}

// seeToChanges finds what a guest that stays lacks, and goes as far as the task asks to get it there.
func (r *run) seeToChanges(ctx context.Context) error {
	if err := r.readPending(ctx, r.before != nil || r.Waiting.Wait || r.job.MigrateIfRequired); err != nil {
		return err
	}
	changes := r.result.PendingChanges
	// A wait for a condition may well be for one that says that a change is pending.
	waits := r.Waiting.Wait && r.job.target.WaitCondition == nil
	if !waits && !r.job.MigrateIfRequired || len(changes) == len(changes.Needing(live.Restart)) || !r.willRun(r.runningVMI(ctx)) {
		return nil
	}
	return r.settle(ctx)
}

// willRun reports whether a VMI is running, or is paused and will be once the task has seen to the power.
func (r *run) willRun(vmi object.Object) bool {
	return status.Running(vmi) || r.job.State == power.Started && status.Paused(vmi) && !vmi.Deleting()
}

// settle waits while KubeVirt applies the pending changes, and migrates the guest if the task says so.
func (r *run) settle(ctx context.Context) error {
	var migrated object.Object
	for fresh := r.before != nil; ; fresh = true {
		if r.CheckMode {
			r.predictWait(ctx)
		} else if err := r.awaitChanges(ctx, fresh, migrated); err != nil {
			return err
		}
		fields := r.result.PendingChanges.Needing(live.Migration)
		switch {
		case fields == nil || !r.job.MigrateIfRequired:
			return nil
		case !r.job.RestartIfRequired && live.Withdrawn(r.expand(ctx, r.pair.VM), r.runningVMI(ctx)):
			r.stranded = "it was not migrated, since that would first plug in the larger size which KubeVirt has already taken up; " +
				"add restart_if_required: true, or use state: restarted"
			return nil
		// Another migration helps only with what KubeVirt has passed on since the last.
		case migrated != nil && object.Equal(migrated, r.pair.VMI.Map("spec")):
			return fmt.Errorf("%s was migrated, but its guest still lacks %s; state: restarted applies that", r.ref, phrase.SomeOf(fields))
		}
		migrated = r.pair.VMI.Map("spec")
		if err := r.migrate(ctx); err != nil || r.CheckMode {
			return err
		}
	}
}

// predictWait takes from the pending changes those that KubeVirt would apply during awaitChanges.
func (r *run) predictWait(ctx context.Context) {
	changes := r.result.PendingChanges
	migrates := changes.Needing(live.Migration) != nil && !r.job.MigrateIfRequired && r.kubevirtMigrates(ctx)
	r.result.PendingChanges = changes.AfterWait(r.ignoredVolumes(ctx) != "", migrates)
}

func (r *run) migrate(ctx context.Context) error {
	if r.CheckMode && r.before != nil {
		// The VMI does not have the edit, so refuseStranding has judged in the migration's place.
		r.Record(r.ref.String(), object.Object{"node": r.runningVMI(ctx).String("status", "nodeName")}, object.Object{"node": "another"})
	} else {
		if _, err := migration.Migrate(ctx, r.WithWait(), r.ref, migration.Goal{}, nil); err != nil {
			return err
		}
	}
	if r.CheckMode {
		r.result.PendingChanges = slices.DeleteFunc(r.result.PendingChanges, func(c live.Change) bool { return c.Needs == live.Migration })
		return nil
	}
	return r.Read(ctx)
}

// arrive waits for the task's target after any migration.
func (r *run) arrive(ctx context.Context) error {
	return r.drive(ctx, order{Goal: power.Goal{State: power.Started}, target: &r.job.target, passive: true})
}

// awaitChanges returns once KubeVirt has applied all that it is going to. migrated is the spec that the VMI had
// when this task last migrated it.
func (r *run) awaitChanges(ctx context.Context, fresh bool, migrated object.Object) (err error) {
	if err := r.follow(ctx, order{Goal: power.Goal{State: power.Started}}); err != nil {
		return err
	}
	var patientUntil time.Time
	if fresh {
		patientUntil = time.Now().Add(uptakePatience)
	}
	var neededMigration bool
	kubevirtMigrates := sync.OnceValue(func() bool { return r.kubevirtMigrates(ctx) })
	_, waitErr := r.until(ctx, r.Waiter, wait.Goal{
		Subject:  r.ref.String(),
		Aim:      "pass its changes on to the guest",
		Feeds:    append(wait.Feeds(r.feeds.disks...), r.feeds.vm, r.feeds.vmi),
		Evidence: r.evidence,
		Judge: func() verdict.Verdict {
			r.see(r.feeds.latest(r.pair), hearsay)
			if !r.pair.Staying() || !r.pair.Estimated() && status.Phase(r.pair.VMI) != kubevirtv1.Running {
				r.result.PendingChanges, r.result.RestartRequired = live.Changes{}, false
				return verdict.Donef("the guest has stopped")
			}
			r.result.RestartRequired = r.result.RestartRequired || saysRestart(r.pair.VM)
			if err = r.readPending(ctx, !r.pair.Estimated()); err != nil {
				return verdict.Verdict{State: verdict.Done}
			}
			changes, vmi := r.result.PendingChanges, r.pair.VMI
			if r.ignoredVolumes(ctx) != "" {
				changes = slices.DeleteFunc(slices.Clone(changes), live.Change.AwaitsVolumeUptake)
			}
			if filling, found := r.fillingDisk(); found && slices.ContainsFunc(changes, live.Change.PlugsVolume) {
				patientUntil = time.Now().Add(uptakePatience)
				return filling
			}
			// However long KubeVirt's own migration took, the guest has only now been given what it brings.
			needsMigration := changes.Needing(live.Migration) != nil
			if neededMigration && !needsMigration {
				patientUntil = time.Now().Add(uptakePatience)
			}
			neededMigration = needsMigration
			outlook := live.Outlook{Fresh: time.Now().Before(patientUntil), TaskMigrates: r.job.MigrateIfRequired}
			if needsMigration && outlook.Fresh && migrated != nil && object.Equal(migrated, vmi.Map("spec")) {
				return verdict.Pendingf("the guest has migrated, but its status does not show the changes yet")
			}
			outlook.KubeVirtMigrates = needsMigration && !outlook.TaskMigrates && live.AwaitsMigration(vmi) && kubevirtMigrates()
			return changes.Judge(vmi, outlook)
		},
	})
	return errors.Join(err, waitErr)
}

// kubevirtMigrates reports whether KubeVirt is set up to migrate the guest, and has somewhere to take it.
func (r *run) kubevirtMigrates(ctx context.Context) bool {
	if !r.Cluster(ctx).Migrates() {
		return false
	}
	if err := migration.Check(ctx, r.Task, r.runningVMI(ctx)); errors.Is(err, migration.ErrNoNode) {
		r.stranded = err.Error() + "; use state: restarted"
		return false
	}
	return true
}

// fillingDisk finds a DataVolume that KubeVirt waits for before it plugs it, or anything else.
func (r *run) fillingDisk() (verdict.Verdict, bool) {
	for _, item := range r.feeds.disks {
		disk := item.Get()
		switch {
		case disk == nil, disk.String("status", "phase") == string(cdiv1.Succeeded), virt.AwaitsConsumer(disk):
		default:
			standing := disks.DataVolumeVerdict(disk)
			standing.Summary = fmt.Sprintf("DataVolume %s: %s", disk.Name(), standing.Summary)
			return standing, standing.State != verdict.Done
		}
	}
	return verdict.Verdict{}, false
}
