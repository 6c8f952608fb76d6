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

// Conflicts returns the paths of the stored fields that the cluster's refusal of an update is about, and that
// the task does not give. Merging kept them, so only null gets rid of them.
func (w Wanted) Conflicts(refusal metav1.Status, stored object.Object) []string {
	details := refusal.Details
	if details == nil || w.replace {
		return nil
	}
	var paths []string
	for _, cause := range details.Causes {
		field := cause.Field
		if virt.TemplateField.In(field) {
			field = string(templates)
		}
		fields := []string{field}
		if virt.InstancetypeConflict.In(cause.Message) {
			// The cause's own field is only the first of those that its message lists.
			fields = append(strings.FieldsFunc(cause.Message, func(r rune) bool { return r == ' ' || r == ',' }), field, "spec.instancetype")
		}
		for _, field := range fields {
			path, _, _ := strings.Cut(field, "[")
			keys := strings.Split(path, ".")
			if keys[0] == "spec" && stored.Get(keys...) != nil && w.patch.Get(keys...) == nil && w.given(namedList(path)) == nil &&
				!slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// Explain adds to err, an update that the cluster refused, which keys of the task to set to null.
func (r *Request) Explain(err error, refusal metav1.Status, stored object.Object) error {
	var keys []string
	for _, path := range r.wanted.Conflicts(refusal, stored) {
		// A null option counts as not given, so only a definition can remove all of one.
		if _, rest, _ := optionAt(path); rest == "" {
			keys = append(keys, "definition."+path)
		} else {
			keys = append(keys, optionPath(path))
		}
	}
	if keys == nil {
		return err
	}
	return fmt.Errorf("%w; an update keeps the stored fields that the task does not give: to remove them, set %s to null", err, strings.Join(keys, " and "))
}
