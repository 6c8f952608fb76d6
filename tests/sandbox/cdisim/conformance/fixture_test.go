// Package conformance restates what CDI v1.66 was seen to do, and holds a running sandbox to it.
package conformance

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"virtgo.kubevirt/tests/sandbox/client"
)

const (
	patience = time.Minute
	cdi      = "cdi.kubevirt.io/"
	knob     = "sandbox.virtgo.kubevirt/"
	image    = `{http: {url: "https://images.example.com/disk.qcow2"}}`
	notFound = "Unable to connect to http data source: expected status code 200, got 404. Status: 404 Not Found"
)

var (
	volumes = schema.GroupVersionKind{Group: "cdi.kubevirt.io", Version: "v1beta1", Kind: "DataVolume"}
	claims  = corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim")
	pods    = corev1.SchemeGroupVersion.WithKind("Pod")
)

var loadConfig = sync.OnceValues(func() (*rest.Config, error) {
	path := os.Getenv("SANDBOX_KUBECONFIG")
	if path == "" {
		path = "../../../../.sandbox/kubeconfig"
	}
	config, err := clientcmd.BuildConfigFromFlags("", path)
	if err != nil {
		return nil, fmt.Errorf("these tests need a running sandbox (make sandbox-up): %w", err)
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	return config, nil
})

var connect = sync.OnceValues(func() (client.Client, error) {
	config, err := loadConfig()
	if err != nil {
		return client.Client{}, err
	}
	return client.New(config)
})

// space is a parallel test with a namespace of its own.
type space struct {
	*testing.T
	client    client.Client
	namespace string
}

func newSpace(t *testing.T) space {
	t.Parallel()
	return space{T: t}.another()
}

func (s space) another() space {
	var err error
	s.client, err = connect()
	require.NoError(s, err)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "cdisim-"}}
	require.NoError(s, s.client.Create(s.Context(), namespace))
	s.namespace = namespace.Name
	// Deleting a namespace costs a request for every kind. This is enough to end all activity.
	s.Cleanup(func() {
		for _, kind := range []schema.GroupVersionKind{volumes, claims} {
			assert.NoError(s, s.client.DeleteAllOf(context.Background(), s.blank(kind, "").Unstructured, client.InNamespace(s.namespace)))
		}
	})
	return s
}

type object struct{ *unstructured.Unstructured }

func (o object) field(path string) string {
	if value, found, _ := unstructured.NestedFieldNoCopy(o.Object, strings.Split(path, ".")...); found {
		return fmt.Sprint(value)
	}
	return ""
}

func (o object) phase() string { return o.field("status.phase") }

func (o object) note(name string) string { return o.GetAnnotations()[name] }

// condition reads "status/reason/message".
func (o object) condition(kind string) string {
	conditions, _, _ := unstructured.NestedSlice(o.Object, "status", "conditions")
	for _, entry := range conditions {
		if c := (object{&unstructured.Unstructured{Object: entry.(map[string]any)}}); c.field("type") == kind {
			return c.field("status") + "/" + c.field("reason") + "/" + c.field("message")
		}
	}
	return ""
}

func (o object) running() string { return o.condition("Running") }

func (o object) bound() string { return o.condition("Bound") }

func volume(name, class, source string, annotations ...string) string {
	return fmt.Sprintf(`{apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: %s, annotations: {%s}},
		spec: {source: %s, storage: {storageClassName: %s, resources: {requests: {storage: 1Gi}}}}}`, name, strings.Join(annotations, ", "), source, class)
}

func volumeWithSpec(spec string) string {
	return `{apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: disk}, spec: ` + spec + `}`
}

func claim(name, class string, annotations ...string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, annotations: {%s}},
		spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, name, strings.Join(annotations, ", "), class)
}

func consumer(claim string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: consumer}, spec: {terminationGracePeriodSeconds: 0,
		containers: [{name: main, image: shell}], volumes: [{name: data, persistentVolumeClaim: {claimName: ` + claim + `}}]}}`
}

func fromURL(word string) string {
	return `{http: {url: "https://images.example.com/` + word + `.qcow2"}}`
}

func (s space) blank(kind schema.GroupVersionKind, name string) object {
	o := object{&unstructured.Unstructured{}}
	o.SetGroupVersionKind(kind)
	o.SetNamespace(s.namespace)
	o.SetName(name)
	return o
}

func (s space) try(manifest string, options ...client.Option) (object, error) {
	o := object{&unstructured.Unstructured{}}
	require.NoError(s, yaml.Unmarshal([]byte(strings.ReplaceAll(manifest, "\t", " ")), &o.Object))
	o.SetNamespace(s.namespace)
	return o, s.client.Create(s.Context(), o.Unstructured, options...)
}

func (s space) create(manifest string) object {
	s.Helper()
	o, err := s.try(manifest)
	require.NoError(s, err)
	return o
}

func (s space) patch(kind schema.GroupVersionKind, name, patch string) error {
	data, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(s, err)
	return s.client.Patch(s.Context(), s.blank(kind, name).Unstructured, client.RawPatch(types.MergePatchType, data))
}

func (s space) remove(kind schema.GroupVersionKind, name string, options ...client.Option) {
	s.Helper()
	require.NoError(s, s.client.Delete(s.Context(), s.blank(kind, name).Unstructured, options...))
}

func (s space) find(kind schema.GroupVersionKind, name string) (object, bool) {
	o := s.blank(kind, name)
	err := s.client.Get(s.Context(), client.ObjectKeyFromObject(o), o.Unstructured)
	require.NoError(s, client.IgnoreNotFound(err))
	o.SetManagedFields(nil) // They drown a failure's message.
	return o, err == nil
}

func (s space) get(kind schema.GroupVersionKind, name string) object {
	s.Helper()
	o, found := s.find(kind, name)
	require.True(s, found, "%s %s does not exist", kind.Kind, name)
	return o
}

func (s space) poll(check func() (done bool, state any)) {
	s.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(40 * time.Millisecond) {
		done, state := check()
		if done {
			return
		}
		require.True(s, time.Now().Before(deadline), "gave up at: %v", state)
	}
}

// await polls until view shows want.
func (s space) await(kind schema.GroupVersionKind, name string, view func(object) string, want string) (o object) {
	s.Helper()
	s.poll(func() (bool, any) {
		o, _ = s.find(kind, name)
		return view(o) == want, o.Object
	})
	return o
}

func (s space) awaitFilled(name string) object {
	s.Helper()
	s.await(volumes, name, object.phase, "Succeeded")
	return s.await(claims, name, object.phase, "Bound")
}

func (s space) awaitGone(kind schema.GroupVersionKind, name string) {
	s.Helper()
	s.poll(func() (bool, any) {
		o, found := s.find(kind, name)
		return !found, o.Object
	})
}

func (s space) awaitEvent(about metav1.Object, severity, reason string) (event corev1.Event) {
	s.Helper()
	s.poll(func() (bool, any) {
		var events corev1.EventList
		require.NoError(s, s.client.List(s.Context(), &events, client.InNamespace(s.namespace),
			client.MatchingFields{"involvedObject.name": about.GetName(), "type": severity, "reason": reason}))
		if len(events.Items) > 0 {
			event = events.Items[0]
		}
		return len(events.Items) > 0, "no event " + reason
	})
	return event
}

type history []object

// follow records every version of an object from now on. Calling the result reads on until done says so.
func (s space) follow(kind schema.GroupVersionKind, name string) func(done func(object) bool) history {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	watcher, err := s.client.Watch(s.Context(), list, client.InNamespace(s.namespace), client.MatchingFields{"metadata.name": name})
	require.NoError(s, err)
	s.Cleanup(watcher.Stop)
	return func(done func(object) bool) (seen history) {
		s.Helper()
		for timeout := time.After(patience); len(seen) == 0 || !done(seen[len(seen)-1]); {
			select {
			case event := <-watcher.ResultChan():
				require.IsType(s, &unstructured.Unstructured{}, event.Object)
				seen = append(seen, object{event.Object.(*unstructured.Unstructured)})
			case <-timeout:
				require.FailNow(s, "gave up", "phases %v, Running %v", seen.of(object.phase), seen.of(object.running))
			}
		}
		return seen
	}
}

// of lists the successive values of a view, leaving out empty ones.
func (h history) of(view func(object) string) (values []string) {
	for _, o := range h {
		if value := view(o); value != "" {
			values = append(values, value)
		}
	}
	return slices.Compact(values)
}

func ready(o object) bool { return o.phase() == "Succeeded" && strings.HasPrefix(o.bound(), "True") }

func requireRefusal(t require.TestingT, err error, code int32, message string) {
	var status *apierrors.StatusError
	require.ErrorAs(t, err, &status)
	assert.Equal(t, code, status.Status().Code)
	assert.Contains(t, status.Status().Message, message)
}
