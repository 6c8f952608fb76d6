package cdisim

import (
	"context"
	"fmt"
	"hash/fnv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/tests/sandbox/client"
)

func (s *simulator) inform(ctx context.Context, about client.Object, reason, message string) {
	s.record(ctx, about, corev1.EventTypeNormal, reason, message, 1)
}

func (s *simulator) warn(ctx context.Context, about client.Object, reason, message string) {
	s.record(ctx, about, corev1.EventTypeWarning, reason, message, 1)
}

// record writes an event or raises its count. client-go's recorder would not do: it drops
// events that repeat as fast as the simulator's. As there, an event that cannot be written is lost.
func (s *simulator) record(ctx context.Context, about client.Object, severity, reason, message string, times int32) {
	kind, err := client.KindOf(about)
	if err != nil {
		return
	}
	identity := fnv.New64a()
	_, _ = fmt.Fprint(identity, about.GetUID(), severity, reason, message)
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: about.GetNamespace(), Name: fmt.Sprintf("%s.%x", about.GetName(), identity.Sum64())},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: kind.GroupVersion().String(), Kind: kind.Kind,
			Namespace: about.GetNamespace(), Name: about.GetName(), UID: about.GetUID(),
		},
		Type: severity, Reason: reason, Message: message,
		Source:         corev1.EventSource{Component: "cdi-controller"},
		FirstTimestamp: now, LastTimestamp: now, Count: times,
	}
	if apierrors.IsAlreadyExists(s.client.Create(ctx, event)) && s.live.Get(ctx, client.ObjectKeyFromObject(event), event) == nil {
		_ = s.client.Patch(ctx, event, mergePatch(fields{"count": event.Count + times, "lastTimestamp": now}))
	}
}
