package virt

import (
	"math"
	"time"
)

// Annotations with which a test steers a VMI. They are read from its VM first, then from the VMI.
const (
	StartDelay   = knob + "start-delay"
	ReadyDelay   = knob + "ready-delay"
	StopDelay    = knob + "stop-delay"
	IPDelay      = knob + "ip-delay"
	AgentDelay   = knob + "agent-delay"
	HotplugDelay = knob + "hotplug-delay"
	Addresses    = knob + "addresses"
	GuestOS      = knob + "guest-os"
	CrashOnBoot  = knob + "crash-on-boot"
	BackOff      = knob + "back-off"
)

// Annotations of the VMI alone.
const (
	// Guest, set to "poweroff" or "crash", ends a running guest.
	Guest = knob + "guest"
	// IgnoresMemory, if set, keeps a guest from taking up memory that is plugged in.
	IgnoresMemory = knob + "ignores-memory"
	// Paused is how the pause action reaches the node.
	Paused = knob + "paused"
	// SoftReboots and Resets count the actions received.
	SoftReboots = knob + "soft-reboots"
	Resets      = knob + "resets"
)

// Annotations of a namespace, which override the KubeVirt resource there.
const (
	FeatureGates    = knob + "feature-gates"
	RolloutStrategy = knob + "rollout-strategy"
	WorkloadUpdates = knob + "workload-updates"
	Version         = knob + "version"
)

const knob = "sandbox.virtgo.kubevirt/"

// Forever is the length of a delay that is held.
const Forever = time.Duration(math.MaxInt64)

// Delay reads the value of a delay knob. Anything but a duration, such as "hold", lasts until it is changed.
func Delay(value string) time.Duration {
	if value == "" {
		return 0
	}
	if delay, err := time.ParseDuration(value); err == nil {
		return delay
	}
	return Forever
}
