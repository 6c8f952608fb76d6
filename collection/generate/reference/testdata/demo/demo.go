// Package demo manages things. It has a second sentence.
//
// It can:
//   - make a <thing>, and
//     keep it;
//   - select `a in (b)`.
package demo

import (
	"context"
	"time"

	"virtgo.kubevirt/internal/ansible"
)

type Connection struct {
	// The server, such as V(https://a).
	Host string `option:"host"`
	// Seconds for a request.
	Timeout int `option:"timeout" default:"30"`
}

type options struct {
	Connection
	// Name of the thing.
	Name string `option:"name,required" aliases:"thing"`
	// Power, `on|off`.
	Power string `option:"power" default:"on" choices:"on,off"`
	// The disks.
	Disks []struct {
		// Whether it boots.
		Boot bool `option:"boot" default:"false"`
	} `option:"disks"`
}

func (options) Rules() ansible.Rules {
	return ansible.Rules{RequiredIf: []ansible.RequiredIf{{Option: "power", Value: "on", Requires: []string{"disks"}}}}
}

type common struct {
	// When it was made.
	Made time.Time `json:"made"`
}

type part struct {
	// Its own parts.
	Parts []part `json:"parts"`
}

type result struct {
	common
	// The main part.
	Part   *part `json:"part,omitempty"`
	Hidden bool  `json:"-"`
}

func Module() ansible.Module {
	spec := ansible.Spec{Name: "demo", Aliases: []string{"old_demo"}, Defaults: map[string]any{"timeout": 60}}
	return ansible.Define(spec, func(context.Context, *ansible.Runner, *options, *result) error { return nil })
}
