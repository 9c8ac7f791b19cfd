package diagnosis

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/purecuda/purecuda/cuda/sys/cu"
	"github.com/purecuda/purecuda/internal/native/sysinfo"
)

var update = flag.Bool("update", false, "write docs/troubleshooting.md anew")

// An entry of the manual gives an id's meaning and a machine that has the
// fault. The example's words and commands are what the rules say of it.
type entry struct {
	id      ID
	meaning string
	example change
}

const demo = "/opt/app/libdemo.so"

func importing(id ID, name, message string) change {
	lib := broken("demo", id, demo, "it needs "+name+", which "+message, "install it, or name its folder in PURECUDA_PATH")
	lib.Imports = &Import{Name: "libdemo.so", Path: demo, Imports: []Import{{Name: name, Fault: id}}}
	return about(lib)
}

func dies(state State, message string) change {
	return about(Library{Name: "demo", Required: true, Path: demo}, Step{Library: "demo", Stage: StageLoad, Call: demo, State: state, Message: message})
}

var manual = []struct {
	title   string
	entries []entry
}{
	{"The machine and its GPU", []entry{
		{NoGPU, "Nothing shows an NVIDIA GPU: not the PCI bus, a kernel module, a device node, WSL or a Jetson board.", all(noCard, noDriver)},
		{UnsupportedPlatform, "CUDA does not exist here: macOS, a BSD, a 32-bit build or WSL 1. In an error from `cuda.Open` it also means a build that cannot load libraries.",
			all(noCard, noDriver, func(f *Facts) { f.Machine.OS = "darwin" })},
		{GPUUnsupported, "The GPU is older than the drivers that CUDA 12 needs (Kepler and earlier), or the driver is newer than 580 and has dropped it (Maxwell, Pascal, Volta).",
			all(noDevice, gpuID(0x1b80), driverAt(libcuda, "590.48.01"), func(f *Facts) { f.Machine.Module.Version = "590.48.01" })},
		{GPUDisabled, "The GPU is turned off in the Windows Device Manager, in the firmware or by a laptop's power saving, or a parameter of the kernel module excludes it.",
			all(windowsPC, noDevice, func(f *Facts) { f.Machine.GPUs[0].Problem = 22 })},
		{GPUBoundElsewhere, "Another kernel driver holds the GPU: nouveau, nova, or vfio for a virtual machine. While another GPU works, this is only a note.",
			all(noModule, noDriver, heldBy("nouveau"))},
		{GPUFault, "The GPU has fallen off the bus, Windows has stopped it, or it reports an uncorrectable memory or NVLink error.", contextGives(cu.CUDA_ERROR_ECC_UNCORRECTABLE)},
		{GPUUnlicensed, "A virtual GPU has no licence.", contextGives(cu.CUDA_ERROR_DEVICE_NOT_LICENSED)},
		{KernelModuleMissing, "There is a GPU, but NVIDIA's kernel module is not loaded. The cure depends on why: it is not installed, was not built for this kernel, is blacklisted, or is refused by Secure Boot.",
			all(noModule, noDevice, func(f *Facts) { f.Machine.Module.OtherKernels = []string{"6.8.0-49-generic"} })},
		{KernelModuleFlavour, "The wrong one of NVIDIA's two kernel modules is loaded. Blackwell and Grace Hopper need the open one; Maxwell, Pascal and Volta the proprietary one.",
			all(noDevice, gpuID(0x2b85), func(f *Facts) { f.Machine.Module.Flavour = sysinfo.Proprietary })},
		{ContainerNoGPU, "The host shows signs of a GPU, but the container or sandbox was not given it.", all(noDriver, noNodes, container("docker"))},
		{DeviceNodeMissing, "A device file is absent, has a stale number, or is hidden by systemd's `PrivateDevices`.",
			all(initGives(cu.CUDA_ERROR_UNKNOWN), func(f *Facts) { f.Machine.Nodes[1] = f.Machine.Nodes[2] })},
		{DevicePermission, "A device file cannot be opened, because of its group or mode, SELinux, or a cgroup rule.",
			all(noDevice, func(f *Facts) {
				f.Machine.Nodes[0] = sysinfo.Node{Path: "/dev/nvidiactl", Mode: "rw-rw----", Group: "video", Error: "EACCES"}
			})},
		{DevicesHidden, "`CUDA_VISIBLE_DEVICES` is empty, malformed, repeats a GPU or names none that exists. The doctor confirms it by asking the driver again without the variable.",
			all(noDevice, env(visibleDevices, `"0"`))},
		{DeviceBusy, "The GPU is in exclusive or prohibited mode, is in MIG mode with no instance, or has no free memory.",
			all(contextGives(cu.CUDA_ERROR_DEVICE_UNAVAILABLE), func(f *Facts) { f.Devices[0].ComputeMode = modeExclusive })},
		{SandboxBlocksDriver, "A seccomp filter, Landlock or systemd's `ProcSubset` denies the driver something that it needs to start.",
			all(initGives(cu.CUDA_ERROR_OPERATING_SYSTEM), func(f *Facts) { f.Machine.Seccomp = 2 })},
		{AddressSpaceLimit, "The driver reports no memory at its start, and the process has a limit on virtual memory.",
			all(initGives(cu.CUDA_ERROR_OUT_OF_MEMORY), func(f *Facts) { f.Machine.AddressLimit = 8 << 30 })},
	}},
	{"The driver", []entry{
		{DriverMissing, "The GPU is there, but the driver's library is not installed or was not mounted into the container.", noDriver},
		{DriverOffPath, "The driver's library lies where the system's loader does not look. purecuda finds it there; other programs may not.",
			all(driverAt("/usr/local/nvidia/lib64/libcuda.so.1", release), func(f *Facts) {
				f.Libraries[0].Search = []Attempt{{Step: "known", Path: f.Libraries[0].Path}}
			})},
		{DriverStub, "The CUDA Toolkit's link-time stub stands where the driver should. If the real driver is there too, purecuda passes over the stub.",
			all(env("LD_LIBRARY_PATH", "/usr/local/cuda/lib64/stubs:/opt/app/lib"), func(f *Facts) {
				f.Libraries[0].Search = []Attempt{{Step: "system", Path: "/usr/local/cuda/lib64/stubs/libcuda.so.1", Fault: DriverStub, Message: "the file is a stub"}}
			})},
		{DriverVersionMismatch, "The driver's library and its kernel module are of different releases, most often after an upgrade with no reboot.",
			all(initGives(cu.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH), driverAt(libcuda, "580.105.08"))},
		{CompatMismatch, "An image's forward-compatibility library is found first, and it is older than the host's driver or the GPU is not of the data centre kind.",
			all(container("docker"), initGives(cu.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH), driverAt("/usr/local/cuda/compat/libcuda.so.1", "575.57.08"), env("LD_LIBRARY_PATH", "/usr/local/cuda/compat"))},
		{WSLLinuxDriver, "A Linux driver package inside WSL hides the library that Windows provides.", all(onWSL, noDevice)},
		{DriverTooOld, "The driver is older than CUDA 12.0, or than a library needs.", func(f *Facts) { f.CUDA = 11040 }},
		{UVMBroken, "The `nvidia_uvm` module has failed: after a suspend (code 999), or through HMM on some kernels (code 3).",
			all(initGives(cu.CUDA_ERROR_UNKNOWN), func(f *Facts) { f.Machine.Suspends = 1 })},
		{FabricManager, "A machine with NVSwitch needs Fabric Manager running, in exactly the driver's release.",
			all(initGives(cu.CUDA_ERROR_SYSTEM_NOT_READY), func(f *Facts) { f.Machine.Switches = 4 })},
		{MPSUnavailable, "The Multi-Process Service is set up, and its server cannot be reached or takes no more clients.", initGives(cu.CUDA_ERROR_MPS_CONNECTION_FAILED)},
		{InitFailed, "The driver gave a code that no rule explains. The doctor shows the code and the facts, and does not guess.", initGives(cu.CUDA_ERROR_NOT_SUPPORTED)},
	}},
	{"Kernels and compilers", []entry{
		{JITMissing, "The driver's PTX compiler is absent. The driver opens it late, so only loading PTX shows this.", jitGives(cu.CUDA_ERROR_JIT_COMPILER_NOT_FOUND)},
		{JITDisabled, "A variable forbids the driver to compile PTX.", all(jitGives(cu.CUDA_ERROR_JIT_COMPILATION_DISABLED), env("CUDA_DISABLE_PTX_JIT", "1"))},
		{PTXTooNew, "The PTX is of a later version than the driver's compiler reads. For a kernel of your own, build it with an older toolkit or add a cubin.", jitGives(cu.CUDA_ERROR_UNSUPPORTED_PTX_VERSION)},
		{NoKernelImage, "No image of the kernel fits the GPU. For a kernel of your own, build it for the GPU's compute capability or a lower one.",
			all(jitGives(cu.CUDA_ERROR_NO_BINARY_FOR_GPU), func(f *Facts) { f.Devices[0].Capability = 37 })},
		{WrongResult, "Every call succeeded, and the trial's answer is wrong: the library is an imitation, or the hardware is faulty.",
			func(f *Facts) { f.Steps[0].State, f.Steps[0].Message = Wrong, "element 0 of 1000 is -1, not 1" }},
		{NVRTCBuiltinsMissing, "NVRTC loads, but lacks the library that it opens when it first compiles.",
			all(requires("nvrtc", "/opt/app/libnvrtc.so.13", Step{Stage: StageCompile, Call: "nvrtcCompileProgram", State: Failed, Code: 7}), func(f *Facts) { f.NVRTC.Version = 13000 })},
		{NVRTCArch, "NVRTC has dropped the GPU's architecture, or is older than the GPU. The second is a warning, since PTX still runs.",
			all(requires("nvrtc", "/opt/app/libnvrtc.so.13"), func(f *Facts) { f.NVRTC, f.Devices[0].Capability = NVRTC{13000, []int{75, 90}}, 61 })},
	}},
	{"Any library", []entry{
		{LibraryMissing, "No folder holds the library, or only another version of it or a dangling link.",
			about(Library{Name: "cublas", Required: true, Fault: LibraryMissing, Cause: "libcublas.so.13 or libcublas.so.12 was not found",
				Search: []Attempt{{Path: "/usr/lib/libcublas.so.13", Fault: LibraryMissing}}})},
		{LibraryCorrupt, "The file is not a whole shared library: it is empty, cut short, a looping link, or something else altogether.",
			about(broken("demo", LibraryCorrupt, demo, "the file is empty", "reinstall it"))},
		{LibraryWrongArch, "The file is for another CPU, word size, operating system or C library, such as musl. Windows reports this as error 193.",
			about(broken("demo", LibraryWrongArch, demo, "the file is for linux/arm64", "use a build for linux/amd64"))},
		{DependencyMissing, "Something that the library imports is absent, perhaps several links down. Windows reports this as error 126. It also covers a debug runtime, a symbol that no import has, a plug-in outside its host, and a part of cuDNN that is opened at run time.", importing(DependencyMissing, "libgomp.so.1", "was not found")},
		{DependencyVersion, "An import is there in another major version, or lacks a version node or a function. Windows reports the last as error 127. It also covers a build for a newer glibc, and a Visual C++ runtime that is older than the compiler.",
			importing(DependencyVersion, "libstdc++.so.6", "lacks version GLIBCXX_3.4.32")},
		{LibrariesMixed, "Libraries of one family come from two installs. purecuda takes them from one where it can. It also warns of two OpenMP runtimes.",
			all(env("LD_LIBRARY_PATH", "/opt/old/lib"), about(broken("cublas", LibrariesMixed, "/opt/old/lib/libcublasLt.so.13", "it comes from another install", "")))},
		{LibraryShadowed, "The library loads, and a different copy comes later in the search. It is a warning where Windows's own copy hides one on `PATH`.",
			all(windowsPC, about(Library{Name: "onnxruntime", Required: true, Loaded: true, Path: `C:\Windows\System32\onnxruntime.dll`, Search: []Attempt{
				{Step: "system", Path: `C:\Windows\System32\onnxruntime.dll`, Version: "1.17.1.0"},
				{Step: "system", Path: `C:\ort\onnxruntime.dll`, Version: "1.26.0.0", Unreached: true},
			}}))},
		{LibraryNoExec, "The library lies on a file system that is mounted `noexec`.", about(broken("demo", LibraryNoExec, demo, "the file lies on a file system mounted noexec", ""))},
		{LibraryRefused, "The system will not map the file: it may not be read, wants an executable stack, static TLS or a sanitizer, fails in its `DllMain`, or finds no room under `ulimit -v` or in the Windows paging file.",
			about(broken("demo", LibraryRefused, demo, "it asks for an executable stack", "link it with -z noexecstack"))},
		{LibraryCrashed, "Loading or calling the library killed the process, or the library exited.", dies(Crashed, "SIGSEGV: segmentation violation")},
		{LibraryHung, "Loading or calling the library did not return within the time limit.", dies(Hung, "no answer within 30s")},
		{LibraryFailed, "A required library loads, and then refuses its small trial.",
			requires("cublas", "/opt/app/libcublas.so.13", Step{Stage: StageCompute, Call: "cublasCreate_v2", State: Failed, Code: 1, Message: "CUBLAS_STATUS_NOT_INITIALIZED (1)"})},
		{SymbolMissing, "The library lacks a function that every supported version has.",
			func(f *Facts) {
				f.Steps[0] = Step{Library: DriverName, Stage: StageInit, Call: "cuInit", State: Absent}
			}},
		{OverrideInvalid, "A `PURECUDA_LIB_<NAME>` variable names a file that does not load. There is no fallback.",
			all(env("PURECUDA_LIB_CUDA", "/opt/libcuda.so"), driverIs(Library{Name: DriverName, Required: true, Fault: OverrideInvalid, Cause: "PURECUDA_LIB_CUDA names /opt/libcuda.so, and there is no such file"}))},
	}},
	{"The surroundings", []entry{
		{CacheUnusable, "A folder for unpacking bundled libraries is read-only, full, `noexec` or not private. It never changes the verdict.",
			all(env(cacheVariable, "/data/cache"), func(f *Facts) {
				f.Cache = Cache{Places: []string{"/data/cache"}, Problems: []Attempt{{Path: "/data/cache", Message: "mounted noexec"}}}
			})},
		{DebugSetting, "A variable that is meant for debugging makes CUDA slow.", env("CUDA_LAUNCH_BLOCKING", "1")},
		{ProbeSkipped, "Only files were read, because the build is static or the program does not call `doctor.Probe`. With no other fault it is the cause, since nothing was shown to work.",
			func(f *Facts) { f.Steps, f.Skipped = nil, "this program was built with the purecuda_static tag" }},
	}},
}

// document adds an entry to a part of the manual. The test of a diagnosis that has its own file calls it from init.
func document(title string, e entry) {
	for i := range manual {
		if manual[i].title == title {
			manual[i].entries = append(manual[i].entries, e)
			return
		}
	}
	panic("the table called manual has no part with the title " + title)
}

const manualHead = `<!-- Generated by: go test ./internal/doctor/diagnosis -run TestManual -update. Do not edit. -->

# Troubleshooting

Run ` + "`cudadoctor diagnose`" + `, or ` + "`cudadoctor library NAME`" + ` for a library that does not load, and look up the id in
square brackets here. [doctor.md](doctor.md) describes the commands.

Each example is what the rules say of one machine with that fault, mostly an Ubuntu desktop. Copy the commands from your own
report, which are written for your paths, distribution and container. Words in capitals, such as IMAGE, are yours to fill in.
`

func TestManual(t *testing.T) {
	var page strings.Builder
	page.WriteString(manualHead)
	for _, part := range manual {
		fmt.Fprintf(&page, "\n## %s\n", part.title)
		for _, e := range part.entries {
			findings := Apply(facts(e.example))
			if len(findings) == 0 || findings[0].ID != e.id {
				t.Errorf("the example of %s gives %+v", e.id, findings)
				continue
			}
			f := findings[0]
			if len(f.Evidence) == 0 || len(f.Fix) == 0 {
				t.Errorf("%s lacks evidence or a fix: %+v", e.id, f)
			}
			fmt.Fprintf(&page, "\n### %s\n\n%s\n\n```text\n%s: %s\n\n%s\n```\n", e.id, e.meaning, f.Severity, f.Summary, strings.Join(f.Fix, "\n"))
		}
	}
	const path = "../../../docs/troubleshooting.md"
	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if saved, err := os.ReadFile(path); err != nil || strings.ReplaceAll(string(saved), "\r\n", "\n") != page.String() {
		t.Errorf("%s is stale (%v); run this test with -update", path, err)
	}
}

func TestManualHasEveryID(t *testing.T) {
	declared, listed := 0, map[ID]bool{}
	names, _ := filepath.Glob("*.go") // the pattern is well formed
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && fmt.Sprint(spec.Type) == "ID" && spec.Values != nil {
				declared++
			}
		}
	}
	for _, part := range manual {
		for _, e := range part.entries {
			listed[e.id] = true
		}
	}
	if declared != len(listed) {
		t.Errorf("the package declares %d ids, and the manual has %d", declared, len(listed))
	}
}
