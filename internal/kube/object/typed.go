package object

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
)

// As reads the map at path into an API type; a missing one gives the zero value.
// The result is for reading only: writing it back would drop newer fields.
func As[T any](o Object, path ...string) (*T, error) {
	typed := new(T)
	if part := o.Map(path...); part != nil {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(part, typed); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", o.Title(), err)
		}
	}
	return typed, nil
}
