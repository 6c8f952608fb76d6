package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"virtgo.kubevirt/tests/harness"
)

const (
	floor     = "set_fact"
	read      = "vmi_info"
	unchanged = "kubevirt_vm, no change"
	create    = "kubevirt_vm, create"
	update    = "kubevirt_vm, update"
)

func BenchmarkTask(b *testing.B) {
	h := quiet(b)
	inert := harness.NewInert(b)
	plantRunning(b, inert, 0, 1)

	near := timeTasks(b, h, inert, "near", 11)
	reportTasks("Time per task, on loopback", near)
	bars := []bar{{floor, "#999999", near.seconds(floor)}}
	for _, work := range []string{read, unchanged, create, update} {
		bars = append(bars, bar{work + ": virtgo.kubevirt", "#0072b2", near.seconds(ours + work)}, bar{"kubevirt.core", "#e69f00", near.seconds(peer + work)})
	}
	chart(b, "tasks.svg", bars)

	reportTasks("Time per task, with 30 ms of round-trip delay", timeTasks(b, h, inert, "far", 5, distant(b, h, 30*time.Millisecond)))
}

// timeTasks interleaves the floor, us and the peer in one playbook. A first round, which fills caches, is left out.
func timeTasks(b *testing.B, h, inert *harness.Harness, prefix string, rounds int, options ...harness.Option) spans {
	b.Helper()
	var tasks []harness.Args
	for round := range rounds + 1 {
		for i, collection := range []string{ours, peer} {
			name := fmt.Sprintf("%s-%d-%d", prefix, round, i)
			tasks = append(tasks,
				task(floor, "ansible.builtin.set_fact", false, harness.Args{"round": round}),
				task(collection+read, collection+"kubevirt_vmi_info", false, harness.Args{"namespace": inert.Namespace, "name": "vm-0"}),
				task(collection+create, collection+"kubevirt_vm", true, machineArgs(h, name, 1)),
				task(collection+unchanged, collection+"kubevirt_vm", false, machineArgs(h, name, 1)),
				task(collection+update, collection+"kubevirt_vm", true, machineArgs(h, name, 2)),
			)
		}
	}
	all := play(b, h, tasks, options...)
	return all[len(all)/(rounds+1):]
}

func reportTasks(title string, all spans) {
	row := table(title, "Task", "virtgo.kubevirt", "kubevirt.core", "Faster by", "Times set_fact")
	row(floor, duration(all.seconds(floor)), "", "", "")
	for _, work := range []string{read, unchanged, create, update} {
		us, them := all.seconds(ours+work), all.seconds(peer+work)
		row(work, duration(us), duration(them), ratio(them, us), ratio(us, all.seconds(floor)))
	}
}

func BenchmarkExecutable(b *testing.B) {
	h, inert := quiet(b), harness.NewInert(b)
	plantRunning(b, inert, 0, 1)
	created, cores := 0, 1
	row := table("The executable alone", "Task", "Time", "Peak memory", "Requests")
	for _, work := range []struct {
		name string
		run  func(options ...harness.Option)
	}{
		{read, func(o ...harness.Option) {
			inert.Run("vmi_info", `name: vm-0`, o...).Equal("resources[0].metadata.name", "vm-0")
		}},
		{create, func(o ...harness.Option) {
			created++
			h.Run("kubevirt_vm", machineArgs(h, fmt.Sprintf("vm-%d", created), 1), o...).Changed()
		}},
		{unchanged, func(o ...harness.Option) { h.Run("kubevirt_vm", machineArgs(h, "vm-1", 1), o...).Unchanged() }},
		{update, func(o ...harness.Option) {
			cores++
			h.Run("kubevirt_vm", machineArgs(h, "vm-1", cores), o...).Changed()
		}},
	} {
		used := measure(b, h, 21, work.run)
		proxy := h.Proxy()
		work.run(harness.Through(proxy))
		row(work.name, duration(used.Seconds), megabytes(used), strconv.Itoa(len(proxy.Requests())))
	}
}
