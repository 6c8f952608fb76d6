// Package redact decides how objects appear in results and diffs: which fields
// are hidden, and which values are masked because they are secret.
package redact

import (
	"virtgo.kubevirt/internal/kube/object"
)

// ReadOptions are the options of every module that returns objects.
type ReadOptions struct {
	// Fields to leave out of the returned objects and the diff, such as `status`,
	// `spec.template.spec.volumes[0]` or `metadata.annotations[example.org/key]`.
	// A given list replaces the default.
	HiddenFields []string `option:"hidden_fields,keep_blank" default:"metadata.annotations[kubemacpool.io/transaction-timestamp],metadata.managedFields"`
}

// Options are the options of every module that writes objects.
type Options struct {
	ReadOptions
	// Mask cloud-init, Ignition and sysprep data, Secret values and CDI clone tokens in the returned
	// objects. Diffs, messages and the credentials of a disk's source are masked whatever this says.
	MaskSecrets bool `option:"mask_secrets" default:"true"`
}

// Rules say what is secret beyond the data of a Secret.
type Rules struct {
	// SecretKeys lists the keys that hold a secret, by the key of the mapping that they are in.
	SecretKeys map[string][]string
	// CredentialKeys lists in the same way the keys that hold a URL or headers, of which only the credentials are secret.
	CredentialKeys map[string][]string
	// CredentialVariables are the starts of the names of a container's variables that hold a URL or a header.
	CredentialVariables []string
	// OtherMasks are what other programs put in place of a secret.
	OtherMasks []string
}

// Diff is the part of an object that a change touches, as it was and as it is.
type Diff struct {
	Before, After map[string]any
}

// Redactor renders objects for one task.
type Redactor struct {
	Rules
	// Faithful leaves returned objects unmasked, so that they can be backed up.
	Faithful    bool
	hidden      *hiddenFields
	maskSecrets bool
}

// New refuses a malformed path in hidden_fields.
func New(opts Options, rules Rules) (Redactor, error) {
	hidden, err := parseHiddenFields(opts.HiddenFields)
	return Redactor{Rules: rules, hidden: hidden, maskSecrets: opts.MaskSecrets}, err
}

// Object returns o as the result shows it; a missing object is an empty one.
// It leaves o as it is.
func (r Redactor) Object(o object.Object) object.Object {
	if o == nil {
		return object.Object{}
	}
	if !r.Faithful {
		o = r.masked(o, r.maskSecrets, func(place) string { return "" })
	}
	return r.hidden.removeFrom(o)
}

// Objects returns each object as the result shows it, in a list that is never nil.
func (r Redactor) Objects(objects []object.Object) []object.Object {
	shown := make([]object.Object, len(objects))
	for i, o := range objects {
		shown[i] = r.Object(o)
	}
	return shown
}

// Diff shows the subtrees in which two states of an object differ. Either may be nil.
func (r Redactor) Diff(before, after object.Object) Diff {
	before, after = r.maskPair(before, after)
	before, after = r.hidden.removeFrom(before), r.hidden.removeFrom(after)
	return Diff{Before: differing(before, after), After: differing(after, before)}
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
