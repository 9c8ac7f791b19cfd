package search

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/purecuda/purecuda/internal/base/safetext"
	"github.com/purecuda/purecuda/internal/native/binfile"
	"github.com/purecuda/purecuda/platforms"
)

// These are the next steps that depend on the machine or on a fault's details. The others are in wording.go.

// Fix returns the next step on a machine, or "" if there is no particular one.
func (f Fault) Fix(t Target) string {
	if f.Reason == ImportUnfit && f.Cause != nil {
		return f.Cause.Fix(t)
	}
	return f.fill(wordings[f.Reason].fix,
		"{install}", f.Library.Install(t.Platform, t.Toolkit()), "{update}", f.updateAdvice(t),
		"{get}", f.importAdvice(t), "{newer}", f.newerAdvice(t), "{relink}", f.relinkAdvice(t),
		"{folder}", t.folderAdvice(), "{system}", t.systemFolderAdvice(), "{replace}", f.replaceAdvice(),
		"{libc}", f.libcAdvice(), "{how}", strings.TrimRight(" "+f.Detail, " "))
}

// folderAdvice says how to make the loader look in a library's folder.
func (t Target) folderAdvice() string {
	if t.Privileged {
		return "put it in a folder that the system searches; this program is set-user-ID or has file capabilities, " +
			"so it ignores PURECUDA_PATH, LD_LIBRARY_PATH and all other variables"
	}
	return "name its folder in PURECUDA_PATH"
}

// installAdvice says how to get a library that is nowhere.
func (t Target) installAdvice(lib platforms.Library, release platforms.CUDAVersion) string {
	install := lib.Install(t.Platform, release)
	switch {
	case install == "":
		return "install it, or " + t.folderAdvice()
	case lib.IsToolkit() && t.Privileged:
		return "install " + lib.Title() + " and " + t.folderAdvice()
	case lib.IsToolkit():
		return install + ", or " + t.folderAdvice()
	}
	return install
}

func (f Fault) updateAdvice(t Target) string {
	var ways []string
	if build := platforms.CUDAVersion(f.CUDA * 1000); supports(f.CUDA, t.NewestGPU) {
		ways = append(ways, fmt.Sprintf("update the NVIDIA driver to release %d or later", build.MinDriver()))
	}
	if len(f.Library.FileNames(t.Platform, t.Driver.Major())) > 0 {
		ways = append(ways, f.Library.Install(t.Platform, t.Toolkit()))
	}
	return strings.Join(ways, ", or ")
}

// importAdvice says how to get the very version that an import names.
func (f Fault) importAdvice(t Target) string {
	isImport := func(name string) bool { return strings.EqualFold(name, f.Name) }
	isCurrent := slices.ContainsFunc(f.Library.FileNames(t.Platform, 0), isImport)
	switch runtime, _ := runtimeAdvice(f.Name); {
	case runtime != "":
		return runtime
	case f.Library.IsToolkit() && !isCurrent:
		return fmt.Sprintf(
			"install the release of %s that has %s, which no other stands in for, or get a build for CUDA %d",
			f.Library.Title(), f.Name, max(t.Toolkit().Major(), oldestCUDA))
	case f.Library.Name() == "" && f.Other != "":
		return "install the version that it names, or get a build for the version that is here"
	}
	return t.installAdvice(f.Library, cmp.Or(platforms.CUDAVersion(f.CUDA*1000), t.Toolkit()))
}

// runtimeAdvice says how to get an import that is a compiler's runtime on Windows. For any other it returns "".
func runtimeAdvice(name string) (string, Remedy) {
	switch {
	case binfile.VisualCYear(name) != "":
		return "install the Microsoft Visual C++ Redistributable " + binfile.VisualCYear(name), Install
	case binfile.RuntimeOf(name) == binfile.VisualC:
		return "install the Microsoft Visual C++ Redistributable", Install
	case binfile.IsMinGWRuntime(name):
		return "copy it from MinGW's bin folder to the library's, or link the library with -static", OtherRemedy
	case hasAnyPrefix(strings.ToLower(name), "cygwin1.dll", "msys-2.0.dll"):
		return "use a native Windows build, made with MinGW or Visual C++: this one is for Cygwin or MSYS2", OtherRemedy
	}
	return "", OtherRemedy
}

func (f Fault) newerAdvice(t Target) string {
	if f.Other != "" {
		return "have the program load that copy of " + f.Name +
			" first: take the other's folder off the search path, or " + t.folderAdvice()
	}
	if f.Reason == ImportTooNew {
		return "use a build made for this system, or get the release of " + f.Name + " that it was built with and " +
			t.folderAdvice()
	}
	return "use a build made for this system, or get a newer " + f.Name + " and " + t.folderAdvice()
}

func (f Fault) relinkAdvice(t Target) string {
	if t.Platform.OS == "windows" {
		return "copy that file over it"
	}
	return "make the link again with `ln -sf " + safetext.Shell(f.Other) + " " + safetext.Shell(f.Name) + "`"
}

// systemFolderAdvice is for a file that cannot be loaded ahead of its importer.
func (t Target) systemFolderAdvice() string {
	if t.Privileged {
		return t.folderAdvice()
	}
	return "name its folder in LD_LIBRARY_PATH before the program starts"
}

// replaceAdvice is for a file that is no library.
func (f Fault) replaceAdvice() string {
	switch binfile.Content(f.Have) {
	case binfile.Folder:
		return "name the library's own file, and not a folder"
	case binfile.DebugInfo:
		return "use the library that it was split from, which has the code"
	case binfile.StaticArchive:
		if name := strings.ToLower(f.Name); strings.HasSuffix(name, ".lib") || strings.HasSuffix(name, ".dll.a") {
			return "it is only for the linker, so ask for the DLL, which often lies in the bin folder"
		}
		return "get or build the shared library, with -shared and -fPIC"
	case binfile.LFSPointer:
		return "get the real file with git lfs pull"
	case binfile.Compressed:
		return "unpack it, and use the library that it holds"
	case binfile.WebPage:
		return "download it again, from the address of the file itself"
	case binfile.Executable:
		return "run it as a program, or get or build the library, with -shared"
	}
	return "reinstall it"
}

func (f Fault) libcAdvice() string {
	if binfile.Libc(f.Want) == binfile.Musl {
		return "get a build for musl, or run the program in an image that has glibc"
	}
	return "get a build for glibc, such as a manylinux wheel, or build it on this system"
}
