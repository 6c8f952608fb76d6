package disks

import (
	"slices"
	"strings"
	"time"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wording"
	"virtgo.kubevirt/internal/virt"
)

const eventImportFailed = "ErrImportFailed"

// eventsAbout goes by UID: events outlive their object, and the next one of that name is not to blame for them.
func eventsAbout(events []object.Object, subjects ...object.Object) []object.Object {
	return slices.DeleteFunc(slices.Clone(events), func(event object.Object) bool {
		return !slices.ContainsFunc(subjects, func(subject object.Object) bool {
			return subject != nil && subject.UID() == event.String("involvedObject", "uid")
		})
	})
}

// lastMessage returns the text of the latest event with this reason, or "".
func lastMessage(events []object.Object, reason string) string {
	var latest object.Object
	for _, event := range events {
		if event.String("reason") == reason && !verdict.EventTime(event).Before(verdict.EventTime(latest)) {
			latest = event
		}
	}
	return eventText(latest)
}

func eventText(event object.Object) string {
	message := strings.TrimSpace(event.String("message"))
	// CDI copies the events of its temporary PVC with that PVC's name in front.
	if _, copied, found := strings.Cut(message, string(virt.CopiedEventText)); found && strings.HasPrefix(message, string(virt.CopiedEvent)) {
		return copied
	}
	return message
}

// tally returns how often events with this reason have occurred, and when last.
func tally(events []object.Object, reason string) (count int64, last time.Time) {
	for _, event := range events {
		if event.String("reason") != reason {
			continue
		}
		count += verdict.EventCount(event)
		if at := verdict.EventTime(event); at.After(last) {
			last = at
		}
	}
	return count, last
}

// IsNoise tells the warnings that healthy transfers cause too, and that would send a reader the wrong way.
func IsNoise(event object.Object) bool {
	message := event.String("message")
	switch event.String("reason") {
	case "ClaimMisbound", "NoPopulator", "Pending", "Completed", "Scratch space required":
		return true
	case "ProvisioningFailed":
		return wording.Modified.In(message)
	case "CloneSourceInUse":
		return virt.SizeDetectionPod.In(message)
	}
	return false
}

// Distinct keeps the first event with each text, since CDI reports one error on up to three objects.
func Distinct(events []object.Object) []object.Object {
	seen := map[string]bool{}
	return slices.DeleteFunc(events, func(event object.Object) bool {
		text := eventText(event)
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}
