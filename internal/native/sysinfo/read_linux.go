package sysinfo

import (
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

func variableName(name string) string { return name }

func (f *Facts) readSystem() {
	tree("").read(f, os.Getenv)
	f.AddressLimit = AddressLimit()
}

// tree is the folder that stands for the root; tests use a recorded one.
type tree string

// head returns the first bytes of a regular file. A pipe in its place must not stall the caller.
func (t tree) head(name string, limit int64) string {
	file, err := os.OpenFile(string(t)+name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := io.ReadAll(io.LimitReader(file, limit)) // what was read is still evidence
	return string(data)
}

func (t tree) text(name string) string { return strings.TrimSpace(t.head(name, 4<<20)) }

func (t tree) exists(name string) bool {
	_, err := os.Stat(string(t) + name)
	return err == nil
}

func (t tree) list(dir string) (names []string, ok bool) {
	file, err := os.OpenFile(string(t)+dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	names, err = file.Readdirnames(-1)
	slices.Sort(names)
	return names, err == nil
}

func (t tree) read(f *Facts, getenv func(string) string) {
	f.Kernel = t.kernelRelease()
	release := t.text("/etc/os-release")
	if release == "" {
		release = t.text("/usr/lib/os-release")
	}
	f.Distro = parseOSRelease(release)
	f.Container = t.container(getenv)
	f.WSL = t.wsl(f.Kernel)
	f.Jetson = t.jetson()
	f.GraphicsLink = t.exists("/run/opengl-driver")

	status := t.text("/proc/self/status")
	f.Seccomp = number(field(status, "Seccomp", ":"), 10)
	f.NoNewPrivs = field(status, "NoNewPrivs", ":") == "1"

	t.readPCI(f)
	t.readModule(f)
	t.readNodes(f)
	f.GPUSwitch = t.gpuSwitch(len(f.GPUs) > 0)
	if len(f.GPUs) == 0 && !f.Module.Loaded && len(f.Nodes) == 0 {
		return // the rest only explains why a GPU fails
	}
	f.Service = getenv("INVOCATION_ID") != ""
	mounts := t.text("/proc/self/mounts")
	f.PrivateDev, f.ProcSubset = privateDev(mounts), procSubset(mounts)
	f.Suspends = number(t.text("/sys/power/suspend_stats/success"), 10)
	f.SELinux = t.text("/sys/fs/selinux/enforce") == "1"
	if len(f.GPUs) > 0 && !f.Module.Loaded {
		t.readWhyUnloaded(f)
	}
}

func (t tree) container(getenv func(string) string) string {
	switch {
	case t.exists("/.flatpak-info"):
		return "flatpak"
	case getenv("KUBERNETES_SERVICE_HOST") != "":
		return "kubernetes"
	case t.exists("/.singularity.d") || getenv("APPTAINER_CONTAINER") != "" || getenv("SINGULARITY_CONTAINER") != "":
		return "apptainer"
	case t.exists("/run/.containerenv"):
		return "podman"
	case t.exists("/.dockerenv"):
		return "docker"
	case getenv("SNAP") != "" && t.exists("/var/lib/snapd/hostfs/etc"):
		return "snap" // the host's root is mounted there only under strict confinement
	}
	manager := getenv("container")
	if manager == "" {
		manager = t.text("/run/systemd/container")
	}
	switch manager {
	case "docker", "podman", "lxc", "flatpak":
		return manager
	case "", "wsl": // systemd counts WSL as a container
	default:
		return "other"
	}
	cgroup := t.text("/proc/1/cgroup")
	for _, mark := range [][2]string{{"kubepods", "kubernetes"}, {"libpod", "podman"}, {"docker", "docker"}, {"/lxc", "lxc"}, {"containerd", "other"}, {"/crio-", "other"}} {
		if strings.Contains(cgroup, mark[0]) {
			return mark[1]
		}
	}
	// containerd leaves no marker, and its cgroup namespace hides the path.
	if containerMounts(t.text("/proc/self/mounts")) {
		return "other"
	}
	return ""
}

const pciBus = "/sys/bus/pci/devices/"

func (t tree) pciDevice(address string) GPU {
	return GPU{Address: address, Device: uint16(number(t.text(pciBus+address+"/device"), 16))}
}

func (t tree) readPCI(f *Facts) {
	var addresses []string
	addresses, f.PCIListed = t.list(pciBus)
	for _, address := range addresses {
		dir := pciBus + address
		if number(t.text(dir+"/vendor"), 16) != nvidiaVendor {
			continue
		}
		class := number(t.text(dir+"/class"), 16) >> 8
		gpu := t.pciDevice(address)
		switch {
		case class == 0x0680 && gpu.Generation() > Kepler: // older bridges of this class are nForce chipsets
			f.Switches++
		case class>>8 == 0x03:
			if link, err := os.Readlink(string(t) + dir + "/driver"); err == nil {
				gpu.Driver = path.Base(link)
			}
			// Reading the configuration space would wake a sleeping GPU.
			if gpu.Driver == "nvidia" && t.text(dir+"/power/runtime_status") == "active" {
				gpu.Silent = t.head(dir+"/config", 2) == "\xff\xff"
			}
			f.GPUs = append(f.GPUs, gpu)
		}
	}
	f.DriversHidden = len(f.GPUs) > 0 && !t.exists("/sys/bus/pci/drivers")
}

// gpuSwitch returns the file that shows the GPU to be switched off, or "". Only bbswitch leaves it on the bus.
func (t tree) gpuSwitch(onBus bool) string {
	switch {
	case onBus && strings.HasSuffix(t.text(BBSwitch), " OFF"):
		return BBSwitch
	case onBus:
		return ""
	case t.text(ASUSSwitch) == "1":
		return ASUSSwitch
	}
	for _, rule := range []string{"/etc/udev/rules.d/50-remove-nvidia.rules", "/lib/udev/rules.d/50-remove-nvidia.rules"} {
		if t.exists(rule) {
			return rule
		}
	}
	return ""
}
