package vmspec

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/schema"
	"virtgo.kubevirt/internal/virt/status"
)

// TemplateChoice is the template that a missing VM is made from.
type TemplateChoice struct {
	// Namespace is "" unless the task gives one.
	Namespace, Name string
	Parameters      map[string]string
}

func (b *builder) chooseTemplate(opts Options) *TemplateChoice {
	if opts.Template == "" {
		return nil
	}
	choice := &TemplateChoice{Name: opts.Template, Parameters: map[string]string{}}
	namespace, name, qualified := strings.Cut(opts.Template, "/")
	if qualified {
		choice.Namespace, choice.Name = namespace, name
	}
	if len(validation.IsDNS1123Subdomain(choice.Name)) > 0 || qualified && len(validation.IsDNS1123Label(namespace)) > 0 {
		b.fail("template must be a name, or a namespace and a name as in openshift/fedora-server-small; got %q", opts.Template)
	}
	if opts.Force {
		b.fail("force replaces the spec, and would drop all that template gave the VM; remove one of the two")
	}
	// Parameters are text, as labels are.
	for name, value := range b.typer.Labels("template_parameters", withoutBlanks(opts.TemplateParameters)) {
		if text, isText := value.(string); isText {
			choice.Parameters[name] = text
		}
	}
	b.describes = true
	return choice
}

// OverTemplate returns the request for a new VM whose options are laid over this one, which its template has made.
func (r *Request) OverTemplate(vm object.Object) (*Request, error) {
	var typer schema.Typer
	base := asPatch(typer.Mapping("template", schema.VirtualMachine, "", vm))
	fillVMNames(base, r.Ref.Name)
	if r.wanted.patch.Get("spec", "instancetype") != nil {
		for _, dotted := range []string{"domain.cpu", "domain.memory", memoryRequest, memoryLimit, "domain.resources.requests.cpu", "domain.resources.limits.cpu"} {
			base.Remove(inVMISpec(dotted)...)
		}
	}
	if hasRunField(base) && contradicts(r.State, status.RunStrategy(base)) {
		setRunning(base, r.State != power.Stopped)
	}
	over := *r
	over.wanted.template, over.Template, over.Warnings = base, nil, typer.Warnings()
	return &over, typer.Err()
}

// Overrides returns what the task sets whatever the template says.
func (r *Request) Overrides() object.Object { return r.wanted.patch }

// SecretParameters returns the values of the template parameters that are named like credentials. They are hidden
// in the whole result, so switches, counts and the names of Secrets are left out.
func (o Options) SecretParameters() []string {
	const shortest = 4
	var secrets []string
	for name, value := range o.TemplateParameters {
		name, text := strings.ToUpper(name), object.QuantityText(value)
		named := slices.ContainsFunc([]string{"PASS", "SECRET", "TOKEN"}, func(sign string) bool { return strings.Contains(name, sign) })
		isSwitch := strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
		if named && !strings.HasSuffix(name, "NAME") && len(text) >= shortest && !isSwitch {
			secrets = append(secrets, text)
		}
	}
	return secrets
}
