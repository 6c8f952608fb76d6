package vmspec

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
		name, pinned, given := matcher.String("name"), old.String(revisionName), w.patch.String("spec", key, revisionName)
		same := name == old.String("name") && isClusterWide(matcher) == isClusterWide(old)
		if name == "" {
			// Only KubeVirt knows what it will infer.
			same = !slices.Contains(w.unpinned, key)
		}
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

// Unpinning returns what is wanted without the revision that the cluster has just refused to keep, because it
// inferred another name. It returns false if the refusal is about anything else.
func (w Wanted) Unpinning(refusal metav1.Status) (Wanted, bool) {
	for _, key := range matchers() {
		refused := refusal.Details != nil && slices.ContainsFunc(refusal.Details.Causes, func(cause metav1.StatusCause) bool {
			return cause.Field == "spec."+key+"."+revisionName
		})
		if refused && !slices.Contains(w.unpinned, key) {
			w.unpinned = append(slices.Clip(w.unpinned), key)
			return w, true
		}
	}
	return w, false
}
