package diagnosis

import (
	"slices"
	"strings"

	"github.com/purecuda/purecuda/internal/native/search"
	"github.com/purecuda/purecuda/platforms"
)

// brokenInUse lists the faults whose cause the files do not show, so that it may lie in the environment.
var brokenInUse = []ID{
	LibraryCrashed, LibraryHung, LibraryFailed, LibraryRefused, SymbolMissing, DependencyVersion, WrongResult,
	InitFailed, JITMissing, PTXTooNew, MPSUnavailable, NVRTCBuiltinsMissing, NVRTCArch,
}

// addGuesses proposes every small change of the environment that could bear on a fault.
func addGuesses(f *Facts, out Finding) Finding {
	lib := libraryOf(f, out)
	if out.ID == lib.Fault {
		out = guessOtherImporter(f, lib, out)
	}
	if !slices.Contains(brokenInUse, out.ID) && !slices.Contains(brokenInUse, out.general) {
		return out
	}
	if out.ID == LibraryRefused && f.Machine.OS == "linux" {
		out = guessLoadAtStart(f, lib, out)
	}
	for _, entry := range entries(f, preloadVariable) {
		out = out.guess("do without one preloaded library", dropEntries(f, preloadVariable, func(other string) bool { return other == entry })...)
	}
	for _, name := range []string{"CUDA_INJECTION64_PATH", "CUDA_MPS_PIPE_DIRECTORY", overrideVariable(f, lib, lib.Path)} {
		if _, set := f.Machine.Env[name]; set {
			out = out.guess("do without this variable", unsetVariable(name))
		}
	}
	files := append(filesOf(lib.Imports), lib.Path)
	for _, file := range files {
		variables, drop := dropFolders(f, file)
		out = out.guessBecause(suspects(f, files, folder(f, file)),
			"take a folder out of "+variables+", so that another copy is loaded", drop...)
	}
	if entry, ok := platforms.Lookup(lib.Name); ok {
		for _, a := range lib.Search {
			if a.Unreached && a.Fault == "" && a.Real != lib.Real {
				out = out.guess("use another copy, which is installed", setVariable(overrideName(entry), a.Path))
			}
		}
	}
	return out
}

// suspects is the evidence that goes with leaving out a folder: the files that came from there.
func suspects(f *Facts, files []string, dir string) []string {
	var inFolder []string
	for _, file := range files {
		if samePath(f, folder(f, file), dir) && !slices.Contains(inFolder, fileName(file)) {
			inFolder = append(inFolder, fileName(file))
		}
	}
	return []string{"the fault goes without these files of " + dir + ": " + strings.Join(inFolder, ", ")}
}

// guessOtherImporter is for a fault below an import, which another copy of that import may not have.
func guessOtherImporter(f *Facts, lib Library, out Finding) Finding {
	chain := lib.faultChain()
	for _, node := range slices.Backward(chain[min(1, len(chain)):]) {
		if node.Path == "" {
			continue
		}
		evidence := []string{"another copy serves in place of " + node.Path}
		variables, drop := dropFolders(f, node.Path)
		out = out.guessBecause(evidence, "take a folder out of "+variables+", so that another copy is loaded", drop...)
		if !onWindows(f) {
			out = out.guessBecause(evidence, "set that import aside, so that another copy is loaded",
				setAside(node.Path))
		}
	}
	return out
}

// libraryOf returns the library that a finding is about.
func libraryOf(f *Facts, out Finding) Library {
	if f.Subject == "" && slices.Contains([]string{AreaDriver, AreaKernel, AreaGPU}, out.Area) {
		return f.Library(DriverName)
	}
	return f.Library(out.Area)
}

func overrideName(entry platforms.Library) string {
	return search.Variable(entry.Name())
}

// guessLoadAtStart covers what glibc allows a program only as it starts.
func guessLoadAtStart(f *Facts, lib Library, out Finding) Finding {
	const tunables = "GLIBC_TUNABLES"
	switch lib.Reason {
	case search.AddressLimit:
		return out // loading it sooner may pass a trial, but only moves the shortage to later
	case search.StaticTLS:
		out = out.guess("have glibc reserve more thread-local storage", putFirst(f, tunables, "glibc.rtld.optional_static_tls=262144"))
	case search.ExecStack:
		out = out.guess("let programs start with an executable stack", putFirst(f, tunables, "glibc.rtld.execstack=2"))
	}
	i := slices.IndexFunc(lib.Search, func(a Attempt) bool { return a.Fault == LibraryRefused })
	if i < 0 {
		return out
	}
	return out.guess("have it loaded as the program starts", putFirst(f, preloadVariable, lib.Search[i].Path))
}

// filesOf returns the paths in a tree of imports, deepest first.
func filesOf(node *Import) []string {
	if node == nil {
		return nil
	}
	var files []string
	for i := range node.Imports {
		files = append(files, filesOf(&node.Imports[i])...)
	}
	if node.Path != "" {
		files = append(files, node.Path)
	}
	return files
}
