package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/purecuda/purecuda/internal/base/safetext"
	"github.com/purecuda/purecuda/internal/native/sysinfo"
)

// lastMaxwellBranch is the last driver for Maxwell, Pascal and Volta.
const lastMaxwellBranch = 580

// GPULine describes a GPU on the bus.
func GPULine(g sysinfo.GPU) string {
	s := fmt.Sprintf("NVIDIA device 10de:%04x", g.Device)
	if g.Model != "" {
		s = g.Model
	}
	return s + " at " + g.Address + when(g.Driver != "", ", driver %s", g.Driver) + when(g.Driver == "", ", no driver")
}

func gpuLines(f *Facts) []string {
	var lines []string
	for _, g := range f.Machine.GPUs {
		lines = append(lines, "PCI: "+GPULine(g))
	}
	return lines
}

// everyGPU reports whether there are GPUs and all of them pass test. One good GPU is enough for CUDA.
func everyGPU(f *Facts, test func(sysinfo.GPU) bool) bool {
	return len(f.Machine.GPUs) > 0 && !slices.ContainsFunc(f.Machine.GPUs, func(g sysinfo.GPU) bool { return !test(g) })
}

// ownKernelDriver reports whether the GPU is driven by NVIDIA's usual Linux module.
func ownKernelDriver(f *Facts) bool {
	return f.Machine.OS == "linux" && f.Machine.WSL == 0 && f.Machine.Jetson == ""
}

func unsupportedPlatform(f *Facts) []Finding {
	m := &f.Machine
	switch {
	case m.OS == "darwin":
		return one(found(UnsupportedPlatform, AreaSystem, "macOS has no CUDA").
			because("NVIDIA makes no CUDA driver for current macOS").
			cure("use a Linux or Windows machine with an NVIDIA GPU"))
	case m.OS != "linux" && m.OS != "windows" || m.Arch != "amd64" && m.Arch != "arm64":
		return one(found(UnsupportedPlatform, AreaSystem, "CUDA is not available on %s/%s", m.OS, m.Arch).
			because("CUDA 12 and later run on Linux and Windows, on amd64 and arm64").
			cure("use a 64-bit build on Linux or Windows"))
	case m.WSL == 1:
		return one(found(UnsupportedPlatform, AreaSystem, "WSL 1 cannot reach the GPU").
			because("kernel "+m.Kernel).
			cure("in Windows, convert the distribution to WSL 2", "wsl.exe --list --verbose", "wsl.exe --set-version DISTRIBUTION 2"))
	}
	return nil
}

func noGPU(f *Facts) []Finding {
	m := &f.Machine
	// /dev/nvidiactl proves nothing: run by root, libcuda creates it on any machine.
	if len(m.GPUs) > 0 || m.Module.Loaded || slices.ContainsFunc(m.Nodes, sysinfo.Node.IsGPU) || m.WSL != 0 || m.Jetson != "" {
		return nil
	}
	return one(found(NoGPU, AreaGPU, "this machine has no NVIDIA GPU").
		because(
			when(m.PCIListed, "the PCI bus has no display or 3D device of vendor 10de"),
			when(!m.PCIListed, "the PCI bus cannot be read here, and nothing else shows a GPU"),
			when(m.OS == "linux", "no NVIDIA kernel module is loaded"),
		).
		cure("run on a machine that has one"))
}

func gpuUnsupported(f *Facts) []Finding {
	if everyGPU(f, func(g sysinfo.GPU) bool { return g.Generation() == sysinfo.Kepler }) {
		return one(found(GPUUnsupported, AreaGPU, "the GPU is too old for CUDA 12: it is of the Kepler generation or earlier").
			because(gpuLines(f)...).
			cure("use a GPU of the Maxwell generation (2014) or later"))
	}
	release := f.Machine.Module.Version
	if release == "" {
		release = f.Library(DriverName).Version
	}
	if branch(release) > lastMaxwellBranch && everyGPU(f, isMaxwell) && !isCompat(f.Library(DriverName)) {
		return one(found(GPUUnsupported, AreaGPU, "driver %s no longer supports this Maxwell, Pascal or Volta GPU", release).
			because(gpuLines(f)...).
			cure(onHost(f)+"install a proprietary driver of branch 580 or older, and reboot", installDriver(f)...))
	}
	return nil
}

func isMaxwell(g sysinfo.GPU) bool { return g.Generation() == sysinfo.Maxwell }

func gpuDisabled(f *Facts) []Finding {
	switch {
	case everyGPU(f, func(g sysinfo.GPU) bool { return g.Excluded }):
		return one(found(GPUDisabled, AreaGPU, "the kernel module was told to leave the GPU alone").
			because(gpuLines(f)...).because("the driver reports: GPU Excluded: Yes").
			cure(onHost(f)+"take the GPU out of NVreg_ExcludedGpus and reboot", "grep -r NVreg_ExcludedGpus /etc/modprobe.d /proc/cmdline"))
	case everyGPU(f, func(g sysinfo.GPU) bool { return g.Problem == problemDisabled }):
		return one(found(GPUDisabled, AreaGPU, "the GPU is disabled in the Device Manager").
			because(gpuLines(f)...).
			cure("enable it as administrator", `Get-PnpDevice -PresentOnly -Class Display -FriendlyName 'NVIDIA*' | Enable-PnpDevice`))
	}
	return nil
}

func heldElsewhere(g sysinfo.GPU) bool { return g.Driver != "" && g.Driver != "nvidia" }

func heldByNouveau(g sysinfo.GPU) bool {
	return g.Driver == "nouveau" || strings.HasPrefix(g.Driver, "nova")
}

func boundElsewhere(f *Facts) []Finding {
	gpus := f.Machine.GPUs
	i := slices.IndexFunc(gpus, heldElsewhere)
	// A GPU that no driver holds only needs the module, whatever holds the others.
	if !ownKernelDriver(f) || i < 0 || !everyGPU(f, heldElsewhere) {
		return nil
	}
	// A GPU under vfio was reserved on purpose, so one under nouveau is the one to free.
	gpu := gpus[max(i, slices.IndexFunc(gpus, heldByNouveau))]
	out := found(GPUBoundElsewhere, AreaGPU, "the GPU is held by %s, not by NVIDIA's driver", gpu.Driver).because(gpuLines(f)...)
	installed := f.Machine.Module.Loaded || f.Machine.Module.File != ""
	if !heldByNouveau(gpu) {
		address := safetext.Shell(gpu.Address)
		out = out.because(when(!installed && f.Machine.Container == "", "NVIDIA's kernel module is not installed for this kernel, so install the driver first"))
		return one(out.cure(onHost(f)+"stop any virtual machine that uses the GPU and hand it to the NVIDIA driver",
			sudo(f, "modprobe nvidia"),
			"echo nvidia | "+sudo(f, "tee "+safetext.Shell("/sys/bus/pci/devices/"+gpu.Address+"/driver_override")),
			"echo "+address+" | "+sudo(f, "tee "+safetext.Shell("/sys/bus/pci/devices/"+gpu.Address+"/driver/unbind")),
			"echo "+address+" | "+sudo(f, "tee /sys/bus/pci/drivers_probe")).
			cure("to keep it so, remove the setting that reserves it at boot", "grep -rE 'vfio|pci.stub' /etc/modprobe.d /proc/cmdline"))
	}
	if !installed {
		return one(out.because("NVIDIA's kernel module is not installed for this kernel").
			cure(onHost(f)+"install the NVIDIA driver, which replaces nouveau, and reboot", installDriver(f)...))
	}
	return one(out.because(secureBoot(f)).cure(onHost(f)+"keep the other driver from loading, and reboot", blacklistNouveau(f)...))
}

// idleGPUs notes, on a working machine, the GPUs that serve something else.
func idleGPUs(f *Facts) []Finding {
	if !ownKernelDriver(f) {
		return nil
	}
	var out []Finding
	for _, gpu := range f.Machine.GPUs {
		if heldElsewhere(gpu) {
			out = append(out, found(GPUBoundElsewhere, AreaGPU, "CUDA cannot use the GPU at %s, which %s holds", gpu.Address, gpu.Driver).
				because("PCI: "+GPULine(gpu)).as(Info))
		}
	}
	return out
}

func secureBoot(f *Facts) string {
	m := &f.Machine
	if m.SecureBoot {
		return "Secure Boot is on, so the kernel takes only signed modules"
	}
	return when(m.Lockdown != "", "the kernel is locked down (%s), as under Secure Boot, so it takes only signed modules", m.Lockdown)
}

func moduleMissing(f *Facts) []Finding {
	m := &f.Machine
	if !ownKernelDriver(f) || len(m.GPUs) == 0 || m.Module.Loaded {
		return nil
	}
	out := func(why string) Finding {
		return found(KernelModuleMissing, AreaGPU, "NVIDIA's kernel module is not loaded%s", why).
			because(gpuLines(f)...).
			because("/proc/driver/nvidia/version does not exist",
				when(m.Module.File != "", "the module is installed as %s", m.Module.File), secureBoot(f))
	}
	switch {
	case m.Module.Blocked == "/proc/cmdline":
		return one(out(": the kernel's command line forbids it").
			cure(onHost(f)+"take nvidia out of the blacklist in the boot options, and reboot", "cat /proc/cmdline"))
	case m.Module.Blocked != "" && m.Module.File != "":
		return one(out(": "+m.Module.Blocked+" forbids it").
			cure("remove the lines about nvidia (on a laptop, select the NVIDIA or hybrid graphics mode), and reboot",
				"sudoedit "+safetext.Shell(m.Module.Blocked), rebuildInitramfs(f), sudo(f, "reboot")))
	case m.Module.File != "" && secureBoot(f) != "":
		return one(out(", though it is installed; Secure Boot refuses it unless its key is enrolled").
			cure("enrol the signing key, reboot and confirm the key at the prompt", sudo(f, "mokutil --import "+signingKey(f)), sudo(f, "reboot")).
			cure("to see why the kernel refuses it", sudo(f, "modprobe nvidia")))
	case m.Module.File != "":
		return one(out(", though it is installed").
			cure("load it", sudo(f, "modprobe nvidia")).
			cureIf("that fails", "the kernel log says why", sudo(f, "dmesg")+" | grep -iE 'nvrm|nvidia'"))
	case len(m.Module.OtherKernels) > 0:
		return one(out(": it was not built for the running kernel, "+m.Kernel).
			because("it is there for "+strings.Join(m.Module.OtherKernels, ", ")).
			cure("build it for this kernel", rebuildModule(f)...))
	case m.Container != "":
		return one(out(" on the host").cure(onHost(f) + "install the NVIDIA driver and reboot"))
	}
	return one(out(" or installed").cure("install the NVIDIA driver and reboot", installDriver(f)...))
}

func moduleFlavour(f *Facts) []Finding {
	module := f.Machine.Module
	var summary, advice string
	switch {
	case !ownKernelDriver(f):
		return nil
	case module.Flavour == sysinfo.Proprietary && everyGPU(f, sysinfo.GPU.NeedsOpenModule):
		summary, advice = "this GPU needs NVIDIA's open kernel module, and the proprietary one is loaded", "install the open module and reboot"
	case module.Flavour == sysinfo.Open && everyGPU(f, isMaxwell):
		summary, advice = "this GPU needs NVIDIA's proprietary kernel module, and the open one is loaded", "install the proprietary module and reboot"
	default:
		return nil
	}
	return one(found(KernelModuleFlavour, AreaGPU, "%s", summary).
		because(gpuLines(f)...).because(moduleLine(f)).
		cure(onHost(f)+advice, installDriver(f)...))
}

func moduleLine(f *Facts) string {
	m := f.Machine.Module
	return when(m.Loaded, "kernel module: %s", strings.TrimSpace(m.Version+" "+m.Flavour+when(m.Version+m.Flavour == "", "loaded")))
}

func gpuLost(f *Facts) []Finding {
	nvml := f.NVML.Devices
	switch {
	case everyGPU(f, func(g sysinfo.GPU) bool { return g.Problem != 0 && g.Problem != problemNoDriver }):
		return one(found(GPUFault, AreaGPU, "Windows has stopped the GPU (Device Manager code %d)", f.Machine.GPUs[0].Problem).
			because(gpuLines(f)...).
			cure("restart Windows, and if that does not help install the driver again", installDriver(f)...))
	case slices.ContainsFunc(f.Machine.GPUs, func(g sysinfo.GPU) bool { return g.Silent }),
		slices.ContainsFunc(nvml, func(d NVMLDevice) bool { return d.Lost }):
		return one(hardwareCure(f, found(GPUFault, AreaGPU, "a GPU has fallen off the PCI bus").because(gpuLines(f)...)))
	}
	return nil
}

func hardwareCure(f *Facts, out Finding) Finding {
	out = out.cure(onHost(f) + "power the machine off and on, and if the fault returns check the power, cooling and seating of the card")
	if f.Machine.OS == "linux" {
		out = out.cure("the kernel log has the details", sudo(f, "dmesg")+" | grep -i xid")
	}
	return out
}

func containerNoGPU(f *Facts) []Finding {
	m := &f.Machine
	if m.Container == "" {
		return nil
	}
	node, control := m.Node("/dev/nvidiactl")
	_, dxg := m.Node("/dev/dxg")
	visible, set := m.Env["NVIDIA_VISIBLE_DEVICES"]
	none := set && (visible == "none" || visible == "void" || visible == "")
	var absent string
	switch {
	case m.WSL != 0:
		absent = when(!dxg && !control, "/dev/dxg")
	case m.Jetson != "":
		absent = when(len(m.Nodes) == 0, "/dev/nvmap")
	case !control:
		absent = "/dev/nvidiactl"
	case !slices.ContainsFunc(m.Nodes, sysinfo.Node.IsGPU) && (none || node.Error == "EPERM"):
		absent = "/dev/nvidia0"
	}
	if absent == "" {
		return nil
	}
	return one(giveContainerGPU(f, found(ContainerNoGPU, AreaSystem, "this %s was started without a GPU", containerNoun(f)).
		because(absent+" does not exist here", when(none, "NVIDIA_VISIBLE_DEVICES=%q", visible),
			when(m.WSL != 0, "the host is WSL"), when(m.Jetson != "", "the host is a Jetson: %s", m.Jetson), moduleLine(f)).
		because(gpuLines(f)...)))
}

func containerNoun(f *Facts) string {
	switch kind := f.Machine.Container; kind {
	case "kubernetes":
		return "pod"
	case "flatpak", "snap":
		return kind + " sandbox"
	}
	return "container"
}
