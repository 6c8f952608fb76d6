// Package predicted remembers, for one playbook run, which objects its tasks would have created but for check mode.
// It holds their kinds, namespaces and names, and no content.
package predicted

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"virtgo.kubevirt/internal/kube/object"
)

// Ledger is one task's view of the predictions for one cluster. It shows what other tasks
// had predicted when it was first used. It is safe for concurrent use, and nil holds nothing.
type Ledger struct {
	path, server string
	// companions returns the objects that controllers make along with one.
	companions func(object.Object) []object.Ref
	earlier    func() map[identity]object.Ref
}

// entry is one line of the file. A Ref without a name stands for a kind that would be served.
type entry struct {
	Server string
	object.Ref
	Withdrawn bool `json:",omitzero"`
}

// identity leaves the version out for an object, which is the same under each.
type identity struct{ api, kind, namespace, name string }

func identify(ref object.Ref) identity {
	if ref.Name == "" {
		return identity{api: ref.APIVersion, kind: ref.Kind}
	}
	return identity{ref.Group(), ref.Kind, ref.Namespace, ref.Name}
}

// Open returns the ledger in a run's private folder.
func Open(folder, server string, companions func(object.Object) []object.Ref) *Ledger {
	l := &Ledger{path: filepath.Join(folder, "predicted"), server: server, companions: companions}
	l.earlier = sync.OnceValue(l.read)
	return l
}

func (l *Ledger) read() map[identity]object.Ref {
	refs := map[identity]object.Ref{}
	content, _ := os.ReadFile(l.path) // There is none until something is predicted.
	for line := range bytes.Lines(content) {
		var e entry
		switch {
		case json.Unmarshal(line, &e) != nil || e.Server != l.server:
		case e.Withdrawn:
			delete(refs, identify(e.Ref))
		default:
			refs[identify(e.Ref)] = e.Ref
		}
	}
	return refs
}

// Has reports whether an earlier task would have created the object.
func (l *Ledger) Has(ref object.Ref) bool {
	if l == nil {
		return false
	}
	_, found := l.earlier()[identify(ref)]
	return found
}

// Serves reports whether an earlier task would have defined the kind.
func (l *Ledger) Serves(kind object.Resource) bool { return l.Has(object.Ref{Resource: kind}) }

// Kind finds a kind, as the user spelled it, among those that an earlier task would have defined.
func (l *Ledger) Kind(apiVersion, kind string) (object.Resource, bool) {
	found, ok := l.first(func(ref object.Ref) bool {
		return ref.Name == "" && object.VersionAdmits(apiVersion, ref.APIVersion) && (strings.EqualFold(ref.Kind, kind) || strings.EqualFold(ref.Plural, kind))
	})
	return found.Resource, ok
}

// Find returns a predicted object that passes a test.
func (l *Ledger) Find(test func(object.Ref) bool) (object.Ref, bool) {
	return l.first(func(ref object.Ref) bool { return ref.Name != "" && test(ref) })
}

func (l *Ledger) first(test func(object.Ref) bool) (object.Ref, bool) {
	var passed []object.Ref
	if l != nil {
		for _, ref := range l.earlier() {
			if test(ref) {
				passed = append(passed, ref)
			}
		}
	}
	if passed == nil {
		return object.Ref{}, false
	}
	return slices.MinFunc(passed, func(a, b object.Ref) int {
		return cmp.Or(cmp.Compare(a.String(), b.String()), cmp.Compare(a.APIVersion, b.APIVersion))
	}), true
}

// Add predicts an object, and what would come with it.
func (l *Ledger) Add(ref object.Ref, content object.Object) error {
	if l == nil {
		return nil
	}
	l.earlier() // A task does not take its own predictions for an earlier one's.
	return l.write(l.family(ref, content), false)
}

// Withdraw ends the prediction of an object, and of what would come with it, once it is real or would be deleted again.
func (l *Ledger) Withdraw(ref object.Ref, content object.Object) error {
	if l == nil || len(l.earlier()) == 0 {
		return nil
	}
	return l.write(slices.DeleteFunc(l.family(ref, content), func(ref object.Ref) bool { return !l.Has(ref) }), true)
}

func (l *Ledger) family(ref object.Ref, content object.Object) []object.Ref {
	if content == nil {
		content = ref.Stub()
	}
	return slices.Concat([]object.Ref{ref}, definedKinds(content), l.companions(content))
}

func definedKinds(o object.Object) (kinds []object.Ref) {
	if o.Kind() != "CustomResourceDefinition" {
		return nil
	}
	for _, kind := range object.DefinedKinds(o) {
		kinds = append(kinds, object.Ref{Resource: kind})
	}
	return kinds
}

// write appends in one call, so that the lines of forks do not mix.
func (l *Ledger) write(refs []object.Ref, withdrawn bool) error {
	if len(refs) == 0 {
		return nil
	}
	var lines bytes.Buffer
	for _, ref := range refs {
		if err := json.NewEncoder(&lines).Encode(entry{l.server, ref, withdrawn}); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(lines.Bytes())
	return cmp.Or(err, file.Close())
}
