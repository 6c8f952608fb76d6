package move

import (
	"fmt"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/power"
)

// CheckComplete refuses to copy the disks of a VM in the middle of a storage migration.
// The VM already names the new disk, so KubeVirt would snapshot or export that, and report success.
func CheckComplete(vm object.Object) error {
	if moves := Unfinished(power.FromStatus(vm)); moves != nil {
		return fmt.Errorf("cannot copy the disks of %s: its storage migration of %s has not ended, so the new disk lacks the data; "+
			"wait for its end, or run the task that began it again", vm.Title(), moves[0])
	}
	return nil
}
