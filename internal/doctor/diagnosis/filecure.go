package diagnosis

import (
	"maps"
	"slices"
	"strings"

	"github.com/purecuda/purecuda/internal/native/search"
	"github.com/purecuda/purecuda/platforms"
)

// overrideVariable returns the variable that chose path, or that names the file for which lib failed.
func overrideVariable(f *Facts, lib Library, path string) string {
	name := lib.Name
	if faulty, ok := lib.faultyImport(); ok {
		name = faulty.Name
	}
	request, _ := search.Parse(platformOf(f), name) // a bad name has no variable
	if _, set := f.Machine.Env[request.Variable]; set && lib.Fault == OverrideInvalid {
		return request.Variable
	}
	for _, variable := range slices.Sorted(maps.Keys(f.Machine.Env)) {
		if strings.HasPrefix(variable, "PURECUDA_LIB_") && path != "" && f.Machine.Env[variable] == path {
			return variable
		}
	}
	return ""
}

// fileCure adds the cure for a bad file.
func fileCure(f *Facts, lib Library, bad Attempt, out Finding) Finding {
	if variable := overrideVariable(f, lib, bad.Path); variable != "" {
		return out.change("point the variable at a library that loads, or unset it", unsetVariable(variable))
	}
	if cured, ok := reasonCure(f, lib, bad, out); ok {
		return cured
	}
	healed := lib.Fault == "" && bad.Path != lib.Path
	switch bad.Fault {
	case CompatMismatch:
		return compatCure(f, bad.Path, out)
	case DriverVersionMismatch:
		if healed { // a matching copy exists, so this one is only left over
			return avoidFile(f, lib, bad, out)
		}
		return mismatchCure(f, bad.Path, bad.Version, out)
	case WSLLinuxDriver:
		return wslCure(f, out)
	case DriverStub:
		return avoidFile(f, lib, bad, out)
	case NoKernelImage:
		return installLibrary(f, lib, out)
	case DriverTooOld:
		entry, _ := platforms.LookupFile(fileName(bad.Path))
		need := platforms.CUDAVersion(1000 * entry.Major(fileName(bad.Path)))
		out = installLibrary(f, lib, out)
		if !gpuTakes(f, need) {
			return out
		}
		return out.orCure(onHost(f)+"install a newer NVIDIA driver", installDriverFrom(f, need.MinDriver())...)
	case LibraryNoExec:
		return out.cure("move the library to another file system, or let this one hold code",
			sudoHere(f, `mount -o remount,exec "$(findmnt -no TARGET -T `+quote(f, folder(f, bad.Path))+`)"`))
	case DependencyMissing, DependencyVersion:
		if healed {
			return avoidFile(f, lib, bad, out)
		}
		return dependencyCure(f, lib, out)
	case LibrariesMixed:
		if variable, drop := dropFolders(f, bad.Path); drop != nil && healed {
			return out.change("keep the libraries of one install together: take this folder out of "+variable, drop...)
		}
		return installLibrary(f, lib, out)
	case LibraryCorrupt, LibraryWrongArch, SymbolMissing:
		if healed || lib.Name == DriverName {
			out = avoidFile(f, lib, bad, out)
		}
		if healed {
			return out
		}
		return installLibrary(f, lib, out)
	}
	return loaderCure(f, lib, out)
}

// avoidFile gets a file out of the way of the system's loader, with those of the same fault that would take its place.
func avoidFile(f *Facts, lib Library, bad Attempt, out Finding) Finding {
	if bad.Path == "" {
		return out.cure("remove the file that is in the way")
	}
	if bad.Step == search.StepSource {
		return out.cure("get a build of the program whose bundle fits this machine")
	}
	preloaded := func(entry string) bool { return entry == bad.Path || entry == bad.Real }
	if drop := dropEntries(f, preloadVariable, preloaded); drop != nil {
		return out.change("take it out of LD_PRELOAD", drop...)
	}
	var paths []string
	var remove []Edit
	for i, a := range append([]Attempt{bad}, lib.Search...) {
		onlyOurs := a.Step == search.StepKnown || a.Step == search.StepSource // the system's loader does not look there
		if i > 0 && (!a.faulty() || a.Fault != bad.Fault || onlyOurs || a.OtherCPU || a.Path == lib.Path) {
			continue
		}
		// If only the link went, ldconfig would make it again.
		file := a.Path
		if a.Version != "" && strings.HasSuffix(a.Real, ".so."+a.Version) {
			file = a.Real
		}
		if paths = append(paths, a.Path); !slices.Contains(remove, setAside(file)) {
			remove = append(remove, setAside(file))
		}
	}
	variable, drop := dropFolders(f, paths...)
	switch {
	case drop == nil:
		return out.change("set the file aside", remove...)
	case bad.Fault == LibraryCorrupt: // the folder may well hold good libraries too
		return out.change("set the file aside", remove...).orChange("take its folder out of "+variable, drop...)
	}
	return out.change("take its folder out of "+variable, drop...).orChange("set the file aside", remove...)
}

// noCureInFormat1 is what reports that the first release saved hold in place of an empty cure.
const noCureInFormat1 = "run `cudadoctor library` on it"

// loaderCure passes on the loader's advice. It may hold text from the machine,
// and then goes with the evidence, which nobody pastes into a shell.
func loaderCure(f *Facts, lib Library, out Finding) Finding {
	switch {
	case lib.Cure == "" || lib.Cure == noCureInFormat1 && f.Subject != "":
		return out.install("install the library again, in a build for this system")
	case strings.ContainsAny(lib.Cure, "$`;|&<>()"):
		return out.because("next step: " + lib.Cure).cure("take the next step that the evidence names")
	}
	return out.with(cure{advice: lib.Cure, remedy: lib.remedy()})
}

// remedy returns the kind of the loader's advice.
func (l Library) remedy() search.Remedy {
	switch {
	case l.Fault == LibraryMissing:
		return search.RemedyForLibrary(l.Reason, l.Name)
	case l.Reason == "" && (l.Fault == DependencyMissing || l.Fault == DependencyVersion):
		return search.SetVariable // the first release recorded no reason, and this was its advice
	}
	return search.RemedyForImport(l.Reason, l.culpritName())
}
