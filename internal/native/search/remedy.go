package search

import "strings"

// A Remedy is the kind of a next step, by which the doctor chooses among cures without reading their words.
// It follows from the reason and a name, since a saved report holds those.
type Remedy int

const (
	// OtherRemedy is any step that is not one of those below.
	OtherRemedy Remedy = iota
	// Install brings a missing or bad file onto the machine.
	Install
	// SetVariable has the user name a file or its folder in a variable, perhaps after installing it.
	SetVariable
)

// RemedyForLibrary returns the kind of the next step for a library that was searched for by name, was not found, and is not in the catalogue.
func RemedyForLibrary(reason Reason, name string) Remedy {
	if reason == OtherVersion && isLinkName(name) {
		return OtherRemedy
	}
	return SetVariable
}

// RemedyForImport is [RemedyForLibrary] for an import. It is OtherRemedy if a bad file was found.
func RemedyForImport(reason Reason, name string) Remedy {
	switch runtime, remedy := runtimeAdvice(name); {
	case reason == ImportNotSearched || reason == ImportUnnamed || reason == OnlyInWorkingDir:
		return SetVariable
	case reason != ImportMissing && reason != ImportOtherVersion:
		return OtherRemedy
	case runtime != "":
		return remedy
	case reason == ImportOtherVersion:
		return Install
	}
	return SetVariable
}

// isLinkName reports whether a file name lacks its version, as the one for the linker does.
func isLinkName(name string) bool { return strings.HasSuffix(name, ".so") }
