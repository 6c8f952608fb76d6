package virt

import (
	"virtgo.kubevirt/internal/kube/wording"
)

// What CDI's controllers and importer say.
const (
	TooSmallForImage  wording.Phrase = "too small to contain image"
	LargerPVCRequired wording.Phrase = "A larger PVC is required"
	SmallerThanSource wording.Phrase = "smaller than the source"
	SizeDetectionPod  wording.Phrase = "/size-detection-"
	// CopiedEvent starts an event that CDI copied from its temporary PVC, and CopiedEventText precedes the original.
	CopiedEvent     wording.Phrase = "[prime-"
	CopiedEventText wording.Phrase = "] : "
)

// What CDI's upload proxy and server say.
const (
	UploadFinished wording.Phrase = "already finished"
	// NoUploadTarget is in the answers for a PVC that is missing, or was not made for an upload.
	NoUploadTarget wording.Phrase = "PVC"
	UploadTooLarge wording.Phrase = "larger than the reported available storage"
)
