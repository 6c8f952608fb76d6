package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"virtgo.kubevirt/internal/kube/object"
)

const mostWarnings = 5

// DescribeEvents words the latest few events, oldest first.
func DescribeEvents(events []object.Object) []string {
	events = slices.SortedStableFunc(slices.Values(events), func(a, b object.Object) int {
		return EventTime(a).Compare(EventTime(b))
	})
	var lines []string
	for _, event := range events[max(0, len(events)-mostWarnings):] {
		about := event.Map("involvedObject")
		line := fmt.Sprintf("warning %s on %s %s", event.String("reason"), about.Kind(), about.String("name"))
		if count := EventCount(event); count > 1 {
			line += fmt.Sprintf(" (%d times)", count)
		}
		lines = append(lines, line+": "+strings.TrimSpace(event.String("message")))
	}
	return lines
}

// EventCount returns how often an event has occurred, in either of the API's two forms.
func EventCount(event object.Object) int64 {
	return max(1, event.Int("count"), event.Int("series", "count"))
}

// EventTime returns when an event last occurred, in either of the API's two forms.
func EventTime(event object.Object) time.Time {
	at, _ := time.Parse(time.RFC3339, cmp.Or(event.String("series", "lastObservedTime"), event.String("lastTimestamp"), event.String("eventTime")))
	return at
}
