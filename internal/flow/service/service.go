// Package service keeps a Service in front of one VM.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/schema"
	"virtgo.kubevirt/internal/virt/status"
)

// Request is the options that describe the Service.
type Request struct {
	// Name of the Service.
	Name string `option:"name,required"`
	// Namespace of the VM and the Service.
	Namespace string `option:"namespace,required"`
	// Name of the VM. It is not needed to delete the Service; if given, the Service has to be for it.
	VM string `option:"vm"`
	// All of the Service's ports. A new Service needs at least one; an existing one keeps its own if this is not given.
	Ports []Port `option:"ports"`
	// How the Service is reached. A new one is `ClusterIP` by default. The wait is for a load balancer's address.
	Type string `option:"type" choices:"ClusterIP,NodePort,LoadBalancer"`
	// Labels of the Service. Others stay; a null value removes one.
	Labels map[string]any `option:"labels"`
	// Annotations of the Service, such as those that steer a load balancer. Others stay; a null value removes one.
	Annotations map[string]any `option:"annotations"`
}

// Result is how a Service stands. It is meaningful after a failure too.
type Result struct {
	// The load balancer's IP address or host name for that type, and the cluster IP for the others. Empty while there is none.
	Address string `json:"address"`
	// The ports, each with `name`, `port`, `target_port`, `protocol` and, if it has one, `node_port`.
	Ports []Port `json:"ports"`
	// The Service as it was last seen. Empty if there is none.
	Service object.Object `json:"result"`
	task.Timing
}

// job is the state of one task.
type job struct {
	*task.Task
	Request
	service object.Object
}

// Ensure creates or updates the Service.
func Ensure(ctx context.Context, t *task.Task, request Request) (Result, error) {
	j := &job{Task: t, Request: request}
	err := j.ensure(ctx)
	return j.report(), err
}

// Remove deletes the Service.
func Remove(ctx context.Context, t *task.Task, request Request) (Result, error) {
	j := &job{Task: t, Request: request}
	err := j.remove(ctx)
	return j.report(), err
}

func (j *job) report() Result {
	return Result{Timing: j.Timing(), Address: address(j.service), Ports: portsOf(j.service), Service: j.Redactor.Object(j.service)}
}

func (j *job) ref() object.Ref { return object.Services.Named(j.Namespace, j.Name) }

func (j *job) vmRef() object.Ref { return virt.VMs.Named(j.Namespace, j.VM) }

func (j *job) ensure(ctx context.Context) error {
	metadata, err := j.metadata()
	if err := cmp.Or(j.ref().Validate(), err); err != nil {
		return err
	}
	vm, err := j.Require(ctx, j.vmRef())
	if err != nil {
		return j.WouldCreate(err, j.ref())
	}
	if j.service, err = j.Lasting(ctx, j.ref()); err != nil {
		return err
	}
	selector, err := j.selector(ctx, vm, j.service)
	if err != nil {
		return err
	}

	outcome, err := j.Apply(ctx, apply.Goal{Ref: j.ref(), Known: &j.service, Plan: func(stored object.Object) (*object.Write, error) {
		wanted, err := j.wanted(stored, vm, selector)
		switch {
		case err != nil:
			return nil, fmt.Errorf("cannot write %s: %w", j.ref(), err)
		case stored == nil:
			return object.Create(object.Merge(wanted, metadata)), nil
		default:
			return object.Update(stored, object.Merge(wanted, metadata)), nil
		}
	}})
	if j.service = outcome.Object; err != nil {
		return err
	}
	if reason := unreachable(vm, portsOf(j.service)); reason != "" {
		j.Warnf("%s may not reach %s: %s", j.ref(), j.vmRef(), reason)
	}
	if j.Waits() {
		j.service, err = j.Until(ctx, j.ref(), j.service, "have an address", judge)
	}
	return err
}

// metadata returns the labels and annotations as a merge patch.
func (j *job) metadata() (object.Object, error) {
	var typer schema.Typer
	patch := object.Object{}
	for key, entries := range map[string]map[string]any{"labels": j.Labels, "annotations": j.Annotations} {
		if len(entries) > 0 {
			patch.Set(typer.Labels(key, entries), "metadata", key)
		}
	}
	for _, warning := range typer.Warnings() {
		j.Warn(warning)
	}
	return patch, typer.Err()
}

// wanted returns the Service with the request's spec. stored may be missing.
func (r Request) wanted(stored, vm, selector object.Object) (object.Object, error) {
	service := object.Merge(object.Services.Named(r.Namespace, r.Name).Stub(), stored)
	serviceType := cmp.Or(r.Type, stored.String("spec", "type"), string(corev1.ServiceTypeClusterIP))
	internal := serviceType == string(corev1.ServiceTypeClusterIP)
	switch current := stored.Map("spec", "selector"); {
	case stored != nil && !isForOneVM(current) && !selects(current, vm):
		return nil, errors.New("it exists, and serves something other than this VM; give another name")
	case len(r.Ports) == 0 && (stored == nil || r.Ports != nil):
		return nil, errors.New("it needs at least one entry in ports")
	case internal && slices.ContainsFunc(r.Ports, func(port Port) bool { return port.NodePort != 0 }):
		return nil, errors.New("node_port needs type: NodePort or LoadBalancer")
	}
	service.Set(serviceType, "spec", "type")
	service.Set(selector, "spec", "selector")
	if r.Ports != nil {
		service.Set(mergePorts(r.Ports, stored.Items("spec", "ports")), "spec", "ports")
	}
	if internal {
		for _, port := range service.Items("spec", "ports") {
			delete(port, "nodePort")
		}
	}
	return service, nil
}

func (j *job) remove(ctx context.Context) (err error) {
	if j.service, err = j.Client.Get(ctx, j.ref()); j.service == nil {
		j.DeletePredicted(j.ref())
		return err
	}
	if selector := j.service.Map("spec", "selector"); j.VM != "" && !selects(selector, j.vmRef().Stub()) {
		vm, err := j.Client.Get(ctx, j.vmRef())
		if err != nil {
			return err
		}
		// A VM that has gone can no longer show what its host name was.
		if !selects(selector, vm) && (vm != nil || selector[status.HostnameLabel] == nil) {
			return fmt.Errorf("%s is not for %s; leave vm out to delete it all the same", j.ref(), j.vmRef())
		}
	}
	return j.Remove(ctx, j.ref(), j.service)
}

func balanced(service object.Object) bool {
	return service.String("spec", "type") == string(corev1.ServiceTypeLoadBalancer)
}

func address(service object.Object) string {
	if ip := service.String("spec", "clusterIP"); !balanced(service) && ip != corev1.ClusterIPNone {
		return ip
	}
	if ingress := service.Items("status", "loadBalancer", "ingress"); ingress != nil {
		return cmp.Or(ingress[0].String("ip"), ingress[0].String("hostname"))
	}
	return ""
}

func judge(service object.Object) verdict.Verdict {
	switch {
	case service == nil:
		return verdict.Failedf("it has been deleted")
	case balanced(service) && address(service) == "":
		return verdict.Pendingf("no load balancer has given it an address; on a cluster without one, use type: NodePort")
	default:
		return verdict.Donef("it has an address")
	}
}
