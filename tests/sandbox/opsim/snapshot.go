package opsim

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"
	snapshotv1 "kubevirt.io/api/snapshot/v1beta1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

type snapshot = snapshotv1.VirtualMachineSnapshot

const snapshotFinalizer = "snapshot.kubevirt.io/vmsnapshot-protection"

func usable(snap *snapshot) bool {
	return snap.Status != nil && ptr.Deref(snap.Status.ReadyToUse, false)
}

func (s *simulator) stepSnapshot(ctx context.Context, snap *snapshot) (rests bool, err error) {
	vm, err := s.store.VM(ctx, beside(snap, snap.Spec.Source.Name))
	if err != nil {
		return false, err
	}
	deadline := ptr.Deref(snap.Spec.FailureDeadline, metav1.Duration{Duration: snapshotv1.DefaultFailureDeadline}).Duration
	switch status := snap.Status; {
	case snap.DeletionTimestamp != nil:
		if err := s.unlock(ctx, snap, vm); err != nil {
			return false, err
		}
		return release(snap, snapshotFinalizer)
	case client.AddFinalizer(snap, snapshotFinalizer):
	case status == nil:
		snap.Status = &snapshotv1.VirtualMachineSnapshotStatus{Phase: snapshotv1.InProgress, ReadyToUse: new(false)}
		snap.Status.Conditions = conditions(false, "Source not locked", false, "Not ready")
	case status.Phase != snapshotv1.InProgress:
		return true, s.unlock(ctx, snap, vm) // The VM is let go after the outcome shows.
	case deadline > 0 && time.Since(snap.CreationTimestamp.Time) > deadline:
		status.Phase = snapshotv1.Failed
		status.Conditions = append(conditions(false, "Operation failed", false, "Not ready"), failure("snapshot deadline exceeded"))
	case vm == nil:
		status.Conditions = conditions(false, "Source does not exist", false, "Not ready")
	default:
		err = s.lockAndCapture(ctx, snap, vm)
	}
	return false, err
}

func (s *simulator) unlock(ctx context.Context, snap *snapshot, vm *virt.VM) error {
	if vm == nil || ptr.Deref(vm.Status.SnapshotInProgress, "") != snap.Name {
		return nil
	}
	vm.Status.SnapshotInProgress = nil
	return client.IgnoreNotFound(s.store.UpdateStatus(ctx, vm))
}

func (s *simulator) lockAndCapture(ctx context.Context, snap *snapshot, vm *virt.VM) error {
	disks, err := s.disksOf(ctx, vm)
	if err != nil {
		return err
	}
	snap.Status.SourceUID = &vm.UID
	switch holder, obstacle := ptr.Deref(vm.Status.SnapshotInProgress, ""), lockObstacle(vm, disks); {
	case holder == snap.Name && held(snap, vm, SnapshotDelay):
		snap.Status.Conditions = conditions(true, "Source locked and operation in progress", false, "Not ready")
	case holder == snap.Name:
		return s.capture(ctx, snap, vm, disks)
	case keepsState(vm) && !slices.ContainsFunc(disks, func(d disk) bool { return d.volume == stateVolume(vm.Name) }):
		snap.Status.Conditions = conditions(false, "Source not locked", false, "Not ready")
	case obstacle != "":
		snap.Status.Conditions = conditions(false, "Source not locked "+obstacle, false, "Not ready")
	default:
		snap.Status.Conditions = conditions(true, "Source locked and operation in progress", false, "Not ready")
		vm.Status.SnapshotInProgress = &snap.Name
		return s.store.UpdateStatus(ctx, vm)
	}
	return nil
}

func lockObstacle(vm *virt.VM, disks []disk) string {
	for _, d := range disks {
		if d.claim == nil {
			return fmt.Sprintf("source %s/%s volume doesnt exist: %s", vm.Namespace, vm.Name, d.claimName)
		}
		if d.claim.Status.Phase != corev1.ClaimBound {
			return fmt.Sprintf("source %s/%s volume not bound: %s", vm.Namespace, vm.Name, d.claimName)
		}
	}
	if vm.Status.SnapshotInProgress != nil {
		return fmt.Sprintf("snapshot %q in progress", *vm.Status.SnapshotInProgress)
	}
	return ""
}

// capture succeeds whatever it has to leave out.
func (s *simulator) capture(ctx context.Context, snap *snapshot, vm *virt.VM, disks []disk) error {
	vmi, err := s.store.VMI(ctx, client.ObjectKeyFromObject(vm))
	if err != nil {
		return err
	}
	covered := slices.DeleteFunc(slices.Clone(disks), func(d disk) bool { return d.snapshotClass == "" })
	content, err := s.createContent(ctx, snap, vm, covered)
	if err != nil {
		return err
	}

	status := snap.Status
	status.SnapshotVolumes = &snapshotv1.SnapshotVolumesLists{}
	for _, volume := range vm.Spec.Template.Spec.Volumes {
		list := &status.SnapshotVolumes.ExcludedVolumes
		if slices.ContainsFunc(covered, func(d disk) bool { return d.volume == volume.Name }) {
			list = &status.SnapshotVolumes.IncludedVolumes
		}
		*list = append(*list, volume.Name)
	}
	if vmi.Is(v1.VirtualMachineInstanceAgentConnected) {
		status.Indications = []snapshotv1.Indication{"GuestAgent", "Online"}
	} else if vmi != nil {
		status.Indications = []snapshotv1.Indication{"NoGuestAgent", "Online"}
	}
	settings, err := virt.ReadSettings(ctx, s.Host, snap.Namespace)
	switch {
	case err != nil:
		return err
	case vm.Annotations[QuiesceFails] != "true" || settings.Before(6):
	case settings.Before(8):
		status.Indications = append(status.Indications, "QuiesceFailed")
	default:
		status.Indications = append(status.Indications, "QuiesceTimeout")
	}
	if len(covered) < len(disks) && !settings.Before(9) {
		status.Indications = append(status.Indications, "PartialSnapshot")
	}
	status.Phase, status.ReadyToUse, status.CreationTime, status.VirtualMachineSnapshotContentName = snapshotv1.Succeeded, new(true), new(metav1.Now()), &content
	status.Conditions = conditions(false, "Operation complete", true, "Ready")
	return nil
}

// createContent stores the VM, unstructured so that it keeps every field, and a VolumeSnapshot of each disk.
func (s *simulator) createContent(ctx context.Context, snap *snapshot, vm *virt.VM, disks []disk) (name string, err error) {
	backups := []any{}
	for _, d := range disks {
		backup := snapshotv1.VolumeBackup{
			VolumeName: d.volume, VolumeSnapshotName: new(fmt.Sprintf("vmsnapshot-%s-volume-%s", snap.UID, d.volume)),
			PersistentVolumeClaim: snapshotv1.PersistentVolumeClaim{
				ObjectMeta: metav1.ObjectMeta{Name: d.claimName, Labels: d.claim.Labels, Annotations: d.claim.Annotations, OwnerReferences: d.claim.OwnerReferences},
				Spec:       d.claim.Spec,
			},
		}
		entry, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&backup)
		if err == nil {
			err = s.snapshotVolume(ctx, snap, *backup.VolumeSnapshotName, d)
		}
		if err != nil {
			return "", err
		}
		backups = append(backups, entry)
	}
	captured := &unstructured.Unstructured{Object: map[string]any{"spec": vm.Raw.Object["spec"]}}
	captured.SetName(vm.Name)
	captured.SetLabels(vm.Labels)
	captured.SetAnnotations(vm.Annotations)

	content := host.Object(contentKind)
	content.Object["spec"] = map[string]any{
		"virtualMachineSnapshotName": snap.Name, "source": map[string]any{"virtualMachine": captured.Object}, "volumeBackups": backups,
	}
	name = "vmsnapshot-content-" + string(snap.UID)
	return name, s.createFor(ctx, snap, name, content)
}

func (s *simulator) snapshotVolume(ctx context.Context, snap *snapshot, name string, d disk) error {
	copied := host.Object(volumeSnapshotKind)
	copied.Object["spec"] = map[string]any{"source": map[string]any{"persistentVolumeClaimName": d.claimName}, "volumeSnapshotClassName": d.snapshotClass}
	if err := s.createFor(ctx, snap, name, copied); err != nil {
		return err
	}
	status := fmt.Appendf(nil, `{"status": {"readyToUse": true, "restoreSize": %q}}`, d.claim.Status.Capacity.Storage())
	return s.Live.Status().Patch(ctx, copied, client.RawPatch("application/merge-patch+json", status))
}

func (s *simulator) createFor(ctx context.Context, snap *snapshot, name string, obj *unstructured.Unstructured) error {
	obj.SetName(name)
	obj.SetNamespace(snap.Namespace)
	obj.SetOwnerReferences(owner(snap, snapshotKind))
	return client.IgnoreAlreadyExists(s.Live.Create(ctx, obj))
}

// readContent returns the VM that a usable snapshot holds, and its copies of the disks.
func (s *simulator) readContent(ctx context.Context, snap *snapshot) (*virt.VM, []snapshotv1.VolumeBackup, error) {
	raw, content, vm := host.Object(contentKind), &snapshotv1.VirtualMachineSnapshotContent{}, &virt.VM{}
	if err := s.Live.Get(ctx, beside(snap, *snap.Status.VirtualMachineSnapshotContentName), raw); err != nil {
		return nil, nil, err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, content); err != nil {
		return nil, nil, err
	}
	fields, _, _ := unstructured.NestedMap(raw.Object, "spec", "source", "virtualMachine")
	captured := &unstructured.Unstructured{Object: fields}
	captured.SetGroupVersionKind(v1.VirtualMachineGroupVersionKind)
	captured.SetNamespace(snap.Namespace)
	return vm, content.Spec.VolumeBackups, virt.Decode(captured, vm)
}
