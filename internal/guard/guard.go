// Package guard keeps a panic in any goroutine from ending the process without a result.
package guard

import (
	"fmt"
	"runtime/debug"
)

// Panics returns a function that runs work and returns its panic, if any, as an error.
// A panic in an unguarded goroutine ends the process with no result and nothing masked.
//
//	group.Go(guard.Panics(func() error { ... }))
//	go func() { done <- guard.Panics(work)() }()
func Panics(work func() error) func() error {
	return func() (err error) {
		defer func() {
			if value := recover(); value != nil {
				err = &panicError{value: value, stack: string(debug.Stack())}
			}
		}()
		return work()
	}
}

type panicError struct {
	value any
	stack string
}

func (e *panicError) Error() string {
	return fmt.Sprintf("the module crashed, which is a bug in it: %v", e.value)
}

// ResultKeys puts the stack where Ansible looks for a traceback.
func (e *panicError) ResultKeys() map[string]any {
	return map[string]any{"exception": e.stack}
}
