// Package cdisim simulates CDI and a storage driver on the sandbox's API server.
// It moves no data: docs/contributing/sandbox-storage.md says what it plays and how tests steer it.
package cdisim

import (
	"context"
	"errors"
	"sync"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/reconcile"
)

type simulator struct {
	client      client.Client
	cache, live client.Reader
	signer      signer

	volumes   registry[volumeMemory]
	transfers registry[transferHandle]
	// uploads is keyed by the claim's uid.
	uploads registry[uploadServer]
	// contents is the host's Uploads.
	contents *sync.Map
}

// Install adds storage to the sandbox.
func Install(ctx context.Context, h *host.Host) error {
	s := &simulator{client: h.Client, cache: h.Client, live: h.Live, signer: newSigner(), contents: &h.Uploads}
	if err := installSnapshotKinds(ctx, h); err != nil {
		return err
	}
	proxy, err := s.startProxy(ctx)
	if err != nil {
		return err
	}
	if err := s.seed(ctx, h, proxy); err != nil {
		return err
	}
	s.serveTokens(h.API("upload."+cdiGroup, "v1beta1"))

	create := []registrationv1.OperationType{registrationv1.Create}
	volumes := []string{"datavolumes"}
	h.Admit(host.Webhook{Name: "datavolume-mutate." + cdiGroup, Mutating: true, Group: cdiGroup, Resources: volumes, Operations: create, Handle: s.mutateDataVolume})
	h.Admit(host.Webhook{Name: "datavolume-validate." + cdiGroup, Group: cdiGroup, Resources: volumes, Handle: s.validateDataVolume})
	h.Admit(host.Webhook{
		Name: "pvc-mutate." + cdiGroup, Mutating: true, Resources: []string{"persistentvolumeclaims"},
		Operations: create, SkipSimulator: true, Handle: s.mutateClaim,
	})
	return s.addControllers(ctx, h)
}

func (s *simulator) addControllers(ctx context.Context, h *host.Host) error {
	// Kinds that are only read would otherwise fill their caches during the first transfer.
	for _, object := range []client.Object{
		&storagev1.CSIDriver{},
		host.Object(cdiKind(kindImportSource)), host.Object(cdiKind(kindUploadSource)), host.Object(cdiKind(kindCloneSource)),
	} {
		if _, err := h.Cache.Informer(ctx, object); err != nil {
			return err
		}
	}
	claims, sameName := &corev1.PersistentVolumeClaim{}, reconcile.SameName
	return errors.Join(
		h.Control("storage-profile", func(b *reconcile.Builder) {
			b.For(&storagev1.StorageClass{}).Watches(host.Object(cdiKind(kindProfile)), sameName)
		}, s.reconcileProfile),
		h.Control("storage-driver", func(b *reconcile.Builder) {
			b.For(claims).Watches(&corev1.Pod{}, claimsOfPod)
		}, s.reconcileStorage),
		h.Control("storage-reclaim", func(b *reconcile.Builder) { b.For(&corev1.PersistentVolume{}) }, s.reconcileVolume),
		h.Control("storage-snapshot", func(b *reconcile.Builder) { b.For(host.Object(snapshotKind(kindSnapshot))) }, s.reconcileSnapshot),
		h.Control("cdi-datasource", func(b *reconcile.Builder) { b.For(host.Object(cdiKind(kindDataSource))) }, s.reconcileDataSource),
		h.Control("cdi-datavolume", func(b *reconcile.Builder) {
			b.For(host.Object(cdiKind(kindDataVolume))).Watches(claims, sameName)
		}, s.reconcileDataVolume),
		h.Control("cdi-transfer", func(b *reconcile.Builder) { b.For(claims) }, s.reconcileTransfer),
	)
}

// registry holds the simulator's private state for some objects.
type registry[T any] struct{ entries sync.Map }

func (r *registry[T]) find(key client.ObjectKey) (*T, bool) {
	entry, _ := r.entries.Load(key)
	value, found := entry.(*T)
	return value, found
}

func (r *registry[T]) obtain(key client.ObjectKey) *T {
	entry, _ := r.entries.LoadOrStore(key, new(T))
	return entry.(*T)
}

func (r *registry[T]) store(key client.ObjectKey, value *T) { r.entries.Store(key, value) }

func (r *registry[T]) remove(key client.ObjectKey) { r.entries.Delete(key) }
