package vmtask

import (
	"context"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/object"
)

// OwnedDisks names the disks that go with a machine which is about to be deleted by other means than a Job.
func OwnedDisks(ctx context.Context, writer *converge.Writer, ref cluster.Ref, stored object.Object, deleting *converge.DeleteOptions) []string {
	return (&run{Control: &Control{writer: writer, ref: ref}, job: &Job{deleting: deleting}}).ownedDisks(ctx, stored)
}
