// Package fakelibs runs a test on a stand-in for NVIDIA's libraries, over the fake driver.
// The stand-in computes nothing. It shows which calls are made, and with what arguments.
package fakelibs

import (
	"cmp"
	_ "embed"
	"path/filepath"
	"testing"

	"github.com/purecuda/purecuda/internal/testing/fakecuda"
	"github.com/purecuda/purecuda/internal/testing/gputest"
	"github.com/purecuda/purecuda/internal/testing/testenv"
	"github.com/purecuda/purecuda/loader"
)

//go:embed c/standin.c
var source string

// Controls steers the stand-in.
type Controls struct {
	Hold     func(function string)                 // makes the next call of the function wait for Release
	Holding  func() int32                          // not 0 while a call waits
	Release  func()                                // lets that call return
	Calls    func(function string) int32           // how often the function was called
	Argument func(function string, i int32) uint64 // of the function's last call
}

// InChild runs the test again in a child that has the stand-in for every library. It returns nil, except in that child.
func InChild(t *testing.T) *Controls {
	if !testenv.InChild(t, func() []string {
		driver := fakecuda.Build(t)
		path := testenv.Library(t, filepath.Join(t.TempDir(), testenv.LibraryName("standin")), source, driver)
		env := []string{"PURECUDA_LIB_CUDA=" + driver}
		for _, name := range []string{"CUBLAS", "CUFFT", "CUSOLVER", "CUSPARSE", "NPPICC"} {
			env = append(env, "PURECUDA_LIB_"+name+"="+path)
		}
		return env
	}) {
		return nil
	}
	fakecuda.Control(t) // loads the driver, which the stand-in imports
	lib, err := loader.Open("cublas")
	gputest.Check(t, err)
	c := new(Controls)
	gputest.Check(t, cmp.Or(lib.Bind("standin_hold", &c.Hold), lib.Bind("standin_holding", &c.Holding),
		lib.Bind("standin_release", &c.Release), lib.Bind("standin_calls", &c.Calls), lib.Bind("standin_argument", &c.Argument)))
	return c
}
