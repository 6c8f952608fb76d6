package migration

import (
	"context"
	"errors"
	"fmt"
	"time"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/placement"
)

// ErrNoNode is the cause when the guest could migrate, but has nowhere to go.
var ErrNoNode = errors.New("no other node can take it")

// nodesLast is how long the VMs of one task share what they have read of nodes.
const nodesLast = 10 * time.Second

// survey reads the node of that name, or all for "", and the pods that the rules are about.
func survey(ctx context.Context, t *task.Task, rules placement.Rules, node string) (site placement.Site, err error) {
	queries := rules.PodQueries()
	if node != "" {
		if site.Nodes, err = t.FindRecent(ctx, object.Nodes.Named("", node).Query(), nodesLast); err != nil || queries == nil {
			return site, err
		}
	}
	all, err := t.FindRecent(ctx, object.Nodes.In(""), nodesLast)
	if err != nil && node == "" {
		return site, err
	}
	pods := []object.Object{}
	for i := 0; i < len(queries) && err == nil; i++ {
		var found []object.Object
		found, err = t.Client.Find(ctx, queries[i])
		pods = append(pods, found...)
	}
	if all != nil {
		site.Nodes = all
	}
	if client.IsForbidden(err) {
		t.Warnf("pod affinity was not checked, which needs the permission to list nodes and pods: %v", err)
		return site, nil
	}
	site.Pods = pods
	return site, err
}

// Check says why a VMI cannot be migrated to any node, or returns nil. KubeVirt would try for minutes and then give no reason.
func Check(ctx context.Context, t *task.Task, vmi object.Object) error {
	if err := Obstacle(vmi); err != nil {
		return err
	}
	return CheckNodes(ctx, t, vmi)
}

// CheckPermission fails if the task may not migrate a VM. The server checks that before KubeVirt looks at
// the migration, which it may well refuse for now.
func CheckPermission(ctx context.Context, t *task.Task, vm object.Ref) error {
	ref := virt.Migrations.Named(vm.Namespace, object.GenerateName(vm.Name+"-"))
	rehearsal := object.Merge(ref.Stub(), object.Object{"spec": map[string]any{"vmiName": vm.Name}})
	if _, err := t.Client.Create(ctx, ref, rehearsal, object.WriteOptions{DryRun: true}); client.IsForbidden(err) {
		return fmt.Errorf("the task may not start one, which the ClusterRole kubevirt.io:migrate allows: %w", err)
	}
	return nil
}

// CheckNodes is the part of Check that looks for another node to take the VMI.
func CheckNodes(ctx context.Context, t *task.Task, vmi object.Object) error {
	rules, err := placement.RulesOf(vmi)
	if err != nil {
		return err
	}
	site, err := survey(ctx, t, rules, "")
	if client.IsForbidden(err) {
		warnUnchecked(t, vmi, rules, "list")
		return nil
	} else if err != nil {
		return err
	}
	if reason := rules.Stranded(site); reason != "" {
		return fmt.Errorf("%w: %s", ErrNoNode, reason)
	}
	return nil
}

// checkTarget is Check for one node, which it returns.
func checkTarget(ctx context.Context, t *task.Task, vmi object.Object, name string) (object.Object, error) {
	if err := Obstacle(vmi); err != nil {
		return nil, err
	}
	rules, err := placement.RulesOf(vmi)
	if err != nil {
		return nil, err
	}
	site, err := survey(ctx, t, rules, name)
	node := site.Node(name)
	switch {
	case client.IsForbidden(err):
		warnUnchecked(t, vmi, rules, "get")
		rules, _ = rules.ByName()
		node = placement.Sketch(name)
	case err != nil:
		return nil, err
	case node == nil:
		return nil, fmt.Errorf("there is no node %s (target_node)", name)
	}
	if reason := rules.Misfit(node, site); reason != "" {
		return nil, errors.New(reason)
	}
	return node, nil
}

func warnUnchecked(t *task.Task, vmi object.Object, rules placement.Rules, verb string) {
	if _, complete := rules.ByName(); !complete {
		t.Warnf("the placement rules of %s were not checked against the nodes, which needs the permission to %s nodes", vmi.Title(), verb)
	}
}

// Misplaced returns the fields of a VMI's spec whose rules its node breaks. earlier is a spec that the guest is known
// to have met, or nil. An identity that may not read nodes gets the rules that the guest was not placed under.
func Misplaced(ctx context.Context, t *task.Task, vmi, earlier object.Object) ([]string, error) {
	here := vmi.String("status", "nodeName")
	rules, err := placement.RulesOf(vmi)
	if err != nil || here == "" || !rules.Restricts() && !rules.DropsToleration(earlier) {
		return nil, err
	}
	site, err := survey(ctx, t, rules, here)
	if !client.IsForbidden(err) {
		node := site.Node(here)
		if node == nil {
			return nil, err
		}
		fields := rules.Broken(node, site)
		if rules.NoLongerTolerates(node, earlier) {
			fields = append(fields, placement.Tolerations)
		}
		return fields, err
	}

	named, complete := rules.ByName()
	byName := named.Broken(placement.Sketch(here), placement.Site{})
	if complete && byName == nil {
		return nil, nil
	}
	placed := launcherSpec(ctx, t, vmi)
	if placed == nil {
		placed = earlier
	}
	fields := byName
	if placed != nil {
		fields = rules.NewSince(placed)
	}
	if placed == nil || fields != nil {
		warnUnchecked(t, vmi, rules, "get")
	}
	return fields, nil
}

// launcherSpec returns the spec of the pod that the guest runs in, or nil if it cannot be read.
func launcherSpec(ctx context.Context, t *task.Task, vmi object.Object) object.Object {
	query := object.Pods.In(vmi.Namespace())
	query.LabelSelector = kubevirtv1.CreatedByLabel + "=" + vmi.UID()
	query.FieldSelector = "status.phase=Running,spec.nodeName=" + vmi.String("status", "nodeName")
	if pods, _ := t.Client.Find(ctx, query); len(pods) > 0 {
		return pods[0].Map("spec")
	}
	return nil
}
