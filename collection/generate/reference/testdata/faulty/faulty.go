package faulty

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
)

type options struct {
	Bare string `option:"bare"`
	// Documented.
	Nested struct {
		Inner int `option:"inner"`
	} `option:"nested"`
}

type result struct {
	Silent string `json:"silent"`
	// Documented.
	Untagged string
	// Documented.
	Changed bool `json:"changed"`
	// Documented.
	Again bool `json:"changed"`
}

func Module() ansible.Module {
	spec := ansible.Spec{Name: "faulty", Aliases: []string{"demo"}}
	return ansible.Define(spec, func(context.Context, *ansible.Runner, *options, *result) error { return nil })
}
