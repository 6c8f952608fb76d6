package opsim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"
	snapshotv1 "kubevirt.io/api/snapshot/v1beta1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

type restore = snapshotv1.VirtualMachineRestore

const (
	restoreFinalizer = "snapshot.kubevirt.io/vmrestore-protection"
	lastRestore      = "restore.kubevirt.io/lastRestoreUID"
	restoreName      = "restore.kubevirt.io/name"
	populatedFor     = "cdi.kubevirt.io/storage.populatedFor"
)

func complete(r *restore) bool { return r.Status != nil && ptr.Deref(r.Status.Complete, false) }

// stall shows why a restore does not go on. Only a few causes are ever called a failure.
func stall(r *restore, format string, args ...any) {
	reason := fmt.Sprintf(format, args...)
	r.Status.Conditions = conditions(false, reason, false, reason)
}

func (s *simulator) stepRestore(ctx context.Context, r *restore) (rests bool, err error) {
	vm, err := s.store.VM(ctx, beside(r, r.Spec.Target.Name))
	switch {
	case err != nil:
	case r.DeletionTimestamp != nil:
		if err := s.unlockTarget(ctx, r, vm); err != nil {
			return false, err
		}
		return release(r, restoreFinalizer)
	case r.Status == nil:
		const initializing = "Initializing VirtualMachineRestore"
		r.Status = &snapshotv1.VirtualMachineRestoreStatus{Complete: new(false), Conditions: conditions(true, initializing, false, initializing)}
	case complete(r), slices.ContainsFunc(r.Status.Conditions, func(c snapshotv1.Condition) bool { return c.Type == snapshotv1.ConditionFailure }):
		return true, nil
	case client.AddFinalizer(r, restoreFinalizer):
		if vm != nil && r.OwnerReferences == nil {
			r.OwnerReferences = owner(vm.Raw, v1.VirtualMachineGroupVersionKind)
		}
	case vm != nil && vm.Annotations[lastRestore] == restoreID(r):
		err = s.finishRestore(ctx, r, vm)
	default:
		err = s.beginRestore(ctx, r, vm)
	}
	return false, err
}

func restoreID(r *restore) string { return r.Name + "-" + string(r.UID) }

func (s *simulator) beginRestore(ctx context.Context, r *restore, vm *virt.VM) error {
	vmi, err := s.store.VMI(ctx, beside(r, r.Spec.Target.Name))
	if err != nil {
		return err
	}
	snap, key := &snapshot{}, beside(r, r.Spec.VirtualMachineSnapshotName)
	switch found, err := s.find(ctx, key, snap); {
	case err != nil:
		return err
	case vm != nil && vmi != nil: // A finished one is in the way too.
		return s.awaitTarget(ctx, r, vm)
	case !found:
		stall(r, "VMSnapshot %s does not exist", key)
	case !usable(snap):
		stall(r, "VMSnapshot %s not ready", key)
	case vm != nil && vm.UID != *snap.Status.SourceUID:
		stall(r, "restore source and restore target are different but restore target already exists")
	case vm != nil && vm.Status.RestoreInProgress == nil:
		vm.Status.RestoreInProgress = &r.Name
		r.Status.Conditions = conditions(true, "Creating new PVCs", false, "Waiting for new PVCs")
		return s.store.UpdateStatus(ctx, vm)
	case !held(r, vm, RestoreDelay):
		return s.restoreFrom(ctx, r, snap, vm)
	}
	return nil
}

func (s *simulator) awaitTarget(ctx context.Context, r *restore, vm *virt.VM) error {
	const waiting = "Waiting for target VM to be powered off. Please stop the restore target to proceed with restore"
	fail := func(reason string) {
		stall(r, "%s", reason)
		r.Status.Conditions = append(r.Status.Conditions, failure(reason))
	}
	switch policy := ptr.Deref(r.Spec.TargetReadinessPolicy, ""); {
	case policy == snapshotv1.VirtualMachineRestoreStopTarget:
		stall(r, "Automatically stopping restore target for restore operation")
		vm.SetRunning(false)
		return s.store.Update(ctx, vm)
	case policy == snapshotv1.VirtualMachineRestoreFailImmediate:
		fail("Restore target VMI must be powered off before restore operation")
	case policy == snapshotv1.VirtualMachineRestoreWaitEventually:
		stall(r, waiting)
	case time.Since(r.CreationTimestamp.Time) > snapshotv1.DefaultGracePeriod:
		fail("Restore target failed to be ready within 5m0s. Please power off the target VM before attempting restore")
	default:
		stall(r, waiting+", or the operation will fail after 5m0s")
	}
	return nil
}

// restoreFrom names the new claims, then makes them, and once they can be used writes the VM.
func (s *simulator) restoreFrom(ctx context.Context, r *restore, snap *snapshot, vm *virt.VM) error {
	captured, backups, err := s.readContent(ctx, snap)
	if err != nil {
		return err
	}
	volumes := moveToNewClaims(r, captured, backups)
	if r.Status.Restores == nil && volumes != nil {
		r.Status.Restores, r.Status.DeletedDataVolumes = volumes, obsoleteDataVolumes(vm, captured)
		r.Status.Conditions = conditions(true, "Creating new PVCs", false, "Waiting for new PVCs")
		return nil
	}
	for i, volume := range volumes {
		if ready, err := s.provideClaim(ctx, r, vm, captured.Name, volume, backups[i]); !ready || err != nil {
			return err
		}
	}
	r.Status.DeletedDataVolumes = obsoleteDataVolumes(vm, captured)
	r.Status.Conditions = conditions(true, "Updating target spec", false, "Waiting for target update")
	if vm == nil {
		return s.createTarget(ctx, r, captured)
	}

	// The target keeps its metadata and its run strategy.
	captured.Spec.Running, captured.Spec.RunStrategy = nil, vm.Spec.RunStrategy
	if vm.Spec.Running != nil {
		captured.Spec.Running = new(false)
	}
	restored, err := virt.Encode(captured)
	if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&vm.ObjectMeta, lastRestore, restoreID(r))
	target := vm.Raw.DeepCopy()
	target.SetAnnotations(vm.Annotations)
	target.Object["spec"] = restored.Object["spec"]
	return s.Live.Update(ctx, target)
}

// moveToNewClaims points the captured VM at the claims that the restore makes, and returns those in the order of backups.
func moveToNewClaims(r *restore, captured *virt.VM, backups []snapshotv1.VolumeBackup) []snapshotv1.VolumeRestore {
	var restores []snapshotv1.VolumeRestore
	templates, volumes := captured.Spec.DataVolumeTemplates, captured.Spec.Template.Spec.Volumes
	for _, backup := range backups {
		name := restoredName(r, backup.VolumeName)
		restored := snapshotv1.VolumeRestore{VolumeName: backup.VolumeName, PersistentVolumeClaimName: name, VolumeSnapshotName: *backup.VolumeSnapshotName}
		at := slices.IndexFunc(volumes, func(v v1.Volume) bool { return v.Name == backup.VolumeName })
		if at < 0 { // It is the VM's state.
			restores = append(restores, restored)
			continue
		}
		volume := &volumes[at]
		switch template := slices.IndexFunc(templates, func(t v1.DataVolumeTemplateSpec) bool { return t.Name == virt.ClaimName(*volume) }); {
		case volume.DataVolume == nil:
			volume.PersistentVolumeClaim.ClaimName = name
		case template >= 0:
			templates[template].Name, volume.DataVolume.Name, restored.DataVolumeName = name, name, &name
		default: // It also loses hotpluggable.
			volume.VolumeSource = v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{}}
			volume.PersistentVolumeClaim.ClaimName = name
		}
		restores = append(restores, restored)
	}
	return restores
}

func restoredName(r *restore, volume string) string {
	for _, override := range r.Spec.VolumeRestoreOverrides {
		if override.VolumeName == volume && override.RestoreName != "" {
			return override.RestoreName
		}
	}
	if ptr.Deref(r.Spec.VolumeRestorePolicy, "") == "PrefixTargetName" {
		return r.Spec.Target.Name + "-" + volume
	}
	return fmt.Sprintf("restore-%s-%s", r.UID, volume)
}

func obsoleteDataVolumes(vm, restored *virt.VM) (names []string) {
	if vm == nil {
		return nil
	}
	for _, old := range vm.Spec.DataVolumeTemplates {
		if !slices.ContainsFunc(restored.Spec.DataVolumeTemplates, func(t v1.DataVolumeTemplateSpec) bool { return t.Name == old.Name }) {
			names = append(names, old.Name)
		}
	}
	return names
}

// provideClaim reports whether the claim is bound, or will be on its first use.
func (s *simulator) provideClaim(ctx context.Context, r *restore, vm *virt.VM, source string, volume snapshotv1.VolumeRestore, backup snapshotv1.VolumeBackup) (bool, error) {
	claim := &corev1.PersistentVolumeClaim{}
	found, err := s.find(ctx, beside(r, volume.PersistentVolumeClaimName), claim)
	if err != nil {
		return false, err
	}
	if found {
		var class storagev1.StorageClass
		err := s.Client.Get(ctx, client.ObjectKey{Name: ptr.Deref(claim.Spec.StorageClassName, "")}, &class)
		return claim.Status.Phase == corev1.ClaimBound || ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer, err
	}
	// The Go type is older than the ownership policy.
	raw := host.Object(snapshotv1.SchemeGroupVersion.WithKind("VirtualMachineRestore"))
	if err := s.Live.Get(ctx, client.ObjectKeyFromObject(r), raw); err != nil {
		return false, err
	}
	policy, _, _ := unstructured.NestedString(raw.Object, "spec", "volumeOwnershipPolicy")
	claim.ObjectMeta = restoredMeta(r, source, backup.PersistentVolumeClaim.ObjectMeta)
	claim.Name = volume.PersistentVolumeClaimName
	claim.Spec = backup.PersistentVolumeClaim.Spec
	claim.Spec.VolumeName, claim.Spec.DataSourceRef = "", nil
	claim.Spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: &volumeSnapshotKind.Group, Kind: volumeSnapshotKind.Kind, Name: volume.VolumeSnapshotName}
	if volume.DataVolumeName != nil {
		claim.Annotations[populatedFor] = *volume.DataVolumeName
	} else if vm != nil && policy != "None" {
		claim.OwnerReferences = owner(vm.Raw, v1.VirtualMachineGroupVersionKind)
	}
	return false, s.Live.Create(ctx, claim)
}

// restoredMeta has the original's labels and annotations, but for those of Kubernetes' and CDI's controllers.
func restoredMeta(r *restore, source string, original metav1.ObjectMeta) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: r.Namespace, Labels: original.Labels, Annotations: original.Annotations}
	maps.DeleteFunc(meta.Annotations, func(key, _ string) bool {
		return slices.ContainsFunc([]string{"pv.kubernetes.io", "volume.", "cdi.kubevirt.io", "k8s.io/Clone"}, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	metav1.SetMetaDataAnnotation(&meta, restoreName, r.Name)
	metav1.SetMetaDataLabel(&meta, "restore.kubevirt.io/source-vm-name", source)
	return meta
}

func (s *simulator) createTarget(ctx context.Context, r *restore, captured *virt.VM) error {
	captured.Name = r.Spec.Target.Name
	captured.SetRunning(false)
	metav1.SetMetaDataAnnotation(&captured.ObjectMeta, lastRestore, restoreID(r))
	target, err := virt.Encode(captured)
	if err != nil {
		return err
	}
	if err := applyPatches(target, r.Spec.Patches); err != nil {
		stall(r, "error patching VM %s: %v", captured.Name, err)
		return nil
	}
	return s.Live.Create(ctx, target)
}

func applyPatches(target *unstructured.Unstructured, operations []string) error {
	patch, err := jsonpatch.DecodePatch([]byte("[" + strings.Join(operations, ",") + "]"))
	if err != nil {
		return err
	}
	text, err := target.MarshalJSON()
	if err != nil {
		return err
	}
	if text, err = patch.Apply(text); err != nil {
		return err
	}
	return target.UnmarshalJSON(text)
}

// finishRestore deletes the disks that were replaced, once the VM's controller has made DataVolumes of the new claims.
func (s *simulator) finishRestore(ctx context.Context, r *restore, vm *virt.VM) error {
	for _, template := range vm.Spec.DataVolumeTemplates {
		if found, err := s.find(ctx, beside(r, template.Name), host.Object(dataVolumeKind)); !found {
			return err
		}
	}
	for _, name := range r.Status.DeletedDataVolumes {
		obsolete := host.Object(dataVolumeKind)
		obsolete.SetNamespace(r.Namespace)
		obsolete.SetName(name)
		if err := s.Live.Delete(ctx, obsolete); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if err := s.dropOldState(ctx, r, vm); err != nil {
		return err
	}
	r.Status.Complete, r.Status.RestoreTime = new(true), new(metav1.Now())
	r.Status.Conditions = conditions(false, "Operation complete", true, "Operation complete")
	return s.unlockTarget(ctx, r, vm)
}

func (s *simulator) unlockTarget(ctx context.Context, r *restore, vm *virt.VM) error {
	if vm == nil || ptr.Deref(vm.Status.RestoreInProgress, "") != r.Name {
		return nil
	}
	vm.Status.RestoreInProgress = nil
	return client.IgnoreNotFound(s.store.UpdateStatus(ctx, vm))
}
