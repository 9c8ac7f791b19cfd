package diagnosis

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/purecuda/purecuda/internal/base/number"
)

// The trial kernel's PTX version and target.
const (
	TrialPTX        = "7.0"
	TrialCapability = 50
)

// sentence says what a failed call answered.
func (s Step) sentence() string {
	switch {
	case s.State != Failed:
		return ""
	case s.Code == 0:
		return s.Call + ": " + s.Message
	case strings.Contains(s.Message, strconv.Itoa(s.Code)):
		return s.Call + " returned " + s.Message
	}
	return fmt.Sprintf("%s returned %d%s", s.Call, s.Code, when(s.Message != "", ", %s", s.Message))
}

func logLines(log string) []string {
	const most = 8
	var lines []string
	for line := range strings.Lines(log) {
		if line = strings.TrimSpace(line); line != "" && len(lines) < most {
			lines = append(lines, "> "+line)
		}
	}
	return lines
}

// Capability formats 90 as 9.0.
func Capability(c int) string { return fmt.Sprintf("%d.%d", c/10, c%10) }

func (f *Facts) device(ordinal int) Device {
	if i := slices.IndexFunc(f.Devices, func(d Device) bool { return d.Ordinal == ordinal }); i >= 0 {
		return f.Devices[i]
	}
	return Device{Ordinal: ordinal}
}

// byCode explains the codes that name their own cause. To give one, the
// driver has been past the faults that the state of the machine could suggest.
func byCode(f *Facts, step Step) []Finding {
	m, driver := &f.Machine, f.Library(DriverName)
	switch code := step.Code; {
	case code == codeStub:
		return one(fileCure(f, driver, Attempt{Path: driver.Path, Fault: DriverStub},
			found(DriverStub, AreaDriver, "%s is the toolkit's link-time stub, not the driver", driver.Path).because(libraryLine(driver))))
	case code == codeDriverMismatch || code == codeCompatUnsupported:
		if m.WSL != 0 || m.Jetson != "" && !isCompat(driver) {
			return wslLinuxDriver(f)
		}
		return one(mismatchFinding(f, code))
	case code == codeInsufficient || code == codeNeedsNewerDriver:
		if old := tooOld(f); old != nil {
			return old
		}
		return one(found(DriverTooOld, AreaDriver, "the installed driver is too old for %s", step.Call).
			because(libraryLine(driver), moduleLine(f)).cure(onHost(f)+"install a newer NVIDIA driver", installDriver(f)...))
	case code == codeSystemNotReady:
		return one(fabricManager(f))
	case code == codeOutOfMemory && m.AddressLimit != 0 && step.Stage == StageInit:
		return one(found(AddressSpaceLimit, AreaSystem, "the process may use only %s of address space, and the driver reserves more", number.Memory(m.AddressLimit)).
			because("CUDA reserves addresses for all host and GPU memory, whether it uses them or not").
			with(addressLimitCure))
	case code == codeOutOfMemory || code == codeUnavailable:
		return one(deviceBusy(f, step))
	case code == codeNotLicensed:
		return one(found(GPUUnlicensed, AreaGPU, "this virtual GPU has no licence").
			cure("check the licence server and the client token", "nvidia-smi -q"))
	case code == codeECC || code == codeNVLink || code == codeContained:
		return one(hardwareCure(f, found(GPUFault, AreaGPU, "the GPU reports an uncorrectable memory or NVLink error")))
	case code >= codeFirstMPS && code <= codeLastMPS:
		pipe, set := m.Env["CUDA_MPS_PIPE_DIRECTORY"]
		return one(found(MPSUnavailable, AreaDriver, "the Multi-Process Service does not take this process").
			because(when(set, "CUDA_MPS_PIPE_DIRECTORY=%q", pipe)).
			cure("read its log, then restart it as the user who runs CUDA programs",
				"tail /var/log/nvidia-mps/control.log", "echo quit | nvidia-cuda-mps-control", "nvidia-cuda-mps-control -d"))
	}
	return kernelCode(f, step)
}

func kernelCode(f *Facts, step Step) []Finding {
	driver, capability := f.Library(DriverName), f.device(step.Device).Capability
	switch code := step.Code; {
	case code == codeJITNotFound:
		out := found(JITMissing, AreaKernel, "the driver's PTX compiler, libnvidia-ptxjitcompiler, is missing or of another release").
			because(libraryLine(driver), "the driver opens it by name when it first meets PTX").because(lateFaults(driver)...)
		if f.Machine.Container != "" {
			return one(mountDriver(f, out))
		}
		return one(out.cure("install the rest of the driver libraries", installLibcuda(f, true)...))
	case code == codeJITDisabled:
		out := found(JITDisabled, AreaKernel, "compiling PTX is turned off")
		var unset []Edit
		for _, name := range []string{"CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"} {
			if value, set := f.Machine.Env[name]; set {
				out, unset = out.because(fmt.Sprintf("%s=%q", name, value)), append(unset, unsetVariable(name))
			}
		}
		if unset == nil {
			return one(out.cure("no variable turns it off here, so look for a library or launcher that sets CUDA_DISABLE_PTX_JIT"))
		}
		return one(out.change("turn it on again", unset...))
	case code == codePTXVersion:
		return one(found(PTXTooNew, AreaKernel, "the driver (CUDA %v) refuses PTX of version %s as too new", f.CUDA, TrialPTX).
			because(libraryLine(driver), "every CUDA 12 driver takes it, so libnvidia-ptxjitcompiler may be left from an older one").
			cure(onHost(f)+"install the libraries of the NVIDIA driver again", installLibcuda(f, true)...))
	case code == codeNoBinary || code == codeInvalidPTX && capability < TrialCapability:
		out := found(NoKernelImage, AreaKernel, "the trial kernel does not fit the GPU%s", when(capability > 0, ", of compute capability %s", Capability(capability))).
			because(fmt.Sprintf("the kernel is PTX %s for compute capability %s and later", TrialPTX, Capability(TrialCapability)))
		if capability > 0 && capability < TrialCapability {
			return one(out.cure("use a GPU of the Maxwell generation (2014) or later, since no driver of CUDA 12 supports this one"))
		}
		return one(out.cure(onHost(f)+"install the libraries of the NVIDIA driver again", installLibcuda(f, true)...))
	}
	return nil
}

func fabricManager(f *Facts) Finding {
	m := &f.Machine
	out := found(FabricManager, AreaDriver, "the GPUs wait for NVIDIA Fabric Manager, which is not running or has failed").
		because(when(m.Switches > 0, "NVSwitch devices on the PCI bus: %d", m.Switches),
			when(m.Switches == 0, "no NVSwitch is visible here; in a virtual machine it belongs to the host"), moduleLine(f)).
		cure(onHost(f)+"start it", sudo(f, "systemctl enable --now nvidia-fabricmanager"))
	if m.Switches == 0 {
		out = out.cure("a GPU in confidential computing mode gives this code too, until it is set ready", "nvidia-smi conf-compute -grs")
	}
	return out.cure("Fabric Manager must be installed, and of exactly the release of the driver",
		installFabricManager(f)...)
}

// The compute modes that shut a process out, as both CUDA and NVML number them.
const (
	modeProhibited = 2
	modeExclusive  = 3
)

func deviceBusy(f *Facts, step Step) Finding {
	mode := f.device(step.Device).ComputeMode
	var memory []string
	for i, d := range f.NVML.Devices {
		memory = append(memory, when(d.Memory > 0, "NVML: GPU %d has %s free of %s", i, number.Memory(d.Free), number.Memory(d.Memory)))
		if len(f.NVML.Devices) == 1 {
			mode = max(mode, d.ComputeMode)
		}
	}
	out := func(summary string) Finding { return found(DeviceBusy, AreaGPU, "%s", summary).because(memory...) }
	const list = "nvidia-smi --query-compute-apps=pid,name,used_memory --format=csv"
	share := "nvidia-smi --compute-mode=DEFAULT"
	if !onWindows(f) {
		share = sudo(f, share)
	}
	where := onHost(f) + when(onWindows(f), "as administrator, ")
	switch {
	case step.Code == codeOutOfMemory:
		return out("the GPU has no free memory").cure("stop a program that holds it", list)
	case mode == modeProhibited:
		return out("the GPU's compute mode prohibits all use").cure(where+"allow it", share)
	case mode == modeExclusive:
		return out("the GPU is in exclusive mode, and another process has it").
			cure("stop that process", list).orCure(where+"let processes share the GPU", share)
	}
	return out("the GPU is busy or unavailable").cure("see what uses it, and in which compute mode", "nvidia-smi")
}

func migEmpty(f *Facts, step Step) []Finding {
	devices := f.NVML.Devices
	if step.Code != codeNoDevice && step.Code != codeInvalidDevice || len(devices) == 0 ||
		slices.ContainsFunc(devices, func(d NVMLDevice) bool { return !d.MIG || d.MIGInstances > 0 }) {
		return nil
	}
	return one(found(DeviceBusy, AreaGPU, "the GPU is in MIG mode and has no instance to run on").
		because("NVML: MIG is enabled on every GPU").
		cure(onHost(f)+"create an instance", sudo(f, "nvidia-smi mig -cgi 0 -C")).
		orCure("turn MIG off", sudo(f, "nvidia-smi -mig 0")))
}

func useOtherDevice(f *Facts, out Finding, ordinal int) Finding {
	out = out.because(fmt.Sprintf("device %d ran the trial kernel", ordinal))
	entry := strconv.Itoa(ordinal)
	if value, set := f.Machine.Env[visibleDevices]; set {
		if entries := strings.Split(value, ","); ordinal >= 0 && ordinal < len(entries) {
			entry = strings.TrimSpace(entries[ordinal])
		}
	}
	return out.orChange("use the GPU that works", setVariable(visibleDevices, entry))
}

func wrongResult(f *Facts, step Step) Finding {
	driver := f.Library(DriverName)
	return found(WrongResult, AreaKernel, "every call succeeded, yet the GPU gave a wrong answer").
		because(step.Message, libraryLine(driver), when(f.Machine.Env["LD_PRELOAD"] != "", "LD_PRELOAD=%q", f.Machine.Env["LD_PRELOAD"])).
		cure("make sure that the library is the real NVIDIA driver, then look for hardware errors", "nvidia-smi -q -d ECC")
}

func initFailed(f *Facts, step Step) Finding {
	m := &f.Machine
	out := found(InitFailed, AreaDriver, "for no reason that this machine shows, %s", step.sentence()).
		because(libraryLine(f.Library(DriverName)), when(f.CUDA > 0, "the driver supports CUDA %v", f.CUDA), moduleLine(f)).
		because(gpuLines(f)...).
		because(when(noGPU(f) != nil, "no NVIDIA GPU or kernel module is visible"),
			when(m.Env["LD_PRELOAD"] != "", "LD_PRELOAD=%q", m.Env["LD_PRELOAD"]))
	for _, node := range m.Nodes {
		out = out.because(nodeLine(node))
	}
	if onWindows(f) || m.WSL != 0 {
		out = out.cure("see whether the driver itself finds the GPU", "nvidia-smi")
	} else {
		out = out.cure("see what the driver and the kernel log say", "nvidia-smi", sudo(f, "dmesg")+" | grep -iE 'nvrm|xid'")
	}
	return out.cure(askForHelp)
}
