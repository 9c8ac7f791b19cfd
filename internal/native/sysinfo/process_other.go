//go:build !linux

package sysinfo

import "os"

func privileged() bool { return setID() }

func startLibraryPath() string { return Getenv("LD_LIBRARY_PATH") }

func addressLimit() uint64 { return 0 }

// cpuModel returns the processor as Windows describes it to every process, or "".
func cpuModel() string { return os.Getenv("PROCESSOR_IDENTIFIER") }
