package bench

import (
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"virtgo.kubevirt/tests/harness"
)

var summarySize = flag.Int("summary-vms", 2000, "how many VMs BenchmarkSummary reports on")

// BenchmarkSummary reports on running VMs that have a PVC each, beside returning them whole.
func BenchmarkSummary(b *testing.B) {
	const module = "kubevirt_vm_info"
	size, rounds, h := *summarySize, repeated(3), harness.NewInert(b)
	plantRunning(b, h, 0, size)
	plantDisks(b, h, size)

	row := table(fmt.Sprintf("kubevirt_vm_info on %d running virtual machines", size), "Result", "Task", "Its executable", "Requests", "Output")
	for _, form := range []string{"resources", "vms"} {
		args := harness.Args{"namespace": h.Namespace, "summary": form == "vms"}
		var tasks samples
		for range rounds {
			warm := finds("warm", ours+module, 1, harness.Args{"namespace": h.Namespace, "name": "vm-0"})
			tasks = append(tasks, play(b, h, []step{warm, finds(read, ours+module, map[string]int{"resources": size}[form], args)}).seconds(read))
		}
		alone := medianUsage(rounds, func(int) usage {
			return measure(b, h, func(options ...harness.Option) { h.Run(module, args, options...).OK() })
		})
		proxy := h.Proxy()
		result := h.Run(module, args, harness.Through(proxy)).OK()
		require.Len(b, result.List(form), size)
		row(form, duration(tasks.median()), duration(alone.Seconds)+", "+megabytes(alone.Megabytes), fmt.Sprint(len(proxy.Requests())),
			fmt.Sprintf("%d kB", len(result.Output.Stdout)/1000))
	}
}

func plantDisks(b *testing.B, h *harness.Harness, count int) {
	b.Helper()
	vms, pvcs := h.Resource(harness.VM), h.Resource(harness.PVC)
	inParallel(b, 0, count, func(i int) error {
		name := fmt.Sprintf("vm-%d", i)
		_, err := pvcs.Create(b.Context(), &unstructured.Unstructured{Object: harness.Args{
			"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": harness.Args{"name": name},
			"spec": harness.Args{"accessModes": []any{"ReadWriteOnce"}, "resources": harness.Args{"requests": harness.Args{"storage": "10Gi"}}},
		}}, metav1.CreateOptions{})
		if err == nil {
			patch := `[{"op": "add", "path": "/spec/template/spec/volumes/-", "value": {"name": "data", "persistentVolumeClaim": {"claimName": "` + name + `"}}}]`
			_, err = vms.Patch(b.Context(), name, types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
		}
		return err
	})
}
