package vm

import (
	"context"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
)

// RestoredAmong returns those of a VM's PVCs that a restore made. One that the task may not read counts as not restored, with a warning.
func RestoredAmong(ctx context.Context, t *task.Task, vm object.Object, pvcs []string) ([]string, error) {
	var restored []string
	for _, name := range pvcs {
		switch pvc, err := t.Client.Get(ctx, object.PVCs.Named(vm.Namespace(), name)); {
		case client.IsForbidden(err):
			t.Warnf("%s: the task lacks the permission to get persistentvolumeclaims, so it cannot tell whether %s is a restored disk that should stay",
				vm.Title(), name)
		case err != nil:
			return nil, err
		case virt.MadeByRestore(pvc):
			restored = append(restored, name)
		}
	}
	return restored, nil
}

// FindRestored lets the job's plans keep the restored disks that their names do not give away. It sends
// requests only if the job would swap a disk of a VM that has been restored.
func (j *Job) FindRestored(ctx context.Context, t *task.Task, stored object.Object) error {
	if !virt.WasRestored(stored) {
		return nil
	}
	found, err := RestoredAmong(ctx, t, stored, j.Wanted(stored).Displaced(stored))
	if found != nil {
		j.Request, j.lastPlan = j.KeepingRestored(found), nil
	}
	return err
}
