package vmspec

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/schema"
)

// optionAt returns the option of kubevirt_vm that holds a path of the VirtualMachine, and the rest of the path.
func optionAt(path string) (option, rest string, found bool) {
	for prefix, option := range map[string]string{
		vmiSpec: "spec", string(templates): "data_volume_templates", "spec.instancetype": "instancetype",
		"spec.preference": "preference", "spec.running": "running", "spec.runStrategy": "run_strategy",
	} {
		if rest, found := strings.CutPrefix(path, prefix); found && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			return option, rest, true
		}
	}
	return "", "", false
}

// optionPath words a path of the VirtualMachine as a task writes it.
func optionPath(path string) string {
	if option, rest, found := optionAt(path); found {
		return option + rest
	}
	return "definition." + path
}

// Hint advises on a field that the cluster calls unknown. KubeVirt's spec is not the spec option, so a
// field that belongs in the former is sent to its own option.
func (r *Request) Hint(path string) string {
	hint, homes := schema.VirtualMachine.Advise(path)
	var inTask []string
	for _, home := range homes {
		if option, rest, found := optionAt(home); found && rest == "" {
			inTask = append(inTask, fmt.Sprintf("the option `%s`, beside `spec`", option))
		} else if found {
			inTask = append(inTask, "`"+option+rest+"`")
		}
	}
	if inTask == nil {
		return hint
	}
	return hint + " in the VirtualMachine, which in a task is " + strings.Join(inTask, " or ")
}

// pathInTask words a path of the VirtualMachine for a message.
func (w Wanted) pathInTask(path string) string {
	if w.manifest {
		return path
	}
	// A null option counts as not given, so only a definition can remove all of one.
	if _, rest, _ := optionAt(path); rest == "" {
		return "definition." + path
	}
	return optionPath(path)
}

// Explain adds to err, an update that the cluster refused, what to change in the task when stored fields are in the way.
// Following it loses nothing but those fields, so it never advises null for a list.
func (w Wanted) Explain(err error, refusal metav1.Status, stored object.Object) error {
	if refusal.Details == nil || stored == nil || w.replace {
		return err
	}
	var nulls, steps []string
	for _, cause := range refusal.Details.Causes {
		conflict := virt.InstancetypeConflict.In(cause.Message)
		if matcher := stored.Map("spec", "instancetype"); conflict && matcher != nil && w.patch.Get("spec", "instancetype") == nil {
			return w.explainInstancetype(err, matcher)
		}
		fields := []string{cause.Field}
		if conflict {
			// The cause's own field is only the first of those that its message lists.
			fields = append(strings.FieldsFunc(cause.Message, func(r rune) bool { return r == ' ' || r == ',' }), cause.Field)
		}
		for _, field := range fields {
			keys := strings.Split(field, ".")
			_, isMapping := stored.Get(keys...).(map[string]any)
			_, isList := stored.Get(keys...).([]any)
			// The refusal of a mapping is about some part of it, unless an instancetype takes its place.
			if keys[0] == "spec" && stored.Get(keys...) != nil && w.patch.Get(keys...) == nil && (conflict || !isMapping && !isList) &&
				!slices.Contains(nulls, w.pathInTask(field)) {
				nulls = append(nulls, w.pathInTask(field))
			}
		}
	}
	if nulls != nil {
		steps = append(steps, "set "+strings.Join(nulls, " and ")+" to null")
	}
	if steps = append(steps, w.orphanRemovals(stored)...); steps == nil {
		return err
	}
	return fmt.Errorf("%w; an update keeps the stored fields that the task leaves out, so %s", err, strings.Join(steps, ", and "))
}

// explainInstancetype advises removing the instancetype only together with all that the VM would lose with it.
func (w Wanted) explainInstancetype(err error, matcher object.Object) error {
	err = fmt.Errorf("%w; the VM's CPU and memory come from %s, so give another instancetype to resize it", err, describeInstancetype(matcher))
	switch path := w.pathInTask("spec.instancetype"); {
	case !hasMemory(w.patch):
		return err
	case w.patch.Get(inVMISpec("domain.cpu")...) == nil:
		return fmt.Errorf("%w, or give the CPU too and set %s to null", err, path)
	default:
		return fmt.Errorf("%w, or set %s to null", err, path)
	}
}

// orphanRemovals says how to remove the stored items that KubeVirt refuses because the task takes away their other half.
func (w Wanted) orphanRemovals(stored object.Object) []string {
	vm := w.Merge(object.Ref{}, stored).Object
	var steps []string
	for _, pair := range []struct {
		list     namedList
		option   string
		isOrphan func(item object.Object) bool
	}{
		{templates, "datavolumes", func(template object.Object) bool { return !attaches(vm, template.Name()) }},
		{disks, "disks", func(disk object.Object) bool {
			return volumes.find(vm, disks.nameOf(disk)) == nil && disk["cdrom"] == nil
		}},
		{interfaces, "interfaces", func(nic object.Object) bool { return networks.find(vm, interfaces.nameOf(nic)) == nil }},
		{networks, "interfaces", func(network object.Object) bool { return interfaces.find(vm, networks.nameOf(network)) == nil }},
	} {
		var names, items []string
		for _, item := range pair.list.items(vm) {
			if name := pair.list.nameOf(item); pair.isOrphan(item) && !slices.Contains(pair.list.names(w.given(pair.list)), name) {
				names, items = append(names, name), append(items, "{name: "+name+", state: absent}")
			}
		}
		switch {
		case names == nil:
		case w.manifest:
			steps = append(steps, fmt.Sprintf("give the list %s without %s", pair.list, strings.Join(names, " and ")))
		default:
			steps = append(steps, fmt.Sprintf("add %s to %s", strings.Join(items, " and "), pair.option))
		}
	}
	return steps
}
