package diagnosis

import (
	"cmp"
	"slices"

	"github.com/purecuda/purecuda/internal/native/search"
)

// Apply runs the rules. Errors come first, in the order to act on them: a
// fault comes before those that it would keep the user from reaching.
func Apply(f *Facts) []Finding {
	all := diagnose(f)
	out := make([]Finding, len(all))
	for i, finding := range all {
		out[i] = finding.prescribe(f, all).printable()
	}
	return out
}

// diagnose returns the findings in order, with every cure that might apply.
func diagnose(f *Facts) []Finding {
	var out []Finding
	if f.Subject != "" {
		out = libraryFindings(f, f.Library(f.Subject))
	} else {
		out = driverFindings(f)
		for _, lib := range f.Libraries {
			if lib.Name != DriverName {
				out = append(out, libraryFindings(f, lib)...)
			}
		}
		for _, added := range addedRules {
			out = append(out, added(f)...)
		}
	}
	for i := range out {
		out[i] = refined(f, out[i])
	}
	if f.GPUOptional() {
		withoutGPU(f, out)
	}
	if f.Skipped != "" || !hasError(out) && !proven(f) {
		out = append(out, probeSkipped(f, hasError(out)))
	}
	rank := func(f Finding) int { return slices.Index([]Severity{Error, Warning, Info}, f.Severity) }
	slices.SortStableFunc(out, func(a, b Finding) int { return cmp.Compare(rank(a), rank(b)) })
	for i := range out {
		out[i] = addGuesses(f, out[i])
	}
	return out
}

// proven reports whether the facts show success, and not merely no failure.
func proven(f *Facts) bool {
	if f.Subject != "" {
		return f.Library(f.Subject).Loaded
	}
	_, ok := f.WorkingDevice()
	return ok || f.GPUOptional()
}

func driverFindings(f *Facts) []Finding {
	driver := f.Library(DriverName)
	step, failed := f.Failure(DriverName)
	var out []Finding
	switch {
	case failed && step.died():
		out = one(died(f, driver, step))
	case driver.Fault != "":
		return driverUnloadable(f, driver)
	case f.Skipped != "":
		if out = hardwareFaults(f); !has(out, NoGPU) {
			out = slices.Concat(out, first(f, wslLinuxDriver, versionMismatch), tooOld(f), nodePermission(f), devicesHidden(f))
			if !hasError(out) {
				out = append(out, nodeUntried(f)...)
			}
		}
	case failed:
		out = driverFailed(f, step)
	default:
		out = slices.Concat(tooOld(f), idleGPUs(f))
	}
	for _, healed := range slices.Concat(passedOver(f, driver), offPath(f, driver)) {
		if !has(out, healed.ID) {
			out = append(out, healed)
		}
	}
	return out
}

// driverUnloadable explains why there is no driver library to ask.
func driverUnloadable(f *Facts, driver Library) []Finding {
	if driver.Fault == OverrideInvalid {
		return unloadable(f, driver)
	}
	if out := unsupportedPlatform(f); out != nil {
		return out
	}
	if driver.Fault == UnsupportedPlatform {
		return one(found(UnsupportedPlatform, AreaSystem, "%s", driver.Cause).because(driver.Cause).cure("use a build that can load libraries"))
	}
	hardware := hardwareFaults(f)
	if driver.Fault == LibraryMissing {
		if hardware != nil {
			return hardware // their cures bring the library too
		}
		return one(driverMissing(f, driver))
	}
	files := unloadable(f, driver)
	if has(hardware, NoGPU) {
		if !slices.ContainsFunc(driver.Search, func(a Attempt) bool { return a.faulty() && a.Step != search.StepKnown }) {
			return hardware // no other program would come upon that file
		}
		// The bad file is what every CUDA program here reports, and it keeps the
		// driver from being asked. The missing GPU is named in the same breath.
		files[0].Summary += "; no NVIDIA GPU is visible either"
		return append(files, hardware...)
	}
	if hardware == nil && files[0].ID == DriverStub {
		files = append(files, driverMissing(f, driver))
	}
	return append(hardware, files...)
}

// hardwareFaults finds what keeps every GPU from this process, whichever library is loaded.
func hardwareFaults(f *Facts) []Finding {
	if out := noGPU(f); out != nil {
		return out
	}
	host, container := first(f, gpuUnsupported, gpuDisabled, boundElsewhere, moduleMissing, moduleFlavour, gpuLost), containerNoGPU(f)
	if container != nil && f.Machine.DriversHidden && has(host, KernelModuleMissing) {
		// Such a container cannot see whether the host has the module.
		return one(container[0].cureIf("that fails too", "check that the host has the NVIDIA driver", "nvidia-smi"))
	}
	return append(host, container...)
}

// driverFailed explains a call that the driver refused.
func driverFailed(f *Facts, step Step) []Finding {
	var out []Finding
	switch step.State {
	case Wrong:
		out = one(wrongResult(f, step))
	case Absent:
		if old := tooOld(f); old != nil {
			return old
		}
		driver := f.Library(DriverName)
		out = one(symbolMissing(f, driver, step))
		if variable := overrideVariable(f, driver, driver.Path); variable != "" && step.Stage == StageInit {
			out = slices.Insert(out, 0, fileCure(f, driver, Attempt{Path: driver.Path},
				found(OverrideInvalid, AreaDriver, "%s names %s, which is not a CUDA driver", variable, driver.Path).because(out[0].Summary)))
		}
	default:
		out = byCode(f, step)
	}
	if out == nil && (step.Stage == StageInit || step.Stage == StageDevices) {
		out = vagueStart(f, step)
	}
	if old := tooOld(f); !has(out, DriverTooOld) && !has(out, NoGPU) {
		out = append(out, old...)
	}
	if out == nil {
		out = one(initFailed(f, step))
	}
	out[0] = out[0].because(step.sentence()).because(logLines(step.Log)...)
	if other, ok := f.WorkingDevice(); ok {
		out[0] = useOtherDevice(f, out[0], other)
	}
	return out
}

// vagueStart explains the codes that have many causes, from the state of the machine.
func vagueStart(f *Facts, step Step) []Finding {
	var hidden []Finding
	switch step.Code {
	case codeNoDevice, codeInvalidDevice:
		if hidden = devicesHidden(f); f.Unhidden != nil && *f.Unhidden > 0 {
			return hidden // the GPUs appeared without the variable
		}
	case codeNotInitialized, codeOperatingSystem, codeNotPermitted, codeUnknown:
	default:
		return nil
	}
	hardware := hardwareFaults(f)
	if has(hardware, NoGPU) {
		// The bus speaks only for NVIDIA's own driver: others reach remote GPUs.
		foreign := f.Library(DriverName).Version == ""
		switch {
		case step.Code == codeNoDevice && (hidden == nil || !foreign):
			return hardware
		case step.Code == codeUnknown && !foreign:
			return hardware
		}
		hardware = nil
	}
	if hardware != nil {
		return append(hardware, hidden...)
	}
	out := slices.Concat(first(f, wslLinuxDriver, versionMismatch), nodePermission(f), hidden)
	// The driver makes nodes as it needs them, so absent ones mean little if it had no GPU to start.
	if !has(out, DevicePermission) {
		out = append(out, nodeMissing(f)...)
	}
	if out != nil {
		return out
	}
	return slices.Concat(sandbox(f, step), uvmBroken(f, step), migEmpty(f, step), uuidHidden(f, step))
}
