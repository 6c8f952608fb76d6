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
	live, empty := harness.New(b), quiet(b)
	near := timeTasks(b, live, empty, "near", repeated(11))
	reportTasks("Time per task, on loopback", near)
	bars := []bar{{floor, "#999999", near.seconds(floor)}}
	for _, work := range []string{read, unchanged, create, update} {
		bars = append(bars, bar{work + ": virtgo.kubevirt", "#0072b2", near.seconds(ours + work)}, bar{"kubevirt.core", "#e69f00", near.seconds(peer + work)})
	}
	chart(b, "tasks.svg", bars)

	const roundTrip = 30 * time.Millisecond
	link := distant(b, live, roundTrip)
	far := timeTasks(b, live, empty, "far", repeated(5), harness.Kubeconfig(live.WriteKubeconfig(link)))
	reportTasks("Time per task, with 30 ms of round-trip delay", far)
	slowLogin := timeTasks(b, live, empty, "login", repeated(5), harness.Kubeconfig(live.WriteKubeconfig(withSlowPlugin(b, live, link))))
	reportTasks("Time per task, with that delay and a credential plugin that takes 0.5 s", slowLogin)

	row := table("What distance costs", "Task", "Loopback", "30 ms of delay", "Round trips above loopback", "With the plugin too")
	for _, work := range []string{read, unchanged, create, update} {
		cell := func(all spans) string {
			return duration(all.seconds(ours+work)) + ", " + ratio(all.seconds(peer+work), all.seconds(ours+work))
		}
		row(work, cell(near), cell(far), fmt.Sprintf("%.2f", (far.seconds(ours+work)-near.seconds(ours+work))/roundTrip.Seconds()), cell(slowLogin))
	}
}

// timeTasks interleaves the floor, us and the peer in one playbook. A first round, which fills caches, is left out.
func timeTasks(b *testing.B, live, empty *harness.Harness, prefix string, rounds int, options ...harness.Option) spans {
	b.Helper()
	var tasks []step
	var running []string
	for round := range rounds + 1 {
		for i, collection := range []string{ours, peer} {
			name := fmt.Sprintf("%s-%d-%d", prefix, round, i)
			running = append(running, name)
			tasks = append(tasks,
				task(floor, "ansible.builtin.set_fact", false, harness.Args{"round": round}),
				finds(collection+read, collection+"kubevirt_vmi_info", 1, harness.Args{"namespace": live.Namespace, "name": name}),
				task(collection+unchanged, collection+"kubevirt_vm", false, machineArgs(live, name, 1)),
				task(collection+create, collection+"kubevirt_vm", true, machineArgs(empty, name, 1)),
				task(collection+update, collection+"kubevirt_vm", true, machineArgs(live, name, 2)),
				// The cluster's work on that update must not slow the next task.
				task("rest", "ansible.builtin.wait_for", false, harness.Args{"timeout": 0}),
			)
		}
	}
	boot(live, running...)
	all := play(b, live, tasks, options...)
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
	runs := repeated(21)
	// As in a playbook, the tasks have a keeper. Its own CPU time and memory are not counted.
	live, empty := harness.New(b).InOneRun(), quiet(b).InOneRun()
	var names []string
	for i := range runs + 1 {
		names = append(names, fmt.Sprintf("vm-%d", i))
	}
	boot(live, names...)

	row := table("The executable alone", "Task", "Time", "CPU", "Peak memory", "Requests")
	for _, work := range []struct {
		name string
		run  func(vm string, options ...harness.Option)
	}{
		{read, func(vm string, o ...harness.Option) {
			live.Run("vmi_info", harness.Args{"name": vm}, o...).Equal("resources[0].metadata.name", vm)
		}},
		{unchanged, func(vm string, o ...harness.Option) {
			live.Run("kubevirt_vm", machineArgs(live, vm, 1), o...).Unchanged()
		}},
		{unchanged + ", with a wait", func(vm string, o ...harness.Option) {
			live.Run("kubevirt_vm", with(machineArgs(live, vm, 1), harness.Args{"wait": true}), o...).Unchanged()
		}},
		{create, func(vm string, o ...harness.Option) {
			empty.Run("kubevirt_vm", machineArgs(empty, vm, 1), o...).Changed()
		}},
		{update, func(vm string, o ...harness.Option) {
			live.Run("kubevirt_vm", machineArgs(live, vm, 2), o...).Changed()
		}},
	} {
		used := medianUsage(runs, func(round int) usage {
			return measure(b, live, func(options ...harness.Option) { work.run(names[round], options...) })
		})
		proxy := live.Proxy()
		work.run(names[runs], harness.Through(proxy))
		row(work.name, duration(used.Seconds), duration(used.CPUSeconds), megabytes(used.Megabytes), strconv.Itoa(len(proxy.Requests())))
	}
}
