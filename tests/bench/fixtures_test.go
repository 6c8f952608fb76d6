package bench

import (
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"virtgo.kubevirt/tests/harness"
)

// concurrency is kubevirt_fleet's default.
const concurrency = 16

// quiet returns a namespace in which KubeVirt's webhooks run but no controller
// does, so that starting guests takes no CPU from the tasks being timed.
func quiet(b *testing.B) *harness.Harness {
	b.Helper()
	h := harness.NewInert(b)
	h.Patch(harness.Namespace, h.Namespace, `metadata: {labels: {sandbox.virtgo.kubevirt/inert: controllers}}`)
	return h
}

func guestSpec(cores int) harness.Args {
	disk := func(name string) harness.Args {
		return harness.Args{"name": name, "disk": harness.Args{"bus": "virtio"}}
	}
	return harness.Args{
		"domain": harness.Args{
			"cpu":    harness.Args{"cores": cores},
			"memory": harness.Args{"guest": "1Gi"},
			"devices": harness.Args{
				"disks":      []any{disk("root"), disk("init")},
				"interfaces": []any{harness.Args{"name": "default", "masquerade": harness.Args{}}},
			},
		},
		"networks": []any{harness.Args{"name": "default", "pod": harness.Args{}}},
		"volumes": []any{
			harness.Args{"name": "root", "containerDisk": harness.Args{"image": "quay.io/containerdisks/fedora:latest"}},
			harness.Args{"name": "init", "cloudInitNoCloud": harness.Args{"userData": "#cloud-config\nuser: fedora\n"}},
		},
	}
}

// machineArgs are options that both collections' kubevirt_vm take.
func machineArgs(h *harness.Harness, name string, cores int) harness.Args {
	return harness.Args{"namespace": h.Namespace, "name": name, "run_strategy": "Always", "spec": guestSpec(cores)}
}

func with(args, more harness.Args) harness.Args {
	merged := maps.Clone(args)
	maps.Copy(merged, more)
	return merged
}

func machine(name string) harness.Args {
	return harness.Args{
		"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachine", "metadata": harness.Args{"name": name},
		"spec": harness.Args{"runStrategy": "Always", "template": harness.Args{"spec": guestSpec(1)}},
	}
}

func ready() []any { return []any{harness.Args{"type": "Ready", "status": "True"}} }

func instance(name string, i int) harness.Args {
	address := fmt.Sprintf("10.244.%d.%d", i/250, i%250+1)
	return harness.Args{
		"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachineInstance", "spec": guestSpec(1),
		"metadata": harness.Args{"name": name, "labels": harness.Args{"app": "bench"}},
		"status": harness.Args{
			"phase": "Running", "nodeName": "node1", "conditions": ready(),
			"interfaces": []any{harness.Args{"name": "default", "ipAddress": address, "ipAddresses": []any{address}}},
		},
	}
}

// boot has the simulator run these VMs, and returns once they have settled.
func boot(h *harness.Harness, names ...string) {
	var entries []harness.Args
	for _, name := range names {
		entries = append(entries, machineArgs(h, name, 1))
	}
	h.Run("kubevirt_fleet", harness.Args{"vms": entries, "wait": true}).Changed()
	for _, name := range names {
		h.WaitFor(harness.VM, name, "status.conditions[type=AgentConnected].status", "True")
	}
}

// inParallel calls work for each number from first up to last, as a bare client would.
func inParallel(b *testing.B, first, last int, work func(i int) error) {
	b.Helper()
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i := first; i < last; i++ {
		group.Go(func() error { return work(i) })
	}
	require.NoError(b, group.Wait())
}

// plantRunning stores VMs and their instances as if they ran. The namespace must be inert.
func plantRunning(b *testing.B, h *harness.Harness, first, last int) {
	b.Helper()
	machines, instances := h.Resource(harness.VM), h.Resource(harness.VMI)
	inParallel(b, first, last, func(i int) error {
		name := fmt.Sprintf("vm-%d", i)
		vm, err := machines.Create(b.Context(), &unstructured.Unstructured{Object: machine(name)}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		vm.Object["status"] = harness.Args{"created": true, "ready": true, "printableStatus": "Running", "conditions": ready()}
		if _, err = machines.UpdateStatus(b.Context(), vm, metav1.UpdateOptions{}); err != nil {
			return err
		}
		_, err = instances.Create(b.Context(), &unstructured.Unstructured{Object: instance(name, i)}, metav1.CreateOptions{})
		return err
	})
}
