// Package operation judges the objects that stand for one operation on a virtual
// machine: a migration, a snapshot, a restore or a clone. Each function takes
// the object, or nil if it has vanished, and sends no request.
//
// Snapshots, restores and clones explain themselves in prose, in the reason of a
// condition. The phrases matched here are those of KubeVirt's controllers; one
// that is not recognised is waited for and quoted.
package operation

import (
	"cmp"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/wait"
)

// Migration judges a VirtualMachineInstanceMigration.
func Migration(migration object.Object) wait.Verdict {
	phase, state := migration.String("status", "phase"), migration.Map("status", "migrationState")
	aborted := state.Bool("abortRequested") || migration.Condition("migrationAbortRequested").True()

	switch {
	case migration == nil:
		return wait.Verdictf(wait.Failed, "the migration has been deleted")
	// The nodes and the cause of a failure are copied in one update after the final
	// phase. The controller drops its finalizer after that, and also if there are none.
	case (phase == "Succeeded" || phase == "Failed") && !aborted && !state.Bool("completed") && !state.Bool("failed") && heldByController(migration):
		return wait.Verdictf(wait.Pending, "the migration is %s, and its details are being recorded", phase).At(phase)
	case phase == "Succeeded" && state.String("targetNode") != "":
		return wait.Verdictf(wait.Done, "the instance has moved from node %s to node %s", state.String("sourceNode"), state.String("targetNode"))
	case phase == "Succeeded":
		return wait.Verdictf(wait.Done, "the migration has succeeded")
	case phase == "Failed" && aborted:
		return wait.Verdictf(wait.Failed, "the migration was cancelled")
	case phase == "Failed" && state == nil:
		return wait.Verdictf(wait.Failed, "the migration failed before it began; most often no other node can take the instance")
	case phase == "Failed":
		return wait.Verdictf(wait.Failed, "the migration failed: %s", cmp.Or(state.String("failureReason"), "KubeVirt gives no reason"))
	case aborted || migration.Deleting():
		return wait.Verdictf(wait.Pending, "the migration is being cancelled")
	case migration.Condition("migrationRejectedByResourceQuota").True():
		return wait.Verdictf(wait.Pending, "a resource quota leaves no room for the migration's target pod")
	case phase == "Scheduling":
		return wait.Verdictf(wait.Pending, "the migration is Scheduling: its target pod needs another node that can take the instance").At(phase)
	default:
		return wait.Verdictf(wait.Pending, "the migration is %s", cmp.Or(phase, notSeen)).At(phase)
	}
}

func heldByController(migration object.Object) bool {
	return slices.Contains(migration.Strings("metadata", "finalizers"), "kubevirt.io/migrationJobFinalize")
}

// Snapshot judges a VirtualMachineSnapshot. One that is done may still have left
// disks out: see its status.snapshotVolumes.excludedVolumes.
func Snapshot(snapshot object.Object) wait.Verdict {
	phase, fault := snapshot.String("status", "phase"), snapshot.String("status", "error", "message")
	progress := snapshot.Condition("Progressing").Cause()

	switch {
	case snapshot == nil || snapshot.Deleting():
		return wait.Verdictf(wait.Failed, "the snapshot has been deleted")
	case phase == "Failed" || snapshot.Condition("Failure").True():
		return wait.Verdictf(wait.Failed, "the snapshot failed%s", after(snapshot.Condition("Failure").Cause(), fault))
	case phase == "Succeeded" && snapshot.Bool("status", "readyToUse"):
		return wait.Verdictf(wait.Done, "the snapshot is ready to use")
	case fault != "":
		return wait.Verdictf(wait.Stuck, "the snapshot keeps failing: %s", fault)
	case progress == "Source does not exist":
		return wait.Verdictf(wait.Stuck, "the snapshot's source, %s %s, does not exist",
			snapshot.String("spec", "source", "kind"), snapshot.String("spec", "source", "name"))
	case saysMissing(progress):
		return wait.Verdictf(wait.Stuck, "the snapshot cannot begin: %s", progress)
	case phase == "Succeeded":
		return wait.Verdictf(wait.Pending, "the snapshot is taken, but the storage has not yet made it ready to use").At(phase)
	default:
		return wait.Verdictf(wait.Pending, "the snapshot is %s%s", cmp.Or(phase, notSeen), after(progress)).At(phase + progress)
	}
}

// Restore judges a VirtualMachineRestore.
func Restore(restore object.Object) wait.Verdict {
	progress := restore.Condition("Progressing").Cause()

	switch {
	case restore.Bool("status", "complete"):
		return wait.Verdictf(wait.Done, "the restore is complete")
	case restore == nil || restore.Deleting():
		return wait.Verdictf(wait.Failed, "the restore has been deleted")
	case restore.Condition("Failure").True():
		return wait.Verdictf(wait.Failed, "the restore failed%s", after(restore.Condition("Failure").Cause()))
	case progress == "":
		return wait.Verdictf(wait.Pending, "the restore is %s", notSeen)
	case saysMissing(progress):
		return wait.Verdictf(wait.Stuck, "the restore cannot go on: %s", progress)
	// Progressing is also false, and quotes refused stop requests, while a healthy restore stops its target.
	default:
		return wait.Verdictf(wait.Pending, "the restore is not complete: %s", progress).At(progress)
	}
}

// Clone judges a VirtualMachineClone. What holds up its temporary snapshot or
// restore shows only on those, which its status names.
func Clone(clone object.Object) wait.Verdict {
	phase, cause := clone.String("status", "phase"), clone.Condition("Ready").Cause()

	switch {
	case phase == "Succeeded":
		return wait.Verdictf(wait.Done, "the clone has made the VirtualMachine %s", clone.String("status", "targetName"))
	case clone == nil || clone.Deleting():
		return wait.Verdictf(wait.Failed, "the clone has been deleted")
	case phase == "Failed":
		return wait.Verdictf(wait.Failed, "the clone failed%s", after(cause))
	case saysMissing(cause) || strings.Contains(cause, "does not support snapshots"):
		return wait.Verdictf(wait.Stuck, "the clone cannot begin: %s", cause)
	case phase == "RestoreInProgress":
		return wait.Verdictf(wait.Pending, "the clone is RestoreInProgress; if that lasts, the VirtualMachineRestore %s says why",
			clone.String("status", "restoreName")).At(phase)
	case phase == "" && cause != "":
		return wait.Verdictf(wait.Pending, "the clone has not begun: %s", cause)
	default:
		return wait.Verdictf(wait.Pending, "the clone is %s", cmp.Or(phase, notSeen)).At(phase)
	}
}

const notSeen = "not yet seen by KubeVirt"

// saysMissing knows both of KubeVirt's spellings.
func saysMissing(reason string) bool {
	return strings.Contains(reason, "does not exist") || strings.Contains(reason, "doesnt exist")
}

// after returns the causes that are set, to follow a statement.
func after(causes ...string) string {
	causes = slices.Compact(slices.DeleteFunc(causes, func(cause string) bool { return cause == "" }))
	if len(causes) == 0 {
		return ""
	}
	return ": " + strings.Join(causes, "; ")
}
