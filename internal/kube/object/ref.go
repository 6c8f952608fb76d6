package object

import (
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Resource is a kind of object and where the API serves it.
type Resource struct {
	APIVersion    string
	Kind          string
	Plural        string
	ClusterScoped bool
}

// At returns the same kind under another API version, such as batch/v1beta1.
// As in the Python client, the group or the version may be left out; it then stays.
func (r Resource) At(apiVersion string) Resource {
	switch part := strings.Trim(apiVersion, "/"); {
	case WholeVersion(apiVersion) || r.Group() == "":
		r.APIVersion = apiVersion
	case part != "" && part != r.Group():
		r.APIVersion = r.Group() + "/" + part
	}
	return r
}

// Group returns the API group, which is empty for the core kinds.
func (r Resource) Group() string {
	if group, _, found := strings.Cut(r.APIVersion, "/"); found {
		return group
	}
	return ""
}

// Named refers to one object of this kind.
func (r Resource) Named(namespace, name string) Ref {
	if r.ClusterScoped {
		namespace = ""
	}
	return Ref{Resource: r, Namespace: namespace, Name: name}
}

// In selects every object of this kind in a namespace, or in all for "".
func (r Resource) In(namespace string) Query {
	return r.Named(namespace, "").Query()
}

// Ref refers to one object.
type Ref struct {
	Resource
	Namespace string
	Name      string
}

func (r Ref) String() string { return Title(r.Kind, r.Namespace, r.Name) }

// Stub returns an object that holds only this identity.
func (r Ref) Stub() Object {
	metadata := map[string]any{"name": r.Name}
	if r.Namespace != "" {
		metadata["namespace"] = r.Namespace
	}
	return Object{"apiVersion": r.APIVersion, "kind": r.Kind, "metadata": metadata}
}

// Query selects this one object.
func (r Ref) Query() Query {
	return Query{Resource: r.Resource, Namespace: r.Namespace, Name: r.Name}
}

// Validate refuses a reference that is incomplete or could alter a URL.
func (r Ref) Validate() error {
	if r.Name == "" {
		return fmt.Errorf("a %s needs a name", r.Kind)
	}
	if r.Namespace == "" && !r.ClusterScoped {
		return fmt.Errorf("%s needs a namespace", r)
	}
	return r.Query().Validate()
}

// Query selects objects of one kind. Every part but the resource may be empty.
type Query struct {
	Resource
	Namespace     string
	Name          string
	LabelSelector string
	FieldSelector string
}

func (q Query) String() string {
	text := q.Kind + " objects"
	switch {
	case q.Name != "":
		text = Title(q.Kind, q.Namespace, q.Name)
	case q.Namespace != "":
		text += " in namespace " + q.Namespace
	}
	if selectors := joinSelectors(q.LabelSelector, q.FieldSelector); selectors != "" {
		text += " matching " + selectors
	}
	return text
}

// Single returns the object that the query refers to, if a GET can answer it.
func (q Query) Single() (Ref, bool) {
	complete := q.Name != "" && (q.Namespace != "" || q.ClusterScoped)
	return q.Named(q.Namespace, q.Name), complete && q.LabelSelector == "" && q.FieldSelector == ""
}

// Validate refuses a query that could alter a URL.
func (q Query) Validate() error {
	if err := ValidateAPIVersion(q.APIVersion); err != nil {
		return err
	}
	if q.Namespace != "" && len(validation.IsDNS1123Label(q.Namespace)) > 0 {
		return fmt.Errorf("%q is not a valid namespace: use up to 63 lower-case letters, digits and hyphens", q.Namespace)
	}
	// Kinds differ in what else they allow (RBAC names hold colons), so the server judges the rest.
	if q.Name == "." || q.Name == ".." || strings.ContainsAny(q.Name, `/\?#%`) || strings.ContainsFunc(q.Name, unicode.IsControl) {
		return fmt.Errorf(`%q is not a valid name for a %s: a name cannot be . or .. or contain / \ ? # %% or control characters`, q.Name, q.Kind)
	}
	return nil
}

// ValidateAPIVersion refuses one that could alter a URL.
func ValidateAPIVersion(apiVersion string) error {
	parts := strings.Split(apiVersion, "/")
	valid := len(parts) <= 2
	for _, part := range parts {
		valid = valid && len(validation.IsDNS1123Subdomain(part)) == 0
	}
	if !valid {
		return fmt.Errorf("%q is not a valid API version: write it like v1 or kubevirt.io/v1", apiVersion)
	}
	return nil
}

// APIPath is where the API serves a group and version.
func APIPath(apiVersion string) string {
	if strings.Contains(apiVersion, "/") {
		return "/apis/" + apiVersion
	}
	return "/api/" + apiVersion
}

// CollectionPath is where the API serves the objects of a namespace, or of all for "".
func (r Resource) CollectionPath(namespace string) string {
	if namespace == "" || r.ClusterScoped {
		return APIPath(r.APIVersion) + "/" + r.Plural
	}
	return APIPath(r.APIVersion) + "/namespaces/" + namespace + "/" + r.Plural
}

// Path is where the API serves the object.
func (r Ref) Path() string { return r.CollectionPath(r.Namespace) + "/" + r.Name }

func joinSelectors(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "," + second
}

// Params returns the selectors as the API takes them.
func (q Query) Params() url.Values {
	params := url.Values{}
	fieldSelector := q.FieldSelector
	if q.Name != "" {
		fieldSelector = joinSelectors(fields.OneTermEqualSelector("metadata.name", q.Name).String(), fieldSelector)
	}
	if fieldSelector != "" {
		params.Set("fieldSelector", fieldSelector)
	}
	if q.LabelSelector != "" {
		params.Set("labelSelector", q.LabelSelector)
	}
	return params
}
