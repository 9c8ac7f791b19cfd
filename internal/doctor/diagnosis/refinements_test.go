package diagnosis

import (
	"slices"
	"testing"

	"github.com/purecuda/purecuda/cuda/sys/cu"
	"github.com/purecuda/purecuda/internal/native/sysinfo"
)

// The tests of package doctor build the other machines of this kind. These need a kernel's or Windows's own files.

func TestSwitchedOffByBBSwitch(t *testing.T) {
	off := func(f *Facts) { f.Machine.GPUSwitch = sysinfo.BBSwitch }
	wantFindings(t, all(noModule, noDevice, off), "echo ON | sudo tee /proc/acpi/bbswitch", GPUDisabled)
	wantFindings(t, off, "") // another GPU works
}

func TestProcSubset(t *testing.T) {
	subset := func(f *Facts) { f.Machine.ProcSubset, f.Machine.Seccomp = true, 2 }
	wantFindings(t, all(subset, initGives(cu.CUDA_ERROR_OPERATING_SYSTEM)), "ProcSubset=all", SandboxBlocksDriver)
	wantFindings(t, all(subset, noDevice, env(visibleDevices, "")), "", DevicesHidden)
	wantFindings(t, subset, "")
}

func TestDeviceManagerCodes(t *testing.T) {
	for problem, want := range map[int]struct {
		id   ID
		says string
	}{
		10: {GPUFault, "install the driver again"},
		12: {GPUFault, "Above 4G"},
		14: {GPUFault, "# restart Windows\n"},
		29: {GPUDisabled, "firmware settings"},
		47: {GPUDisabled, "plug it in"},
	} {
		wantFindings(t, all(windowsPC, noDevice, func(f *Facts) { f.Machine.GPUs[0].Problem = problem }), want.says, want.id)
	}
}

func TestMeantFolder(t *testing.T) {
	linux := facts(env("HOME", "/home/me"), env("CUDA_HOME", "/cuda"), env("LD_LIBRARY_PATH", "/a:$LD_LIBRARY_PATH"))
	windows := facts(windowsPC, env("CUDA_PATH", `C:\cuda`))
	for _, c := range []struct {
		machine     *Facts
		entry, want string
	}{
		{linux, "/opt/lib", "/opt/lib"},
		{linux, "/opt/a~b/$LIB", "/opt/a~b/$LIB"},
		{linux, "$LD_LIBRARY_PATH", "$LD_LIBRARY_PATH"},
		{linux, "\"~/lib/libdemo.so.1\"\r", "/home/me/lib"},
		{linux, "${CUDA_HOME}/lib64", "/cuda/lib64"},
		{windows, `"%CUDA_PATH%\bin\demo.DLL"`, `C:\cuda\bin`},
	} {
		if got, why := meantFolder(c.machine, c.entry); got != c.want || (why == "") != (c.entry == c.want) {
			t.Errorf("meantFolder(%q) = %q, %q; want %q", c.entry, got, why, c.want)
		}
	}
}

func TestARefinedFindingKeepsTheGuesses(t *testing.T) {
	f := facts(initGives(cu.CUDA_ERROR_UNKNOWN), env(preloadVariable, "/opt/libhook.so"))
	general := Proposals(f)
	defer func(before []refinement) { refinements = before }(refinements)
	refine(func(_ *Facts, out Finding) Finding { return found("exact", out.Area, "it is known exactly") }, InitFailed)

	unsets := func(p Proposal) bool { return slices.Equal(p.Edits, []Edit{unsetVariable(preloadVariable)}) }
	if got := Proposals(f); Apply(f)[0].ID != "exact" || !slices.ContainsFunc(got, unsets) {
		t.Errorf("%s gets the experiments %+v, want the one without LD_PRELOAD among %+v", Apply(f)[0].ID, got, general)
	}
}
