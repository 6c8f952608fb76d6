package opsim

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/reconcile"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// disk is a persistent volume of a VM.
type disk struct {
	volume, claimName string
	// claim is nil while it does not exist.
	claim *corev1.PersistentVolumeClaim
	// snapshotClass is empty for storage that has no snapshots.
	snapshotClass string
}

// volumesOf adds to a VM's volumes the one for its state, once that has a PVC.
func (s *simulator) volumesOf(ctx context.Context, vm *virt.VM) ([]v1.Volume, error) {
	claims, err := s.stateClaims(ctx, vm)
	if len(claims) == 0 {
		return vm.Spec.Template.Spec.Volumes, err
	}
	state := v1.Volume{Name: stateVolume(vm.Name), VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{}}}
	state.PersistentVolumeClaim.ClaimName = claims[0].Name
	return append(slices.Clip(vm.Spec.Template.Spec.Volumes), state), nil
}

func (s *simulator) disksOf(ctx context.Context, vm *virt.VM) ([]disk, error) {
	volumes, err := s.volumesOf(ctx, vm)
	if err != nil {
		return nil, err
	}
	var disks []disk
	for _, volume := range volumes {
		found := disk{volume: volume.Name, claimName: virt.ClaimName(volume), claim: &corev1.PersistentVolumeClaim{}}
		if found.claimName == "" {
			continue
		}
		err := s.Client.Get(ctx, beside(vm.Raw, found.claimName), found.claim)
		if apierrors.IsNotFound(err) {
			found.claim, err = nil, nil
		} else if err == nil {
			found.snapshotClass, err = s.snapshotClassOf(ctx, found.claim)
		}
		if err != nil {
			return nil, err
		}
		disks = append(disks, found)
	}
	return disks, nil
}

func (s *simulator) snapshotClassOf(ctx context.Context, claim *corev1.PersistentVolumeClaim) (string, error) {
	var class storagev1.StorageClass
	if err := s.Client.Get(ctx, client.ObjectKey{Name: ptr.Deref(claim.Spec.StorageClassName, "")}, &class); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	var classes unstructured.UnstructuredList
	classes.SetGroupVersionKind(volumeSnapshotKind.GroupVersion().WithKind("VolumeSnapshotClassList"))
	err := s.Client.List(ctx, &classes)
	for _, snapshotClass := range classes.Items {
		if snapshotClass.Object["driver"] == class.Provisioner {
			return snapshotClass.GetName(), nil
		}
	}
	return "", err
}

// reportSnapshotSupport writes status.volumeSnapshotStatuses. It spares VMs that have no persistent disk the write.
func (s *simulator) reportSnapshotSupport(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	raw, vm := host.Object(v1.VirtualMachineGroupVersionKind), &virt.VM{}
	if err := s.Client.Get(ctx, request.NamespacedName, raw); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := virt.Decode(raw, vm); err != nil || vm.Spec.Template == nil || vm.DeletionTimestamp != nil {
		return reconcile.Result{}, err
	}
	if err := s.provideState(ctx, vm); err != nil {
		return reconcile.Result{}, err
	}
	volumes, err := s.volumesOf(ctx, vm)
	if err != nil {
		return reconcile.Result{}, err
	}
	disks, err := s.disksOf(ctx, vm)
	if err != nil || disks == nil && vm.Status.VolumeSnapshotStatuses == nil {
		return reconcile.Result{}, err
	}
	var result reconcile.Result
	vm.Status.VolumeSnapshotStatuses = nil
	for _, volume := range volumes {
		status := v1.VolumeSnapshotStatus{Name: volume.Name}
		switch i := slices.IndexFunc(disks, func(d disk) bool { return d.volume == volume.Name }); {
		case i < 0:
			status.Reason = fmt.Sprintf("Snapshot is not supported for this volumeSource type [%s]", volume.Name)
		case disks[i].claim == nil:
			status.Reason, result.RequeueAfter = "PVC not found", recheck
		case disks[i].snapshotClass == "":
			status.Reason = fmt.Sprintf("No VolumeSnapshotClass: Volume snapshots are not configured for this StorageClass [%s] [%s]",
				ptr.Deref(disks[i].claim.Spec.StorageClassName, ""), volume.Name)
		default:
			status.Enabled = true
		}
		vm.Status.VolumeSnapshotStatuses = append(vm.Status.VolumeSnapshotStatuses, status)
	}
	if err := s.store.UpdateStatus(ctx, vm); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return result, nil
}
