package readiness

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/wait"
)

// membersOf selects the pods, machines or instances of a workload. Its own status counts them, but never says why one is not ready.
func membersOf(o object.Object) (cluster.Query, bool) {
	var members cluster.Resource
	switch groupKind(o) {
	case "Deployment.apps", "DaemonSet.apps", "StatefulSet.apps", "ReplicaSet.apps", "Job.batch":
		members = cluster.Pods
	case poolKind:
		members = cluster.VirtualMachines
	case replicaSetKind:
		members = cluster.VirtualMachineInstances
	default:
		return cluster.Query{}, false
	}
	selector, err := object.As[metav1.LabelSelector](o, "spec", "selector")
	if err != nil {
		return cluster.Query{}, false
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil || parsed.Empty() {
		return cluster.Query{}, false
	}
	query := members.In(o.Namespace())
	query.LabelSelector = parsed.String()
	return query, true
}

// withMembers adds to a workload's verdict what holds up its newest unready member, which it also
// returns. Older ones do not count: a rollout that mends a fault leaves them broken until it ends.
func withMembers(verdict wait.Verdict, members []object.Object) (wait.Verdict, object.Object) {
	if verdict.State == wait.Done {
		return verdict, nil
	}
	created := func(o object.Object) string { return o.String("metadata", "creationTimestamp") }
	members = slices.SortedStableFunc(slices.Values(members), func(a, b object.Object) int { return cmp.Compare(created(b), created(a)) })
	for _, member := range members {
		own := Rule{AsDeclared: true}.Judge(member)
		if own.State == wait.Done || member.Deleting() {
			continue
		}
		verdict.Summary += "; " + member.Title() + ": " + own.Summary
		// A member that has failed gets replaced.
		if own.State == wait.Stuck && verdict.State == wait.Pending {
			verdict.State = wait.Stuck
		}
		return verdict, member
	}
	return verdict, nil
}
