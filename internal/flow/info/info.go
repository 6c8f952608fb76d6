// Package info is what the info modules share: finding objects by name or
// selector, and waiting until enough of them are ready.
package info

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/console"
	"virtgo.kubevirt/internal/flow/launcher"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/redact"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
)

// Options are the options of every info module.
type Options struct {
	// Return only the object of this name.
	Name string `option:"name,keep_blank"`
	// The namespace to look in. Without it, all namespaces are searched.
	Namespace string `option:"namespace,keep_blank"`
	// Label selectors that must all match, such as `app=web` or `tier in (a,b)`.
	LabelSelectors []string `option:"label_selectors"`
	// Field selectors that must all match, such as `metadata.name!=web`.
	FieldSelectors []string `option:"field_selectors"`
	// Wait until at least this many matches are ready, whatever the others do.
	// Without it, a wait needs one match or more, and all of them ready. Implies `wait`.
	WaitCount *int `option:"wait_count"`

	Waiting    wait.Options       `option:",group"`
	Output     redact.ReadOptions `option:",group"`
	Connection config.Options     `option:",group"`
}

// Result is what every info module returns.
type Result struct {
	// Whether the cluster serves this kind of object.
	APIFound bool `json:"api_found"`
	// The matching objects, whole and unmasked. After a failed wait, the last ones seen.
	Resources []object.Object `json:"resources"`
	// Whole seconds spent waiting. Returned with a wait.
	Duration *int `json:"duration,omitempty"`
	// Why nothing could be found, when `api_found` is false.
	Message string `json:"msg,omitempty"`
	console.Sample
}

// Open checks the options and opens the task. Those named in implying turn the wait on, as wait_count does.
// Nothing is masked in what an info module returns, because people back that up.
func Open(runner *ansible.Runner, o *Options, implying ...string) (*task.Task, error) {
	if o.WaitCount != nil && *o.WaitCount < 1 {
		return nil, fmt.Errorf("wait_count must be 1 or more, got %d", *o.WaitCount)
	}
	if o.WaitCount != nil && *o.WaitCount > 1 && o.Name != "" && o.Namespace != "" {
		return nil, fmt.Errorf("wait_count is %d, but name and namespace select one object at most", *o.WaitCount)
	}
	shared := task.Options{Waiting: o.Waiting, Output: redact.Options{ReadOptions: o.Output}, Connection: o.Connection}
	t, err := task.Open(runner, shared, append([]string{"wait_count"}, implying...)...)
	if err == nil && !t.Waiting.Wait && !t.Given("wait") && (t.Given("wait_timeout") || t.Given("stuck_timeout")) {
		t.Warn("wait_timeout and stuck_timeout have no effect without a wait; add wait: true, or wait: false if none is meant")
	}
	return t, err
}

// Search is one module's part in a lookup.
type Search struct {
	Resource object.Resource
	// Aim completes "waiting for the matches to ...", as in "be ready".
	Aim string
	// Judge tells how one match stands.
	Judge func(match object.Object) verdict.Verdict
	// AwaitAPI makes a wait outlast a kind that is not served yet.
	AwaitAPI bool
	// AwaitsStop says that what keeps a VM from starting is no fault.
	AwaitsStop bool
}

// Run fills in the result, after a failed wait too. It returns the matches
// with no field hidden, in the order of the result's resources.
func Run(ctx context.Context, t *task.Task, opts *Options, search Search, result *Result) ([]object.Object, error) {
	result.Resources = []object.Object{}
	query := search.Resource.Named(opts.Namespace, opts.Name).Query()
	query.LabelSelector, query.FieldSelector = joinSelectors(opts.LabelSelectors), joinSelectors(opts.FieldSelectors)

	var matches []object.Object
	var err error
	served := true
	predicted := t.ExpectsMatch(query) || t.Waiting.Wait && expectsStart(t, query)
	if t.Waiting.Wait && !predicted {
		matches, served, err = await(ctx, t, query, opts, search)
		result.Duration = new(t.Waiter.Seconds())
		if console.WaitFailed(err) {
			result.Sample = console.Gather(ctx, t, tallyOf(matches, search.Judge).worst()...)
		}
	} else {
		matches, err = t.Client.Find(ctx, query)
	}
	if predicted && client.IsAPIMissing(err) {
		err = nil
	}
	result.APIFound = served && !client.IsAPIMissing(err)
	result.Resources = t.Redactor.Objects(matches)
	if !t.Waiting.Wait && client.IsAPIMissing(err) {
		result.reportMissingAPI(t, err)
		return nil, nil
	}
	return matches, err
}

// expectsStart reports whether a query may be for a VM that exists, and that an earlier task in check mode would have started.
func expectsStart(t *task.Task, query object.Query) bool {
	isVM := query.Kind == virt.VMs.Kind && query.Group() == virt.VMs.Group()
	query.Resource = virt.VMIs
	return isVM && t.ExpectsMatch(query)
}

// reportMissingAPI makes the result of a lookup, without a wait, for a kind that the cluster does not serve.
func (r *Result) reportMissingAPI(t *task.Task, cause error) {
	r.APIFound, r.Resources, r.Message = false, []object.Object{}, cause.Error()
	t.Warn(r.Message)
}

// joinSelectors also mends a selector such as "tier in (a,b)" that Ansible split at its comma.
func joinSelectors(selectors []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(selectors), func(s string) bool { return strings.TrimSpace(s) == "" }), ",")
}

func await(ctx context.Context, t *task.Task, query object.Query, opts *Options, search Search) (matches []object.Object, served bool, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	mirrors, err := t.Waiter.Follow(ctx, t.Client, wait.Source{Query: query, AwaitAPI: search.AwaitAPI, KeepDeleted: isJob(query.Resource)})
	if err != nil {
		return nil, true, err
	}
	mirror := mirrors[0]

	judge, pods := search.Judge, launcher.Events{Task: t}
	if !search.AwaitsStop {
		judge = func(match object.Object) verdict.Verdict { return pods.Judge(ctx, match, search.Judge(match)) }
	}
	var count tally
	_, err = t.Waiter.Until(ctx, wait.Goal{
		Subject: query.String(),
		Aim:     search.Aim,
		Feeds:   []wait.Feed{mirror},
		Judge: func() verdict.Verdict {
			matches = append(mirror.All(), endedJobs(mirror)...)
			if missing := mirror.Unavailable(); missing != nil {
				return verdict.Pendingf("%s", client.AsError(missing).Cause)
			}
			count = tallyOf(matches, judge)
			return count.verdict(opts.WaitCount)
		},
		Evidence: func(ctx context.Context) []string { return wait.RecentWarnings(ctx, t.Client, count.worst()...) },
	})
	return matches, mirror.Unavailable() == nil, err
}
