package clone

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/flow/snapshot"
	"virtgo.kubevirt/internal/flow/survey"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/access"
	"virtgo.kubevirt/internal/virt/snapshots"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// readOrder also finds out that the cluster has only the older version of the kind, as KubeVirt 1.4 does.
func (j *job) readOrder(ctx context.Context) (err error) {
	if j.order, err = j.Client.Get(ctx, j.orderRef()); client.IsAPIMissing(err) {
		j.orders = j.orders.At(j.orders.Group() + "/v1alpha1")
		j.order, err = j.Client.Get(ctx, j.orderRef())
	}
	return err
}

func (j *job) begin(ctx context.Context) error {
	model, err := j.readModel(ctx)
	if err != nil {
		return j.WouldCreate(fmt.Errorf("cannot clone to %s: %w", j.target, err), j.target)
	}
	fields := j.fields(model)
	// Under another name, since a spent order may still have this one.
	rehearsed, err := j.Rehearse(ctx, j.orders.Named(j.target.Namespace, object.GenerateName(j.orderRef().Name+"-")), fields)
	if err != nil {
		return err
	}
	if !patches(rehearsed) {
		fields.Remove("spec", "patches")
	}
	if j.order != nil {
		if err := j.Discard(ctx, j.orderRef(), j.order); err != nil {
			return err
		}
	}
	if j.order, err = j.Create(ctx, j.orderRef(), fields); err != nil {
		return err
	}
	if shared := snapshots.SharedIdentity(model); shared != nil {
		j.Warnf("%s keeps from its source %s; change that before both run", j.target, strings.Join(shared, " and "))
	}
	if secrets := access.SecretsOf(model); secrets != nil {
		j.Warnf("%s uses Secrets that are deleted with the VM %s, and cannot start without them: %s; remove its accessCredentials, "+
			"and give it its own with kubevirt_vm_credentials", j.target, model.Name(), strings.Join(secrets, ", "))
	}
	return nil
}

// readModel returns the VM that is to be copied. It refuses what KubeVirt would accept and then wait on for ever.
func (j *job) readModel(ctx context.Context) (object.Object, error) {
	model, err := j.Require(ctx, j.source)
	if err != nil {
		return nil, err
	}
	gaps := snapshots.ForeseenGaps(model)
	if source := model; j.source.Resource == virt.Snapshots {
		if model, err = j.readCaptured(ctx, source); err != nil {
			return nil, err
		}
		gaps = snapshots.GapsOf(source, model)
	}
	switch {
	case snapshots.KeepsState(model):
		return nil, fmt.Errorf("%s has persistent TPM or EFI state, and KubeVirt does not clone such a VM", j.source)
	case gaps != nil:
		return nil, fmt.Errorf("KubeVirt clones through snapshots, and for %s there is none of %s", j.source, gaps)
	case j.source.Resource == virt.VMs:
		return model, snapshot.CheckFilled(ctx, j.Task, &survey.Survey{}, model)
	default:
		return model, nil
	}
}

// readCaptured returns the VM in a snapshot. Until that has its content, the VM that it is being taken of stands in.
func (j *job) readCaptured(ctx context.Context, source object.Object) (object.Object, error) {
	if judged := status.Snapshot(source); judged.State == verdict.Failed {
		return nil, fmt.Errorf("%s: %s", j.source, judged.Summary)
	}
	if source.String("status", "virtualMachineSnapshotContentName") == "" {
		return j.Client.Get(ctx, virt.VMs.Named(source.Namespace(), source.String("spec", "source", "name")))
	}
	content, err := snapshot.ReadContent(ctx, j.Task, source)
	return content.VM(), err
}

// fields are those of the order. By its patches the VM is right from the moment it exists.
func (j *job) fields(model object.Object) object.Object {
	fields := object.Object{}
	fields.Set(snapshots.CloneFilters(snapshots.ClonedFrom, snapshot.HaltedForRestore, vmspec.RestoringHotplug), "spec")
	fields.Set(virt.Reference(j.source), "spec", "source")
	fields.Set(virt.Reference(j.target), "spec", "target")

	operations := []string{fmt.Sprintf(`{"op":"add","path":"/metadata/annotations/%s","value":%q}`, strings.ReplaceAll(snapshots.ClonedFrom, "/", "~1"), j.origin())}
	plugged := snapshots.LosingHotplug(model)
	copied := slices.DeleteFunc(vmspec.Volumes(model), func(volume object.Object) bool { return volume["memoryDump"] != nil })
	for i, volume := range copied {
		if name := volume.String("name"); slices.Contains(plugged, name) {
			// The test stops the clone if the source's volumes have moved before its snapshot.
			operations = append(operations,
				fmt.Sprintf(`{"op":"test","path":"/spec/template/spec/volumes/%d/name","value":%q}`, i, name),
				fmt.Sprintf(`{"op":"add","path":"/spec/template/spec/volumes/%d/persistentVolumeClaim/hotpluggable","value":true}`, i))
		}
	}
	fields.Set(operations, "spec", "patches")
	if plugged != nil {
		fields.Set(strings.Join(plugged, ","), "metadata", "annotations", vmspec.RestoringHotplug)
	}
	return fields
}

// patches reports whether an order has them. KubeVirt knows the field from 1.6.
func patches(order object.Object) bool { return order.Get("spec", "patches") != nil }

// awaitsMark reports whether an order without patches has made the VM, and no task has seen to it since.
func (j *job) awaitsMark() bool {
	return j.order != nil && j.vm.Annotation(snapshots.ClonedFrom) == "" && virt.RestoredBy(j.vm, "tmp-restore-"+j.order.UID())
}

// mark does to the new VM what patches would have done.
func (j *job) mark(ctx context.Context) error {
	if !j.awaitsMark() {
		return nil
	}
	marked, err := j.Edit(ctx, j.target, func(vm object.Object) error {
		vm.Set(j.origin(), "metadata", "annotations", snapshots.ClonedFrom)
		vm.Set(j.order.Annotation(vmspec.RestoringHotplug), "metadata", "annotations", vmspec.RestoringHotplug)
		vmspec.RepairHotplug(vm)
		return nil
	})
	if err != nil {
		return fmt.Errorf("%s is made, but before KubeVirt 1.6 the task has to mark it as a clone, and another run does that: %w", j.target, err)
	}
	j.vm = marked
	return nil
}
