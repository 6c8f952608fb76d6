package object

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// NameForm is one of Kubernetes' rules for names.
type NameForm int

// The forms. Most kinds take a Subdomain; namespaces, Services and a VM's volumes take a Label.
const (
	Subdomain NameForm = iota
	Label
)

// Check refuses a name that is not of this form. of says what it names, as in "a node".
func (f NameForm) Check(name, of string) error {
	faults, allowed := validation.IsDNS1123Subdomain, "253 lower-case letters, digits, hyphens and dots"
	if f == Label {
		faults, allowed = validation.IsDNS1123Label, "63 lower-case letters, digits and hyphens"
	}
	if len(faults(name)) == 0 {
		return nil
	}
	hint := ""
	if meant := strings.ToLower(strings.TrimSpace(name)); len(faults(meant)) == 0 {
		hint = "; did you mean " + meant + "?"
	}
	return fmt.Errorf("%q is not a valid name for %s: use up to %s, with a letter or digit at each end%s", name, of, allowed, hint)
}

// CheckName refuses a name that no object of a built-in kind can have. It passes the kinds whose rule it does not know.
func (r Ref) CheckName() error {
	switch group := r.Group(); {
	case r.Name == "" || group == "" && r.Kind == Events.Kind:
		return nil
	case group == "" && (r.Kind == Namespaces.Kind || r.Kind == Services.Kind):
		return Label.Check(r.Name, "a "+r.Kind)
	case group == "" || group == "apps" || group == "batch" || group == "apiextensions.k8s.io" || r.Resource == StorageClasses:
		return Subdomain.Check(r.Name, "a "+r.Kind)
	default:
		return nil
	}
}

// Doubtful tells a name that is valid for few kinds, if any. RBAC's are the common ones that take any name.
func (r Ref) Doubtful() bool {
	return r.Group() != "rbac.authorization.k8s.io" && len(validation.IsDNS1123Subdomain(r.Name)) > 0
}
