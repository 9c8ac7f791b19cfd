package diagnosis

import (
	"slices"

	"github.com/purecuda/purecuda/internal/native/search"
)

// These rules are for a library that a bundle holds. Its files lie in a cache that the program fills again,
// so moving or installing them cures nothing.

const getUndamagedProgram = "get an undamaged copy of the program and its bundle"

// stepBundle is the step that package bundle gives to its own notes in a search's trail.
const stepBundle = "bundle"

// failedToExtract reports whether an attempt is a bundle's own note that it could not unpack its files to a place.
func (a Attempt) failedToExtract() bool {
	return a.Step == stepBundle && slices.Contains([]ID{LibraryCorrupt, CacheUnusable, LibraryNoExec}, a.Fault)
}

// unextracted explains a bundled library that reached no folder. It is a warning if the machine's copy loaded instead.
func unextracted(f *Facts, lib Library) []Finding {
	out := found(BundleUnusable, areaOf(f, lib), "the bundled library %s cannot be extracted", lib.Name)
	damaged := false
	for _, a := range lib.Search {
		switch {
		case a.failedToExtract() && a.Fault == LibraryCorrupt:
			out, damaged = out.because(a.Message), true // the path is only where it would have gone
		case a.failedToExtract():
			out = out.because(a.line())
		case a.Step == search.StepSource && a.Exists:
			return nil // a later place took it
		}
	}
	if len(out.Evidence) == 0 {
		return nil
	}
	if lib.Fault == "" {
		out = out.because("used instead: " + lib.Path).as(Warning)
	}
	if damaged {
		out.Summary = "the bundle that holds " + lib.Name + " is damaged"
		return one(out.cure(getUndamagedProgram))
	}
	return one(otherCache(f, out))
}

// conflictCure is for a bundled import whose name the file loaded had already taken in the process.
func conflictCure(f *Facts, loaded string, out Finding) Finding {
	drop := dropEntries(f, preloadVariable, func(entry string) bool { return fileName(entry) == fileName(loaded) })
	return out.change("take the other copy out of LD_PRELOAD", drop...).
		orCure("have the program load the bundled library before whatever loads the other copy").
		orCure("pack the bundle again, with that import named in --private")
}
