package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"virtgo.kubevirt/tests/harness"
)

func BenchmarkFleet(b *testing.B) {
	const size, looped = 1000, 20
	var bare, created, again samples
	var writes int
	for range repeated(3) {
		machines := quiet(b).Resource(harness.VM)
		began := time.Now()
		inParallel(b, 0, size, func(i int) error {
			_, err := machines.Create(b.Context(), &unstructured.Unstructured{Object: machine(fmt.Sprintf("vm-%d", i))}, metav1.CreateOptions{})
			return err
		})
		bare = append(bare, time.Since(began).Seconds())

		h, entries := quiet(b), make([]harness.Args, size)
		for i := range entries {
			entries[i] = harness.Args{"name": fmt.Sprintf("vm-%d", i)}
		}
		args := harness.Args{
			"namespace": h.Namespace, "vms": entries, "wait": false,
			"vm_defaults": harness.Args{"run_strategy": "Always", "spec": guestSpec(1)},
		}
		all := play(b, h, []step{task("create", ours+"kubevirt_fleet", true, args), task("again", ours+"kubevirt_fleet", false, args)})
		require.Len(b, h.List(harness.VM), size)
		created, again = append(created, all.seconds("create")), append(again, all.seconds("again"))

		proxy := h.Proxy()
		h.Run("kubevirt_fleet", args, harness.Through(proxy)).Unchanged()
		writes += len(proxy.Requests().Writes())
	}

	h := quiet(b)
	loop := func(name string, items int) step {
		each := task(name, peer+"kubevirt_vm", true, machineArgs(h, name+"-{{ item }}", 1))
		each.task["loop"] = fmt.Sprintf("{{ range(%d) | list }}", items)
		return each
	}
	all := play(b, h, []step{loop("warm", 1), loop("loop", looped)})
	extrapolated := all.seconds("loop") * size / looped

	row := table("1,000 virtual machines", "Work", "Time", "Compared")
	row("A bare client posts them, 16 at once", duration(bare.median()), "")
	row("kubevirt_fleet creates them", duration(created.median()), ratio(created.median(), bare.median())+" the bare client")
	row("The same task again", duration(again.median()), ratio(again.median(), created.median())+" the create; writes: "+strconv.Itoa(writes))
	row("A loop of kubevirt.core, extrapolated from 20", duration(extrapolated), ratio(extrapolated, created.median())+" kubevirt_fleet")
}
