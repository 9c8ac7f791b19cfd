package nvml_test

import (
	"errors"
	"testing"

	"github.com/purecuda/purecuda/cuda/cudatest"
	"github.com/purecuda/purecuda/cuda/sys"
	"github.com/purecuda/purecuda/cuda/sys/nvml"
)

func TestGPUAgreesWithTheDriver(t *testing.T) {
	want := cudatest.Device(t).Properties()
	var dev nvml.Device_t
	name := make([]byte, nvml.NVML_DEVICE_NAME_V2_BUFFER_SIZE)
	memory := nvml.Memory_v2_t{Version: nvml.Memory_v2}
	var major, minor int32
	if err := errors.Join(
		nvml.Init_v2(),
		nvml.DeviceGetHandleByPciBusId_v2(&[]byte(want.PCIBusID + "\x00")[0], &dev),
		nvml.DeviceGetName(dev, &name[0], uint32(len(name))),
		nvml.DeviceGetCudaComputeCapability(dev, &major, &minor),
		nvml.DeviceGetMemoryInfo_v2(dev, &memory),
	); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = nvml.Shutdown() }()
	if got := sys.GoString(&name[0]); got != want.Name || int(major) != want.Capability.Major || int(minor) != want.Capability.Minor ||
		memory.Total < uint64(want.TotalMemory) {
		t.Errorf("NVML says %s %d.%d %+v; the driver says %+v", got, major, minor, memory, want)
	}
	// Each part is rounded on its own.
	if sum := memory.Reserved + memory.Free + memory.Used; memory.Reserved == 0 || max(sum, memory.Total)-min(sum, memory.Total) > 4<<20 {
		t.Errorf("the parts of %+v do not add up", memory)
	}
	if err := nvml.DeviceGetMemoryInfo_v2(dev, &nvml.Memory_v2_t{}); err == nil {
		t.Error("a struct with no version was accepted")
	}
}
