package expose

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vmstate"
)

func hostname(machine object.Object) string {
	return vmstate.Hostname(machine.Name(), machine.String("spec", "template", "spec", "hostname"))
}

// isForOneMachine reports whether a selector is of the form that we write.
func isForOneMachine(selector object.Object) bool {
	return len(selector) == 1 && (selector[vmstate.IDLabel] != nil || selector[vmstate.HostnameLabel] != nil)
}

// selects reports whether a selector takes in a machine's guest.
func selects(selector, machine object.Object) bool {
	labels := object.Merge(machine.Map("spec", "template", "metadata", "labels"),
		object.Object{vmstate.IDLabel: vmstate.ID(machine.Name()), vmstate.HostnameLabel: hostname(machine), kubevirtv1.AppLabel: "virt-launcher"})
	for key, value := range selector {
		if labels[key] != value {
			return false
		}
	}
	return len(selector) > 0
}

// selector returns one that takes in this machine and no other. KubeVirt's own labels are on every pod of the guest,
// also after a restart or migration; one of ours would get there only at the next start, and be copied to clones.
func (j *job) selector(ctx context.Context, machine, stored object.Object) (object.Object, error) {
	byID := object.Object{vmstate.IDLabel: vmstate.ID(j.VM)}
	if object.Equal(map[string]any(byID), stored.Get("spec", "selector")) {
		return byID, nil
	}
	if labelled, err := j.podsHaveID(ctx, machine); labelled || err != nil {
		return byID, err
	}
	listing, err := j.Client.List(ctx, cluster.VirtualMachines.In(j.Namespace))
	for _, other := range listing.Items {
		if other.Name() != j.VM && hostname(other) == hostname(machine) {
			return nil, fmt.Errorf("cannot select %s alone: before version 1.7 KubeVirt labels a guest only with its host name, and the VirtualMachine %s is "+
				"also called %s; give one of them another spec.hostname, and restart it", machine.Title(), other.Name(), hostname(machine))
		}
	}
	return object.Object{vmstate.HostnameLabel: hostname(machine)}, err
}

// podsHaveID asks the guest's pod, which may be older than the cluster's KubeVirt, and else goes by the version.
func (j *job) podsHaveID(ctx context.Context, machine object.Object) (bool, error) {
	query := cluster.Pods.In(j.Namespace)
	query.LabelSelector, query.FieldSelector = vmstate.HostnameLabel+"="+hostname(machine), "status.phase=Running"
	pods, err := j.Client.List(ctx, query)
	if err != nil && !cluster.IsForbidden(err) {
		return false, err
	}
	if i := slices.IndexFunc(pods.Items, func(pod object.Object) bool { return pod.Annotation(kubevirtv1.DomainAnnotation) == j.VM }); i >= 0 {
		return pods.Items[i].Label(vmstate.IDLabel) != "", nil
	}

	client, err := j.Client.KubeVirt()
	if err != nil {
		return false, err
	}
	var answer struct{ GitVersion string }
	_, err = j.Client.Do(ctx, cluster.Call{Step: "read KubeVirt's version", APIVersion: cluster.KubeVirtSubresources}, func(ctx context.Context) error {
		reply := client.RESTClient().Get().AbsPath("/apis", cluster.KubeVirtSubresources, "version").Do(ctx)
		if err := reply.Error(); err != nil {
			return err
		}
		body, _ := reply.Raw()
		return json.Unmarshal(body, &answer)
	})
	if err != nil && !cluster.IsForbidden(err) {
		return false, err
	}
	// Every version has the host name, so it serves when the version is not known.
	running, _ := version.ParseGeneric(answer.GitVersion)
	return running != nil && running.AtLeast(version.MajorMinor(1, 7)), nil
}
