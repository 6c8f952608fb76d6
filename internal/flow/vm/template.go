package vm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt/template"
)

// LoadTemplate lays the job over its template, if it has one. Call it before planning for a VM that is missing.
// Only the first call has an effect, so that values are generated once. shared may be nil.
func (j *Job) LoadTemplate(ctx context.Context, t *task.Task, shared *Shared) error {
	if j.Template == nil {
		return nil
	}
	found, err := j.template(ctx, t, shared)
	if err != nil {
		return err
	}
	vm, err := found.Process(j.Ref.Name, j.Template.Parameters)
	if err != nil {
		return err
	}
	request, err := j.OverTemplate(vm)
	if err != nil {
		return fmt.Errorf("%s does not make a valid VM: %w", found.Title, err)
	}
	if found.Others != nil {
		t.Warnf("%s also holds %s, which this task does not create", found.Title, strings.Join(found.Others, ", "))
	}
	for _, warning := range request.Warnings {
		t.Warn(warning)
	}
	j.Request, j.lastPlan = request, nil
	return nil
}

// template reads the job's template, once for all the VMs that share it.
func (j *Job) template(ctx context.Context, t *task.Task, shared *Shared) (*template.Template, error) {
	places := template.Places(j.Template.Namespace, j.Template.Name, j.Ref.Namespace)
	read := sync.OnceValues(func() (*template.Template, error) { return findTemplate(ctx, t, places) })
	if shared != nil {
		first, _ := shared.templates.LoadOrStore(fmt.Sprint(places), read)
		read = first.(func() (*template.Template, error))
	}
	return read()
}

func findTemplate(ctx context.Context, t *task.Task, places []object.Ref) (*template.Template, error) {
	var refusal error
	var refused, tried []string
	for _, place := range places {
		// A template in a place that may not be read would come before one of its kind and name elsewhere.
		// An older version of a kind that is served holds the same templates.
		if slices.Contains(refused, place.Kind) || slices.Contains(tried, place.String()) {
			continue
		}
		switch stored, err := t.Client.Get(ctx, place); {
		case stored != nil:
			return template.Read(stored)
		case t.Predicted().Has(place):
			return nil, t.NotFound(place)
		case client.IsForbidden(err):
			refusal, refused = cmp.Or(refusal, err), append(refused, place.Kind)
		case client.IsAPIMissing(err):
		case err != nil:
			return nil, err
		default:
			tried = append(tried, place.String())
		}
	}
	name := places[0].Name
	switch {
	case refusal != nil && tried != nil:
		return nil, fmt.Errorf("template %s not found as %s, and %w", name, strings.Join(tried, " or "), refusal)
	case refusal != nil:
		return nil, refusal
	case tried == nil:
		return nil, fmt.Errorf("cannot use the template %s: the cluster serves neither OpenShift's Template nor "+
			"VirtualMachineTemplate, which KubeVirt has from 1.8 under the feature gate Template", name)
	default:
		return nil, fmt.Errorf("template %s not found: there is no %s; for another namespace, write NAMESPACE/%[1]s", name, strings.Join(tried, " and no "))
	}
}

// warnOfIdleParameters tells of the template parameters that an existing VM was not made with. Applying the template
// again would undo all that has been done to the VM since.
func (r *run) warnOfIdleParameters(ctx context.Context, stored object.Object) {
	if r.job.Template == nil || len(r.job.Template.Parameters) == 0 {
		return
	}
	found, err := r.job.template(ctx, r.Task, r.shared)
	if err != nil {
		r.Warnf("%s exists, and cannot be compared with template_parameters: %v", r.ref, err)
		return
	}
	for _, fault := range found.Unknown(r.job.Template.Parameters) {
		r.Warnf("%s: %s", found.Title, fault)
	}
	if idle := found.NotInEffect(stored, r.job.Overrides(), r.job.Template.Parameters); idle != nil {
		r.Warnf("%s exists, and does not have the value that template_parameters gives for %s; a template only creates a VM, "+
			"so change this one with the other options", r.ref, strings.Join(idle, " and "))
	}
}
