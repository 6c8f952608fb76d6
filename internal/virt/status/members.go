package status

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/virt"
)

// MembersOf selects the pods, VMs or VMIs of a workload. Its own status counts them, but never says why one is not ready.
func MembersOf(o object.Object) (object.Query, bool) {
	var members object.Resource
	switch o.GroupKind() {
	case "Deployment.apps", "DaemonSet.apps", "StatefulSet.apps", "ReplicaSet.apps", "Job.batch":
		members = object.Pods
	case poolKind:
		members = virt.VMs
	case replicaSetKind:
		members = virt.VMIs
	default:
		return object.Query{}, false
	}
	selector, err := object.As[metav1.LabelSelector](o, "spec", "selector")
	if err != nil {
		return object.Query{}, false
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil || parsed.Empty() {
		return object.Query{}, false
	}
	query := members.In(o.Namespace())
	query.LabelSelector = parsed.String()
	return query, true
}

// WithMembers adds to a workload's verdict what holds up its newest unready member, which it also
// returns. Older ones do not count: a rollout that mends a fault leaves them broken until it ends.
func WithMembers(judged verdict.Verdict, members []object.Object) (verdict.Verdict, object.Object) {
	if judged.State == verdict.Done {
		return judged, nil
	}
	members = slices.SortedStableFunc(slices.Values(members), func(a, b object.Object) int {
		return cmp.Compare(b.CreationTimestamp(), a.CreationTimestamp())
	})
	for _, member := range members {
		own := Rule{AsDeclared: true}.Judge(member)
		if own.State == verdict.Done || member.Deleting() {
			continue
		}
		judged.Summary += "; " + member.Title() + ": " + own.Summary
		// A member that has failed gets replaced.
		if own.State == verdict.Stuck && judged.State == verdict.Pending {
			judged.State = verdict.Stuck
		}
		return judged, member
	}
	return judged, nil
}

// GuestsOf selects the VMs of a pool or the VMIs of a replica set. Of one that is gone only the kind and the name are known.
func GuestsOf(owner object.Object) (object.Query, bool) {
	guests, found := map[string]object.Resource{poolKind: virt.VMs, replicaSetKind: virt.VMIs}[owner.GroupKind()]
	if selected, hasSelector := MembersOf(owner); hasSelector {
		return selected, found
	}
	return guests.In(owner.Namespace()), found
}

// SurplusGone judges whether a pool or replica set, which may itself be gone, is down to keep members.
// A VM lasts until its guest has shut down.
func SurplusGone(owner object.Object, members []object.Object, keep int64) verdict.Verdict {
	var count int64
	var leaving []string
	for _, member := range members {
		reference := member.Owner(owner.Kind())
		owned := reference.String("name") == owner.Name() && (owner.UID() == "" || reference.String("uid") == owner.UID())
		if !owned || keep > 0 && !member.Deleting() && member.Finished() {
			continue
		}
		if count++; member.Deleting() || keep == 0 {
			leaving = append(leaving, member.Name())
		}
	}
	if count <= keep {
		return verdict.Donef("they are gone")
	}
	return verdict.Pendingf("%d too many still exist; being deleted: %s", count-keep, phrase.SomeOf(leaving))
}

// HidesSurplus reports whether an object is a replica set. Its status stops counting a VMI once that
// is told to go, whereas a pool's counts a VM until it has gone.
func HidesSurplus(o object.Object) bool { return o.GroupKind() == replicaSetKind }
