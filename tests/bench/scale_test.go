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
	const size, rounds = 2000, 3
	h := harness.NewInert(b)
	plantRunning(b, h, 0, size)

	var tasks []harness.Args
	graphs := map[string]samples{}
	for range rounds {
		for _, collection := range []string{ours, peer} {
			tasks = append(tasks, listTask(h, collection))
			graphs[collection] = append(graphs[collection], graph(b, h, collection, size).Seconds)
		}
	}
	all := play(b, h, tasks)

	row := table("2,000 running virtual machines", "Work", "virtgo.kubevirt", "kubevirt.core", "Faster by")
	compare := func(work string, us, them float64) { row(work, duration(us), duration(them), ratio(them, us)) }
	compare("A vmi_info task that returns them all", all.seconds(ours), all.seconds(peer))
	compare("ansible-inventory --graph", graphs[ours].median(), graphs[peer].median())
}

// BenchmarkGrowth shows how time and memory grow from 2,000 VMs to 20,000.
func BenchmarkGrowth(b *testing.B) {
	h := harness.NewInert(b)
	planted := 0
	row := table("Growth with the number of running virtual machines", "VMs", "vmi_info task", "Its executable", "ansible-inventory --graph")
	for _, size := range []int{2000, 20000} {
		plantRunning(b, h, planted, size)
		planted = size

		executable := measure(b, h, 1, func(options ...harness.Option) {
			require.Len(b, h.Run("vmi_info", harness.Args{}, options...).OK().List("resources"), size)
		})
		var all spans
		playbook := measure(b, h, 1, func(options ...harness.Option) { all = play(b, h, []harness.Args{listTask(h, ours)}, options...) })
		playbook.Seconds = all.seconds(ours)
		cell := func(u usage) string { return duration(u.Seconds) + ", " + megabytes(u) }
		row(fmt.Sprint(size), cell(playbook), cell(executable), cell(graph(b, h, ours, size)))
	}
}

func listTask(h *harness.Harness, collection string) harness.Args {
	return task(collection, collection+"kubevirt_vmi_info", false, harness.Args{"namespace": h.Namespace})
}

func graph(b *testing.B, h *harness.Harness, collection string, hosts int) usage {
	b.Helper()
	config := harness.Inventory("kubevirt.yml", "{plugin: "+collection+"kubevirt, namespaces: [$NS]}")
	return measure(b, h, 1, func(options ...harness.Option) {
		output := h.Ansible("ansible-inventory", append(options, harness.On(harness.Peer), config, harness.Flags("--graph"))...).OK()
		require.Equal(b, hosts, strings.Count(output.Stdout, h.Namespace+"-vm-"))
	})
}
