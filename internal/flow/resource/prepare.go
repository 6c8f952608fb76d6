package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/schema"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// prepare identifies and types every object. It finds all that can be found wrong before the first write.
func (r *run) prepare(ctx context.Context, documents []document) error {
	var faults []error
	note := func(e *entry, given document, err error) {
		if err != nil {
			if err = r.tolerate(ctx, e, given.blame(err)); err != nil {
				faults = append(faults, err)
			}
		}
	}
	for _, given := range documents {
		e := &entry{wanted: given.object}
		note(e, given, r.identify(e))
		r.entries = append(r.entries, e)
	}
	if faults != nil {
		return joinFaults(faults)
	}

	definitions := slices.DeleteFunc(slices.Clone(r.entries), func(e *entry) bool { return !e.isDefinition() || !e.active() })
	for i, e := range r.entries {
		if !e.active() {
			continue
		}
		err := r.locate(ctx, e, definitions)
		if _, asked := errors.AsType[*client.Error](err); asked && !client.IsAPIMissing(err) {
			if r.tolerate(ctx, e, err) != nil {
				return err
			}
			continue
		}
		if err == nil && !r.opts.choosesStored() {
			err = r.typeObject(e)
		}
		note(e, documents[i], err)
	}
	if faults != nil {
		return joinFaults(faults)
	}
	r.warnOfRepeats()
	if r.opts.listsObjects() {
		return r.listMatches(ctx)
	}
	return nil
}

func joinFaults(faults []error) error {
	const mostNamed = 10
	joined := faults[0]
	for _, fault := range faults[1:min(len(faults), mostNamed)] {
		joined = fmt.Errorf("%w; %w", joined, fault)
	}
	if more := len(faults) - mostNamed; more > 0 {
		return fmt.Errorf("%w; and %d more", joined, more)
	}
	return joined
}

// identify takes an object's identity from itself, and from the options where it gives none.
func (r *run) identify(e *entry) error {
	given := e.wanted
	virt.StripServerFields(given)
	if given["metadata"] != nil && given.Map("metadata") == nil {
		return errors.New("metadata must be a mapping")
	}
	var typer schema.Typer
	text := func(path ...string) string {
		typed, _ := typer.Value(strings.Join(path, "."), schema.VirtualMachine, "metadata.name", given.Get(path...)).(string)
		return typed
	}
	ownVersion, ownName, prefix := text("apiVersion"), text("metadata", "name"), text("metadata", "generateName")
	e.ref = object.Ref{
		Resource:  object.Resource{APIVersion: cmp.Or(ownVersion, r.opts.APIVersion), Kind: cmp.Or(text("kind"), r.opts.Kind)},
		Namespace: cmp.Or(text("metadata", "namespace"), r.opts.Namespace),
		Name:      cmp.Or(ownName, r.opts.Name),
	}
	if ownName != "" && r.opts.Name != "" && ownName != r.opts.Name {
		r.Warnf("the option name (%s) is not used for an object that has a name of its own", r.opts.Name)
	}
	if prefix = cmp.Or(prefix, r.opts.GenerateName); e.ref.Name == "" && prefix != "" && r.opts.State == Present {
		e.ref.Name, e.generated = object.GenerateName(prefix), true
		given.Set(prefix, "metadata", "generateName")
	}

	switch _, named := given.Map("metadata")["name"]; {
	case typer.Err() != nil:
		return typer.Err()
	case e.ref.Kind == "":
		return errors.New("there is no kind; give it in the object or as an option")
	case ownVersion == "" && given["api_version"] != nil:
		return errors.New("inside an object, api_version is spelled apiVersion")
	case e.ref.Name == "" && r.opts.listsObjects() && named:
		return fmt.Errorf("metadata.name is empty, so the task would act on every matching %s; give a value, or leave the key out", e.ref.Kind)
	}
	if !r.opts.choosesStored() {
		// The faults of the labels are found when the object is typed.
		r.passesSelectors(e, new(schema.Typer).Object("", object.Object{"metadata": given["metadata"]}))
	}
	return nil
}

// discover finds the kind in the bundle's own definitions, or in the cluster.
func (r *run) discover(ctx context.Context, e *entry, definitions []*entry) (object.Resource, error) {
	for _, definition := range definitions {
		defined, found := definition.serves(e.ref.APIVersion, e.ref.Kind)
		if !found {
			continue
		}
		// Without a group, the cluster may have another kind of this name, as it has Service.
		if !object.WholeVersion(e.ref.APIVersion) {
			served, err := r.Client.Discover(ctx, e.ref.APIVersion, e.ref.Kind)
			if !client.IsAPIMissing(err) && served.Group() != defined.Group() {
				return served, err
			}
		}
		e.definedBy = definition
		return defined, nil
	}
	return r.Task.Discover(ctx, e.ref.APIVersion, e.ref.Kind)
}

func (r *run) locate(ctx context.Context, e *entry, definitions []*entry) error {
	resource, err := r.discover(ctx, e, definitions)
	if client.IsAPIMissing(err) && r.opts.State == Absent {
		e.unserved = true
		return r.nothingServed(ctx, e)
	} else if err != nil {
		return err
	}
	e.ref, e.onlyCreated = resource.Named(e.ref.Namespace, e.ref.Name), r.Client.OnlyCreates(resource)
	switch {
	case e.onlyCreated && (r.opts.State != Present || r.opts.JSONPatch != nil):
		return fmt.Errorf("a %s is never stored, so it can only be created", e.ref.Kind)
	case e.ref.Name == "" && !e.onlyCreated && !r.opts.listsObjects():
		return r.lacksName(e)
	case e.ref.Namespace == "" && !e.ref.ClusterScoped:
		return fmt.Errorf("%s has no namespace; give metadata.namespace or the option namespace", e.title())
	}

	e.wanted["apiVersion"], e.wanted["kind"] = e.ref.APIVersion, e.ref.Kind
	e.wanted.Set(e.ref.Namespace, "metadata", "namespace")
	if e.ref.ClusterScoped {
		e.wanted.Remove("metadata", "namespace")
	}
	if e.ref.Name == "" {
		return e.ref.Query().Validate()
	}
	if r.opts.AppendHash {
		r.appendHash(e)
	}
	e.wanted.Set(e.ref.Name, "metadata", "name")
	r.Guard(e.wanted)
	if err := cmp.Or(e.ref.Validate(), virt.CheckName(e.ref)); err != nil {
		return err
	}
	if r.opts.State == Absent && e.ref.Doubtful() {
		r.Warnf("few kinds allow a name like that of %s; check its spelling, since names are usually in lower case", e.ref)
	}
	return nil
}

func (r *run) lacksName(e *entry) error {
	if r.opts.State == Absent {
		return fmt.Errorf("the %s has no name; give metadata.name or the option name, or label_selectors or delete_all to delete several", e.ref.Kind)
	}
	return fmt.Errorf("the %s has no name, and name or generateName is required; give metadata.name or the option name", e.ref.Kind)
}

func (r *run) typeObject(e *entry) error {
	var typer schema.Typer
	if e.isVM() {
		// The faults are those that typer.Manifest finds below.
		e.vm = new(vmspec.FromManifest(new(schema.Typer), "", e.wanted, r.opts.Force))
	}
	err := r.Redactor.RefuseMasked(e.wanted)
	if e.is("", "Secret") && err == nil {
		err = encodeSecret(e.wanted, func(warning string) { r.Warn(e.ref.String() + ": " + warning) })
	}
	// The typer quotes values, so it must not meet a Secret's that are not encoded.
	if err == nil {
		e.wanted = typer.Manifest(e.wanted)
	}
	for _, warning := range typer.Warnings() {
		r.Warn(e.ref.String() + ": " + warning)
	}
	if err = cmp.Or(typer.Err(), err); err != nil {
		return fmt.Errorf("%s: %w", e.ref, err)
	}
	return nil
}

func (r *run) warnOfRepeats() {
	seen := map[object.Ref]*entry{}
	for _, e := range r.inOrder() {
		if earlier := seen[e.ref]; earlier != nil && !e.onlyCreated && r.opts.State != Absent && !object.Equal(earlier.wanted, e.wanted) {
			r.Warnf("%s is given more than once, and differently; where the two disagree, every run changes it", e.ref)
		}
		seen[e.ref] = e
	}
}
