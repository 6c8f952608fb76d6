package schema

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// coldAndWarm measures the first VM of a task, with nothing cached, and each later one.
func coldAndWarm(b *testing.B, work func() error) {
	b.Helper()
	for _, name := range []string{"cold", "warm"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if name == "cold" {
					parsedDefinitions.Clear()
					compiledExcerpts.Clear()
				}
				require.NoError(b, work())
			}
		})
	}
}

func BenchmarkTypeAndCanonical(b *testing.B) {
	vm := ordinaryVM(b)
	coldAndWarm(b, func() error {
		var typer Typer
		Canonical(typer.Object("definition", vm))
		return typer.Err()
	})
}

func BenchmarkValidate(b *testing.B) {
	vm := new(Typer).Object("definition", ordinaryVM(b))
	coldAndWarm(b, func() error { return Validate(vm) })
}
