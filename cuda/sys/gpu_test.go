package sys_test

import (
	"errors"
	"math"
	"testing"

	"github.com/purecuda/purecuda/cuda/cudatest"
	"github.com/purecuda/purecuda/cuda/sys"
	"github.com/purecuda/purecuda/cuda/sys/curand"
	"github.com/purecuda/purecuda/cuda/sys/npp"
)

// NVIDIA's own code takes floats among integers, and a struct of 16 bytes.
func TestGPULibrariesTakeFloatsAndStructs(t *testing.T) {
	cudatest.Device(t)
	var box [2][2]float64
	var g curand.Generator_t
	checkOrSkip(t, errors.Join(
		npp.GetRotateBound(npp.NppiRect{X: 1, Y: 2, Width: 11, Height: 21}, &box, 0, 100, 200),
		curand.CreateGeneratorHost(&g, curand.CURAND_RNG_PSEUDO_XORWOW),
	))
	defer func() { _ = curand.DestroyGenerator(g) }()
	if box != [2][2]float64{{101, 202}, {111, 222}} {
		t.Errorf("the shifted rectangle is %v", box)
	}
	xs := make([]float32, 10000)
	if err := curand.GenerateNormal(g, sys.HostSlice(xs), uint64(len(xs)), 10, 2); err != nil {
		t.Fatal(err)
	}
	var mean, variance float64
	for _, x := range xs {
		mean += float64(x) / float64(len(xs))
		variance += math.Pow(float64(x)-10, 2) / float64(len(xs))
	}
	if math.Abs(mean-10) > 0.1 || math.Abs(variance-4) > 0.3 {
		t.Errorf("mean %v, variance %v", mean, variance)
	}
}
