package expose

import (
	"cmp"
	"context"
	"crypto/sha1"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"
	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/object"
)

// KubeVirt puts these on every pod that a guest runs in, so they outlast restarts and migrations. A label
// of our own would reach the pod only at the next start, and be copied to clones.
const (
	// idLabel is unique, and there from KubeVirt 1.7.
	idLabel = "vmi.kubevirt.io/id"
	// hostLabel, despite its name, holds the guest's host name, which machines can share.
	hostLabel = "vm.kubevirt.io/name"
)

// instanceID is the value of idLabel (pkg/apimachinery/labels.go in KubeVirt).
func instanceID(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	const kept = 54
	sum := sha1.Sum([]byte(name))
	return fmt.Sprintf("%s-%x", name[:kept], sum[:4])
}

// hostname is the value of hostLabel.
func hostname(machine object.Object) string {
	short, _, _ := strings.Cut(machine.Name(), ".")
	return cmp.Or(machine.String("spec", "template", "spec", "hostname"), short[:min(len(short), validation.DNS1123LabelMaxLength)])
}

// isForOneMachine reports whether a selector is of the form that we write.
func isForOneMachine(selector object.Object) bool {
	return len(selector) == 1 && (selector[idLabel] != nil || selector[hostLabel] != nil)
}

// selects reports whether a selector takes in a machine's guest.
func selects(selector, machine object.Object) bool {
	labels := object.Merge(machine.Map("spec", "template", "metadata", "labels"),
		object.Object{idLabel: instanceID(machine.Name()), hostLabel: hostname(machine), kubevirtv1.AppLabel: "virt-launcher"})
	for key, value := range selector {
		if labels[key] != value {
			return false
		}
	}
	return len(selector) > 0
}

// selector returns one that takes in this machine and no other.
func (j *job) selector(ctx context.Context, machine, stored object.Object) (object.Object, error) {
	byID := object.Object{idLabel: instanceID(j.VM)}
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
	return object.Object{hostLabel: hostname(machine)}, err
}

// podsHaveID asks the guest's pod, which may be older than the cluster's KubeVirt, and else goes by the version.
func (j *job) podsHaveID(ctx context.Context, machine object.Object) (bool, error) {
	query := cluster.Pods.In(j.Namespace)
	query.LabelSelector, query.FieldSelector = hostLabel+"="+hostname(machine), "status.phase=Running"
	pods, err := j.Client.List(ctx, query)
	if err != nil && !cluster.IsForbidden(err) {
		return false, err
	}
	if i := slices.IndexFunc(pods.Items, func(pod object.Object) bool { return pod.Annotation(kubevirtv1.DomainAnnotation) == j.VM }); i >= 0 {
		return pods.Items[i].Label(idLabel) != "", nil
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
