package apply

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"virtgo.kubevirt/internal/kube/client/clienttest"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/redact"
)

var (
	settings   = object.ConfigMaps.Named("ns", "settings")
	configMaps = schema.GroupResource{Resource: "configmaps"}

	missing  = clienttest.Refuse(apierrors.NewNotFound(configMaps, "settings"))
	exists   = clienttest.Refuse(apierrors.NewAlreadyExists(configMaps, "settings"))
	conflict = clienttest.Refuse(apierrors.NewConflict(configMaps, "settings", errors.New("modified")))
)

func holding(size string) http.HandlerFunc { return clienttest.JSON(stored(size)) }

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
	return Goal{Ref: settings, Plan: func(stored object.Object) (*object.Write, error) {
		if stored == nil {
			return object.Create(wanted), nil
		}
		return object.Update(stored, object.Merge(stored, wanted)), nil
	}}
}

func methods(server *clienttest.Server) string {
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
		method  object.Method
		changed bool
	}{
		"nothing to do":      {"1Gi", false, answers{holding("1Gi")}, "GET", object.Updated, false},
		"create":             {"1Gi", false, answers{missing, holding("1Gi")}, "GET POST", object.Created, true},
		"create, check mode": {"1Gi", true, answers{missing, holding("1Gi")}, "GET dry-POST", object.Created, true},
		"update":             {"2Gi", false, answers{holding("1Gi"), holding("2Gi")}, "GET PATCH", object.Updated, true},
		"update, check mode": {"2Gi", true, answers{holding("1Gi"), holding("2Gi")}, "GET dry-PATCH", object.Updated, true},
		"canonicalised away": {"1024Mi", false, answers{holding("1Gi")}, "GET dry-PATCH", object.Updated, false},
		"doubt, then change": {"1024Mi", false, answers{holding("1Gi"), holding("1024Mi")}, "GET dry-PATCH PATCH", object.Updated, true},
		"conflict":           {"2Gi", false, answers{holding("1Gi"), conflict, holding("1Gi"), holding("2Gi")}, "GET PATCH GET PATCH", object.Updated, true},
		"another fork won":   {"1Gi", false, answers{missing, exists, holding("1Gi")}, "GET POST GET", object.Updated, false},
		"deleted meanwhile":  {"2Gi", false, answers{holding("1Gi"), missing, missing, holding("2Gi")}, "GET PATCH GET POST", object.Created, true},
		"create reply lost":  {"1Gi", false, answers{missing, clienttest.Drop, exists, holding("1Gi")}, "GET POST POST GET", object.Created, true},
		"update reply lost":  {"2Gi", false, answers{holding("1Gi"), clienttest.Drop, conflict, holding("2Gi")}, "GET PATCH PATCH GET", object.Updated, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, recorded := clienttest.Serve(t, c.answers...), &ChangeSet{}
			writer := Writer{Client: server.Client, Changes: recorded, CheckMode: c.check, DiffMode: true}

			outcome, err := writer.Apply(t.Context(), goalOf(c.size))

			require.NoError(t, err)
			assert.Equal(t, c.sent, methods(server))
			assert.Equal(t, c.method, outcome.Method)
			assert.Equal(t, c.changed, outcome.Changed)
			assert.Equal(t, c.changed, recorded.Changed())
			assert.Equal(t, c.changed, len(recorded.Entries()) == 1 && recorded.Entries()[0].Diff != nil)
		})
	}
}

func TestAnUpdateCarriesOnlyTheDifferenceAndTheVersionItCameFrom(t *testing.T) {
	t.Parallel()
	server := clienttest.Serve(t, holding("1Gi"), holding("2Gi"))
	_, err := (&Writer{Client: server.Client, Changes: &ChangeSet{}}).Apply(t.Context(), goalOf("2Gi"))
	require.NoError(t, err)
	assert.JSONEq(t, `{"metadata": {"resourceVersion": "7"}, "data": {"size": "2Gi"}}`, server.Requests()[1].Body)
}

func TestAGeneratedNameNeverTouchesAnotherObject(t *testing.T) {
	t.Parallel()
	server, goal := clienttest.Serve(t, exists), goalOf("1Gi")
	goal.Generated = true
	_, err := (&Writer{Client: server.Client, Changes: &ChangeSet{}}).Apply(t.Context(), goal)
	require.ErrorContains(t, err, "already exists")
	assert.Equal(t, "POST", methods(server))

	server = clienttest.Serve(t, conflict, holding("1Gi"))
	_, err = (&Writer{Client: server.Client, Changes: &ChangeSet{}}).Apply(t.Context(), goal)
	require.NoError(t, err)
	assert.Equal(t, "POST POST", methods(server))
	assert.Len(t, object.GenerateName(strings.Repeat("a", 100)), 63)
}

func TestAMaskIsNeverWritten(t *testing.T) {
	t.Parallel()
	server := clienttest.Serve(t, missing)
	_, err := (&Writer{Client: server.Client, Changes: &ChangeSet{}}).Apply(t.Context(), goalOf(redact.Mask))
	require.ErrorContains(t, err, "cannot write ConfigMap ns/settings: data.size holds the mask")
	assert.Equal(t, "GET", methods(server))
}

func TestUnknownFields(t *testing.T) {
	t.Parallel()
	const advice = "the cluster does not know the field dta (did you mean data?)"
	apply := func(validation FieldValidation) (*clienttest.Server, *ChangeSet, error) {
		server, recorded := clienttest.Serve(t, missing, clienttest.WithHeader("Warning", `299 - "unknown field \"dta\""`, holding("1Gi"))), &ChangeSet{}
		goal := goalOf("1Gi")
		goal.Hint = func(string) string { return "did you mean data?" }
		_, err := (&Writer{Client: server.Client, Changes: recorded, FieldValidation: validation}).Apply(t.Context(), goal)
		return server, recorded, err
	}

	_, recorded, err := apply(Warn)
	require.NoError(t, err)
	assert.Equal(t, []string{"ConfigMap ns/settings: " + advice + ", so it was dropped"}, recorded.Warnings())

	_, recorded, err = apply(Ignore)
	require.NoError(t, err)
	assert.Empty(t, recorded.Warnings())

	server, recorded, err := apply(Strict)
	require.ErrorContains(t, err, advice)
	assert.Equal(t, "GET dry-POST", methods(server))
	assert.False(t, recorded.Changed())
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
		"reply lost":       {stored("1Gi"), false, answers{clienttest.Drop, missing}, "DELETE DELETE", true},
		"made anew since":  {stored("1Gi"), false, answers{conflict, clienttest.JSON(successor)}, "DELETE GET", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, recorded := clienttest.Serve(t, c.answers...), &ChangeSet{}
			outcome, err := (&Writer{Client: server.Client, Changes: recorded, CheckMode: c.check}).Delete(t.Context(), settings, c.stored, nil)
			require.NoError(t, err)
			assert.Equal(t, c.sent, methods(server))
			assert.Equal(t, c.changed, outcome.Changed)
			assert.Equal(t, c.changed, recorded.Changed())
		})
	}
}

func TestARefusalAfterALostReply(t *testing.T) {
	t.Parallel()
	type answers = []http.HandlerFunc
	// The client doubts a 403 that follows a broken connection, so these are refusals that it believes at once.
	denied, unreadable := clienttest.Refuse(apierrors.NewBadRequest("denied")), clienttest.Refuse(apierrors.NewBadRequest("unreadable"))
	elsewhere := clienttest.Refuse(apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "ns"))
	for name, c := range map[string]struct {
		remove  bool
		answers answers
		failure string
		changed bool
	}{
		"created":                  {false, answers{missing, clienttest.Drop, denied, holding("1Gi")}, "", true},
		"not created":              {false, answers{missing, clienttest.Drop, denied, missing}, "denied", false},
		"perhaps created":          {false, answers{missing, clienttest.Drop, denied, unreadable}, "outcome is unknown", true},
		"created, then unreadable": {false, answers{missing, clienttest.Drop, exists, unreadable}, "outcome is unknown", true},
		"no namespace":             {false, answers{missing, elsewhere}, "create it first", false},
		"deleted":                  {true, answers{clienttest.Drop, denied, missing}, "", true},
		"not deleted":              {true, answers{clienttest.Drop, denied, holding("1Gi")}, "denied", false},
		"perhaps deleted":          {true, answers{clienttest.Drop, denied, unreadable}, "outcome is unknown", true},
		"404 about something else": {true, answers{elsewhere, holding("1Gi")}, "not found", false},
		"gone with its namespace":  {true, answers{elsewhere, missing}, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			recorded := &ChangeSet{}
			writer := Writer{Client: clienttest.Serve(t, c.answers...).Client, Changes: recorded}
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
			assert.Equal(t, c.changed, recorded.Changed())
		})
	}
}

func TestTheSuccessorOfADyingObject(t *testing.T) {
	t.Parallel()
	dying := stored("1Gi")
	dying.Set("now", "metadata", "deletionTimestamp")
	for check, sent := range map[bool]string{false: "GET GET POST", true: "GET"} {
		server, goal, waited := clienttest.Serve(t, clienttest.JSON(dying), missing, holding("2Gi")), goalOf("2Gi"), false
		goal.AwaitGone = func(context.Context, object.Object) error {
			waited = true
			return nil
		}

		outcome, err := (&Writer{Client: server.Client, Changes: &ChangeSet{}, CheckMode: check}).Apply(t.Context(), goal)

		require.NoError(t, err)
		assert.Equal(t, !check, waited)
		assert.Equal(t, sent, methods(server))
		assert.Equal(t, object.Created, outcome.Method)
		assert.True(t, outcome.Changed)
		assert.Equal(t, "2Gi", outcome.Object.String("data", "size"))
	}
}

func TestAPartCountsInTheWholeWithoutItsDiffsAndWarnings(t *testing.T) {
	t.Parallel()
	whole := &ChangeSet{}
	part, idle := whole.Part(), whole.Part()
	part.Add(Entry{Subject: "a", Diff: &redact.Diff{}})
	part.Warn("careful")
	part.Warn("careful")

	assert.Equal(t, []Entry{{Subject: "a"}}, whole.Entries())
	assert.Empty(t, whole.Warnings())
	assert.Equal(t, []string{"careful"}, part.Warnings())
	assert.False(t, idle.Changed())
}
