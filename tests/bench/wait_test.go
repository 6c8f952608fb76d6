package bench

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"virtgo.kubevirt/tests/harness"
)

func BenchmarkWait(b *testing.B) {
	h := harness.New(b)
	readyAt := noteReadiness(b, h)
	name := func(collection string, round int) string { return fmt.Sprintf("%svm-%d", collection[:1], round) }

	var tasks []step
	for round := range repeated(5) {
		// Guests take different times, so that they become ready all over the peer's 5 s between polls.
		delay := harness.Args{"sandbox.virtgo.kubevirt/ready-delay": fmt.Sprintf("%dms", 300+1000*round)}
		for _, collection := range []string{ours, peer} {
			args := with(machineArgs(h, name(collection, round), 1), harness.Args{"wait": true, "annotations": delay})
			tasks = append(tasks, task(collection, collection+"kubevirt_vm", true, args))
		}
	}
	all := play(b, h, tasks)

	lag := func(collection string) string {
		var lags samples
		for round, s := range all.named(collection) {
			at, seen := readyAt.Load(name(collection, round))
			require.True(b, seen, "a task returned although its VM was never ready")
			lags = append(lags, s.End-at.(float64))
		}
		return duration(lags.median()) + ", at most " + duration(slices.Max(lags))
	}
	table("From an instance being ready to the task's return", "virtgo.kubevirt", "kubevirt.core")(lag(ours), lag(peer))
}

// noteReadiness watches the instances, and stores the Unix time at which each was first seen ready under its name.
func noteReadiness(b *testing.B, h *harness.Harness) *sync.Map {
	b.Helper()
	watcher, err := h.Resource(harness.VMI).Watch(b.Context(), metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(b, err)
	readyAt := &sync.Map{}
	go func() {
		for event := range watcher.ResultChan() {
			vmi, ok := event.Object.(*unstructured.Unstructured)
			if ok && harness.Object(vmi.Object).Text("status.conditions[type=Ready].status") == "True" {
				readyAt.LoadOrStore(vmi.GetName(), float64(time.Now().UnixMicro())/1e6)
			}
		}
	}()
	return readyAt
}
