package diagnosis

import (
	"slices"
	"strings"
)

// SanitizerConflict means that AddressSanitizer guards the addresses that the driver needs.
const SanitizerConflict ID = "sanitizer-conflict"

func init() { refine(sanitizerConflict, DeviceBusy) }

// sanitizerConflict explains an "out of memory" that has nothing to do with the GPU's memory.
func sanitizerConflict(f *Facts, general Finding) Finding {
	const options, openGap = "ASAN_OPTIONS", "protect_shadow_gap=0"
	step, _ := f.Failure(DriverName)
	isASan := func(file string) bool {
		return strings.HasPrefix(fileName(file), "libasan.") || strings.HasPrefix(fileName(file), "libclang_rt.asan")
	}
	preloaded := slices.ContainsFunc(entries(f, preloadVariable), isASan)
	if step.Code != codeOutOfMemory || !preloaded || strings.Contains(f.Machine.Env[options], openGap) {
		return general
	}
	value := strings.Join(append(entries(f, options), openGap), ":") // the last setting of an option wins
	return found(SanitizerConflict, AreaSystem, "AddressSanitizer guards the addresses that the driver needs, so the driver reports no memory").
		because(step.sentence(), "LD_PRELOAD="+f.Machine.Env[preloadVariable]).
		change("let the driver use them", setVariable(options, value)).
		orChange("do without the sanitizer", dropEntries(f, preloadVariable, isASan)...)
}
