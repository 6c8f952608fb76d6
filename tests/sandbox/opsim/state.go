package opsim

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// stateLabel names the VM whose persistent TPM and EFI state a PVC holds.
const stateLabel = "persistent-state-for"

func stateVolume(vm string) string { return stateLabel + "-" + vm }

func keepsState(vm *virt.VM) bool {
	domain := vm.Spec.Template.Spec.Domain
	efi := ptr.Deref(ptr.Deref(ptr.Deref(domain.Firmware, v1.Firmware{}).Bootloader, v1.Bootloader{}).EFI, v1.EFI{})
	return keepsTPM(vm) || ptr.Deref(efi.Persistent, false)
}

func keepsTPM(vm *virt.VM) bool {
	tpm := ptr.Deref(vm.Spec.Template.Spec.Domain.Devices.TPM, v1.TPMDevice{})
	return ptr.Deref(tpm.Persistent, false) && ptr.Deref(tpm.Enabled, true)
}

// stateClaims returns the PVCs for a VM's state. There are two while a restore replaces one.
func (s *simulator) stateClaims(ctx context.Context, vm *virt.VM) ([]corev1.PersistentVolumeClaim, error) {
	if !keepsState(vm) {
		return nil, nil
	}
	var claims corev1.PersistentVolumeClaimList
	err := s.Live.List(ctx, &claims, client.InNamespace(vm.Namespace), client.MatchingLabels{stateLabel: vm.Name})
	return slices.DeleteFunc(claims.Items, func(claim corev1.PersistentVolumeClaim) bool { return claim.DeletionTimestamp != nil }), err
}

// provideState makes that PVC at the VM's first start.
func (s *simulator) provideState(ctx context.Context, vm *virt.VM) error {
	if claims, err := s.stateClaims(ctx, vm); !keepsState(vm) || !vm.Status.Created || len(claims) > 0 || err != nil {
		return err
	}
	return s.Live.Create(ctx, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: stateVolume(vm.Name) + "-", Namespace: vm.Namespace, Labels: map[string]string{stateLabel: vm.Name},
			OwnerReferences: owner(vm.Raw, v1.VirtualMachineGroupVersionKind),
		},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("10Mi")}},
		},
	})
}

// dropOldState deletes the state that a restore has replaced.
func (s *simulator) dropOldState(ctx context.Context, r *restore, vm *virt.VM) error {
	claims, err := s.stateClaims(ctx, vm)
	for _, claim := range claims {
		if claim.Annotations[restoreName] != r.Name {
			err = errors.Join(err, client.IgnoreNotFound(s.Live.Delete(ctx, &claim)))
		}
	}
	return err
}
