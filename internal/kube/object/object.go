// Package object holds Kubernetes objects as plain maps, so that fields newer
// than our Go types survive the trip between the user and the cluster.
package object

import (
	"strings"

	"virtgo.kubevirt/internal/jsonvalue"
)

// Object is decoded JSON: its values are map[string]any, []any, string, int64,
// float64, bool or nil. A nil Object stands for one that does not exist, and
// every reader below works on it.
type Object map[string]any

// Clone returns a deep copy; that of nil is nil.
func (o Object) Clone() Object {
	if o == nil {
		return nil
	}
	return copyMap(o)
}

func copyMap(source map[string]any) map[string]any { return jsonvalue.Copy(source).(map[string]any) }

// Get returns the value at path, or nil.
func (o Object) Get(path ...string) any {
	var value any = map[string]any(o)
	for _, key := range path {
		parent, ok := value.(map[string]any)
		if !ok {
			return nil
		}
		value = parent[key]
	}
	return value
}

// String returns the text at path, or "".
func (o Object) String(path ...string) string {
	value, _ := o.Get(path...).(string)
	return value
}

// Int returns the integer at path, or 0.
func (o Object) Int(path ...string) int64 {
	value, _ := o.Get(path...).(int64)
	return value
}

// Bool returns the boolean at path, or false.
func (o Object) Bool(path ...string) bool {
	value, _ := o.Get(path...).(bool)
	return value
}

// Map returns the map at path, or nil. It shares its contents with o.
func (o Object) Map(path ...string) Object {
	value, _ := o.Get(path...).(map[string]any)
	return value
}

// Items returns the maps in the list at path. They share their contents with o.
func (o Object) Items(path ...string) []Object {
	list, _ := o.Get(path...).([]any)
	var items []Object
	for _, entry := range list {
		if item, ok := entry.(map[string]any); ok {
			items = append(items, item)
		}
	}
	return items
}

// Item returns the map of that name in the list at path, or nil. It shares its contents with o.
func (o Object) Item(name string, path ...string) Object {
	for _, item := range o.Items(path...) {
		if item.String("name") == name {
			return item
		}
	}
	return nil
}

// Strings returns the texts in the list at path.
func (o Object) Strings(path ...string) []string {
	list, _ := o.Get(path...).([]any)
	var texts []string
	for _, entry := range list {
		if text, ok := entry.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// Set stores a copy of value at path, making the maps on the way.
func (o Object) Set(value any, path ...string) {
	parent := map[string]any(o)
	for _, key := range path[:len(path)-1] {
		child, _ := parent[key].(map[string]any)
		if child == nil {
			child = map[string]any{}
			parent[key] = child
		}
		parent = child
	}
	parent[path[len(path)-1]] = jsonvalue.Copy(value)
}

// Remove deletes the key at path, if there is one.
func (o Object) Remove(path ...string) {
	delete(o.Map(path[:len(path)-1]...), path[len(path)-1])
}

// Kind returns the object's kind.
func (o Object) Kind() string { return o.String("kind") }

// Name returns metadata.name.
func (o Object) Name() string { return o.String("metadata", "name") }

// Namespace returns metadata.namespace.
func (o Object) Namespace() string { return o.String("metadata", "namespace") }

// UID returns metadata.uid.
func (o Object) UID() string { return o.String("metadata", "uid") }

// ResourceVersion returns metadata.resourceVersion.
func (o Object) ResourceVersion() string { return o.String("metadata", "resourceVersion") }

// Generation returns metadata.generation.
func (o Object) Generation() int64 { return o.Int("metadata", "generation") }

// CreationTimestamp returns metadata.creationTimestamp, which sorts as text.
func (o Object) CreationTimestamp() string { return o.String("metadata", "creationTimestamp") }

// Label returns one label's value, or "".
func (o Object) Label(key string) string { return o.String("metadata", "labels", key) }

// Annotation returns one annotation's value, or "".
func (o Object) Annotation(key string) string { return o.String("metadata", "annotations", key) }

// Deleting reports whether the object only awaits its finalizers.
func (o Object) Deleting() bool { return o.String("metadata", "deletionTimestamp") != "" }

// Finished reports whether the phase of a pod, a VMI or another kind with the same last phases is Succeeded or Failed.
func (o Object) Finished() bool {
	phase := o.String("status", "phase")
	return phase == "Succeeded" || phase == "Failed"
}

// Owner returns the owner reference of that kind, or nil.
func (o Object) Owner(kind string) Object {
	for _, owner := range o.Items("metadata", "ownerReferences") {
		if owner.Kind() == kind {
			return owner
		}
	}
	return nil
}

// Title names the object for people, as in "VirtualMachine default/web".
func (o Object) Title() string { return Title(o.Kind(), o.Namespace(), o.Name()) }

// Title names an object for people, as in "VirtualMachine default/web".
func Title(kind, namespace, name string) string {
	return kind + " " + strings.TrimPrefix(namespace+"/"+name, "/")
}

// Condition is one entry of status.conditions. The zero value is an absent one.
type Condition struct {
	Type, Status, Reason, Message string
}

// True reports whether the condition is present and holds.
func (c Condition) True() bool { return c.Status == "True" }

// False reports whether the condition is present and does not hold.
func (c Condition) False() bool { return c.Status == "False" }

// Cause joins the reason and the message, whichever of them are set.
func (c Condition) Cause() string {
	if c.Reason == "" || c.Message == "" {
		return c.Reason + c.Message
	}
	return c.Reason + ": " + c.Message
}

// Condition returns the status condition of that type.
func (o Object) Condition(conditionType string) Condition {
	for _, entry := range o.Items("status", "conditions") {
		if entry.String("type") == conditionType {
			return Condition{conditionType, entry.String("status"), entry.String("reason"), entry.String("message")}
		}
	}
	return Condition{}
}

// GroupKind spells the kind as kubectl does: Deployment.apps, or Pod.
func (o Object) GroupKind() string {
	return strings.TrimSuffix(o.Kind()+"."+Resource{APIVersion: o.String("apiVersion")}.Group(), ".")
}
