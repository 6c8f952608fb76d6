// Package nodes stands in for two nodes, their kubelets and the scheduler. No container runs.
package nodes

import (
	"context"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/reconcile"
)

type cluster struct {
	*host.Host
	schedulerEvents, kubeletEvents record.EventRecorder
	placed, addresses              atomic.Uint32
}

// Install adds node1 and node2, and the controller that places and runs pods.
func Install(ctx context.Context, h *host.Host) error {
	port, err := h.Serve(ctx, h.Kubelet)
	if err != nil {
		return err
	}
	h.Seed(node(1, port), node(2, port))
	c := &cluster{Host: h, schedulerEvents: h.Recorder("default-scheduler"), kubeletEvents: h.Recorder("kubelet")}
	return h.Control("pods", func(b *reconcile.Builder) {
		b.For(&corev1.Pod{}).Watches(&corev1.PersistentVolumeClaim{}, c.unplacedPods)
	}, c.reconcile)
}

func (c *cluster) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	pod := &corev1.Pod{}
	if err := c.Client.Get(ctx, request.NamespacedName, pod); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	switch {
	case pod.Labels["app"] == "containerized-data-importer": // The CDI simulator drives its own.
		return reconcile.Result{}, nil
	case pod.DeletionTimestamp != nil:
		err := c.Client.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
		return reconcile.Result{}, client.IgnoreNotFound(err)
	case pod.Status.Phase == corev1.PodSucceeded, pod.Status.Phase == corev1.PodFailed:
		return reconcile.Result{}, nil
	}
	step := c.run
	if pod.Spec.NodeName == "" {
		step = c.schedule
	}
	again, err := step(ctx, pod)
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

func (c *cluster) unplacedPods(ctx context.Context, claim client.Object) []reconcile.Request {
	var pods corev1.PodList
	if err := c.Client.List(ctx, &pods, client.InNamespace(claim.GetNamespace()), client.Shared{}); err != nil {
		return nil // Unplaced pods are also retried by the clock.
	}
	var requests []reconcile.Request
	for i := range pods.Items {
		if pod := &pods.Items[i]; pod.Spec.NodeName == "" {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(pod)})
		}
	}
	return requests
}

func node(number, kubeletPort int) *corev1.Node {
	name := fmt.Sprintf("node%d", number)
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("64"),
		corev1.ResourceMemory: resource.MustParse("256Gi"),
		corev1.ResourcePods:   resource.MustParse("10000"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
			"node-role.kubernetes.io/worker": "", "kubevirt.io/schedulable": "true",
		}},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}},
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: fmt.Sprintf("192.0.2.%d", number)},
				{Type: corev1.NodeHostName, Address: name},
				{Type: corev1.NodeInternalDNS, Address: "127.0.0.1"},
			},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(kubeletPort)}},
		},
	}
}

// setCondition reports whether it changed anything.
func setCondition(pod *corev1.Pod, wanted corev1.PodCondition) bool {
	wanted.LastTransitionTime = metav1.Now()
	for i, current := range pod.Status.Conditions {
		if current.Type != wanted.Type {
			continue
		}
		if current.Status == wanted.Status && current.Message == wanted.Message {
			return false
		}
		pod.Status.Conditions[i] = wanted
		return true
	}
	pod.Status.Conditions = append(pod.Status.Conditions, wanted)
	return true
}
