package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	nvrtcName = "nvrtc"
	nvmlName  = "nvml"

	nvrtcBuiltinFailure = 7
	nvmlMismatch        = 18
)

// trialFailed explains a library that loads and then fails its small computation.
func trialFailed(f *Facts, lib Library, step Step) []Finding {
	var out Finding
	switch {
	case step.State == Absent:
		out = symbolMissing(f, lib, step)
	case step.State == Wrong:
		out = installLibrary(f, lib, found(WrongResult, lib.Name, "%s gave a wrong answer", lib.Name).because(step.Message, libraryLine(lib)))
	case lib.Name == nvrtcName && step.Code == nvrtcBuiltinFailure:
		out = installLibrary(f, lib, found(NVRTCBuiltinsMissing, lib.Name, "NVRTC %v loads, but cannot open its nvrtc-builtins library", f.NVRTC.Version).
			because(libraryLine(lib), "the two files must be of one version and lie in one folder").because(lateFaults(lib)...))
	case lib.Name == nvmlName && step.Code == nvmlMismatch:
		out = mismatchCure(f, lib.Path, lib.Version,
			found(DriverVersionMismatch, lib.Name, "NVML and the kernel module are of different releases").because(libraryLine(lib), moduleLine(f)))
	default:
		out = installLibrary(f, lib, found(LibraryFailed, lib.Name, "%s loads, but %s", lib.Name, step.sentence()).
			because(libraryLine(lib), when(f.CUDA > 0, "the driver supports CUDA %v", f.CUDA)))
	}
	return one(out.because(step.sentence()).because(logLines(step.Log)...))
}

// nvrtcArch compares the compiler with the first GPU and with the driver.
func nvrtcArch(f *Facts, lib Library) []Finding {
	archs := f.NVRTC.Archs
	if len(f.Devices) == 0 || len(archs) == 0 {
		return nil
	}
	gpu := f.Devices[0].Capability
	out := func(why string) Finding {
		return found(NVRTCArch, lib.Name, "NVRTC %v %s compute capability %s", f.NVRTC.Version, why, Capability(gpu)).
			because(libraryLine(lib), "it compiles for "+strings.Trim(fmt.Sprint(archs), "[]"))
	}
	switch {
	case gpu == 0:
	case gpu < slices.Min(archs):
		return one(installLibrary(f, lib, out("has dropped")))
	case gpu > slices.Max(archs):
		return one(installLibrary(f, lib, out("is older than this GPU, so kernels must go through PTX and cannot use the features of").as(Warning)))
	case f.CUDA > 0 && f.NVRTC.Version.Major() > f.CUDA.Major():
		return one(installLibrary(f, lib, needsDriver(f, "NVRTC "+f.NVRTC.Version.String(), f.NVRTC.Version/1000*1000, f.CUDA).because(libraryLine(lib))))
	}
	return nil
}

// probeSkipped is an error unless there is one already: what was not tried is not known to work.
func probeSkipped(f *Facts, explained bool) Finding {
	out := found(ProbeSkipped, AreaSystem, "the files show no fault, but nothing was loaded or run").because(cmp.Or(f.Skipped, "the facts record no trial")).
		cure("for a full check, run the usual build of cudadoctor, or call doctor.Probe first in main")
	if explained {
		out.Severity, out.Summary = Info, "only files were read; nothing was loaded or run"
	}
	return out
}
