package diagnosis

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/purecuda/purecuda/internal/native/binfile"
	"github.com/purecuda/purecuda/internal/native/catalogue"
	"github.com/purecuda/purecuda/internal/native/search"
	"github.com/purecuda/purecuda/platforms"
)

// reasonCure adds the cure for a fault whose id alone would suggest the wrong one. It reports whether there is one.
func reasonCure(f *Facts, lib Library, bad Attempt, out Finding) (Finding, bool) {
	// The fault may be that of an import, several links down.
	file := bad.Path
	if chain := lib.faultChain(); len(chain) > 1 && chain[0].Path == bad.Path {
		file = chain[len(chain)-1].Path
	}
	if bad.Reason == search.FlattenedLink || bad.Reason == search.LinkMissing {
		return relink(f, lib, file, bad.Other, out), true
	}
	if slices.Contains([]search.Reason{search.NameTaken, search.LoadedLacks, search.LoadedTooOld}, bad.Reason) {
		return conflictCure(f, bad.Other, out), true
	}
	if lib.Fault == "" {
		return out, false // another copy was loaded, so this one need only get out of the way
	}
	switch bad.Reason {
	case search.NeedsNewerLibc:
		return out.cure("use a build for this system or an older one, or build it here"), true
	case search.DebugRuntime:
		return out.cure("build it for release, with /MD and not /MDd, or get a release build"), true
	case search.NeedsNewerCPU, search.IllegalInstruction:
		return out.cure(buildForCPU), true
	case search.Malformed:
		return out.cure("build it again, or get an undamaged copy"), true
	case search.UndefinedSymbol:
		if f.InSystemFolder(file) { // a distribution links its libraries fully, unless their host is to supply the rest
			return out.cureIf(isPlugin, letHostLoad).otherwise("bring it and its imports to the same release"), true
		}
		return out.cure("link it again with the code that has the symbol: -Wl,-z,defs makes the linker check").
			orCureIf(isPlugin, letHostLoad).
			orCureIf("the symbol belongs to a later version of an import", "use that version"), true
	case search.NotLinked:
		return out.guess("have the library that has the symbol loaded as the program starts",
			putFirst(f, preloadVariable, bad.Other)).
			orCure("link it again with that library: -Wl,-z,defs makes the linker check").
			orCure("have the program open that library first, and call MakeGlobal on it"), true
	case search.NeedsHost, search.OtherLinkage, search.OtherCXXLibrary, search.OtherSignature, search.RetiredSymbol,
		search.PrivateSymbol, search.Instrumented, search.OtherLibc, search.NewerHeaders, search.LikeAnImports,
		search.ImportForbidden:
		return loaderCure(f, lib, out), true
	case search.ImportUnfit:
		// A stub of one of NVIDIA's libraries often lies there, and says nothing of how to get the real one.
		if _, catalogued := platforms.LookupFile(lib.culpritName()); !catalogued {
			return loaderCure(f, lib, out), true
		}
	case search.ImportRenamed:
		link := folder(f, bad.Other) + "/" + lib.culpritName()
		return out.change("give it that name too", makeLink(link, fileName(bad.Other))).
			orCure("get a build for this distribution"), true
	case search.ImportByPath:
		return byPathCure(f, lib, out), true
	case search.StaticTLS:
		return out.change("have it loaded as the program starts", putFirst(f, preloadVariable, bad.Path)).
			orCure("build it without -ftls-model=initial-exec"), true
	case search.AddressLimit:
		return out.with(addressLimitCure), true
	case search.Sanitizer:
		out = out.cure("use a build without -fsanitize")
		if bad.Other != "" {
			out = out.orChange("have the runtime loaded as the program starts", putFirst(f, preloadVariable, bad.Other))
		}
		return out, true
	case search.RuntimeTooOld:
		return runtimeCure(f, file, out), true
	case search.ImportTooOld, search.ImportTooNew:
		if bad.Reason == search.ImportTooNew && bad.Other == "" {
			return out.cureByVariable("use a build made for this system, or get the release of that import that it was built " +
				"with and name its folder in PURECUDA_PATH"), true
		}
		return newerImportCure(f, file, bad.Other, out), true
	}
	return out, false
}

const isPlugin, letHostLoad = "it is a plug-in", "let its host load it, or open the host first and call MakeGlobal on that"

const buildForCPU = "use a build for this CPU, or build it on this machine, without flags for a later one such as -march or /arch"

// relink makes a link again, and with it the others that the same copy or archive has spoilt.
func relink(f *Facts, lib Library, link, target string, out Finding) Finding {
	lost := []Attempt{{Path: link, Why: Why{Other: target}}}
	for _, a := range lib.Search {
		// Such an import was passed over. A library's own fault may be that of an import.
		if a.Instead != "" && a.Path != link && (a.Reason == search.FlattenedLink || a.Reason == search.LinkMissing) {
			lost = append(lost, a)
		}
	}
	var edits []Edit
	for _, a := range lost {
		edit := makeLink(a.Path, a.Other)
		if samePath(f, folder(f, a.Path), folder(f, a.Other)) {
			edit.Value = fileName(a.Other)
		} else if onWindows(f) {
			return out.cure("copy the file that it names over it")
		}
		edits = append(edits, edit)
	}
	return out.change("make the link"+when(len(edits) > 1, "s")+" again", edits...)
}

// byPathCure is for an import that names the place where a file lay on the builder's machine.
func byPathCure(f *Facts, lib Library, out Finding) Finding {
	if chain := lib.faultChain(); len(chain) > 1 {
		name, importer := chain[len(chain)-1].Name, chain[len(chain)-2].Path
		out = out.cure("have it import the bare file name, which is then searched for",
			"patchelf --replace-needed "+quote(f, name)+" "+quote(f, fileName(name))+" "+quote(f, importer))
	}
	return out.orCure("link it again with -L and -l, or give the import a SONAME first")
}

// newerImportCure is for an import that lacks something. Better is a copy that has it, or "".
func newerImportCure(f *Facts, old, better string, out Finding) Finding {
	if better != "" {
		variables, drop := dropFolders(f, old)
		out = out.change("take the folder of the older copy out of "+variables, drop...)
		out = out.guess("name the folder of the newer copy in PURECUDA_PATH", putFirst(f, "PURECUDA_PATH", folder(f, better)))
		if drop := dropEntries(f, preloadVariable, func(entry string) bool { return path.Base(entry) == fileName(old) }); drop != nil {
			out = out.change("take the older copy out of LD_PRELOAD", drop...)
		}
		return out.orCure("have the program load the newer copy before anything that needs the older")
	}
	if binfile.RuntimeOf(fileName(old)) == binfile.VisualC {
		return runtimeCure(f, old, out)
	}
	return out.cureByVariable("use a build made for this system, or get a newer copy of that import and name its folder in PURECUDA_PATH")
}

func installVisualC(f *Facts, year string) string {
	architecture := map[string]string{"amd64": "x64", "arm64": "arm64", "386": "x86"}[f.Machine.Arch]
	return "winget install Microsoft.VCRedist." + year + "." + architecture
}

// runtimeCure brings a newer Visual C++ runtime in place of the file old, which may be "".
func runtimeCure(f *Facts, old string, out Finding) Finding {
	install := installVisualC(f, "2015+")
	switch {
	case old == "":
		return out.install("install the Microsoft Visual C++ runtime", install)
	case isSystemFolder(f, folder(f, old)):
		return out.install("install the current Microsoft Visual C++ runtime", install)
	}
	return out.install("install the current Microsoft Visual C++ runtime, which is then used in place of that copy", install).
		orCure("ship a runtime that is as new as the compiler")
}

// dependencyCure is for an import that is absent, or there only in another version.
func dependencyCure(f *Facts, lib Library, out Finding) Finding {
	last, ok := lib.faultyImport()
	if !ok {
		return loaderCure(f, lib, out)
	}
	entry, _ := platforms.LookupFile(last.Name)
	current := slices.ContainsFunc(entry.FileNames(platformOf(f), 0), func(name string) bool { return strings.EqualFold(name, last.Name) })
	switch year := binfile.VisualCYear(last.Name); {
	case entry.IsDriver() && f.Subject != "":
		return out.with(checkMachine)
	case current:
		if cured, ok := installEntry(f, entry, cmp.Or(platforms.CUDAVersion(1000*entry.Major(last.Name)), bestCUDA(f)), out); ok {
			return cured
		}
	case entry.IsToolkit():
		return olderReleaseCure(entry, last.Name, out)
	case year == "2015+":
		return runtimeCure(f, last.Path, out)
	case year != "":
		return out.install("install the runtime of Visual C++ "+year+", since no later one has this file",
			installVisualC(f, year))
	}
	out = loaderCure(f, lib, out)
	if last.Path != "" {
		return out
	}
	return packageSearch(f, out, append([]string{last.Name}, lib.otherAbsentImports()...)...)
}

// packageSearch adds the commands that ask the distribution which packages hold some files.
func packageSearch(f *Facts, out Finding, files ...string) Finding {
	const most = 8
	var commands []string
	for _, file := range files[:min(len(files), most)] {
		commands = append(commands, findPackage(f, file)...)
	}
	switch {
	case commands == nil:
		return out
	case len(files) > 1:
		return out.cure("these name the packages that hold the missing files", commands...)
	}
	return out.cure("this names the package that holds the missing file", commands...)
}

// otherAbsentImports names the imports that were not found either, besides the one in the verdict.
func (l Library) otherAbsentImports() []string {
	culprit := l.culpritName()
	var names []string
	for _, node := range imported(l.Imports) {
		if node.Fault != "" && isAbsent(node.Reason) && node.Name != culprit && !slices.Contains(names, node.Name) {
			names = append(names, node.Name)
		}
	}
	return names
}

// olderReleaseCure is for an import of one of NVIDIA's libraries from a release that the catalogue does not cover.
func olderReleaseCure(entry platforms.Library, file string, out Finding) Finding {
	if entry.Name() == "cudnn" && (strings.HasSuffix(file, ".so.8") || strings.HasSuffix(file, "_8.dll")) {
		return out.install("install cuDNN 8, since cuDNN 9 does not stand in for it",
			`pip install "nvidia-cudnn-cu12==8.*"`).
			orCure("get a build of the library for cuDNN 9")
	}
	if wheel := catalogue.Lookup(entry.Name()).WheelForCUDA11(file); wheel != "" {
		out = out.install("install "+entry.Title()+" for CUDA 11, which can stand beside later releases", "pip install "+wheel)
	} else {
		out = out.install("install the release of " + entry.Title() + " that has this very file, since no other stands in for it")
	}
	return out.orCure("get a build of the library for a current CUDA, such as 12")
}

// ignoredVariables explains a missing file in a program that no variable can help.
func ignoredVariables(f *Facts, out Finding) Finding {
	out.Summary += "; this program is set-user-ID or has file capabilities, so PURECUDA_PATH, LD_LIBRARY_PATH and their like are ignored"
	out = out.because("whoever starts such a program must not be able to choose the code that it runs")
	if f.Machine.OS == "linux" && familyOf(f.Machine.Distro).hasLoaderCache() {
		out = out.cure("list the folder of the missing file for the system's loader",
			"echo FOLDER | "+sudoHere(f, "tee /etc/ld.so.conf.d/NAME.conf"), sudoHere(f, "ldconfig"))
	}
	return out.orCure("have the program open it by its full path, or carry it in a bundle")
}
