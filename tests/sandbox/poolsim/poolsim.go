// Package poolsim simulates the controllers and webhooks of KubeVirt's VirtualMachinePool and
// VirtualMachineInstanceReplicaSet. It scales them; a changed template reaches new members only.
package poolsim

import (
	"context"
	"errors"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/admission"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/reconcile"
	"virtgo.kubevirt/tests/sandbox/virtsim/admit"
)

// set is a kind that keeps a number of members, with the ways in which the two differ.
type set struct {
	*host.Host
	kind, member      schema.GroupVersionKind
	resource, webhook string
	// template is the field of the spec that members are made from.
	template string
	// pool has numbered members and a selector that cannot change, and counts members until they are gone.
	pool                       bool
	pauseReason, pauseMessage  string
	createReason, deleteReason string
}

// Install adds pools and replica sets to the simulator.
func Install(_ context.Context, h *host.Host) error {
	var errs []error
	for _, s := range []set{{
		Host: h, kind: schema.GroupVersionKind{Group: "pool.kubevirt.io", Version: "v1alpha1", Kind: "VirtualMachinePool"},
		member: v1.VirtualMachineGroupVersionKind, resource: "virtualmachinepools", webhook: "virtualmachinepool-validator.kubevirt.io",
		template: "virtualMachineTemplate", pool: true, pauseReason: "SuccessfulPaused", pauseMessage: "Pool controller is paused",
		createReason: "FailedScaleOut", deleteReason: "FailedScaleIn",
	}, {
		Host: h, kind: v1.VirtualMachineInstanceReplicaSetGroupVersionKind,
		member: v1.VirtualMachineInstanceGroupVersionKind, resource: "virtualmachineinstancereplicasets", webhook: "virtualmachinereplicaset-validator.kubevirt.io",
		template: "template", pauseReason: "Paused", pauseMessage: "Controller got paused",
		createReason: "FailedCreate", deleteReason: "FailedDelete",
	}} {
		h.Admit(host.Webhook{Name: s.webhook, Group: s.kind.Group, Resources: []string{s.resource}, Handle: s.validate})
		errs = append(errs, h.Control(s.resource, func(b *reconcile.Builder) {
			b.For(host.Object(s.kind)).Owns(host.Object(s.member))
		}, s.reconcile))
	}
	return errors.Join(errs...)
}

func (s set) validate(_ context.Context, request admission.Request) admission.Response {
	owner, old := &unstructured.Unstructured{}, &unstructured.Unstructured{}
	if err := owner.UnmarshalJSON(request.Object.Raw); err != nil {
		return admit.BadRequest(err)
	}
	var causes admit.Causes
	given, _, _ := unstructured.NestedStringMap(owner.Object, "spec", s.template, "metadata", "labels")
	if selector, err := selectorOf(owner); err != nil {
		causes.Invalid("spec.selector", "%v", err)
	} else if !selector.Matches(labels.Set(given)) {
		causes.Invalid("spec.selector", "selector does not match labels.")
	}
	if s.pool && request.Operation == admissionv1.Update && old.UnmarshalJSON(request.OldObject.Raw) == nil &&
		!equality.Semantic.DeepEqual(mapAt(old, "spec", "selector"), mapAt(owner, "spec", "selector")) {
		causes.Invalid("spec.selector", "selector is immutable after creation.")
	}
	return causes.Response()
}

func selectorOf(owner *unstructured.Unstructured) (labels.Selector, error) {
	var selector metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(mapAt(owner, "spec", "selector"), &selector); err != nil {
		return nil, err
	}
	return metav1.LabelSelectorAsSelector(&selector)
}

// mapAt returns a copy of the mapping at path, or nil.
func mapAt(obj *unstructured.Unstructured, path ...string) map[string]any {
	found, _, _ := unstructured.NestedMap(obj.Object, path...)
	return found
}
