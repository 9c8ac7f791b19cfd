package sysinfo

import (
	"cmp"
	"os"

	"golang.org/x/sys/cpu"
)

// Privileged reports whether the program has more rights than its caller,
// because its file is set-user-ID or has capabilities.
func Privileged() bool { return privileged() }

func setID() bool { return os.Getuid() != os.Geteuid() || os.Getgid() != os.Getegid() }

// Getenv is [os.Getenv], except in a privileged program, whose caller must not choose the code that it runs.
func Getenv(key string) string {
	if privileged() {
		return ""
	}
	return os.Getenv(key)
}

// StartLibraryPath returns LD_LIBRARY_PATH as the system's loader read it, when the process started.
func StartLibraryPath() string { return startLibraryPath() }

// AddressLimit returns the limit on this process's virtual memory in bytes, or 0 for none.
func AddressLimit() uint64 { return addressLimit() }

// CPU describes the processor.
type CPU struct {
	Model string `json:"model,omitempty"`
	// Level is the first of [CPULevels], or empty.
	Level string `json:"level,omitempty"`
}

// String returns the model, and the level if there is one.
func (c CPU) String() string {
	model := cmp.Or(c.Model, "an unnamed model")
	if c.Level == "" {
		return model
	}
	return model + ", of level " + c.Level
}

// ReadCPU is not part of [Read], since Linux is slow to list a large machine's processors.
func ReadCPU() CPU {
	c := CPU{Model: cpuModel()}
	if levels := CPULevels(); len(levels) > 0 {
		c.Level = levels[0]
	}
	return c
}

// CPULevels returns the x86-64 levels above the baseline that this CPU runs, best first.
func CPULevels() []string {
	x := &cpu.X86
	levels := []string{"x86-64-v4", "x86-64-v3", "x86-64-v2"}
	switch {
	case !x.HasSSE42 || !x.HasSSSE3 || !x.HasPOPCNT || !x.HasCX16:
		return nil
	case !x.HasAVX2 || !x.HasBMI1 || !x.HasBMI2 || !x.HasFMA:
		return levels[2:]
	case !x.HasAVX512F || !x.HasAVX512BW || !x.HasAVX512CD || !x.HasAVX512DQ || !x.HasAVX512VL:
		return levels[1:]
	}
	return levels
}
