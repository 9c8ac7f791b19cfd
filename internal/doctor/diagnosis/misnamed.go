package diagnosis

import (
	"slices"

	"github.com/purecuda/purecuda/internal/native/search"
)

func init() { refine(misnamed, LibraryMissing) }

// misnamed explains a library that may be there after all: under a similar name, or in a folder that is closed.
func misnamed(f *Facts, out Finding) Finding {
	lib := f.Library(out.Area)
	var first []cure
	for _, file := range lib.Similar {
		out = out.because("a library of a similar name: " + file)
		first = []cure{{condition: "that is the library", advice: "ask for it by its exact file name or its path"}}
	}
	closed := func(a Attempt) bool { return a.Reason == search.FolderForbidden && a.Step != search.StepKnown }
	if i := slices.IndexFunc(lib.Search, closed); i >= 0 {
		out = out.because(lib.Search[i].line())
		first = append(first, cure{condition: "it lies in that folder", advice: "let this user enter it and those above it"})
	}
	out.cures = append(first, out.cures...)
	return out
}
