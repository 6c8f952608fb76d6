package fleet

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
)

// migrated is the state that only a fleet has.
const migrated power.State = "migrated"

// Options say which VMs are meant, what is wanted of them, and at what pace.
type Options struct {
	// The VMs. Each entry is a name, or a mapping of the options of `kubevirt_vm` that concern one
	// VM: all but the connection, `field_validation`, `hidden_fields` and `mask_secrets`. Names may also be one text, with commas or one on each line.
	//
	// Here `keep_power` defaults to true. A VM that is not listed is left alone.
	VMs []any `option:"vms,keep_blank"`
	// Options for every entry of `vms`. An entry is laid over them: mappings merge, a list replaces a list, and an
	// option that is null drops the default. They in turn override this task's `namespace`, `state`,
	// `grace_period_seconds` and wait options.
	//
	// With `label_selectors` and `state: patched`, this is the edit that each VM gets.
	VMDefaults map[string]any `option:"vm_defaults"`
	// In place of `vms`, picks the existing VMs that match all of these, such as `app=web`. None may be
	// empty. Needs a `state` other than `present` and `absent`: a selector never creates or deletes.
	LabelSelectors []string `option:"label_selectors,keep_blank"`
	// With `state: migrated`, picks the VMIs on this node, or those of them whose VM matches
	// `label_selectors`. The node is not cordoned, and the task warns if it is schedulable.
	SourceNode string `option:"source_node,keep_blank"`
	// What becomes of a VM that cannot be live-migrated: it fails the task, is skipped with a warning, or, with
	// `source_node`, is shut down after the others have moved. `stopped` in the result brings those back.
	OnUnmigratable Policy `option:"on_unmigratable" default:"fail" choices:"fail,skip,stop"`
	// The namespace in which `label_selectors` and `source_node` look, and that of the entries of `vms` that name none.
	Namespace string `option:"namespace"`
	// Let `label_selectors` and `source_node` look in every namespace.
	AllNamespaces bool `option:"all_namespaces" default:"false"`
	// What is wanted of each VM, as in `kubevirt_vm`; `present` if not given. `patched` edits, and neither creates nor starts.
	// `migrated` live-migrates those that `label_selectors` or `source_node` pick.
	//
	// `restarted`, `rebooted` and `migrated` roll through the fleet in batches, and skip stopped VMs.
	State power.State `option:"state" choices:"present,patched,absent,started,running,stopped,restarted,paused,rebooted,migrated"`
	// Seconds that each guest gets to shut down, as in `kubevirt_vm`.
	GracePeriodSeconds *int64 `option:"grace_period_seconds"`

	// The most VMs that requests are sent for at once. One that is only waited for does not count, unless it is migrating.
	Concurrency int `option:"concurrency" default:"16"`
	// How many VMs restart or migrate together. A batch must be ready before the next starts, so `wait: false`
	// spares only the wait for the last one.
	BatchSize int `option:"batch_size" default:"1"`
	// How many VMs may fail before a roll starts no further batch. Any failure fails the task.
	MaxFailures int `option:"max_failures" default:"0"`
	// With `state: restarted`, restart only the VMIs that were made before this time, so that running the task
	// again finishes an interrupted roll. Such as `2025-06-01T22:00:00Z`, or seconds since 1970. A time without a zone is in UTC.
	StartedBefore string `option:"started_before,keep_blank"`

	Waiting wait.Options  `option:",group"`
	Target  status.Target `option:",group"`
}

// Rules returns the ways of naming VMs that go together.
func (Options) Rules() ansible.Rules {
	return ansible.Rules{
		MutuallyExclusive: [][]string{{"vms", "label_selectors"}, {"vms", "source_node"}},
		RequiredOneOf:     [][]string{{"vms", "label_selectors", "source_node"}},
	}
}

// settle checks all but the entries of vms.
func (o *Options) settle(given func(option string) bool) error {
	switch {
	case o.BatchSize < 1:
		return fmt.Errorf("batch_size must be 1 or more, got %d", o.BatchSize)
	case o.MaxFailures < 0:
		return fmt.Errorf("max_failures must be 0 or more, got %d", o.MaxFailures)
	}
	if err := errors.Join(o.checkConcurrency(), o.Waiting.Settle(given, status.TargetOptions()...), o.Target.Settle()); err != nil {
		return err
	}
	switch {
	case o.OnUnmigratable == skipIt && o.State != migrated:
		return errors.New("on_unmigratable needs state: migrated")
	case o.OnUnmigratable == stopIt && o.SourceNode == "":
		return errors.New("on_unmigratable: stop needs source_node and state: migrated")
	case !given("vms"):
		return o.checkSelection(given)
	case o.AllNamespaces:
		return errors.New("all_namespaces is for label_selectors and source_node; an entry of vms names its own namespace")
	case o.State == migrated:
		return errors.New("state: migrated takes label_selectors or source_node, not vms; kubevirt_vm_migrate migrates a VM by name")
	default:
		return nil
	}
}

// checkSelection is strict about empty values, since an unset variable must not widen the selection.
func (o *Options) checkSelection(given func(option string) bool) error {
	if err := o.checkSelectors(); err != nil && given("label_selectors") {
		return err
	}
	switch {
	case given("source_node") && strings.TrimSpace(o.SourceNode) == "":
		return errors.New("source_node is empty: name the node to migrate from")
	case o.Namespace == "" && !o.AllNamespaces:
		return errors.New("label_selectors and source_node need namespace, or all_namespaces: true")
	case o.Namespace != "" && o.AllNamespaces:
		return errors.New("namespace contradicts all_namespaces: true; remove one of the two")
	case o.State == power.Absent:
		return errors.New("a selector never deletes: name the VMs to delete in vms")
	case o.SourceNode != "" && o.State != migrated:
		return errors.New("source_node needs state: migrated")
	case o.State == "" || o.State == power.Present:
		return errors.New("label_selectors needs a state: patched, started, stopped, restarted, paused, rebooted or migrated")
	case o.State == power.Patched && len(o.VMDefaults) == 0:
		return errors.New("label_selectors with state: patched needs vm_defaults, which says what to change")
	case o.State != power.Patched && given("vm_defaults"):
		return errors.New("missing parameter(s) required by 'vm_defaults': vms; with label_selectors, it needs state: patched")
	case o.State == migrated && (o.Target != status.Target{} || o.GracePeriodSeconds != nil && o.OnUnmigratable != stopIt):
		return errors.New("network_name, wait_for, wait_condition and grace_period_seconds do not apply to state: migrated; remove them")
	default:
		return nil
	}
}

func (o *Options) checkConcurrency() error {
	if o.Concurrency < 1 {
		return fmt.Errorf("concurrency must be 1 or more, got %d", o.Concurrency)
	}
	return nil
}

func (o *Options) checkSelectors() error {
	if len(o.LabelSelectors) == 0 || slices.ContainsFunc(o.LabelSelectors, func(item string) bool { return strings.TrimSpace(item) == "" }) {
		return errors.New("label_selectors is empty or has an empty item, which would match every VM; give a selector such as app=web")
	}
	if _, err := labels.Parse(o.selector()); err != nil {
		return fmt.Errorf("label_selectors %q is not valid: %w", o.selector(), err)
	}
	return nil
}

// selector also mends one such as "tier in (a,b)" that Ansible split at its comma.
func (o *Options) selector() string { return strings.Join(o.LabelSelectors, ",") }

// selects reports whether a VM matches label_selectors, as every one does if there are none.
func (o *Options) selects(stored object.Object) bool {
	set := labels.Set{}
	for key := range stored.Map("metadata", "labels") {
		set[key] = stored.Label(key)
	}
	selector, err := labels.Parse(o.selector())
	return err == nil && selector.Matches(set)
}

// inherited returns the options of the task that it was given and that an entry has too, as an entry would write them.
func (o *Options) inherited(given func(option string) bool) map[string]any {
	all := map[string]any{
		"namespace": o.Namespace, "state": string(o.State), "wait_for": string(o.Target.WaitFor), "network_name": o.Target.NetworkName,
		"wait": o.Waiting.Wait, "wait_timeout": int64(o.Waiting.WaitTimeout), "wait_sleep": int64(o.Waiting.WaitSleep),
	}
	if o.GracePeriodSeconds != nil {
		all["grace_period_seconds"] = *o.GracePeriodSeconds
	}
	if o.Waiting.StuckTimeout != nil {
		all["stuck_timeout"] = int64(*o.Waiting.StuckTimeout)
	}
	if condition := o.Target.WaitCondition; condition != nil {
		all["wait_condition"] = map[string]any{"type": condition.Type, "status": condition.Status, "reason": condition.Reason}
	}
	for option := range all {
		if !given(option) {
			delete(all, option)
		}
	}
	return all
}

// parseTime reads a time as YAML, Jinja's now() and Ansible's facts write it.
func parseTime(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	// Fewer digits are a year or a compact date, and more are milliseconds.
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 1e9 && seconds < 1e10 {
		return time.UnixMilli(int64(seconds * 1000)).UTC(), nil
	}
	compact := strings.TrimSuffix(strings.ToUpper(text), " UTC")
	compact = strings.ReplaceAll(strings.Replace(compact, " ", "T", 1), " ", "")
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		for _, zone := range []string{"Z07:00", "Z0700", ""} {
			if parsed, err := time.Parse(time.DateOnly+clock+zone, compact); err == nil {
				return parsed.UTC(), nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("started_before must be a time such as 2025-06-01T22:00:00Z, or seconds since 1970, got %q", text)
}
