package converge

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/cluster/clustertest"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/view"
)

var (
	settings   = cluster.ConfigMaps.Named("ns", "settings")
	configMaps = schema.GroupResource{Resource: "configmaps"}

	missing  = clustertest.Refuse(apierrors.NewNotFound(configMaps, "settings"))
	exists   = clustertest.Refuse(apierrors.NewAlreadyExists(configMaps, "settings"))
	conflict = clustertest.Refuse(apierrors.NewConflict(configMaps, "settings", errors.New("modified")))
)

type notes struct {
	changed  bool
	warnings []string
	diffs    []ansible.Diff
}

func (n *notes) MarkChanged()              { n.changed = true }
func (n *notes) Warn(message string)       { n.warnings = append(n.warnings, message) }
func (n *notes) AddDiff(diff ansible.Diff) { n.diffs = append(n.diffs, diff) }
func (n *notes) MaskInMessages(...string)  {}

func holding(size string) http.HandlerFunc { return clustertest.JSON(stored(size)) }

func stored(size string) object.Object {
	o := settings.Stub()
	o.Set("7", "metadata", "resourceVersion")
	o.Set("uid", "metadata", "uid")
	o.Set(size, "data", "size")
	return o
}

func goalOf(size string) Goal {
	wanted := settings.Stub()
	wanted.Set(size, "data", "size")
	return Goal{Ref: settings, Plan: func(stored object.Object) (*Write, error) {
		if stored == nil {
			return Create(wanted), nil
		}
		return Update(stored, object.Merge(stored, wanted)), nil
	}}
}

func methods(server *clustertest.Server) string {
	var sent []string
	for _, request := range server.Requests() {
		if strings.Contains(request.Query+request.Body, "dryRun") {
			request.Method = "dry-" + request.Method
		}
		sent = append(sent, request.Method)
	}
	return strings.Join(sent, " ")
}

func TestApply(t *testing.T) {
	t.Parallel()
	type answers = []http.HandlerFunc
	for name, c := range map[string]struct {
		size    string
		check   bool
		answers answers
		sent    string
		method  Method
		changed bool
	}{
		"nothing to do":      {"1Gi", false, answers{holding("1Gi")}, "GET", Updated, false},
		"create":             {"1Gi", false, answers{missing, holding("1Gi")}, "GET POST", Created, true},
		"create, check mode": {"1Gi", true, answers{missing, holding("1Gi")}, "GET dry-POST", Created, true},
		"update":             {"2Gi", false, answers{holding("1Gi"), holding("2Gi")}, "GET PATCH", Updated, true},
		"update, check mode": {"2Gi", true, answers{holding("1Gi"), holding("2Gi")}, "GET dry-PATCH", Updated, true},
		"canonicalised away": {"1024Mi", false, answers{holding("1Gi")}, "GET dry-PATCH", Updated, false},
		"doubt, then change": {"1024Mi", false, answers{holding("1Gi"), holding("1024Mi")}, "GET dry-PATCH PATCH", Updated, true},
		"conflict":           {"2Gi", false, answers{holding("1Gi"), conflict, holding("1Gi"), holding("2Gi")}, "GET PATCH GET PATCH", Updated, true},
		"another fork won":   {"1Gi", false, answers{missing, exists, holding("1Gi")}, "GET POST GET", Updated, false},
		"deleted meanwhile":  {"2Gi", false, answers{holding("1Gi"), missing, missing, holding("2Gi")}, "GET PATCH GET POST", Created, true},
		"create reply lost":  {"1Gi", false, answers{missing, clustertest.Drop, exists, holding("1Gi")}, "GET POST POST GET", Created, true},
		"update reply lost":  {"2Gi", false, answers{holding("1Gi"), clustertest.Drop, conflict, holding("2Gi")}, "GET PATCH PATCH GET", Updated, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, recorded := clustertest.Serve(t, c.answers...), &notes{}
			writer := Writer{Client: server.Client, Recorder: recorded, CheckMode: c.check, DiffMode: true}

			outcome, err := writer.Apply(t.Context(), goalOf(c.size))

			require.NoError(t, err)
			assert.Equal(t, c.sent, methods(server))
			assert.Equal(t, c.method, outcome.Method)
			assert.Equal(t, c.changed, outcome.Changed)
			assert.Equal(t, c.changed, recorded.changed)
			assert.Equal(t, c.changed, len(recorded.diffs) == 1)
		})
	}
}

func TestAnUpdateCarriesOnlyTheDifferenceAndTheVersionItCameFrom(t *testing.T) {
	t.Parallel()
	server := clustertest.Serve(t, holding("1Gi"), holding("2Gi"))
	_, err := (&Writer{Client: server.Client, Recorder: &notes{}}).Apply(t.Context(), goalOf("2Gi"))
	require.NoError(t, err)
	assert.JSONEq(t, `{"metadata": {"resourceVersion": "7"}, "data": {"size": "2Gi"}}`, server.Requests()[1].Body)
}

func TestAGeneratedNameNeverTouchesAnotherObject(t *testing.T) {
	t.Parallel()
	server, goal := clustertest.Serve(t, exists), goalOf("1Gi")
	goal.Generated = true
	_, err := (&Writer{Client: server.Client, Recorder: &notes{}}).Apply(t.Context(), goal)
	require.ErrorContains(t, err, "already exists")
	assert.Equal(t, "POST", methods(server))

	server = clustertest.Serve(t, conflict, holding("1Gi"))
	_, err = (&Writer{Client: server.Client, Recorder: &notes{}}).Apply(t.Context(), goal)
	require.NoError(t, err)
	assert.Equal(t, "POST POST", methods(server))
	assert.Len(t, GenerateName(strings.Repeat("a", 100)), 63)
}

func TestAMaskIsNeverWritten(t *testing.T) {
	t.Parallel()
	server := clustertest.Serve(t, missing)
	_, err := (&Writer{Client: server.Client, Recorder: &notes{}}).Apply(t.Context(), goalOf(view.Mask))
	require.ErrorContains(t, err, "cannot write ConfigMap ns/settings: data.size holds the mask")
	assert.Equal(t, "GET", methods(server))
}

func TestUnknownFields(t *testing.T) {
	t.Parallel()
	const advice = "the cluster does not know the field dta (did you mean data?)"
	apply := func(validation FieldValidation) (*clustertest.Server, *notes, error) {
		server, recorded := clustertest.Serve(t, missing, clustertest.WithHeader("Warning", `299 - "unknown field \"dta\""`, holding("1Gi"))), &notes{}
		goal := goalOf("1Gi")
		goal.Hint = func(string) string { return "did you mean data?" }
		_, err := (&Writer{Client: server.Client, Recorder: recorded, FieldValidation: validation}).Apply(t.Context(), goal)
		return server, recorded, err
	}

	_, recorded, err := apply(Warn)
	require.NoError(t, err)
	assert.Equal(t, []string{"ConfigMap ns/settings: " + advice + ", so it was dropped"}, recorded.warnings)

	_, recorded, err = apply(Ignore)
	require.NoError(t, err)
	assert.Empty(t, recorded.warnings)

	server, recorded, err := apply(Strict)
	require.ErrorContains(t, err, advice)
	assert.Equal(t, "GET dry-POST", methods(server))
	assert.False(t, recorded.changed)
}

func TestDelete(t *testing.T) {
	t.Parallel()
	type answers = []http.HandlerFunc
	terminating := stored("1Gi")
	terminating.Set("now", "metadata", "deletionTimestamp")
	successor := stored("1Gi")
	successor.Set("other", "metadata", "uid")

	for name, c := range map[string]struct {
		stored  object.Object
		check   bool
		answers answers
		sent    string
		changed bool
	}{
		"missing":          {nil, false, answers{missing}, "", false},
		"already leaving":  {terminating, false, answers{missing}, "", false},
		"deleted":          {stored("1Gi"), false, answers{holding("1Gi")}, "DELETE", true},
		"check mode":       {stored("1Gi"), true, answers{holding("1Gi")}, "dry-DELETE", true},
		"another fork won": {stored("1Gi"), false, answers{missing}, "DELETE", false},
		"reply lost":       {stored("1Gi"), false, answers{clustertest.Drop, missing}, "DELETE DELETE", true},
		"made anew since":  {stored("1Gi"), false, answers{conflict, clustertest.JSON(successor)}, "DELETE GET", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, recorded := clustertest.Serve(t, c.answers...), &notes{}
			outcome, err := (&Writer{Client: server.Client, Recorder: recorded, CheckMode: c.check}).Delete(t.Context(), settings, c.stored, nil)
			require.NoError(t, err)
			assert.Equal(t, c.sent, methods(server))
			assert.Equal(t, c.changed, outcome.Changed)
			assert.Equal(t, c.changed, recorded.changed)
		})
	}
}

func TestARefusalAfterALostReply(t *testing.T) {
	t.Parallel()
	type answers = []http.HandlerFunc
	// The client doubts a 403 that follows a broken connection, so these are refusals that it believes at once.
	denied, unreadable := clustertest.Refuse(apierrors.NewBadRequest("denied")), clustertest.Refuse(apierrors.NewBadRequest("unreadable"))
	elsewhere := clustertest.Refuse(apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "ns"))
	for name, c := range map[string]struct {
		remove  bool
		answers answers
		failure string
		changed bool
	}{
		"created":                  {false, answers{missing, clustertest.Drop, denied, holding("1Gi")}, "", true},
		"not created":              {false, answers{missing, clustertest.Drop, denied, missing}, "denied", false},
		"perhaps created":          {false, answers{missing, clustertest.Drop, denied, unreadable}, "outcome is unknown", true},
		"created, then unreadable": {false, answers{missing, clustertest.Drop, exists, unreadable}, "outcome is unknown", true},
		"no namespace":             {false, answers{missing, elsewhere}, "create it first", false},
		"deleted":                  {true, answers{clustertest.Drop, denied, missing}, "", true},
		"not deleted":              {true, answers{clustertest.Drop, denied, holding("1Gi")}, "denied", false},
		"perhaps deleted":          {true, answers{clustertest.Drop, denied, unreadable}, "outcome is unknown", true},
		"404 about something else": {true, answers{elsewhere, holding("1Gi")}, "not found", false},
		"gone with its namespace":  {true, answers{elsewhere, missing}, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			recorded := &notes{}
			writer := Writer{Client: clustertest.Serve(t, c.answers...).Client, Recorder: recorded}
			var err error
			if c.remove {
				_, err = writer.Delete(t.Context(), settings, stored("1Gi"), nil)
			} else {
				_, err = writer.Apply(t.Context(), goalOf("1Gi"))
			}
			if c.failure == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.failure)
			}
			assert.Equal(t, c.changed, recorded.changed)
		})
	}
}
