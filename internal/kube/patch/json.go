// Package patch computes what a JSON patch, or a client-side apply, makes of a stored object. It sends no
// request: the outcome is written like any other update, so it has a diff and is safe to send twice.
package patch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/util/json"

	"virtgo.kubevirt/internal/kube/object"
)

// largestObject is the API server's limit on a request. It stops operations that copy their own copies.
const largestObject = 3 << 20

// Operations is a JSON patch, as in RFC 6902.
type Operations []map[string]any

// Check finds the faults that need no object.
func (o Operations) Check() error {
	for i, operation := range o {
		if err := check(operation); err != nil {
			return fmt.Errorf("operation %d %w", i+1, err)
		}
	}
	return nil
}

func check(operation object.Object) error {
	op, pointers := operation.String("op"), []string{"path"}
	switch _, hasValue := operation["value"]; {
	case op == "copy" || op == "move":
		pointers = append(pointers, "from")
	case op == "remove":
	case !slices.Contains([]string{"add", "replace", "test"}, op):
		return errors.New("needs an op of add, remove, replace, move, copy or test")
	case !hasValue:
		return fmt.Errorf("(%s) needs a value", op)
	}
	for _, key := range pointers {
		if !strings.HasPrefix(operation.String(key), "/") {
			return fmt.Errorf("(%s) needs a %s that starts with a slash, such as /spec/runStrategy", op, key)
		}
	}
	return nil
}

// Apply returns stored with the operations carried out, by the library that the API server uses.
func (o Operations) Apply(stored object.Object) (object.Object, error) {
	text := encode(stored)
	most := len(text) + largestObject
	for i, operation := range o {
		one, err := jsonpatch.DecodePatch(encode([]any{operation}))
		if err == nil {
			text, err = one.Apply(text)
		}
		if err == nil && len(text) > most {
			err = errors.New("the object grows too large")
		}
		if err != nil {
			return nil, fmt.Errorf("operation %d (%s %s) failed: %w", i+1, operation["op"], operation["path"], explain(err))
		}
	}
	return decode(text)
}

func explain(err error) error {
	switch {
	case errors.Is(err, jsonpatch.ErrTestFailed):
		return errors.New("the object has another value there")
	case errors.Is(err, jsonpatch.ErrMissing):
		return errors.New("the object has no such path; a slash inside a key is written ~1")
	default:
		return err
	}
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // decoded JSON always encodes
	return text
}

func decode(text []byte) (object.Object, error) {
	var decoded map[string]any
	err := json.Unmarshal(text, &decoded)
	return decoded, err
}
