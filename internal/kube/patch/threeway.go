package patch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"virtgo.kubevirt/internal/kube/object"
)

// LastApplied is the annotation in which kubectl apply records the manifest that it applied.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Record returns a manifest as the value of [LastApplied].
func Record(declared object.Object) string { return string(encode(object.Merge(nil, declared))) + "\n" }

// Recorded returns the manifest in an object's [LastApplied], or nil if it has none.
func Recorded(stored object.Object) (object.Object, error) {
	text := stored.Annotation(LastApplied)
	if text == "" {
		return nil, nil //nolint:nilnil // a nil Object is a missing one
	}
	last, err := decode([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("its annotation %s is not a JSON object; remove the annotation", LastApplied)
	}
	return last, nil
}

// WithRemovals returns the merge patch wanted, with a null for each key that last has and declared lacks.
func WithRemovals(wanted, last, declared object.Object) (object.Object, error) {
	now := encode(withMetadataMaps(declared))
	text, err := jsonmergepatch.CreateThreeWayJSONMergePatch(encode(last), now, now)
	if err != nil {
		return nil, err
	}
	removals, err := decode(text)
	wanted = wanted.Clone()
	copyNulls(wanted, removals, nil)
	return wanted, err
}

func copyNulls(wanted, removals object.Object, path []string) {
	for key, value := range removals {
		if at := slices.Concat(path, []string{key}); value == nil {
			wanted.Set(nil, at...)
		} else {
			copyNulls(wanted, removals.Map(key), at)
		}
	}
}

// ThreeWay returns stored as kubectl apply would leave it: with all of declared, and without what only last has.
func ThreeWay(last, declared, stored object.Object, schema Schema) (object.Object, error) {
	prepared := func(o object.Object) []byte {
		o = o.Clone()
		eachPort(o, markProtocol)
		return encode(o)
	}
	current := prepared(stored.Content())
	text, err := strategicpatch.CreateThreeWayMergePatch(prepared(last), prepared(withMetadataMaps(declared)), current, schema, true)
	if err == nil {
		text, err = strategicpatch.StrategicMergePatchUsingLookupPatchMeta(current, text, schema)
	}
	if err != nil {
		return nil, err
	}
	merged, err := decode(text)
	if err != nil {
		return nil, err
	}
	eachPort(merged, unmarkProtocol)
	keepOthersFinalizers(merged, last, declared, stored)
	return merged, nil
}

// keepOthersFinalizers makes a manifest that has lost a finalizer remove that one, and not everybody's.
// Null and an empty list ask for them all to go.
func keepOthersFinalizers(merged, last, declared, stored object.Object) {
	had, has := last.Strings("metadata", "finalizers"), declared.Strings("metadata", "finalizers")
	if _, named := declared.Map("metadata")["finalizers"]; named && has == nil {
		return
	}
	kept := slices.DeleteFunc(stored.Strings("metadata", "finalizers"), func(finalizer string) bool {
		return slices.Contains(had, finalizer) && !slices.Contains(has, finalizer)
	})
	for _, finalizer := range has {
		if !slices.Contains(kept, finalizer) {
			kept = append(kept, finalizer)
		}
	}
	merged.Remove("metadata", "finalizers")
	if len(kept) > 0 {
		merged.Set(kept, "metadata", "finalizers")
	}
}

// withMetadataMaps makes a manifest that has lost its last label remove that one, and not everybody's.
func withMetadataMaps(declared object.Object) object.Object {
	declared = declared.Clone()
	for _, key := range []string{"labels", "annotations"} {
		if declared.Map("metadata", key) == nil {
			declared.Set(object.Object{}, "metadata", key)
		}
	}
	return declared
}

// eachPort visits the numbers of all ports. A strategic merge pairs ports by number alone, and would mix up TCP and UDP.
func eachPort(o object.Object, visit func(port object.Object, key string)) {
	for field := range o {
		eachPort(o.Map(field), visit)
		for _, item := range o.Items(field) {
			if field == "ports" {
				visit(item, "port")
				visit(item, "containerPort")
			}
			eachPort(item, visit)
		}
	}
}

const protocolMark = "\x00"

func markProtocol(port object.Object, key string) {
	if number, isNumber := port[key].(int64); isNumber {
		port[key] = fmt.Sprint(number, protocolMark, strings.TrimPrefix(port.String("protocol"), "TCP"))
	}
}

func unmarkProtocol(port object.Object, key string) {
	if number, _, marked := strings.Cut(port.String(key), protocolMark); marked {
		port[key], _ = strconv.ParseInt(number, 10, 64)
	}
}
