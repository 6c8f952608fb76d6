package virt

import (
	"context"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
)

// Store reads and writes VMs and VMIs. It never returns an object older than its own last write.
type Store struct {
	reader client.Reader
	live   client.Client
	// written maps a storeKey to the least resourceVersion that a cached object may have.
	written sync.Map
}

type storeKey struct {
	kind string
	client.ObjectKey
}

// NewStore returns a Store that reads from reader, which is h.Client or h.Live, and writes as the named field manager.
func NewStore(h *host.Host, reader client.Reader, manager string) *Store {
	return &Store{reader: reader, live: client.WithFieldOwner(h.Live, manager)}
}

// VM returns nil if there is none.
func (s *Store) VM(ctx context.Context, key client.ObjectKey) (*VM, error) {
	raw, vm := host.Object(v1.VirtualMachineGroupVersionKind), &VM{}
	if err := s.get(ctx, key, raw); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return vm, Decode(raw, vm)
}

// VMI returns nil if there is none.
func (s *Store) VMI(ctx context.Context, key client.ObjectKey) (*VMI, error) {
	raw, vmi := host.Object(v1.VirtualMachineInstanceGroupVersionKind), &VMI{}
	if err := s.get(ctx, key, raw); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return vmi, Decode(raw, vmi)
}

// Create creates an object of any kind.
func (s *Store) Create(ctx context.Context, raw *unstructured.Unstructured) error {
	if err := s.live.Create(ctx, raw); err != nil {
		return err
	}
	s.expect(raw, version(raw))
	return nil
}

// Update writes an object's edits, if it has any, and reads the answer into it. That leaves out a VM's status.
func (s *Store) Update(ctx context.Context, obj Object, dryRun ...string) error {
	return s.write(obj, dryRun, func(raw client.Object) error {
		return s.live.Update(ctx, raw, client.DryRun(dryRun))
	})
}

// UpdateStatus is Update for a VM's status.
func (s *Store) UpdateStatus(ctx context.Context, vm *VM, dryRun ...string) error {
	return s.write(vm, dryRun, func(raw client.Object) error {
		return s.live.Status().Update(ctx, raw, client.DryRun(dryRun))
	})
}

// Delete deletes this very object, not a later one of its name.
func (s *Store) Delete(ctx context.Context, obj Object) error {
	_, origin := obj.parts()
	uid := origin.Raw.GetUID()
	if err := s.live.Delete(ctx, origin.Raw.DeepCopy(), client.Preconditions{UID: &uid}); err != nil {
		return client.IgnoreNotFound(err)
	}
	s.expect(origin.Raw, version(origin.Raw)+1)
	return nil
}

func (s *Store) write(obj Object, dryRun []string, send func(client.Object) error) error {
	if !edited(obj) {
		return nil
	}
	raw, err := Encode(obj)
	if err != nil {
		return err
	}
	before := version(raw)
	if err := send(raw); err != nil || len(dryRun) > 0 {
		return err
	}
	// The answer to removing the last finalizer does not bear the deletion's version.
	s.expect(raw, max(version(raw), before+1))
	return Decode(raw, obj)
}

func (s *Store) expect(raw *unstructured.Unstructured, least uint64) {
	s.written.Store(storeKey{raw.GetKind(), client.ObjectKeyFromObject(raw)}, least)
}

func (s *Store) get(ctx context.Context, key client.ObjectKey, raw *unstructured.Unstructured) error {
	id := storeKey{raw.GetKind(), key}
	cachedErr := s.reader.Get(ctx, key, raw)
	least, expected := s.written.Load(id)
	if !expected || (cachedErr == nil && version(raw) >= least.(uint64)) {
		s.written.CompareAndDelete(id, least)
		return cachedErr
	}
	err := s.live.Get(ctx, key, raw)
	if apierrors.IsNotFound(err) && apierrors.IsNotFound(cachedErr) {
		s.written.CompareAndDelete(id, least)
	}
	return err
}

func version(obj client.Object) uint64 {
	number, _ := strconv.ParseUint(obj.GetResourceVersion(), 10, 64) // With etcd behind it, it is a number.
	return number
}
