package cdisim

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const knobPrefix = "sandbox.virtgo.kubevirt/"

// Annotations that steer the simulator. They go on a claim, or on a new DataVolume, which hands them to its claim.
const (
	// Behavior holds the words below. An import also finds them in its URL.
	Behavior = knobPrefix + "behavior"
	// Duration is how long a Slow transfer takes, and how long a Noisy one holds each state.
	Duration = knobPrefix + "duration"
	// UploadFaults lists what the next uploads meet, one each: an HTTP status, "cut" or "crash".
	UploadFaults = knobPrefix + "upload-faults"
	// UploadExpiry is the lifetime of the claim's upload tokens.
	UploadExpiry = knobPrefix + "token-lifetime"
	// UploadPatience is how long the proxy waits for the claim to be ready.
	UploadPatience = knobPrefix + "proxy-patience"
)

// Annotations in which the upload proxy records what it saw.
const (
	ReceivedBytes  = knobPrefix + "received-bytes"
	ReceivedCRC32C = knobPrefix + "received-crc32c"
	UploadAttempts = knobPrefix + "upload-attempts"
	UploadBearers  = knobPrefix + "upload-tokens"
)

// Words of the Behavior annotation.
const (
	Missing       = "missing"
	Flaky         = "flaky"
	Recurring     = "recurring"
	Corrupt       = "corrupt"
	TooLarge      = "too-large"
	Slow          = "slow"
	Stalled       = "stalled"
	Noisy         = "noisy"
	Unschedulable = "unschedulable"
	NoPull        = "no-pull"
	ResizeOffline = "resize-offline"
	ResizeError   = "resize-error"
)

// annSnapshotSource marks a direct-path clone whose request names a snapshot.
const annSnapshotSource = knobPrefix + "from-snapshot"

func behaves(claim *corev1.PersistentVolumeClaim, word string) bool {
	return strings.Contains(claim.Annotations[Behavior], word)
}

func durationKnob(claim *corev1.PersistentVolumeClaim, knob string, fallback time.Duration) time.Duration {
	if duration, err := time.ParseDuration(claim.Annotations[knob]); err == nil {
		return duration
	}
	return fallback
}
