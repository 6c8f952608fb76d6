package opsim

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/reconcile"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// updateWorkload migrates a guest whose change needs that, where KubeVirt is set up to.
func (s *simulator) updateWorkload(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	vmi, err := s.store.VMI(ctx, request.NamespacedName)
	if err != nil || !awaitsMigration(vmi) {
		return reconcile.Result{}, err
	}
	if settings, err := virt.ReadSettings(ctx, s.Host, vmi.Namespace); err != nil || !settings.Migrates {
		return reconcile.Result{}, err
	}
	again := reconcile.Result{RequeueAfter: time.Second}
	if s.mayMigrate(ctx, request.NamespacedName) != nil {
		return again, nil //nolint:nilerr // one is under way, or the guest cannot move
	}
	// The cache may lack the end of the last migration.
	if vmi, err = s.api.Store.VMI(ctx, request.NamespacedName); err != nil || !awaitsMigration(vmi) {
		return reconcile.Result{}, err
	}
	return again, s.Live.Create(ctx, &migration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "kubevirt-workload-update-", Namespace: vmi.Namespace},
		Spec:       v1.VirtualMachineInstanceMigrationSpec{VMIName: vmi.Name},
	})
}

func awaitsMigration(vmi *virt.VMI) bool {
	return vmi.Is(v1.VirtualMachineInstanceVCPUChange) || vmi.Is(v1.VirtualMachineInstanceMemoryChange) ||
		vmi.Is(v1.VirtualMachineInstanceMigrationRequired) || vmi.Is(v1.VirtualMachineInstanceVolumesChange)
}
