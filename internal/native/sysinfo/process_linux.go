package sysinfo

import (
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// privileged reads the kernel's AT_SECURE, which covers file capabilities too.
var privileged = sync.OnceValue(func() bool {
	const atSecure = 23
	vector, _ := unix.Auxv()
	for _, pair := range vector {
		if pair[0] == atSecure {
			return pair[1] != 0
		}
	}
	// Go loses the vector when ld.so strips a variable such as LD_LIBRARY_PATH from a privileged program. Nor can it
	// then read the copy in /proc, because the kernel marks such a process as not dumpable. That mark tells instead.
	dumpable, err := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0)
	return setID() || err == nil && dumpable != 1
})

var startLibraryPath = sync.OnceValue(func() string {
	environ, err := os.ReadFile("/proc/self/environ")
	if err != nil || privileged() {
		return Getenv("LD_LIBRARY_PATH")
	}
	value := ""
	for entry := range strings.SplitSeq(string(environ), "\x00") {
		if v, ok := strings.CutPrefix(entry, "LD_LIBRARY_PATH="); ok {
			value = v
		}
	}
	return value
})

func addressLimit() uint64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) != nil || limit.Cur >= 1<<62 {
		return 0
	}
	return limit.Cur
}

// cpuModel returns the name of the first processor, where the kernel gives one.
func cpuModel() string { return field(tree("").head("/proc/cpuinfo", 4096), "model name", ":") }
