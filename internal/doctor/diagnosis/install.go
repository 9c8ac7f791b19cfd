package diagnosis

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/purecuda/purecuda/internal/native/catalogue"
	"github.com/purecuda/purecuda/internal/native/search"
	"github.com/purecuda/purecuda/platforms"
)

func platformOf(f *Facts) platforms.Platform {
	return platforms.Platform{OS: f.Machine.OS, Arch: f.Machine.Arch}
}

// lowestCapability is that of the oldest GPU that CUDA could use, or 0 if it is unknown.
func lowestCapability(f *Facts) int {
	var all []int
	for _, d := range f.Devices {
		all = append(all, d.Capability)
	}
	for _, g := range f.Machine.GPUs {
		if len(f.Devices) == 0 && (!heldElsewhere(g) || onWindows(f)) {
			all = append(all, g.Generation().Capability())
		}
	}
	all = slices.DeleteFunc(all, func(capability int) bool { return capability < TrialCapability })
	if len(all) == 0 {
		return 0
	}
	return slices.Min(all)
}

// bestCUDA returns the newest release that the driver runs and that supports the GPU, or 0 if that is unknown.
func bestCUDA(f *Facts) platforms.CUDAVersion {
	driver := f.CUDA
	if driver == 0 && ownKernelDriver(f) {
		driver = platforms.DriverCUDA(branch(f.Machine.Module.Version))
	}
	return driver.Toolkit(lowestCapability(f))
}

// gpuTakes reports whether a release of CUDA supports the GPU, given a driver that is new enough.
func gpuTakes(f *Facts, version platforms.CUDAVersion) bool {
	return version.Toolkit(lowestCapability(f)).Major() == version.Major()
}

// installLibrary adds the cures that bring a sound copy of a library.
func installLibrary(f *Facts, lib Library, out Finding) Finding {
	entry, ok := platforms.Lookup(lib.Name)
	if !ok {
		entry, _ = platforms.LookupFile(fileName(lib.Name))
	}
	present := lib.Path
	if i := slices.IndexFunc(lib.Search, Attempt.faulty); present == "" && i >= 0 {
		present = lib.Search[i].Path
	}
	if cured, ok := replaceEntry(f, entry, bestCUDA(f), present, lib.Loaded, out); ok {
		return cured
	}
	return loaderCure(f, lib, out)
}

// installEntry gives the commands that install one of NVIDIA's libraries for a version of CUDA.
func installEntry(f *Facts, entry platforms.Library, version platforms.CUDAVersion, out Finding) (Finding, bool) {
	return replaceEntry(f, entry, version, "", false, out)
}

// replaceEntry is installEntry where a bad copy is present, which may be one that loads.
func replaceEntry(f *Facts, entry platforms.Library, version platforms.CUDAVersion, present string, loads bool, out Finding) (Finding, bool) {
	if entry.IsDriver() {
		return out.install(onHost(f)+"install the libraries of the NVIDIA driver", installLibcuda(f, present != "")...), true
	}
	if !entry.IsToolkit() || len(entry.FileNames(platformOf(f), 0)) == 0 {
		return out, false
	}
	install := catalogue.Lookup(entry.Name()).Install(f.Machine.OS, f.Machine.Arch, version.Major(), version.Toolkit(0).String())
	advice := fmt.Sprintf("install %s for CUDA %d with", entry.Title(), install.Major)
	owner := when(entry.Major(fileName(present)) == install.Major, "%s", installerOf(f, present))
	for _, command := range install.Commands {
		// That tool would answer a plain install with "already installed".
		if command.Tool == owner {
			commands := []string{command.Line + " --force-reinstall"}
			if owner == "cudadoctor" {
				commands = []string{fmt.Sprintf("cudadoctor fetch prune %s --cuda %d", entry.Name(), install.Major), command.Line}
			}
			return out.install(advice+" "+owner+" again", commands...), true
		}
	}
	for i, command := range install.Commands {
		if i == 0 {
			out = out.install(advice+" "+command.Tool, command.Line)
		} else {
			out = out.orCure("with "+command.Tool, command.Line)
		}
	}
	if loads {
		return out.cureByVariable("then name the new file in " + overrideName(entry) + ", or the present copy may still come first"), true
	}
	return out.with(cure{
		link: or, advice: "name a folder that has it, such as that of a CUDA Toolkit, in PURECUDA_PATH", remedy: search.SetVariable,
	}), true
}

// inStore matches the layout of the store of fetched libraries, wherever that is.
var inStore = regexp.MustCompile(`/[a-z]+-[a-z0-9]+/cu\d+/[^/]+/nvidia/`)

// installerOf names the tool that put a file where it is, or returns "".
func installerOf(f *Facts, file string) string {
	file = comparablePath(f, file)
	conda := f.Machine.Env["CONDA_PREFIX"]
	switch {
	case strings.Contains(file, "/site-packages/") || strings.Contains(file, "/dist-packages/"):
		return "pip"
	case conda != "" && strings.HasPrefix(file, comparablePath(f, conda)+"/"):
		return "conda"
	case inStore.MatchString(file):
		return "cudadoctor"
	}
	return ""
}
