package status

import (
	"cmp"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt"
)

// MigrationState returns a migration's details, or nil before it has begun. Until it has ended, only the VMI has them.
// The migration's own may hold no more than the source pod, or on KubeVirt 1.4 be those of another migration.
func MigrationState(migration, vmi object.Object) object.Object {
	for _, holder := range []object.Object{migration, vmi} {
		if state := holder.Map("status", "migrationState"); state != nil && state.String("migrationUid") == migration.UID() {
			return state
		}
	}
	return nil
}

// Migration judges a VirtualMachineInstanceMigration.
func Migration(migration object.Object) verdict.Verdict {
	phase, state := migration.String("status", "phase"), MigrationState(migration, nil)
	aborted := state.Bool("abortRequested") || migration.Condition("migrationAbortRequested").True()

	switch {
	case migration == nil:
		return verdict.Failedf("the migration has been deleted")
	// The nodes and the cause of a failure are copied in one update after the final
	// phase. The controller drops its finalizer after that, and also if there are none.
	case migration.Finished() && !aborted && !state.Bool("completed") && !state.Bool("failed") && heldByController(migration):
		return verdict.Pendingf("the migration is %s, and its details are being recorded", phase).At(phase)
	case phase == "Succeeded" && state.String("targetNode") != "":
		return verdict.Donef("the VMI has moved from node %s to node %s", state.String("sourceNode"), state.String("targetNode"))
	case phase == "Succeeded":
		return verdict.Donef("the migration has succeeded")
	case phase == "Failed" && aborted:
		return verdict.Failedf("the migration was cancelled")
	case phase == "Failed" && state == nil:
		return verdict.Failedf("the migration failed before it began; most often no other node can take the VMI")
	case phase == "Failed":
		return verdict.Failedf("the migration failed: %s", cmp.Or(state.String("failureReason"), "KubeVirt gives no reason"))
	case aborted || migration.Deleting():
		return verdict.Pendingf("the migration is being cancelled")
	case migration.Condition("migrationRejectedByResourceQuota").True():
		return verdict.Pendingf("a resource quota leaves no room for the migration's target pod")
	case phase == "Scheduling":
		return verdict.Pendingf("the migration is Scheduling: its target pod needs another node that can take the VMI").At(phase)
	default:
		return verdict.Pendingf("the migration is %s", cmp.Or(phase, notSeen)).At(phase)
	}
}

func heldByController(migration object.Object) bool {
	return slices.Contains(migration.Strings("metadata", "finalizers"), "kubevirt.io/migrationJobFinalize")
}

// Snapshot judges a VirtualMachineSnapshot. One that is done may still have left
// disks out: see its status.snapshotVolumes.excludedVolumes.
func Snapshot(snapshot object.Object) verdict.Verdict {
	phase, fault := snapshot.String("status", "phase"), snapshot.String("status", "error", "message")
	progress := snapshot.Condition("Progressing").Cause()

	switch {
	case snapshot == nil || snapshot.Deleting():
		return verdict.Failedf("the snapshot has been deleted")
	case phase == "Failed" || snapshot.Condition("Failure").True():
		return verdict.Failedf("the snapshot failed%s", after(snapshot.Condition("Failure").Cause(), fault))
	case phase == "Succeeded" && snapshot.Bool("status", "readyToUse"):
		return verdict.Donef("the snapshot is ready to use")
	case fault != "":
		return verdict.Stuckf("the snapshot keeps failing: %s", fault)
	case virt.NoSnapshotSource.In(progress):
		return verdict.Stuckf("the snapshot's source, %s %s, does not exist",
			snapshot.String("spec", "source", "kind"), snapshot.String("spec", "source", "name"))
	case virt.SaysMissing(progress):
		return verdict.Stuckf("the snapshot cannot begin: %s", progress)
	case phase == "Succeeded":
		return verdict.Pendingf("the snapshot is taken, but the storage has not yet made it ready to use").At(phase)
	default:
		return verdict.Pendingf("the snapshot is %s%s", cmp.Or(phase, notSeen), after(progress)).At(phase + progress)
	}
}

// Restore judges a VirtualMachineRestore.
func Restore(restore object.Object) verdict.Verdict {
	progress := restore.Condition("Progressing").Cause()

	switch {
	case restore.Bool("status", "complete"):
		return verdict.Donef("the restore is complete")
	case restore == nil || restore.Deleting():
		return verdict.Failedf("the restore has been deleted")
	case restore.Condition("Failure").True():
		return verdict.Failedf("the restore failed%s", after(restore.Condition("Failure").Cause()))
	case progress == "":
		return verdict.Pendingf("the restore is %s", notSeen)
	case virt.SaysMissing(progress):
		return verdict.Stuckf("the restore cannot go on: %s", progress)
	// Progressing is also false, and quotes refused stop requests, while a healthy restore stops its target.
	default:
		return verdict.Pendingf("the restore is not complete: %s", progress).At(progress)
	}
}

// Clone judges a VirtualMachineClone. What holds up its temporary snapshot or
// restore shows only on those, which its status names.
func Clone(clone object.Object) verdict.Verdict {
	phase, cause := clone.String("status", "phase"), clone.Condition("Ready").Cause()

	switch {
	case phase == "Succeeded":
		return verdict.Donef("the clone has made the VirtualMachine %s", clone.String("status", "targetName"))
	case clone == nil || clone.Deleting():
		return verdict.Failedf("the clone has been deleted")
	case phase == "Failed":
		return verdict.Failedf("the clone failed%s", after(cause))
	case virt.SaysMissing(cause) || virt.NoSnapshotSupport.In(cause):
		return verdict.Stuckf("the clone cannot begin: %s", cause)
	case phase == "RestoreInProgress":
		return verdict.Pendingf("the clone is RestoreInProgress; if that lasts, the VirtualMachineRestore %s says why",
			clone.String("status", "restoreName")).At(phase)
	case phase == "" && cause != "":
		return verdict.Pendingf("the clone has not begun: %s", cause)
	default:
		return verdict.Pendingf("the clone is %s", cmp.Or(phase, notSeen)).At(phase)
	}
}

const notSeen = "not yet seen by KubeVirt"

// after returns the causes that are set, to follow a statement.
func after(causes ...string) string {
	causes = slices.Compact(slices.DeleteFunc(causes, func(cause string) bool { return cause == "" }))
	if len(causes) == 0 {
		return ""
	}
	return ": " + strings.Join(causes, "; ")
}
