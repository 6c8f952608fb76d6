package service

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/status"
)

func hostname(vm object.Object) string {
	return status.Hostname(vm.Name(), vm.String("spec", "template", "spec", "hostname"))
}

// isForOneVM reports whether a selector is of the form that we write.
func isForOneVM(selector object.Object) bool {
	return len(selector) == 1 && (selector[status.IDLabel] != nil || selector[status.HostnameLabel] != nil)
}

// selects reports whether a selector takes in a VM's guest.
func selects(selector, vm object.Object) bool {
	labels := object.Merge(vm.Map("spec", "template", "metadata", "labels"),
		object.Object{status.IDLabel: status.ID(vm.Name()), status.HostnameLabel: hostname(vm), kubevirtv1.AppLabel: "virt-launcher"})
	for key, value := range selector {
		if labels[key] != value {
			return false
		}
	}
	return len(selector) > 0
}

// selector returns one that takes in this VM and no other. KubeVirt's own labels are on every pod of the guest,
// also after a restart or migration; one of ours would get there only at the next start, and be copied to clones.
func (j *job) selector(ctx context.Context, vm, stored object.Object) (object.Object, error) {
	byID := object.Object{status.IDLabel: status.ID(j.VM)}
	if object.Equal(map[string]any(byID), stored.Get("spec", "selector")) {
		return byID, nil
	}
	if labelled, err := j.podsHaveID(ctx, vm); labelled || err != nil {
		return byID, err
	}
	listing, err := j.Client.List(ctx, virt.VMs.In(j.Namespace))
	for _, other := range listing.Items {
		if other.Name() != j.VM && hostname(other) == hostname(vm) {
			return nil, fmt.Errorf("cannot select %s alone: before version 1.7 KubeVirt labels a guest only with its host name, and the VirtualMachine %s is "+
				"also called %s; give one of them another spec.hostname, and restart it", vm.Title(), other.Name(), hostname(vm))
		}
	}
	return object.Object{status.HostnameLabel: hostname(vm)}, err
}

// podsHaveID asks the guest's pod, which may be older than the cluster's KubeVirt, and else goes by the version.
func (j *job) podsHaveID(ctx context.Context, vm object.Object) (bool, error) {
	query := object.Pods.In(j.Namespace)
	query.LabelSelector, query.FieldSelector = status.HostnameLabel+"="+hostname(vm), "status.phase=Running"
	pods, err := j.Client.List(ctx, query)
	if err != nil && !client.IsForbidden(err) {
		return false, err
	}
	if i := slices.IndexFunc(pods.Items, func(pod object.Object) bool { return pod.Annotation(kubevirtv1.DomainAnnotation) == j.VM }); i >= 0 {
		return pods.Items[i].Label(status.IDLabel) != "", nil
	}

	// Every version has the host name, so it serves when the version is not known.
	running, err := j.Virt.Version(ctx)
	return running != nil && running.AtLeast(version.MajorMinor(1, 7)), err
}
