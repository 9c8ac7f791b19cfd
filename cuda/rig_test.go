package cuda_test

import (
	_ "embed"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/cuda/cudatest"
	"github.com/purecuda/purecuda/internal/testing/fakecuda"
)

//go:generate go run ../cmd/cudadoctor kernel build --arch compute_52 -o testdata/kernels.ptx testdata/kernels.cu

//go:embed testdata/kernels.ptx
var kernelsPTX []byte

// portable lists the checks that run both on a GPU and on the fake driver.
var portable = map[string]func(*rig){
	"Add":                 checkAdd,
	"Arguments":           checkArguments,
	"Grids":               checkGrids,
	"LaunchAllocations":   checkLaunchAllocations,
	"BadModules":          checkBadModules,
	"Copies":              checkCopies,
	"StagedCopy":          checkStagedCopy,
	"Rectangles":          checkRectangles,
	"Fill":                checkFill,
	"Views":               checkViews,
	"BadLengths":          checkBadLengths,
	"HostMemory":          checkHostMemory,
	"OutOfMemory":         checkOutOfMemory,
	"Events":              checkEvents,
	"Graphs":              checkGraphs,
	"BadCaptures":         checkBadCaptures,
	"TwoDevices":          checkTwoDevices,
	"Interop":             checkInterop,
	"Closed":              checkClosed,
	"CloseRaces":          checkCloseRaces,
	"CloseDuringLaunches": checkCloseDuringLaunches,
	"MixedWork":           checkMixedWork,
	"BadTextures":         checkBadTextures,
	"ImageTextures":       checkImageTextures,
	"TextureLifetimes":    checkTextureLifetimes,
	"BadTensorMaps":       checkBadTensorMaps,
	"LongestTensor":       checkLongestTensor,
	"UpdatedClusters":     checkUpdatedClusters,
	"Forks":               checkForks,
	"Updates":             checkUpdates,
	"ScratchReuse":        checkScratchReuse,
	"OnlyScratchIsShared": checkOnlyScratchIsShared,
	"GraphsOnAnyThread":   checkGraphsOnAnyThread,
	"Nodes":               checkNodes,
	"HostFuncs":           checkHostFuncs,
	"HostFailures":        checkHostFailures,
	"HostFuncMemory":      checkHostFuncReadsClosedMemory,
	"Register":            checkRegister,
	"BadSharing":          checkBadSharing,
}

func runPortable(t *testing.T, fake bool) {
	for name, check := range portable {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.fake, r.mayFillGPU = fake, fake
			check(r)
		})
	}
}

func TestGPU(t *testing.T) {
	cudatest.Device(t) // keeps the context up between the checks
	runPortable(t, false)
}

func TestOnFakeDriver(t *testing.T) {
	for name, env := range map[string][]string{"Pools": nil, "NoPools": {"FAKECUDA_NO_POOLS=1"}} {
		t.Run(name, func(t *testing.T) {
			if fake := onFake(t, env...); fake != nil {
				runPortable(t, true)
				if n := fake.Live(); n != 0 {
					t.Errorf("%d objects are left in the driver", n)
				}
			}
		})
	}
}

// onFake returns the fake's controls in the test's own process, and nil in the first.
func onFake(t *testing.T, env ...string) *fakecuda.Controls {
	t.Helper()
	if !fakecuda.InChild(t, env...) {
		return nil
	}
	fake := fakecuda.Control(t)
	t.Cleanup(func() {
		if n := fake.Violations(); n != 0 {
			t.Errorf("the driver was misused %d times", n)
		}
	})
	return fake
}

// rig is a device with the test kernels loaded.
type rig struct {
	testing.TB
	dev  *cuda.Device
	s    *cuda.Stream
	mod  *cuda.Module
	rand *rand.Rand
	fake bool

	mayFillGPU bool               // no other test shares it
	controls   *fakecuda.Controls // set by the tests on the fake that need it
}

func newRig(tb testing.TB) *rig {
	tb.Helper()
	dev := cudatest.Device(tb)
	r := &rig{TB: tb, dev: dev, s: dev.Stream(), rand: rand.New(rand.NewPCG(1, 2))}
	r.mod = own(dev.LoadModule(kernelsPTX))(r)
	return r
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("%+v", err)
	}
}

// fails checks the kind of an error and that its one line has each of the phrases.
func fails(tb testing.TB, err, kind error, phrases ...string) {
	tb.Helper()
	if !errors.Is(err, kind) {
		tb.Errorf("got %v, want %v with %q", err, kind, phrases)
		return
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			tb.Errorf("%q lacks %q", err, phrase)
		}
	}
	if strings.Contains(err.Error(), "\n") {
		tb.Errorf("%q is not one line", err)
	}
}

// must unpacks a result: must(f())(r).
func must[T any](value T, err error) func(*rig) T {
	return func(r *rig) T {
		r.Helper()
		r.ok(err)
		return value
	}
}

// own is must for what is closed when the test ends.
func own[T interface{ Close() error }](value T, err error) func(*rig) T {
	return func(r *rig) T {
		r.Helper()
		r.ok(err)
		r.Cleanup(func() { r.ok(value.Close()) })
		return value
	}
}

func errOf[T any](_ T, err error) error { return err }

func (r *rig) kernel(name string) *cuda.Kernel {
	r.Helper()
	return must(r.mod.Kernel(name))(r)
}

func (r *rig) floats(n int) []float32 {
	xs := make([]float32, n)
	for i := range xs {
		xs[i] = float32(r.rand.IntN(1 << 20))
	}
	return xs
}

func sums(xs, ys []float32) []float32 {
	out := slices.Clone(xs)
	for i := range out {
		out[i] += ys[i]
	}
	return out
}

// holds checks the contents of b, as seen on the rig's stream.
func holds[T comparable](r *rig, b *cuda.Buffer[T], want []T) {
	r.Helper()
	same(r, must(cuda.Download(r.s, b))(r), want)
}

func same[T comparable](tb testing.TB, got, want []T) {
	tb.Helper()
	if len(got) != len(want) {
		tb.Fatalf("got %d elements, want %d", len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			tb.Fatalf("element %d of %d is %v, want %v", i, len(got), got[i], want[i])
		}
	}
}

// stall keeps s busy on a real GPU until the returned function is called.
func (r *rig) stall(s *cuda.Stream) (resume func()) {
	r.Helper()
	flag := own(cuda.AllocPinned[int32](r.dev, 1))(r)
	flag.Data()[0] = 0
	r.ok(r.kernel("spin").Launch(s, cuda.Grid{Blocks: cuda.Dim{X: 1}, Threads: cuda.Dim{X: 1}}, flag))
	resume = func() { flag.Data()[0] = 1 }
	r.Cleanup(resume)
	return resume
}
