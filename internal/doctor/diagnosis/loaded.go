package diagnosis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/purecuda/purecuda/internal/native/binfile"
	"github.com/purecuda/purecuda/internal/native/plugins"
	"github.com/purecuda/purecuda/internal/native/search"
	"github.com/purecuda/purecuda/platforms"
)

// These rules are for a library that loads, and may yet fail at its first call.

// missingParts names the files that the library, or one of its imports, must open at run time and cannot.
func missingParts(f *Facts, lib Library) []Finding {
	compiled := func(s Step) bool { return s.Library == lib.Name && s.Stage == StageCompile && s.State == Passed }
	if lib.Imports == nil || slices.ContainsFunc(f.Steps, compiled) {
		return nil
	}
	var names, evidence []string
	var part Import
	for _, late := range lib.Imports.Imports {
		if chain := brokenChain(&late); late.Essential && chain != nil {
			names, evidence, part = append(names, late.Name), append(evidence, chainLine(chain)), late
		}
	}
	if names == nil {
		return nil
	}
	owner := Library{Name: part.Other, Path: part.Other, Loaded: true}
	if part.Reason != search.PartMissing {
		owner = lib
	}
	id := DependencyMissing
	entry, _ := platforms.LookupFile(fileName(owner.Path))
	if entry.Name() == nvrtcName {
		id = NVRTCBuiltinsMissing
	}
	out := found(id, areaOf(f, lib), "%s is incomplete: its calls will fail without a working %s", owner.Path, strings.Join(names, ", ")).
		because(evidence...)
	if len(brokenChain(&part)) > 1 {
		return one(dependencyCure(f, Library{Imports: &part, Cure: "install what that part needs"}, out))
	}
	out = out.because("the parts must be of its release, and lie in its folder")
	// For an earlier release of one of NVIDIA's libraries, the current one is no cure.
	if plugins.Essentials(fileName(owner.Path)) != nil || !entry.IsToolkit() && part.Reason == search.PartMissing {
		return one(out.cure("copy them there from the package that it came in"))
	}
	return one(installLibrary(f, owner, out))
}

// absentDelayed notes the DLLs that the library loads only when it first calls them, and that are nowhere.
func absentDelayed(f *Facts, lib Library) []Finding {
	if lib.Imports == nil || !onWindows(f) || f.Subject == "" {
		return nil
	}
	var names []string
	for _, node := range lib.Imports.Imports {
		if !node.Late && isAbsent(node.Reason) {
			names = append(names, node.Name)
		}
	}
	if names == nil {
		return nil
	}
	return one(found(DependencyMissing, areaOf(f, lib), "any call that needs %s will fail",
		strings.Join(names, " or ")).
		because("it is delay-loaded, and was not found").as(Info).
		cureIf("you need those calls", "put it beside the program"))
}

// chainLine describes the fault at the end of a chain of imports.
func chainLine(chain []Import) string {
	first, last := chain[0], chain[len(chain)-1]
	return cmp.Or(first.Path, first.Name) + when(len(chain) > 1, " needs %s", last.Name) + ": " + last.Message
}

// imported returns the nodes of a tree that are loaded with its root.
func imported(node *Import) []Import {
	if node == nil {
		return nil
	}
	nodes := []Import{*node}
	for i := range node.Imports {
		if !node.Imports[i].Late {
			nodes = append(nodes, imported(&node.Imports[i])...)
		}
	}
	return nodes
}

// oldRuntime finds a Visual C++ runtime that has every symbol, and still crashes under a later compiler's code.
func oldRuntime(f *Facts, lib Library) []Finding {
	for _, node := range imported(lib.Imports) {
		if node.Reason == search.RuntimeTooOld {
			out := found(DependencyVersion, areaOf(f, lib), "the Visual C++ runtime %s is too old: %s", node.Path, node.Message).
				because(libraryLine(lib), "such a pair loads, and then crashes in std::mutex or _Mtx_lock")
			return one(runtimeCure(f, node.Path, out))
		}
	}
	return nil
}

// twoOpenMPRuntimes warns of runtimes that each start their own threads, and that may abort on meeting the other.
func twoOpenMPRuntimes(f *Facts, lib Library) []Finding {
	var paths []string
	for _, node := range imported(lib.Imports) {
		// Wheels give their copies names such as libgomp-a34b3233.so.1.
		stem, _, renamed := strings.Cut(fileName(node.Name), "-")
		isOpenMP := binfile.RuntimeOf(node.Name) == binfile.OpenMP || renamed && binfile.RuntimeOf(stem+".so") == binfile.OpenMP
		if isOpenMP && node.Path != "" && !slices.Contains(paths, node.Path) {
			paths = append(paths, node.Path)
		}
	}
	if len(paths) < 2 {
		return nil
	}
	return one(found(LibrariesMixed, areaOf(f, lib), "%s brings in %d OpenMP runtimes, which may abort, hang or slow each other", lib.Path, len(paths)).
		because(paths...).cure("use builds of these libraries that share one OpenMP runtime").as(Warning))
}

// shadowed says that the library has further copies, and which one won.
func shadowed(f *Facts, lib Library) []Finding {
	i := slices.IndexFunc(lib.Search, func(a Attempt) bool { return a.Path == lib.Path && a.Fault == "" })
	if f.Subject == "" || i < 0 {
		return nil
	}
	winner := lib.Search[i]
	var others []Attempt
	for _, a := range lib.Search {
		sameBuild := a.Size == winner.Size && a.Version == winner.Version
		if a.Unreached && a.Fault == "" && strings.EqualFold(fileName(a.Path), fileName(winner.Path)) && !sameBuild {
			others = append(others, a)
		}
	}
	if others == nil {
		return nil
	}
	describe := func(a Attempt) string { return a.Path + when(a.Version != "", " (%s)", a.Version) }
	out := found(LibraryShadowed, areaOf(f, lib), "there are %d different copies, and %s won", len(others)+1, describe(winner)).as(Info)
	for _, a := range others {
		out = out.because("not used: " + describe(a))
	}
	// Windows ships libraries that programs also bring, and looks in System32 before PATH.
	// Stray copies of the Visual C++ runtime, however, are on every PATH.
	isRuntime := binfile.RuntimeOf(fileName(winner.Path)) != binfile.NoRuntime
	if onWindows(f) && isSystemFolder(f, folder(f, winner.Path)) && !isRuntime && others[0].Step == search.StepSystem {
		out = out.because("Windows looks in System32 before it looks on PATH").as(Warning)
	}
	if winner.Step == search.StepLoaded || winner.Step == search.StepSource {
		return one(out) // these come before any variable
	}
	return one(out.change("to use the other copy, name its folder in PURECUDA_PATH", putFirst(f, "PURECUDA_PATH", folder(f, others[0].Path))))
}
