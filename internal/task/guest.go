package task

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/power"
)

// GuestOf reads the VMI of a VM, or a VMI that has none. It fails for a VM that is missing or
// stopped, and returns nil for one whose VMI is yet to be made.
func (t *Task) GuestOf(ctx context.Context, ref object.Ref) (object.Object, error) {
	vmi, err := t.Client.Get(ctx, virt.VMIs.Named(ref.Namespace, ref.Name))
	if vmi != nil || err != nil {
		return vmi, err
	}
	vm, err := t.Require(ctx, ref)
	if err == nil && power.FromStatus(vm).Heading() == power.Stopped {
		err = t.UnlessPredicted(virt.VMIs.Named(ref.Namespace, ref.Name), fmt.Errorf("%s is stopped; start it first", ref))
	}
	return nil, err
}
