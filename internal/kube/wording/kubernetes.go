package wording

// What the API server says.
const (
	NotAllowed           Phrase = `" cannot `
	UnroutedPath         Phrase = "404 page not found"
	UnservedKind         Phrase = "could not find the requested resource"
	WebhookDown          Phrase = "failed calling webhook"
	UnknownField         Phrase = "unknown field "
	InvalidValue         Phrase = "Invalid value: "
	QuotaExceeded        Phrase = "exceeded quota"
	Modified             Phrase = "the object has been modified"
	NoResize             Phrase = "must support resize"
	NotFound             Phrase = `"NAME" not found`
	NoSuchClass          Phrase = "with name NAME was found"
	NamespaceTerminating Phrase = "in namespace NAME because it is being terminated"
	ExcludedField        Phrase = "may not be specified when"
	SecondOfOneOf        Phrase = "may not specify more than"
)

// What the controller manager says.
const StorageClassNotFound Phrase = `storageclass.storage.k8s.io "NAME" not found`
