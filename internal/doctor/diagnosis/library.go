package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/purecuda/purecuda/internal/native/search"
	"github.com/purecuda/purecuda/platforms"
)

func areaOf(f *Facts, lib Library) string {
	if lib.Name == DriverName && f.Subject == "" {
		return AreaDriver
	}
	return lib.Name
}

// libraryFindings covers every library but the driver in a diagnosis of CUDA.
func libraryFindings(f *Facts, lib Library) []Finding {
	step, failed := f.Failure(lib.Name)
	var out []Finding
	switch {
	case failed && step.died():
		out = append(oldRuntime(f, lib), died(f, lib, step))
	case lib.Fault == LibraryMissing && !lib.Required:
		return nil
	case lib.Fault != "":
		out = unextracted(f, lib)
		if out == nil {
			out = unloadable(f, lib)
		}
	case failed:
		out = trialFailed(f, lib, step)
	default:
		out = slices.Concat(missingParts(f, lib), absentDelayed(f, lib), twoOpenMPRuntimes(f, lib), shadowed(f, lib))
		for _, finding := range oldRuntime(f, lib) {
			out = append(out, finding.as(Warning))
		}
		if lib.Name == nvrtcName {
			out = append(out, nvrtcArch(f, lib)...)
		}
	}
	if !lib.Required {
		// The driver's own findings cover NVML, which is part of it, and a library
		// that nobody asked for matters little where CUDA cannot run.
		severity := Warning
		if lib.Name == nvmlName || noGPU(f) != nil && len(f.Devices) == 0 && lib.Fault != "" {
			severity = Info
		}
		if lib.Name == nvmlName && len(f.Devices) == 0 {
			return nil
		}
		for i := range out {
			out[i].Severity = severity
		}
	}
	if lib.Fault == "" && (lib.Required || lib.Name != nvmlName) {
		out = slices.Concat(out, unextracted(f, lib), passedOver(f, lib))
	}
	return out
}

func isBareFileName(name string) bool { return name == fileName(name) && libraryFile.MatchString(name) }

var checkMachine = cure{
	advice: "it comes with the NVIDIA driver, so check the whole machine", commands: []string{"cudadoctor diagnose"},
}

// searched sums up where a library is not.
func searched(f *Facts, lib Library) []string {
	var dirs, notes []string
	for _, a := range lib.Search {
		dir := folder(f, a.Path)
		if strings.HasSuffix(a.Path, "/ld.so.cache") {
			dir = a.Path
		}
		if a.Fault == LibraryMissing && dir != "" && dir != "." && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
		if a.Fault == LibraryMissing && a.Exists {
			notes = append(notes, a.Path+": "+a.Message)
		}
	}
	return append(notes, when(len(dirs) > 0, "looked in %s", strings.Join(dirs, ", ")))
}

func (a Attempt) faulty() bool { return a.Fault != "" && a.Fault != LibraryMissing && !a.Unreached }

func (a Attempt) line() string {
	if strings.HasPrefix(a.Message, a.Path) {
		return a.Message
	}
	return a.Path + ": " + a.Message
}

// unloadable turns the loader's failure into findings: its verdict, then each other kind of fault on the way.
func unloadable(f *Facts, lib Library) []Finding {
	id := lib.Fault
	main := found(id, areaOf(f, lib), "%s", lib.Cause)
	main.about = lib.culpritName()
	if len(lib.Search) == 1 && lib.Search[0].Step == search.StepGiven && f.Subject == "" {
		main.Summary = lib.Search[0].Path + ": " + lib.Cause
	}
	if f.Machine.Privileged && (id == LibraryMissing || isAbsent(lib.Reason)) {
		return one(ignoredVariables(f, main.because(searched(f, lib)...)))
	}
	if id == LibraryMissing {
		if entry, _ := platforms.Lookup(lib.Name); entry.IsDriver() && f.Subject != "" {
			// Whether to install anything depends on the GPU and the container.
			return one(main.because(searched(f, lib)...).with(checkMachine))
		}
		main = installLibrary(f, lib, main.because(searched(f, lib)...))
		if _, catalogued := platforms.LookupFile(lib.Name); !catalogued && isBareFileName(lib.Name) {
			main = packageSearch(f, main, lib.Name)
		}
		return one(main)
	}
	culprit := Attempt{Fault: id}
	var others []Finding
	for _, a := range lib.Search {
		switch {
		case !a.faulty():
		case a.Fault == id:
			if culprit.Path == "" || culprit.Why != lib.Why && a.Why == lib.Why {
				culprit = a
			}
			main = main.because(a.line())
		case !has(others, a.Fault):
			others = append(others, fileCure(f, lib, a, found(a.Fault, areaOf(f, lib), "%s", a.line()).because("found at step "+a.Step)))
		}
	}
	if chain := lib.faultChain(); len(chain) > 1 {
		names := make([]string, len(chain))
		for i, node := range chain {
			names[i] = node.Name
		}
		importer, absent := chain[len(chain)-2], lib.otherAbsentImports()
		main = main.because("imports: "+strings.Join(names, " -> "),
			when(isAbsent(lib.Reason) && importer.RunPath != nil,
				"%s was linked to look in %s", importer.Name, strings.Join(importer.RunPath, ", ")),
			when(absent != nil, "also not found: %s", strings.Join(absent, ", ")))
	}
	if len(main.Evidence) == 0 {
		main = main.because(lib.Cause)
	}
	return append(one(fileCure(f, lib, culprit, main)), others...)
}

// passedOver warns of the bad files that the loader went past, since other programs stop at them.
func passedOver(f *Facts, lib Library) []Finding {
	var out []Finding
	for _, a := range lib.Search {
		// A linker script is where it belongs: no program that runs asks for it.
		if !a.faulty() || a.Path == lib.Path && a.Fault != LibrariesMixed || a.Reason == search.LinkerScript {
			continue
		}
		if a.failedToExtract() { // no file lies there; see unextracted and cacheUnusable
			continue
		}
		if a.Step == search.StepSource && opensLate(lib, a.Path) {
			// No other file takes a plug-in's place. An application's report has a finding for each.
			if f.Application == nil {
				out = append(out, found(a.Fault, areaOf(f, lib), "a plug-in will not load: %s", a.line()).because(a.line()).as(Info))
			}
			continue
		}
		if a.OtherCPU && familyOf(f.Machine.Distro) != alpine { // people list lib32 beside lib64 on purpose
			continue
		}
		if i := slices.IndexFunc(out, func(w Finding) bool { return w.ID == a.Fault }); i >= 0 {
			out[i] = out[i].because(a.line())
			continue
		}
		warning := found(a.Fault, areaOf(f, lib), "%s was passed over, but other programs may trip on it", a.Path).
			because(a.line(), when(lib.Path != "", "used instead: %s", cmp.Or(a.Instead, lib.Path))).as(Warning)
		warning.about = fileName(a.Path)
		switch {
		case a.Reason == search.LinkMissing:
			warning.Summary = a.Path + " is missing or broken, so other programs will not find that import"
		case a.Path == lib.Path:
			warning = found(a.Fault, areaOf(f, lib), "%s loads, but with parts of another install", a.Path).because(a.line()).as(Warning)
		case a.Step == search.StepSource:
			warning.Summary = "the bundled " + fileName(a.Path) + " was passed over"
		case a.Step == search.StepKnown: // no other program looks there
			warning.Severity, warning.Summary = Info, a.Path+" was passed over"
		}
		out = append(out, fileCure(f, lib, a, warning))
	}
	return out
}

func opensLate(lib Library, file string) bool {
	return lib.Imports != nil && slices.ContainsFunc(lib.Imports.Imports, func(i Import) bool { return i.Late && i.Path == file })
}

// faultChain returns the path from the library to the import that its verdict names. Like the loader, it goes
// breadth first.
func (l Library) faultChain() []Import {
	if l.Imports == nil {
		return nil
	}
	for queue := [][]Import{{*l.Imports}}; len(queue) > 0 && l.Reason != ""; queue = queue[1:] {
		chain := queue[0]
		last := chain[len(chain)-1]
		if last.Fault != "" && last.Why == l.Why {
			return chain
		}
		for _, child := range last.Imports {
			if !child.Late {
				queue = append(queue, append(slices.Clip(chain), child))
			}
		}
	}
	return brokenChain(l.Imports)
}

// faultyImport returns the end of the faultChain, unless the fault is the library's own.
func (l Library) faultyImport() (_ Import, ok bool) {
	if chain := l.faultChain(); len(chain) > 1 {
		return chain[len(chain)-1], true
	}
	return Import{}, false
}

// culpritName names the import that is at fault, or else the symbol that the library itself lacks. It may be "".
func (l Library) culpritName() string {
	if faulty, ok := l.faultyImport(); ok {
		return faulty.Name
	}
	return l.Symbol
}

// brokenChain returns the path from the root to the first import that is at fault.
func brokenChain(node *Import) []Import {
	if node == nil {
		return nil
	}
	for i := range node.Imports {
		if chain := brokenChain(&node.Imports[i]); chain != nil && !node.Imports[i].Late {
			return append([]Import{*node}, chain...)
		}
	}
	if node.Fault != "" {
		return []Import{*node}
	}
	return nil
}

// lateFaults describes the files that are there for the library to open at run time, but would not load.
func lateFaults(lib Library) []string {
	if lib.Imports == nil {
		return nil
	}
	var lines []string
	for _, late := range lib.Imports.Imports {
		if chain := brokenChain(&late); late.Late && chain != nil {
			lines = append(lines, chainLine(chain))
		}
	}
	return lines
}

func died(f *Facts, lib Library, step Step) Finding {
	name := lib.Path
	where := "in " + step.Call
	if step.Stage == StageLoad {
		name, where = step.Call, "while it was being loaded"
		where += when(name == lib.Path && hasOwnImports(f, lib), " with its imports, any of which may be the cause")
	}
	if name == "" {
		name = lib.Name
	}
	var out Finding
	switch step.State {
	case Hung:
		out = found(LibraryHung, areaOf(f, lib), "%s hung %s", name, where).
			cureIf("the machine is only slow", "allow more time with --timeout")
	case Exited:
		out = found(LibraryCrashed, areaOf(f, lib), "%s ended the process %s (%s)", name, where, step.Message)
	default:
		out = found(LibraryCrashed, areaOf(f, lib), "%s crashed %s (%s)", name, where, step.Message)
	}
	preload := f.Machine.Env["LD_PRELOAD"]
	out = out.because(fmt.Sprintf("step %s: %s", step.Stage, step.Message), libraryLine(lib), when(preload != "", "LD_PRELOAD=%q", preload)).
		because(logLines(step.Log)...)
	if step.CPU != nil {
		out.Summary += ": it used an instruction that this CPU does not run"
		return out.because("the CPU is " + step.CPU.String()).cure(buildForCPU)
	}
	if preload != "" {
		out = out.change("do without the preloaded library", unsetVariable(preloadVariable))
	}
	out = crashUnderAddressLimit(f, out)
	switch {
	case lib.Name != DriverName && lib.Name != nvmlName:
		if step.Log != "" && (step.State == Exited || strings.HasPrefix(step.Message, "SIGABRT")) {
			return out.cure("the library stopped on purpose, so act on what it printed, which the evidence quotes")
		}
		// Where a change of the environment cures it, the library itself is sound.
		return out.with(cure{advice: "install the library again, or replace it with a build for this system", choice: 1})
	case step.State == Hung && step.Stage != StageLoad:
		return hardwareCure(f, out)
	}
	return out.cure(onHost(f)+"install the libraries of the NVIDIA driver again", installLibcuda(f, true)...)
}

// hasOwnImports reports whether the library brings in files other than the operating system's.
func hasOwnImports(f *Facts, lib Library) bool {
	return slices.ContainsFunc(imported(lib.Imports), func(node Import) bool {
		return node.Path != "" && node.Path != lib.Path && !f.InSystemFolder(node.Path)
	})
}

func symbolMissing(f *Facts, lib Library, step Step) Finding {
	return fileCure(f, lib, Attempt{Path: lib.Path, Fault: SymbolMissing},
		found(SymbolMissing, areaOf(f, lib), "%s does not export %s, so it is not the expected library or is very old", lib.Path, step.Call).
			because(libraryLine(lib)))
}
