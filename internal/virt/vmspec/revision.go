package vmspec

import (
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

const revisionName = "revisionName"

// matchers returns the keys of a VM's spec that name an object, and may pin the revision that it had when the VM took it.
func matchers() []string { return []string{"instancetype", "preference"} }

// settleRevisions keeps each stored revision for as long as the VM names the same object, and clears it with the name.
// KubeVirt refuses a new name beside the old revision, and elsewhere lets the revision win.
func (w Wanted) settleRevisions(vm, stored object.Object, merged *Merged) {
	for _, key := range matchers() {
		matcher, old := vm.Map("spec", key), stored.Map("spec", key)
		if matcher == nil {
			continue
		}
		if matcher["inferFromVolume"] != nil {
			delete(matcher, revisionName)
			w.keepInferred(vm, old, key)
			continue
		}
		name, pinned, given := matcher.String("name"), old.String(revisionName), w.patch.String("spec", key, revisionName)
		same := sameTarget(matcher, old)
		switch {
		case given == "" || given == pinned && same:
		case given == pinned || isRevisionOfAnother(given, name):
			merged.notef("the %s's revisionName is left out, since it was made for another %[1]s; remove it from the manifest", key)
		default:
			continue
		}
		if delete(matcher, revisionName); same && pinned != "" && !removes(w.patch, "spec", key, revisionName) {
			matcher[revisionName] = pinned
		}
	}
}

func sameTarget(a, b object.Object) bool {
	return a.String("name") == b.String("name") && isClusterWide(a) == isClusterWide(b)
}

func isClusterWide(matcher object.Object) bool {
	kind := strings.ToLower(matcher.String("kind"))
	return kind == "" || strings.Contains(kind, "cluster")
}

// isRevisionOfAnother reads the names that KubeVirt gives revisions: <VM>-<object>-<API version>-<UID>-<generation>, the older
// ones without the version (pkg/instancetype/revision/store.go). It is false for any other name.
func isRevisionOfAnother(revision, name string) bool {
	const uidParts, uidLength = 5, 36
	parts := strings.Split(revision, "-")
	uid := len(parts) - 1 - uidParts
	if name == "" || uid < 2 || len(strings.Join(parts[uid:uid+uidParts], "-")) != uidLength {
		return false
	}
	endsInName := func(parts []string) bool { return strings.HasSuffix(strings.Join(parts, "-"), "-"+name) }
	return !endsInName(parts[:uid]) && !endsInName(parts[:uid-1])
}

// Infers reports whether the task has KubeVirt infer an instancetype or a preference whose revision is pinned in the stored VM.
// KubeVirt drops the revision even if it infers the same one again, so ask it first, and tell WithInferred.
func (w Wanted) Infers(stored object.Object) bool {
	return slices.ContainsFunc(matchers(), func(key string) bool {
		return w.patch.Get("spec", key, "inferFromVolume") != nil && stored.Get("spec", key, revisionName) != nil
	})
}

// WithInferred tells what is wanted the VM that a dry run of it has given.
func (w Wanted) WithInferred(predicted object.Object) Wanted {
	w.inferred = predicted
	return w
}

// keepInferred puts the stored matcher in the place of one that would be inferred to be the same.
func (w Wanted) keepInferred(vm, old object.Object, key string) {
	if inferred := w.inferred.Map("spec", key); inferred == nil || !sameTarget(inferred, old) {
		return
	}
	vm.Set(old, "spec", key)
	// Inferring an instancetype can clear the memory.
	if memory := inVMISpec("domain.memory"); w.inferred.Get(memory...) == nil {
		vm.Remove(memory...)
	}
}
