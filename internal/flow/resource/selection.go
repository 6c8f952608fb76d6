package resource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
)

// selector returns label_selectors as one, which matches everything if there are none.
func (o *Options) selector() (labels.Selector, error) {
	if slices.ContainsFunc(o.LabelSelectors, func(selector string) bool { return strings.TrimSpace(selector) == "" }) {
		return nil, errors.New("label_selectors has an empty item, which would match every object")
	}
	selector, err := labels.Parse(strings.Join(o.LabelSelectors, ","))
	if err != nil {
		return nil, fmt.Errorf("label_selectors is not valid: %w", err)
	}
	return selector, nil
}

// choosesStored tells a task that is about what the cluster has from one that brings its objects along.
func (o *Options) choosesStored() bool { return o.State == Absent || o.JSONPatch != nil }

// listsObjects reports whether an entry without a name stands for all matching objects of its kind.
func (o *Options) listsObjects() bool {
	return o.choosesStored() && len(o.LabelSelectors) > 0 || o.State == Absent && o.DeleteAll && !o.hasManifest()
}

// refuseBlanks keeps an unset variable from turning a task about one object, or one file, into one about every match.
func (o *Options) refuseBlanks(leftBlank func(option string) bool) error {
	for _, option := range []string{"name", "src"} {
		if leftBlank(option) && o.listsObjects() && o.Name == "" && !o.hasManifest() {
			return fmt.Errorf("%s is empty, so the task would act on every matching %s; give a value, or leave the option out", option, o.Kind)
		}
	}
	return nil
}

// passesSelectors marks an entry as left out unless o, which may be missing, matches label_selectors.
func (r *run) passesSelectors(e *entry, o object.Object) bool {
	set := labels.Set{}
	for key := range o.Map("metadata", "labels") {
		if value, isText := o.Get("metadata", "labels", key).(string); isText {
			set[key] = value
		}
	}
	e.filtered = o != nil && !r.selector.Matches(set)
	return !e.filtered
}

// listMatches puts the objects that the cluster has in place of each entry without a name.
func (r *run) listMatches(ctx context.Context) error {
	var entries []*entry
	for _, e := range r.entries {
		if e.ref.Name != "" || !e.active() || e.unserved {
			entries = append(entries, e)
			continue
		}
		query := e.ref.In(e.ref.Namespace)
		query.LabelSelector = r.selector.String()
		listing, err := r.Client.List(ctx, query)
		if client.IsAPIMissing(err) && r.opts.State == Absent {
			err = r.nothingServed(ctx, e)
		}
		if err != nil {
			return err
		}
		for _, match := range listing.Items {
			ref := e.ref.Named(match.Namespace(), match.Name())
			entries = append(entries, &entry{ref: ref, wanted: ref.Stub(), known: new(match)})
		}
	}
	r.entries = entries
	return nil
}
