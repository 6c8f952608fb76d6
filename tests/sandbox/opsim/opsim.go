// Package opsim simulates KubeVirt v1.9.0's operations on a machine: migrations, snapshots, restores and
// clones. Each controller takes one step at a time, so that clients see the states in between.
package opsim

import (
	"context"
	"errors"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clonev1 "kubevirt.io/api/clone/v1beta1"
	v1 "kubevirt.io/api/core/v1"
	snapshotv1 "kubevirt.io/api/snapshot/v1beta1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/reconcile"
	"virtgo.kubevirt/tests/sandbox/virtsim/actions"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// Annotations of a VM with which a test steers its operations. A delay counts from the operation's creation.
const (
	MigrationDelay = knob + "migration-delay"
	SnapshotDelay  = knob + "snapshot-delay"
	RestoreDelay   = knob + "restore-delay"
	// QuiesceFails, if "true", makes snapshots report that the guest was not frozen throughout.
	QuiesceFails = knob + "quiesce-fails"
	// MigrationFails is the reason with which migrations fail once they run.
	MigrationFails = knob + "migration-fails"
)

const knob = "sandbox.virtgo.kubevirt/"

// recheck is how soon an operation that has not ended looks again at what it waits for.
const recheck = 200 * time.Millisecond

var (
	snapshotKind       = snapshotv1.SchemeGroupVersion.WithKind("VirtualMachineSnapshot")
	contentKind        = snapshotv1.SchemeGroupVersion.WithKind("VirtualMachineSnapshotContent")
	cloneKind          = clonev1.SchemeGroupVersion.WithKind("VirtualMachineClone")
	volumeSnapshotKind = schema.GroupVersionKind{Group: "snapshot.storage.k8s.io", Version: "v1", Kind: "VolumeSnapshot"}
	dataVolumeKind     = schema.GroupVersionKind{Group: "cdi.kubevirt.io", Version: "v1beta1", Kind: "DataVolume"}
)

type simulator struct {
	*host.Host
	store *virt.Store
	api   *actions.Server
}

// Install adds the controllers, their webhooks, the migrate action and KubeVirt's version.
func Install(_ context.Context, h *host.Host) error {
	s := &simulator{Host: h, store: virt.NewStore(h, h.Client, "virt-controller"), api: actions.NewServer(h)}
	scheme := client.Scheme
	scheme.AddKnownTypes(v1.GroupVersion, &v1.VirtualMachineInstanceMigration{}, &v1.VirtualMachineInstanceMigrationList{})
	metav1.AddToGroupVersion(scheme, v1.GroupVersion)
	if err := errors.Join(snapshotv1.AddToScheme(scheme), clonev1.AddToScheme(scheme)); err != nil {
		return err
	}
	s.installWebhooks()
	actions.Put(s.api, actions.VMs, "migrate", s.migrate)
	s.api.Handle(http.MethodGet, "version", s.serveVersion)
	return errors.Join(
		control(s, "migrations", s.stepMigration),
		h.Control("workload-updates", func(b *reconcile.Builder) { b.For(host.Object(v1.VirtualMachineInstanceGroupVersionKind)) }, s.updateWorkload),
		control(s, "snapshots", s.stepSnapshot),
		control(s, "restores", s.stepRestore),
		control(s, "clones", s.stepClone),
		h.Control("snapshot-support", func(b *reconcile.Builder) { b.For(host.Object(v1.VirtualMachineGroupVersionKind)) }, s.reportSnapshotSupport),
	)
}

// control runs step on a fresh copy of each object, and writes back the metadata or else the status that it has edited.
// step reports whether the object has come to rest.
func control[T any, P interface {
	*T
	client.Object
}](s *simulator, name string, step func(context.Context, P) (rests bool, err error)) error {
	return s.Control(name, func(b *reconcile.Builder) { b.For(P(new(T))) }, func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		obj := P(new(T))
		if err := s.Live.Get(ctx, request.NamespacedName, obj); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		before := obj.DeepCopyObject().(P)
		rests, err := step(ctx, obj)
		patch := client.ChangesSince(before)
		switch {
		case err != nil:
			return reconcile.Result{}, err
		case len(obj.GetFinalizers()) != len(before.GetFinalizers()):
			err = s.Live.Patch(ctx, obj, patch)
		case !equality.Semantic.DeepEqual(before, obj):
			err = s.Live.Status().Patch(ctx, obj, patch)
		case !rests:
			return reconcile.Result{RequeueAfter: recheck}, nil
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	})
}

func beside(obj client.Object, name string) client.ObjectKey {
	return client.ObjectKey{Namespace: obj.GetNamespace(), Name: name}
}

// find reads an object from the API server, and reports whether there is one.
func (s *simulator) find(ctx context.Context, key client.ObjectKey, obj client.Object) (bool, error) {
	err := s.Live.Get(ctx, key, obj)
	return err == nil, client.IgnoreNotFound(err)
}

// held reports whether a VM's delay knob still holds an operation back. vm may be nil.
func held(operation client.Object, vm *virt.VM, delayKnob string) bool {
	return vm != nil && time.Since(operation.GetCreationTimestamp().Time) < virt.Delay(vm.Annotations[delayKnob])
}

func owner(obj client.Object, kind schema.GroupVersionKind) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(obj, kind)}
}

// release removes an operation's finalizer, and with that ends a step.
func release(obj client.Object, finalizer string) (bool, error) {
	client.RemoveFinalizer(obj, finalizer)
	return true, nil
}

// conditions are those of snapshots and restores, which explain themselves in the reason and have no message.
func conditions(progressing bool, progress string, ready bool, readiness string) []snapshotv1.Condition {
	return []snapshotv1.Condition{
		{Type: snapshotv1.ConditionProgressing, Status: truth(progressing), Reason: progress},
		{Type: snapshotv1.ConditionReady, Status: truth(ready), Reason: readiness},
	}
}

func failure(reason string) snapshotv1.Condition {
	return snapshotv1.Condition{Type: snapshotv1.ConditionFailure, Status: corev1.ConditionTrue, Reason: reason}
}

func truth(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}
