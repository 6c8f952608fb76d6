package client

import (
	"encoding/json"
	"errors"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// Option selects objects, or changes how they are written.
type Option interface{ apply(*settings) }

type settings struct {
	namespace string
	labels    labels.Selector
	fields    fields.Set
	shared    bool
	dryRun    []string
	deletion  metav1.DeleteOptions
}

func gather(options []Option) settings {
	given := settings{labels: labels.Everything()}
	for _, option := range options {
		option.apply(&given)
	}
	return given
}

type (
	// InNamespace selects one namespace.
	InNamespace string
	// MatchingLabels selects by labels.
	MatchingLabels map[string]string
	// MatchingLabelsSelector selects by a label selector.
	MatchingLabelsSelector struct{ labels.Selector }
	// MatchingFields selects by fields. A [Cache] takes one, which it must have indexed.
	MatchingFields map[string]string
	// Shared lists a [Cache]'s own objects in place of copies. They must not be changed.
	Shared struct{}
	// DryRun holds the stages that a write skips.
	DryRun []string
	// GracePeriodSeconds bounds a deletion.
	GracePeriodSeconds int64
	// Preconditions must hold for a deletion.
	Preconditions metav1.Preconditions
	// PropagationPolicy says what a deletion does to dependents.
	PropagationPolicy metav1.DeletionPropagation
)

// DryRunAll makes a write store nothing.
var DryRunAll = DryRun{metav1.DryRunAll}

func (o InNamespace) apply(s *settings)            { s.namespace = string(o) }
func (o MatchingLabels) apply(s *settings)         { s.labels = labels.SelectorFromValidatedSet(labels.Set(o)) }
func (o MatchingLabelsSelector) apply(s *settings) { s.labels = o.Selector }
func (o MatchingFields) apply(s *settings)         { s.fields = fields.Set(o) }
func (Shared) apply(s *settings)                   { s.shared = true }
func (o DryRun) apply(s *settings)                 { s.dryRun = o }
func (o GracePeriodSeconds) apply(s *settings)     { s.deletion.GracePeriodSeconds = new(int64(o)) }
func (o Preconditions) apply(s *settings)          { s.deletion.Preconditions = new(metav1.Preconditions(o)) }
func (o PropagationPolicy) apply(s *settings) {
	s.deletion.PropagationPolicy = new(metav1.DeletionPropagation(o))
}

// Patch is a change to an object.
type Patch struct {
	kind types.PatchType
	data func(Object) ([]byte, error)
}

// RawPatch sends data as it is.
func RawPatch(kind types.PatchType, data []byte) Patch {
	return Patch{kind, func(Object) ([]byte, error) { return data, nil }}
}

// ChangesSince sends what has been edited since before, and conflicts if the stored object is no longer that one.
func ChangesSince(before Object) Patch {
	return Patch{types.MergePatchType, func(after Object) ([]byte, error) {
		from, to := before.DeepCopyObject().(Object), after.DeepCopyObject().(Object)
		from.SetResourceVersion("")
		to.SetResourceVersion(before.GetResourceVersion())
		fromText, fromErr := json.Marshal(from)
		toText, toErr := json.Marshal(to)
		if err := errors.Join(fromErr, toErr); err != nil {
			return nil, err
		}
		return jsonpatch.CreateMergePatch(fromText, toText)
	}}
}

// AddFinalizer reports whether the object lacked it.
func AddFinalizer(obj metav1.Object, finalizer string) bool {
	if slices.Contains(obj.GetFinalizers(), finalizer) {
		return false
	}
	obj.SetFinalizers(append(obj.GetFinalizers(), finalizer))
	return true
}

// RemoveFinalizer takes a finalizer off the object, if it is there.
func RemoveFinalizer(obj metav1.Object, finalizer string) {
	obj.SetFinalizers(slices.DeleteFunc(obj.GetFinalizers(), func(name string) bool { return name == finalizer }))
}
