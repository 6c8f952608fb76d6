package host

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/reconcile"
)

// InertLabel, on a namespace, keeps the simulator out of it. With the
// value "true" neither controllers nor webhooks act there; with "controllers", webhooks still do.
const InertLabel = "sandbox.virtgo.kubevirt/inert"

type controller struct {
	name    string
	watches *reconcile.Builder
	run     reconcile.Func
}

// Control adds a controller; watch names what it watches (For, Owns, Watches).
// Requests in inert namespaces are dropped, and errors that come from a stale
// cache are retried without noise.
func (h *Host) Control(name string, watch func(*reconcile.Builder), run reconcile.Func) error {
	b := &reconcile.Builder{}
	watch(b)
	h.controllers = append(h.controllers, controller{name, b, func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if inert, err := h.inert(ctx, request.Namespace); inert || err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		result, err := run(ctx, request)
		switch {
		case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
			return reconcile.Result{RequeueAfter: 50 * time.Millisecond}, nil
		case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
			return reconcile.Result{}, nil
		}
		return result, err
	}})
	return nil
}

func (h *Host) inert(ctx context.Context, name string) (bool, error) {
	if name == "" {
		return false, nil
	}
	var namespace corev1.Namespace
	err := h.GetFresh(ctx, client.ObjectKey{Name: name}, &namespace)
	return namespace.Labels[InertLabel] != "", err
}

// GetFresh reads from the cache, and asks the API server before it says that there is no such object.
func (h *Host) GetFresh(ctx context.Context, key client.ObjectKey, obj client.Object) error {
	if err := h.Client.Get(ctx, key, obj); !apierrors.IsNotFound(err) {
		return err
	}
	return h.Live.Get(ctx, key, obj)
}
