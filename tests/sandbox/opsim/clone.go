package opsim

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clonev1 "kubevirt.io/api/clone/v1beta1"
	v1 "kubevirt.io/api/core/v1"
	snapshotv1 "kubevirt.io/api/snapshot/v1beta1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

type clone = clonev1.VirtualMachineClone

func show(c *clone, progressing bool, progress string, ready bool, readiness string) {
	c.Status.Conditions = []clonev1.Condition{
		{Type: clonev1.ConditionProgressing, Status: truth(progressing), Reason: progress},
		{Type: clonev1.ConditionReady, Status: truth(ready), Reason: readiness},
	}
}

func enter(c *clone, phase clonev1.VirtualMachineClonePhase) {
	c.Status.Phase = phase
	show(c, true, "Still processing", false, "Still processing")
}

func (s *simulator) stepClone(ctx context.Context, c *clone) (rests bool, err error) {
	switch phase := c.Status.Phase; {
	case c.DeletionTimestamp != nil, phase == clonev1.Failed, phase == clonev1.Succeeded && c.Status.RestoreName == nil:
		return true, nil
	case phase == clonev1.PhaseUnset:
		return false, s.beginClone(ctx, c)
	case phase == clonev1.SnapshotInProgress:
		return false, s.restoreClone(ctx, c)
	default:
		return false, s.finishClone(ctx, c)
	}
}

// beginClone waits for ever on a source that is missing or cannot be snapshotted.
func (s *simulator) beginClone(ctx context.Context, c *clone) error {
	source, key := c.Spec.Source, beside(c, c.Spec.Source.Name)
	show(c, false, "Pending", false, fmt.Sprintf("Source doesnt exist: %s %s", source.Kind, key))
	if source.Kind == snapshotKind.Kind {
		found, err := s.find(ctx, key, &snapshot{})
		if found {
			c.Status.SnapshotName = &source.Name
			enter(c, clonev1.SnapshotInProgress)
		}
		return err
	}
	vm, err := s.store.VM(ctx, key)
	if vm == nil || err != nil {
		return err
	}
	disks, err := s.disksOf(ctx, vm)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(disks, func(d disk) bool { return d.snapshotClass == "" }); i >= 0 {
		show(c, false, "Pending", false, fmt.Sprintf("Virtual Machine volume %s does not support snapshots", disks[i].volume))
		return nil
	}
	temporary := &snapshot{ObjectMeta: temporaryMeta(c, "snapshot"), Spec: snapshotv1.VirtualMachineSnapshotSpec{Source: machineNamed(vm.Name)}}
	c.Status.SnapshotName = new(temporary.Name)
	enter(c, clonev1.SnapshotInProgress)
	return client.IgnoreAlreadyExists(s.Live.Create(ctx, temporary))
}

func temporaryMeta(c *clone, what string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: fmt.Sprintf("tmp-%s-%s", what, c.UID), Namespace: c.Namespace, OwnerReferences: owner(c, cloneKind)}
}

func machineNamed(name string) corev1.TypedLocalObjectReference {
	return corev1.TypedLocalObjectReference{APIGroup: new(v1.GroupVersion.Group), Kind: v1.VirtualMachineGroupVersionKind.Kind, Name: name}
}

func (s *simulator) restoreClone(ctx context.Context, c *clone) error {
	fail := func(format string, args ...any) error {
		c.Status.Phase = clonev1.Failed
		show(c, false, "Failed", false, fmt.Sprintf(format, args...))
		return nil
	}
	snap := &snapshot{}
	switch found, err := s.find(ctx, beside(c, *c.Status.SnapshotName), snap); {
	case err != nil:
		return err
	case !found:
		return fail("snapshot %s does not exist anymore", *c.Status.SnapshotName)
	case !usable(snap):
		return nil
	}
	captured, backups, err := s.readContent(ctx, snap)
	if err != nil {
		return err
	}
	for _, volume := range captured.Spec.Template.Spec.Volumes {
		if virt.ClaimName(volume) != "" && !slices.ContainsFunc(backups, func(b snapshotv1.VolumeBackup) bool { return b.VolumeName == volume.Name }) {
			return fail("volume %s is not backed up in snapshot %s", volume.Name, snap.Name)
		}
	}
	target := ptr.Deref(c.Spec.Target, machineNamed(captured.Name+"-clone-"+string(c.UID[:5])))
	temporary := &restore{ObjectMeta: temporaryMeta(c, "restore"), Spec: snapshotv1.VirtualMachineRestoreSpec{
		Target: machineNamed(target.Name), VirtualMachineSnapshotName: snap.Name, Patches: clonePatches(&c.Spec, captured),
	}}
	c.Status.RestoreName = new(temporary.Name)
	enter(c, clonev1.RestoreInProgress)
	if found, err := s.find(ctx, client.ObjectKeyFromObject(temporary), &restore{}); found || err != nil {
		return err
	}
	return s.Live.Create(ctx, temporary)
}

// clonePatches take from a VM what must not be copied. The webhook then gives it new firmware ids.
func clonePatches(spec *clonev1.VirtualMachineCloneSpec, vm *virt.VM) []string {
	var patches []string
	set := func(path, value string) {
		patches = append(patches, fmt.Sprintf(`{"op":"add","path":"/spec/template/spec/domain/%s","value":%q}`, path, value))
	}
	template := vm.Spec.Template
	for i, nic := range template.Spec.Domain.Devices.Interfaces {
		set(fmt.Sprintf("devices/interfaces/%d/macAddress", i), spec.NewMacAddresses[nic.Name])
	}
	if template.Spec.Domain.Firmware != nil {
		set("firmware/uuid", "")
		set("firmware/serial", ptr.Deref(spec.NewSMBiosSerial, ""))
	}
	filter := func(path string, entries map[string]string, filters []string) {
		for key := range entries {
			if filters != nil && key != lastRestore && !passes(key, filters) {
				patches = append(patches, fmt.Sprintf(`{"op":"remove","path":"%s/%s"}`, path, strings.ReplaceAll(key, "/", "~1")))
			}
		}
	}
	filter("/metadata/labels", vm.Labels, spec.LabelFilters)
	filter("/metadata/annotations", vm.Annotations, spec.AnnotationFilters)
	filter("/spec/template/metadata/labels", template.ObjectMeta.Labels, spec.Template.LabelFilters)
	filter("/spec/template/metadata/annotations", template.ObjectMeta.Annotations, spec.Template.AnnotationFilters)
	return append(patches, spec.Patches...)
}

// passes applies filters, which are regular expressions or "*". One that starts with "!" wins.
func passes(key string, filters []string) (kept bool) {
	for _, filter := range filters {
		pattern, negated := strings.CutPrefix(filter, "!")
		matches, _ := regexp.MatchString(pattern, key) // An invalid one matches nothing.
		if matches && negated {
			return false
		}
		kept = kept || matches || filter == "*"
	}
	return kept
}

// finishClone succeeds with its restore, but keeps the temporary objects until the new claims are bound.
func (s *simulator) finishClone(ctx context.Context, c *clone) error {
	temporary := &restore{}
	found, err := s.find(ctx, beside(c, *c.Status.RestoreName), temporary)
	if err != nil || c.Status.Phase != clonev1.Succeeded && !complete(temporary) {
		return err // What holds the restore up does not show here.
	}
	if c.Status.Phase != clonev1.Succeeded {
		c.Status.Phase, c.Status.TargetName = clonev1.Succeeded, &temporary.Spec.Target.Name
		show(c, false, "Ready", true, "Ready")
		return nil
	}
	if found {
		for _, volume := range temporary.Status.Restores {
			var claim corev1.PersistentVolumeClaim
			if _, err := s.find(ctx, beside(c, volume.PersistentVolumeClaimName), &claim); err != nil || claim.Status.Phase != corev1.ClaimBound {
				return err
			}
		}
	}
	for _, leftover := range []client.Object{&restore{ObjectMeta: temporaryMeta(c, "restore")}, &snapshot{ObjectMeta: temporaryMeta(c, "snapshot")}} {
		if err := s.Live.Delete(ctx, leftover); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	c.Status.RestoreName, c.Status.SnapshotName = nil, nil
	return nil
}
