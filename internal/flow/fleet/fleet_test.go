package fleet

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestParseTime(t *testing.T) {
	t.Parallel()
	want := time.Date(2025, 6, 1, 22, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"2025-06-01T22:00:00Z", "2025-06-02T00:00:00+02:00", "2025-06-01 22:00:00", "2025-06-01 22:00:00.000000+00:00",
		"2025-06-01 22:00", "2025-06-01 17:00:00 -0500", "2025-06-01 22:00:00 UTC", " 2025-06-01t22:00:00z\n", "1748815200", "1748815200.0",
	} {
		got, err := parseTime(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	day, err := parseTime("2025-06-01")
	assert.NoError(t, err)
	assert.Equal(t, want.Add(-22*time.Hour), day)

	for _, text := range []string{"", "now", "2025", "20250601", "1748815200000", "01/06/2025", "2025-13-01", "NaN"} {
		_, err := parseTime(text)
		assert.ErrorContains(t, err, "must be a time", text)
	}
}

func TestDigestJoinsWhatDiffersOnlyInItsSubject(t *testing.T) {
	t.Parallel()
	var messages digest[string]
	say := func(name, format string) {
		text := fmt.Sprintf(format, name)
		messages.add(subject{namespace: "ns", name: name}, text, text)
	}
	for _, name := range []string{"a", "b", "c", "d", "e", "f", "name"} {
		say(name, "ns/%[1]s lacks the PVC %[1]s-root")
	}
	say("g", "ns/%s has 1 fault")
	say("h", "ns/%s has 2 faults")
	say("i", "ns/%s has 2 faults")
	assert.Equal(t, "ns/a lacks the PVC a-root (likewise for 6 more: ns/b, ns/c, ns/d, ns/e, ns/f, ...); ns/g has 1 fault; and 2 more",
		sentences(&messages, 2))
}

func TestNamesAsASurveyGivesThem(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []any{"a", "b", "c", "d e", " ", int64(1)}, oneNameEach([]any{"a\r\n\r\nb\n", " c", "d e", " ", int64(1)}))
}
