// Package view decides how objects appear in results and diffs: which fields
// are hidden, and which values are masked because they are secret.
package view

import (
	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/object"
)

// ReadOptions are the options of every module that returns objects.
type ReadOptions struct {
	// Fields to leave out of the returned objects and the diff, such as `status`,
	// `spec.template.spec.volumes[0]` or `metadata.annotations[example.org/key]`.
	// A given list replaces the default.
	HiddenFields []string `option:"hidden_fields" default:"metadata.annotations[kubemacpool.io/transaction-timestamp],metadata.managedFields"`
}

// Options are the options of every module that writes objects.
type Options struct {
	ReadOptions
	// Mask cloud-init user data, Secret values and CDI clone tokens in the
	// returned objects. Diffs and messages are masked whatever this says.
	MaskSecrets bool `option:"mask_secrets" default:"true"`
}

// View renders objects for one task.
type View struct {
	hidden      *hiddenFields
	maskSecrets bool
}

// New makes the view of a module that writes.
func New(opts Options) (View, error) {
	hidden, err := parseHiddenFields(opts.HiddenFields)
	return View{hidden: hidden, maskSecrets: opts.MaskSecrets}, err
}

// Faithful makes the view of an info module, which masks nothing because people
// back up what it returns.
func Faithful(opts ReadOptions) (View, error) {
	return New(Options{ReadOptions: opts})
}

// Object returns o as the result shows it; a missing object is an empty one.
// It leaves o as it is.
func (v View) Object(o object.Object) object.Object {
	if o == nil {
		return object.Object{}
	}
	if v.maskSecrets {
		o = o.Clone()
		maskSecrets(o, func(string, string) string { return Mask })
	}
	return v.hidden.removeFrom(o)
}

// Objects returns each object as the result shows it, in a list that is never nil.
func (v View) Objects(objects []object.Object) []object.Object {
	shown := make([]object.Object, len(objects))
	for i, o := range objects {
		shown[i] = v.Object(o)
	}
	return shown
}

// Diff shows the subtrees in which two states of an object differ. Either may be nil.
func (v View) Diff(header string, before, after object.Object) ansible.Diff {
	before, after = maskPair(before, after)
	before, after = v.hidden.removeFrom(before), v.hidden.removeFrom(after)
	return ansible.Diff{Header: header, Before: differing(before, after), After: differing(after, before)}
}

// differing returns the subtrees of side that other lacks or holds differently. Lists stay whole.
func differing(side, other map[string]any) map[string]any {
	kept := map[string]any{}
	for key, value := range side {
		if object.Equal(value, other[key]) {
			continue
		}
		inner, isMap := value.(map[string]any)
		otherInner, otherIsMap := other[key].(map[string]any)
		if isMap && otherIsMap {
			value = differing(inner, otherInner)
		}
		kept[key] = value
	}
	return kept
}
