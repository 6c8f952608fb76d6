package harness

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/faultproxy"
)

// Run runs a module through the executable, and asserts nothing but that it printed one result.
//
// The argument namespace defaults to the test's; give it as null to leave it out. Ansible's private arguments,
// such as _ansible_verbosity, may be given like any other.
func (h *Harness) Run(module string, args any, options ...Option) *Result {
	h.t.Helper()
	return h.Start(module, args, options...).Result()
}

// Task is a module running in the background.
type Task struct{ *Process }

// Start is [Harness.Run] in the background.
func (h *Harness) Start(module string, args any, options ...Option) *Task {
	h.t.Helper()
	run := h.newInvocation(options)
	values := h.Parse(args)
	defaults := Args{
		"namespace": h.Namespace, "_virtgo_module": module, "_ansible_check_mode": run.check, "_ansible_diff": run.diff,
	}
	maps.Copy(defaults, h.Play.args())
	for name, value := range defaults {
		if given, ok := values[name]; !ok {
			values[name] = value
		} else if given == nil {
			delete(values, name)
		}
	}
	return &Task{run.start(h.encode(values), Executable(h.t), "-")}
}

// RunUntilWrite kills a module when the cluster has taken its nth write, whose reply it never sees, and returns nil.
// A module that makes fewer writes gives its result.
func (h *Harness) RunUntilWrite(proxy *faultproxy.Proxy, nth int, module string, args any) *Result {
	h.t.Helper()
	var killed atomic.Bool
	started := make(chan *Task, 1)
	everyWrite := faultproxy.Rule{Method: faultproxy.Write, Times: faultproxy.Always, Optional: true}
	defer proxy.Inject(everyWrite, faultproxy.AfterAccepted(nth, func() {
		killed.Store(true)
		(<-started).Kill()
	})).Remove()
	task := h.Start(module, args, Through(proxy))
	started <- task
	if task.Wait(); killed.Load() {
		return nil
	}
	return task.Result()
}

// Result waits for the module to end.
func (task *Task) Result() *Result {
	task.t.Helper()
	output := task.Wait()
	return &Result{Object: output.JSON(), Output: output}
}

// Runs are the results of [Harness.FourRuns].
type Runs struct{ Check, Real, Again, CheckAgain *Result }

// FourRuns runs a change in check mode, for real, for real again and in check mode again, all with diff.
// It asserts changed, changed, unchanged and unchanged, and that only the second run sent the cluster a write.
//
// To see the writes, it puts a proxy in front of the kubeconfig of [As], [Through] or [Kubeconfig].
// So args must not name a cluster themselves.
func (h *Harness) FourRuns(module string, args any, options ...Option) Runs {
	h.t.Helper()
	options = append(slices.Clone(options), Diff)
	proxy := faultproxy.Start(h.t, h.newInvocation(options).env[kubeconfigVariable])
	readOnly := func(label string, mode ...Option) *Result {
		h.t.Helper()
		h.t.Log(module, label)
		proxy.Forget()
		result := h.Run(module, args, slices.Concat(options, mode, []Option{Through(proxy)})...).OK()
		require.NotEmpty(h.t, proxy.Requests(), "the run went round the proxy, so its writes cannot be seen")
		require.Empty(h.t, proxy.Requests().Writes().Lines(), "%s wrote to the cluster %s", module, label)
		return result
	}

	var runs Runs
	runs.Check = readOnly("in check mode", Check).Changed()
	h.t.Log(module, "for real")
	runs.Real = h.Run(module, args, options...).Changed()
	runs.Again = readOnly("when run again").Unchanged()
	runs.CheckAgain = readOnly("in check mode afterwards", Check).Unchanged()
	return runs
}
