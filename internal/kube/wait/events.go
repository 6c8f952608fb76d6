package wait

import (
	"context"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
)

// WarningsAbout reads the Warning events about the objects. Events are optional: if they cannot be read there are none.
func WarningsAbout(ctx context.Context, api *client.Client, about ...object.Object) (events []object.Object) {
	for _, subject := range about {
		if subject.UID() != "" {
			query := object.Events.In(subject.Namespace())
			query.FieldSelector = "type=Warning,involvedObject.uid=" + subject.UID()
			listing, _ := api.List(ctx, query)
			events = append(events, listing.Items...)
		}
	}
	return events
}

// RecentWarnings words the latest of those, as evidence for a failed wait.
func RecentWarnings(ctx context.Context, api *client.Client, about ...object.Object) []string {
	return verdict.DescribeEvents(WarningsAbout(ctx, api, about...))
}
