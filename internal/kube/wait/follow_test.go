package wait

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/client/clienttest"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
)

var (
	pod       = object.Pods.Named("ns", "web")
	unserved  = clienttest.Text(http.StatusNotFound, "text/plain", "404 page not found\n")
	forbidden = clienttest.Refuse(apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "", errors.New("no permission")))
)

func podIn(phase, resourceVersion string) object.Object {
	o := pod.Stub()
	o.Set(resourceVersion, "metadata", "resourceVersion")
	o.Set(phase, "status", "phase")
	return o
}

func listed(phase string) http.HandlerFunc {
	return clienttest.JSON(object.Object{"kind": "PodList", "metadata": map[string]any{"resourceVersion": "1"}, "items": []any{podIn(phase, "1")}})
}

func streamed(eventType string, o any) http.HandlerFunc {
	return clienttest.JSON(map[string]any{"type": eventType, "object": o})
}

func reads(server *clienttest.Server) string {
	var sent []string
	for _, request := range server.Requests() {
		_, after, watching := strings.Cut(request.Query, "resourceVersion=")
		switch {
		case watching:
			sent = append(sent, "watch@"+after[:1])
		case strings.HasSuffix(request.Path, "/web"):
			sent = append(sent, "get")
		default:
			sent = append(sent, "list")
		}
	}
	return strings.Join(sent, " ")
}

func TestAWaitFollowsTheClusterThroughFaults(t *testing.T) {
	t.Parallel()
	type answers = []http.HandlerFunc
	running := streamed("MODIFIED", podIn("Running", "9"))
	for name, c := range map[string]struct {
		answers answers
		sent    string
	}{
		"watch":                        {answers{listed("Pending"), running}, "list watch@1"},
		"watch closed":                 {answers{listed("Pending"), streamed("BOOKMARK", podIn("", "5")), running}, "list watch@1 watch@5"},
		"watch cut":                    {answers{listed("Pending"), clienttest.Drop, clienttest.Drop, listed("Running")}, "list watch@1"},
		"watch expired":                {answers{listed("Pending"), streamed("ERROR", apierrors.NewResourceExpired("old").Status()), listed("Running")}, "list watch@1 list"},
		"watch forbidden":              {answers{listed("Pending"), forbidden, listed("Running")}, "list watch@1 list"},
		"watch forbidden for a moment": {answers{listed("Pending"), forbidden, listed("Pending"), running}, "list watch@1 list watch@1"},
		"all forbidden for a moment":   {answers{listed("Pending"), forbidden, forbidden, forbidden, listed("Pending"), running}, "list watch@1 list get list watch@1"},
		"kind missing for a moment":    {answers{listed("Pending"), unserved, unserved, listed("Running")}, "list watch@1 list list"},
		"list forbidden":               {answers{forbidden, clienttest.JSON(podIn("Pending", "1")), clienttest.JSON(podIn("Running", "2"))}, "list get get"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := clienttest.Serve(t, append(c.answers, clienttest.Hang)...)

			last, err := Start(Options{WaitTimeout: 60}, nil).UntilObject(t.Context(), server.Client, pod, "run", func(o object.Object) verdict.Verdict {
				return pick(o.String("status", "phase") == "Running", verdict.Verdict{State: verdict.Done}, verdict.Verdict{})
			})

			require.NoError(t, err)
			assert.Equal(t, "Running", last.String("status", "phase"))
			assert.Regexp(t, "^"+c.sent, reads(server))
		})
	}
}

func TestARightLostDuringAWaitEndsIt(t *testing.T) {
	t.Parallel()
	client := clienttest.Connect(t, clienttest.Serve(t, listed("Running"), forbidden).URL, 3*time.Second)
	err := Start(Options{WaitTimeout: 60}, nil).UntilGone(t.Context(), client, pod, "")
	assert.ErrorContains(t, err, "while waiting for Pod ns/web to be deleted (it still exists): cannot read Pod ns/web: pods is forbidden")
}

func TestOnlyAnOptionalSourceMayBeUnreadable(t *testing.T) {
	t.Parallel()
	api := clienttest.Serve(t, forbidden).Client
	_, err := Follow(t.Context(), api, 0, Source{Query: object.Pods.In("ns")})
	assert.True(t, client.IsForbidden(err))

	mirrors, err := Follow(t.Context(), api, 0, Source{Query: object.Pods.In("ns"), Optional: true})
	require.NoError(t, err)
	assert.True(t, client.IsForbidden(mirrors[0].Unavailable()))
}

func untilRunning(t *testing.T, options Options, client *client.Client) error {
	_, err := Start(options, nil).UntilObject(t.Context(), client, pod, "run", func(o object.Object) verdict.Verdict {
		return pick(o.String("status", "phase") == "Running", verdict.Verdict{State: verdict.Done}, verdict.Verdict{})
	})
	return err
}

func TestAWaitLooksOnceMoreBeforeItTimesOut(t *testing.T) {
	t.Parallel()
	for name, watch := range map[string]http.HandlerFunc{"a silent watch": clienttest.Hang, "a poll beyond the deadline": forbidden} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := clienttest.Serve(t, listed("Pending"), watch, listed("Running"), clienttest.Hang)
			assert.NoError(t, untilRunning(t, Options{WaitTimeout: 4, WaitSleep: 3600}, server.Client))
		})
	}
}

func TestAWaitThatBeginsInAnOutage(t *testing.T) {
	t.Parallel()
	// Each request gives up after five of these.
	broken := clienttest.Text(http.StatusInternalServerError, "text/plain", "no storage")
	server := clienttest.Serve(t, broken, broken, broken, broken, broken, listed("Running"))
	assert.NoError(t, untilRunning(t, Options{WaitTimeout: 60}, server.Client))

	assert.ErrorContains(t, untilRunning(t, Options{WaitTimeout: 1}, clienttest.Serve(t, broken).Client), "no storage")
	assert.ErrorContains(t, untilRunning(t, Options{WaitTimeout: 3600}, clienttest.Serve(t, clienttest.Drop).Client), "broke")
}
