package vm

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// podBinding finds how KubeVirt connects a VM that names no network: as its guest is, or else as the cluster says.
// Where the task may read neither, it takes the one that works on every cluster, and warns.
func (d *draft) podBinding(ctx context.Context, stored object.Object) (vmspec.Binding, error) {
	if stored.Bool("status", "created") {
		vmi, err := d.Client.Get(ctx, d.vmiRef())
		if err != nil && !client.IsForbidden(err) {
			return "", err
		}
		if binding := vmspec.BindingOf(vmi); binding != "" {
			return binding, nil
		}
	}
	if preference, _ := preferenceOf(ctx, d.Task, stored); preference.Get("spec", "devices", "preferredAutoattachPodInterface") == false {
		return vmspec.Unconnected, nil
	}
	installed, err := d.Client.List(ctx, virt.KubeVirts.In(""))
	if len(installed.Items) > 0 {
		return vmspec.DefaultBinding(installed.Items[0]), nil
	}
	if err != nil && !client.IsForbidden(err) {
		return "", err
	}
	d.warnings = append(d.warnings, fmt.Sprintf("%s keeps the pod network that it had by default, now as the interface default with masquerade; "+
		"it may have had a bridge, which only the permission to list kubevirts.kubevirt.io would tell", d.ref))
	return vmspec.Masquerade, nil
}

func preferenceOf(ctx context.Context, t *task.Task, vm object.Object) (object.Object, error) {
	ref, named := vmspec.PreferenceOf(vm)
	if !named {
		return nil, nil //nolint:nilnil // a nil Object is a missing one
	}
	return t.Client.Get(ctx, ref)
}

// WarnOfLostStores warns if an edit has taken a persistent TPM or EFI store from a VM, also one that its preference gave it.
func WarnOfLostStores(ctx context.Context, t *task.Task, before, after object.Object) {
	if !vmspec.MayLoseStores(before, after) {
		return
	}
	preferred := func(vm object.Object) vmspec.Preferred {
		preference, err := preferenceOf(ctx, t, vm)
		if err != nil {
			t.Warnf("cannot tell whether %s loses a persistent TPM or EFI store that its preference gave it: %v", vm.Title(), err)
		}
		return vmspec.Preferred{VM: vm, Preference: preference}
	}
	if old := preferred(before); old.HasStores() {
		for _, warning := range vmspec.LostStores(old, preferred(after)) {
			t.Warn(warning)
		}
	}
}

// Infer asks the cluster, by a dry run of an update, which instancetype and preference it infers. See [vmspec.Wanted.Infers].
func Infer(ctx context.Context, t *task.Task, ref object.Ref, wanted vmspec.Wanted, write *object.Write) (vmspec.Wanted, error) {
	reply, err := t.Client.Send(ctx, ref, write, true)
	return wanted.WithInferred(reply.Object), err
}
