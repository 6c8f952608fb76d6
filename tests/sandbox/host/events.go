package host

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"

	"virtgo.kubevirt/tests/sandbox/client"
)

// Recorder returns a writer of core events that come from the named component.
func (h *Host) Recorder(component string) record.EventRecorder {
	return h.events.NewRecorder(client.Scheme, corev1.EventSource{Component: component})
}

// eventSink writes copies, since the recorder keeps what it sends.
type eventSink struct{ live client.Client }

func (s eventSink) Create(event *corev1.Event) (*corev1.Event, error) {
	event = event.DeepCopy()
	return event, s.live.Create(context.Background(), event)
}

func (s eventSink) Update(event *corev1.Event) (*corev1.Event, error) {
	event = event.DeepCopy()
	return event, s.live.Update(context.Background(), event)
}

func (s eventSink) Patch(event *corev1.Event, data []byte) (*corev1.Event, error) {
	event = event.DeepCopy()
	return event, s.live.Patch(context.Background(), event, client.RawPatch(types.StrategicMergePatchType, data))
}
