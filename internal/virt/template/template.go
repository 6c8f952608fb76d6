// Package template makes a VirtualMachine out of an OpenShift Template or a KubeVirt VirtualMachineTemplate.
//
// Both clusters can do that too, but under permissions that few have: no role that KubeVirt ships allows it. Doing it here
// takes only a read, and names a parameter that OpenShift would ignore.
package template

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	kubejson "k8s.io/apimachinery/pkg/util/json"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/virt"
)

// The kinds of template. KubeVirt 1.8 serves its own only as v1alpha1.
var (
	OpenShift = object.Resource{APIVersion: "template.openshift.io/v1", Kind: "Template", Plural: "templates"}
	KubeVirt  = object.Resource{APIVersion: "template.kubevirt.io/v1beta1", Kind: "VirtualMachineTemplate", Plural: "virtualmachinetemplates"}
)

// Places returns where to look for a template, in order. Without a namespace of its own it is in the VM's,
// or among those that OpenShift ships.
func Places(namespace, name, vmNamespace string) []object.Ref {
	if namespace == "" {
		return append(Places(vmNamespace, name, ""), OpenShift.Named("openshift", name))
	}
	return []object.Ref{
		OpenShift.Named(namespace, name), KubeVirt.Named(namespace, name), KubeVirt.At("template.kubevirt.io/v1alpha1").Named(namespace, name),
	}
}

// Template is a template of either kind. It is safe for concurrent use.
type Template struct {
	// Title names it for people.
	Title string
	// Others names the objects that it holds beside the VM.
	Others []string

	vm         object.Object
	parameters []object.Object
	// reference matches ${NAME}, and a text that is all ${{NAME}}.
	reference *regexp.Regexp
}

// Read takes a template as the cluster stores it.
func Read(stored object.Object) (*Template, error) {
	t := &Template{Title: stored.Title(), reference: regexp.MustCompile(`^\$\{\{(\w+)\}\}$|\$\{(\w+)\}`)}
	var vms []object.Object
	if stored.Kind() == KubeVirt.Kind {
		t.parameters = stored.Items("spec", "parameters")
		if vm := stored.Map("spec", "virtualMachine"); vm != nil {
			vms = append(vms, vm)
		}
	} else {
		t.parameters = stored.Items("parameters")
		for _, held := range stored.Items("objects") {
			if held.Kind() == virt.VMs.Kind {
				vms = append(vms, held)
			} else {
				t.Others = append(t.Others, held.Kind()+" "+held.Name())
			}
		}
	}
	if len(vms) != 1 {
		return nil, fmt.Errorf("%s must hold one VirtualMachine, but holds %d", t.Title, len(vms))
	}
	t.vm = vms[0].Clone()
	for key, value := range stored.Map("labels") {
		t.vm.Set(value, "metadata", "labels", key)
	}
	return t, nil
}

// Process returns the VM that the template makes. The parameter that names the VM defaults to vmName.
// Each call generates new values.
func (t *Template) Process(vmName string, given map[string]string) (object.Object, error) {
	values, faults := map[string]string{}, t.Unknown(given)
	for _, parameter := range t.parameters {
		name, value := parameter.String("name"), parameter.String("value")
		switch {
		case given[name] != "":
			value = given[name]
		case t.vm.Name() == "${"+name+"}":
			value = vmName
		case value == "" && parameter.String("generate") != "":
			var err error
			if value, err = generate(parameter.String("generate"), parameter.String("from")); err != nil {
				faults = append(faults, fmt.Sprintf("cannot generate its parameter %s: %v; give it in template_parameters", name, err))
			}
		case value == "" && parameter.Bool("required"):
			faults = append(faults, fmt.Sprintf("its parameter %s is required: give it in template_parameters", name))
		}
		values[name] = value
	}
	if faults != nil {
		return nil, errors.New(t.Title + ": " + strings.Join(faults, "; "))
	}
	vm, _ := t.fill(map[string]any(t.vm), values).(map[string]any)
	return vm, nil
}

// Unknown returns a sentence for each given parameter that the template lacks.
func (t *Template) Unknown(given map[string]string) []string {
	var declared, faults []string
	for _, parameter := range t.parameters {
		declared = append(declared, parameter.String("name"))
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if slices.Contains(declared, name) {
			continue
		}
		advice := "it has " + phrase.SomeOf(declared)
		if nearest := phrase.Nearest(name, declared); nearest != "" {
			advice = "did you mean " + nearest + "?"
		}
		faults = append(faults, fmt.Sprintf("it has no parameter %s (%s)", name, advice))
	}
	return faults
}

// fill returns a copy of value with the parameters in place. It never looks for references in their values.
func (t *Template) fill(value any, values map[string]string) any {
	switch value := value.(type) {
	case map[string]any:
		filled := make(map[string]any, len(value))
		for key, inner := range value {
			filled[t.fillText(key, values)] = t.fill(inner, values)
		}
		return filled
	case []any:
		filled := make([]any, len(value))
		for i, item := range value {
			filled[i] = t.fill(item, values)
		}
		return filled
	case string:
		text := t.fillText(value, values)
		var parsed any
		if match := t.reference.FindStringSubmatch(value); match != nil && match[1] != "" && kubejson.Unmarshal([]byte(text), &parsed) == nil {
			return parsed
		}
		return text
	default:
		return value
	}
}

// fillText leaves a name that is no parameter as it is, such as ${HOME} in a script.
func (t *Template) fillText(text string, values map[string]string) string {
	return t.reference.ReplaceAllStringFunc(text, func(reference string) string {
		if value, declared := values[strings.Trim(reference, "${}")]; declared {
			return value
		}
		return reference
	})
}
