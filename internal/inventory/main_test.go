package inventory

import (
	"errors"
	"flag"
	"testing"
)

// TestMain makes the property tests try the same cases in every run, unless -rapid.seed picks others.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}
