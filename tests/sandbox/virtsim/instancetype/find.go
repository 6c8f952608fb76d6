// Package instancetype finds a VM's instancetype and preference, pins them in revisions, and applies them.
package instancetype

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	v1 "kubevirt.io/api/core/v1"
	"kubevirt.io/api/instancetype/v1beta1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// reference is spec.instancetype or spec.preference, with its record in the status.
type reference struct {
	noun, name, kind, revision string
	status                     **v1.InstancetypeStatusRef
}

func references(vm *virt.VM) (instancetype, preference reference) {
	instancetype = reference{noun: "Instancetype", status: &vm.Status.InstancetypeRef}
	if m := vm.Spec.Instancetype; m != nil {
		instancetype.name, instancetype.kind, instancetype.revision = m.Name, m.Kind, m.RevisionName
	}
	preference = reference{noun: "Preference", status: &vm.Status.PreferenceRef}
	if m := vm.Spec.Preference; m != nil {
		preference.name, preference.kind, preference.revision = m.Name, m.Kind, m.RevisionName
	}
	return instancetype, preference
}

// pinned is the name of the revision that holds the referred object, if there is one yet.
func (r reference) pinned() string {
	status := *r.status
	if r.revision == "" && status != nil && status.Name == r.name && status.Kind == r.kind && status.ControllerRevisionRef != nil {
		return status.ControllerRevisionRef.Name
	}
	return r.revision
}

func (r reference) current(ctx context.Context, h *host.Host, namespace string) (*unstructured.Unstructured, error) {
	kind := "VirtualMachineCluster" + r.noun
	switch given := strings.TrimSuffix(r.kind, "s"); {
	case given == "", strings.EqualFold(given, kind):
		namespace = ""
	case strings.EqualFold(given, "VirtualMachine"+r.noun):
		kind = "VirtualMachine" + r.noun
	default:
		return nil, fmt.Errorf("got unexpected kind in %sMatcher: %s", r.noun, r.kind)
	}
	obj := host.Object(v1beta1.SchemeGroupVersion.WithKind(kind))
	return obj, h.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: r.name}, obj)
}

// read decodes the referred object, as pinned if it is, into target.
func (r reference) read(ctx context.Context, h *host.Host, namespace string, target any) error {
	if name := r.pinned(); name != "" {
		var revision appsv1.ControllerRevision
		if err := h.GetFresh(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &revision); err != nil {
			return err
		}
		return json.Unmarshal(revision.Data.Raw, target)
	}
	obj, err := r.current(ctx, h, namespace)
	if err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, target)
}

// PinError says which of the two references could not be pinned.
type PinError struct {
	error
	// Reason is that of the VM's Failure condition.
	Reason string
}

// Pin copies the VM's instancetype and preference into revisions, and names these in its status.
func Pin(ctx context.Context, h *host.Host, vm *virt.VM) *PinError {
	instancetype, preference := references(vm)
	for _, r := range []reference{instancetype, preference} {
		if r.name == "" {
			*r.status = nil
			continue
		}
		revision := r.pinned()
		if revision == "" {
			var err error
			if revision, err = r.store(ctx, h, vm); err != nil {
				return &PinError{err, "FailedFind" + r.noun}
			}
		}
		*r.status = &v1.InstancetypeStatusRef{Name: r.name, Kind: r.kind, ControllerRevisionRef: &v1.ControllerRevisionRef{Name: revision}}
	}
	return nil
}

func (r reference) store(ctx context.Context, h *host.Host, vm *virt.VM) (string, error) {
	obj, err := r.current(ctx, h, vm.Namespace)
	if err != nil {
		return "", err
	}
	data, err := obj.MarshalJSON()
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("%s-%s-v1beta1-%s-%d", vm.Name, r.name, obj.GetUID(), obj.GetGeneration())
	return name, client.IgnoreAlreadyExists(h.Live.Create(ctx, &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: vm.Namespace,
			Labels:          map[string]string{"instancetype.kubevirt.io/object-kind": obj.GetKind(), "instancetype.kubevirt.io/object-name": r.name},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(vm, v1.VirtualMachineGroupVersionKind)},
		},
		Data: runtime.RawExtension{Raw: data},
	}))
}
