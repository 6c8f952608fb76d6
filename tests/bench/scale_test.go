package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

// BenchmarkScale reads 2,000 running VMs beside the peer.
func BenchmarkScale(b *testing.B) {
	const size = 2000
	h := harness.NewInert(b)
	plantRunning(b, h, 0, size)

	tasks, graphs := map[string]samples{}, map[string]samples{}
	for range repeated(5) {
		for _, collection := range []string{ours, peer} {
			tasks[collection] = append(tasks[collection], listAll(b, h, collection, size).Seconds)
			graphs[collection] = append(graphs[collection], graph(b, h, collection, size).Seconds)
		}
	}

	row := table("2,000 running virtual machines", "Work", "virtgo.kubevirt", "kubevirt.core", "Faster by")
	compare := func(work string, us, them float64) { row(work, duration(us), duration(them), ratio(them, us)) }
	compare("A vmi_info task that returns them all", tasks[ours].median(), tasks[peer].median())
	compare("ansible-inventory --graph", graphs[ours].median(), graphs[peer].median())
}

// BenchmarkGrowth shows how time and memory grow from 2,000 VMs to 20,000. What runs Ansible takes long, and is measured once.
func BenchmarkGrowth(b *testing.B) {
	h := harness.NewInert(b)
	planted := 0
	cell := func(u usage) string { return duration(u.Seconds) + ", " + megabytes(u.Megabytes) }
	row := table("Growth with the number of running virtual machines", "VMs", "vmi_info task", "Its executable", "The executable's CPU", "ansible-inventory --graph")
	for _, size := range []int{2000, 10000, 20000} {
		plantRunning(b, h, planted, size)
		planted = size

		executable := medianUsage(repeated(3), func(int) usage { return listAllAlone(b, h, size) })
		task, inventory := listAll(b, h, ours, size), graph(b, h, ours, size)
		row(fmt.Sprint(size), cell(task), cell(executable), duration(executable.CPUSeconds), cell(inventory))
	}
}

// listAll returns the time of one task, and the memory of its playbook's largest process. Each task has
// a playbook of its own, because a large result slows the tasks after it. A small read goes first, so that
// loading the module does not count.
func listAll(b *testing.B, h *harness.Harness, collection string, count int) usage {
	b.Helper()
	module := collection + "kubevirt_vmi_info"
	steps := []step{
		finds("warm", module, 1, harness.Args{"namespace": h.Namespace, "name": "vm-0"}),
		finds(read, module, count, harness.Args{"namespace": h.Namespace}),
	}
	var all spans
	used := measure(b, h, func(options ...harness.Option) { all = play(b, h, steps, options...) })
	used.Seconds = all.seconds(read)
	return used
}

func listAllAlone(b *testing.B, h *harness.Harness, count int) usage {
	b.Helper()
	return measure(b, h, func(options ...harness.Option) {
		require.Len(b, h.Run("vmi_info", harness.Args{}, options...).OK().List("resources"), count)
	})
}

func graph(b *testing.B, h *harness.Harness, collection string, hosts int) usage {
	b.Helper()
	config := harness.Inventory("kubevirt.yml", "{plugin: "+collection+"kubevirt, namespaces: [$NS]}")
	return measure(b, h, func(options ...harness.Option) {
		output := h.Ansible("ansible-inventory", append(options, harness.On(harness.Peer), config, harness.Flags("--graph"))...).OK()
		require.Equal(b, hosts, strings.Count(output.Stdout, h.Namespace+"-vm-"))
	})
}
