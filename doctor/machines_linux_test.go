package doctor_test

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/purecuda/purecuda/internal/testing/fakecuda"
	"github.com/purecuda/purecuda/internal/testing/testenv"
)

type machineCase struct {
	name  string
	build func(w *world)
	want  expectation
	// open says that cuda.Open must give the same account.
	open bool
}

const (
	opens    = true
	onlyHere = false
)

func code(spec string) func(*world) { return func(w *world) { w.fail(spec) } }

// codeIf makes the driver fail only in a process where a condition, written in C, holds. So a cure can work.
func codeIf(condition, spec string) func(*world) {
	return func(w *world) {
		w.fail("")
		w.library("/opt/libcondition.so", onLoad(`setenv("FAKECUDA_FAIL", (`+condition+`) ? "`+spec+`" : "", 1);`))
		w.write("/etc/ld.so.preload", "/opt/libcondition.so\n")
	}
}

func codeWith(variable, spec string) func(*world) { return codeIf(`getenv("`+variable+`")`, spec) }

func both(builds ...func(*world)) func(*world) {
	return func(w *world) {
		for _, build := range builds {
			build(w)
		}
	}
}

func with(variables ...string) func(*world) { return func(w *world) { w.set(variables...) } }
func file(name, text string) func(*world)   { return func(w *world) { w.write(name, text) } }
func without(names ...string) func(*world)  { return func(w *world) { w.remove(names...) } }
func require(names ...string) func(*world)  { return func(w *world) { w.question.Require = names } }

func driverIn(dir, version string) func(*world) { return func(w *world) { w.driver(dir, version) } }

var (
	noDriver = (*world).noDriver
	noModule = (*world).noModule
	noNodes  = (*world).noNodes
	noGPU    = (*world).noGPU
	inWSL    = (*world).wsl
	inDocker = file("/.dockerenv", "")
	noDevice = code("cuInit=100")
	first    = with("LD_LIBRARY_PATH=/opt/first")
)

func realDriver(w *world) {
	w.noDriver()
	w.realDriver(systemDir)
}

const migNVML = `
int nvmlInit_v2(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *n) { *n = 1; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned i, void **d) { *d = d; return 0; }
int nvmlDeviceGetMigMode(void *d, unsigned *now, unsigned *next) { *now = *next = 1; return 0; }`

var machines = []machineCase{
	{"healthy", both(), expectation{says: []string{"CUDA works"}}, onlyHere},
	{"healthy in a container", both(inDocker, with("CUDA_VISIBLE_DEVICES=0", "NVIDIA_VISIBLE_DEVICES=void")), expectation{}, onlyHere},
	{"healthy with a second GPU for a virtual machine", func(w *world) {
		const dir = "/sys/bus/pci/devices/0000:02:00.0"
		w.write(dir+"/vendor", "0x10de")
		w.write(dir+"/class", "0x030200")
		w.link(dir+"/driver", "vfio-pci")
	}, expectation{says: []string{"info: CUDA cannot use the GPU at 0000:02:00.0"}}, onlyHere},
	{"healthy with a stub and a compat driver behind", both(driverIn("/usr/local/cuda/compat", "575.57.08"), func(w *world) { w.stub("/usr/local/cuda/lib64/stubs") }), expectation{}, onlyHere},
	{"healthy with a newer compat driver on a data centre GPU", both(driverIn("/opt/compat", "595.45.04"), with("LD_LIBRARY_PATH=/opt/compat"),
		file("/proc/driver/nvidia/gpus/0000:01:00.0/information", "Model: NVIDIA H100\n")), expectation{says: []string{"/opt/compat/libcuda.so.1"}}, onlyHere},
	{"healthy on NixOS", both(noDriver, file("/etc/os-release", "ID=nixos\n"), driverIn("/run/opengl-driver/lib", release)), expectation{}, onlyHere},
	{"healthy with no home and a chatty driver", both(with("HOME=/nowhere/\n"), code("cuInit=print")), expectation{}, onlyHere},
	{"healthy with real NVRTC", func(w *world) { w.nvrtc("cuda13", "libnvrtc.so.13", "libnvrtc-builtins.so.13.0") }, expectation{says: []string{"compiled a kernel"}}, onlyHere},
	{"debug setting", with("CUDA_LAUNCH_BLOCKING=1"), expectation{says: []string{"[debug-setting]"}}, onlyHere},

	{"laptop", both(noGPU, noDriver), fails("no-gpu"), opens},
	{"laptop in a container", both(noGPU, noDriver, inDocker, file("/dev/nvidiactl", "")), fails("no-gpu"), opens},
	{"laptop with the real driver", both(noGPU, realDriver, with("CUDA_VISIBLE_DEVICES=")), fails("no-gpu"), opens},
	{"only NVIDIA audio", both(noModule, noDriver, file(gpuDir+"/class", "0x040300\n")), fails("no-gpu"), opens},
	{"WSL 1", both(noGPU, noDriver, file("/proc/sys/kernel/osrelease", "4.4.0-19041-Microsoft\n")), fails("unsupported-platform", "--set-version"), opens},
	{"Kepler", both(noModule, noDriver, file(gpuDir+"/device", "0x1180\n")), fails("gpu-unsupported"), opens},

	{"no libcuda", noDriver, fails("driver-missing", "apt install libnvidia-compute-580"), opens},
	{"dangling libcuda", without(systemDir + "/libcuda.so." + release), fails("driver-missing", "leads to no file"), opens},
	{"no libcuda in a Flatpak", both(noDriver, file("/.flatpak-info", "")), fails("driver-missing", "GL.nvidia-580-95-05"), opens},
	{"no libcuda in WSL", inWSL, fails("driver-missing", "in Windows"), opens},
	{"driver off the path", both(noDriver, driverIn("/usr/local/nvidia/lib64", release)), heals("driver-off-path", "ldconfig"), onlyHere},
	{"driver without its link", without(systemDir + "/libcuda.so.1"), heals("driver-off-path", "lacks its link"), onlyHere},
	{"override that is another library", both(with("PURECUDA_LIB_CUDA=/opt/libother.so"), func(w *world) { w.library("/opt/libother.so", "int other;") }),
		fails("override-invalid", "not a CUDA driver"), opens},
	{"a library that reopens standard input", func(w *world) {
		w.question.Library = "/opt/libdemo.so"
		w.library(w.question.Library, `#include <stdio.h>
			__attribute__((constructor)) void start(void) { stdin = freopen("/dev/null", "r", stdin); }`)
	}, expectation{}, onlyHere},
	{"stub first", both(first, func(w *world) { w.stub("/opt/first") }), heals("driver-stub", "unset LD_LIBRARY_PATH"), onlyHere},
	{"stub alone", both(noDriver, first, func(w *world) { w.stub("/opt/first") }), fails("driver-stub", "[driver-missing]"), opens},
	{"stub and no GPU", both(noGPU, noDriver, first, func(w *world) { w.stub("/opt/first") }), fails("driver-stub", "no NVIDIA GPU is visible either"), opens},
	{"stub in a container without a GPU", both(inDocker, noNodes, noDriver, first, func(w *world) { w.stub("/opt/first") }), fails("container-no-gpu", "[driver-stub]"), opens},
	{"empty file first", both(first, file("/opt/first/libcuda.so.1", "")), heals("library-corrupt"), onlyHere},
	{"pipe first", both(first, func(w *world) { w.try(syscall.Mkfifo(w.place("/opt/first/libcuda.so.1"), 0o644)) }), heals("library-corrupt"), onlyHere},
	{"looping link first", both(first, func(w *world) { w.link("/opt/first/libcuda.so.1", "libcuda.so.1") }), heals("library-corrupt"), onlyHere},
	{"cut file alone", func(w *world) { w.try(os.Truncate(w.path(systemDir+"/libcuda.so."+release), 5000)) }, fails("library-corrupt"), opens},
	{"bad override", with("PURECUDA_LIB_CUDA=/nowhere/libcuda.so.1"), fails("override-invalid", "unset PURECUDA_LIB_CUDA"), opens},
	{"bad override and no GPU", both(noGPU, file("/opt/empty.so", ""), with("PURECUDA_LIB_CUDA=/opt/empty.so")), fails("override-invalid", "[library-corrupt]"), opens},

	{"no module at all", both(noModule, noDriver), fails("kernel-module-missing", "apt install nvidia-driver-580-open"), opens},
	{"module of another kernel", both(noModule, realDriver, file("/lib/modules/6.8.0-49-generic/modules.dep", "updates/dkms/nvidia.ko.zst: x.ko\n")),
		fails("kernel-module-missing", "dkms autoinstall", "6.8.0-49-generic"), opens},
	{"Secure Boot", both(noModule, noDevice, file("/lib/modules/"+kernel+"/modules.dep", "updates/dkms/nvidia.ko:\n"),
		file("/sys/kernel/security/lockdown", "none [integrity] confidentiality\n")), fails("kernel-module-missing", "mokutil"), opens},
	{"Blackwell under the proprietary module", both(noDevice, file(gpuDir+"/device", "0x2b85\n"), file("/proc/driver/nvidia/version", proprietaryLine)),
		fails("kernel-module-flavour", "-open"), opens},
	{"nouveau", both(noModule, noDriver, func(w *world) { w.link(gpuDir+"/driver", "../nouveau") }), fails("gpu-bound-elsewhere", "nouveau"), opens},
	{"vfio with the module loaded", both(noDevice, func(w *world) { w.link(gpuDir+"/driver", "../vfio-pci") }), fails("gpu-bound-elsewhere", "driver_override"), opens},
	{"excluded GPU", both(noDevice, file("/proc/driver/nvidia/gpus/0000:01:00.0/information", "GPU Excluded:\t Yes\n")), fails("gpu-disabled"), onlyHere},
	{"off the bus", both(code("cuInit=999"), file(gpuDir+"/power/runtime_status", "active\n"), file(gpuDir+"/config", "\xff\xff\xff\xff")), fails("gpu-fault"), opens},

	{"upgraded without a reboot", both(noDriver, driverIn(systemDir, "580.95.06"), code("cuInit=803")), fails("driver-version-mismatch", "580.95.06", release, "reboot"), opens},
	{"the real driver over another module", realDriver, fails("driver-version-mismatch"), opens},
	{"old library first", both(first, driverIn("/opt/first", "570.86.10")), heals("driver-version-mismatch"), onlyHere},
	{"old compat first", both(driverIn("/opt/compat", "575.57.08"), with("LD_LIBRARY_PATH=/opt/compat:/opt/other")), heals("compat-mismatch", "export LD_LIBRARY_PATH=/opt/other"), onlyHere},
	{"compat on GeForce", both(noDriver, driverIn("/usr/local/cuda/compat", "595.45.04"), with("LD_LIBRARY_PATH=/usr/local/cuda/compat"), code("cuInit=804")), fails("compat-mismatch"), opens},
	{"old driver", with("FAKECUDA_VERSION=11040"), fails("driver-too-old", "11.4", "525"), opens},
	{"Linux driver in WSL", both(inWSL, driverIn(systemDir, release), noDevice), fails("wsl-linux-driver"), opens},
	{"Linux driver before WSL's", both(inWSL, driverIn(systemDir, release), driverIn("/usr/lib/wsl/lib", "1.1")),
		expectation{warnings: []string{"wsl-linux-driver", "driver-off-path"}}, onlyHere},

	{"container without a GPU", both(inDocker, noNodes, noDriver), fails("container-no-gpu", "--gpus all"), opens},
	{"pod without a GPU", both(with("KUBERNETES_SERVICE_HOST=cluster.invalid"), noNodes, noDevice), fails("container-no-gpu", "nvidia.com/gpu"), opens},
	{"container on WSL", both(inWSL, noNodes, file("/run/.containerenv", "")), fails("container-no-gpu", "podman run"), opens},
	{"no uvm node", both(without("/dev/nvidia-uvm"), code("cuInit=999"), file("/sys/power/suspend_stats/success", "2")), fails("device-node-missing", "nvidia-modprobe"), opens},
	{"stale uvm node", both(code("cuInit=999"), func(w *world) { w.options = append(w.options, "--dev-bind", "/dev/null", "/dev/nvidia-uvm") }), fails("device-node-missing", "stale"), opens},
	{"private /dev", both(noDevice, with("INVOCATION_ID=1"), func(w *world) { w.options = append(w.options, "--dev", "/dev") }), fails("device-node-missing", "PrivateDevices"), opens},
	{"node not permitted", both(noDevice, func(w *world) { w.try(os.Chmod(w.path("/dev/nvidiactl"), 0o060)) }), fails("device-permission", "EACCES"), opens},
	{"empty visible devices", both(codeWith("CUDA_VISIBLE_DEVICES", "cuInit=100"), with("CUDA_VISIBLE_DEVICES=")), fails("devices-hidden", "unset CUDA_VISIBLE_DEVICES"), opens},
	{"repeated visible device", both(codeWith("CUDA_VISIBLE_DEVICES", "cuInit=101"), with("CUDA_VISIBLE_DEVICES=0,0")), fails("devices-hidden", "twice"), opens},
	{"a good list hides nothing", both(noDevice, with("CUDA_VISIBLE_DEVICES=0")), fails("init-failed"), opens},
	{"unknown UUID", both(noDriver, with("CUDA_VISIBLE_DEVICES=GPU-1234"), func(w *world) {
		w.library(systemDir+"/libcuda.so.1", `#include <stdlib.h>
			int cuInit(int flags) { return getenv("CUDA_VISIBLE_DEVICES") ? 100 : 0; }
			int cuDeviceGetCount(int *n) { *n = 2; return 0; }
			int cuDeviceGet(int *d, int i) { *d = i; return 0; }`)
	}), fails("devices-hidden", "without the variable: 2"), onlyHere},
	{"after a suspend", both(code("cuInit=999"), file("/sys/power/suspend_stats/success", "2\n")), fails("uvm-broken", "rmmod nvidia_uvm"), opens},
	{"HMM", both(code("cuInit=3"), file("/sys/module/nvidia_uvm/parameters/uvm_disable_hmm", "N\n")), fails("uvm-broken", "uvm_disable_hmm=1"), opens},
	{"HMM already off", both(code("cuInit=3"), file("/sys/module/nvidia_uvm/parameters/uvm_disable_hmm", "Y\n")), fails("init-failed"), opens},
	{"seccomp", both(code("cuInit=304"), func(w *world) { w.seccomp = true }), fails("sandbox-blocks-driver", "Seccomp: 2"), opens},
	{"address limit", both(code("cuInit=2"), addressLimit), fails("address-space-limit", "64.0 GiB"), opens},
	{"Fabric Manager", code("cuInit=802"), fails("fabric-manager", "nvidia-fabricmanager"), opens},
	{"MPS", code("cuInit=805"), fails("mps-unavailable"), opens},
	{"licence", code("cuDevicePrimaryCtxRetain=102"), fails("gpu-unlicensed"), opens},
	{"exclusive", code("cuDevicePrimaryCtxRetain=46"), fails("device-busy"), opens},
	{"full", code("cuMemAlloc_v2=2"), fails("device-busy", "no free memory"), onlyHere},
	{"first of two GPUs is busy", both(codeIf(`!getenv("CUDA_VISIBLE_DEVICES")`, "cuDevicePrimaryCtxRetain=once46"), with("FAKECUDA_DEVICES=2")), fails("device-busy", "export CUDA_VISIBLE_DEVICES=1"), onlyHere},
	{"MIG with no instance", both(noDevice, func(w *world) { w.library(systemDir+"/libnvidia-ml.so.1", migNVML) }), fails("device-busy", "MIG"), onlyHere},
	{"999 for no visible reason", code("cuInit=999"), fails("init-failed", "CUDA_ERROR_UNKNOWN"), opens},
	{"a code from the future", both(noGPU, code("cuInit=4321")), fails("init-failed", "4321"), opens},

	{"no PTX compiler", code("cuModuleLoadData=221"), fails("jit-missing"), onlyHere},
	{"PTX turned off", both(codeWith("CUDA_DISABLE_PTX_JIT", "cuModuleLoadData=223"), with("CUDA_DISABLE_PTX_JIT=1")), fails("jit-disabled", "unset CUDA_DISABLE_PTX_JIT"), onlyHere},
	{"PTX too new", code("cuModuleLoadDataEx=222"), fails("ptx-too-new", "> ptxas fatal"), onlyHere},
	{"no image", code("cuModuleLoadData=209"), fails("no-kernel-image"), onlyHere},
	{"NVRTC without builtins", both(require("nvrtc"), func(w *world) { w.nvrtc("cuda13", "libnvrtc.so.13") }), fails("nvrtc-builtins-missing"), onlyHere},
	{"builtins that cannot load", both(require("nvrtc"), func(w *world) {
		w.nvrtc("cuda13", "libnvrtc.so.13")
		w.library(systemDir+"/libnvrtc-builtins.so.13.0", "int builtins;", w.library("/build/libgone.so", "int gone;"))
	}), fails("nvrtc-builtins-missing", "needs libgone.so"), onlyHere},
	{"NVRTC without builtins, not required", func(w *world) { w.nvrtc("cuda13", "libnvrtc.so.13") }, heals("nvrtc-builtins-missing"), onlyHere},
	{"NVRTC too new", both(require("nvrtc"), noDriver, driverIn(systemDir, "575.57.08"), with("FAKECUDA_VERSION=12090"),
		file("/proc/driver/nvidia/version", strings.Replace(openLine, release, "575.57.08", 1)),
		func(w *world) { w.nvrtc("cuda13", "libnvrtc.so.13", "libnvrtc-builtins.so.13.0") }), fails("driver-too-old", "580"), onlyHere},
	{"NVRTC for newer GPUs only", both(require("nvrtc"), func(w *world) {
		w.library(systemDir+"/libnvrtc.so.13", `int nvrtcGetNumSupportedArchs(int *n) { *n = 1; return 0; }
			int nvrtcGetSupportedArchs(int *a) { *a = 200; return 0; }
			int nvrtcCreateProgram(void) { return 0; }
			int nvrtcCompileProgram(void) { return 0; }`)
	}), fails("nvrtc-arch"), onlyHere},
	{"required library absent", require("cuBLAS"), fails("library-missing", "CUDA works, but cublas does not", "pip install"), onlyHere},
	{"required library fails", both(require("cublas"), func(w *world) { w.library(systemDir+"/libcublas.so.13", "int cublasCreate_v2(void) { return 1; }") }),
		fails("library-failed", "CUBLAS_STATUS_NOT_INITIALIZED"), onlyHere},
	{"required library computes nothing", both(require("cublas"), func(w *world) {
		w.library(systemDir+"/libcublas.so.13", "int cublasCreate_v2(void) { return 0; } int cublasSgemm_v2(void) { return 0; }")
	}), fails("wrong-result"), onlyHere},
	{"a crash does not hide the next library", both(require("cufft", "curand"), func(w *world) {
		w.library(systemDir+"/libcufft.so.12", "int cufftPlan1d(void) { return *(volatile int *)0; }")
		w.library(systemDir+"/libcurand.so.10", "int unrelated;")
	}), fails("library-crashed", "in cufftPlan1d", "does not export curandCreateGenerator"), onlyHere},
	{"driver without cuInit", both(noDriver, func(w *world) { w.library(systemDir+"/libcuda.so.1", "int unrelated;") }), fails("symbol-missing", "cuInit"), onlyHere},
	{"NVML that crashes spoils nothing", func(w *world) {
		w.library(systemDir+"/libnvidia-ml.so.1", "int nvmlInit_v2(void) { return *(volatile int *)0; }")
	}, expectation{says: []string{"[library-crashed]"}}, onlyHere},

	{"mixed family", both(first, with("PURECUDA_PATH=/opt/cuda"), func(w *world) {
		w.question.Library = "cublas"
		w.library("/opt/first/libcublasLt.so.13", "int old;")
		lt := w.library("/opt/cuda/libcublasLt.so.13", "int lt(void) { return 1; }")
		w.library("/opt/cuda/libcublas.so.13", "int lt(void); int f(void) { return lt(); }", lt)
	}), heals("libraries-mixed", "/opt/first/libcublasLt.so.13"), onlyHere},
	{"dependency of another version", func(w *world) {
		w.question.Library = "demo"
		w.library(systemDir+"/libdemo.so", "int demo;", w.library("/build/libpart.so.11", "int part;"))
		w.library(systemDir+"/libpart.so.12", "int part;")
	}, fails("dependency-version", "libpart.so.11", "libpart.so.12"), onlyHere},
	{"noexec", func(w *world) {
		w.question.Library = "/opt/data/libdemo.so"
		w.library(w.question.Library, "int demo;")
		w.wrapper = []string{testenv.Tool(w.t, "unshare"), "-Urm", "sh", "-ec", `mount --bind "$0" "$0"; mount -o remount,bind,noexec "$0"; exec "$@"`, w.path("/opt/data")}
	}, fails("library-noexec", "remount,exec"), onlyHere},
	{"static TLS", func(w *world) {
		w.question.Library = "/opt/libdemo.so"
		w.library(w.question.Library, "__thread char big[1<<20]; char *f(void) { return big; }", "-ftls-model=initial-exec")
	}, fails("library-refused", "static TLS"), onlyHere},
	{"larger than ulimit -v", both(oversized("1UL<<37"), addressLimit),
		fails("library-refused", "only 64.0 GiB of address space", "ulimit -v unlimited"), onlyHere},
	{"larger than any address space", oversized("1UL<<58"), fails("library-refused", "it did not load (the system says"), onlyHere},
	{"hung driver", both(code("cuInit=hang"), func(w *world) { w.question.Timeout = 3 * time.Second }), fails("library-hung", "in cuInit"), onlyHere},
	{"cache folder is a file", both(file("/opt/cache", ""), with("PURECUDA_CACHE_DIR=/opt/cache")), heals("cache-unusable"), onlyHere},
	{"no Probe", with(noProbeVariable + "=1"), fails("probe-skipped", "doctor.Probe"), onlyHere},
	{"no Probe, and files tell", both(with(noProbeVariable+"=1"), noDriver, driverIn(systemDir, "580.95.06")), fails("driver-version-mismatch", "[probe-skipped]"), onlyHere},
}

func addressLimit(w *world) { w.wrapper = []string{testenv.Tool(w.t, "prlimit"), "--as=68719476736"} }

// oversized asks about a library with so many bytes of variables. Its static TLS and executable stack are not to blame.
func oversized(bytes string) func(*world) {
	return func(w *world) {
		w.question.Library = "/opt/libdemo.so"
		w.library(w.question.Library, "char big["+bytes+"]; __thread int n; int f(void) { return n; }",
			"-ftls-model=initial-exec", "-Wl,-z,execstack")
	}
}

func TestMachines(t *testing.T) { tryMachines(t, machines) }

// tryMachines builds each machine, checks its report, runs the cures and checks that they work.
func tryMachines(t *testing.T, machines []machineCase) {
	needProbe(t)
	system, fake := systemFiles(t), fakecuda.Build(t)
	for _, c := range machines {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, fake)
			c.build(w)
			report := w.report(system)
			c.want.check(t, report)
			if report.Cause == "no-gpu" && strings.Contains(report.String(), "\n") {
				t.Error("a machine with no GPU should get one line")
			}
			if c.open && !t.Failed() {
				if line := string(w.run(system, question{Open: true})); !strings.Contains(line, report.Findings[0].Summary) || strings.Contains(line, "\n") {
					t.Errorf("cuda.Open disagrees: %s", line)
				}
			}
			if !t.Failed() {
				w.runCures(system, report)
			}
		})
	}
}

// The child's account must keep every byte of a path, or the cure would name another file.
func TestCureKeepsAPathThatIsNotUTF8(t *testing.T) {
	needProbe(t)
	w := newWorld(t, fakecuda.Build(t))
	w.write("/opt/\xff/libcuda.so.1", "")
	w.set("LD_LIBRARY_PATH=/opt/\xff")
	if out := string(w.run(systemFiles(t), question{})); !strings.Contains(out, `mv -- $'/opt/\\377/libcuda.so.1'`) {
		t.Errorf("got %s", out)
	}
}
