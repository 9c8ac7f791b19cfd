package diagnosis

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/purecuda/purecuda/internal/native/search"
	"github.com/purecuda/purecuda/internal/native/sysinfo"
	"github.com/purecuda/purecuda/platforms"
)

// oldestCUDA is the oldest driver that this module supports.
const oldestCUDA platforms.CUDAVersion = 12000

func components(release string) []int {
	var parts []int
	for part := range strings.SplitSeq(release, ".") {
		n, _ := strconv.Atoi(part) // what is no number counts as 0
		parts = append(parts, n)
	}
	return parts
}

func compareReleases(a, b string) int { return slices.Compare(components(a), components(b)) }

// branch returns 580 for release 580.95.05.
func branch(release string) int { return components(release)[0] }

// isCompat reports whether the library is of a forward-compatibility package.
func isCompat(lib Library) bool {
	return slices.ContainsFunc(strings.Split(lib.Path+"/"+lib.Real, "/"), sysinfo.IsCompatFolder)
}

func libraryLine(lib Library) string {
	return when(lib.Path != "", "library: %s", lib.Path) + when(lib.Real != "" && lib.Real != lib.Path, " -> %s", lib.Real)
}

func driverMissing(f *Facts, driver Library) Finding {
	m := &f.Machine
	out := func(format string, args ...any) Finding {
		return found(DriverMissing, AreaDriver, format, args...).because(moduleLine(f)).because(gpuLines(f)...).because(searched(f, driver)...)
	}
	switch {
	case onWindows(f):
		return out("the NVIDIA driver is not installed: there is no nvcuda.dll in System32").cure("install the NVIDIA driver", installDriver(f)...)
	case m.Container == "flatpak":
		extension := "org.freedesktop.Platform.GL.nvidia-" + strings.ReplaceAll(m.Module.Version, ".", "-")
		return out("this Flatpak has no extension for NVIDIA driver %s", m.Module.Version).
			cure("on the host, install it", "flatpak install flathub "+quote(f, extension))
	case m.Container != "":
		return mountDriver(f, out("the %s has the GPU's device files, but not the driver's library", containerNoun(f)))
	case m.WSL != 0:
		return out("Windows gives WSL no CUDA driver: the PC has no NVIDIA GPU, or no driver for it").
			because("/usr/lib/wsl/lib has no libcuda.so.1").
			cure("install the NVIDIA driver in Windows, then restart WSL", installDriver(f)...)
	case m.Jetson != "":
		return out("this Jetson lacks the CUDA driver's library").cure("install it", sudo(f, "apt install nvidia-l4t-cuda"))
	}
	return out("the NVIDIA kernel module is loaded, but its library libcuda.so.1 is not installed").
		cure("install the library of the same release", installLibcuda(f, false)...)
}

// mountDriver is the cure for a container that lacks some of the host's driver files.
func mountDriver(f *Facts, out Finding) Finding {
	capabilities, set := f.Machine.Env["NVIDIA_DRIVER_CAPABILITIES"]
	out = out.because(when(set, "NVIDIA_DRIVER_CAPABILITIES=%q", capabilities))
	switch {
	case f.Machine.Container == "docker" && (strings.Contains(capabilities, "compute") || capabilities == "all"):
		return giveContainerGPU(f, out) // the variable is right, so the NVIDIA runtime has not read it
	case f.Machine.Container == "docker":
		return out.cure("let the NVIDIA runtime mount the whole driver", "docker run --gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility IMAGE")
	case set && !strings.Contains(capabilities, "compute") && capabilities != "all":
		out = out.cure("add compute to NVIDIA_DRIVER_CAPABILITIES in the settings of the container")
	}
	return giveContainerGPU(f, out)
}

func offPath(f *Facts, driver Library) []Finding {
	known := func(a Attempt) bool { return a.Path == driver.Path && a.Step == search.StepKnown }
	if !slices.ContainsFunc(driver.Search, known) || onWindows(f) {
		return nil
	}
	dir := folder(f, driver.Path)
	onPath := func(a Attempt) bool { return a.Step == search.StepSystem && samePath(f, folder(f, a.Path), dir) }
	if slices.ContainsFunc(driver.Search, onPath) {
		return one(found(DriverOffPath, AreaDriver, "%s lacks its link libcuda.so.1, so other programs may not find it", driver.Path).
			because(libraryLine(driver)).as(Warning).cure("make the link", sudoHere(f, "ldconfig -n "+quote(f, dir)), sudoHere(f, "ldconfig")))
	}
	out := found(DriverOffPath, AreaDriver, "the driver is in %s, where the system's loader does not look, so other programs may not find it", dir).
		because(libraryLine(driver))
	if familyOf(f.Machine.Distro) == nixos { // where that is by design
		return one(out.as(Info).change("for programs not built by Nix", putFirst(f, "LD_LIBRARY_PATH", dir)))
	}
	return one(out.as(Warning).cure("add the folder to the search path of the system",
		`printf '%s\n' `+quote(f, dir)+" | "+sudoHere(f, "tee /etc/ld.so.conf.d/nvidia-driver.conf"), sudoHere(f, "ldconfig")).
		orChange("for this shell only, add the folder to LD_LIBRARY_PATH", putFirst(f, "LD_LIBRARY_PATH", dir)))
}

func wslLinuxDriver(f *Facts) []Finding {
	m, driver := &f.Machine, f.Library(DriverName)
	if m.WSL == 0 || sysinfo.InWSLFolder(driver.Path) || sysinfo.InWSLFolder(driver.Real) {
		return nil
	}
	// Containers get WSL's own library under a usual path, but with no release in its name.
	beaten := slices.ContainsFunc(driver.Search, func(a Attempt) bool { return a.Path == driver.Path && a.Fault == WSLLinuxDriver })
	if m.Container != "" && driver.Version == "" && !beaten {
		return nil
	}
	return one(wslCure(f, found(WSLLinuxDriver, AreaDriver, "%s is a Linux driver, which cannot work inside WSL", driver.Path).
		because(libraryLine(driver), "WSL's own is /usr/lib/wsl/lib/libcuda.so.1")))
}

func wslCure(f *Facts, out Finding) Finding {
	out = out.change("put the library that Windows provides first", putFirst(f, "LD_LIBRARY_PATH", "/usr/lib/wsl/lib"))
	if family := familyOf(f.Machine.Distro); family == ubuntu || family == debian {
		out = out.cure("for good, remove the Linux driver packages", sudoHere(f, "apt remove '~n^libnvidia-compute' '~n^libcuda1$'"))
	}
	return out
}

// versionMismatch compares the library's release with the kernel module's.
func versionMismatch(f *Facts) []Finding {
	driver, module := f.Library(DriverName), f.Machine.Module.Version
	if !ownKernelDriver(f) || driver.Version == "" || module == "" {
		return nil
	}
	// A newer library on an older module is what a compat package is for.
	if order := compareReleases(driver.Version, module); order == 0 || order > 0 && isCompat(driver) {
		return nil
	}
	return one(mismatchFinding(f, 0))
}

func mismatchFinding(f *Facts, code int) Finding {
	driver, module := f.Library(DriverName), f.Machine.Module.Version
	versions := when(driver.Version != "" && module != "", " (library %s, kernel module %s)", driver.Version, module)
	if isCompat(driver) {
		why := "does not fit the host's driver"
		if code == codeCompatUnsupported {
			why = "works only on data centre GPUs"
		}
		return compatCure(f, driver.Path, found(CompatMismatch, AreaDriver, "the forward-compatibility library %s %s%s", driver.Path, why, versions).
			because(libraryLine(driver), moduleLine(f)))
	}
	return mismatchCure(f, driver.Path, driver.Version,
		found(DriverVersionMismatch, AreaDriver, "the driver's library and its kernel module are of different releases%s", versions).
			because(libraryLine(driver), moduleLine(f)))
}

func compatCure(f *Facts, file string, out Finding) Finding {
	// The file may be a link in a folder such as /usr/lib, which must stay.
	target := file
	if dir := folder(f, file); sysinfo.IsCompatFolder(path.Base(dir)) || path.Base(path.Dir(dir)) == "compat" {
		target = dir
	}
	if variable, drop := dropFolders(f, file); drop != nil {
		return out.change("take its folder out of "+variable, drop...)
	}
	return out.change("set it aside, so that the library of the host is used", setAside(target))
}

func mismatchCure(f *Facts, file, release string, out Finding) Finding {
	variable, drop := dropFolders(f, file)
	older := release != "" && compareReleases(release, f.Machine.Module.Version) < 0
	switch {
	case onWindows(f):
		return out.cure("restart Windows, and if that does not help install the driver again", installDriver(f)...)
	case drop != nil && older:
		return out.change("take the folder of the older library out of "+variable, drop...).cureIf("the driver was just changed", "reboot", sudo(f, "reboot"))
	case drop != nil && f.Machine.Container == "":
		return out.cureIf("the driver was just changed", "reboot", sudo(f, "reboot")).
			with(cure{link: otherwise, advice: "the library is not the installed one, so take its folder out of " + variable, edits: drop})
	case f.Machine.Container != "":
		return out.cureIf("the driver was just upgraded", "reboot the host", "sudo reboot").
			otherwise("remove the NVIDIA driver packages from the image, since the runtime mounts those of the host")
	case older:
		return out.cureIf("the driver was just changed", "reboot", sudo(f, "reboot")).
			otherwise("install the library that matches the module", installLibcuda(f, false)...)
	}
	return out.cure("reboot, to load the module that was installed with the library", sudo(f, "reboot"))
}

func tooOld(f *Facts) []Finding {
	version := f.CUDA
	if version == 0 && f.Skipped != "" {
		version = platforms.DriverCUDA(branch(f.Library(DriverName).Version))
	}
	if version <= 0 || version >= oldestCUDA {
		return nil
	}
	return one(needsDriver(f, "this program", oldestCUDA, version))
}

func needsDriver(f *Facts, who string, need, have platforms.CUDAVersion) Finding {
	return found(DriverTooOld, AreaDriver, "the driver supports CUDA %v, and %s needs CUDA %v%s", have, who, need,
		when(need.MinDriver() > 0, " (driver %d or later)", need.MinDriver())).
		because(libraryLine(f.Library(DriverName)), moduleLine(f)).
		cure(onHost(f)+"install a newer NVIDIA driver", installDriverFrom(f, need.MinDriver())...)
}
