package wording

import "strings"

// What the API server says.
const (
	NotAllowed           Phrase = `" cannot `
	UnroutedPath         Phrase = "404 page not found"
	UnservedKind         Phrase = "could not find the requested resource"
	InternalError        Phrase = "Internal error occurred: "
	WebhookDown          Phrase = "failed calling webhook"
	UnknownField         Phrase = "unknown field "
	InvalidValue         Phrase = "Invalid value: "
	QuotaExceeded        Phrase = "exceeded quota"
	Modified             Phrase = "the object has been modified"
	NoResize             Phrase = "must support resize"
	NotFound             Phrase = `"NAME" not found`
	AnyNotFound          Phrase = `" not found`
	noSuchClass          Phrase = "with name NAME was found"
	namespaceTerminating Phrase = "in namespace NAME because it is being terminated"
	ExcludedField        Phrase = "may not be specified when"
	SecondOfOneOf        Phrase = "may not specify more than"
)

// What the controller manager says.
const StorageClassNotFound Phrase = `storageclass.storage.k8s.io "NAME" not found`

// SaysMissing reports whether a refusal is about a missing object of that kind and name.
func SaysMissing(refusal, kind, name string) bool {
	return mentions(refusal, NotFound, kind, name) || mentions(refusal, noSuchClass, kind, name)
}

// SaysTerminating reports whether a refusal is about a namespace that is being deleted, and kind and name are its own.
func SaysTerminating(refusal, kind, name string) bool {
	return mentions(refusal, namespaceTerminating, kind, name)
}

func mentions(refusal string, phrase Phrase, kind, name string) bool {
	refusal = strings.ToLower(refusal)
	return phrase.About(strings.ToLower(name)).In(refusal) && strings.Contains(refusal, strings.ToLower(kind))
}
